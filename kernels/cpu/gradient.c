#include "kernels/cpu/gradient.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/machine.h"

/* What a task adds up: one number for each constant, and then these. */
enum { TOTAL_TRACE, TOTAL_INVERSE_SECONDS, TOTAL_BACKWARD_SECONDS, EXTRA_TOTALS };

struct gradient_workspace {
    size_t constants, total_count, sum_count, block_rows;
    double *task_totals; /* [tasks][total_count] */
    double *totals;      /* [total_count] */
    double *sums;        /* [threads][sum_count]: a vector for each constant */
    panels weights;      /* [threads * block_rows][LARGEST_BLOCK] */

    const linear_system *system;
    task_grid grid;
    double *w_diagonal;
    size_t first_column; /* of U, that counts */
};

gradient_workspace *gradient_workspace_create(const linear_system *system, size_t capacity) {
    gradient_workspace *workspace = calloc(1, sizeof *workspace);
    if (!workspace)
        return NULL;
    size_t lanes = system->matrix.lanes, threads = (size_t)system->engine.threads, tasks = 0;
    for (size_t order = lanes; order < capacity + lanes; order += lanes) { /* a smaller order can have more */
        task_grid grid = task_grid_of(order, lanes);
        tasks = larger(tasks, grid.strips * grid.pieces);
        workspace->block_rows = grid.strip;
    }
    workspace->constants = system->kernel->compiled->constant_count;
    workspace->total_count = workspace->constants + EXTRA_TOTALS;
    workspace->sum_count = round_up(workspace->constants * lanes, 2 * MOST_LANES); /* no shared cache lines */
    workspace->task_totals = doubles_create(tasks * workspace->total_count);
    workspace->totals = doubles_create(workspace->total_count);
    workspace->sums = doubles_create(threads * workspace->sum_count);
    workspace->weights =
        panels_create(threads * workspace->block_rows, smaller(LARGEST_BLOCK, capacity + lanes), lanes);
    if (workspace->task_totals && workspace->totals && workspace->sums && workspace->weights.data)
        return workspace;
    gradient_workspace_free(workspace);
    return NULL;
}

void gradient_workspace_free(gradient_workspace *workspace) {
    if (!workspace)
        return;
    free(workspace->task_totals);
    free(workspace->totals);
    free(workspace->sums);
    free(workspace->weights.data);
    free(workspace);
}

/* Below the diagonal a pair stands for its mirror image too, so it keeps the weight 2 W. On the
 * diagonal it gets W; above, and in the padding, 0. Returns the block's part of W's trace. */
static double weigh_diagonal(panels weights, const pair_block *block, size_t real_rows, double *kept) {
    size_t lanes = weights.lanes, end = smaller(block->row + block->rows, block->column + block->columns);
    double trace = 0;
    for (size_t i = larger(block->row, block->column); i < end; i++) {
        double *diagonal = panels_at(weights, i - block->row, i - block->column);
        *diagonal = i < real_rows ? *diagonal / 2 : 0;
        trace += *diagonal;
        if (kept && i < real_rows)
            kept[i] = *diagonal;
        for (size_t right = 1; right < lanes - (i & (lanes - 1)); right++)
            diagonal[right * lanes] = 0;
    }
    return trace;
}

static double form_weights(panels weights, const linear_system *system, const pair_block *block,
                           const gradient_workspace *workspace) {
    system->engine.routines->outer(weights, system->alpha + block->row, system->alpha + block->column,
                                   block->rows, block->columns);
    engine_subtract_product(&system->engine,
                            (panel_product){.c = weights,
                                            .a = panels_from(system->matrix, block->row, 0),
                                            .b = panels_from(system->matrix, block->column, 0),
                                            .rows = block->rows,
                                            .columns = block->columns,
                                            .begin = larger(block->row, workspace->first_column),
                                            .end = system->order,
                                            .a_diagonal = (ptrdiff_t)block->row,
                                            .b_diagonal = DENSE,
                                            .c_diagonal = (ptrdiff_t)block->row - (ptrdiff_t)block->column});
    return weigh_diagonal(weights, block, system->rows.count, workspace->w_diagonal);
}

