/* Fits under block Vecchia: a search on a sample, and then rounds on all the rows. Within a round the
 * neighbours are frozen. Between rounds they are found again, and the blocks grow if too much is lost. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/options.h"
#include "core/fit/fit.h"
#include "core/fit/sample.h"
#include "kernels/machine.h"

enum { SAMPLE_ROWS = 576, MOST_ROUNDS = 3, LARGEST_BLOCK_CHOSEN = 128, USUAL_EVALUATIONS = 40 };
static const double TOLERANCE_FOR_A_ROW = 3e-7; /* far below what the approximation loses */
static const double SMALL_LOSS = 0.02;          /* in nats for a row */
static const double MOST_OPERATIONS = 2e11;     /* of an evaluation with grown blocks: a few seconds */
static const double MOVED = 0.3;                /* a log ratio of lengthscales that changes what is near */

typedef struct {
    fit_task *task;
    gp_engine *engine;
    const program *compiled;
    gpfit_options options;
    gpfit_error *error;
    approximation sizes;
    double *values;             /* the latest */
    size_t evaluations, passes; /* in all, and over all the rows */
    double began;
    bool interrupted;
} large_fit;

/* An evaluation of all the rows takes far longer than one of a sample, and only those count towards the time
 * left. */
static bool relay_progress(const gpfit_progress *inner, void *context) {
    large_fit *self = context;
    gpfit_progress progress = *inner;
    self->passes += self->sizes.anchor && isfinite(inner->best);
    progress.done = self->passes;
    progress.total = self->passes + USUAL_EVALUATIONS / 4 > USUAL_EVALUATIONS
                         ? self->passes + USUAL_EVALUATIONS / 4
                         : USUAL_EVALUATIONS;
    progress.evaluations += self->evaluations;
    progress.best = self->sizes.anchor ? inner->best : NAN;
    progress.seconds = machine_seconds() - self->began;
    self->interrupted |= self->options.progress && !self->options.progress(&progress, self->options.context);
    return !self->interrupted;
}

static gpfit_status run_part(large_fit *self, fit_task *part) {
    gpfit_options relay = {.size = sizeof relay, .progress = relay_progress, .context = self};
    gpfit_status status = fit_in_step(part, 1, self->engine, self->compiled, &relay, self->error);
    self->evaluations += part->result.evaluations;
    return status;
}

static gpfit_status search_sample(large_fit *self) {
    fit_task part = *self->task;
    if (!sample_for_search(&part.data, &self->task->data, SAMPLE_ROWS, part.seed))
        return fail_no_memory(self->error);
    part.starts = 0;
    gpfit_status status = run_part(self, &part);
    if (!status && fit_has_result(&part.result))
        memcpy(self->values, part.result.values, part.parameters->count * sizeof(double));
    fit_result_free(&part.result);
    free(part.data.storage);
    return status;
}

/* From self->values, with the neighbours that they give. A later round takes the place of the best start. */
static gpfit_status run_round(large_fit *self) {
    fit_result *result = &self->task->result;
    fit_task part = *self->task;
    self->sizes.anchor = part.warm = self->values;
    part.data.inference = self->sizes;
    part.starts = result->starts || self->interrupted ? 1 : part.starts;
    part.tolerance = fmax(part.tolerance, TOLERANCE_FOR_A_ROW * (double)part.data.rows);
    gpfit_status status = run_part(self, &part);
    if (!status && result->starts && fit_has_result(&part.result)) {
        fit_start earlier = result->starts[result->best_start];
        fit_result final = part.result;
        result->starts[result->best_start] = *final.starts;
        *final.starts = earlier;
        part.result.values = result->values;
        part.result.gradient = result->gradient;
        *result = (fit_result){final.values,
                               final.gradient,
                               final.log_likelihood,
                               final.log_prior,
                               final.jitter,
                               final.stop,
                               result->starts,
                               result->start_count,
                               result->best_start,
                               result->failed_starts,
                               .copies = result->copies,
                               .rival = result->rival,
                               .inference = self->sizes};
    } else if (!result->starts) {
        *result = part.result;
        result->inference = self->sizes;
        return status;
    }
    fit_result_free(&part.result);
    return status;
}

static bool has_moved(const parameter_set *set, const double *from, const double *to) {
    for (size_t i = 0; i < set->count; i++) {
        const parameter *item = &set->items[i];
        double far = 10 * item->plausible_high; /* all lengthscales beyond it mean the same */
        if (item->kind == PARAMETER_LENGTHSCALE &&
            fabs(log((1 / from[i] + 1 / far) / (1 / to[i] + 1 / far))) > MOVED)
            return true;
        if (item->kind == PARAMETER_PERIOD && fabs(log(from[i] / to[i])) > 0.01)
            return true;
    }
    return false;
}

