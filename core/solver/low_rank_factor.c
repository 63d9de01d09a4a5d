/* Which pivots a low-rank factor takes, when it has enough, and what it then loses. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/solver/low_rank.h"
#include "kernels/dense.h"

enum { MOST_ROWS_BOUNDED = 30000 };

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

void low_rank_release(low_rank_factor *self) {
    if (self->arithmetic)
        self->side->operations->rank->free(self->arithmetic);
    self->arithmetic = NULL;
}

/* The latest rank stands for the next. Each block of pivots waits for its candidates and for what it leaves.
 */
static bool choose_side(low_rank_factor *self, failure *cause) {
    size_t most = low_rank_most(&self->owner->sizes, self->data.rows);
    double rows = (double)self->data.rows,
           rank = (double)(self->arithmetic ? self->arithmetic->rank : smaller(most, LEAST_RANK_TRIED)),
           blocks = rank / RANK_BLOCK;
    backend *side = backend_side(self->owner->exact, (solver_work){self->compiled, true, rows * rank,
                                                                   RANK_PRODUCTS * rows * rank * rank,
                                                                   4 * (blocks + 3), rows * (blocks + 6)});
    if (self->arithmetic && side == self->side)
        return true;
    low_rank_release(self);
    self->side = side;
    self->arithmetic = side->operations->rank->create(side, self->compiled, &self->data, most, cause);
    return self->arithmetic != NULL;
}

static double trace_left(const rank_factor *factor) {
    double trace = 0;
    for (size_t row = 0; row < factor->rows; row++)
        trace += factor->left[row] > 0 ? factor->left[row] * factor->weights[row] : 0;
    return trace;
}

/* At even steps of the trace that is left, so that they go where most of it is. */
static void draw_candidates(rank_factor *factor, double trace) {
    double passed = 0;
    for (size_t k = 0, row = 0; k < RANK_CANDIDATES; k++) {
        for (; row < factor->rows && passed <= ((double)k + 0.5) * trace / RANK_CANDIDATES; row++)
            passed += fmax(factor->left[row], 0) * factor->weights[row];
        factor->pivots[factor->rank + k] =
            factor->rows <= RANK_CANDIDATES && k < factor->rows ? k : larger(row, 1) - 1;
    }
}

typedef struct {
    double lower[RANK_CANDIDATES]
                [RANK_CANDIDATES]; /* the candidates' covariance, and then the pivots' factor */
    double inverse[RANK_BLOCK][RANK_BLOCK];
    size_t taken;
} rank_step;

/* Moves the best candidates to the front. */
static bool choose_pivots(rank_step *step, rank_factor *factor, double least, failure *cause) {
    size_t order[RANK_CANDIDATES], rows[RANK_CANDIDATES];
    memcpy(rows, factor->pivots + factor->rank, sizeof rows);
    for (size_t i = 0; i < RANK_CANDIDATES; i++)
        least = fmax(least, LEAST_OF_BLOCK * step->lower[i][i]);
    step->taken = RANK_BLOCK;
    if (!dense_factor_pivoted((double *)step->lower, RANK_CANDIDATES, least, order, &step->taken, cause))
        return false;
    memset(step->inverse, 0, sizeof step->inverse);
    for (size_t i = 0; i < step->taken; i++) {
        factor->pivots[factor->rank + i] = rows[order[i]];
        for (size_t j = 0; j <= i; j++) {
            double sum = i == j;
            for (size_t k = j; k < i; k++)
                sum -= step->lower[i][k] * step->inverse[k][j];
            step->inverse[i][j] = sum / step->lower[i][i];
        }
    }
    return true;
}

/* Later blocks gain less than earlier ones, so the latest one's rate is the best that can be hoped for. */
static bool is_hopeless(const rank_factor *factor, double earlier, double trace) {
    return log(trace / SMALL_TRACE) * RANK_BLOCK >
           log(earlier / trace) * (double)(factor->most - factor->rank);
}

