/* A fit is the config's own start, the search, and then starts from the optima that the search found. */
#include "core/fit/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/options.h"
#include "core/fit/proposals.h"
#include "core/fit/sample.h"
#include "core/fit/search.h"
#include "kernels/machine.h"

/* Each array has an item for each task, but `fits`, which has one for each start. */
typedef struct {
    fit_task *tasks;
    size_t count;
    dataset *datasets;
    optimum_search *searches;
    local_fit *fits;
    fit_runner runner;
    gpfit_error *error;
} fit_group;

static bool task_moves(const fit_task *task) {
    for (size_t i = 0; task->max_iterations > 0 && i < task->parameters->count; i++)
        if (!task->parameters->items[i].fixed)
            return true;
    return false;
}

static bool task_searches(const fit_task *task) {
    return task->starts != 1 && task_moves(task);
}

/* Values that only the data suggested, and any on a large table, go through the search's samples first. */
static bool has_own_start(const fit_task *task) {
    bool is_given = task->warm != NULL;
    for (size_t i = 0; i < task->parameters->count; i++)
        is_given |= task->parameters->items[i].given && !task->parameters->items[i].fixed;
    return task->starts > 0 || !task_moves(task) ||
           !(is_given ? fit_is_large(task, task->data.rows) : search_takes_samples(&task->data));
}

static size_t start_count_of(const fit_task *task) {
    return !task_searches(task) ? 1 : task->starts ? task->starts : 3;
}

static gpfit_status check_memory(const fit_task *tasks, size_t count, size_t starts, gpfit_error *error) {
    double vectors = 2 * (double)starts, running = fmin((double)starts, RUNNER_MOST_AT_ONCE);
    for (size_t i = 0; i < count; i++)
        vectors += task_searches(&tasks[i]) ? SEARCH_VECTORS : 0;
    failure cause;
    return machine_check_memory(
               (vectors * (double)tasks->parameters->count + running * local_fit_size(tasks)) *
                   sizeof(double),
               "a fit with so many starts and parameters", &cause)
               ? GPFIT_OK
               : fail_from_kernels(error, &cause);
}

void fit_own_values(double *values, const fit_task *task) {
    for (size_t i = 0; i < task->parameters->count; i++) {
        const parameter *item = &task->parameters->items[i];
        values[i] = task->warm && (!item->fixed || task->max_iterations == 0) ? task->warm[i] : item->start;
        if (!item->fixed)
            values[i] = fmin(fmax(values[i], item->low), item->high);
    }
}

static bool prepare_task(fit_group *group, size_t index) {
    fit_task *task = &group->tasks[index];
    fit_result *result = &task->result;
    const parameter_set *set = task->parameters;
    result->log_likelihood = -INFINITY;
    result->values = calloc(set->count, sizeof *result->values);
    result->gradient = calloc(set->count, sizeof *result->gradient);
    result->starts = calloc(start_count_of(task), sizeof *result->starts);
    if (!result->values || !result->gradient || !result->starts)
        return false;
    fit_own_values(result->values, task);
    while (result->start_count < start_count_of(task)) {
        double *values = calloc(2 * set->count, sizeof *values);
        if (!values)
            return false;
        memcpy(values, result->values, set->count * sizeof *values);
        result->starts[result->start_count++] =
            (fit_start){.log_posterior = -INFINITY, .values = values, .gradient = values + set->count};
    }
    dataset *sample = &group->datasets[index];
    *sample = task->data;
    sample->storage = NULL;
    if (task_moves(task) && !task->counts_copies && !set->items[parameters_first_noise(set)].fixed &&
        !sample_without_copies(sample, &task->data))
        return false;
    result->copies = task->data.rows - sample->rows;
    if (!task_searches(task))
        return true;
    group->searches[index] = (optimum_search){
        .task = task, .first = result->starts, .optima = calloc(SEARCH_OPTIMA * set->count, sizeof(double))};
    return group->searches[index].optima != NULL;
}

static gpfit_status run_own_starts(fit_group *group) {
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++)
        if (has_own_start(&group->tasks[i]))
            group->fits[count++] =
                (local_fit){&group->tasks[i], i, EFFORT_FULL, -INFINITY, group->tasks[i].result.starts, NULL};
    return runner_run(&group->runner, group->fits, count, group->error);
}

/* From the search's optima in turn, and then from random values. Left to itself, it makes only those that may
 * win: from a better optimum, and from the config's own values if those have met only samples, which
 * disagreed. */
static size_t queue_further_starts(local_fit *fits, fit_task *task, size_t index, const optimum_search *found,
                                   bool interrupted) {
    fit_result *result = &task->result;
    double first = result->starts->log_posterior;
    bool is_beaten = found->optimum_count > 0 && found->scores[0] > first;
    bool tries_own = found->was_contested && !has_own_start(task) && solver_is_exact(&task->data.inference) &&
                     !interrupted;
    size_t count = task->starts ? result->start_count : 1 + (size_t)is_beaten + (size_t)tries_own;
    while (result->start_count > count)
        free(result->starts[--result->start_count].values);
    if (interrupted && !is_beaten)
        return 0;
    size_t width = task->parameters->count;
    for (size_t start = 1; start < count; start++) {
        fit_start *record = &result->starts[start];
        if (tries_own && start == count - 1)
            fit_own_values(record->values, task);
        else if (start <= found->optimum_count)
            memcpy(record->values, found->optima + (start - 1) * width, width * sizeof(double));
        else
            draw_start(record->values, task->parameters, task->seed, start);
        fits[start - 1] =
            (local_fit){task, index, EFFORT_FULL, task->starts ? -INFINITY : first, record, NULL};
    }
    return count - 1;
}

