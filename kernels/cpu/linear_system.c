#include "kernels/cpu/linear_system.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/machine.h"

linear_system *linear_system_create(const cpu_engine *engine, const program *compiled, size_t capacity,
                                    failure *cause) {
    size_t lanes = engine->routines->lanes, order = round_up(capacity, lanes);
    char purpose[64];
    snprintf(purpose, sizeof purpose, "a model of %zu rows", capacity);
    if (!machine_check_memory((double)order * (double)order * sizeof(double), purpose, cause))
        return NULL;
    linear_system *system = calloc(1, sizeof *system);
    if (system && (system->kernel = bound_kernel_create(compiled, lanes))) {
        system->engine = *engine;
        system->register_count = bound_kernel_registers(system->kernel, lanes);
        system->registers = doubles_create(system->register_count * (size_t)engine->threads);
        system->tables = doubles_create(2 * system->kernel->table_count * row_set_stride(capacity));
        system->pivots = doubles_create(order * lanes);
        system->whitened = doubles_create(order);
        system->alpha = doubles_create(order);
        system->matrix = panels_create(order, order, lanes);
        if (system->registers && system->tables && system->pivots && system->whitened && system->alpha &&
            system->matrix.data)
            return system;
    }
    linear_system_free(system);
    failure_describe(cause, FAILURE_MEMORY, "out of memory for %s", purpose);
    return NULL;
}

void linear_system_free(linear_system *system) {
    if (!system)
        return;
    bound_kernel_free(system->kernel);
    free(system->registers);
    free(system->tables);
    free(system->pivots);
    free(system->whitened);
    free(system->alpha);
    free(system->matrix.data);
    free(system);
}

size_t linear_system_inherit(linear_system *system, const linear_system *earlier) {
    size_t lanes = system->matrix.lanes, rows = earlier->rows.count / lanes * lanes;
    for (size_t row = 0; row < rows; row += lanes)
        memcpy(panels_at(system->matrix, row, 0), panels_at(earlier->matrix, row, 0),
               rows * lanes * sizeof(double));
    memcpy(system->pivots, earlier->pivots, rows * lanes * sizeof(double));
    memcpy(system->whitened, earlier->whitened, rows * sizeof(double));
    return rows;
}

task_grid task_grid_of(size_t order, size_t lanes) {
    enum { MOST_PIECES = 32 };
    size_t strip = order < 600    ? larger(24, 3 * lanes)
                   : order < 1500 ? 48
                   : order < 6000 ? 96
                                  : LARGEST_BLOCK;
    size_t piece = round_up((order + MOST_PIECES - 1) / MOST_PIECES, larger(strip, 96));
    return (task_grid){order, strip, (order + strip - 1) / strip, piece, (order + piece - 1) / piece};
}

pair_block linear_system_pairs(const linear_system *system, int worker) {
    return (pair_block){.kernel = system->kernel,
                        .a = &system->rows,
                        .b = &system->rows,
                        .component = ALL_COMPONENTS,
                        .registers = system->registers + (size_t)worker * system->register_count,
                        .tape = system->tape,
                        .taped_rows = system->taped_rows};
}

pair_block linear_system_task(const linear_system *system, task_grid grid, size_t index, int worker) {
    pair_block block = linear_system_pairs(system, worker);
    /* The strips nearest the top, which have the fewest pairs, come last and even out the threads. */
    block.row = (grid.strips - 1 - index / grid.pieces) * grid.strip;
    block.column = index % grid.pieces * grid.piece;
    size_t end = smaller(block.row + grid.strip, grid.order);
    block.rows = end - block.row;
    block.columns = block.column < end ? smaller(grid.piece, end - block.column) : 0;
    block.lower = true;
    return block;
}

typedef struct {
    linear_system *system;
    task_grid grid;
    size_t first;
} build_job;

static void tabulate_task(void *context, size_t index, int worker) {
    (void)worker;
    const linear_system *system = context;
    row_set_tabulate(&system->rows, index, system->kernel, system->set->ranges, system->engine.routines);
}

static void fill_task(void *context, size_t index, int worker) {
    const build_job *job = context;
    pair_block block = linear_system_task(job->system, job->grid, index, worker);
    size_t end = block.row + block.rows;
    if (block.columns == 0 || end <= job->first)
        return;
    block.row = larger(block.row, job->first);
    block.rows = end - block.row;
    job->system->engine.routines->forward(panels_from(job->system->matrix, block.row, block.column), &block);
}

static void finish_diagonal(linear_system *system, const double *variance, size_t first) {
    size_t rows = system->rows.count;
    double trace = 0;
    for (size_t i = first; i < rows; i++)
        trace += *panels_at(system->matrix, i, i) += variance[i];
    system->mean_diagonal = trace / (double)(rows - first);
    for (size_t i = rows; i < system->order; i++)
        for (size_t j = 0; j <= i; j++)
            *panels_at(system->matrix, i, j) = i == j;
}

void linear_system_build(linear_system *system, const training_set *set, const backend_model *model,
                         size_t first, phase_times *phases) {
    double start = machine_seconds();
    const bound_kernel *kernel = system->kernel;
    system->set = set;
    system->rows = set->rows;
    system->rows.tables = system->tables;
    system->order = round_up(set->rows.count, system->matrix.lanes);
    system->residual = model->residual;
    bound_kernel_set(system->kernel, model->values, set->units, set->ranges);
    for (system->taped_rows = system->tape ? system->order : 0;
         tape_length(kernel, system->taped_rows, system->matrix.lanes) > system->tape_capacity;)
        system->taped_rows -= system->matrix.lanes;
    double order = (double)system->order;
    engine_run(&system->engine, 50 * order * (double)kernel->table_count, kernel->table_count, tabulate_task,
               system);
    double prepared = machine_seconds();

    build_job job = {system, task_grid_of(system->order, system->matrix.lanes), first};
    engine_run_groups(&system->engine, (order - (double)first) * order / 2 * kernel->operations / 3,
                      job.grid.strips, job.grid.pieces, fill_task, &job);
    finish_diagonal(system, model->variance, first);
    phases->seconds[PHASE_PREPARE] += prepared - start;
    phases->seconds[PHASE_FORWARD] += machine_seconds() - prepared;
}

double linear_system_log_likelihood(const linear_system *system, size_t given) {
    size_t lanes = system->matrix.lanes;
    double total = 0;
    for (size_t i = given; i < system->rows.count; i++)
        total += log(system->pivots[i * lanes + i % lanes]) - system->whitened[i] * system->whitened[i] / 2;
    return total - (double)(system->rows.count - given) * log(2 * M_PI) / 2;
}

void linear_system_weights(const linear_system *system, double *alpha, double *inverse_diagonal) {
    size_t rows = system->rows.count, lanes = system->matrix.lanes;
    if (alpha)
        memcpy(alpha, system->alpha, rows * sizeof *alpha);
    for (size_t row = 0; inverse_diagonal && row < rows; row += lanes) {
        _Alignas(64) double squares[MOST_LANES];
        system->engine.routines->dot(squares, panels_at(system->matrix, row, 0), NULL, row, system->order);
        memcpy(inverse_diagonal + row, squares, smaller(lanes, rows - row) * sizeof *squares);
    }
}
