/* With gamma = U beta, the likelihood's gradient by k(X, pivots) is (alpha beta' - D^-1 F M^-1) U', and that
 * by k(pivots, pivots) is U (I - M^-1 - beta beta') U' / 2. A column of the information's V is
 *
 *     dk(X, pivots) gamma + F U' (dk(pivots, X) alpha - dk(pivots, pivots) gamma) */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/solver/low_rank.h"

typedef struct {
    low_rank_factor *self;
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
    const low_rank_factor *self = pass->self;
    bool is_pivots = task >= pass->strips;
    pair_block pairs = low_rank_pairs(self, is_pivots ? &self->chosen : &self->all, &self->chosen, worker);
    pairs.row = (is_pivots ? task - pass->strips : task) * RANK_STRIP;
    pairs.rows =
        smaller(RANK_STRIP, (is_pivots ? self->rank : round_up(self->rows, self->factor.lanes)) - pairs.row);
    return pairs;
}

/* From -F M^-1, or -U M^-1, to minus the gradient without its last U'. */
static void weigh_strip(panels product, const rank_pass *pass, panels own, const pair_block *pairs,
                        bool is_pivots) {
    low_rank_factor *self = pass->self;
    size_t lanes = product.lanes;
    for (size_t i = 0; i < pairs->rows; i++) {
        size_t row = pairs->row + i;
        double *cells = panels_at(product, i, 0), explained = 0;
        const double *factor = panels_at(own, i, 0);
        for (size_t j = 0; is_pivots && j < self->rank; j++)
            cells[j * lanes] = (pass->gamma[row] * self->beta[j] - factor[j * lanes] - cells[j * lanes]) / 2;
        if (is_pivots)
            continue;
        double weight = self->weights[row], alpha = self->alpha[row];
        for (size_t j = 0; j < self->rank; j++) {
            explained -= cells[j * lanes] * factor[j * lanes];
            cells[j * lanes] = -weight * cells[j * lanes] - alpha * self->beta[j];
        }
        self->precision[row] = weight * (1 - weight * explained);
    }
}

static void differentiate_strip(void *context, size_t task, int worker) {
    const rank_pass *pass = context;
    const low_rank_factor *self = pass->self;
    pair_block pairs = pairs_of(pass, task, worker);
    panels own = panels_from(self->factor, task * RANK_STRIP, 0), product = low_rank_scratch(self, worker, 0),
           weights = low_rank_scratch(self, worker, 1);
    panels_clear(product, pairs.rows, self->rank);
    low_rank_subtract(self, product, own, self->inverse, pairs.rows, self->rank, self->rank);
    weigh_strip(product, pass, own, &pairs, task >= pass->strips);
    if (!pass->totals)
        return;
    panels_clear(weights, pairs.rows, self->rank);
    for (size_t column = 0; column < self->rank; column += RANK_BLOCK)
        low_rank_subtract(self, panels_from(weights, 0, column), panels_from(product, 0, column),
                          panels_from(low_rank_triangle(self), column, column), pairs.rows, RANK_BLOCK,
                          self->rank - column);
    double *sums = memset(pass->sums + (size_t)worker * pass->sum_count, 0, pass->sum_count * sizeof(double));
    contract(sums, pass, pairs, weights, self->rank, NULL);
    for (size_t i = 0; i < pass->constants * own.lanes; i++)
        pass->totals[task * pass->constants + i / own.lanes] += sums[i];
}

/* The pivots' rows take the negative of their part. */
static void direct_strip(void *context, size_t task, int worker) {
    const rank_pass *pass = context;
    const low_rank_factor *self = pass->self;
    pair_block pairs = pairs_of(pass, task, worker);
    panels weights = low_rank_scratch(self, worker, 0);
    size_t lanes = weights.lanes, end = pairs.row + pairs.rows;
    double *sums = pass->sums + (size_t)worker * pass->sum_count;
    for (pairs.rows = lanes; pairs.row < end; pairs.row += lanes) {
        memset(sums, 0, pass->sum_count * sizeof *sums);
        if (task >= pass->strips) {
            pair_block with_rows = pairs;
            with_rows.b = &self->all;
            contract(sums, pass, with_rows, weights, round_up(self->rows, lanes), self->alpha);
            for (size_t i = 0; i < pass->sum_count; i++)
                sums[i] = -sums[i];
        }
        contract(sums, pass, pairs, weights, self->rank, pass->gamma);
        for (size_t c = 0; c < pass->constants; c++) {
            double *out =
                task < pass->strips ? pass->columns + c * self->order : pass->at_pivots + c * self->rank;
            for (size_t i = 0; self->kernel->compiled->constants[c].is_free && i < lanes; i++)
                out[pairs.row + i] = self->kernel->path_factors[c] * sums[c * lanes + i];
        }
    }
}

