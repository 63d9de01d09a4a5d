#include "core/solver/row_sets.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "kernels/machine.h"
#include "kernels/threads/pool.h"

bool row_sets_create(row_sets *sets, backend *exact, const program *compiled, const backend_dataset *all,
                     size_t count, size_t width, failure *cause) {
    size_t at_once = count < ROW_SETS_AT_ONCE ? count : ROW_SETS_AT_ONCE;
    width = width < all->rows ? width : all->rows;
    *sets = (row_sets){.count = count, .width = width, .exact = exact, .compiled = compiled, .all = all};
    double bytes = (double)count * (double)width * (double)(2 * compiled->input_count + 1) * sizeof(double);
    if (!machine_check_memory(bytes, "that many inference.neighbours for each inference.block", cause))
        return false;
    sets->datasets = calloc(count, sizeof *sets->datasets);
    sets->given = calloc(count, sizeof *sets->given);
    sets->rows = calloc(count, width * sizeof *sets->rows);
    sets->inputs = zeros_create(count * width, compiled->input_count);
    sets->evaluations = calloc(at_once, sizeof *sets->evaluations);
    sets->numbers = zeros_create(at_once, 4 * width + compiled->parameter_count);
    if (!sets->datasets || !sets->given || !sets->rows || !sets->inputs || !sets->evaluations ||
        !sets->numbers)
        return failure_no_memory(cause);
    for (size_t set = 0; set < count; set++)
        sets->datasets[set] =
            (backend_dataset){0, sets->inputs + set * width * compiled->input_count, all->units};
    return true;
}

void row_sets_release(row_sets *sets) {
    if (sets->batch)
        backend_call(sets->exact, batch_free, sets->batch);
    free(sets->datasets);
    free(sets->given);
    free(sets->rows);
    free(sets->inputs);
    free(sets->evaluations);
    free(sets->numbers);
    *sets = (row_sets){0};
}

void row_sets_add_row(row_sets *sets, size_t set, size_t row) {
    size_t inputs = sets->compiled->input_count, at = set * sets->width + sets->datasets[set].rows++;
    sets->rows[at] = (uint32_t)row;
    memcpy(sets->inputs + at * inputs, sets->all->inputs + row * inputs, inputs * sizeof(double));
}

bool row_sets_add_leaf(row_sets *sets, size_t set, row_tree *tree, size_t leaf, size_t neighbours,
                       uint32_t before, failure *cause) {
    if (!row_tree_near_leaf(tree, &neighbours, leaf, before))
        return failure_no_memory(cause);
    sets->given[set] = neighbours;
    for (size_t i = 0; i < neighbours + row_tree_leaf_rows(tree, leaf); i++)
        row_sets_add_row(
            sets, set,
            tree->row_at[i < neighbours ? tree->found[i].index : leaf * tree->leaf_size + i - neighbours]);
    return true;
}

int host_threads(const backend *hardware) {
    return hardware->traits.threads;
}

enum { LEAVES_OF_A_TASK = 16 };

typedef struct {
    row_sets *sets;
    const row_tree *tree;
    const size_t *leaves;
    size_t first, neighbours;
    atomic_bool has_failed;
} leaves_job;

static void add_some_leaves(void *context, size_t index, int worker) {
    (void)worker;
    leaves_job *job = context;
    row_tree tree = *job->tree;
    row_tree_lend(&tree);
    failure cause;
    for (size_t set = index * LEAVES_OF_A_TASK;
         set < (index + 1) * LEAVES_OF_A_TASK && set < job->sets->count; set++) {
        size_t leaf = job->leaves ? job->leaves[set] : job->first + set;
        if (!row_sets_add_leaf(job->sets, set, &tree, leaf, job->neighbours,
                               job->leaves ? tree.ranks[leaf] : ANY_RANK, &cause))
            atomic_store(&job->has_failed, true);
    }
    row_tree_release_scratch(&tree);
}

bool row_sets_add_leaves(row_sets *sets, const row_tree *tree, const size_t *leaves, size_t first,
                         size_t neighbours, failure *cause) {
    leaves_job job = {sets, tree, leaves, first, neighbours, false};
    thread_pool *pool = pool_create(host_threads(sets->exact));
    if (pool)
        pool_run(pool, (sets->count + LEAVES_OF_A_TASK - 1) / LEAVES_OF_A_TASK, add_some_leaves, &job);
    bool done = pool && !atomic_load(&job.has_failed);
    pool_free(pool);
    return done || failure_no_memory(cause);
}

size_t row_sets_evaluate(row_sets *sets, size_t first, const backend_model *model, sets_output output,
                         phase_times *phases, failure *cause) {
    size_t count = sets->count - first < ROW_SETS_AT_ONCE ? sets->count - first : ROW_SETS_AT_ONCE,
           width = sets->width;
    if (!sets->batch)
        sets->batch = backend_call(sets->exact, batch_create, sets->exact, sets->compiled, sets->datasets,
                                   sets->count, cause);
    for (size_t k = 0; k < count; k++) {
        double *residual = sets->numbers + k * (4 * width + sets->compiled->parameter_count),
               *variance = residual + width;
        const uint32_t *rows = sets->rows + (first + k) * width;
        for (size_t i = 0; i < sets->datasets[first + k].rows; i++) {
            residual[i] = model->residual ? model->residual[rows[i]] : 0;
            variance[i] = model->variance[rows[i]];
        }
        sets->evaluations[k] =
            (backend_evaluation){.dataset = first + k,
                                 .model = {model->values, residual, variance},
                                 .given = output == SETS_WEIGHTS ? 0 : sets->given[first + k],
                                 .gradient = output > SETS_VALUE ? variance + 3 * width : NULL,
                                 .alpha = output >= SETS_VECTORS ? variance + width : NULL,
                                 .w_diagonal = output >= SETS_VECTORS ? variance + 2 * width : NULL,
                                 .only_weights = output == SETS_WEIGHTS};
    }
    return sets->batch && backend_call(sets->exact, batch_evaluate, sets->batch, sets->evaluations, count,
                                       phases, cause)
               ? count
               : 0;
}

bool row_sets_weigh(row_sets *sets, const backend_model *model, double *alpha, double *inverse_diagonal,
                    double *log_likelihood, failure *cause) {
    for (size_t first = 0, done; first < sets->count; first += done) {
        if (!(done = row_sets_evaluate(sets, first, model, SETS_WEIGHTS, NULL, cause)))
            return false;
        for (const backend_evaluation *set = sets->evaluations; set < sets->evaluations + done; set++) {
            if (!set->factored)
                return failure_set(cause, FAILURE_NOT_FACTORED,
                                   "the covariance matrix is not positive definite");
            *log_likelihood += set->log_likelihood;
            for (size_t i = sets->given[set->dataset]; i < sets->datasets[set->dataset].rows; i++) {
                size_t row = sets->rows[set->dataset * sets->width + i];
                if (alpha)
                    alpha[row] = set->alpha[i];
                if (inverse_diagonal)
                    inverse_diagonal[row] = set->alpha[i] * set->alpha[i] - 2 * set->w_diagonal[i];
            }
        }
    }
    return true;
}

void row_cover_release(row_cover *cover) {
    row_sets_release(&cover->near);
    row_sets_release(&cover->scattered);
}
