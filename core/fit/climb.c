#include "core/fit/climb.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/fit/jitter.h"
#include "core/fit/starts.h"

/* Differences of log posterior mean the same whatever the data, so the tolerances are absolute. */
static minimizer_settings settings_for(const fit_task *task) {
    return (minimizer_settings){.memory = CLIMB_CORRECTIONS,
                                .max_iterations = task->max_iterations,
                                .gradient_tolerance = 1e-5,
                                .absolute_tolerance = task->tolerance > 0 ? task->tolerance : 1e-4,
                                .first_step = 1};
}

bool climb_begin(climb *self, fit_task *task, size_t dataset, size_t start, size_t input_count) {
    size_t count = task->parameters->count;
    *self = (climb){.task = task, .dataset = dataset, .start = start};
    self->values = calloc(4 * count, sizeof *self->values);
    if (!self->values)
        return false;
    self->gradient = self->values + count;
    self->posterior_gradient = self->gradient + count;
    self->point = self->posterior_gradient + count;
    start_values(self->values, task, start);
    if (!coordinates_create(&self->map, task->parameters, &task->data, input_count, self->values))
        return false;
    minimizer_settings settings = settings_for(task);
    self->search = minimizer_create(self->map.count, &settings);
    if (!self->search)
        return false;
    coordinates_from_values(self->point, &self->map, self->values);
    minimizer_start(self->search, self->point, self->map.lower, self->map.upper);
    return true;
}

void climb_free(climb *self) {
    minimizer_free(self->search);
    coordinates_free(&self->map);
    free(self->values);
    *self = (climb){0};
}

backend_evaluation climb_request(const climb *self) {
    return (backend_evaluation){
        .dataset = self->dataset,
        .parameters = fit_backend_parameters(self->task->parameters, self->values, self->jitter),
        .gradient = self->gradient};
}

static bool extend_trace(climb *self, fit_start *record) {
    if (record->trace_count == self->trace_capacity) {
        size_t capacity = 2 * self->trace_capacity + 64;
        double *grown = realloc(record->trace, capacity * sizeof *grown);
        if (!grown)
            return false;
        record->trace = grown;
        self->trace_capacity = capacity;
    }
    record->trace[record->trace_count++] = record->log_posterior;
    return true;
}

static bool record_gain(const climb *self, fit_start *record, double score) {
    size_t count = self->task->parameters->count;
    if (!record->values)
        record->values = reallocarray(NULL, count, sizeof(double));
    if (record->values)
        memcpy(record->values, self->values, count * sizeof(double));
    record->log_posterior = score;
    return record->values != NULL;
}

/* Ties go to the earlier start, so the winner does not depend on the order of evaluation. */
static void keep_if_best(const climb *self, double log_likelihood, double log_prior) {
    fit_result *result = &self->task->result;
    double score = log_likelihood + log_prior, best = result->log_likelihood + result->log_prior;
    if (score < best || (score == best && self->start >= result->best_start))
        return;
    size_t bytes = self->task->parameters->count * sizeof(double);
    memcpy(result->values, self->values, bytes);
    memcpy(result->gradient, self->gradient, bytes);
    result->log_likelihood = log_likelihood;
    result->log_prior = log_prior;
    result->jitter = self->jitter;
    result->best_start = self->start;
}

/* The log posterior, with its gradient by the values; not finite if the point is unusable. */
static double score_evaluation(climb *self, const backend_evaluation *evaluation) {
    if (!evaluation->factored)
        return NAN;
    const parameter_set *set = self->task->parameters;
    self->gradient[set->noise] = evaluation->noise_gradient;
    self->gradient[set->mean] = evaluation->mean_gradient;
    for (size_t i = 0; i < set->count; i++)
        self->posterior_gradient[i] = self->gradient[i] = set->items[i].fixed ? 0 : self->gradient[i];
    double log_prior = parameters_log_prior(set, self->values, self->posterior_gradient);
    for (size_t i = 0; i < set->count; i++)
        if (!set->items[i].fixed && !isfinite(self->posterior_gradient[i]))
            return NAN;
    if (isfinite(log_prior))
        keep_if_best(self, evaluation->log_likelihood, log_prior);
    return evaluation->log_likelihood + log_prior;
}

static void retry_with_more_jitter(climb *self, const backend_evaluation *evaluation, fit_start *record) {
    if (self->jitter == 0)
        self->mean_diagonal = evaluation->mean_diagonal;
    self->jitter = jitter_after(self->jitter, self->mean_diagonal);
    if (self->jitter == 0)
        record->stop = FIT_FAILED;
}

static fit_stop take_step(climb *self, double score) {
    static const fit_stop stops[] = {
        [MINIMIZER_RUNNING] = FIT_NOT_RUN,       [MINIMIZER_FLAT] = FIT_FLAT,
        [MINIMIZER_SETTLED] = FIT_SETTLED,       [MINIMIZER_STALLED] = FIT_ROUNDING,
        [MINIMIZER_ITERATIONS] = FIT_ITERATIONS, [MINIMIZER_BLOCKED] = FIT_BLOCKED,
        [MINIMIZER_BAD_START] = FIT_FAILED};
    if (self->map.count == 0)
        return isfinite(score) ? FIT_NOTHING_FREE : FIT_FAILED;
    double *slope = self->point;
    coordinates_pull_back(slope, &self->map, self->values, self->posterior_gradient);
    for (size_t at = 0; at < self->map.count; at++)
        slope[at] = -slope[at];
    minimizer_tell(self->search, -score, slope);
    coordinates_to_values(self->values, &self->map, minimizer_point(self->search));
    return stops[minimizer_status(self->search)];
}

bool climb_advance(climb *self, const backend_evaluation *evaluation) {
    fit_start *record = &self->task->result.starts[self->start];
    record->evaluations++;
    self->task->result.evaluations++;
    if (!evaluation->factored && record->trace_count == 0) {
        retry_with_more_jitter(self, evaluation, record);
        return true;
    }
    double score = score_evaluation(self, evaluation);
    if (isfinite(score) && score > record->log_posterior && !record_gain(self, record, score))
        return false;
    record->stop = take_step(self, score);
    record->iterations = minimizer_iterations(self->search);
    return record->stop == FIT_FAILED || extend_trace(self, record);
}
