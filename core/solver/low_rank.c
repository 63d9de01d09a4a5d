/* The low-rank solver's likelihoods, and its tables. */
#include "core/solver/low_rank.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/files/json_values.h"
#include "core/solver/stand_in.h"

enum { USUAL_RANK = 1536, LEAST_ROWS_TRIED = 2400 };

static const double OPERATIONS_OF_A_TRY = 4e10; /* the most, for an evaluation on a table that is too large */

typedef struct {
    stand_in hardware;
    low_rank_factor factor;
    size_t in_hand; /* the dataset that the factor was made for, or SIZE_MAX */
    backend_dataset datasets[];
} rank_batch;

static backend_batch *batch_create(backend *engine, const program *compiled, const backend_dataset *datasets,
                                   size_t count, failure *cause) {
    rank_batch *self = malloc(sizeof *self + count * sizeof *datasets);
    if (!self)
        return failure_null(cause);
    *self = (rank_batch){{(solver_engine *)engine, compiled, self->datasets, .count = count},
                         .in_hand = SIZE_MAX};
    memcpy(self->datasets, datasets, count * sizeof *datasets);
    return (backend_batch *)self;
}

static void batch_free(backend_batch *batch) {
    rank_batch *self = (rank_batch *)batch;
    if (!self)
        return;
    stand_in_release(&self->hardware);
    low_rank_release(&self->factor);
    free(self);
}

static void take_weights(backend_evaluation *asked, const rank_factor *factor) {
    asked->alpha_sum = asked->w_trace = 0;
    for (size_t row = 0; row < factor->rows; row++) {
        double alpha = factor->alpha[row], w = (alpha * alpha - factor->precision[row]) / 2;
        asked->alpha_sum += alpha;
        asked->w_trace += w;
        if (asked->alpha) {
            asked->alpha[row] = alpha;
            asked->w_diagonal[row] = w;
        }
    }
}

static bool evaluate_one(rank_batch *self, backend_evaluation *asked, bool *is_yielded, failure *cause) {
    const solver_engine *owner = self->hardware.owner;
    const backend_dataset *data = &self->datasets[asked->dataset];
    bool may_yield = stand_in_is_allowed(owner, data->rows);
    if ((*is_yielded = low_rank_most(&owner->sizes, data->rows) == 0))
        return true;
    if (self->in_hand != asked->dataset) {
        low_rank_release(&self->factor);
        self->factor = (low_rank_factor){owner, self->hardware.compiled, .data = *data};
        self->in_hand = asked->dataset;
    }
    asked->has_information = false;
    asked->factored = low_rank_solve(&self->factor, &asked->model, may_yield, cause);
    asked->mean_diagonal = self->factor.mean_diagonal;
    asked->log_likelihood = self->factor.log_likelihood;
    *is_yielded = !asked->factored && may_yield;
    if (!asked->factored || !asked->gradient)
        return asked->factored || failure_is_the_models(cause);
    if (!ON_FACTOR(&self->factor, &asked->model, differentiate, asked))
        return false;
    take_weights(asked, self->factor.arithmetic);
    return true;
}

static bool batch_evaluate(backend_batch *batch, backend_evaluation *evaluations, size_t count,
                           phase_times *phases, failure *cause) {
    rank_batch *self = (rank_batch *)batch;
    bool *is_yielded = calloc(count + 1, sizeof *is_yielded), done = is_yielded || failure_no_memory(cause);
    for (size_t i = 0; done && i < count; i++)
        done = evaluate_one(self, &evaluations[i], &is_yielded[i], cause);
    done = done && stand_in_evaluate(&self->hardware, evaluations, is_yielded, count, phases, cause);
    free(is_yielded);
    return done;
}

static backend *open_engine(solver_engine *engine) {
    static const backend_operations operations = {.batch_create = batch_create,
                                                  .batch_evaluate = batch_evaluate,
                                                  .batch_free = batch_free,
                                                  .posterior_create = low_rank_posterior_create,
                                                  .posterior_extend = low_rank_posterior_extend,
                                                  .posterior_predict = low_rank_posterior_predict,
                                                  .posterior_weights = low_rank_posterior_weights,
                                                  .posterior_inverse_block = low_rank_posterior_inverse_block,
                                                  .posterior_free = low_rank_posterior_free};
    engine->base = (backend){&operations, engine->exact->traits};
    return &engine->base;
}

