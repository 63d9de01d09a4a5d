/* A back end that hands one row for each group of replicates to another solver's: its likelihoods and cost.
 */
#include "core/solver/replicates.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

typedef struct {
    backend *inner;
    backend_batch *matrices;
    size_t count, parameter_count;
    replicate_groups *groups;
    backend_dataset *distinct;

    size_t most_evaluations, capacity;
    merged_model *models;
    backend_evaluation *evaluations;
    double *storage;
} merged_batch;

static void batch_free(backend_batch *batch) {
    merged_batch *self = (merged_batch *)batch;
    if (!self)
        return;
    backend_call(self->inner, batch_free, self->matrices);
    for (size_t i = 0; self->groups && i < self->count; i++)
        replicate_groups_release(&self->groups[i]);
    free(self->groups);
    free(self->distinct);
    free(self->models);
    free(self->evaluations);
    free(self->storage);
    free(self);
}

static backend_batch *batch_create(backend *engine, const program *compiled, const backend_dataset *datasets,
                                   size_t count, failure *cause) {
    merged_batch *self = malloc(sizeof *self);
    if (!self)
        return failure_null(cause);
    *self = (merged_batch){
        ((merging_engine *)engine)->inner, .count = count, .parameter_count = compiled->parameter_count,
        .groups = calloc(count, sizeof *self->groups), .distinct = calloc(count, sizeof *self->distinct)};
    bool done = self->groups && self->distinct;
    for (size_t i = 0; done && i < count; i++) {
        done = replicate_groups_find(&self->groups[i], compiled, &datasets[i]);
        self->distinct[i] = self->groups[i].distinct;
    }
    self->matrices =
        done ? backend_call(self->inner, batch_create, self->inner, compiled, self->distinct, count, cause)
             : failure_null(cause);
    if (self->matrices)
        return (backend_batch *)self;
    batch_free((backend_batch *)self);
    return NULL;
}

/* For each group its residual, variance, alpha and W, and any slopes. Then a row's worth of scratch. */
static size_t storage_of(const merged_batch *self, const backend_evaluation *asked) {
    size_t slopes = asked->information ? asked->row_parameters : 0;
    return self->distinct[asked->dataset].rows * (4 + 2 * slopes) + slopes;
}

static bool make_room(merged_batch *self, const backend_evaluation *evaluations, size_t count) {
    size_t doubles = 0;
    for (size_t i = 0; i < count; i++)
        doubles += storage_of(self, &evaluations[i]);
    if (count <= self->most_evaluations && doubles <= self->capacity)
        return true;
    free(self->models);
    free(self->evaluations);
    free(self->storage);
    self->most_evaluations = count > self->most_evaluations ? count : self->most_evaluations;
    self->models = calloc(self->most_evaluations + 1, sizeof *self->models);
    self->evaluations = calloc(self->most_evaluations + 1, sizeof *self->evaluations);
    self->storage = zeros_create(doubles, 1);
    self->capacity = self->models && self->evaluations && self->storage ? doubles : 0;
    return self->capacity > 0;
}

/* A row's entry of V is (its mean's slope) + (its variance's slope) alpha. The shares average those. */
static void merge_slopes(double *merged, const merged_model *model, const backend_evaluation *asked) {
    size_t count = asked->row_parameters;
    memset(merged, 0, 2 * count * model->groups->distinct.rows * sizeof *merged);
    for (size_t row = 0; row < model->groups->rows; row++) {
        replicate_row at = replicates_row(model, row);
        const double *own = asked->row_slopes + 2 * count * row;
        double *group = merged + 2 * count * at.group;
        for (size_t k = 0; k < count; k++) {
            group[k] += at.share * (own[k] + own[count + k] * at.alpha);
            group[count + k] += at.share * at.share * own[count + k];
        }
    }
}

static backend_evaluation merge_question(const merged_model *model, const backend_evaluation *asked,
                                         double *storage) {
    size_t groups = model->groups->distinct.rows;
    backend_evaluation merged = *asked;
    merged.model = model->merged;
    merged.alpha = asked->gradient ? storage + 2 * groups : NULL;
    merged.w_diagonal = asked->gradient ? storage + 3 * groups : NULL;
    if (asked->information) {
        merge_slopes(storage + 4 * groups, model, asked);
        merged.row_slopes = storage + 4 * groups;
    }
    return merged;
}

