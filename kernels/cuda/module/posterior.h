/* A model's Cholesky factor, kept on the card. These run between cuda_enter and cuda_leave. */
#ifndef GPFIT_KERNELS_CUDA_POSTERIOR_H
#define GPFIT_KERNELS_CUDA_POSTERIOR_H

#include "kernels/cuda/module/dense.h"

/* Room for `capacity` rows, in one allocation. */
typedef struct {
    cuda_buffer buffer;
    long capacity;
    cuda_matrix factor;
    double *inputs; /* tiled */
    double *residual;
    double *alpha, *next_alpha; /* the second is for an extension, which may fail */
} cuda_store;

typedef struct {
    const cuda_kernels *kernels;
    const program *compiled;
    double *constants; /* on the host */
    double *inputs;    /* on the host, tiled: a tile that grows is sent again */
    long rows;
    cuda_store store;
    cuda_buffer scratch; /* kept between calls, since an optimizer makes thousands of small ones */
    cuda_workspace workspace;
} cuda_posterior;

/* Fills in a zeroed posterior, which is to be cleared even if this fails. */
bool cuda_posterior_prepare(cuda_posterior *posterior, const cuda_kernels *kernels, const program *compiled,
                            const backend_dataset *dataset, const backend_model *model);
bool cuda_posterior_extend(cuda_posterior *posterior, const backend_dataset *dataset,
                           const backend_model *model);
bool cuda_posterior_predict(cuda_posterior *posterior, const posterior_query *query);
bool cuda_posterior_weights(cuda_posterior *posterior, double *alpha, double *inverse_diagonal);
bool cuda_posterior_inverse_block(cuda_posterior *posterior, const size_t *rows, size_t count, double *block);
bool cuda_posterior_solve(cuda_posterior *posterior, double *vectors, size_t count);
void cuda_posterior_clear(cuda_posterior *posterior);

#endif
