#include "kernels/cuda/module/device.h"

#include <stdio.h>

#include "kernels/cuda/module/compiler.h"

static const char *driver_message(CUresult result) {
    const char *message = NULL;
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return "libcuda.so.1 is the toolkit's stub, not NVIDIA's driver";
    return cuGetErrorString(result, &message) == CUDA_SUCCESS ? message : "unknown error";
}

static bool report(cuda_device *device, bool memory, const char *call, const char *message, int code) {
    return failure_set(device->cause, memory ? FAILURE_MEMORY : FAILURE_DEVICE,
                       "GPU %d: %s failed: %s (code %d)", device->number, call, message, code);
}

bool cuda_check_driver(cuda_device *device, CUresult result, const char *call) {
    return result == CUDA_SUCCESS ||
           report(device, result == CUDA_ERROR_OUT_OF_MEMORY, call, driver_message(result), (int)result);
}

bool cuda_check_blas(cuda_device *device, cublasStatus_t status, const char *call) {
    return status == CUBLAS_STATUS_SUCCESS || report(device, status == CUBLAS_STATUS_ALLOC_FAILED, call,
                                                     cublasGetStatusString(status), (int)status);
}

bool cuda_check_solver(cuda_device *device, cusolverStatus_t status, const char *call) {
    bool memory = status == CUSOLVER_STATUS_ALLOC_FAILED;
    return status == CUSOLVER_STATUS_SUCCESS ||
           report(device, memory, call, memory ? "out of memory" : "cuSOLVER error", (int)status);
}

bool cuda_enter(cuda_device *device, failure *cause) {
    device->cause = cause;
    return CALL_DRIVER(device, cuCtxPushCurrent, device->context);
}

bool cuda_settle(cuda_device *device, bool succeeded) {
    for (int branch = 0; !succeeded && branch < MOST_BRANCHES; branch++)
        if (device->branches[branch].stream)
            cuStreamSynchronize(device->branches[branch].stream);
    if (!succeeded && device->main.stream)
        cuStreamSynchronize(device->main.stream);
    return succeeded;
}

bool cuda_leave(cuda_device *device, bool succeeded) {
    cuda_settle(device, succeeded);
    CUcontext popped;
    cuCtxPopCurrent(&popped);
    return succeeded;
}

bool cuda_wait(cuda_device *device) {
    return CALL_DRIVER(device, cuEventRecord, device->finished, device->main.stream) &&
           CALL_DRIVER(device, cuEventSynchronize, device->finished);
}

static bool create_queue(cuda_device *device, cuda_queue *queue) {
    if (!CALL_DRIVER(device, cuStreamCreate, &queue->stream, CU_STREAM_NON_BLOCKING) ||
        !CALL_DRIVER(device, cuEventCreate, &queue->reached, CU_EVENT_DISABLE_TIMING))
        return false;
    cublasHandle_t blas;
    if (!cuda_check_blas(device, cublasCreate(&blas), "cublasCreate"))
        return false;
    queue->blas = blas;
    cusolverDnHandle_t solver;
    if (!cuda_check_solver(device, cusolverDnCreate(&solver), "cusolverDnCreate"))
        return false;
    queue->solver = solver;
    return cuda_check_blas(device, cublasSetStream(blas, queue->stream), "cublasSetStream") &&
           cuda_check_solver(device, cusolverDnSetStream(solver, queue->stream), "cusolverDnSetStream");
}

static void destroy_queue(cuda_queue *queue) {
    if (queue->solver)
        cusolverDnDestroy(queue->solver);
    if (queue->blas)
        cublasDestroy(queue->blas);
    if (queue->reached)
        cuEventDestroy(queue->reached);
    if (queue->stream)
        cuStreamDestroy(queue->stream);
    *queue = (cuda_queue){0};
}

bool cuda_open_branches(cuda_device *device, long count) {
    for (cuda_queue *queue = device->branches; count > 1 && queue < device->branches + count; queue++)
        if (!queue->stream && !create_queue(device, queue)) {
            destroy_queue(queue);
            return false;
        }
    return true;
}

/* What `later` is given from now on runs after what `earlier` holds. */
static bool follow(cuda_device *device, const cuda_queue *later, const cuda_queue *earlier) {
    return CALL_DRIVER(device, cuEventRecord, earlier->reached, earlier->stream) &&
           CALL_DRIVER(device, cuStreamWaitEvent, later->stream, earlier->reached, 0);
}

bool cuda_fork_join(cuda_device *device, long items, long branches, cuda_step step, const void *context) {
    long forked = branches > 1 ? branches : 0;
    bool queued = true;
    for (long branch = 0; queued && branch < forked; branch++)
        queued = follow(device, &device->branches[branch], &device->main);
    for (long item = 0; queued && item < items; item++) {
        device->queue = forked ? &device->branches[item % forked] : &device->main;
        queued = step(context, item, item % branches);
    }
    device->queue = &device->main;
    for (long branch = 0; queued && branch < forked; branch++)
        queued = follow(device, &device->main, &device->branches[branch]);
    return queued;
}

static bool start_driver(cuda_device *device, int *cards) {
    CUresult result = cuInit(0);
    if (result != CUDA_SUCCESS)
        return failure_set(device->cause, FAILURE_DEVICE, "no usable GPU: %s (cuInit gave code %d)",
                           driver_message(result), (int)result);
    int version = 0;
    if (!CALL_DRIVER(device, cuDriverGetVersion, &version) || !CALL_DRIVER(device, cuDeviceGetCount, cards))
        return false;
    if (version / 1000 < CUDA_VERSION / 1000)
        return failure_set(device->cause, FAILURE_DEVICE,
                           "no usable GPU: the driver supports CUDA %d.%d, and this build needs CUDA %d",
                           version / 1000, version % 1000 / 10, CUDA_VERSION / 1000);
    return *cards > 0 || failure_set(device->cause, FAILURE_DEVICE, "no usable GPU: the driver shows none");
}

