/* Fitting candidates side by side, within the search's budget. They have different programs, so they
 * cannot share a batch: each thread has a one-thread back end, or else a GPU takes them in turn. */
#ifndef GPFIT_CORE_WORKERS_H
#define GPFIT_CORE_WORKERS_H

#include "core/search/candidate.h"
#include "kernels/threads/pool.h"

typedef enum { HALT_NONE, HALT_TIME, HALT_FITS, HALT_CALLER } halt_reason;

typedef struct {
    const search_ground *ground;
    gpfit_options options;
    double started, max_seconds;
    size_t max_fits;
    double best; /* the score to report as progress */

    struct search_worker *members;
    int member_count;
    thread_pool *pool;
    atomic_size_t fits, evaluations;
    atomic_int halt; /* a halt_reason */
} search_workers;

/* The first group of fields is the caller's to set. Close it whatever the status. */
gpfit_status workers_open(search_workers *self, gpfit_error *error);
void workers_close(search_workers *self);

/* Candidates that the budget does not reach, or that cannot be factored, keep the cost they had. */
gpfit_status workers_fit(search_workers *self, candidate *candidates, size_t count, candidate_effort effort,
                         gpfit_error *error);

#endif