static solver_plan plan(const inference_settings *wanted, uint64_t seed) {
    return (solver_plan){&low_rank_solver, .inducing = wanted->inducing ? wanted->inducing : USUAL_RANK,
                         .seed = seed, .estimated_loss = NAN, .is_forced = true};
}

static job_size job(const program *compiled, size_t all, const solver_plan *sizes) {
    size_t rows = plan_rows(sizes, all);
    double rank = (double)smaller(low_rank_most(sizes, rows), rows);
    return job_of_operations(compiled,
                             (double)rows * rank * (RANK_PRODUCTS * rank + program_operations(compiled)));
}

static double bytes(const dataset *data) {
    size_t rows = plan_rows(&data->inference, data->rows);
    return 2 * (double)rows * (double)low_rank_most(&data->inference, rows) * sizeof(double);
}

static void advise(char *text, size_t size, const solver_plan *sizes) {
    snprintf(text, size, "raise inference.inducing above %zu, or remove inference", sizes->inducing);
}

static json_t *save(const solver_plan *sizes) {
    return json_pack("{sI sI sb so}", "sites", (json_int_t)sizes->sites, "inducing",
                     (json_int_t)sizes->inducing, "forced", sizes->is_forced, "estimated_loss",
                     number_or_null(sizes->estimated_loss));
}

static bool load(solver_plan *sizes, const json_t *saved) {
    json_int_t sites = json_integer_value(json_object_get(saved, "sites")),
               rank = json_integer_value(json_object_get(saved, "inducing"));
    const json_t *loss = json_object_get(saved, "estimated_loss");
    sizes->estimated_loss = json_is_number(loss) ? json_number_value(loss) : NAN;
    sizes->is_forced = json_is_true(json_object_get(saved, "forced"));
    sizes->sites = (size_t)sites;
    sizes->inducing = (size_t)rank;
    return sites >= 0 && rank > 0 && rank < INFERENCE_MOST_ROWS;
}

const solver low_rank_solver = {.name = "low_rank",
                                .method = "low_rank",
                                .power = 1,
                                .plan = plan,
                                .job = job,
                                .bytes = bytes,
                                .open = open_engine,
                                .cover = cover_with_all_rows,
                                .estimate_loss = low_rank_estimate_loss,
                                .advise = advise,
                                .save = save,
                                .load = load};

static job_size dense_job(const program *compiled, size_t rows, const solver_plan *sizes) {
    return dense_solver.job(compiled, rows, sizes);
}

static double dense_bytes(const dataset *data) {
    return dense_solver.bytes(data);
}

/* The dense solver during a fit: each evaluation takes a low rank if that loses next to nothing. */
static const solver hopeful_solver = {.name = "dense",
                                      .method = "exact",
                                      .is_exact = true,
                                      .power = 3,
                                      .job = dense_job,
                                      .bytes = dense_bytes,
                                      .open = open_engine,
                                      .cover = cover_with_all_rows};

bool solver_find_shortcut(solver_shortcut *found, const solver_plan *plan, const inference_settings *wanted,
                          size_t all) {
    size_t rows = plan_rows(plan, all);
    bool is_dense = inner_solver(plan) == &dense_solver;
    size_t rank = is_dense ? rows / ROWS_FOR_A_COLUMN
                           : (size_t)sqrt(OPERATIONS_OF_A_TRY / RANK_PRODUCTS / (double)rows);
    found->checked = (solver_plan){&low_rank_solver, .inducing = round_up(rank, RANK_BLOCK),
                                   .seed = plan->seed, .estimated_loss = NAN, .sites = plan->sites};
    found->climbing =
        is_dense ? (solver_plan){&hopeful_solver, .seed = plan->seed, .sites = plan->sites} : found->checked;
    found->climbing.is_forced = !is_dense;
    return !wanted->solver && !wanted->is_exact && rows >= LEAST_ROWS_TRIED && rank >= LEAST_RANK_TRIED &&
           (is_dense ? stand_in_is_allowed(&(solver_engine){0}, rows) : inner_solver(plan)->is_local);
}
