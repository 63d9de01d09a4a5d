/* The search for the best optimum: an iterated local search, on growing samples of the rows.
 *
 * A round makes a few moves from the incumbent. Each move's draws are screened by their value alone, and the
 * best gets a rough local fit. The best distinct optima pass from each sample to the next, and at last to
 * all the rows. Work is counted and never timed, and no task's search depends on another's. */
#ifndef GPFIT_CORE_SEARCH_H
#define GPFIT_CORE_SEARCH_H

#include "core/fit/runner.h"

enum {
    SEARCH_OPTIMA = 6,
    SEARCH_VECTORS = 224 /* about all that a search holds, each [parameter_count] */
};

typedef struct {
    const fit_task *task;
    fit_start *first; /* the first start. Unless it has been run, the search runs it from its best. */

    /* Filled in: distinct optima other than the first start's, the best first. After an interruption they may
     * be a sample's. */
    double *optima; /* [SEARCH_OPTIMA][parameter_count], from the caller */
    double scores[SEARCH_OPTIMA];
    size_t optimum_count, evaluations;
    fit_rival rival;
    bool was_contested; /* some stage met gains or close rivals */
} optimum_search;

/* datasets[i] holds the rows of searches[i]; one whose task is NULL is left out. */
gpfit_status search_optima(optimum_search *searches, const dataset *datasets, size_t count,
                           fit_runner *runner, gpfit_error *error);

/* Whether it begins on a sample of these rows. */
bool search_takes_samples(const dataset *data);

#endif