static gpfit_status run_further_starts(fit_group *group) {
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++)
        count += queue_further_starts(group->fits + count, &group->tasks[i], i, &group->searches[i],
                                      group->runner.interrupted);
    return runner_run(&group->runner, group->fits, count, group->error);
}

static void adopt_point(fit_result *result, const fit_start *start, size_t width) {
    memcpy(result->values, start->values, width * sizeof(double));
    memcpy(result->gradient, start->gradient, width * sizeof(double));
    result->log_likelihood = isfinite(start->log_posterior) ? start->log_likelihood : -INFINITY;
    result->log_prior = start->log_prior;
    result->jitter = start->jitter;
}

/* Ties go to the earlier start. */
static void choose_best_start(fit_task *task, const optimum_search *found, bool interrupted) {
    fit_result *result = &task->result;
    result->evaluations = found->evaluations;
    result->rival = found->rival;
    interrupted &= task_searches(task);
    for (size_t i = 0; i < result->start_count; i++) {
        fit_start *start = &result->starts[i];
        if (start->stop == FIT_NOT_RUN)
            start->stop = FIT_INTERRUPTED;
        interrupted |= start->stop == FIT_INTERRUPTED;
        result->failed_starts += start->stop == FIT_FAILED;
        result->evaluations += start->evaluations;
        if (start->log_posterior > result->starts[result->best_start].log_posterior)
            result->best_start = i;
    }
    result->stop = interrupted ? FIT_INTERRUPTED : result->starts[result->best_start].stop;
    adopt_point(result, &result->starts[result->best_start], task->parameters->count);
}

/* The likelihood that a fit reports is that of all the rows, copies included, and from a cold start, as the
 * posterior's is: a bound may have several optima. */
static gpfit_status evaluate_with_copies(fit_task *task, const fit_runner *runner, gpfit_error *error) {
    fit_result *result = &task->result;
    fit_task whole = {
        .parameters = task->parameters, .data = task->data, .starts = 1, .warm = result->values};
    gpfit_status status = fit_in_step(&whole, 1, runner->engine, runner->compiled, NULL, error);
    if (!status && whole.result.starts)
        adopt_point(result, whole.result.starts, task->parameters->count);
    result->evaluations += whole.result.evaluations;
    fit_result_free(&whole.result);
    return status;
}

static gpfit_status run_group(fit_group *group) {
    for (size_t i = 0; i < group->count; i++)
        if (!prepare_task(group, i))
            return fail_no_memory(group->error);
    fit_runner *runner = &group->runner;
    runner_use(runner, group->datasets, group->count);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): fit_in_step frees what prepare_task made */
    gpfit_status status = runner_open(runner, group->error); /* too many rows are refused at once */
    if (!status)
        status = run_own_starts(group);
    if (!status)
        status = search_optima(group->searches, group->datasets, group->count, runner, group->error);
    if (!status)
        status = run_further_starts(group);
    runner_use(runner, NULL, 0);
    for (fit_task *task = group->tasks; !status && task < group->tasks + group->count; task++) {
        choose_best_start(task, &group->searches[task - group->tasks], runner->interrupted);
        bool was_warm = task_moves(task) && fit_iterates(task) &&
                        task->parameters->observation.likelihood->sites->is_bound;
        if ((task->result.copies > 0 || was_warm) && fit_has_result(&task->result))
            status = evaluate_with_copies(task, runner, group->error);
        task->result.seconds = machine_seconds() - runner->began;
    }
    return status;
}

gpfit_status fit_in_step(fit_task *tasks, size_t count, gp_engine *engine, const program *compiled,
                         const gpfit_options *options, gpfit_error *error) {
    size_t starts = 0;
    for (size_t i = 0; i < count; i++) {
        tasks[i].result = (fit_result){0};
        starts += start_count_of(&tasks[i]);
    }
    gpfit_status status = starts ? check_memory(tasks, count, starts, error) : GPFIT_OK;
    if (status || !starts)
        return status;
    gpfit_progress progress = {.size = sizeof progress, .stage = "fit", .total = starts, .best = NAN};
    fit_group group = {tasks,
                       count,
                       calloc(count, sizeof *group.datasets),
                       calloc(count, sizeof *group.searches),
                       calloc(starts, sizeof *group.fits),
                       {engine, compiled, options_read(options), progress, .began = machine_seconds()},
                       error};
    bool ready = group.datasets && group.searches && group.fits;
    status = ready ? run_group(&group) : fail_no_memory(error);
    for (size_t i = 0; ready && i < count; i++) {
        free(group.datasets[i].storage);
        free(group.searches[i].optima);
    }
    free(group.datasets);
    free(group.searches);
    free(group.fits);
    return status;
}
