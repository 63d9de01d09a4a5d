/* The likelihood, leave-one-out, and the back end's table. Predictions are in vecchia_predict.c. */
#include "core/solver/vecchia.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SCATTERED_ROWS = 512, MOST_SCATTERED_GROUPS = 256 };
enum { DOUBLES_AT_ONCE = 1 << 20 }; /* of the blocks that leave-one-out makes into one batch */

typedef struct {
    const solver_engine *owner;
    const program *compiled;
    row_cover blocks; /* found for the first evaluation, and then kept, so that the likelihood is smooth */
} vecchia_batch;

static backend_batch *batch_create(backend *self, const program *compiled, const backend_dataset *datasets,
                                   size_t count, failure *cause) {
    if (count != 1) {
        failure_describe(cause, FAILURE_REQUEST, "inference: vecchia takes one table at a time");
        return NULL;
    }
    vecchia_batch *batch = malloc(sizeof *batch);
    if (batch)
        *batch = (vecchia_batch){(solver_engine *)self, compiled, {.all = *datasets}};
    return batch ? (backend_batch *)batch : failure_null(cause);
}

static void batch_free(backend_batch *batch) {
    if (!batch)
        return;
    row_cover_release(&((vecchia_batch *)batch)->blocks);
    free(batch);
}

/* Each group takes rows at even steps through the tree, so it is a sample of the whole table. */
static bool scatter_rows(row_cover *self, const row_tree *tree, size_t thinning, failure *cause) {
    size_t step = (tree->rows + SCATTERED_ROWS - 1) / SCATTERED_ROWS,
           groups = (step + thinning - 1) / thinning;
    groups = groups < MOST_SCATTERED_GROUPS ? groups : MOST_SCATTERED_GROUPS;
    if (!row_sets_create(&self->scattered, self->near.exact, self->near.compiled, &self->all, groups,
                         SCATTERED_ROWS, cause))
        return false;
    for (size_t group = 0; group < groups; group++)
        for (size_t at = group * step / groups; at < tree->rows; at += step)
            row_sets_add_row(&self->scattered, group, tree->row_at[at]);
    return true;
}

static bool find_blocks(row_cover *self, row_tree *tree, const solver_engine *engine, const program *compiled,
                        failure *cause) {
    const solver_plan *sizes = &engine->sizes;
    size_t step = sizes->thinning > 1 ? sizes->thinning : 1, rows = 0;
    size_t *leaves = calloc(tree->leaf_count, sizeof *leaves), count = 0;
    for (size_t leaf = 0; leaves && leaf < tree->leaf_count; leaf++) {
        if (tree->ranks[leaf] % step != (tree->leaf_count - 1) % step)
            continue;
        leaves[count++] = leaf;
        rows += row_tree_leaf_rows(tree, leaf);
    }
    bool done = (leaves || failure_no_memory(cause)) &&
                row_sets_create(&self->near, engine->exact, compiled, &self->all, count,
                                sizes->block + sizes->neighbours, cause) &&
                row_sets_add_leaves(&self->near, tree, leaves, 0, sizes->neighbours, cause);
    free(leaves);
    self->weight = (double)self->all.rows / (double)rows;
    return done && (!sizes->scatters || scatter_rows(self, tree, step, cause));
}

/* So many blocks from `first` on, each with its nearest rows, earlier or later. */
static bool surround_blocks(row_sets *sets, row_tree *tree, size_t first, size_t count,
                            const solver_engine *engine, const program *compiled, const backend_dataset *all,
                            failure *cause) {
    size_t neighbours = engine->sizes.block + engine->sizes.neighbours;
    return row_sets_create(sets, engine->exact, compiled, all, count, engine->sizes.block + neighbours,
                           cause) &&
           row_sets_add_leaves(sets, tree, NULL, first, neighbours, cause);
}

