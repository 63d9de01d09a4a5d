#include "kernels/cuda/module/memory.h"

#include <math.h>
#include <string.h>

enum { ALIGNMENT = 256 };
static const double LIBRARY_MARGIN = 256e6;

_Static_assert(sizeof(CUdeviceptr) == sizeof(void *), "device addresses are kept in pointers");

bool cuda_reserve(cuda_device *device, cuda_buffer *buffer, size_t bytes) {
    if (buffer->data && buffer->bytes >= bytes)
        return true;
    cuda_release(buffer);
    CUdeviceptr address;
    CUresult result = cuMemAlloc(&address, bytes ? bytes : 1);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return failure_set(device->cause, FAILURE_MEMORY, "GPU %d is out of memory: %.3g GB more is needed",
                           device->number, (double)bytes / 1e9);
    if (!cuda_check_driver(device, result, "cuMemAlloc"))
        return false;
    memcpy(&buffer->data, &address, sizeof address);
    buffer->bytes = bytes;
    return true;
}

void cuda_release(cuda_buffer *buffer) {
    if (buffer->data)
        cuMemFree((CUdeviceptr)buffer->data);
    *buffer = (cuda_buffer){0};
}

bool cuda_available(cuda_device *device, double *bytes) {
    size_t free_bytes = 0, total_bytes = 0;
    if (!CALL_DRIVER(device, cuMemGetInfo, &free_bytes, &total_bytes))
        return false;
    *bytes = fmax((double)free_bytes - LIBRARY_MARGIN, 0);
    return true;
}

bool cuda_check_room(cuda_device *device, double bytes, size_t rows) {
    double available;
    return cuda_available(device, &available) &&
           (bytes <= available ||
            failure_set(device->cause, FAILURE_MEMORY,
                        "a model of %zu rows needs %.3g GB of GPU memory, and GPU %d has %.3g GB to spare",
                        rows, bytes / 1e9, device->number, available / 1e9));
}

void *cuda_take(cuda_arena *arena, size_t count, size_t size) {
    void *piece = arena->base ? arena->base + arena->used : NULL;
    arena->used += (count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return piece;
}

bool cuda_upload(cuda_device *device, void *to, const void *from, size_t bytes) {
    return !bytes ||
           CALL_DRIVER(device, cuMemcpyHtoDAsync, (CUdeviceptr)to, from, bytes, device->queue->stream);
}

bool cuda_download(cuda_device *device, void *to, const void *from, size_t bytes) {
    return !bytes ||
           CALL_DRIVER(device, cuMemcpyDtoHAsync, to, (CUdeviceptr)from, bytes, device->queue->stream);
}

bool cuda_fetch(cuda_device *device, void *to, const void *from, size_t bytes) {
    return cuda_settle(device,
                       cuda_wait(device) && cuda_download(device, to, from, bytes) && cuda_wait(device));
}

size_t cuda_tiled_size(size_t rows, size_t input_count) {
    return (rows + WARP - 1) / WARP * WARP * input_count;
}

void cuda_tile_rows(double *tiled, size_t first, const double *inputs, size_t rows, size_t input_count) {
    for (size_t i = 0; i < rows; i++) {
        size_t lane = (first + i) % WARP, tile = (first + i - lane) * input_count;
        for (size_t input = 0; input < input_count; input++)
            tiled[tile + input * WARP + lane] = inputs[i * input_count + input];
    }
}
