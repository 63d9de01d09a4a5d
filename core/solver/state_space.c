/* Exact inference on one input, in time linear in the rows: the solver's table, and its likelihoods. */
#include "core/solver/state_space.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/machine.h"
#include "kernels/threads/pool.h"

enum { LEAST_ROWS_SHARED = 400 };

typedef struct {
    kalman filter;
    double *by_constants;
    phase_times phases;
    bool has_failed;
    failure cause;
} series_worker;

typedef struct {
    const solver_engine *owner;
    const program *compiled;
    size_t count;
    backend_dataset *datasets;
    series_order *orders;
    stand_in hardware;
    thread_pool *pool;
    int worker_count;
    series_worker *workers;

    backend_evaluation *evaluations; /* of the call in hand */
    bool *is_yielded;
} series_batch;

static void batch_free(backend_batch *batch) {
    series_batch *self = (series_batch *)batch;
    if (!self)
        return;
    stand_in_release(&self->hardware);
    pool_free(self->pool);
    for (size_t i = 0; self->orders && i < self->count; i++)
        series_order_release(&self->orders[i]);
    for (int i = 0; self->workers && i < self->worker_count; i++) {
        kalman_release(&self->workers[i].filter);
        free(self->workers[i].by_constants);
    }
    free(self->datasets);
    free(self->orders);
    free(self->workers);
    free(self);
}

static backend_batch *batch_create(backend *engine, const program *compiled, const backend_dataset *datasets,
                                   size_t count, failure *cause) {
    int input = series_time_input(compiled),
        threads = engine->traits.threads > 1 ? engine->traits.threads : 1;
    if (input == NO_INPUT) {
        series_form_create(&(series_form){0}, compiled, NULL, NULL, cause); /* which says why */
        return NULL;
    }
    series_batch *self = malloc(sizeof *self);
    if (!self)
        return failure_null(cause);
    *self = (series_batch){(solver_engine *)engine,
                           compiled,
                           count,
                           calloc(count, sizeof *datasets),
                           calloc(count, sizeof(series_order)),
                           .pool = pool_create(threads),
                           .worker_count = threads,
                           .workers = calloc((size_t)threads, sizeof(series_worker))};
    self->hardware = (stand_in){self->owner, compiled, self->datasets, .count = count};
    bool done = self->datasets && self->orders && self->pool && self->workers;
    for (size_t i = 0; done && i < count; i++) {
        self->datasets[i] = datasets[i];
        done = series_order_create(&self->orders[i], datasets[i].inputs + input, datasets[i].rows,
                                   compiled->input_count);
    }
    for (int i = 0; done && i < threads; i++)
        done = (self->workers[i].by_constants = zeros_create(compiled->constant_count, 1)) != NULL;
    if (done)
        return (backend_batch *)self;
    batch_free((backend_batch *)self);
    return failure_null(cause);
}

static void take_weights(backend_evaluation *asked, const kalman *filter) {
    double alpha_sum = 0, w_trace = 0;
    for (size_t i = 0; i < filter->order->rows; i++) {
        double alpha = filter->alpha[i], w = (alpha * alpha - filter->precision[i]) / 2;
        alpha_sum += alpha;
        w_trace += w;
        if (asked->alpha) {
            asked->alpha[filter->order->row_at[i]] = alpha;
            asked->w_diagonal[filter->order->row_at[i]] = w;
        }
    }
    asked->alpha_sum = alpha_sum;
    asked->w_trace = w_trace;
    asked->factored = isfinite(w_trace);
}

static bool run_filter(const series_batch *self, series_worker *own, backend_evaluation *asked) {
    const program *compiled = self->compiled;
    const input_unit *units = self->datasets[asked->dataset].units;
    kalman_needs needs = !asked->gradient      ? KALMAN_VALUE
                         : asked->only_weights ? KALMAN_WEIGHTS
                                               : KALMAN_EVERYTHING;
    double began = machine_seconds();
    if (!kalman_begin(&own->filter, &self->orders[asked->dataset], &asked->model, needs, &own->cause))
        return false;
    kalman_forward(&own->filter, asked);
    double turned = machine_seconds();
    own->phases.seconds[PHASE_FORWARD] += turned - began;
    if (!asked->factored || needs == KALMAN_VALUE)
        return true;
    memset(own->by_constants, 0, compiled->constant_count * sizeof(double));
    kalman_backward(&own->filter, asked->only_weights ? NULL : own->by_constants);
    take_weights(asked, &own->filter);
    program_pull_back(asked->gradient, compiled, asked->model.values, units, own->by_constants);
    for (size_t c = 0; c < compiled->constant_count; c++)
        asked->factored &= isfinite(own->by_constants[c]) != 0;
    own->phases.seconds[PHASE_BACKWARD] += machine_seconds() - turned;
    return !asked->factored || !asked->information || asked->only_weights ||
           kalman_inform(&own->filter, compiled, units, asked) || failure_no_memory(&own->cause);
}