bool vecchia_cover(row_cover *cover, const solver_engine *engine, const program *compiled,
                   const double *values, cover_purpose purpose, failure *cause) {
    const solver_plan *sizes = &engine->sizes;
    row_tree tree;
    bool done = (row_tree_build(&tree, compiled, sizes->anchor ? sizes->anchor : values, &cover->all,
                                cover->target, sizes->block, sizes->seed, host_threads(engine->exact)) ||
                 failure_no_memory(cause)) &&
                (purpose == COVER_LIKELIHOOD ? find_blocks(cover, &tree, engine, compiled, cause)
                                             : surround_blocks(&cover->near, &tree, 0, tree.leaf_count,
                                                               engine, compiled, &cover->all, cause));
    row_tree_release(&tree);
    if (!done)
        row_cover_release(cover);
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
    row_cover *blocks = &self->blocks;
    for (backend_evaluation *total = evaluations; total < evaluations + count; total++) {
        blocks->target = self->owner->target ? self->owner->target : total->model.residual;
        if (!blocks->near.count &&
            !vecchia_cover(blocks, self->owner, self->compiled, total->model.values, COVER_LIKELIHOOD, cause))
            return false;
        sets_output output = !total->gradient ? SETS_VALUE : total->alpha ? SETS_VECTORS : SETS_GRADIENT;
        total->factored = true;
        total->log_likelihood = total->alpha_sum = total->w_trace = 0;
        if (total->gradient)
            memset(total->gradient, 0, self->compiled->parameter_count * sizeof(double));
        for (size_t row = 0; output == SETS_VECTORS && row < blocks->all.rows; row++)
            total->alpha[row] = total->w_diagonal[row] = 0;
        if (!add_sets(total, &blocks->near, output, blocks->weight, phases, cause) ||
            !add_sets(total, &blocks->scattered, output, blocks->weight, phases, cause))
            return false;
    }
    return true;
}

static bool posterior_extend(backend_posterior *posterior, const backend_dataset *data,
                             const backend_model *model, failure *cause) {
    (void)cause;
    vecchia_posterior *self = (vecchia_posterior *)posterior;
    vecchia_forget_neighbourhood(self);
    vecchia_leave_card(self);
    row_tree_release(&self->tree);
    free(self->inducing.inputs);
    *self =
        (vecchia_posterior){self->owner, self->sizes, self->compiled, *data, .model = *model, .spacing = NAN};
    return true;
}

static backend_posterior *posterior_create(backend *self, const program *compiled,
                                           const backend_dataset *data, const backend_model *model,
                                           failure *cause) {
    vecchia_posterior *posterior = malloc(sizeof *posterior);
    if (posterior)
        *posterior = (vecchia_posterior){
            (solver_engine *)self, ((solver_engine *)self)->sizes, compiled, *data, .model = *model,
            .spacing = NAN};
    return posterior ? (backend_posterior *)posterior : failure_null(cause);
}

static void posterior_free(backend_posterior *posterior) {
    if (posterior)
        posterior_extend(posterior, &(backend_dataset){0}, &(backend_model){0}, NULL);
    free(posterior);
}

/* Those of exact inference on each block with its nearest rows, earlier or later. */
static bool posterior_weights(backend_posterior *posterior, double *alpha, double *inverse_diagonal,
                              failure *cause) {
    vecchia_posterior *self = (vecchia_posterior *)posterior;
    bool done = vecchia_posterior_prepare(self, cause);
    size_t leaves = self->tree.leaf_count,
           each = (2 * self->sizes.block + self->sizes.neighbours) * (self->compiled->input_count + 1),
           most = ROW_SETS_AT_ONCE * (1 + DOUBLES_AT_ONCE / ROW_SETS_AT_ONCE / each);
    for (size_t first = 0; done && first < leaves; first += most) {
        row_sets sets;
        done = surround_blocks(&sets, &self->tree, first, leaves - first < most ? leaves - first : most,
                               self->owner, self->compiled, &self->data, cause) &&
               row_sets_weigh(&sets, &self->model, alpha, inverse_diagonal, &(double){0}, cause);
        row_sets_release(&sets);
    }
    return done;
}

backend *vecchia_open(solver_engine *engine) {
    static const backend_operations operations = {.batch_create = batch_create,
                                                  .batch_evaluate = batch_evaluate,
                                                  .batch_free = batch_free,
                                                  .posterior_create = posterior_create,
                                                  .posterior_extend = posterior_extend,
                                                  .posterior_predict = vecchia_predict,
                                                  .posterior_weights = posterior_weights,
                                                  .posterior_inverse_block = vecchia_inverse_block,
                                                  .posterior_free = posterior_free};
    engine->base = (backend){&operations, engine->exact->traits};
    return &engine->base;
}
