/* The card's side of kernels/rank.h. These run between cuda_enter and cuda_leave.
 *
 * F and U are kept transposed, so a row of either is a column here. M is kept as its Cholesky factor. What is
 * as large as F is worked through in slices of rows, so the card holds F once. */
#ifndef GPFIT_KERNELS_CUDA_RANK_H
#define GPFIT_KERNELS_CUDA_RANK_H

#include "kernels/cuda/module/dense.h"
#include "kernels/rank.h"

typedef struct {
    rank_factor base;
    const cuda_kernels *kernels,
        *pulling; /* the predictions' part; the likelihood's, once a gradient is wanted */
    const program *compiled;
    backend_dataset data;
    long slice;     /* rows: whole tiles, and no fewer than the most columns */
    double *staged; /* on the host: [staged_doubles], for what goes up or comes down */

    cuda_buffer store, scratch;
    cuda_workspace workspace;
    double *inputs, *chosen,
        *constants;                     /* the first two are tiled: the rows; the pivots, or the candidates */
    cuda_matrix factor, triangle, core; /* F', U', and M's factor */
    double *first, *second;             /* [slice][most] each */
    double *weights, *roots, *alpha, *per_row; /* [rows]; the second are the weights' square roots */
    double *beta, *gamma;                      /* [most] */
    long *picks;                               /* [RANK_CANDIDATES] */
    int *info;
} cuda_rank;

/* Fills in a zeroed factor, which is to be cleared even if this fails. */
bool cuda_rank_prepare(cuda_rank *self, const cuda_kernels *kernels, const program *compiled,
                       const backend_dataset *data, size_t most);
void cuda_rank_clear(cuda_rank *self);

bool cuda_rank_begin(cuda_rank *self, const double *values);
bool cuda_rank_covary(cuda_rank *self, double *covariance);
bool cuda_rank_extend(cuda_rank *self, const double *inverse);
bool cuda_rank_solve(cuda_rank *self, const double *residual, double *logarithm);
bool cuda_rank_differentiate(cuda_rank *self, backend_evaluation *evaluation);
bool cuda_rank_square(cuda_rank *self, double *square);
bool cuda_rank_write_sets(cuda_rank *self, double *sets);
bool cuda_rank_explain(cuda_rank *self, const size_t *rows, size_t count, double *block);

/* ---- For both of its files ---- */

/* Sends the inputs of so many pivots, from the `first` on, to `chosen`. It uses `staged` until the next wait.
 */
bool cuda_rank_send_pivots(cuda_rank *self, size_t first, size_t count);

/* right[rank, columns] = M^-1 right */
bool cuda_rank_divide(const cuda_rank *self, cuda_matrix right, long columns);

/* Leaves (M^-1 - I) U' in `first`, and the identity in `second`. */
bool cuda_rank_unlearned(const cuda_rank *self);

static inline cuda_matrix cuda_rank_slice(const cuda_rank *self, double *which) {
    return (cuda_matrix){which, (long)self->base.rank};
}

#endif