static void gradient_task(void *context, size_t index, int worker) {
    const gradient_workspace *workspace = context;
    const linear_system *system = workspace->system;
    size_t lanes = system->matrix.lanes;
    double *totals = workspace->task_totals + index * workspace->total_count,
           *extra = totals + workspace->constants;
    pair_block block = linear_system_task(system, workspace->grid, index, worker);
    if (block.columns == 0)
        return;
    double *sums = workspace->sums + (size_t)worker * workspace->sum_count;
    panels weights = panels_from(workspace->weights, (size_t)worker * workspace->block_rows, 0);
    memset(totals, 0, workspace->total_count * sizeof *totals);
    memset(sums, 0, workspace->sum_count * sizeof *sums);
    for (size_t end = block.column + block.columns; block.column < end; block.column += block.columns) {
        block.columns = smaller(larger(workspace->grid.strip, 96), end - block.column);
        double start = machine_seconds();
        extra[TOTAL_TRACE] += form_weights(weights, system, &block, workspace);
        double formed = machine_seconds();
        system->engine.routines->backward(sums, weights, &block);
        extra[TOTAL_INVERSE_SECONDS] += formed - start;
        extra[TOTAL_BACKWARD_SECONDS] += machine_seconds() - formed;
    }
    for (size_t c = 0; c < workspace->constants; c++)
        for (size_t lane = 0; lane < lanes; lane++)
            totals[c] += sums[c * lanes + lane];
}

static void add_up_tasks(const gradient_workspace *workspace) {
    memset(workspace->totals, 0, workspace->total_count * sizeof(double));
    for (size_t task = 0; task < workspace->grid.strips * workspace->grid.pieces; task++) {
        if (linear_system_task(workspace->system, workspace->grid, task, 0).columns == 0)
            continue;
        for (size_t i = 0; i < workspace->total_count; i++)
            workspace->totals[i] += workspace->task_totals[task * workspace->total_count + i];
    }
}

/* With w the given rows' own alpha, and V the columns of U after theirs, 2 W = alpha alpha' - w w' - V V'. So
 * w takes the place of the last of their columns, and the others are skipped, or cleared within its panel. */
static size_t condition_inverse(const linear_system *system, size_t given) {
    size_t lanes = system->matrix.lanes, first = (given - 1) / lanes * lanes;
    for (size_t row = 0; row < given; row += lanes) {
        _Alignas(64) double w[MOST_LANES];
        system->engine.routines->dot(w, panels_at(system->matrix, row, 0), system->whitened, row, first);
        for (size_t i = row; i < row + lanes; i++) {
            for (size_t k = first; k < given; k++) {
                w[i - row] += *panels_at(system->matrix, i, k) * system->whitened[k];
                *panels_at(system->matrix, i, k) = 0;
            }
            *panels_at(system->matrix, i, given - 1) = w[i - row];
        }
    }
    return first;
}

bool gradient_compute(backend_evaluation *evaluation, gradient_workspace *workspace,
                      const linear_system *system, phase_times *phases) {
    const bound_kernel *kernel = system->kernel;
    double start = machine_seconds(), order = (double)system->order;
    workspace->system = system;
    workspace->w_diagonal = evaluation->w_diagonal;
    workspace->first_column = evaluation->given ? condition_inverse(system, evaluation->given) : 0;
    workspace->grid = task_grid_of(system->order, system->matrix.lanes);
    engine_run_groups(&system->engine, order * order * (order / 6 + kernel->operations / 3),
                      workspace->grid.strips, workspace->grid.pieces, gradient_task, workspace);
    add_up_tasks(workspace);

    double *totals = workspace->totals, *extra = totals + workspace->constants;
    bool finite = isfinite(extra[TOTAL_TRACE]);
    for (size_t c = 0; c < workspace->constants; c++) {
        totals[c] *= kernel->path_factors[c];
        finite &= isfinite(totals[c]) != 0;
    }
    program_pull_back(evaluation->gradient, kernel->compiled, evaluation->model.values, system->set->units,
                      totals);
    evaluation->w_trace = extra[TOTAL_TRACE];
    for (size_t i = 0; i < system->rows.count; i++) {
        double alpha = system->alpha[i] -
                       (i < evaluation->given ? *panels_at(system->matrix, i, evaluation->given - 1) : 0);
        evaluation->alpha_sum += alpha;
        if (evaluation->alpha)
            evaluation->alpha[i] = alpha;
    }

    /* The two phases are interleaved, so the wall time is shared out as the tasks spent it. */
    double seconds = machine_seconds() - start,
           spent = extra[TOTAL_INVERSE_SECONDS] + extra[TOTAL_BACKWARD_SECONDS];
    double inverse = spent > 0 ? seconds * extra[TOTAL_INVERSE_SECONDS] / spent : 0;
    phases->seconds[PHASE_INVERSE] += inverse;
    phases->seconds[PHASE_BACKWARD] += seconds - inverse;
    return finite;
}