static gpfit_status open_posterior(gp_posterior **posterior, const large_fit *self, const double *values,
                                   approximation sizes) {
    dataset data = self->task->data;
    data.inference = sizes;
    return gp_condition(posterior, self->engine, self->compiled, &data,
                        (gp_values){self->task->parameters, values, self->task->result.jitter}, self->error);
}

/* Doubles the sizes that the config leaves open, while the loss at `values` is not small and they are
 * affordable. */
static gpfit_status grow_blocks(large_fit *self, const double *values) {
    const inference_settings *wanted = &self->task->inference;
    for (;;) {
        gp_posterior *posterior;
        gpfit_status status = open_posterior(&posterior, self, values, self->sizes);
        if (!status)
            status = gp_estimate_loss(posterior, &self->sizes.estimated_loss, self->error);
        gp_posterior_free(posterior);
        dataset grown = self->task->data;
        grown.inference = self->sizes;
        grown.inference.block *= wanted->block ? 1 : 2;
        grown.inference.neighbours *= 2;
        if (status || wanted->neighbours || !(self->sizes.estimated_loss > SMALL_LOSS) ||
            grown.inference.neighbours > 3 * LARGEST_BLOCK_CHOSEN ||
            gp_operations(self->compiled, &grown) > MOST_OPERATIONS)
            return status;
        self->sizes = grown.inference;
    }
}

static gpfit_status size_predictions(large_fit *self) {
    fit_result *result = &self->task->result;
    const inference_settings *wanted = &self->task->inference;
    gp_posterior *posterior;
    gpfit_status status = open_posterior(&posterior, self, result->values, result->inference);
    if (!status)
        status = gp_size_predictions(posterior, &result->inference, !wanted->prediction_neighbours,
                                     !wanted->has_inducing, self->error);
    gp_posterior_free(posterior);
    return status;
}

static gpfit_status run_rounds(large_fit *self) {
    fit_task *task = self->task;
    fit_result *result = &task->result;
    size_t count = task->parameters->count;
    bool searches = task->max_iterations > 0 && task->starts != 1 && task->data.rows > SAMPLE_ROWS;
    gpfit_status status = searches               ? search_sample(self)
                          : task->max_iterations ? GPFIT_OK
                                                 : grow_blocks(self, self->values);
    for (size_t round = 1; !status; round++) {
        if ((status = run_round(self)) || !fit_has_result(result) || self->interrupted)
            return status;
        if (task->max_iterations == 0)
            break;
        self->sizes = result->inference;
        status = grow_blocks(self, result->values);
        bool grew = self->sizes.neighbours > result->inference.neighbours;
        result->inference.estimated_loss =
            grew ? result->inference.estimated_loss : self->sizes.estimated_loss;
        if (!grew && (round >= MOST_ROUNDS || !has_moved(task->parameters, self->values, result->values)))
            break;
        memcpy(self->values, result->values, count * sizeof(double));
    }
    return status ? status : size_predictions(self);
}

static gpfit_status fit_large(fit_task *task, gp_engine *engine, const program *compiled,
                              const gpfit_options *options, bool *interrupted, gpfit_error *error) {
    large_fit self = {task,
                      engine,
                      compiled,
                      options_read(options),
                      error,
                      approximation_from(&task->inference, task->seed),
                      calloc(task->parameters->count, sizeof(double)),
                      .began = machine_seconds(),
                      .interrupted = *interrupted};
    if (!self.values)
        return fail_no_memory(error);
    fit_own_values(self.values, task);
    gpfit_status status = run_rounds(&self);
    task->result.inference.anchor = NULL;
    task->result.evaluations = self.evaluations;
    task->result.seconds = machine_seconds() - self.began;
    task->result.stop = (*interrupted = self.interrupted) ? FIT_INTERRUPTED : task->result.stop;
    free(self.values);
    return status;
}

/* Exact tasks go in step. One large task is already a batch of thousands. */
gpfit_status fit_run(fit_task *tasks, size_t count, gp_engine *engine, const program *compiled,
                     const gpfit_options *options, gpfit_error *error) {
    gpfit_status status = GPFIT_OK;
    bool interrupted = false;
    for (size_t i = 0; i < count; i++)
        tasks[i].result = (fit_result){0};
    for (size_t first = 0, end = 0; !status && first < count; first = end) {
        while (end < count && !tasks[end].data.inference.block)
            end++;
        status = end > first ? fit_in_step(tasks + first, end - first, engine, compiled, options, error)
                             : fit_large(&tasks[end++], engine, compiled, options, &interrupted, error);
    }
    return status;
}