static bool find_columns(low_rank_factor *self, double least, bool must_hold, failure *cause) {
    rank_factor *factor = self->arithmetic;
    rank_step *step = malloc(sizeof *step);
    if (!step)
        return failure_no_memory(cause);
    bool done = true;
    double trace = trace_left(factor);
    self->deviation = INFINITY;
    for (step->taken = 1; done && step->taken > 0 && factor->rank < factor->most &&
                          (self->deviation > SMALL_DEVIATION || trace > SMALL_TRACE);) {
        draw_candidates(factor, trace);
        if (!(done = RANK_CALL(self, covary, (double *)step->lower, cause) &&
                     choose_pivots(step, factor, least, cause) &&
                     RANK_CALL(self, extend, (double *)step->inverse, cause)))
            break;
        double earlier = trace;
        trace = trace_left(factor);
        self->deviation =
            sqrt(trace * fmin(trace, fmax(earlier - trace, 0) / fmax((double)step->taken, 1)) / 2);
        if (must_hold && trace > SMALL_TRACE && is_hopeless(factor, earlier, trace))
            done = failure_set(cause, FAILURE_REQUEST, "the kernel's matrix has no low rank");
    }
    free(step);
    return done;
}

static bool find_likelihood(low_rank_factor *self, const backend_model *model, failure *cause) {
    rank_factor *factor = self->arithmetic;
    double sum, misfit = 0;
    if (!RANK_CALL(self, solve, model->residual, &sum, cause))
        return false;
    for (size_t i = 0; i < factor->rank; i++)
        sum += factor->beta[i] * factor->beta[i];
    for (size_t row = 0; row < factor->rows; row++) {
        double miss = model->residual[row] - factor->alpha[row],
               alpha = factor->alpha[row] = miss * factor->weights[row];
        sum += miss * alpha + log(2 * M_PI * model->variance[row]);
        misfit += fmax(factor->left[row], 0) * alpha * alpha;
    }

    self->log_likelihood = -sum / 2;
    double trace = trace_left(factor);
    self->loss = trace > SMALL_TRACE ? fmax(trace, misfit) / 2 : self->deviation + fabs(misfit - trace) / 2;
    return isfinite(sum) || failure_set(cause, FAILURE_NOT_FACTORED, "the likelihood is not finite");
}

static bool solve_once(low_rank_factor *self, const backend_model *model, bool must_hold, failure *cause) {
    if (!choose_side(self, cause) || !RANK_CALL(self, begin, model->values, cause))
        return false;
    rank_factor *factor = self->arithmetic;
    double prior = 0, noise = 0;
    bool has_noise = true;
    for (size_t row = 0; row < factor->rows; row++) {
        factor->weights[row] = 1 / model->variance[row];
        has_noise &= model->variance[row] > 0;
        prior += factor->left[row] / (double)factor->rows;
        noise += model->variance[row] / (double)factor->rows;
    }
    self->mean_diagonal = prior + noise;
    if (!has_noise || !isfinite(trace_left(factor) + prior))
        return failure_set(cause, FAILURE_NOT_FACTORED, "the covariance matrix is not positive definite");
    return find_columns(self, LEAST_OF_VARIANCE * prior, must_hold, cause) &&
           find_likelihood(self, model, cause) &&
           (!must_hold || (self->loss < MOST_LOSS_ON_THE_WAY && self->deviation <= SMALL_DEVIATION) ||
            failure_set(cause, FAILURE_REQUEST, "a low rank loses too much"));
}

bool low_rank_solve(low_rank_factor *self, const backend_model *model, bool must_hold, failure *cause) {
    return solve_once(self, model, must_hold, cause) ||
           (backend_forgives(self->owner->exact, self->side, cause) &&
            solve_once(self, model, must_hold, cause));
}

bool low_rank_recover(low_rank_factor *self, const backend_model *model, failure *cause) {
    low_rank_factor fresh = {self->owner, self->compiled, .data = self->data};
    bool done =
        backend_forgives(self->owner->exact, self->side, cause) && solve_once(&fresh, model, false, cause);
    low_rank_release(done ? self : &fresh);
    if (done)
        *self = fresh;
    return done;
}

bool low_rank_measure_loss(low_rank_factor *self, const backend_model *model, double *loss, failure *cause) {
    *loss = self->loss;
    if (self->data.rows > MOST_ROWS_BOUNDED || trace_left(self->arithmetic) > SMALL_TRACE)
        return true;
    double square;
    if (!ON_FACTOR(self, model, square, &square))
        return false;
    const rank_factor *factor = self->arithmetic;
    for (size_t i = 0; i < factor->rank; i++)
        square -= factor->beta[i] * factor->beta[i];
    *loss = self->deviation + fabs(square - trace_left(factor)) / 2;
    return true;
}
