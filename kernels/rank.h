/* A back end's arithmetic for k(X, X) as F F'. core/solver/low_rank_factor.c chooses the pivots.
 *
 * F = k(X, pivots) U, with U upper triangular. With the rows' variances D and M = I + F' D^-1 F:
 *
 *     beta = M^-1 F' D^-1 y,   alpha = D^-1 (y - F beta),   K^-1 = D^-1 - D^-1 F M^-1 F' D^-1
 *
 * With gamma = U beta, the likelihood's gradient by k(X, pivots) is (alpha beta' - D^-1 F M^-1) U', and that
 * by k(pivots, pivots) is U (I - M^-1 - beta beta') U' / 2. U may be huge, so it is applied last. A column of
 * the information's V is
 *
 *     dk(X, pivots) gamma + F U' (dk(pivots, X) alpha - dk(pivots, pivots) gamma)
 *
 * With b = M^-1 F' D^-1 v, the products of the vectors (D^-1/2 (v - F b), b) are those of V' K^-1 V. */
#ifndef GPFIT_KERNELS_RANK_H
#define GPFIT_KERNELS_RANK_H

#include "kernels/backend.h"

/* Pivots are taken a block at a time, from among the candidates. Where fewer are worth it, the other columns
 * are 0. */
enum { RANK_BLOCK = 48, RANK_CANDIDATES = 2 * RANK_BLOCK, RANK_STRIP = 96 };

/* What the solver and a back end both read and write, on the host. Each back end's struct begins with it. */
typedef struct {
    size_t rows, order; /* the order is the rows, padded with zeros to a strip */
    size_t most, rank;  /* whole blocks */
    size_t *pivots;     /* [most + RANK_CANDIDATES]: while they are chosen, the candidates come after them */
    double *weights, *left, *alpha, *precision; /* [order]: 1 / D, what F leaves, alpha, K^-1's diagonal */
    double *beta;                               /* [most] */
} rank_factor;

/* False without memory. Release it either way. */
bool rank_factor_init(rank_factor *self, size_t rows, size_t most);
void rank_factor_release(rank_factor *self);

struct rank_operations {
    rank_factor *(*create)(backend *side, const program *compiled, const backend_dataset *data, size_t most,
                           failure *cause);
    void (*free)(rank_factor *self);

    /* Starts from no columns, and sets `left` to the kernel's diagonal. */
    bool (*begin)(rank_factor *self, const double *values, failure *cause);
    /* covariance[RANK_CANDIDATES]^2 = k - F F' among the candidates. */
    bool (*covary)(rank_factor *self, double *covariance, failure *cause);
    /* Adds the next block of pivots to `rank`, and takes their squares from `left`. The new columns are
     * k - F F' at them, times the transpose of inverse[RANK_BLOCK]^2, which is lower triangular. */
    bool (*extend)(rank_factor *self, const double *inverse, failure *cause);
    /* Sets beta, and leaves F beta in alpha for the solver to finish. The logarithm is of M's determinant. */
    bool (*solve)(rank_factor *self, const double *residual, double *logarithm, failure *cause);

    /* ---- Once alpha is known ---- */

    /* Sets the precisions, and the evaluation's gradient and information if it asks for them. */
    bool (*differentiate)(rank_factor *self, backend_evaluation *evaluation, failure *cause);
    /* alpha' k(X, X) alpha, in a pass over all pairs. It spoils the precisions. */
    bool (*square)(rank_factor *self, double *square, failure *cause);
    /* sets[1 + 2 rank][rank] = gamma, U', and (I - M^-1) U' */
    bool (*write_sets)(rank_factor *self, double *sets, failure *cause);
    /* block[count][count] = F M^-1 F' at those rows. */
    bool (*explain)(rank_factor *self, const size_t *rows, size_t count, double *block, failure *cause);
};

#endif
