#include "core/fit/runner.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "kernels/machine.h"

static const double OPERATIONS_OF_A_ROUND = 5e9, FITS_OF_A_THREAD = 24; /* for each thread of the CPU */

typedef struct {
    const local_fit *waiting, *end;
    local_state *states;
    gp_evaluation *evaluations;
    size_t active, capacity;
} fit_queue;

void runner_use(fit_runner *runner, const dataset *datasets, size_t count) {
    gp_batch_free(runner->batch);
    runner->batch = NULL;
    runner->datasets = datasets;
    runner->dataset_count = count;
}

/* Progress is reported, and Ctrl-C is noticed, between rounds. The CPU gains nothing from more fits
 * than keep its threads busy, so there a round holds a fraction of a second's work, or else one fit. */
static size_t fits_at_once(const fit_runner *runner, size_t count) {
    double most = fmin((double)count, RUNNER_MOST_AT_ONCE);
    for (size_t i = 0; i < runner->dataset_count && !gp_engine_traits(runner->engine)->gpus; i++)
        most = fmin(most,
                    ceil(gp_engine_traits(runner->engine)->threads *
                         fmin(FITS_OF_A_THREAD, OPERATIONS_OF_A_ROUND /
                                                    gp_operations(runner->compiled, &runner->datasets[i]))));
    return (size_t)most;
}

static bool admit_waiting(fit_queue *queue, const fit_runner *runner) {
    for (; queue->active < queue->capacity && queue->waiting < queue->end; queue->waiting++)
        if (!local_fit_begin(&queue->states[queue->active++], queue->waiting,
                             &runner->datasets[queue->waiting->dataset], runner->compiled))
            return false;
    return true;
}

static bool advance_active(fit_queue *queue, gpfit_progress *progress) {
    for (size_t i = 0; i < queue->active; i++)
        if (!local_fit_advance(&queue->states[i], &queue->evaluations[i]))
            return false;
    size_t kept = 0;
    for (local_state *state = queue->states; state < queue->states + queue->active; state++) {
        const fit_start *record = state->fit.record;
        bool counts = state->fit.effort == EFFORT_FULL;
        if (counts && isfinite(record->log_posterior))
            progress->best = fmax(progress->best, record->log_posterior);
        progress->done += counts && record->stop != FIT_NOT_RUN;
        if (record->stop != FIT_NOT_RUN)
            local_fit_free(state);
        else
            queue->states[kept++] = *state;
    }
    progress->evaluations += queue->active;
    queue->active = kept;
    return true;
}

gpfit_status runner_open(fit_runner *runner, gpfit_error *error) {
    return runner->batch ? GPFIT_OK
                         : gp_batch_create(&runner->batch, runner->engine, runner->compiled, runner->datasets,
                                           runner->dataset_count, error);
}

static gpfit_status run_round(fit_runner *runner, fit_queue *queue, gpfit_error *error) {
    if (!admit_waiting(queue, runner))
        return fail_no_memory(error);
    for (size_t i = 0; i < queue->active; i++)
        queue->evaluations[i] = local_fit_request(&queue->states[i]);
    gpfit_status status = gp_evaluate(runner->batch, queue->evaluations, queue->active, NULL, error);
    if (status)
        return status;
    if (!advance_active(queue, &runner->progress))
        return fail_no_memory(error);
    runner->progress.seconds = machine_seconds() - runner->began;
    if (!runner->interrupted && runner->options.progress)
        runner->interrupted = !runner->options.progress(&runner->progress, runner->options.context);
    return GPFIT_OK;
}

gpfit_status runner_run(fit_runner *runner, const local_fit *fits, size_t count, gpfit_error *error) {
    if (count == 0)
        return GPFIT_OK;
    fit_queue queue = {.waiting = fits, .end = fits + count, .capacity = fits_at_once(runner, count)};
    queue.states = calloc(queue.capacity, sizeof *queue.states);
    queue.evaluations = calloc(queue.capacity, sizeof *queue.evaluations);
    gpfit_status status =
        queue.states && queue.evaluations ? runner_open(runner, error) : fail_no_memory(error);
    for (bool going = true; !status && going;) {
        status = run_round(runner, &queue, error);
        going = !runner->interrupted && (queue.active > 0 || queue.waiting < queue.end);
    }
    for (size_t i = 0; i < queue.active; i++)
        local_fit_free(&queue.states[i]);
    free(queue.states);
    free(queue.evaluations);
    return status;
}
