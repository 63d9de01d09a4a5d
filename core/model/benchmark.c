/* Timing one evaluation of the likelihood and gradient. */
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "core/base/options.h"
#include "core/base/random.h"
#include "core/model/query.h"
#include "kernels/machine.h"

enum { LEAST_REPEATS = 5, MOST_REPEATS = 5000 };
enum { TOTAL = PHASE_COUNT, TIMINGS };

typedef struct {
    gpfit_model *model;
    gp_batch *batch;
    size_t models, capacity;
    gp_evaluation *evaluations;
    double *values;  /* [models][2][parameter_count]: values, then gradient */
    double *seconds; /* [TIMINGS][capacity] */
    gsl_rng *random;
} bench;

/* Every free value moves by up to a thousandth, so that nothing can be reused from the last time. */
static void perturb(bench *self) {
    const parameter_set *set = &self->model->definition->parameters;
    const fit_result *fit = &self->model->fit;
    for (size_t b = 0; b < self->models; b++) {
        double *values = self->values + 2 * b * set->count;
        for (size_t i = 0; i < set->count; i++)
            values[i] = fit->values[i] * (set->items[i].fixed ? 1 : 1 + 1e-3 * gsl_rng_uniform(self->random));
        self->evaluations[b] =
            (gp_evaluation){.at = {set, values, fit->jitter}, .gradient = values + set->count};
    }
}

static gpfit_status time_once(bench *self, double *seconds, phase_times *phases, gpfit_error *error) {
    perturb(self);
    double began = machine_seconds();
    gpfit_status status = gp_evaluate(self->batch, self->evaluations, self->models, phases, error);
    *seconds = machine_seconds() - began;
    for (size_t b = 0; !status && b < self->models; b++)
        if (!self->evaluations[b].factored) /* it would have stopped early, and flattered the time */
            return fail_with(
                error, GPFIT_FAILED,
                "the matrix cannot be factored at values near the starting ones; start with more noise");
    return status;
}

/* Phases are timed in evaluations of their own, because asking for them slows a GPU down. */
static gpfit_status time_repeat(bench *self, size_t repeat, bool with_phases, gpfit_error *error) {
    double *seconds = self->seconds + TOTAL * self->capacity + repeat, ignored;
    if (!with_phases)
        return time_once(self, seconds, NULL, error);
    phase_times phases = {0};
    gpfit_status status = time_once(self, &ignored, &phases, error);
    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        self->seconds[phase * self->capacity + repeat] = phases.seconds[phase];
    return status;
}

static double median_ms(const bench *self, size_t timing, size_t count) {
    return 1e3 * gsl_stats_median(self->seconds + timing * self->capacity, 1, count);
}

static gpfit_status measure(bench *self, size_t repeats, gpfit_benchmark *found, gpfit_error *error) {
    gpfit_status status = time_repeat(self, 0, false, error); /* to warm up */
    size_t done = 0;
    clock_t used = clock();
    double began = machine_seconds();
    for (; !status && done < self->capacity; done++) {
        if (repeats == 0 && done >= LEAST_REPEATS && machine_seconds() - began > 1)
            break;
        status = time_repeat(self, done, false, error);
    }
    found->busy_cores = (double)(clock() - used) / CLOCKS_PER_SEC / (machine_seconds() - began);
    size_t phased = (done + 3) / 4;
    for (size_t i = 0; !status && i < phased; i++)
        status = time_repeat(self, i, true, error);
    if (status)
        return status;
    found->repeats = done;
    found->ms_per_evaluation = median_ms(self, TOTAL, done);
    found->ms_prepare = median_ms(self, PHASE_PREPARE, phased);
    found->ms_forward = median_ms(self, PHASE_FORWARD, phased);
    found->ms_factor = median_ms(self, PHASE_FACTOR, phased);
    found->ms_inverse = median_ms(self, PHASE_INVERSE, phased);
    found->ms_backward = median_ms(self, PHASE_BACKWARD, phased);
    return GPFIT_OK;
}

static gpfit_status run_bench(gpfit_model *model, size_t repeats, gpfit_benchmark *found,
                              gpfit_error *error) {
    const definition *source = model->definition;
    bench self = {.model = model,
                  .models = found->models,
                  .capacity = repeats ? repeats : MOST_REPEATS,
                  .random = random_stream(0, 0)};
    failure cause;
    double bytes = (double)self.models * (double)(sizeof *self.evaluations +
                                                  16 * (source->parameters.count + source->rows.data.rows));
    gpfit_status status =
        machine_check_memory(bytes, "the parameters of that many models", &cause)
            ? gp_batch_create(&self.batch, model->engine, source->program, &source->rows.data, 1, error)
            : fail_from_kernels(error, &cause);
    if (status)
        return status;
    self.evaluations = calloc(self.models, sizeof *self.evaluations);
    self.values = zeros_create(self.models, 2 * source->parameters.count);
    self.seconds = zeros_create(TIMINGS, self.capacity);
    status = self.evaluations && self.values && self.seconds ? measure(&self, repeats, found, error)
                                                             : fail_no_memory(error);
    gp_batch_free(self.batch);
    free(self.evaluations);
    free(self.values);
    free(self.seconds);
    return status;
}

/* A benchmark is too short to repay a GPU, so `auto` is promised the job that it stands for. */
static gpfit_status promise_fits(gpfit_model *model, size_t fits, gpfit_error *error) {
    const definition *source = model->definition;
    job_size job = gp_job_of_fits(source->program, &source->rows.data, &source->parameters, (double)fits);
    if (!model->engine)
        return gp_engine_open(&model->engine, &model->options, job, error);
    gp_engine *faster = model->borrows_engine ? NULL : gp_engine_upgrade(model->engine, &model->options, job);
    if (faster) {
        model_lend_engine(model, faster);
        model->borrows_engine = false;
    }
    return GPFIT_OK;
}

gpfit_status gpfit_model_benchmark(gpfit_model *model, size_t models, size_t repeats, gpfit_benchmark *result,
                                   gpfit_error *error) {
    models = models ? models : 1;
    gpfit_status status = promise_fits(model, models, error);
    const gp_engine *engine = model->engine;
    if (!status)
        status = gpfit_model_evaluate(model, error);
    if (status)
        return status;
    gpfit_benchmark found = {.models = models,
                             .log_marginal_likelihood = model->fit.log_likelihood,
                             .operations_per_pair = program_operations(model->definition->program)};
    const char *side = gp_engine_traits(engine)->name;
    status = run_bench(model, repeats, &found, error);
    if (!status && gp_engine_traits(engine)->name != side) /* the work moved, so the times are a mixture */
        status = run_bench(model, repeats, &found, error);
    found.backend = gp_engine_traits(engine)->name;
    found.isa = gp_engine_traits(engine)->isa;
    found.detail = gp_engine_traits(engine)->detail;
    found.threads = gp_engine_traits(engine)->threads;
    if (!status)
        sized_struct_write(result, &found, sizeof found);
    return status;
}
