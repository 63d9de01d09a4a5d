#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/solver/low_rank.h"
#include "core/solver/row_sets.h"
#include "kernels/dense.h"
#include "kernels/machine.h"

enum { CANDIDATES = 2 * RANK_BLOCK, MOST_ROWS_BOUNDED = 30000 };

/* With E what is left, the exact log likelihood exceeds this one by about (alpha' E alpha - trace of D^-1 E)
 * / 2. Under the model that has the mean 0, and the variance half the trace of (D^-1 E)^2. A pivot takes that
 * trace's share of the first one, on average, so the latest block tells the deviation. */
static const double SMALL_TRACE = 1, SMALL_DEVIATION = 0.03;
static const double MOST_LOSS_ON_THE_WAY = 1; /* where a misfit adds to it, and so an optimum is far */

/* Below these, a pivot would be mostly rounding: of the largest in its block; of the kernel's variance. */
static const double LEAST_OF_BLOCK = 1e-7, LEAST_OF_VARIANCE = 2e-14;

size_t low_rank_most(const solver_plan *plan, size_t rows) {
    size_t most = plan->inducing ? smaller(plan->inducing, 2 * rows) : rows / ROWS_FOR_A_COLUMN;
    return plan->inducing || most >= LEAST_RANK_TRIED ? round_up(most, RANK_BLOCK) : 0;
}

bool low_rank_create(low_rank_factor *self, const solver_engine *owner, const program *compiled,
                     const backend_dataset *data, failure *cause) {
    int threads = host_threads(owner->exact);
    size_t order = round_up(data->rows, RANK_STRIP), most = low_rank_most(&owner->sizes, data->rows);
    *self = (low_rank_factor){
        {cpu_routines_choose(cause), .threads = threads}, .rows = data->rows, .order = order, .most = most};
    if (!self->engine.routines ||
        !machine_check_memory(2 * (double)(order + 3 * most) * (double)most * sizeof(double),
                              "a factor of that rank", cause))
        return false;
    size_t lanes = self->engine.routines->lanes, stride = row_set_stride(most + CANDIDATES);
    if (!(self->engine.pool = pool_create(threads)) ||
        !(self->kernel = bound_kernel_create(compiled, lanes)) ||
        !training_set_init(&self->set, compiled->input_count, data))
        return failure_no_memory(cause);
    self->all = self->set.rows;
    self->all.tables = doubles_create(2 * self->kernel->table_count * self->all.stride);
    self->chosen = (row_set){most + CANDIDATES, stride, doubles_create(compiled->input_count * stride),
                             doubles_create(2 * self->kernel->table_count * stride)};
    self->pivots = calloc(most + CANDIDATES, sizeof *self->pivots);
    self->factor = panels_create(order + round_up(most, RANK_STRIP), most, lanes);
    self->scratch = panels_create(2 * (size_t)threads * RANK_STRIP, larger(most, RANK_STRIP), lanes);
    self->registers = doubles_create(bound_kernel_registers(self->kernel, lanes) * (size_t)threads);
    if (!self->all.tables || !self->chosen.inputs || !self->chosen.tables || !self->pivots ||
        !self->factor.data || !self->scratch.data || !self->registers ||
        !(self->weights = doubles_create(4 * order + most)))
        return failure_no_memory(cause);
    self->left = self->weights + order;
    self->alpha = self->left + order;
    self->precision = self->alpha + order;
    self->beta = self->precision + order;
    return true;
}

static void forget_solution(low_rank_factor *self) {
    gram_release(&self->turned);
    free(self->inverse.data);
    self->turned = (gram_matrix){0};
    self->inverse.data = NULL;
}

void low_rank_release(low_rank_factor *self) {
    forget_solution(self);
    pool_free(self->engine.pool);
    bound_kernel_free(self->kernel);
    training_set_release(&self->set);
    void *blocks[] = {self->all.tables,  self->chosen.inputs, self->chosen.tables, self->pivots,
                      self->factor.data, self->scratch.data,  self->registers,     self->weights};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        free(blocks[i]);
    *self = (low_rank_factor){0};
}

