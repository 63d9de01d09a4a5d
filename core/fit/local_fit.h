/* One run of the optimizer, from given values to the optimum whose basin they lie in. It takes Newton's steps
 * where evaluations come with their information, and L-BFGS's otherwise, or once those have failed. */
#ifndef GPFIT_CORE_LOCAL_FIT_H
#define GPFIT_CORE_LOCAL_FIT_H

#include "core/fit/coordinates.h"
#include "core/fit/fit.h"
#include "core/fit/minimizer.h"
#include "core/fit/newton.h"

typedef enum {
    EFFORT_FULL,  /* to the task's tolerance, with a trace */
    EFFORT_ROUGH, /* far enough to rank its optimum */
    EFFORT_VALUE  /* the log posterior where it starts, and no more */
} local_effort;

typedef struct {
    const fit_task *task;
    size_t dataset; /* which of the runner's */
    local_effort effort;
    double rival;      /* a log posterior: it gives up once it is too slow to reach that. -inf for none. */
    fit_start *record; /* its `values` say where to start, and end as the best point */
    const double
        *known; /* the rival's values, or NULL: on nearing them from below, it ends without a point */
} local_fit;

/* The doubles that it holds, about. */
double local_fit_size(const fit_task *task);

/* What a local fit holds while it runs. */
typedef struct {
    local_fit fit;
    const dataset *data;
    coordinate_map map;
    minimizer *search;
    newton_search newton; /* which takes the steps while it has a dimension */
    double *information;  /* [parameter_count]^2 */
    double information_cost;
    size_t informed_at; /* the iteration that last had the information */
    bool wants_information, newton_has_begun;
    double jitter, mean_diagonal, score_at_saddle;
    bool has_factored;
    size_t trace_capacity;
    double *values, *gradient, *posterior_gradient, *point, *best_gradient,
        *known_point; /* each [parameter_count] */
    gp_state last_sites, best_sites;
} local_state;

/* False without memory. Free it either way. */
bool local_fit_begin(local_state *self, const local_fit *fit, const dataset *data, const program *compiled);
void local_fit_free(local_state *self);

/* What to evaluate next. */
gp_evaluation local_fit_request(local_state *self);

/* Takes the answer. False without memory. */
bool local_fit_advance(local_state *self, const gp_evaluation *evaluation);

#endif