static bool read_figures(cuda_device *device, gpu_figures *figures) {
    int major = 0, minor = 0;
    const struct {
        int *value;
        CUdevice_attribute attribute;
    } wanted[] = {{&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
                  {&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
                  {&figures->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
                  {&figures->kilohertz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE},
                  {&figures->float64_ratio, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO}};
    bool read = CALL_DRIVER(device, cuDeviceGet, &device->card, device->number);
    for (size_t i = 0; read && i < sizeof wanted / sizeof *wanted; i++)
        read = CALL_DRIVER(device, cuDeviceGetAttribute, wanted[i].value, wanted[i].attribute, device->card);
    figures->architecture = 10 * major + minor;
    return read;
}

int cuda_list_cards(gpu_figures figures[MOST_GPUS], failure *cause) {
    cuda_device device = {.cause = cause};
    int cards = 0;
    if (!start_driver(&device, &cards))
        return 0;
    for (; device.number < cards && device.number < MOST_GPUS; device.number++)
        if (!read_figures(&device, &figures[device.number]))
            return 0;
    return device.number;
}

static bool identify_card(cuda_device *device) {
    int cards = 0;
    if (!start_driver(device, &cards))
        return false;
    if (device->number < 0 || device->number >= cards)
        return failure_set(device->cause, FAILURE_DEVICE,
                           "there is no GPU %d: the driver shows %d, numbered from 0", device->number, cards);
    gpu_figures figures;
    char name[128] = "";
    size_t bytes = 0;
    if (!read_figures(device, &figures) ||
        !CALL_DRIVER(device, cuDeviceGetName, name, sizeof name, device->card) ||
        !CALL_DRIVER(device, cuDeviceTotalMem, &bytes, device->card) ||
        !CALL_DRIVER(device, cuDeviceGetAttribute, &device->shared_bytes,
                     CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device->card))
        return false;
    device->shared_bytes -= BLOCK_THREADS * (int)sizeof(double); /* block_total's */
    while (cuda_triangle_bytes(device->limits.fused_rows) > device->shared_bytes)
        device->limits.fused_rows--;
    device->architecture = figures.architecture;
    snprintf(device->base.traits.isa, sizeof device->base.traits.isa, "sm_%d", device->architecture);
    snprintf(device->base.traits.detail, sizeof device->base.traits.detail, "GPU %d: %s, %.1f GB",
             device->number, name, (double)bytes / 1e9);
    return cuda_compiler_supports(device->architecture) ||
           failure_set(device->cause, FAILURE_DEVICE, "no usable GPU: CUDA %d cannot compile for %s (%s)",
                       CUDA_VERSION / 1000, name, device->base.traits.isa);
}

/* How to wait is a property of gpfit's own event: the context's flags belong to the host program. */
static bool create_handles(cuda_device *device, bool spin) {
    unsigned waiting = CU_EVENT_DISABLE_TIMING | (spin ? 0 : CU_EVENT_BLOCKING_SYNC);
    if (!create_queue(device, &device->main) ||
        !CALL_DRIVER(device, cuEventCreate, &device->finished, waiting))
        return false;
    for (int mark = 0; mark < MARKS; mark++)
        if (!CALL_DRIVER(device, cuEventCreate, &device->marks[mark], CU_EVENT_DEFAULT))
            return false;
    return cuda_check_solver(device, cusolverDnCreateParams(&device->solver_options),
                             "cusolverDnCreateParams");
}

/* The primary context is the one that PyTorch and others share. It is retained, and never reset. */
bool cuda_device_open(cuda_device *device, const cuda_request *request, failure *cause) {
    device->limits = (cuda_limits){.panel_width = GPU_BATCHED_ROWS + 1,
                                   .wave_models = 1024,
                                   .sum_blocks = 1024,
                                   .block_doubles = 1L << 25,
                                   .branches = MOST_BRANCHES,
                                   .looped_order = 64,
                                   .fused_rows = GPU_FUSED_ROWS};
    device->queue = &device->main;
    device->open_reference = request->open_reference;
    device->number = request->device;
    device->cause = cause;
    CUcontext context;
    if (!identify_card(device) || !CALL_DRIVER(device, cuDevicePrimaryCtxRetain, &context, device->card))
        return false;
    device->context = context;
    return cuda_enter(device, cause) && cuda_leave(device, create_handles(device, request->spin));
}

static void destroy_handles(cuda_device *device) {
    if (device->solver_options)
        cusolverDnDestroyParams(device->solver_options);
    for (int mark = 0; mark < MARKS; mark++)
        if (device->marks[mark])
            cuEventDestroy(device->marks[mark]);
    if (device->finished)
        cuEventDestroy(device->finished);
    for (int branch = 0; branch < MOST_BRANCHES; branch++)
        destroy_queue(&device->branches[branch]);
    destroy_queue(&device->main);
}

void cuda_device_close(cuda_device *device) {
    if (!device->context)
        return;
    failure ignored;
    if (cuda_enter(device, &ignored)) {
        destroy_handles(device);
        cuda_leave(device, true);
    }
    cuDevicePrimaryCtxRelease(device->card);
}
