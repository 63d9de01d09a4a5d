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
    const double
        *steps;  /* [count] from 0 to 1: one more input, of a goal's model with a fidelity; else NULL */
    double sign; /* -1 if higher is better, else 1 */
    bool may_warp;
    bool only_continues;    /* from the warm start, with no other candidates */
    bool is_plain;          /* it takes the default model, whatever the config's */
    const warm_start *warm; /* where the fit begins */
    size_t revision;        /* of the results */
} surrogate_data;

/* Builds the user's model on no rows and on corners of the space, so that a mistake in it shows before any
 * trial is run. */
gpfit_status surrogate_check_config(gpfit_optimizer *owner, gpfit_error *error);

/* Fits from the warm start, or not at all if no result has come in since. */
gpfit_status surrogate_fit(surrogate **fitted, gpfit_optimizer *owner, const surrogate_data *data,
                           gpfit_error *error);
void surrogate_free(surrogate *self);

/* Hands its parameters over as the next warm start. */
void surrogate_keep_fit(surrogate *self, warm_start *warm);

/* The same as a view, for a fit of other rows. */
warm_start surrogate_warm_start(const surrogate *self);

/* The log density of the values as they were told, with that of the parameters. */
double surrogate_evidence(const surrogate *self);

/* scores[count]: by how many deviations each row's cost is above what the others foretell. */
gpfit_status surrogate_held_out(surrogate *self, double *scores, gpfit_error *error);

/* Predictions and assumptions are for this step from now on; at first for 1, that of a full trial. */
void surrogate_ask_at(surrogate *self, double step);

double surrogate_cost(const surrogate *self, double value);
double surrogate_value(const surrogate *self, double cost);
double surrogate_noise(const surrogate *self); /* the fitted variance and the mean known one, of a cost */

/* Whether predictions vary smoothly with a setting, and not as with a label. */
bool surrogate_is_smooth(const surrogate *self, size_t setting);

/* The noise-free cost. The gradients, [count][setting_count] by own units, may be NULL, and
 * so may the variance. */
typedef struct {
    double *mean, *variance, *mean_gradient, *variance_gradient;
} predicted_cost;

gpfit_status surrogate_predict(surrogate *self, const double *points, size_t count,
                               const predicted_cost *predicted, gpfit_error *error);

/* Conditions on costs[count] as if they had been measured, without a refit; classes and counts are rounded.
 */
gpfit_status surrogate_assume(surrogate *self, const double *points, const double *costs, size_t count,
                              gpfit_error *error);

/* Until the next assumption, predicted variances are those of cost(x) - cost(reference). */
gpfit_status surrogate_compare_with(surrogate *self, const double *reference, gpfit_error *error);

/* Until the next assumption, the predicted mean passes through one joint draw at points[count]. */
gpfit_status surrogate_draw(surrogate *self, const double *points, size_t count, gsl_rng *random,
                            gpfit_error *error);

#endif
