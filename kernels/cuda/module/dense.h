/* Dense algebra on the card, through cuSOLVER and cuBLAS. Everything is queued, and nothing waits.
 * Factors are lower triangular, and what lies above their diagonal is never read. */
#ifndef GPFIT_KERNELS_CUDA_DENSE_H
#define GPFIT_KERNELS_CUDA_DENSE_H

#include "kernels/cuda/module/kernels.h"

/* A column-major matrix, or a block of one. */
typedef struct {
    double *data;
    long leading;
} cuda_matrix;

static inline cuda_matrix cuda_column(double *vector, long rows) {
    return (cuda_matrix){vector, cuda_leading(rows)};
}

static inline cuda_matrix cuda_block(cuda_matrix matrix, long row, long column) {
    return (cuda_matrix){matrix.data + column * matrix.leading + row, matrix.leading};
}

/* What cuSOLVER needs to factor one matrix. */
typedef struct {
    cuda_buffer on_device;
    void *on_host;
    size_t host_bytes;
} cuda_workspace;

/* The stream must not be using the workspace. */
bool cuda_workspace_reserve(cuda_device *device, cuda_workspace *workspace, cuda_matrix matrix, long order);
void cuda_workspace_release(cuda_workspace *workspace);

/* Cholesky in place. *info, on the device, becomes 0 unless the matrix is not positive definite. */
bool cuda_factor(cuda_device *device, cuda_matrix matrix, long order, int *info,
                 const cuda_workspace *workspace);

/* right[order, columns] = op(factor)^-1 right */
bool cuda_solve(cuda_device *device, cuda_matrix right, cuda_matrix factor, cublasOperation_t operation,
                long order, long columns);

/* The same for `count` factors and right sides, whose addresses are listed on the device. */
bool cuda_solve_batch(cuda_device *device, double *const *rights, double *const *factors, long leading,
                      cublasOperation_t operation, long order, long columns, long count);

/* A matrix in a product, as it is or transposed. */
typedef struct {
    cuda_matrix matrix;
    cublasOperation_t operation;
} cuda_operand;

static inline cuda_operand cuda_plain(cuda_matrix matrix) {
    return (cuda_operand){matrix, CUBLAS_OP_N};
}

static inline cuda_operand cuda_turned(cuda_matrix matrix) {
    return (cuda_operand){matrix, CUBLAS_OP_T};
}

/* out[rows, columns] = scale left right + keep out, over `depth` terms. */
bool cuda_multiply(cuda_device *device, cuda_matrix out, double scale, cuda_operand left, cuda_operand right,
                   double keep, long rows, long columns, long depth);

/* The lower triangle of out[order, order] += scale side side', over `depth` terms. */
bool cuda_add_square(cuda_device *device, cuda_matrix out, double scale, cuda_operand side, long order,
                     long depth);

bool cuda_copy(const cuda_kernels *kernels, cuda_matrix to, cuda_matrix from, long rows, long columns);
/* With each column times its scale; or of the columns that are picked. Both lists are on the device. */
bool cuda_copy_scaled(const cuda_kernels *kernels, cuda_matrix to, cuda_matrix from, const double *scales,
                      long rows, long columns);
bool cuda_copy_picked(const cuda_kernels *kernels, cuda_matrix to, cuda_matrix from, const long *picks,
                      long rows, long columns);

/* Columns of the identity: the first ones, or those that `ones`, on the device, lists. */
bool cuda_identity(const cuda_kernels *kernels, cuda_matrix out, const long *ones, long rows, long columns);

/* These two are of the predictions' part. */
bool cuda_cross(const cuda_kernels *kernels, cuda_cross_job job, long columns);
bool cuda_column_dots(const cuda_kernels *kernels, double *out, cuda_matrix left, cuda_matrix right,
                      long rows, long columns);

#endif
