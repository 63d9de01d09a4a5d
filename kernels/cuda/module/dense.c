#include "kernels/cuda/module/dense.h"

#include <stdlib.h>

bool cuda_workspace_reserve(cuda_device *device, cuda_workspace *workspace, cuda_matrix matrix, long order) {
    size_t device_bytes = 0, host_bytes = 0;
    if (!CALL_SOLVER(device, cusolverDnXpotrf_bufferSize, device->solver_options, CUBLAS_FILL_MODE_LOWER,
                     order, CUDA_R_64F, matrix.data, matrix.leading, CUDA_R_64F, &device_bytes,
                     &host_bytes) ||
        !cuda_reserve(device, &workspace->on_device, device_bytes))
        return false;
    if (host_bytes <= workspace->host_bytes)
        return true;
    free(workspace->on_host);
    workspace->on_host = malloc(host_bytes);
    workspace->host_bytes = workspace->on_host ? host_bytes : 0;
    return workspace->on_host || failure_no_memory(device->cause);
}

void cuda_workspace_release(cuda_workspace *workspace) {
    cuda_release(&workspace->on_device);
    free(workspace->on_host);
    *workspace = (cuda_workspace){0};
}

bool cuda_factor(cuda_device *device, cuda_matrix matrix, long order, int *info,
                 const cuda_workspace *workspace) {
    return CALL_SOLVER(device, cusolverDnXpotrf, device->solver_options, CUBLAS_FILL_MODE_LOWER, order,
                       CUDA_R_64F, matrix.data, matrix.leading, CUDA_R_64F, workspace->on_device.data,
                       workspace->on_device.bytes, workspace->on_host, workspace->host_bytes, info);
}

bool cuda_solve(cuda_device *device, cuda_matrix right, cuda_matrix factor, cublasOperation_t operation,
                long order, long columns) {
    const double one = 1;
    return order == 0 || columns == 0 ||
           CALL_BLAS(device, cublasDtrsm_64, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, operation,
                     CUBLAS_DIAG_NON_UNIT, order, columns, &one, factor.data, factor.leading, right.data,
                     right.leading);
}

bool cuda_solve_batch(cuda_device *device, double *const *rights, double *const *factors, long leading,
                      cublasOperation_t operation, long order, long columns, long count) {
    const double one = 1;
    return CALL_BLAS(device, cublasDtrsmBatched, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, operation,
                     CUBLAS_DIAG_NON_UNIT, (int)order, (int)columns, &one, (const double *const *)factors,
                     (int)leading, rights, (int)leading, (int)count);
}

bool cuda_multiply(cuda_device *device, cuda_matrix out, double scale, cuda_operand left, cuda_operand right,
                   double keep, long rows, long columns, long depth) {
    return rows == 0 || columns == 0 || (depth == 0 && keep == 1) ||
           CALL_BLAS(device, cublasDgemm_64, left.operation, right.operation, rows, columns, depth, &scale,
                     left.matrix.data, left.matrix.leading, right.matrix.data, right.matrix.leading, &keep,
                     out.data, out.leading);
}

bool cuda_add_square(cuda_device *device, cuda_matrix out, double scale, cuda_operand side, long order,
                     long depth) {
    const double one = 1;
    return order == 0 || depth == 0 ||
           CALL_BLAS(device, cublasDsyrk_64, CUBLAS_FILL_MODE_LOWER, side.operation, order, depth, &scale,
                     side.matrix.data, side.matrix.leading, &one, out.data, out.leading);
}

bool cuda_copy(const cuda_kernels *kernels, cuda_matrix to, cuda_matrix from, long rows, long columns) {
    return cuda_copy_scaled(kernels, to, from, NULL, rows, columns);
}

bool cuda_copy_scaled(const cuda_kernels *kernels, cuda_matrix to, cuda_matrix from, const double *scales,
                      long rows, long columns) {
    cuda_copy_job job = {to.data, from.data, rows, to.leading, from.leading, .scales = scales};
    return rows == 0 || cuda_launch(kernels, KERNEL_COPY_BLOCK, columns, 1, &job);
}

bool cuda_copy_picked(const cuda_kernels *kernels, cuda_matrix to, cuda_matrix from, const long *picks,
                      long rows, long columns) {
    cuda_copy_job job = {to.data, from.data, rows, to.leading, from.leading, .picks = picks};
    return rows == 0 || cuda_launch(kernels, KERNEL_COPY_BLOCK, columns, 1, &job);
}

bool cuda_identity(const cuda_kernels *kernels, cuda_matrix out, const long *ones, long rows, long columns) {
    cuda_identity_job job = {out.data, ones, rows, out.leading, 0};
    return cuda_launch(kernels, KERNEL_SET_IDENTITY, columns, 1, &job);
}

bool cuda_cross(const cuda_kernels *kernels, cuda_cross_job job, long columns) {
    return cuda_launch(kernels, KERNEL_CROSS, columns, cuda_divide_up(job.rows, BLOCK_THREADS), &job);
}

bool cuda_column_dots(const cuda_kernels *kernels, double *out, cuda_matrix left, cuda_matrix right,
                      long rows, long columns) {
    cuda_dots_job job = {out, left.data, right.data, rows, columns, left.leading, right.leading, 1};
    return cuda_launch(kernels, KERNEL_COLUMN_DOTS, cuda_divide_up(columns, BLOCK_WARPS), 1, &job);
}
