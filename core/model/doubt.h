/* What the uncertainty of a member's parameters adds to its beliefs, on its modelled scale. */
#ifndef GPFIT_CORE_MODEL_DOUBT_H
#define GPFIT_CORE_MODEL_DOUBT_H

#include "core/model/model.h"

/* Whether its values were learned from its rows, and not given. */
static inline bool member_is_fitted(const gpfit_model *member) {
    return member->fit.stop != FIT_NOT_RUN && member->definition->fit.max_iterations > 0;
}

/* Whether its predictions allow for that. */
static inline bool member_doubts(const gpfit_model *member) {
    return member->doubt.rows > 0;
}

/* Widens moments[data->rows][functions]. `plain` are those of the member's posterior at the same rows, which
 * differ from them where a row has gaps. */
gpfit_status member_widen(latent_moments *moments, const latent_moments *plain, gpfit_model *member,
                          const dataset *data, gpfit_error *error);

/* Of the variances at the sigma points. */
double member_inflation(const gpfit_model *member);

/* Takes out of held-out rows' moments what they have taught the kernel and the noise, where those have many
 * parameters for the rows. */
gpfit_status member_unlearn_rows(latent_moments *moments, gpfit_model *member, const size_t *rows,
                                 size_t count, gpfit_error *error);

/* gp_held_out, less what the fit has learned from those rows. */
gpfit_status member_held_out(latent_moments *moments, gpfit_model *member, const size_t *rows, size_t count,
                             gpfit_error *error);

/* Fold k is order[first[k]] up to order[first[k + 1]]. Without the lists, it is row k. */
typedef struct {
    size_t count;
    const size_t *order, *first;
} held_out_folds;

enum { MOST_RELEARNED_FOLDS = 32 };

/* Whether more folds than that would each need a fit. They are then joined into so many parts. */
gpfit_status member_joins_folds(bool *joins, gpfit_model *member, held_out_folds folds, gpfit_error *error);

/* member_held_out of one part, to its rows' places in moments[rows][functions], which follow `order`. Each of
 * the first folds is in the part of its number. */
gpfit_status member_held_out_joined(latent_moments *moments, gpfit_model *member, held_out_folds folds,
                                    size_t part, gpfit_error *error);

/* moments[count][functions] of those training rows, from the `kept` ones alone, to which the mean's
 * coefficients are fitted again. */
gpfit_status member_relearn(latent_moments *moments, gpfit_model *member, const size_t *kept,
                            size_t kept_count, const size_t *rows, size_t count, gpfit_error *error);

/* gp_sample, of one function, with all that predictions allow for. */
gpfit_status member_draw_rows(double *samples, size_t sample_count, gpfit_model *member, size_t function,
                              const encoded_rows *rows, size_t count, gsl_rng *random, gpfit_error *error);

/* The same at points that have no gaps. */
static inline gpfit_status member_draw(double *samples, size_t sample_count, gpfit_model *member,
                                       size_t function, double *points, size_t count, gsl_rng *random,
                                       gpfit_error *error) {
    return member_draw_rows(samples, sample_count, member, function, &(encoded_rows){.inputs = points}, count,
                            random, error);
}

/* ---- The posteriors that these use, which last as long as the member's own ---- */

/* NULL if the coefficients add nothing that is worth their price. */
gpfit_status member_coefficients(gp_coefficients **coefficients, gpfit_model *member, size_t function,
                                 gpfit_error *error);

/* The draws, or else the sigma points. */
static inline const value_sets *member_alternatives(const gpfit_model *member) {
    return member->doubt.draws.count ? &member->doubt.draws : &member->doubt.points;
}

/* At one of the draws or sigma points. It lasts until the next call. Where the matrix does not factor, it is
 * the member's own. */
gpfit_status member_shadow(gp_posterior **shadow, gpfit_model *member, const value_sets *sets, size_t index,
                           gpfit_error *error);

enum { MOST_ROWS_OF_KEPT_SHADOWS = 250 };

/* ---- Labels of mean.by that a model has not seen. counts[parameter_count] are of the rows of each mean.
 * ---- */

/* Adds `change` for each of the rows, in the functions that it reaches; with a NULL list, for the first
 * `count`. */
void labels_count(double *counts, const gpfit_model *member, const dataset *data, const size_t *rows,
                  size_t count, double change);

/* How many of the rows have a label without a count in that function. */
size_t labels_lost(const double *counts, const gpfit_model *member, const dataset *data, const size_t *rows,
                   size_t count, size_t function);

/* Gives the rows whose label is new, or has no count, the average and the spread of the labels that have. A
 * NULL `counts` stands for all. */
void labels_doubt(latent_moments *moments, const gpfit_model *member, const dataset *data, const size_t *rows,
                  size_t count, const double *counts);

#endif
