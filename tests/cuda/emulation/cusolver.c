/* The emulated cuSOLVER. Its answer for a matrix that is not positive definite is in `info`, on the
 * device, and the call itself succeeds. */
#include <cusolverDn.h>
#include <f77blas.h>
#include <math.h>
#include <string.h>

#include "tests/cuda/emulation/emulator.h"

struct cusolverDnContext {
    cudaStream_t stream;
};

struct cusolverDnParams {
    char unused;
};

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) {
    if (emulator_fails())
        return CUSOLVER_STATUS_ALLOC_FAILED;
    *handle = emulator_create(sizeof **handle);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
    emulator_destroy(handle);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t *params) {
    if (emulator_fails())
        return CUSOLVER_STATUS_ALLOC_FAILED;
    *params = emulator_create(sizeof **params);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t params) {
    emulator_destroy(params);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t streamId) {
    handle->stream = streamId;
    return CUSOLVER_STATUS_SUCCESS;
}

/* The batched call is documented to use the other triangle as workspace; here both calls spoil it. */
static void factor(cublasFillMode_t uplo, long order, double *matrix, long leading, int *info) {
    RULE(uplo == CUBLAS_FILL_MODE_LOWER && emulator_is_matrix(matrix, order, order, leading));
    RULE(emulator_is_device_memory(info, sizeof *info));
    *info = 0;
    emulator.counts.factorizations_on[emulator_card()]++;
    if (emulator.skip_work)
        return;
    blasint n = (blasint)order, lda = (blasint)leading;
    char lower = 'L';
    dpotrf_(&lower, &n, matrix, &lda, info);
    for (long column = 0; column < order; column++)
        for (long row = 0; row < column; row++)
            matrix[column * leading + row] = NAN;
}

/* Any sizes would do. These fall as well as rise with the order, so an old answer cannot be reused. */
static size_t device_workspace(int64_t order) {
    return 8 * (size_t)order + 4096 * (size_t)(order % 3);
}

static size_t host_workspace(int64_t order) {
    return 24 * (size_t)(order % 4);
}

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                             cublasFillMode_t uplo, int64_t n, cudaDataType dataTypeA,
                                             const void *A, int64_t lda, cudaDataType computeType,
                                             size_t *workspaceInBytesOnDevice,
                                             size_t *workspaceInBytesOnHost) {
    RULE(handle && params && uplo == CUBLAS_FILL_MODE_LOWER && dataTypeA == CUDA_R_64F &&
         computeType == CUDA_R_64F);
    RULE(emulator_has_context() && A && n >= 0 && lda >= n && lda >= 1);
    *workspaceInBytesOnDevice = device_workspace(n);
    *workspaceInBytesOnHost = host_workspace(n);
    return emulator_fails() ? CUSOLVER_STATUS_INTERNAL_ERROR : CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t params, cublasFillMode_t uplo,
                                  int64_t n, cudaDataType dataTypeA, void *A, int64_t lda,
                                  cudaDataType computeType, void *bufferOnDevice,
                                  size_t workspaceInBytesOnDevice, void *bufferOnHost,
                                  size_t workspaceInBytesOnHost, int *info) {
    RULE(params && dataTypeA == CUDA_R_64F && computeType == CUDA_R_64F);
    RULE(workspaceInBytesOnDevice >= device_workspace(n) && workspaceInBytesOnHost >= host_workspace(n));
    if (emulator_fails())
        return CUSOLVER_STATUS_EXECUTION_FAILED;
    if (workspaceInBytesOnHost)
        memset(bufferOnHost, 0xff, workspaceInBytesOnHost);
    emulator_begin_work(handle->stream);
    RULE(emulator_is_device_memory(bufferOnDevice, workspaceInBytesOnDevice));
    memset(bufferOnDevice, 0xff, workspaceInBytesOnDevice);
    factor(uplo, n, A, lda, info);
    emulator.counts.single_factorizations++;
    emulator_end_work();
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDpotrfBatched(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                         double *Aarray[], int lda, int *infoArray, int batchSize) {
    if (emulator_fails())
        return CUSOLVER_STATUS_EXECUTION_FAILED;
    emulator_begin_work(handle->stream);
    RULE(batchSize >= 1 && emulator_is_device_memory(Aarray, batchSize * sizeof *Aarray));
    for (int i = 0; i < batchSize; i++)
        factor(uplo, n, Aarray[i], lda, infoArray + i);
    if (emulator_has_fault("potrfBatched"))
        *Aarray[batchSize - 1] *= 1.00001;
    emulator.counts.batched_factorizations++;
    emulator_end_work();
    return CUSOLVER_STATUS_SUCCESS;
}
