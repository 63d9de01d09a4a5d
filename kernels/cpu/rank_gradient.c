/* The gradient and the information of kernels/rank.h, a strip of rows at a time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/rank.h"

typedef struct {
    cpu_rank *self;
    size_t constants, sum_count, strips; /* of the rows; the pivots' come after them */
    double *sums;                        /* [threads][sum_count]: a vector for each constant */
    double *totals;                      /* [tasks][constants]; NULL for the precisions alone */
    double *gamma, *ones;
    double *columns, *at_pivots; /* V by columns, [count][order]; [constants][rank] */
} rank_pass;

/* sums += weights dk, for the block's rows and `columns` of its b. A NULL `vector` leaves the weights as they
 * are, and another gives them for each column. */
static void contract(double *sums, const rank_pass *pass, pair_block pairs, panels weights, size_t columns,
                     const double *vector) {
    const cpu_routines *routines = pass->self->engine.routines;
    for (; pairs.column < columns; pairs.column += RANK_STRIP) {
        pairs.columns = smaller(RANK_STRIP, columns - pairs.column);
        if (vector)
            routines->outer(weights, pass->ones, vector + pairs.column, pairs.rows, pairs.columns);
        routines->backward(sums, vector ? weights : panels_from(weights, 0, pairs.column), &pairs);
    }
}

static pair_block pairs_of(const rank_pass *pass, size_t task, int worker) {
    const cpu_rank *self = pass->self;
    bool is_pivots = task >= pass->strips;
    pair_block pairs = cpu_rank_pairs(self, is_pivots ? &self->chosen : &self->all, &self->chosen, worker);
    pairs.row = (is_pivots ? task - pass->strips : task) * RANK_STRIP;
    pairs.rows =
        smaller(RANK_STRIP,
                (is_pivots ? self->base.rank : round_up(self->base.rows, self->factor.lanes)) - pairs.row);
    return pairs;
}

/* From -F M^-1, or -U M^-1, to minus the gradient without its last U'. */
static void weigh_strip(panels product, const rank_pass *pass, panels own, const pair_block *pairs,
                        bool is_pivots) {
    cpu_rank *self = pass->self;
    size_t lanes = product.lanes;
    for (size_t i = 0; i < pairs->rows; i++) {
        size_t row = pairs->row + i;
        double *cells = panels_at(product, i, 0), explained = 0;
        const double *factor = panels_at(own, i, 0);
        for (size_t j = 0; is_pivots && j < self->base.rank; j++)
            cells[j * lanes] =
                (pass->gamma[row] * self->base.beta[j] - factor[j * lanes] - cells[j * lanes]) / 2;
        if (is_pivots)
            continue;
        double weight = self->base.weights[row], alpha = self->base.alpha[row];
        for (size_t j = 0; j < self->base.rank; j++) {
            explained -= cells[j * lanes] * factor[j * lanes];
            cells[j * lanes] = -weight * cells[j * lanes] - alpha * self->base.beta[j];
        }
        self->base.precision[row] = weight * (1 - weight * explained);
    }
}

static void differentiate_strip(void *context, size_t task, int worker) {
    const rank_pass *pass = context;
    const cpu_rank *self = pass->self;
    pair_block pairs = pairs_of(pass, task, worker);
    panels own = panels_from(self->factor, task * RANK_STRIP, 0), product = cpu_rank_scratch(self, worker, 0),
           weights = cpu_rank_scratch(self, worker, 1);
    panels_clear(product, pairs.rows, self->base.rank);
    cpu_rank_subtract(self, product, own, self->inverse, pairs.rows, self->base.rank, self->base.rank);
    weigh_strip(product, pass, own, &pairs, task >= pass->strips);
    if (!pass->totals)
        return;
    panels_clear(weights, pairs.rows, self->base.rank);
    for (size_t column = 0; column < self->base.rank; column += RANK_BLOCK)
        cpu_rank_subtract(self, panels_from(weights, 0, column), panels_from(product, 0, column),
                          panels_from(cpu_rank_triangle(self), column, column), pairs.rows, RANK_BLOCK,
                          self->base.rank - column);
    double *sums = memset(pass->sums + (size_t)worker * pass->sum_count, 0, pass->sum_count * sizeof(double));
    contract(sums, pass, pairs, weights, self->base.rank, NULL);
    for (size_t i = 0; i < pass->constants * own.lanes; i++)
        pass->totals[task * pass->constants + i / own.lanes] += sums[i];
}

/* The pivots' rows take the negative of their part. */
static void direct_strip(void *context, size_t task, int worker) {
    const rank_pass *pass = context;
    const cpu_rank *self = pass->self;
    pair_block pairs = pairs_of(pass, task, worker);
    panels weights = cpu_rank_scratch(self, worker, 0);
    size_t lanes = weights.lanes, end = pairs.row + pairs.rows;
    double *sums = pass->sums + (size_t)worker * pass->sum_count;
    for (pairs.rows = lanes; pairs.row < end; pairs.row += lanes) {
        memset(sums, 0, pass->sum_count * sizeof *sums);
        if (task >= pass->strips) {
            pair_block with_rows = pairs;
            with_rows.b = &self->all;
            contract(sums, pass, with_rows, weights, round_up(self->base.rows, lanes), self->base.alpha);
            for (size_t i = 0; i < pass->sum_count; i++)
                sums[i] = -sums[i];
        }
        contract(sums, pass, pairs, weights, self->base.rank, pass->gamma);
        for (size_t c = 0; c < pass->constants; c++) {
            double *out = task < pass->strips ? pass->columns + c * self->base.order
                                              : pass->at_pivots + c * self->base.rank;
            for (size_t i = 0; self->kernel->compiled->constants[c].is_free && i < lanes; i++)
                out[pairs.row + i] = self->kernel->path_factors[c] * sums[c * lanes + i];
        }
    }
}

