/* Maximizing the log posterior. Every start of every task advances in step, through one batch of
 * evaluations. Each has its own optimizer, jitter and stopping rule, so none depends on another. */
#ifndef GPFIT_CORE_FIT_H
#define GPFIT_CORE_FIT_H

#include "core/config/config.h"
#include "core/inference/gp.h"

typedef enum {
    FIT_NOT_RUN,
    FIT_FLAT,         /* converged: the gradient vanished */
    FIT_SETTLED,      /* converged: the log posterior stopped rising */
    FIT_ROUNDING,     /* converged as far as rounding allows */
    FIT_NOTHING_FREE, /* converged: every parameter is fixed */
    FIT_ITERATIONS,
    FIT_BLOCKED, /* the way on leads only to matrices that cannot be factored */
    FIT_INTERRUPTED,
    FIT_FAILED, /* its starting matrix could not be factored */
    FIT_STOPS
} fit_stop;

bool fit_stop_converged(fit_stop stop);
const char *fit_stop_name(fit_stop stop);   /* one word, for files */
const char *fit_stop_reason(fit_stop stop); /* a phrase, for people */

/* How one start went. */
typedef struct {
    fit_stop stop;
    double log_posterior; /* -inf if it failed */
    size_t iterations, evaluations;
    double work;   /* in evaluations with the gradient */
    double *trace; /* [trace_count] the best log posterior after each evaluation */
    size_t trace_count;

    /* Its best point, if the log posterior is finite. A loaded model has none of these. */
    double *values; /* [parameter_count] */
    double
        *gradient; /* [parameter_count] of the log likelihood, within the allocation of `values`; or NULL */
    double log_likelihood, log_prior, jitter;

} fit_start;

/* Another optimum that is about as likely as the best, and predicts otherwise. */
typedef struct {
    bool exists;
    size_t parameter;
    double value;
} fit_rival;

/* The best point of the best start. */
typedef struct {
    double *values;   /* [parameter_count] */
    double *gradient; /* [parameter_count], of the log likelihood */
    double log_likelihood, log_prior, jitter;
    fit_stop stop; /* FIT_FAILED if every start did; FIT_INTERRUPTED if any was cut short */
    fit_start *starts;
    size_t start_count, best_start, failed_starts, evaluations;
    size_t copies; /* rows that repeat earlier ones whole, and that the starts therefore left out */
    fit_rival rival;
    solver_plan inference; /* the sizes that it ended with */
    double seconds;        /* of the whole call */
} fit_result;

typedef struct {
    const parameter_set *parameters;
    dataset data;
    size_t starts; /* 1 for the first alone; 0 for as many as the search finds worth making */
    uint64_t seed;
    size_t max_iterations; /* 0 evaluates the first start, and stays there */
    const double *warm;    /* [parameter_count] for the first start, or NULL for the parameters' own */
    double tolerance;      /* stop when an iteration gains less log posterior than this; 0 for the default */
    double first_step;     /* of the optimizer; 0 for the default */
    bool counts_copies;    /* rows that repeat others whole stay in */
    fit_steps steps;
    inference_settings inference; /* which sizes it may choose, if the data's inference is not exact */

    fit_result result; /* filled in; release it with fit_result_free, whatever the status */
} fit_task;

/* Whether each of its evaluations is several regressions. */
static inline bool fit_iterates(const fit_task *task) {
    return task->parameters->observation.likelihood->sites != NULL;
}

enum { FIT_LARGE_TABLE = 1000 };

/* Whether every evaluation on so many rows is felt. A likelihood that iterates costs as much with half of
 * them. */
static inline bool fit_is_large(const fit_task *task, size_t rows) {
    return rows > FIT_LARGE_TABLE / (fit_iterates(task) ? 2 : 1);
}

/* Fits tasks that share a program (program_equal). A task whose every start fails is no error:
 * see fit_has_result. The progress callback sees the stage "fit"; if it stops the work, the status is
 * GPFIT_OK and each task keeps the best it has. `options` may be NULL. */
gpfit_status fit_run(fit_task *tasks, size_t count, gp_engine *engine, const program *compiled,
                     const gpfit_options *options, gpfit_error *error);

/* The part of that which keeps each task's inference as it is. Only exact tasks can be several. */
gpfit_status fit_in_step(fit_task *tasks, size_t count, gp_engine *engine, const program *compiled,
                         const gpfit_options *options, gpfit_error *error);
void fit_own_values(double *values, const fit_task *task); /* those of the first start */

/* Whether it holds a point. If not, fit_fail says why, and returns the status. */
bool fit_has_result(const fit_result *result);
gpfit_status fit_fail(const fit_result *result, gpfit_error *error);
void fit_result_free(fit_result *result);

#endif
