#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/rank.h"
#include "kernels/dense.h"
#include "kernels/machine.h"

static void forget_solution(cpu_rank *self) {
    gram_release(&self->turned);
    free(self->inverse.data);
    self->turned = (gram_matrix){0};
    self->inverse.data = NULL;
}

static void free_factor(rank_factor *base) {
    cpu_rank *self = (cpu_rank *)base;
    forget_solution(self);
    rank_factor_release(base);
    bound_kernel_free(self->kernel);
    training_set_release(&self->set);
    void *blocks[] = {self->all.tables, self->chosen.inputs, self->chosen.tables, self->at_pivots.data,
                      self->undo.data,  self->factor.data,   self->scratch.data,  self->registers};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        free(blocks[i]);
    free(self);
}

static bool allocate(cpu_rank *self, const program *compiled, const backend_dataset *data, size_t most) {
    size_t lanes = self->engine.routines->lanes, stride = row_set_stride(most + RANK_CANDIDATES),
           threads = (size_t)self->engine.threads;
    if (!rank_factor_init(&self->base, data->rows, most) ||
        !(self->kernel = bound_kernel_create(compiled, lanes)) ||
        !training_set_init(&self->set, compiled->input_count, data))
        return false;
    self->all = self->set.rows;
    self->all.tables = doubles_create(2 * self->kernel->table_count * self->all.stride);
    self->chosen = (row_set){most + RANK_CANDIDATES, stride, doubles_create(compiled->input_count * stride),
                             doubles_create(2 * self->kernel->table_count * stride)};
    self->factor = panels_create(self->base.order + round_up(most, RANK_STRIP), most, lanes);
    self->at_pivots = panels_create(RANK_CANDIDATES, most, lanes);
    self->undo = panels_create(RANK_BLOCK, RANK_BLOCK, lanes);
    self->scratch = panels_create(2 * threads * RANK_STRIP, larger(most, RANK_STRIP), lanes);
    self->registers = doubles_create(bound_kernel_registers(self->kernel, lanes) * threads);
    return self->all.tables && self->chosen.inputs && self->chosen.tables && self->factor.data &&
           self->at_pivots.data && self->undo.data && self->scratch.data && self->registers;
}

static rank_factor *create(backend *side, const program *compiled, const backend_dataset *data, size_t most,
                           failure *cause) {
    if (!machine_check_memory(2 * (double)(data->rows + 3 * most) * (double)most * sizeof(double),
                              "a factor of that rank", cause))
        return NULL;
    cpu_rank *self = calloc(1, sizeof *self);
    if (!self)
        return failure_null(cause);
    self->engine = ((cpu_backend *)side)->engine;
    if (allocate(self, compiled, data, most))
        return &self->base;
    free_factor(&self->base);
    return failure_null(cause);
}

static void begin_strip(void *context, size_t strip, int worker) {
    cpu_rank *self = context;
    panels out = cpu_rank_scratch(self, worker, 0);
    pair_block own = cpu_rank_pairs(self, &self->all, &self->all, worker);
    own.rows = own.columns = out.lanes;
    for (size_t row = strip * RANK_STRIP; row < smaller((strip + 1) * RANK_STRIP, self->base.rows);
         row += out.lanes) {
        own.row = own.column = row;
        self->engine.routines->forward(out, &own);
        for (size_t i = 0; i < out.lanes; i++)
            self->base.left[row + i] = *panels_at(out, i, i);
    }
}

static bool begin(rank_factor *base, const double *values, failure *cause) {
    (void)cause;
    cpu_rank *self = (cpu_rank *)base;
    forget_solution(self);
    base->rank = 0;
    bound_kernel_set(self->kernel, values, self->set.units, self->set.ranges);
    for (size_t table = 0; table < self->kernel->table_count; table++)
        row_set_tabulate(&self->all, table, self->kernel, self->set.ranges, self->engine.routines);
    engine_run(&self->engine, 8 * (double)self->base.order * self->kernel->operations,
               self->base.order / RANK_STRIP, begin_strip, self);
    return true;
}

/* The inputs and F at so many of the next pivots. */
static void gather(cpu_rank *self, size_t count) {
    for (size_t i = 0, lanes = self->factor.lanes; i < count; i++) {
        size_t position = self->base.rank + i, row = self->base.pivots[position];
        for (size_t k = 0; k < self->kernel->compiled->input_count; k++)
            self->chosen.inputs[k * self->chosen.stride + position] =
                self->all.inputs[k * self->all.stride + row];
        for (size_t k = 0; k < 2 * self->kernel->table_count; k++)
            self->chosen.tables[k * self->chosen.stride + position] =
                self->all.tables[k * self->all.stride + row];
        const double *from = panels_at(self->factor, row, 0);
        double *to = panels_at(self->at_pivots, i, 0);
        for (size_t j = 0; j < self->base.rank; j++)
            to[j * lanes] = from[j * lanes];
    }
}

