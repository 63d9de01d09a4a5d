/* Chains side by side, through one batch of evaluations. They share a step and a metric. That begins as the
 * curvature's, so a short warm-up is enough. */
#include <gsl/gsl_randist.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/options.h"
#include "core/config/config.h"
#include "core/uncertainty/convergence.h"
#include "core/uncertainty/nuts.h"
#include "core/uncertainty/target.h"
#include "kernels/machine.h"

enum { LONGEST_WINDOW = 70, WARM_UP = 140, MOST_SCATTERINGS = 8 };
static const struct {
    size_t transitions;
    bool sets_metric;
} WINDOWS[] = {{15, false}, {30, true}, {LONGEST_WINDOW, true}, {25, false}};

static const double WANTED_ACCEPTANCE = 0.87;
static const double FIRST_SPREAD = 1.5; /* the most that the first metric gives a coordinate */
static const uint64_t FIRST_STREAM = UINT64_MAX / 2;

typedef struct {
    nuts_chain nuts;
    double *values, *value_gradient; /* [parameter_count] */
    gp_state sites[2];               /* the last that settled, and the next */
    size_t done;                     /* transitions of this window */
    double log_steps;                /* summed over them */
} chain;

typedef struct {
    const uncertainty_task *task;
    gpfit_options options;
    gpfit_progress progress;
    double began;
    arena memory;
    curvature whole;
    sampling_target target;
    gp_batch *batch;
    size_t dimension, divergences;
    double *covariance, *root; /* [dimension]^2 */
    double *gradient;          /* [dimension] */
    double *points;            /* [transitions][DRAW_CHAINS][dimension], of a window */
    chain chains[DRAW_CHAINS];
} sampler;

/* At the next points of the chains that have done fewer transitions than that, which it lists. */
static gpfit_status evaluate(sampler *self, size_t transitions, chain **active, gp_evaluation *asked,
                             size_t *count, gpfit_error *error) {
    *count = 0;
    for (chain *own = self->chains; own < self->chains + DRAW_CHAINS; own++) {
        if (own->done >= transitions)
            continue;
        target_values(own->values, &self->target, own->nuts.growing.point);
        asked[*count] = (gp_evaluation){.at = {self->task->at.parameters, own->values, self->task->at.jitter},
                                        .gradient = own->value_gradient,
                                        .warm = &own->sites[0],
                                        .state = &own->sites[1],
                                        .accuracy = ACCURACY_CLIMB};
        active[(*count)++] = own;
    }
    gpfit_status status = *count ? gp_evaluate(self->batch, asked, *count, NULL, error) : GPFIT_OK;
    for (size_t k = 0; !status && k < *count; k++) {
        if (!asked[k].factored)
            continue;
        gp_state *sites = active[k]->sites, older = sites[0];
        sites[0] = sites[1];
        sites[1] = older;
    }
    self->progress.evaluations += *count;
    self->progress.seconds = machine_seconds() - self->began;
    if (!status && self->options.progress && !self->options.progress(&self->progress, self->options.context))
        return fail_with(error, GPFIT_INTERRUPTED, "the draws were interrupted");
    return status;
}

static void scatter(const sampler *self, nuts_chain *nuts, double reach) {
    memcpy(nuts->growing.point, self->whole.point, self->dimension * sizeof(double));
    for (size_t k = 0; k < self->dimension; k++) {
        double normal = reach * gsl_ran_gaussian_ziggurat(&nuts->random, 1);
        for (size_t i = 0; i < self->dimension; i++)
            nuts->growing.point[i] += self->root[i * self->dimension + k] * normal;
    }
}

/* About the optimum, and nearer to it where the density is not finite. */
static gpfit_status place_chains(sampler *self, gpfit_error *error) {
    for (int attempt = 0; attempt <= MOST_SCATTERINGS; attempt++) {
        chain *active[DRAW_CHAINS];
        gp_evaluation asked[DRAW_CHAINS];
        size_t count;
        for (chain *own = self->chains; own < self->chains + DRAW_CHAINS; own++)
            if (!own->done)
                scatter(self, &own->nuts, pow(0.25, attempt));
        gpfit_status status = evaluate(self, 1, active, asked, &count, error);
        if (status || count == 0)
            return status;
        for (size_t k = 0; k < count; k++) {
            double log_density =
                target_log_density(self->gradient, &self->target, active[k]->nuts.growing.point, &asked[k]);
            if ((active[k]->done = isfinite(log_density)))
                nuts_place(&active[k]->nuts, log_density, self->gradient);
        }
    }
    return gp_fail_to_factor("the points where the draws would begin", error);
}

