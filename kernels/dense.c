#include "kernels/dense.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/cpu/linear_system.h"
#include "kernels/machine.h"

enum { BLOCK = 96 };

static void release(linear_system *system) {
    free(system->matrix.data);
    free(system->pivots);
}

/* A system without a kernel, whose matrix is given. Release it whatever the result. */
static bool load(linear_system *system, const double *matrix, size_t count, failure *cause) {
    *system = (linear_system){.engine = {cpu_routines_choose(cause), .threads = 1}, .rows.count = count};
    if (!system->engine.routines || !machine_check_memory(2 * (double)count * (double)count * sizeof *matrix,
                                                          "a matrix of these rows", cause))
        return false;
    size_t lanes = system->engine.routines->lanes, order = system->order = round_up(count, lanes);
    system->matrix = panels_create(order, order, lanes);
    system->pivots = doubles_create(order * (lanes + 3));
    if (!system->matrix.data || !system->pivots)
        return failure_no_memory(cause);
    system->whitened = system->pivots + order * lanes;
    system->alpha = system->whitened + order;
    system->residual = system->alpha + order;
    for (size_t i = 0; i < order; i++)
        for (size_t j = 0; j <= i; j++)
            *panels_at(system->matrix, i, j) = i < count ? matrix[i * count + j] : i == j;
    return true;
}

static bool solve(linear_system *system, const double *vector, bool inverts, failure *cause) {
    if (vector)
        system->residual = vector;
    return linear_system_solve(system, 0, inverts, &(phase_times){0}) ||
           failure_set(cause, FAILURE_NOT_FACTORED, "the matrix is not positive definite");
}

/* The lower triangle of sum[count][count] += a a', where a has `depth` columns. */
typedef struct {
    const cpu_engine *engine;
    double *sum;
    size_t count, depth;
    panels a, block;
    bool is_upper;
} square_job;

static void add_square_strip(void *context, size_t strip, int worker) {
    (void)worker;
    const square_job *job = context;
    size_t row = strip * BLOCK, rows = smaller(BLOCK, round_up(job->count, job->a.lanes) - row);
    for (size_t column = 0; column <= row; column += BLOCK) {
        size_t columns = column < row ? BLOCK : rows;
        panels_clear(job->block, rows, columns);
        engine_subtract_product(job->engine,
                                (panel_product){.c = job->block,
                                                .a = panels_from(job->a, row, 0),
                                                .b = panels_from(job->a, column, 0),
                                                .rows = rows,
                                                .columns = columns,
                                                .begin = job->is_upper ? row : 0,
                                                .end = job->depth,
                                                .a_diagonal = job->is_upper ? (ptrdiff_t)row : DENSE,
                                                .b_diagonal = DENSE,
                                                .c_diagonal = (ptrdiff_t)(row - column)});
        for (size_t i = row; i < smaller(row + rows, job->count); i++) {
            const double *product = panels_at(job->block, i - row, 0);
            double *sum = job->sum + i * job->count + column;
            for (size_t j = 0, end = smaller(columns, i + 1 - column); j < end; j++)
                sum[j] -= product[j * job->block.lanes];
        }
    }
}

static bool add_square(square_job job, failure *cause) {
    job.block = panels_create(BLOCK, BLOCK, job.a.lanes);
    if (!job.block.data)
        return failure_no_memory(cause);
    engine_run(job.engine, 0, (job.count + BLOCK - 1) / BLOCK, add_square_strip, &job);
    free(job.block.data);
    return true;
}

bool dense_invert(double *matrix, double *vector, size_t count, failure *cause) {
    linear_system system;
    bool done = load(&system, matrix, count, cause) && solve(&system, vector, true, cause);
    for (size_t i = 0; done && i < count * count; i++)
        matrix[i] = 0;
    done = done && add_square((square_job){&system.engine, matrix, count, system.order, system.matrix,
                                           .is_upper = true},
                              cause);
    for (size_t i = 0; done && i < count; i++) {
        if (vector)
            vector[i] = system.alpha[i];
        for (size_t j = 0; j < i; j++)
            matrix[j * count + i] = matrix[i * count + j];
    }
    release(&system);
    return done;
}

typedef struct {
    const linear_system *system;
    panels x;
    size_t rows;
} whitening_job;

static void whiten_strip(void *context, size_t strip, int worker) {
    (void)worker;
    const whitening_job *job = context;
    linear_system_whiten(job->system, panels_from(job->x, strip * BLOCK, 0),
                         smaller(BLOCK, job->rows - strip * BLOCK));
}