pair_block low_rank_pairs(const low_rank_factor *self, const row_set *a, const row_set *b, int worker) {
    size_t each = bound_kernel_registers(self->kernel, self->factor.lanes);
    return (pair_block){self->kernel, a, b, .component = ALL_COMPONENTS,
                        .registers = self->registers + (size_t)worker * each};
}

panels low_rank_scratch(const low_rank_factor *self, int worker, size_t which) {
    return panels_from(self->scratch, (2 * (size_t)worker + which) * RANK_STRIP, 0);
}

void low_rank_subtract(const low_rank_factor *self, panels c, panels a, panels b, size_t rows, size_t columns,
                       size_t depth) {
    for (size_t column = 0; column < columns; column += RANK_STRIP)
        engine_subtract_product(&self->engine,
                                (panel_product){panels_from(c, 0, column), a, panels_from(b, column, 0), rows,
                                                smaller(RANK_STRIP, columns - column), 0, depth, DENSE, DENSE,
                                                DENSE});
}

void low_rank_apply(double *out, const low_rank_factor *self, panels matrix, size_t rows, size_t columns,
                    const double *vector) {
    for (size_t row = 0; row < rows; row += matrix.lanes) {
        _Alignas(64) double sums[MOST_LANES];
        self->engine.routines->dot(sums, panels_at(matrix, row, 0), vector, 0, columns);
        memcpy(out + row, sums, matrix.lanes * sizeof *sums);
    }
}

static void begin_strip(void *context, size_t strip, int worker) {
    low_rank_factor *self = context;
    panels out = low_rank_scratch(self, worker, 0);
    pair_block own = low_rank_pairs(self, &self->all, &self->all, worker);
    own.rows = own.columns = out.lanes;
    for (size_t row = strip * RANK_STRIP; row < smaller((strip + 1) * RANK_STRIP, self->rows);
         row += out.lanes) {
        own.row = own.column = row;
        self->engine.routines->forward(out, &own);
        for (size_t i = 0; i < out.lanes; i++)
            self->left[row + i] = *panels_at(out, i, i);
    }
}

static void set_chosen(low_rank_factor *self, size_t position, size_t row) {
    self->pivots[position] = row;
    for (size_t k = 0; k < self->kernel->compiled->input_count; k++)
        self->chosen.inputs[k * self->chosen.stride + position] =
            self->all.inputs[k * self->all.stride + row];
    for (size_t k = 0; k < 2 * self->kernel->table_count; k++)
        self->chosen.tables[k * self->chosen.stride + position] =
            self->all.tables[k * self->all.stride + row];
}

static double trace_left(const low_rank_factor *self) {
    double trace = 0;
    for (size_t row = 0; row < self->rows; row++)
        trace += self->left[row] > 0 ? self->left[row] * self->weights[row] : 0;
    return trace;
}

/* At even steps of the trace that is left, so that they go where most of it is. */
static void draw_candidates(low_rank_factor *self, double trace) {
    double passed = 0;
    for (size_t k = 0, row = 0; k < CANDIDATES; k++) {
        for (; row < self->rows && passed <= ((double)k + 0.5) * trace / CANDIDATES; row++)
            passed += fmax(self->left[row], 0) * self->weights[row];
        set_chosen(self, self->rank + k, self->rows <= CANDIDATES && k < self->rows ? k : larger(row, 1) - 1);
    }
}

typedef struct {
    low_rank_factor *self;
    panels at_pivots; /* F at the candidates, and then at the new pivots */
    panels undo;      /* minus the inverse of their own factor */
    double *covariance;
} rank_step;

static void gather_factor(const rank_step *step, size_t count) {
    const low_rank_factor *self = step->self;
    for (size_t k = 0, lanes = self->factor.lanes; k < count; k++) {
        const double *from = panels_at(self->factor, self->pivots[self->rank + k], 0);
        double *to = panels_at(step->at_pivots, k, 0);
        for (size_t j = 0; j < self->rank; j++)
            to[j * lanes] = from[j * lanes];
    }
}