/* A step adapts by the rule of Robbins and Monro. */
static void end_transition(sampler *self, chain *own, bool adapts) {
    memcpy(self->points + (own->done++ * DRAW_CHAINS + (size_t)(own - self->chains)) * self->dimension,
           own->nuts.trees->draw, self->dimension * sizeof(double));
    self->progress.done++;
    self->divergences += !adapts && own->nuts.has_diverged;
    if (adapts)
        own->nuts.step *= exp(2 * (own->nuts.acceptance - WANTED_ACCEPTANCE) / sqrt((double)own->done + 2));
    own->log_steps += log(own->nuts.step);
}

static gpfit_status run_window(sampler *self, size_t transitions, bool adapts, gpfit_error *error) {
    for (chain *own = self->chains; own < self->chains + DRAW_CHAINS; own++) {
        own->done = 0;
        own->log_steps = 0;
        nuts_begin_transition(&own->nuts);
    }
    for (;;) {
        chain *active[DRAW_CHAINS];
        gp_evaluation asked[DRAW_CHAINS];
        size_t count;
        gpfit_status status = evaluate(self, transitions, active, asked, &count, error);
        if (status || count == 0)
            return status;
        for (size_t k = 0; k < count; k++) {
            nuts_chain *nuts = &active[k]->nuts;
            if (!nuts_tell(nuts,
                           target_log_density(self->gradient, &self->target, nuts->growing.point, &asked[k]),
                           self->gradient))
                continue;
            end_transition(self, active[k], adapts);
            nuts_begin_transition(nuts);
        }
    }
}

static void take_root(sampler *self) {
    covariance_root(memcpy(self->root, self->covariance, self->dimension * self->dimension * sizeof(double)),
                    self->dimension);
}

/* The deviations are nearly the window's own. Its correlations need more points for each coordinate, and are
 * shrunk towards the earlier ones. */
static void adapt_metric(sampler *self, size_t count) {
    size_t size = self->dimension;
    double trust = (double)count / ((double)count + 4 * (double)size), *deviations = self->gradient;
    for (size_t i = 0; i < size; i++)
        deviations[i] = sqrt(0.95 * gsl_stats_variance(self->points + i, size, count) +
                             0.05 * self->covariance[i * (size + 1)]);
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j < size; j++)
            self->root[i * size + j] =
                trust * gsl_stats_covariance(self->points + i, size, self->points + j, size, count) +
                (1 - trust) * deviations[i] * deviations[j] * self->covariance[i * size + j] /
                    sqrt(self->covariance[i * (size + 1)] * self->covariance[j * (size + 1)]);
    memcpy(self->covariance, self->root, size * size * sizeof(double));
    take_root(self);
}

static gpfit_status warm_up(sampler *self, gpfit_error *error) {
    gpfit_status status = place_chains(self, error);
    for (size_t w = 0; !status && w < sizeof WINDOWS / sizeof *WINDOWS; w++) {
        size_t count = WINDOWS[w].transitions * DRAW_CHAINS;
        status = run_window(self, WINDOWS[w].transitions, true, error);
        if (!status && WINDOWS[w].sets_metric)
            adapt_metric(self, count);
        double log_steps = 0;
        for (size_t k = 0; k < DRAW_CHAINS; k++)
            log_steps += self->chains[k].log_steps;
        for (size_t k = 0; k < DRAW_CHAINS; k++)
            self->chains[k].nuts.step = exp(log_steps / (double)count);
    }
    return status;
}

