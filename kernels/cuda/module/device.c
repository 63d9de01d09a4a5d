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
    if (!succeeded && device->stream)
        cuStreamSynchronize(device->stream);
    return succeeded;
}

bool cuda_leave(cuda_device *device, bool succeeded) {
    cuda_settle(device, succeeded);
    CUcontext popped;
    cuCtxPopCurrent(&popped);
    device->cause = NULL;
    return succeeded;
}

bool cuda_wait(cuda_device *device) {
    return CALL_DRIVER(device, cuEventRecord, device->finished, device->stream) &&
           CALL_DRIVER(device, cuEventSynchronize, device->finished);
}

static bool start_driver(cuda_device *device) {
    CUresult result = cuInit(0);
    if (result != CUDA_SUCCESS)
        return failure_set(device->cause, FAILURE_DEVICE, "no usable GPU: %s (cuInit gave code %d)",
                           driver_message(result), (int)result);
    int version = 0, count = 0;
    if (!CALL_DRIVER(device, cuDriverGetVersion, &version) || !CALL_DRIVER(device, cuDeviceGetCount, &count))
        return false;
    if (version / 1000 < CUDA_VERSION / 1000)
        return failure_set(device->cause, FAILURE_DEVICE,
                           "no usable GPU: the driver supports CUDA %d.%d, and this build needs CUDA %d",
                           version / 1000, version % 1000 / 10, CUDA_VERSION / 1000);
    if (device->number < 0 || device->number >= count)
        return failure_set(device->cause, FAILURE_DEVICE,
                           "there is no GPU %d: the driver shows %d, numbered from 0", device->number, count);
    return true;
}

static bool identify_card(cuda_device *device) {
    int major = 0, minor = 0;
    char name[128] = "";
    size_t bytes = 0;
    if (!CALL_DRIVER(device, cuDeviceGet, &device->card, device->number) ||
        !CALL_DRIVER(device, cuDeviceGetName, name, sizeof name, device->card) ||
        !CALL_DRIVER(device, cuDeviceTotalMem, &bytes, device->card) ||
        !CALL_DRIVER(device, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                     device->card) ||
        !CALL_DRIVER(device, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                     device->card))
        return false;
    device->architecture = 10 * major + minor;
    snprintf(device->base.isa, sizeof device->base.isa, "sm_%d", device->architecture);
    snprintf(device->base.detail, sizeof device->base.detail, "GPU %d: %s, %.1f GB", device->number, name,
             (double)bytes / 1e9);
    return cuda_compiler_supports(device->architecture) ||
           failure_set(device->cause, FAILURE_DEVICE, "no usable GPU: CUDA %d cannot compile for %s (%s)",
                       CUDA_VERSION / 1000, name, device->base.isa);
}

/* How to wait is a property of gpfit's own event: the context's flags belong to the host program. */
static bool create_handles(cuda_device *device, bool spin) {
    unsigned waiting = CU_EVENT_DISABLE_TIMING | (spin ? 0 : CU_EVENT_BLOCKING_SYNC);
    if (!CALL_DRIVER(device, cuStreamCreate, &device->stream, CU_STREAM_NON_BLOCKING) ||
        !CALL_DRIVER(device, cuEventCreate, &device->finished, waiting))
        return false;
    for (int mark = 0; mark < MARKS; mark++)
        if (!CALL_DRIVER(device, cuEventCreate, &device->marks[mark], CU_EVENT_DEFAULT))
            return false;
    cublasHandle_t blas;
    if (!cuda_check_blas(device, cublasCreate(&blas), "cublasCreate"))
        return false;
    device->blas = blas;
    cusolverDnHandle_t solver;
    if (!cuda_check_solver(device, cusolverDnCreate(&solver), "cusolverDnCreate"))
        return false;
    device->solver = solver;
    return cuda_check_solver(device, cusolverDnCreateParams(&device->solver_options),
                             "cusolverDnCreateParams") &&
           CALL_BLAS(device, cublasSetStream, device->stream) &&
           CALL_SOLVER(device, cusolverDnSetStream, device->stream);
}

/* The primary context is the one that PyTorch and others share. It is retained, and never reset. */
bool cuda_device_open(cuda_device *device, const cuda_request *request, failure *cause) {
    device->limits = (cuda_limits){
        .panel_width = 1024, .wave_models = 1024, .sum_blocks = 1024, .block_doubles = 1L << 25};
    device->open_reference = request->open_reference;
    device->number = request->device;
    device->cause = cause;
    CUcontext context;
    if (!start_driver(device) || !identify_card(device) ||
        !CALL_DRIVER(device, cuDevicePrimaryCtxRetain, &context, device->card))
        return false;
    device->context = context;
    return cuda_enter(device, cause) && cuda_leave(device, create_handles(device, request->spin));
}

static void destroy_handles(cuda_device *device) {
    if (device->solver_options)
        cusolverDnDestroyParams(device->solver_options);
    if (device->solver)
        cusolverDnDestroy(device->solver);
    if (device->blas)
        cublasDestroy(device->blas);
    for (int mark = 0; mark < MARKS; mark++)
        if (device->marks[mark])
            cuEventDestroy(device->marks[mark]);
    if (device->finished)
        cuEventDestroy(device->finished);
    if (device->stream)
        cuStreamDestroy(device->stream);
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
