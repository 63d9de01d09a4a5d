/* One card: its context, stream, library handles and memory.
 *
 * Each operation of the back end runs between cuda_enter and cuda_leave. In between, a function
 * that returns false has said why in the failure that cuda_enter was given. */
#ifndef GPFIT_KERNELS_CUDA_DEVICE_H
#define GPFIT_KERNELS_CUDA_DEVICE_H

#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>

#include "kernels/cuda/device/launch.h"
#include "kernels/cuda/entry.h"

/* Where one method gives way to another. */
typedef struct {
    long panel_width;   /* matrices up to this order are inverted whole and in batches; others in panels */
    long wave_models;   /* the most models evaluated at once */
    long sum_blocks;    /* the most blocks that add up one model's gradient */
    long block_doubles; /* the memory for one block of points to predict at */
} cuda_limits;

/* The moments between an evaluation's phases. */
typedef enum {
    MARK_START,
    MARK_UPLOAD,
    MARK_FORWARD,
    MARK_FACTOR,
    MARK_INVERSE,
    MARK_BACKWARD,
    MARKS
} cuda_mark;

typedef struct {
    backend base;
    cuda_limits limits;
    backend *(*open_reference)(int threads, failure *cause);
    int number, architecture; /* 90 for sm_90 */
    CUdevice card;
    CUcontext context;
    CUstream stream;
    CUevent finished, marks[MARKS];
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
    cusolverDnParams_t solver_options;
    struct cuda_kernels *loaded; /* a list, kept until the back end closes */
    failure *cause;
} cuda_device;

/* Fills in a zeroed device, which is to be closed even if this fails. */
bool cuda_device_open(cuda_device *device, const cuda_request *request, failure *cause);
void cuda_device_close(cuda_device *device);

/* Makes the card's context current. */
bool cuda_enter(cuda_device *device, failure *cause);
/* After a failure, waits for the work in flight, so that what it uses can be freed. Returns `succeeded`. */
bool cuda_settle(cuda_device *device, bool succeeded);
/* Settles, and puts back the caller's context. */
bool cuda_leave(cuda_device *device, bool succeeded);

bool cuda_check_driver(cuda_device *device, CUresult result, const char *call);
bool cuda_check_blas(cuda_device *device, cublasStatus_t status, const char *call);
bool cuda_check_solver(cuda_device *device, cusolverStatus_t status, const char *call);
#define CALL_DRIVER(device, function, ...) cuda_check_driver(device, function(__VA_ARGS__), #function)
#define CALL_BLAS(device, function, ...)                                                                     \
    cuda_check_blas(device, function((device)->blas, __VA_ARGS__), #function)
#define CALL_SOLVER(device, function, ...)                                                                   \
    cuda_check_solver(device, function((device)->solver, __VA_ARGS__), #function)

/* Sleeps, or spins if that was asked for, until the stream is idle. */
bool cuda_wait(cuda_device *device);

#endif
