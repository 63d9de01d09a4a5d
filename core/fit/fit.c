#include "core/fit/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/options.h"
#include "core/fit/climb.h"
#include "kernels/machine.h"

/* Enough to fill a GPU. Further starts wait for a place, so that memory does not grow with them. */
enum { MAX_CLIMBS_AT_ONCE = 256 };

static const double OPERATIONS_OF_A_ROUND = 5e9; /* for each thread of the CPU */

typedef struct {
    fit_task *tasks;
    size_t task_count, input_count;
    size_t next_task, next_start; /* the first that is still waiting */
    climb *climbs;
    backend_evaluation *evaluations;
    size_t active, capacity;
    gpfit_progress progress;
    double began;
} fit_queue;

static bool has_free_parameter(const parameter_set *set) {
    for (size_t i = 0; i < set->count; i++)
        if (!set->items[i].fixed)
            return true;
    return false;
}

static bool prepare_result(fit_task *task) {
    fit_result *result = &task->result;
    bool moves = task->max_iterations > 0 && has_free_parameter(task->parameters);
    result->start_count = moves && task->starts > 1 ? task->starts : 1;
    result->log_likelihood = -INFINITY;
    result->values = calloc(task->parameters->count, sizeof *result->values);
    result->gradient = calloc(task->parameters->count, sizeof *result->gradient);
    result->starts = calloc(result->start_count, sizeof *result->starts);
    for (size_t i = 0; result->starts && i < result->start_count; i++)
        result->starts[i].log_posterior = -INFINITY;
    return result->values && result->gradient && result->starts;
}

static void conclude_result(fit_result *result, double seconds) {
    bool interrupted = false;
    for (size_t i = 0; i < result->start_count; i++) {
        fit_start *start = &result->starts[i];
        if (start->stop == FIT_NOT_RUN)
            start->stop = FIT_INTERRUPTED;
        interrupted |= start->stop == FIT_INTERRUPTED;
        result->failed_starts += start->stop == FIT_FAILED;
    }
    result->stop = interrupted ? FIT_INTERRUPTED : result->starts[result->best_start].stop;
    result->seconds = seconds;
}

static bool admit_waiting_starts(fit_queue *queue) {
    while (queue->active < queue->capacity && queue->next_task < queue->task_count) {
        fit_task *task = &queue->tasks[queue->next_task];
        if (!climb_begin(&queue->climbs[queue->active++], task, queue->next_task, queue->next_start++,
                         queue->input_count))
            return false;
        if (queue->next_start == task->result.start_count) {
            queue->next_task++;
            queue->next_start = 0;
        }
    }
    return true;
}

static bool advance_climbs(fit_queue *queue) {
    for (size_t i = 0; i < queue->active; i++) {
        climb *one = &queue->climbs[i];
        if (!climb_advance(one, &queue->evaluations[i]))
            return false;
        const fit_result *result = &one->task->result;
        if (fit_has_result(result))
            queue->progress.best = fmax(queue->progress.best, result->log_likelihood + result->log_prior);
    }
    size_t kept = 0;
    for (size_t i = 0; i < queue->active; i++) {
        if (climb_finished(&queue->climbs[i]))
            climb_free(&queue->climbs[i]);
        else
            queue->climbs[kept++] = queue->climbs[i];
    }
    queue->progress.evaluations += queue->active;
    queue->progress.done += queue->active - kept;
    queue->active = kept;
    return true;
}

static gpfit_status run_queue(fit_queue *queue, const backend *engine, backend_batch *batch,
                              const gpfit_options *options, gpfit_error *error) {
    while (queue->progress.done < queue->progress.total) {
        if (!admit_waiting_starts(queue))
            return fail_no_memory(error);
        for (size_t i = 0; i < queue->active; i++)
            queue->evaluations[i] = climb_request(&queue->climbs[i]);
        failure cause;
        if (!engine->operations->batch_evaluate(batch, queue->evaluations, queue->active, NULL, &cause))
            return fail_from_kernels(error, &cause);
        if (!advance_climbs(queue))
            return fail_no_memory(error);
        queue->progress.seconds = machine_seconds() - queue->began;
        if (options->progress && !options->progress(&queue->progress, options->context))
            break;
    }
    return GPFIT_OK;
}