/* With S = L L' and X = H' inverse(L)', the two are X X' and X inverse(L) residual. */
bool dense_add_information(double *precision, double *sums, const double *covariance, const double *weights,
                           const double *residual, size_t count, size_t width, failure *cause) {
    linear_system system;
    whitening_job job = {.system = &system};
    bool done = load(&system, covariance, count, cause) && solve(&system, residual, false, cause);
    if (done) {
        job.rows = round_up(width, system.matrix.lanes);
        job.x = panels_create(job.rows, system.order, system.matrix.lanes);
        done = job.x.data || failure_no_memory(cause);
    }
    if (done) {
        for (size_t k = 0; k < count; k++)
            for (size_t i = 0; i < width; i++)
                *panels_at(job.x, i, k) = weights[k * width + i];
        engine_run(&system.engine, 0, (job.rows + BLOCK - 1) / BLOCK, whiten_strip, &job);
        for (size_t row = 0; row < width; row += job.x.lanes) {
            _Alignas(64) double products[MOST_LANES];
            system.engine.routines->dot(products, panels_at(job.x, row, 0), system.whitened, 0, system.order);
            for (size_t i = row; i < smaller(row + job.x.lanes, width); i++)
                sums[i] += products[i - row];
        }
        done = add_square(
            (square_job){&system.engine, precision, width, system.order, job.x, .is_upper = false}, cause);
    }
    free(job.x.data);
    release(&system);
    return done;
}

/* The columns of a block are made one at a time, and then subtracted from all the later ones at once. */
typedef struct {
    linear_system system;
    double *left;      /* [order] each row's variance, given the pivots so far */
    double *pivot_row; /* [order] of L, within the block */
    double tolerance;
    size_t *pivots, rank, most;
} pivoting_job;

static void exchange(double *a, double *b) {
    double held = *a;
    *a = *b;
    *b = held;
}

/* Exchanges two rows and their columns, in the lower triangle, whose diagonal is not used. */
static void bring_forward(pivoting_job *job, size_t early, size_t late) {
    panels matrix = job->system.matrix;
    for (size_t k = 0; k < early; k++)
        exchange(panels_at(matrix, early, k), panels_at(matrix, late, k));
    for (size_t k = early + 1; k < late; k++)
        exchange(panels_at(matrix, k, early), panels_at(matrix, late, k));
    for (size_t k = late + 1; k < job->system.rows.count; k++)
        exchange(panels_at(matrix, k, early), panels_at(matrix, k, late));
    exchange(job->left + early, job->left + late);
    size_t held = job->pivots[early];
    job->pivots[early] = job->pivots[late];
    job->pivots[late] = held;
}

static void make_column(pivoting_job *job, size_t column) {
    panels matrix = job->system.matrix;
    size_t lanes = matrix.lanes, begin = column - column % BLOCK, end = round_up(column, lanes);
    for (size_t k = begin; k < end; k++)
        job->pivot_row[k] = k < column ? *panels_at(matrix, column, k) : 0;
    double root = sqrt(job->left[column]);
    for (size_t row = column - column % lanes; row < job->system.order; row += lanes) {
        _Alignas(64) double products[MOST_LANES];
        job->system.engine.routines->dot(products, panels_at(matrix, row, 0), job->pivot_row, begin, end);
        double *values = panels_at(matrix, row, column);
        for (size_t i = 0; i < lanes; i++) {
            values[i] = row + i > column ? (values[i] - products[i]) / root : row + i == column ? root : 0;
            job->left[row + i] -= values[i] * values[i];
        }
    }
}

static void subtract_block(const linear_system *system, size_t end) {
    for (size_t row = end; row < system->order; row += BLOCK)
        for (size_t column = end; column <= row; column += BLOCK)
            engine_subtract_product(&system->engine,
                                    (panel_product){.c = panels_from(system->matrix, row, column),
                                                    .a = panels_from(system->matrix, row, 0),
                                                    .b = panels_from(system->matrix, column, 0),
                                                    .rows = smaller(BLOCK, system->order - row),
                                                    .columns = smaller(BLOCK, system->order - column),
                                                    .begin = end - BLOCK,
                                                    .end = end,
                                                    .a_diagonal = DENSE,
                                                    .b_diagonal = DENSE,
                                                    .c_diagonal = (ptrdiff_t)(row - column)});
}

static void pivoting_task(void *context, size_t index, int worker) {
    (void)index, (void)worker;
    pivoting_job *job = context;
    for (; job->rank < job->most; job->rank++) {
        size_t best = job->rank;
        for (size_t i = best + 1; i < job->system.rows.count; i++)
            best = job->left[i] > job->left[best] ? i : best;
        if (!(job->left[best] > job->tolerance))
            return;
        if (job->rank && job->rank % BLOCK == 0)
            subtract_block(&job->system, job->rank);
        bring_forward(job, job->rank, best);
        make_column(job, job->rank);
    }
}

bool dense_factor_pivoted(double *matrix, size_t count, double tolerance, size_t *pivots, size_t *rank,
                          failure *cause) {
    pivoting_job job = {.tolerance = tolerance, .pivots = pivots, .most = smaller(*rank, count)};
    bool done = load(&job.system, matrix, count, cause);
    if (done) {
        job.left = job.system.alpha;
        job.pivot_row = job.system.whitened;
        for (size_t i = 0; i < count; i++) {
            job.left[pivots[i] = i] = matrix[i * count + i];
            job.tolerance = fmax(job.tolerance, (double)count * DBL_EPSILON / 2 * job.left[i]);
        }
        engine_run(&job.system.engine, 0, 1, pivoting_task, &job);
        for (size_t i = 0; i < count; i++)
            for (size_t k = 0; k <= i && k < job.rank; k++)
                matrix[i * count + k] = *panels_at(job.system.matrix, i, k);
    }
    *rank = job.rank;
    release(&job.system);
    return done;
}
