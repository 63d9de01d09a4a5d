/* Checks of a model against its own rows. Each adds its warnings to the list, sets the list's `failed`
 * without memory, and returns whether it found anything. docs/warnings.md gives the tests and their levels.
 */
#ifndef GPFIT_CORE_DIAGNOSTICS_H
#define GPFIT_CORE_DIAGNOSTICS_H

#include "core/diagnostics/residuals.h"
#include "core/model/warnings.h"

/* Replaces the warnings of a model that has just been fitted. */
gpfit_status model_diagnose(gpfit_model *model, gpfit_error *error);

/* Both add to the list, and set its `failed` without memory. `relative_error` is the leave-one-out error over
 * the target's deviation, or 0 if unknown. They return whether a bound, or a far cell, spoils the fit. */
bool warn_about_fit(warning_list *list, const gpfit_model *model, double relative_error);
bool warn_about_data(warning_list *list, const gpfit_model *model);

bool parameter_is_at_bound(const parameter *item, double value);

typedef enum { TARGET_CONTINUOUS, TARGET_COUNTS, TARGET_TWO_VALUES } target_kind;

target_kind target_kind_of(const definition *source, size_t output);
/* Whether it is positive, varies by a factor, and is no logarithm yet. */
bool target_could_be_log(const definition *source, size_t output);

bool some_input_spans_decades(const definition *source);

/* Cells that lie far from the rest of their column, whatever the fit. */
bool warn_about_far_input(warning_list *list, const gpfit_model *model, size_t raw);
/* values[rows]: the output's own, with NaN in the rows of any other. */
bool warn_about_far_target(warning_list *list, const gpfit_model *model, size_t output, const double *values);

/* Counts that are modelled as Gaussian, and what the other likelihoods leave unexplained. */
void warn_about_likelihood(warning_list *list, gpfit_model *model);

bool warn_about_jump(warning_list *list, const residuals *all);
bool warn_about_discounted_feature(warning_list *list, const residuals *all);
bool warn_about_outliers(warning_list *list, const residuals *all);
bool warn_about_uneven_noise(warning_list *list, const residuals *all);
bool warn_about_residual_structure(warning_list *list, const residuals *all);
bool warn_about_interpolated_cycle(warning_list *list, const residuals *all);
bool warn_about_skill(warning_list *list, const residuals *all);

/* For each of rows->count, raises factors[i] to the residuals' deviation near that row over their deviation
 * everywhere, if there is a sign that it varies. Rows whose z is NaN do not count. False without memory. */
bool find_local_noise(double *factors, const residuals *rows, const double *z);

#endif