static bool find_first_metric(sampler *self) {
    size_t size = self->dimension, *every = arena_allocate(&self->memory, size, sizeof *every);
    for (size_t i = 0; every && i < size; i++) {
        every[i] = i;
        self->covariance[i * (size + 1)] = FIRST_SPREAD * FIRST_SPREAD;
    }
    if (!every || (self->whole.matrix &&
                   !curvature_invert(self->covariance, &self->whole, every, size, pow(FIRST_SPREAD, -2))))
        return false;
    for (size_t i = 0; i < size; i++)
        self->gradient[i] = sqrt(self->covariance[i * (size + 1)]);
    take_root(self);
    return target_create(&self->target, &self->whole, self->gradient);
}

static bool prepare(sampler *self, size_t transitions, uint64_t seed) {
    size_t size = self->dimension = self->whole.map.count, width = self->task->at.parameters->count;
    self->covariance = arena_allocate(&self->memory, 2 * size + 1, size * sizeof(double));
    self->points =
        arena_allocate(&self->memory, transitions + LONGEST_WINDOW, DRAW_CHAINS * size * sizeof(double));
    if (!self->covariance || !self->points)
        return false;
    self->root = self->covariance + size * size;
    self->gradient = self->root + size * size;
    for (size_t k = 0; k < DRAW_CHAINS; k++) {
        chain *own = &self->chains[k];
        if (!(own->values = arena_allocate(&self->memory, 2 * width, sizeof(double))) ||
            !nuts_create(&own->nuts, size, self->root, seed, FIRST_STREAM + k))
            return false;
        own->value_gradient = own->values + width;
        memcpy(own->values, self->task->at.values, width * sizeof(double));
        own->nuts.step = pow((double)size, -0.25) / 2;
    }
    return find_first_metric(self);
}

static bool keep_draws(uncertainty *found, const sampler *self, size_t count) {
    size_t width = self->task->at.parameters->count;
    for (size_t k = 0; k < DRAW_CHAINS; k++)
        count = count < self->chains[k].done * DRAW_CHAINS ? count : self->chains[k].done * DRAW_CHAINS;
    if (count < FIT_LEAST_DRAWS)
        return true;
    double *values = zeros_create(count, width);
    for (size_t i = 0; values && i < count; i++)
        target_values(memcpy(values + i * width, self->task->at.values, width * sizeof *values),
                      &self->target, self->points + i * self->dimension);
    free(found->draws.values);
    found->draws = (value_sets){values ? count : 0, values};
    found->divergences = self->divergences;
    bool done = values;
    for (const size_t *i = self->whole.map.parameter; done && i < self->whole.map.parameter + self->dimension;
         i++)
        done = self->task->at.parameters->items[*i].group_size == 1 ||
               summarize_draws(&found->errors[*i], values + *i, count, width);
    return done;
}

static gpfit_status run(uncertainty *found, sampler *self, size_t count, uint64_t seed, gpfit_error *error) {
    size_t transitions = (count + DRAW_CHAINS - 1) / DRAW_CHAINS;
    self->progress.total = (WARM_UP + transitions) * DRAW_CHAINS;
    if (!prepare(self, transitions, seed))
        return fail_no_memory(error);
    gpfit_status status =
        gp_batch_create(&self->batch, self->task->engine, self->task->compiled, self->task->data, 1, error);
    if (status || (status = warm_up(self, error)))
        return status;
    status = run_window(self, transitions, false, error);
    return (!status || status == GPFIT_INTERRUPTED) && !keep_draws(found, self, count) ? fail_no_memory(error)
                                                                                       : status;
}

gpfit_status uncertainty_draw(uncertainty *found, const uncertainty_task *task, size_t count, uint64_t seed,
                              const gpfit_options *options, gpfit_error *error) {
    sampler self = {task,
                    options_read(options),
                    {.size = sizeof self.progress, .stage = "draws", .best = NAN},
                    .began = machine_seconds()};
    gpfit_status status = curvature_find(&self.whole, task, error);
    if (!status && self.whole.map.count > 0)
        status = run(found, &self, count, seed, error);
    for (chain *own = self.chains; own < self.chains + DRAW_CHAINS; own++) {
        nuts_release(&own->nuts);
        free(own->sites[0].sites);
        free(own->sites[1].sites);
    }
    gp_batch_free(self.batch);
    target_release(&self.target);
    curvature_release(&self.whole);
    arena_free(&self.memory);
    return status;
}