/* Leaves their number in *taken. */
static bool choose_pivots(const rank_step *step, size_t *taken, double least, failure *cause) {
    low_rank_factor *self = step->self;
    panels block = low_rank_scratch(self, 0, 0);
    pair_block among = low_rank_pairs(self, &self->chosen, &self->chosen, 0);
    among.row = among.column = self->rank;
    among.rows = among.columns = CANDIDATES;
    gather_factor(step, CANDIDATES);
    self->engine.routines->forward(block, &among);
    low_rank_subtract(self, block, step->at_pivots, step->at_pivots, CANDIDATES, CANDIDATES, self->rank);
    size_t order[CANDIDATES], rows[CANDIDATES];
    double *lower = step->covariance;
    for (size_t i = 0; i < CANDIDATES; i++) {
        for (size_t j = 0; j < CANDIDATES; j++)
            lower[i * CANDIDATES + j] = *panels_at(block, i, j);
        least = fmax(least, LEAST_OF_BLOCK * lower[i * CANDIDATES + i]);
        rows[i] = self->pivots[self->rank + i];
    }
    *taken = RANK_BLOCK;
    if (!dense_factor_pivoted(lower, CANDIDATES, least, order, taken, cause))
        return false;
    panels_clear(step->undo, RANK_BLOCK, RANK_BLOCK);
    for (size_t i = 0; i < *taken; i++) {
        set_chosen(self, self->rank + i, rows[order[i]]);
        for (size_t j = 0; j <= i; j++) {
            double sum = i == j ? -1 : 0;
            for (size_t k = j; k < i; k++)
                sum -= lower[i * CANDIDATES + k] * *panels_at(step->undo, k, j);
            *panels_at(step->undo, i, j) = sum / lower[i * CANDIDATES + i];
        }
    }
    gather_factor(step, RANK_BLOCK);
    return true;
}

/* U grows as F does, from the identity in place of the kernel. */
static void extend_strip(void *context, size_t strip, int worker) {
    const rank_step *step = context;
    low_rank_factor *self = step->self;
    size_t first = strip * RANK_STRIP, lanes = self->factor.lanes;
    panels block = low_rank_scratch(self, worker, 0), added = panels_from(self->factor, first, self->rank);
    panels_clear(block, RANK_STRIP, RANK_BLOCK);
    panels_clear(added, RANK_STRIP, RANK_BLOCK);
    if (first < self->order) {
        pair_block pairs = low_rank_pairs(self, &self->all, &self->chosen, worker);
        pairs.row = first;
        pairs.rows = smaller(RANK_STRIP, round_up(self->rows, lanes) - first);
        pairs.column = self->rank;
        pairs.columns = RANK_BLOCK;
        self->engine.routines->forward(block, &pairs);
    } else if (first - self->order + RANK_STRIP > self->rank) {
        size_t own = self->rank - (first - self->order);
        panels_clear(panels_from(self->factor, first + own, 0), RANK_STRIP - own, self->rank);
        for (size_t i = 0; i < RANK_BLOCK; i++)
            *panels_at(block, own + i, i) = 1;
    }
    low_rank_subtract(self, block, panels_from(self->factor, first, 0), step->at_pivots, RANK_STRIP,
                      RANK_BLOCK, self->rank);
    low_rank_subtract(self, added, block, step->undo, RANK_STRIP, RANK_BLOCK, RANK_BLOCK);
    double squares[RANK_STRIP];
    low_rank_apply(squares, self, added, RANK_STRIP, RANK_BLOCK, NULL);
    for (size_t i = 0; first < self->order && i < RANK_STRIP; i++)
        self->left[first + i] -= squares[i];
}

/* Later blocks gain less than earlier ones, so the latest one's rate is the best that can be hoped for. */
static bool is_hopeless(const low_rank_factor *self, double earlier, double trace) {
    return log(trace / SMALL_TRACE) * RANK_BLOCK > log(earlier / trace) * (double)(self->most - self->rank);
}