/* What the rows' entries of V hold beyond their group's. */
static void add_information(const backend_evaluation *asked, const merged_model *model,
                            const backend_evaluation *merged, size_t width) {
    size_t count = asked->row_parameters;
    double *left = merged->w_diagonal + model->groups->distinct.rows * (1 + 2 * count),
           *corner = asked->information + (width - count) * (width + 1);
    for (size_t row = 0; row < model->groups->rows; row++) {
        replicate_row at = replicates_row(model, row);
        const double *own = asked->row_slopes + 2 * count * row,
                     *group = merged->row_slopes + 2 * count * at.group;
        double alpha = merged->alpha[at.group];
        for (size_t k = 0; !at.is_alone && k < count; k++)
            left[k] =
                own[k] + own[count + k] * (at.alpha + at.share * alpha) - group[k] - group[count + k] * alpha;
        for (size_t k = 0; !at.is_alone && k < count; k++)
            for (size_t j = 0; left[k] != 0 && j < count; j++)
                corner[k * width + j] += left[k] * left[j] / model->rows.variance[row];
    }
}

/* W is a sum over regressions under an approximation, so it is taken apart without K^-1. */
static void spread_answer(backend_evaluation *asked, const merged_model *model,
                          const backend_evaluation *merged) {
    size_t rows = model->groups->rows, groups = model->groups->distinct.rows;
    asked->factored = merged->factored && !isnan(model->log_likelihood);
    asked->has_information = asked->factored && merged->has_information;
    asked->log_likelihood = merged->log_likelihood + model->log_likelihood;
    asked->mean_diagonal = merged->mean_diagonal;
    for (size_t group = 0; group < groups; group++)
        asked->mean_diagonal -= model->merged.variance[group] / (double)groups;
    for (size_t row = 0; row < rows; row++)
        asked->mean_diagonal += model->rows.variance[row] / (double)rows;
    asked->alpha_sum = asked->w_trace = 0;
    for (size_t row = 0; asked->factored && asked->gradient && row < rows; row++) {
        replicate_row at = replicates_row(model, row);
        double shared = at.share * merged->alpha[at.group];
        double w = (at.alpha * (at.alpha + 2 * shared) - at.precision) / 2 +
                   at.share * at.share * merged->w_diagonal[at.group];
        asked->alpha_sum += at.alpha + shared;
        asked->w_trace += w;
        if (asked->alpha) {
            asked->alpha[row] = at.alpha + shared;
            asked->w_diagonal[row] = w;
        }
    }
}

static bool batch_evaluate(backend_batch *batch, backend_evaluation *evaluations, size_t count,
                           phase_times *phases, failure *cause) {
    merged_batch *self = (merged_batch *)batch;
    if (!make_room(self, evaluations, count))
        return failure_no_memory(cause);
    double *storage = self->storage;
    for (size_t i = 0; i < count; storage += storage_of(self, &evaluations[i++])) {
        self->models[i] =
            replicates_merge(&self->groups[evaluations[i].dataset], &evaluations[i].model, storage);
        self->evaluations[i] = merge_question(&self->models[i], &evaluations[i], storage);
    }
    if (!backend_call(self->inner, batch_evaluate, self->matrices, self->evaluations, count, phases, cause))
        return false;
    for (size_t i = 0; i < count; i++) {
        spread_answer(&evaluations[i], &self->models[i], &self->evaluations[i]);
        if (evaluations[i].has_information)
            add_information(&evaluations[i], &self->models[i], &self->evaluations[i], self->parameter_count);
    }
    return true;
}

backend *replicates_open(merging_engine *engine, backend *inner) {
    static const backend_operations operations = {.batch_create = batch_create,
                                                  .batch_evaluate = batch_evaluate,
                                                  .batch_free = batch_free,
                                                  .posterior_create = merged_posterior_create,
                                                  .posterior_extend = merged_posterior_extend,
                                                  .posterior_predict = merged_posterior_predict,
                                                  .posterior_weights = merged_posterior_weights,
                                                  .posterior_inverse_block = merged_posterior_inverse_block,
                                                  .posterior_free = merged_posterior_free};
    *engine = (merging_engine){{&operations, inner->traits}, inner};
    return &engine->base;
}

static job_size job(const program *compiled, size_t rows, const solver_plan *plan) {
    static const double OPERATIONS_OF_A_ROW = 600;
    job_size inner = inner_solver(plan)->job(compiled, rows, plan);
    inner.evaluations *= 1 + OPERATIONS_OF_A_ROW * (double)rows / job_operations(inner);
    return inner;
}

static double bytes(const dataset *data) {
    return inner_solver(&data->inference)->bytes(data) + 8 * (double)data->rows * sizeof(double);
}

/* It is planned and opened along with the solver that it stands before. */
const solver replicates_solver = {.name = "replicates",
                                  .method = "exact",
                                  .is_exact = true,
                                  .job = job,
                                  .bytes = bytes,
                                  .cover = cover_with_all_rows};
