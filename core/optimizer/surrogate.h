/* A Gaussian process of one measured quantity over the search space.
 *
 * It speaks of points in own units, and of the quantity as a cost: warped, standardized, and with its
 * sign turned so that lower is better. */
#ifndef GPFIT_OPTIMIZER_SURROGATE_H
#define GPFIT_OPTIMIZER_SURROGATE_H

#include "core/optimizer/state.h"

typedef struct surrogate surrogate;

typedef struct {
    size_t model;               /* MODEL_OBJECTIVE, ... */
    size_t count, fitted_count; /* parameters are fitted to the first so many rows */
    const double *points;       /* [count][setting_count] */
    const double *values;       /* [count] */
    const double *variances;    /* [count], or NULL */
    double sign;                /* -1 if higher is better, else 1 */
    bool may_warp;
} surrogate_data;

/* Builds the user's model on no rows and on corners of the space, so that a mistake in it shows before any
 * trial is run. */
gpfit_status surrogate_check_config(gpfit_optimizer *owner, gpfit_error *error);

/* Fits from the owner's warm start for that model, or not at all if no result has come in since. */
gpfit_status surrogate_fit(surrogate **fitted, gpfit_optimizer *owner, const surrogate_data *data,
                           gpfit_error *error);
void surrogate_free(surrogate *self);

/* Hands its parameters over as the next warm start. */
void surrogate_keep_fit(surrogate *self, warm_start *warm);

double surrogate_cost(const surrogate *self, double value);
double surrogate_value(const surrogate *self, double cost);
double surrogate_noise(const surrogate *self); /* the fitted variance and the mean known one, of a cost */

/* Whether predictions vary smoothly with a setting, and not as with a label. */
bool surrogate_is_smooth(const surrogate *self, size_t setting);

/* The noise-free cost. The gradients, [count][setting_count] by own units, are both given or both NULL. */
typedef struct {
    double *mean, *variance, *mean_gradient, *variance_gradient;
} predicted_cost;

gpfit_status surrogate_predict(surrogate *self, const double *points, size_t count,
                               const predicted_cost *predicted, gpfit_error *error);

/* Conditions on costs[count] as if they had been measured, without a refit. */
gpfit_status surrogate_assume(surrogate *self, const double *points, const double *costs, size_t count,
                              gpfit_error *error);

/* Until the next assumption, predicted variances are those of cost(x) - cost(reference). */
gpfit_status surrogate_compare_with(surrogate *self, const double *reference, gpfit_error *error);

/* Until the next assumption, the predicted mean passes through one joint draw at points[count]. */
gpfit_status surrogate_draw(surrogate *self, const double *points, size_t count, gsl_rng *random,
                            gpfit_error *error);

#endif