static bool covary(rank_factor *base, double *covariance, failure *cause) {
    (void)cause;
    cpu_rank *self = (cpu_rank *)base;
    panels block = cpu_rank_scratch(self, 0, 0);
    pair_block among = cpu_rank_pairs(self, &self->chosen, &self->chosen, 0);
    among.row = among.column = base->rank;
    among.rows = among.columns = RANK_CANDIDATES;
    gather(self, RANK_CANDIDATES);
    self->engine.routines->forward(block, &among);
    cpu_rank_subtract(self, block, self->at_pivots, self->at_pivots, RANK_CANDIDATES, RANK_CANDIDATES,
                      base->rank);
    for (size_t i = 0; i < RANK_CANDIDATES; i++)
        for (size_t j = 0; j < RANK_CANDIDATES; j++)
            covariance[i * RANK_CANDIDATES + j] = *panels_at(block, i, j);
    return true;
}

/* U grows as F does, from the identity in place of the kernel. */
static void extend_strip(void *context, size_t strip, int worker) {
    cpu_rank *self = context;
    size_t first = strip * RANK_STRIP, lanes = self->factor.lanes;
    panels block = cpu_rank_scratch(self, worker, 0),
           added = panels_from(self->factor, first, self->base.rank);
    panels_clear(block, RANK_STRIP, RANK_BLOCK);
    panels_clear(added, RANK_STRIP, RANK_BLOCK);
    if (first < self->base.order) {
        pair_block pairs = cpu_rank_pairs(self, &self->all, &self->chosen, worker);
        pairs.row = first;
        pairs.rows = smaller(RANK_STRIP, round_up(self->base.rows, lanes) - first);
        pairs.column = self->base.rank;
        pairs.columns = RANK_BLOCK;
        self->engine.routines->forward(block, &pairs);
    } else if (first - self->base.order + RANK_STRIP > self->base.rank) {
        size_t own = self->base.rank - (first - self->base.order);
        panels_clear(panels_from(self->factor, first + own, 0), RANK_STRIP - own, self->base.rank);
        for (size_t i = 0; i < RANK_BLOCK; i++)
            *panels_at(block, own + i, i) = 1;
    }
    cpu_rank_subtract(self, block, panels_from(self->factor, first, 0), self->at_pivots, RANK_STRIP,
                      RANK_BLOCK, self->base.rank);
    cpu_rank_subtract(self, added, block, self->undo, RANK_STRIP, RANK_BLOCK, RANK_BLOCK);
    double squares[RANK_STRIP];
    cpu_rank_apply(squares, self, added, RANK_STRIP, RANK_BLOCK, NULL);
    for (size_t i = 0; first < self->base.order && i < RANK_STRIP; i++)
        self->base.left[first + i] -= squares[i];
}

static bool extend(rank_factor *base, const double *inverse, failure *cause) {
    (void)cause;
    cpu_rank *self = (cpu_rank *)base;
    for (size_t i = 0; i < RANK_BLOCK; i++)
        for (size_t j = 0; j < RANK_BLOCK; j++)
            *panels_at(self->undo, i, j) = -inverse[i * RANK_BLOCK + j];
    gather(self, RANK_BLOCK);
    engine_run(&self->engine,
               (double)base->order * RANK_BLOCK * ((double)base->rank + self->kernel->operations),
               (base->order + base->rank) / RANK_STRIP + 1, extend_strip, self);
    base->rank += RANK_BLOCK;
    return true;
}

static void turn_strip(void *context, size_t strip, int worker) {
    (void)worker;
    const cpu_rank *self = context;
    size_t lanes = self->factor.lanes;
    for (size_t row = strip * RANK_STRIP; row < (strip + 1) * RANK_STRIP; row++) {
        const double *from = panels_at(self->factor, row, 0);
        double scale = sqrt(self->base.weights[row]);
        for (size_t column = 0; column < self->base.rank; column += lanes) {
            double *to = panels_at(self->turned.rows, column, row);
            for (size_t i = 0; i < lanes; i++)
                to[i] = scale * from[(column + i) * lanes];
        }
    }
}

/* matrix[2][rank][rank] and order[rank] are scratch. */
static bool solve_core(cpu_rank *self, const double *residual, double *logarithm, double *matrix,
                       size_t *order, failure *cause) {
    size_t rank = self->base.rank, found = rank;
    engine_run(&self->engine, 10 * (double)self->base.order * (double)rank, self->base.order / RANK_STRIP,
               turn_strip, self);
    gram_finish(matrix, &self->turned, -1, NULL, NULL);
    for (size_t i = 0; i < rank; i++)
        matrix[i * rank + i] += 1;
    for (size_t row = 0; row < self->base.rows; row++)
        self->base.alpha[row] = residual[row] * sqrt(self->base.weights[row]);
    cpu_rank_apply(self->base.beta, self, self->turned.rows, rank, self->base.order, self->base.alpha);
    double *lower = memcpy(matrix + rank * rank, matrix, rank * rank * sizeof *matrix);
    if (!dense_factor_pivoted(lower, rank, 0, order, &found, cause) ||
        !dense_invert(matrix, self->base.beta, rank, cause))
        return false;
    *logarithm = 0;
    for (size_t i = 0; i < rank; i++) {
        *logarithm += i < found ? 2 * log(lower[i * rank + i]) : NAN;
        for (size_t j = 0; j < rank; j++)
            *panels_at(self->inverse, i, j) = matrix[i * rank + j];
    }
    cpu_rank_apply(self->base.alpha, self, self->factor, self->base.order, rank, self->base.beta);
    memset(self->base.alpha + self->base.rows, 0, (self->base.order - self->base.rows) * sizeof(double));
    return true;
}