static gpfit_status open_batch(backend_batch **batch, const fit_task *tasks, size_t count, backend *engine,
                               const program *compiled, gpfit_error *error) {
    backend_dataset *datasets = malloc(count * sizeof *datasets);
    if (!datasets)
        return fail_no_memory(error);
    for (size_t i = 0; i < count; i++)
        datasets[i] = tasks[i].data;
    failure cause;
    *batch = engine->operations->batch_create(engine, compiled, datasets, count, &cause);
    free(datasets);
    return *batch ? GPFIT_OK : fail_from_kernels(error, &cause);
}

/* Each start keeps its best values, and one that is climbing keeps its optimizer's vectors too. */
static gpfit_status check_memory(const fit_task *tasks, size_t count, gpfit_error *error) {
    double starts = 0;
    for (size_t i = 0; i < count; i++)
        starts += tasks[i].max_iterations ? (double)tasks[i].starts : 1;
    double vectors = starts + CLIMB_VECTORS * fmin(starts, MAX_CLIMBS_AT_ONCE);
    failure cause;
    return machine_check_memory(vectors * (double)tasks->parameters->count * sizeof(double),
                                "a fit with so many starts and parameters", &cause)
               ? GPFIT_OK
               : fail_from_kernels(error, &cause);
}

/* Progress is reported, and Ctrl-C is noticed, between rounds. The CPU gains nothing from more starts
 * than keep its threads busy, so there a round holds a fraction of a second's work, or else one start. */
static size_t climbs_at_once(const fit_queue *queue, const backend *engine, const program *compiled) {
    double most = fmin((double)queue->progress.total, MAX_CLIMBS_AT_ONCE), rows = 1;
    for (size_t i = 0; i < queue->task_count; i++)
        rows = fmax(rows, (double)queue->tasks[i].data.rows);
    double operations = rows * rows * (rows + program_operations(compiled) / 2);
    if (strcmp(engine->name, "cpu") == 0)
        most = fmin(most, ceil(engine->threads * OPERATIONS_OF_A_ROUND / operations));
    return (size_t)most;
}

static bool prepare_queue(fit_queue *queue, const backend *engine, const program *compiled) {
    for (size_t i = 0; i < queue->task_count; i++) {
        if (!prepare_result(&queue->tasks[i]))
            return false;
        queue->progress.total += queue->tasks[i].result.start_count;
    }
    queue->capacity = climbs_at_once(queue, engine, compiled);
    queue->climbs = calloc(queue->capacity, sizeof *queue->climbs);
    queue->evaluations = calloc(queue->capacity, sizeof *queue->evaluations);
    return queue->climbs && queue->evaluations;
}

gpfit_status fit_run(fit_task *tasks, size_t count, backend *engine, const program *compiled,
                     const gpfit_options *options, gpfit_error *error) {
    if (count == 0)
        return GPFIT_OK;
    for (size_t i = 0; i < count; i++)
        tasks[i].result = (fit_result){0};
    gpfit_options given = options_read(options);
    fit_queue queue = {.tasks = tasks,
                       .task_count = count,
                       .input_count = compiled->input_count,
                       .progress = {.size = sizeof queue.progress, .stage = "fit", .best = NAN},
                       .began = machine_seconds()};
    backend_batch *batch = NULL;
    gpfit_status status = check_memory(tasks, count, error);
    if (!status)
        status = prepare_queue(&queue, engine, compiled)
                     ? open_batch(&batch, tasks, count, engine, compiled, error)
                     : fail_no_memory(error);
    if (!status)
        status = run_queue(&queue, engine, batch, &given, error);
    for (size_t i = 0; !status && i < count; i++)
        conclude_result(&tasks[i].result, machine_seconds() - queue.began);
    for (size_t i = 0; i < queue.active; i++)
        climb_free(&queue.climbs[i]);
    free(queue.climbs);
    free(queue.evaluations);
    engine->operations->batch_free(batch);
    return status;
}
