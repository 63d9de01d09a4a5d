/* The likelihood, leave-one-out, and the table of operations. Predictions are in neighbourhood.c. */
#include "core/inference/vecchia.h"

#include <stdlib.h>
#include <string.h>

enum { SCATTERED_ROWS = 512, MOST_SCATTERED_GROUPS = 256 };

typedef struct {
    const vecchia *owner;
    const program *compiled;
    backend_dataset data;
    double weight;   /* the rows of the table, for each that the blocks hold */
    row_sets blocks; /* found for the first evaluation, and then kept, so that the likelihood is smooth */
    row_sets scattered;
} vecchia_batch;

static backend_batch *batch_create(backend *self, const program *compiled, const backend_dataset *datasets,
                                   size_t count, failure *cause) {
    if (count != 1) {
        failure_describe(cause, FAILURE_REQUEST, "inference: vecchia takes one table at a time");
        return NULL;
    }
    vecchia_batch *batch = malloc(sizeof *batch);
    if (batch)
        *batch = (vecchia_batch){.owner = (vecchia *)self, .compiled = compiled, .data = *datasets};
    return batch ? (backend_batch *)batch : failure_null(cause);
}

static void batch_free(backend_batch *batch) {
    if (!batch)
        return;
    row_sets_release(&((vecchia_batch *)batch)->blocks);
    row_sets_release(&((vecchia_batch *)batch)->scattered);
    free(batch);
}

/* Each group takes rows at even steps through the tree, so it is a sample of the whole table. */
static bool scatter_rows(vecchia_batch *self, const row_tree *tree, size_t thinning, failure *cause) {
    size_t step = (tree->rows + SCATTERED_ROWS - 1) / SCATTERED_ROWS,
           groups = (step + thinning - 1) / thinning;
    groups = groups < MOST_SCATTERED_GROUPS ? groups : MOST_SCATTERED_GROUPS;
    if (!row_sets_create(&self->scattered, self->owner->exact, self->compiled, &self->data, groups,
                         SCATTERED_ROWS, cause))
        return false;
    for (size_t group = 0; group < groups; group++)
        for (size_t at = group * step / groups; at < tree->rows; at += step)
            row_sets_add_row(&self->scattered, group, tree->row_at[at]);
    return true;
}

static bool find_blocks(vecchia_batch *self, const double *values, failure *cause) {
    const approximation *sizes = &self->owner->sizes;
    size_t step = sizes->thinning > 1 ? sizes->thinning : 1, rows = 0;
    row_tree tree;
    bool done = (row_tree_build(&tree, self->compiled, sizes->anchor ? sizes->anchor : values, &self->data,
                                self->owner->target, sizes->block, sizes->seed) ||
                 failure_no_memory(cause)) &&
                row_sets_create(&self->blocks, self->owner->exact, self->compiled, &self->data,
                                (tree.leaf_count + step - 1) / step, sizes->block + sizes->neighbours, cause);
    for (size_t leaf = 0, set = 0; done && leaf < tree.leaf_count; leaf++) {
        if (tree.ranks[leaf] % step != (tree.leaf_count - 1) % step)
            continue;
        done =
            row_sets_add_leaf(&self->blocks, set++, &tree, leaf, sizes->neighbours, tree.ranks[leaf], cause);
        rows += row_tree_leaf_rows(&tree, leaf);
    }
    self->weight = (double)self->data.rows / (double)rows;
    done = done && (!sizes->scatters || scatter_rows(self, &tree, step, cause));
    row_tree_release(&tree);
    if (!done) {
        row_sets_release(&self->blocks);
        row_sets_release(&self->scattered);
    }
    return done;
}

static void add_block(backend_evaluation *total, const backend_evaluation *block, const row_sets *blocks,
                      double weight) {
    total->factored &= block->factored;
    total->log_likelihood += weight * block->log_likelihood;
    total->alpha_sum += weight * block->alpha_sum;
    total->w_trace += weight * block->w_trace;
    total->mean_diagonal = block->dataset ? total->mean_diagonal : block->mean_diagonal;
    for (size_t p = 0; total->gradient && p < blocks->compiled->parameter_count; p++)
        total->gradient[p] += weight * block->gradient[p];
    const uint32_t *rows = blocks->rows + block->dataset * blocks->width;
    for (size_t i = 0; total->alpha && block->alpha && i < blocks->datasets[block->dataset].rows; i++) {
        total->alpha[rows[i]] += weight * block->alpha[i];
        total->w_diagonal[rows[i]] += weight * block->w_diagonal[i];
    }
}

static bool add_sets(backend_evaluation *total, row_sets *sets, sets_output output, double weight,
                     phase_times *phases, failure *cause) {
    for (size_t first = 0, done; total->factored && first < sets->count; first += done) {
        if (!(done = row_sets_evaluate(sets, first, &total->model, output, phases, cause)))
            return false;
        for (size_t k = 0; k < done; k++)
            add_block(total, &sets->evaluations[k], sets, weight);
    }
    return true;
}

