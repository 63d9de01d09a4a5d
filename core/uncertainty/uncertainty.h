/* How well the rows settle the parameters: errors and intervals, and what predictions need to allow for them.
 */
#ifndef GPFIT_CORE_UNCERTAINTY_H
#define GPFIT_CORE_UNCERTAINTY_H

#include "core/fit/coordinates.h"
#include "core/inference/gp.h"

enum { DRAW_CHAINS = 4, MOST_SIGMA_POINTS = 32, MOST_ROWS_WITH_SIGMA_POINTS = 499 };

typedef enum { ERROR_UNKNOWN, ERROR_FOUND, ERROR_AT_BOUND, ERROR_UNSETTLED, ERROR_STATES } error_state;

/* In the back end's units. A number is NaN where there is none. */
typedef struct {
    error_state state;
    double se, lower, upper; /* the interval holds 95% */
    double r_hat, effective_draws;
} parameter_error;

typedef struct {
    size_t count;
    double *values; /* [count][parameter_count] */
} value_sets;

typedef struct {
    parameter_error *errors; /* [parameter_count] */
    size_t rows; /* from which the rest was found; 0 if predictions take the parameters as known */
    value_sets
        directions;    /* moves of the mean's coefficients, whose outer products sum to their covariance */
    value_sets points; /* sigma points: their other parameters have about the posterior's two moments */
    value_sets draws;  /* draw i is from chain i % DRAW_CHAINS */
    size_t divergences;
} uncertainty;

/* A model at its fitted values. */
typedef struct {
    gp_engine *engine;
    const program *compiled;
    const dataset *data;
    gp_values at;
    size_t evaluations; /* that the fit made on all the rows */
    enum { FIND_COEFFICIENT_ERRORS, FIND_ERRORS, FIND_ALL } extent;
} uncertainty_task;

/* False without memory. */
bool uncertainty_create(uncertainty *self, size_t parameter_count);
void uncertainty_forget(uncertainty *self, size_t parameter_count);
void uncertainty_release(uncertainty *self);

/* From the curvature at the optimum. A matrix that does not factor there leaves everything unknown. */
gpfit_status uncertainty_find(uncertainty *self, const uncertainty_task *task, gpfit_error *error);

/* Adds draws from the posterior, which then give the errors. The progress callback sees the stage "draws"; if
 * it stops the work, the status is GPFIT_INTERRUPTED, and the draws so far are kept if they are enough. */
gpfit_status uncertainty_draw(uncertainty *found, const uncertainty_task *task, size_t count, uint64_t seed,
                              const gpfit_options *options, gpfit_error *error);

const char *error_state_name(error_state state); /* "" unless something is to be said */

/* NULL without memory. */
json_t *uncertainty_save(const uncertainty *self, const parameter_set *set);
/* GPFIT_BAD_INPUT, with no message, if it is damaged. */
gpfit_status uncertainty_load(uncertainty *self, const json_t *saved, const parameter_set *set);

#endif