static bool find_columns(low_rank_factor *self, double least, bool must_hold, failure *cause) {
    size_t lanes = self->factor.lanes, taken = 1;
    rank_step step = {self, panels_create(CANDIDATES, self->most, lanes),
                      panels_create(RANK_BLOCK, RANK_BLOCK, lanes),
                      doubles_create((size_t)CANDIDATES * CANDIDATES)};
    bool done = (step.at_pivots.data && step.undo.data && step.covariance) || failure_no_memory(cause);
    double trace = trace_left(self);
    self->deviation = INFINITY;
    for (self->rank = 0; done && taken > 0 && self->rank < self->most &&
                         (self->deviation > SMALL_DEVIATION || trace > SMALL_TRACE);) {
        draw_candidates(self, trace);
        if (!(done = choose_pivots(&step, &taken, least, cause)))
            break;
        engine_run(&self->engine,
                   (double)self->order * RANK_BLOCK * ((double)self->rank + self->kernel->operations),
                   (self->order + self->rank) / RANK_STRIP + 1, extend_strip, &step);
        self->rank += RANK_BLOCK;
        double earlier = trace;
        trace = trace_left(self);
        self->deviation = sqrt(trace * fmin(trace, fmax(earlier - trace, 0) / fmax((double)taken, 1)) / 2);
        if (must_hold && trace > SMALL_TRACE && is_hopeless(self, earlier, trace))
            done = failure_set(cause, FAILURE_REQUEST, "the kernel's matrix has no low rank");
    }
    free(step.at_pivots.data);
    free(step.undo.data);
    free(step.covariance);
    return done;
}

static void turn_strip(void *context, size_t strip, int worker) {
    (void)worker;
    const low_rank_factor *self = context;
    size_t lanes = self->factor.lanes;
    for (size_t row = strip * RANK_STRIP; row < (strip + 1) * RANK_STRIP; row++) {
        const double *from = panels_at(self->factor, row, 0);
        double scale = sqrt(self->weights[row]);
        for (size_t column = 0; column < self->rank; column += lanes) {
            double *to = panels_at(self->turned.rows, column, row);
            for (size_t i = 0; i < lanes; i++)
                to[i] = scale * from[(column + i) * lanes];
        }
    }
}

/* matrix[2][rank][rank] and order[rank] are scratch. */
static bool solve_core(low_rank_factor *self, const backend_model *model, double *matrix, size_t *order,
                       failure *cause) {
    size_t rank = self->rank, found = rank;
    engine_run(&self->engine, 10 * (double)self->order * (double)rank, self->order / RANK_STRIP, turn_strip,
               self);
    gram_finish(matrix, &self->turned, -1, NULL, NULL);
    for (size_t i = 0; i < rank; i++)
        matrix[i * rank + i] += 1;
    for (size_t row = 0; row < self->rows; row++)
        self->alpha[row] = model->residual[row] * sqrt(self->weights[row]);
    low_rank_apply(self->beta, self, self->turned.rows, rank, self->order, self->alpha);
    double *lower = memcpy(matrix + rank * rank, matrix, rank * rank * sizeof *matrix), sum = 0, misfit = 0;
    if (!dense_factor_pivoted(lower, rank, 0, order, &found, cause) ||
        !dense_invert(matrix, self->beta, rank, cause))
        return false;
    for (size_t i = 0; i < rank; i++) {
        sum += (i < found ? 2 * log(lower[i * rank + i]) : NAN) + self->beta[i] * self->beta[i];
        for (size_t j = 0; j < rank; j++)
            *panels_at(self->inverse, i, j) = matrix[i * rank + j];
    }
    low_rank_apply(self->alpha, self, self->factor, self->order, rank, self->beta);
    for (size_t row = 0; row < self->order; row++) {
        double miss = row < self->rows ? model->residual[row] - self->alpha[row] : 0;
        self->alpha[row] = miss * self->weights[row];
        sum += row < self->rows ? miss * self->alpha[row] + log(2 * M_PI * model->variance[row]) : 0;
        misfit += fmax(self->left[row], 0) * self->alpha[row] * self->alpha[row];
    }
    self->log_likelihood = -sum / 2;
    double trace = trace_left(self);
    self->loss = trace > SMALL_TRACE ? fmax(trace, misfit) / 2 : self->deviation + fabs(misfit - trace) / 2;
    return isfinite(sum) || failure_set(cause, FAILURE_NOT_FACTORED, "the likelihood is not finite");
}

