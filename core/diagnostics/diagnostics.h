/* Checks of a model against its own rows. Each adds its warnings to the list, sets the list's `failed`
 * without memory, and returns whether it found anything. docs/warnings.md gives the tests and their levels.
 */
#ifndef GPFIT_CORE_DIAGNOSTICS_H
#define GPFIT_CORE_DIAGNOSTICS_H

#include "core/diagnostics/residuals.h"
#include "core/model/warnings.h"

/* Cells that lie far from the rest of their column, whatever the fit. */
bool warn_about_far_input(warning_list *list, const gpfit_model *model, size_t raw);
bool warn_about_far_target(warning_list *list, const gpfit_model *model);

bool warn_about_outliers(warning_list *list, const residuals *all);
bool warn_about_uneven_noise(warning_list *list, const residuals *all);
bool warn_about_residual_structure(warning_list *list, const residuals *all);
bool warn_about_interpolated_cycle(warning_list *list, const residuals *all);
bool warn_about_skill(warning_list *list, const residuals *all);

/* For each of rows->count, raises factors[i] to the residuals' deviation near that row over their deviation
 * everywhere, if there is a sign that it varies. Rows whose z is NaN do not count. False without memory. */
bool find_local_noise(double *factors, const residuals *rows, const double *z);

#endif
