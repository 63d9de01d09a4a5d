/* One card: its context, streams, library handles and memory.
 *
 * Each operation of the back end runs between cuda_enter and cuda_leave. In between, a function
 * that returns false has said why in the failure that cuda_enter was given. A self-check runs operations
 * within another, with the same failure. */
#ifndef GPFIT_KERNELS_CUDA_DEVICE_H
#define GPFIT_KERNELS_CUDA_DEVICE_H

#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>

#include "kernels/cuda/device/launch.h"
#include "kernels/cuda/entry.h"

enum { MOST_BRANCHES = GPU_STREAMS };

/* Where one method gives way to another. */
typedef struct {
    long panel_width;   /* matrices up to this order are inverted whole and in batches; others in panels */
    long wave_models;   /* the most models evaluated at once */
    long sum_blocks;    /* the most blocks that add up one model's gradient */
    long block_doubles; /* the memory for one block of points to predict at */
    long branches;      /* the most streams that large matrices are dealt out to; up to MOST_BRANCHES */
    long looped_order;  /* from this order on, a few matrices get a triangular solve each */
    long fused_rows;    /* the most rows of a model in shared memory */
} cuda_limits;

/* The shared memory that blocks.cuh packs so many rows into. */
static inline long cuda_triangle_bytes(long rows) {
    return (rows + 3) * (rows + 4) / 2 * (long)sizeof(double);
}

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

/* A stream, with library handles of its own, since each handle has one workspace. */
typedef struct {
    CUstream stream;
    CUevent reached; /* for other streams to wait on */
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
} cuda_queue;

typedef struct {
    backend base;
    cuda_limits limits;
    backend *(*open_reference)(int threads, failure *cause);
    int number, architecture; /* 90 for sm_90 */
    int shared_bytes;         /* that a launch may ask for */
    CUdevice card;
    CUcontext context;
    cuda_queue main, branches[MOST_BRANCHES];
    const cuda_queue *queue; /* where work goes: `main`, except inside cuda_fork_join */
    CUevent finished, marks[MARKS];
    cusolverDnParams_t solver_options;
    struct cuda_kernels *loaded; /* a list, kept until the back end closes */
    failure *cause;
} cuda_device;

/* The visible cards' figures, without opening any. Returns how many, or 0 with the reason. */
int cuda_list_cards(gpu_figures figures[MOST_GPUS], failure *cause);

/* Fills in a zeroed device, which is to be closed even if this fails. */
bool cuda_device_open(cuda_device *device, const cuda_request *request, failure *cause);
void cuda_device_close(cuda_device *device);

/* Makes the card's context current. */
bool cuda_enter(cuda_device *device, failure *cause);
/* After a failure, waits for the work in flight, so that what it uses can be freed. Returns `succeeded`. */
bool cuda_settle(cuda_device *device, bool succeeded);
/* Settles, and puts back the caller's context. */
bool cuda_leave(cuda_device *device, bool succeeded);

/* An operation's call between the two; `cause` is the operation's. */
#define IN_CONTEXT(device, call) (cuda_enter(device, cause) && cuda_leave(device, call))

/* Host memory is freed even if the context is lost; the driver's own calls then merely fail. */
#define FREE_IN_CONTEXT(device, call)                                                                        \
    do {                                                                                                     \
        failure ignored, *outer = (device)->cause;                                                           \
        bool entered = cuda_enter(device, &ignored);                                                         \
        call;                                                                                                \
        if (entered)                                                                                         \
            cuda_leave(device, true);                                                                        \
        (device)->cause = outer;                                                                             \
    } while (0)

bool cuda_check_driver(cuda_device *device, CUresult result, const char *call);
bool cuda_check_blas(cuda_device *device, cublasStatus_t status, const char *call);
bool cuda_check_solver(cuda_device *device, cusolverStatus_t status, const char *call);
#define CALL_DRIVER(device, function, ...) cuda_check_driver(device, function(__VA_ARGS__), #function)
#define CALL_BLAS(device, function, ...)                                                                     \
    cuda_check_blas(device, function((device)->queue->blas, __VA_ARGS__), #function)
#define CALL_SOLVER(device, function, ...)                                                                   \
    cuda_check_solver(device, function((device)->queue->solver, __VA_ARGS__), #function)

/* Sleeps, or spins if that was asked for, until the stream is idle. */
bool cuda_wait(cuda_device *device);

/* Opens the first `count` branches, unless they are open. */
bool cuda_open_branches(cuda_device *device, long count);

/* Queues step(context, item, branch) for each item, dealt out to open branches, after what the main stream
 * holds and before what it is given next. With one branch, all goes to the main stream. */
typedef bool (*cuda_step)(const void *context, long item, long branch);
bool cuda_fork_join(cuda_device *device, long items, long branches, cuda_step step, const void *context);

#endif