bool low_rank_solve(low_rank_factor *self, const backend_model *model, bool must_hold, failure *cause) {
    forget_solution(self);
    bound_kernel_set(self->kernel, model->values, self->set.units, self->set.ranges);
    for (size_t table = 0; table < self->kernel->table_count; table++)
        row_set_tabulate(&self->all, table, self->kernel, self->set.ranges, self->engine.routines);
    engine_run(&self->engine, 8 * (double)self->order * self->kernel->operations, self->order / RANK_STRIP,
               begin_strip, self);
    double prior = 0, noise = 0;
    bool has_noise = true;
    for (size_t row = 0; row < self->rows; row++) {
        self->weights[row] = 1 / model->variance[row];
        has_noise &= model->variance[row] > 0;
        prior += self->left[row] / (double)self->rows;
        noise += model->variance[row] / (double)self->rows;
    }
    self->mean_diagonal = prior + noise;
    if (!has_noise || !isfinite(trace_left(self) + prior))
        return failure_set(cause, FAILURE_NOT_FACTORED, "the covariance matrix is not positive definite");
    if (!find_columns(self, LEAST_OF_VARIANCE * prior, must_hold, cause) ||
        !gram_init(&self->turned, &self->engine, self->rank, self->order, cause))
        return false;
    self->inverse = panels_create(self->rank, self->rank, self->factor.lanes);
    double *matrix = doubles_create(2 * self->rank * self->rank);
    size_t *order = calloc(self->rank + 1, sizeof *order);
    bool done = ((self->inverse.data && matrix && order) || failure_no_memory(cause)) &&
                solve_core(self, model, matrix, order, cause);
    free(matrix);
    free(order);
    return done && (!must_hold || (self->loss < MOST_LOSS_ON_THE_WAY && self->deviation <= SMALL_DEVIATION) ||
                    failure_set(cause, FAILURE_REQUEST, "a low rank loses too much"));
}

/* Leaves in each row's precision its part of alpha' k(X, X) alpha. */
static void square_strip(void *context, size_t strip, int worker) {
    low_rank_factor *self = context;
    panels block = low_rank_scratch(self, worker, 0);
    pair_block pairs = low_rank_pairs(self, &self->all, &self->all, worker);
    pairs.row = strip * RANK_STRIP;
    pairs.rows = smaller(RANK_STRIP, round_up(self->rows, block.lanes) - pairs.row);
    double *parts = memset(self->precision + pairs.row, 0, RANK_STRIP * sizeof *parts), sums[RANK_STRIP];
    for (; pairs.column <= pairs.row; pairs.column += RANK_STRIP) {
        pairs.columns = pairs.column < pairs.row ? RANK_STRIP : pairs.rows;
        self->engine.routines->forward(block, &pairs);
        low_rank_apply(sums, self, block, pairs.rows, pairs.columns, self->alpha + pairs.column);
        for (size_t i = 0; i < pairs.rows; i++)
            parts[i] += (pairs.column < pairs.row ? 2 : 1) * sums[i] * self->alpha[pairs.row + i];
    }
}

double low_rank_measure_loss(low_rank_factor *self) {
    double order = (double)self->order, square = 0, trace = trace_left(self);
    if (self->rows > MOST_ROWS_BOUNDED || trace > SMALL_TRACE)
        return self->loss;
    engine_run(&self->engine, order * order * self->kernel->operations, self->order / RANK_STRIP,
               square_strip, self);
    for (size_t row = 0; row < self->rows; row++)
        square += self->precision[row];
    for (size_t i = 0; i < self->rank; i++)
        square -= self->beta[i] * self->beta[i];
    return self->deviation + fabs(square - trace) / 2;
}