/* Turns a column v of V into D^-1/2 (v - F b), and sets the tail to b. scratch[order + rank] */
static void whiten_column(double *column, double *tail, const cpu_rank *self, double *scratch) {
    for (size_t row = 0; row < self->base.order; row++)
        column[row] *= sqrt(self->base.weights[row]);
    cpu_rank_apply(scratch, self, self->turned.rows, self->base.rank, self->base.order, column);
    cpu_rank_apply(tail, self, self->inverse, self->base.rank, self->base.rank, scratch);
    cpu_rank_apply(scratch, self, self->factor, self->base.order, self->base.rank, tail);
    for (size_t row = 0; row < self->base.order; row++)
        column[row] -= sqrt(self->base.weights[row]) * scratch[row];
}

static void finish_column(double *column, const rank_pass *pass, const backend_evaluation *asked, size_t c,
                          double *scratch) {
    const cpu_rank *self = pass->self;
    if (c >= pass->constants) {
        const double *slopes = asked->row_slopes + (c - pass->constants);
        for (size_t row = 0, extra = asked->row_parameters; row < self->base.rows; row++)
            column[row] = slopes[2 * row * extra] + slopes[(2 * row + 1) * extra] * self->base.alpha[row];
        return;
    }
    double *turned = memset(scratch + self->base.order, 0, self->base.rank * sizeof *scratch);
    for (size_t i = 0; i < self->base.rank; i++)
        for (size_t j = i; j < self->base.rank; j++)
            turned[j] += *panels_at(cpu_rank_triangle(self), i, j) * pass->at_pivots[c * self->base.rank + i];
    cpu_rank_apply(scratch, self, self->factor, self->base.order, self->base.rank, turned);
    for (size_t row = 0; row < self->base.rows; row++)
        column[row] -= scratch[row];
}

static bool inform(rank_pass *pass, backend_evaluation *asked, size_t tasks) {
    const cpu_rank *self = pass->self;
    const program *compiled = self->kernel->compiled;
    size_t count = pass->constants + asked->row_parameters, order = self->base.order, rank = self->base.rank;
    if (!(pass->columns =
              doubles_create((count + 1) * (order + rank) + count * (count + compiled->parameter_count))))
        return false;
    double *scratch = pass->columns + count * order, *tails = pass->at_pivots = scratch + order + rank,
           *products = tails + count * rank;
    engine_run(&self->engine, (double)order * (double)rank * self->kernel->operations, tasks, direct_strip,
               pass);
    for (size_t c = 0; c < count; c++) {
        double *column = pass->columns + c * order;
        finish_column(column, pass, asked, c, scratch);
        whiten_column(column, tails + c * rank, self, scratch);
        for (size_t k = 0; k <= c; k++) {
            double sum = 0;
            for (size_t row = 0; row < order; row++)
                sum += column[row] * pass->columns[k * order + row];
            for (size_t j = 0; j < rank; j++)
                sum += tails[c * rank + j] * tails[k * rank + j];
            products[c * count + k] = products[k * count + c] = sum;
        }
    }
    asked->has_information =
        program_pull_back_matrix(asked->information, compiled, asked->model.values, self->set.units, products,
                                 asked->row_parameters, products + count * count);
    free(pass->columns);
    return true;
}

static void add_up(const rank_pass *pass, backend_evaluation *asked, size_t tasks) {
    const cpu_rank *self = pass->self;
    for (size_t c = 0; c < pass->constants; c++) {
        for (size_t task = 1; task < tasks; task++)
            pass->totals[c] += pass->totals[task * pass->constants + c];
        pass->totals[c] *= self->kernel->path_factors[c];
        asked->factored &= isfinite(pass->totals[c]) != 0;
    }
    program_pull_back(asked->gradient, self->kernel->compiled, asked->model.values, self->set.units,
                      pass->totals);
}

bool cpu_rank_differentiate(rank_factor *base, backend_evaluation *evaluation, failure *cause) {
    cpu_rank *self = (cpu_rank *)base;
    size_t constants = self->kernel->compiled->constant_count, strips = self->base.order / RANK_STRIP,
           sum_count = round_up(constants * self->factor.lanes, 2 * MOST_LANES),
           threads = (size_t)self->engine.threads;
    bool has_gradient = evaluation->gradient && !evaluation->only_weights;
    size_t tasks = strips + (has_gradient ? (self->base.rank + RANK_STRIP - 1) / RANK_STRIP : 0);
    double *storage = doubles_create(threads * sum_count + self->base.rank + RANK_STRIP + tasks * constants);
    if (!storage)
        return failure_no_memory(cause);
    rank_pass pass = {self, constants, sum_count, strips, storage, .gamma = storage + threads * sum_count};
    pass.ones = pass.gamma + self->base.rank;
    pass.totals = has_gradient ? pass.ones + RANK_STRIP : NULL;
    for (size_t i = 0; i < RANK_STRIP; i++)
        pass.ones[i] = 1;
    cpu_rank_apply(pass.gamma, self, cpu_rank_triangle(self), self->base.rank, self->base.rank,
                   self->base.beta);
    engine_run(&self->engine, (double)self->base.order * (double)self->base.rank * (double)self->base.rank,
               tasks, differentiate_strip, &pass);
    if (has_gradient)
        add_up(&pass, evaluation, tasks);
    bool done = !has_gradient || !evaluation->factored || !evaluation->information ||
                inform(&pass, evaluation, tasks);
    free(storage);
    return done || failure_no_memory(cause);
}