/* Values with too many states, on too many rows for the hardware, count as a matrix that does not factor. */
static void evaluate_one(void *context, size_t index, int worker) {
    const series_batch *self = context;
    series_worker *own = &self->workers[worker];
    backend_evaluation *asked = &self->evaluations[index];
    const backend_dataset *data = &self->datasets[asked->dataset];
    asked->factored = asked->has_information = false;
    asked->mean_diagonal = NAN;
    if (own->has_failed)
        return;
    if (state_space_take_form(&own->filter, self->owner, self->compiled, data, asked->model.values,
                              &own->cause))
        own->has_failed = !run_filter(self, own, asked);
    else if (own->cause.kind == FAILURE_REQUEST)
        self->is_yielded[index] = stand_in_is_allowed(self->owner, data->rows);
    else
        own->has_failed = true;
}

static bool batch_evaluate(backend_batch *batch, backend_evaluation *evaluations, size_t count,
                           phase_times *phases, failure *cause) {
    series_batch *self = (series_batch *)batch;
    size_t rows = 0;
    for (size_t i = 0; i < count; i++)
        rows += self->datasets[evaluations[i].dataset].rows;
    self->evaluations = evaluations;
    if (!(self->is_yielded = calloc(count + 1, sizeof(bool))))
        return failure_no_memory(cause);
    pool_run(count > 1 && rows >= LEAST_ROWS_SHARED && !phases ? self->pool : NULL, count, evaluate_one,
             self);
    bool done = true;
    for (series_worker *own = self->workers; own < self->workers + self->worker_count; own++) {
        if (own->has_failed)
            *cause = own->cause;
        done &= !own->has_failed;
        for (int phase = 0; phases && phase < PHASE_COUNT; phase++)
            phases->seconds[phase] += own->phases.seconds[phase];
        own->has_failed = false;
        own->phases = (phase_times){0};
    }
    done = done && stand_in_evaluate(&self->hardware, evaluations, self->is_yielded, count, phases, cause);
    free(self->is_yielded);
    return done;
}

static backend *open_engine(solver_engine *engine) {
    static const backend_operations operations = {.batch_create = batch_create,
                                                  .batch_evaluate = batch_evaluate,
                                                  .batch_free = batch_free,
                                                  .posterior_create = series_posterior_create,
                                                  .posterior_extend = series_posterior_extend,
                                                  .posterior_predict = series_posterior_predict,
                                                  .posterior_weights = series_posterior_weights,
                                                  .posterior_inverse_block = series_posterior_inverse_block,
                                                  .posterior_free = series_posterior_free};
    engine->base = (backend){&operations, engine->exact->traits};
    return &engine->base;
}

static solver_plan plan(const inference_settings *wanted, uint64_t seed) {
    return (solver_plan){&state_space_solver, .seed = seed, .is_forced = wanted->solver != NULL};
}

static bool suits(solver_plan *sizes, const program *compiled, const dataset *data, const double *values) {
    series_form form;
    failure cause;
    bool has_form = series_form_create(&form, compiled, values, data->units, &cause);
    sizes->row_operations = series_form_operations(&form);
    series_form_release(&form);
    return has_form;
}

static job_size job(const program *compiled, size_t all, const solver_plan *sizes) {
    size_t rows = plan_rows(sizes, all);
    job_size small = job_of_operations(compiled, sizes->row_operations * (double)rows),
             whole = {compiled, rows, 1};
    return sizes->is_forced || job_operations(small) < job_operations(whole) ? small : whole;
}

/* Of the fewest states. The filter asks for the rest once it knows them. */
static double bytes(const dataset *data) {
    return 16 * (double)data->rows * sizeof(double);
}

const solver state_space_solver = {.name = "state_space",
                                   .method = "exact",
                                   .is_exact = true,
                                   .power = 1,
                                   .plan = plan,
                                   .suits = suits,
                                   .job = job,
                                   .bytes = bytes,
                                   .open = open_engine,
                                   .cover = cover_with_all_rows};
