/* k(X, X) as F F', from a pivoted Cholesky factor on the CPU. For the files of this folder alone.
 *
 * F = k(X, pivots) U, with U upper triangular. With the rows' variances D and M = I + F' D^-1 F:
 *
 *     beta = M^-1 F' D^-1 y,   alpha = D^-1 (y - F beta),   K^-1 = D^-1 - D^-1 F M^-1 F' D^-1
 *
 * What F leaves out is positive semidefinite, and its diagonal is known. So the factor checks itself. */
#ifndef GPFIT_CORE_LOW_RANK_H
#define GPFIT_CORE_LOW_RANK_H

#include "core/solver/engine.h"
#include "kernels/cpu/gram.h"
#include "kernels/cpu/training_set.h"

/* Pivots are taken a block at a time. Where fewer are worth it, the other columns are 0. */
enum { RANK_BLOCK = 48, RANK_STRIP = 96 };

/* An evaluation takes five products of rows * rank^2, so at a quarter of the rows it is a third of a dense
 * one. */
enum { ROWS_FOR_A_COLUMN = 4, LEAST_RANK_TRIED = 240 };

typedef struct {
    cpu_engine engine;
    bound_kernel *kernel;
    training_set set;
    size_t rows, order, most, rank; /* the order is the rows, padded to a strip */
    row_set all, chosen;            /* the pivots, and while they are chosen the candidates after them */
    size_t *pivots;                 /* [most] */
    panels factor;                  /* F, and below it U */
    panels scratch;                 /* [threads][2][RANK_STRIP][most] */
    double *registers;
    double *weights, *left, *alpha, *precision; /* [order]: 1 / D, what F leaves, alpha, K^-1's diagonal */
    double *beta;                               /* [most] */

    /* Once it is solved. */
    gram_matrix turned; /* its rows are F' D^-1/2 */
    panels inverse;     /* M^-1 */
    double mean_diagonal, log_likelihood;
    double deviation,
        loss; /* of the likelihood, in nats: by chance; with the misfit, going by that diagonal */
} low_rank_factor;

/* Release it whatever the result. */
bool low_rank_create(low_rank_factor *self, const solver_engine *owner, const program *compiled,
                     const backend_dataset *data, failure *cause);
void low_rank_release(low_rank_factor *self);

/* The most columns that the plan allows so many rows. */
size_t low_rank_most(const solver_plan *plan, size_t rows);

/* Adds columns until next to nothing is left or there is no more room, and solves. If it `must_hold`, it
 * gives up with FAILURE_REQUEST as soon as it sees that too much would be lost. */
bool low_rank_solve(low_rank_factor *self, const backend_model *model, bool must_hold, failure *cause);

/* The loss, from all of what is left if that is small and a pass over all pairs of rows is cheap. It spoils
 * the precisions. */
double low_rank_measure_loss(low_rank_factor *self);

/* Sets the precisions, and the evaluation's gradient and information if it asks for them. False without
 * memory.
 */
bool low_rank_differentiate(low_rank_factor *self, backend_evaluation *evaluation);

/* ---- Their arithmetic ---- */

pair_block low_rank_pairs(const low_rank_factor *self, const row_set *a, const row_set *b, int worker);
panels low_rank_scratch(const low_rank_factor *self, int worker, size_t which);

/* c[rows][columns] -= a b', over `depth` columns of each, for at most a strip of rows. */
void low_rank_subtract(const low_rank_factor *self, panels c, panels a, panels b, size_t rows, size_t columns,
                       size_t depth);

/* out[rows] = matrix[rows][columns] vector */
void low_rank_apply(double *out, const low_rank_factor *self, panels matrix, size_t rows, size_t columns,
                    const double *vector);

static inline panels low_rank_triangle(const low_rank_factor *self) {
    return panels_from(self->factor, self->order, 0);
}

backend_posterior *low_rank_posterior_create(backend *engine, const program *compiled,
                                             const backend_dataset *data, const backend_model *model,
                                             failure *cause);
bool low_rank_posterior_extend(backend_posterior *posterior, const backend_dataset *data,
                               const backend_model *model, failure *cause);
bool low_rank_posterior_predict(backend_posterior *posterior, const posterior_query *query, failure *cause);
bool low_rank_posterior_weights(backend_posterior *posterior, double *alpha, double *inverse_diagonal,
                                failure *cause);
bool low_rank_posterior_inverse_block(backend_posterior *posterior, const size_t *rows, size_t count,
                                      double *block, failure *cause);
void low_rank_posterior_free(backend_posterior *posterior);
bool low_rank_estimate_loss(backend_posterior *posterior, double *loss, failure *cause);

#endif
