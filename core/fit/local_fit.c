#include "core/fit/local_fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Gains of log posterior for an iteration. They mean the same whatever the data, so they are absolute. */
static const double FULL_TOLERANCE = 1e-4, ROUGH_TOLERANCE = 0.01;
static const double LEAST_ESCAPE = 0.1, NEAR_RIVAL = 5; /* in log posterior */
static const double SAME_BASIN = 0.5;                   /* in every coordinate */
static const double LARGE_TOLERANCE = 2e-3; /* of all that Newton's model still promises, on a large table */
static const double VALUE_WORK = 0.4;
enum { FULL_CORRECTIONS = 30, ROUGH_CORRECTIONS = 12, ITERATIONS_TO_CATCH_UP = 40 };

/* Beyond so many parameters, the cube of their number costs more than it saves. */
enum { MOST_NEWTON_PARAMETERS = 256, MOST_NEWTON_ITERATIONS = 60, MOST_STEPS_UNINFORMED = 12 };

enum { MOST_NEWTON_MEANS = 1024, MOST_ROW_SLOPES = 10000000 };

static bool tries_newton(const fit_task *task) {
    const parameter_set *set = task->parameters;
    size_t means =
        set->observation.label_means.count; /* L-BFGS needs thousands of steps for hundreds of these */
    bool pays =
        set->count - means <= MOST_NEWTON_PARAMETERS && means <= MOST_NEWTON_MEANS &&
        (set->count <= MOST_NEWTON_PARAMETERS || (double)means * (double)task->data.rows < MOST_ROW_SLOPES);
    return task->steps == STEPS_AUTO ? pays : task->steps == STEPS_NEWTON;
}

double local_fit_size(const fit_task *task) {
    double count = (double)task->parameters->count;
    return count * (2 * FULL_CORRECTIONS + 34 + (tries_newton(task) ? 3 * count : 0));
}

static double tolerance_of(const local_fit *fit) {
    double least = fit->task->tolerance > 0 ? fit->task->tolerance : FULL_TOLERANCE;
    if (fit->effort == EFFORT_ROUGH)
        least = fmax(least, ROUGH_TOLERANCE);
    return fmax(least, (fit->rival - fit->record->log_posterior) / ITERATIONS_TO_CATCH_UP);
}

/* Starts the optimizer at self->values, which it moves inside the bounds that hold there. */
static bool start_minimizer(local_state *self) {
    const fit_task *task = self->fit.task;
    coordinates_free(&self->map);
    if (!coordinates_create(&self->map, task->parameters, self->data, self->values, task->max_iterations > 0))
        return false;
    minimizer_settings settings = {.memory =
                                       self->fit.effort == EFFORT_FULL ? FULL_CORRECTIONS : ROUGH_CORRECTIONS,
                                   .max_iterations = task->max_iterations - self->fit.record->iterations,
                                   .gradient_tolerance = 1e-5,
                                   .first_step = task->first_step};
    minimizer_free(self->search);
    self->search = minimizer_create(self->map.count, &settings);
    if (!self->search)
        return false;
    coordinates_from_values(self->point, &self->map, self->values);
    if (self->fit.known)
        coordinates_from_values(self->known_point, &self->map, self->fit.known);
    minimizer_start(self->search, self->point, self->map.lower, self->map.upper);
    return true;
}

static bool start_newton(local_state *self) {
    size_t width = self->fit.task->parameters->count;
    if (self->map.count == 0 || !tries_newton(self->fit.task) || self->fit.task->max_iterations == 0)
        return true;
    self->wants_information = true;
    self->information = calloc(width, width * sizeof(double));
    return self->information && newton_create(&self->newton, self->map.count);
}

static void end_newton(local_state *self) {
    newton_free(&self->newton);
    free(self->information);
    self->information = NULL;
    self->wants_information = false;
}

bool local_fit_begin(local_state *self, const local_fit *fit, const dataset *data, const program *compiled) {
    size_t count = fit->task->parameters->count;
    *self = (local_state){.fit = *fit,
                          .data = data,
                          .information_cost = gp_information_cost(compiled, data->rows),
                          .score_at_saddle = -INFINITY,
                          .values = calloc(6 * count, sizeof(double))};
    if (!self->values)
        return false;
    self->gradient = self->values + count;
    self->posterior_gradient = self->gradient + count;
    self->point = self->posterior_gradient + count;
    self->best_gradient = self->point + count;
    self->known_point = self->best_gradient + count;
    memcpy(self->values, fit->record->values, count * sizeof(double));
    *fit->record = (fit_start){
        .values = fit->record->values, .gradient = fit->record->gradient, .log_posterior = -INFINITY};
    return fit->effort == EFFORT_VALUE || (start_minimizer(self) && start_newton(self));
}

void local_fit_free(local_state *self) {
    end_newton(self);
    minimizer_free(self->search);
    coordinates_free(&self->map);
    free(self->values);
    free(self->last_sites.sites);
    free(self->best_sites.sites);
    *self = (local_state){0};
}