static bool batch_evaluate(backend_batch *batch, backend_evaluation *evaluations, size_t count,
                           phase_times *phases, failure *cause) {
    vecchia_batch *self = (vecchia_batch *)batch;
    for (backend_evaluation *total = evaluations; total < evaluations + count; total++) {
        if (!self->blocks.count && !find_blocks(self, total->model.values, cause))
            return false;
        sets_output output = !total->gradient ? SETS_VALUE : total->alpha ? SETS_VECTORS : SETS_GRADIENT;
        total->factored = true;
        total->log_likelihood = total->alpha_sum = total->w_trace = 0;
        if (total->gradient)
            memset(total->gradient, 0, self->compiled->parameter_count * sizeof(double));
        for (size_t row = 0; output == SETS_VECTORS && row < self->data.rows; row++)
            total->alpha[row] = total->w_diagonal[row] = 0;
        if (!add_sets(total, &self->blocks, output, self->weight, phases, cause) ||
            !add_sets(total, &self->scattered, output, self->weight, phases, cause))
            return false;
    }
    return true;
}

static bool posterior_extend(backend_posterior *posterior, const backend_dataset *data,
                             const backend_model *model, failure *cause) {
    (void)cause;
    vecchia_posterior *self = (vecchia_posterior *)posterior;
    vecchia_forget_neighbourhood(self);
    row_tree_release(&self->tree);
    free(self->inducing.inputs);
    *self = (vecchia_posterior){self->owner, self->sizes, self->compiled, *data, .model = *model};
    return true;
}

static backend_posterior *posterior_create(backend *self, const program *compiled,
                                           const backend_dataset *data, const backend_model *model,
                                           failure *cause) {
    vecchia_posterior *posterior = malloc(sizeof *posterior);
    if (posterior)
        *posterior =
            (vecchia_posterior){(vecchia *)self, ((vecchia *)self)->sizes, compiled, *data, .model = *model};
    return posterior ? (backend_posterior *)posterior : failure_null(cause);
}

static void posterior_free(backend_posterior *posterior) {
    if (posterior)
        posterior_extend(posterior, &(backend_dataset){0}, &(backend_model){0}, NULL);
    free(posterior);
}

static bool read_weights(double *alpha, double *inverse_diagonal, const row_sets *sets, const row_tree *tree,
                         size_t first_leaf, failure *cause) {
    for (size_t k = 0; k < sets->count; k++) {
        const backend_evaluation *set = &sets->evaluations[k];
        if (!set->factored)
            return failure_set(cause, FAILURE_NOT_FACTORED, "the covariance matrix is not positive definite");
        size_t rows = sets->datasets[k].rows;
        for (size_t i = rows - row_tree_leaf_rows(tree, first_leaf + k); i < rows; i++) {
            size_t row = sets->rows[k * sets->width + i];
            if (alpha)
                alpha[row] = set->alpha[i];
            if (inverse_diagonal)
                inverse_diagonal[row] = set->alpha[i] * set->alpha[i] - 2 * set->w_diagonal[i];
        }
    }
    return true;
}

/* Those of exact inference on each block with its nearest rows, earlier or later. */
static bool posterior_weights(backend_posterior *posterior, double *alpha, double *inverse_diagonal,
                              failure *cause) {
    vecchia_posterior *self = (vecchia_posterior *)posterior;
    bool done = vecchia_posterior_prepare(self, cause);
    size_t neighbours = self->sizes.block + self->sizes.neighbours, leaves = self->tree.leaf_count;
    for (size_t first = 0; done && first < leaves; first += ROW_SETS_AT_ONCE) {
        row_sets sets;
        done = row_sets_create(&sets, self->owner->exact, self->compiled, &self->data,
                               leaves - first < ROW_SETS_AT_ONCE ? leaves - first : ROW_SETS_AT_ONCE,
                               self->sizes.block + neighbours, cause);
        for (size_t k = 0; done && k < sets.count; k++) {
            done = row_sets_add_leaf(&sets, k, &self->tree, first + k, neighbours, ANY_RANK, cause);
            sets.given[k] = 0;
        }
        done = done && row_sets_evaluate(&sets, 0, &self->model, SETS_VECTORS, NULL, cause) &&
               read_weights(alpha, inverse_diagonal, &sets, &self->tree, first, cause);
        row_sets_release(&sets);
    }
    return done;
}

backend *vecchia_or_exact(vecchia *wrapper, backend *engine, const dataset *data) {
    static const backend_operations operations = {.batch_create = batch_create,
                                                  .batch_evaluate = batch_evaluate,
                                                  .batch_free = batch_free,
                                                  .posterior_create = posterior_create,
                                                  .posterior_extend = posterior_extend,
                                                  .posterior_predict = vecchia_predict,
                                                  .posterior_weights = posterior_weights,
                                                  .posterior_inverse_block = vecchia_inverse_block,
                                                  .posterior_free = posterior_free};
    if (!data->inference.block)
        return engine;
    *wrapper = (vecchia){{&operations, engine->traits}, engine, data->inference, data->target};
    return &wrapper->base;
}