static bool solve(rank_factor *base, const double *residual, double *logarithm, failure *cause) {
    cpu_rank *self = (cpu_rank *)base;
    if (!gram_init(&self->turned, &self->engine, base->rank, base->order, cause))
        return false;
    self->inverse = panels_create(base->rank, base->rank, self->factor.lanes);
    double *matrix = doubles_create(2 * base->rank * base->rank);
    size_t *order = calloc(base->rank + 1, sizeof *order);
    bool done = ((self->inverse.data && matrix && order) || failure_no_memory(cause)) &&
                solve_core(self, residual, logarithm, matrix, order, cause);
    free(matrix);
    free(order);
    return done;
}

/* Leaves in each row's precision its part of alpha' k(X, X) alpha. */
static void square_strip(void *context, size_t strip, int worker) {
    cpu_rank *self = context;
    panels block = cpu_rank_scratch(self, worker, 0);
    pair_block pairs = cpu_rank_pairs(self, &self->all, &self->all, worker);
    pairs.row = strip * RANK_STRIP;
    pairs.rows = smaller(RANK_STRIP, round_up(self->base.rows, block.lanes) - pairs.row);
    double *parts = memset(self->base.precision + pairs.row, 0, RANK_STRIP * sizeof *parts), sums[RANK_STRIP];
    for (; pairs.column <= pairs.row; pairs.column += RANK_STRIP) {
        pairs.columns = pairs.column < pairs.row ? RANK_STRIP : pairs.rows;
        self->engine.routines->forward(block, &pairs);
        cpu_rank_apply(sums, self, block, pairs.rows, pairs.columns, self->base.alpha + pairs.column);
        for (size_t i = 0; i < pairs.rows; i++)
            parts[i] += (pairs.column < pairs.row ? 2 : 1) * sums[i] * self->base.alpha[pairs.row + i];
    }
}

static bool square(rank_factor *base, double *sum, failure *cause) {
    (void)cause;
    cpu_rank *self = (cpu_rank *)base;
    double order = (double)base->order;
    engine_run(&self->engine, order * order * self->kernel->operations, base->order / RANK_STRIP,
               square_strip, self);
    *sum = 0;
    for (size_t row = 0; row < base->rows; row++)
        *sum += base->precision[row];
    return true;
}

static bool write_sets(rank_factor *base, double *sets, failure *cause) {
    (void)cause;
    const cpu_rank *self = (cpu_rank *)base;
    size_t rank = base->rank;
    panels triangle = cpu_rank_triangle(self), product = cpu_rank_scratch(self, 0, 0);
    cpu_rank_apply(sets, self, triangle, rank, rank, base->beta);
    for (size_t first = 0; first < rank; first += RANK_BLOCK) {
        panels_clear(product, RANK_BLOCK, rank);
        cpu_rank_subtract(self, product, panels_from(triangle, first, 0), self->inverse, RANK_BLOCK, rank,
                          rank);
        for (size_t j = 0; j < rank; j++)
            for (size_t i = first; i < first + RANK_BLOCK; i++) {
                sets[(1 + j) * rank + i] = *panels_at(triangle, i, j);
                sets[(1 + rank + j) * rank + i] =
                    *panels_at(triangle, i, j) + *panels_at(product, i - first, j);
            }
    }
    return true;
}

static bool explain(rank_factor *base, const size_t *rows, size_t count, double *block, failure *cause) {
    const cpu_rank *self = (cpu_rank *)base;
    size_t rank = base->rank, padded = round_up(count, self->factor.lanes);
    panels picked = panels_create(padded, rank, self->factor.lanes);
    double *vectors = doubles_create(2 * rank + padded);
    bool done = picked.data && vectors;
    for (size_t i = 0; done && i < count; i++) {
        for (size_t j = 0; j < rank; j++)
            *panels_at(picked, i, j) = vectors[j] = *panels_at(self->factor, rows[i], j);
        cpu_rank_apply(vectors + rank, self, self->inverse, rank, rank, vectors);
        cpu_rank_apply(vectors + 2 * rank, self, picked, i + 1, rank, vectors + rank);
        for (size_t k = 0; k <= i; k++)
            block[i * count + k] = block[k * count + i] = vectors[2 * rank + k];
    }
    free(picked.data);
    free(vectors);
    return done || failure_no_memory(cause);
}

const rank_operations cpu_rank_operations = {.create = create,
                                             .free = free_factor,
                                             .begin = begin,
                                             .covary = covary,
                                             .extend = extend,
                                             .solve = solve,
                                             .differentiate = cpu_rank_differentiate,
                                             .square = square,
                                             .write_sets = write_sets,
                                             .explain = explain};