/* Turns a column v of V into (D^-1/2 (v - F b), b) with b = M^-1 F' D^-1 v, whose products are V' K^-1 V's.
 * scratch[order + rank] */
static void whiten_column(double *column, double *tail, const low_rank_factor *self, double *scratch) {
    for (size_t row = 0; row < self->order; row++)
        column[row] *= sqrt(self->weights[row]);
    low_rank_apply(scratch, self, self->turned.rows, self->rank, self->order, column);
    low_rank_apply(tail, self, self->inverse, self->rank, self->rank, scratch);
    low_rank_apply(scratch, self, self->factor, self->order, self->rank, tail);
    for (size_t row = 0; row < self->order; row++)
        column[row] -= sqrt(self->weights[row]) * scratch[row];
}

static void finish_column(double *column, const rank_pass *pass, const backend_evaluation *asked, size_t c,
                          double *scratch) {
    const low_rank_factor *self = pass->self;
    if (c >= pass->constants) {
        const double *slopes = asked->row_slopes + (c - pass->constants);
        for (size_t row = 0, extra = asked->row_parameters; row < self->rows; row++)
            column[row] = slopes[2 * row * extra] + slopes[(2 * row + 1) * extra] * self->alpha[row];
        return;
    }
    double *turned = memset(scratch + self->order, 0, self->rank * sizeof *scratch);
    for (size_t i = 0; i < self->rank; i++)
        for (size_t j = i; j < self->rank; j++)
            turned[j] += *panels_at(low_rank_triangle(self), i, j) * pass->at_pivots[c * self->rank + i];
    low_rank_apply(scratch, self, self->factor, self->order, self->rank, turned);
    for (size_t row = 0; row < self->rows; row++)
        column[row] -= scratch[row];
}

static bool inform(rank_pass *pass, backend_evaluation *asked, size_t tasks) {
    const low_rank_factor *self = pass->self;
    const program *compiled = self->kernel->compiled;
    size_t count = pass->constants + asked->row_parameters, order = self->order, rank = self->rank;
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
    const low_rank_factor *self = pass->self;
    for (size_t c = 0; c < pass->constants; c++) {
        for (size_t task = 1; task < tasks; task++)
            pass->totals[c] += pass->totals[task * pass->constants + c];
        pass->totals[c] *= self->kernel->path_factors[c];
        asked->factored &= isfinite(pass->totals[c]) != 0;
    }
    program_pull_back(asked->gradient, self->kernel->compiled, asked->model.values, self->set.units,
                      pass->totals);
}

bool low_rank_differentiate(low_rank_factor *self, backend_evaluation *evaluation) {
    size_t constants = self->kernel->compiled->constant_count, strips = self->order / RANK_STRIP,
           sum_count = round_up(constants * self->factor.lanes, 2 * MOST_LANES),
           threads = (size_t)self->engine.threads;
    bool has_gradient = evaluation->gradient && !evaluation->only_weights;
    size_t tasks = strips + (has_gradient ? (self->rank + RANK_STRIP - 1) / RANK_STRIP : 0);
    double *storage = doubles_create(threads * sum_count + self->rank + RANK_STRIP + tasks * constants);
    if (!storage)
        return false;
    rank_pass pass = {self, constants, sum_count, strips, storage, .gamma = storage + threads * sum_count};
    pass.ones = pass.gamma + self->rank;
    pass.totals = has_gradient ? pass.ones + RANK_STRIP : NULL;
    for (size_t i = 0; i < RANK_STRIP; i++)
        pass.ones[i] = 1;
    low_rank_apply(pass.gamma, self, low_rank_triangle(self), self->rank, self->rank, self->beta);
    engine_run(&self->engine, (double)self->order * (double)self->rank * (double)self->rank, tasks,
               differentiate_strip, &pass);
    if (has_gradient)
        add_up(&pass, evaluation, tasks);
    bool done = !has_gradient || !evaluation->factored || !evaluation->information ||
                inform(&pass, evaluation, tasks);
    free(storage);
    return done;
}