gp_evaluation local_fit_request(local_state *self) {
    static const gp_accuracy accuracies[] = {
        [EFFORT_FULL] = ACCURACY_CLIMB, [EFFORT_ROUGH] = ACCURACY_ROUGH, [EFFORT_VALUE] = ACCURACY_SCREEN};
    bool climbs = self->fit.task->max_iterations > 0 && (!self->search || self->map.count > 0);

    return (gp_evaluation){.dataset = self->fit.dataset,
                           .at = {self->fit.task->parameters, self->values, self->jitter},
                           .gradient = self->search ? self->gradient : NULL,
                           .warm = &self->best_sites,
                           .state = self->search ? &self->last_sites : NULL,
                           .information = self->wants_information ? self->information : NULL,
                           .accuracy = climbs ? accuracies[self->fit.effort] : ACCURACY_FULL};
}

static bool extend_trace(local_state *self, fit_start *record) {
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

static void keep_if_best(local_state *self, const gp_evaluation *evaluation, double log_prior) {
    double log_likelihood = evaluation->log_likelihood;
    fit_start *record = self->fit.record;
    if (!isfinite(log_prior) || log_likelihood + log_prior <= record->log_posterior)
        return;
    size_t bytes = self->fit.task->parameters->count * sizeof(double);
    memcpy(record->values, self->values, bytes);
    memcpy(self->best_gradient, self->gradient, bytes);
    gp_state worse = self->best_sites;
    self->best_sites = self->last_sites;
    self->last_sites = worse;
    if (record->gradient)
        memcpy(record->gradient, self->gradient, bytes);
    record->log_posterior = log_likelihood + log_prior;
    record->log_likelihood = log_likelihood;
    record->log_prior = log_prior;
    record->jitter = self->jitter;
}

/* The log posterior, with its gradient by the values; not finite if the point is unusable. */
static double score_evaluation(local_state *self, const gp_evaluation *evaluation) {
    if (!evaluation->factored)
        return NAN;
    const parameter_set *set = self->fit.task->parameters;
    for (size_t i = 0; i < set->count; i++)
        self->posterior_gradient[i] = self->gradient[i] = set->items[i].fixed ? 0 : self->gradient[i];
    double log_prior = parameters_log_prior(set, self->values, self->posterior_gradient);
    for (size_t i = 0; i < set->count; i++)
        if (!set->items[i].fixed && !isfinite(self->posterior_gradient[i]))
            return NAN;
    keep_if_best(self, evaluation, log_prior);
    return evaluation->log_likelihood + log_prior;
}

static void retry_with_more_jitter(local_state *self, const gp_evaluation *evaluation) {
    if (self->jitter == 0)
        self->mean_diagonal = evaluation->mean_diagonal;
    self->jitter = observation_next_jitter(self->jitter, self->mean_diagonal);
    if (self->jitter == 0)
        self->fit.record->stop = FIT_FAILED;
}

/* That of minus the log posterior, by the coordinates. */
static double *find_slope(double *slope, const local_state *self) {
    coordinates_pull_back(slope, &self->map, self->values, self->posterior_gradient);
    for (size_t at = 0; at < self->map.count; at++)
        slope[at] = -slope[at];
    return slope;
}

/* Starts the model afresh at the point just evaluated. */
static void take_information(local_state *self, double score) {
    newton_search *newton = &self->newton;
    coordinates_adapt(newton->curvature, &self->map, self->values, self->gradient, self->information);
    coordinates_from_values(newton->origin, &self->map, self->values);
    find_slope(newton->gradient, self);
    newton->value = -score;
    self->newton_has_begun = true;
    self->informed_at = self->fit.record->iterations;
    if (self->fit.known)
        coordinates_from_values(self->known_point, &self->map, self->fit.known);
}

/* The information is asked for again where a step goes far, and promises enough to repay it. It is also
 * renewed after many short steps: where the function bends the other way, each correction inflates the
 * curvature across the path, until the model promises nothing on a steep slope. */
static fit_stop aim_newton(local_state *self) {
    static const double FAR_STEP = 0.3, GAIN_OF_AN_EVALUATION = 4;
    newton_search *newton = &self->newton;
    const fit_task *task = self->fit.task;
    size_t iterations = self->fit.record->iterations;
    if ((task->steps == STEPS_AUTO && iterations > MOST_NEWTON_ITERATIONS) ||
        !newton_aim(newton, self->map.lower, self->map.upper))
        return FIT_BLOCKED;
    if (newton->promised <
        fmax(tolerance_of(&self->fit), fit_is_large(task, self->data->rows) ? LARGE_TOLERANCE : 0))
        return FIT_SETTLED;
    self->wants_information = iterations - self->informed_at >= MOST_STEPS_UNINFORMED ||
                              (newton->promised > GAIN_OF_AN_EVALUATION * self->information_cost &&
                               newton_step_length(newton) > FAR_STEP);
    return iterations < task->max_iterations ? FIT_NOT_RUN : FIT_ITERATIONS;
}

/* FIT_BLOCKED if L-BFGS must take over. */
static fit_stop take_newton_step(local_state *self, double score, bool has_information) {
    newton_search *newton = &self->newton;
    const double *slope = find_slope(self->point, self);
    fit_stop stop;
    if (self->newton_has_begun && !newton_accepts(newton, -score)) {
        stop = newton_retreat(newton, -score, slope) ? FIT_NOT_RUN : FIT_BLOCKED;
    } else {
        if (self->newton_has_begun) {
            newton_advance(newton, -score, slope);
            self->fit.record->iterations++;
        }
        if (has_information)
            take_information(self, score);
        stop = aim_newton(self);
    }
    if (stop == FIT_NOT_RUN)
        coordinates_to_values(self->values, &self->map, newton->point);
    return stop;
}

static fit_stop take_step(local_state *self, double score) {
    static const fit_stop stops[] = {
        [MINIMIZER_RUNNING] = FIT_NOT_RUN,       [MINIMIZER_FLAT] = FIT_FLAT,
        [MINIMIZER_SETTLED] = FIT_SETTLED,       [MINIMIZER_STALLED] = FIT_ROUNDING,
        [MINIMIZER_ITERATIONS] = FIT_ITERATIONS, [MINIMIZER_BLOCKED] = FIT_BLOCKED,
        [MINIMIZER_BAD_START] = FIT_FAILED};
    if (self->map.count == 0)
        return isfinite(score) ? FIT_NOTHING_FREE : FIT_FAILED;
    double *slope = find_slope(self->point, self);
    size_t before = minimizer_iterations(self->search);
    minimizer_set_tolerance(self->search, tolerance_of(&self->fit));
    minimizer_tell(self->search, -score, slope);
    self->fit.record->iterations += minimizer_iterations(self->search) - before;
    coordinates_to_values(self->values, &self->map, minimizer_point(self->search));
    return stops[minimizer_status(self->search)];
}

static bool is_in_known_basin(const local_state *self) {
    if (!self->fit.known || !self->search || self->fit.record->iterations < 2 ||
        self->fit.record->log_posterior > self->fit.rival)
        return false;
    const double *point = self->newton.dimension ? self->newton.origin : minimizer_best(self->search, NULL);
    for (size_t at = 0; at < self->map.count; at++)
        if (fabs(point[at] - self->known_point[at]) > SAME_BASIN)
            return false;
    return true;
}

/* The optimizer has converged, but perhaps off the resolution or on a saddle. False without memory. */
static bool resume_if_needed(local_state *self) {
    fit_start *record = self->fit.record;
    memcpy(self->values, record->values, self->fit.task->parameters->count * sizeof(double));
    if (coordinates_below_resolution(&self->map, self->data, self->values)) {
        record->log_posterior = -INFINITY;
        record->trace_count = 0;
    } else if (record->log_posterior >
                   fmax(self->score_at_saddle + LEAST_ESCAPE, self->fit.rival - NEAR_RIVAL) &&
               (coordinates_leave_saddles(self->values, &self->map, self->best_gradient) ||
                coordinates_held_above_resolution(&self->map, self->data, self->values))) {
        self->score_at_saddle = record->log_posterior;
    } else {
        return true;
    }
    end_newton(self);
    record->stop = FIT_NOT_RUN;
    self->has_factored = false;
    return start_minimizer(self);
}

/* To L-BFGS, at the best point. False without memory. */
static bool hand_over(local_state *self) {
    end_newton(self);
    self->fit.record->stop = FIT_NOT_RUN;
    memcpy(self->values, self->fit.record->values, self->fit.task->parameters->count * sizeof(double));
    return start_minimizer(self);
}

bool local_fit_advance(local_state *self, const gp_evaluation *evaluation) {
    fit_start *record = self->fit.record;
    record->evaluations++;
    record->work += self->fit.effort == EFFORT_VALUE
                        ? VALUE_WORK
                        : 1 + evaluation->has_information * self->information_cost;
    self->has_factored |= evaluation->factored;
    if (!self->has_factored) {
        retry_with_more_jitter(self, evaluation);
        return true;
    }
    double score = score_evaluation(self, evaluation);
    if (!self->newton_has_begun && !(evaluation->has_information && isfinite(score)))
        end_newton(self);
    record->stop = self->newton.dimension ? take_newton_step(self, score, evaluation->has_information)
                                          : take_step(self, score);
    if (self->newton.dimension && record->stop == FIT_BLOCKED && !hand_over(self))
        return false;
    if (record->stop != FIT_FAILED && self->fit.effort == EFFORT_FULL && !extend_trace(self, record))
        return false;
    if (is_in_known_basin(self)) {
        record->stop = FIT_SETTLED;
        record->log_posterior = -INFINITY;
        return true;
    }
    bool may_resume = self->search && record->iterations < self->fit.task->max_iterations;
    return !may_resume || !fit_stop_converged(record->stop) || resume_if_needed(self);
}
