/* Advances many local fits in step, through one batch of evaluations. None depends on another. */
#ifndef GPFIT_CORE_RUNNER_H
#define GPFIT_CORE_RUNNER_H

#include "core/fit/local_fit.h"

/* Enough to fill a GPU. Further fits wait for a place, so that memory does not grow with them. */
enum { RUNNER_MOST_AT_ONCE = 256 };

typedef struct {
    gp_engine *engine;
    const program *compiled;
    gpfit_options options;
    gpfit_progress progress; /* it counts the fits of full effort */
    double began;
    bool interrupted; /* from then on, a call makes one round of evaluations at most */

    const dataset *datasets;
    size_t dataset_count;
    gp_batch *batch; /* opened when it is needed */
} fit_runner;

/* Sets the rows for the fits to come, which must stay as they are, and frees the matrices of earlier ones. */
void runner_use(fit_runner *runner, const dataset *datasets, size_t count);

/* Makes room for them now, which runner_run otherwise does. */
gpfit_status runner_open(fit_runner *runner, gpfit_error *error);

/* A fit that an interruption cuts short, or leaves waiting, has the stop FIT_NOT_RUN. */
gpfit_status runner_run(fit_runner *runner, const local_fit *fits, size_t count, gpfit_error *error);

#endif
