/* The emulated cuBLAS, over the host's BLAS. Scalars are on the host, which is the default pointer
 * mode; matrices, and the lists of them that batched calls take, are on the device.
 * It calls the Fortran names, as the C ones would bind to the slow copies that GSL brings. */
#include <cublas_v2.h>
#include <f77blas.h>

#include "tests/cuda/emulation/emulator.h"

struct cublasContext {
    cudaStream_t stream;
};

typedef struct {
    const double *start;
    long rows, columns, leading;
} block;

#define BY_ADDRESS(count) (&(blasint){(blasint)(count)})

static char *transposition(cublasOperation_t operation) {
    static char letters[] = "NT";
    RULE(operation == CUBLAS_OP_N || operation == CUBLAS_OP_T);
    return &letters[operation == CUBLAS_OP_T];
}

static char *triangle(cublasFillMode_t fill) {
    static char letters[] = "UL";
    return &letters[fill == CUBLAS_FILL_MODE_LOWER];
}

/* The block that becomes rows x columns under the operation. */
static block operand(const double *start, cublasOperation_t operation, long rows, long columns,
                     long leading) {
    block stored = operation == CUBLAS_OP_N ? (block){start, rows, columns, leading}
                                            : (block){start, columns, rows, leading};
    RULE(emulator_is_matrix(start, stored.rows, stored.columns, leading));
    return stored;
}

/* An output must not overlap an input, though both may be blocks of one matrix. */
static bool apart(block a, block b) {
    if (a.start > b.start)
        return apart(b, a);
    long offset = b.start - a.start, row = offset % a.leading;
    if (a.rows == 0 || a.columns == 0 || offset >= (a.columns - 1) * a.leading + a.rows)
        return true;
    return a.leading == b.leading && row >= a.rows && row + b.rows <= a.leading;
}

static bool begin(cublasHandle_t handle, const double *alpha) {
    if (emulator_fails())
        return false;
    emulator_begin_work(handle->stream);
    RULE(!emulator_is_device_memory(alpha, 1));
    return true;
}

static double scale_for(const char *call, const double *alpha) {
    return emulator_has_fault(call) ? *alpha * 1.00001 : *alpha;
}

static cublasStatus_t end(void) {
    emulator_end_work();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    if (emulator_fails())
        return CUBLAS_STATUS_ALLOC_FAILED;
    *handle = emulator_create(sizeof **handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    emulator_destroy(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
    handle->stream = streamId;
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_SUCCESS ? "success" : "injected failure";
}

static void multiply(cublasOperation_t transa, cublasOperation_t transb, long m, long n, long k, double alpha,
                     const double *A, long lda, const double *B, long ldb, double beta, double *C, long ldc) {
    block out = operand(C, CUBLAS_OP_N, m, n, ldc);
    RULE(apart(out, operand(A, transa, m, k, lda)) && apart(out, operand(B, transb, k, n, ldb)));
    if (!emulator.skip_work)
        dgemm_(transposition(transa), transposition(transb), BY_ADDRESS(m), BY_ADDRESS(n), BY_ADDRESS(k),
               &alpha, (double *)A, BY_ADDRESS(lda), (double *)B, BY_ADDRESS(ldb), &beta, C, BY_ADDRESS(ldc));
}

cublasStatus_t cublasDgemm_64(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,
                              int64_t m, int64_t n, int64_t k, const double *alpha, const double *A,
                              int64_t lda, const double *B, int64_t ldb, const double *beta, double *C,
                              int64_t ldc) {
    if (!begin(handle, alpha))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    multiply(transa, transb, m, n, k, scale_for(*beta != 0 ? "gemm that adds" : "gemm", alpha), A, lda, B,
             ldb, *beta, C, ldc);
    return end();
}

cublasStatus_t cublasDgemmStridedBatched_64(cublasHandle_t handle, cublasOperation_t transa,
                                            cublasOperation_t transb, int64_t m, int64_t n, int64_t k,
                                            const double *alpha, const double *A, int64_t lda,
                                            long long strideA, const double *B, int64_t ldb,
                                            long long strideB, const double *beta, double *C, int64_t ldc,
                                            long long strideC, int64_t batchCount) {
    RULE(batchCount >= 0 && strideC >= (long long)ldc * n);
    if (!begin(handle, alpha))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    for (int64_t i = 0; i < batchCount; i++)
        multiply(transa, transb, m, n, k, scale_for("gemmStridedBatched", alpha), A + i * strideA, lda,
                 B + i * strideB, ldb, *beta, C + i * strideC, ldc);
    return end();
}

cublasStatus_t cublasDsyrk_64(cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans,
                              int64_t n, int64_t k, const double *alpha, const double *A, int64_t lda,
                              const double *beta, double *C, int64_t ldc) {
    if (!begin(handle, alpha))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    RULE(apart(operand(C, CUBLAS_OP_N, n, n, ldc), operand(A, trans, n, k, lda)));
    if (!emulator.skip_work)
        dsyrk_(triangle(uplo), transposition(trans), BY_ADDRESS(n), BY_ADDRESS(k), (double *)alpha,
               (double *)A, BY_ADDRESS(lda), (double *)beta, C, BY_ADDRESS(ldc));
    return end();
}

static void solve(cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans,
                  cublasDiagType_t diag, long m, long n, double alpha, const double *A, long lda, double *B,
                  long ldb) {
    long order = side == CUBLAS_SIDE_LEFT ? m : n;
    RULE(apart(operand(B, CUBLAS_OP_N, m, n, ldb), operand(A, trans, order, order, lda)));
    if (!emulator.skip_work)
        dtrsm_(&(char){side == CUBLAS_SIDE_LEFT ? 'L' : 'R'}, triangle(uplo), transposition(trans),
               &(char){diag == CUBLAS_DIAG_UNIT ? 'U' : 'N'}, BY_ADDRESS(m), BY_ADDRESS(n), &alpha,
               (double *)A, BY_ADDRESS(lda), B, BY_ADDRESS(ldb));
}

cublasStatus_t cublasDtrsm_64(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                              cublasOperation_t trans, cublasDiagType_t diag, int64_t m, int64_t n,
                              const double *alpha, const double *A, int64_t lda, double *B, int64_t ldb) {
    if (!begin(handle, alpha))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    solve(side, uplo, trans, diag, m, n, scale_for("trsm", alpha), A, lda, B, ldb);
    emulator.counts.single_solves++;
    return end();
}

cublasStatus_t cublasDtrsmBatched(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                                  cublasOperation_t trans, cublasDiagType_t diag, int m, int n,
                                  const double *alpha, const double *const A[], int lda, double *const B[],
                                  int ldb, int batchCount) {
    if (!begin(handle, alpha))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    RULE(batchCount >= 0 && emulator_is_device_memory(A, batchCount * sizeof *A) &&
         emulator_is_device_memory(B, batchCount * sizeof *B));
    for (int i = 0; i < batchCount; i++)
        solve(side, uplo, trans, diag, m, n, scale_for("trsmBatched", alpha), A[i], lda, B[i], ldb);
    emulator.counts.batched_solves++;
    return end();
}
