/* The emulated driver's streams, events, copies and launches. */
#include <cuda.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cuda/emulation/emulator.h"
#include "tests/cuda/emulation/grid.h"

struct CUstream_st {
    long queued, finished; /* operations */
};

struct CUevent_st {
    unsigned flags;
    CUstream stream; /* where it was last recorded */
    long position;
};

struct CUmod_st {
    int file;
    void *library;
};

/* A copy in flight. Its source on the host must stay as it is; its destination there is NaN so far. */
typedef struct transfer {
    const void *source;
    void *destination;
    size_t size;
    struct transfer *next;
    char bytes[];
} transfer;

static _Thread_local CUstream busy;
static _Thread_local transfer *in_flight;

bool emulator_is_idle(void) {
    return !busy;
}

/* Nothing would order work on two streams, or on the default stream, against the rest. */
static void enqueue(CUstream stream) {
    RULE(emulator_has_context() && stream && (!busy || busy == stream));
    busy = stream;
    stream->queued++;
}

void emulator_begin_work(const void *stream) {
    emulator_lock();
    enqueue((CUstream)stream);
    emulator_expose_memory(true);
}

void emulator_end_work(void) {
    emulator_expose_memory(false);
    emulator_unlock();
}

static void drain(CUstream stream) {
    RULE(emulator_has_context() && stream && (!busy || busy == stream));
    while (in_flight) {
        transfer *done = in_flight;
        in_flight = done->next;
        if (done->destination)
            memcpy(done->destination, done->bytes, done->size);
        else
            RULE(memcmp(done->source, done->bytes, done->size) == 0);
        free(done);
    }
    stream->finished = stream->queued;
    busy = NULL;
}

static void begin_transfer(void *destination, const void *source, size_t size) {
    transfer *begun = malloc(sizeof *begun + size);
    RULE(begun != NULL);
    *begun = (transfer){source, destination, size, in_flight};
    memcpy(begun->bytes, source, size);
    in_flight = begun;
}

static void *as_pointer(CUdeviceptr address) {
    void *pointer;
    memcpy(&pointer, &address, sizeof pointer);
    return pointer;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream) {
    if (emulator_fails())
        return CUDA_ERROR_UNKNOWN;
    begin_transfer(NULL, srcHost, ByteCount);
    emulator_begin_work(hStream);
    RULE(emulator_is_device_memory(as_pointer(dstDevice), ByteCount));
    emulator_check_addresses(srcHost, ByteCount);
    memcpy(as_pointer(dstDevice), srcHost, ByteCount);
    emulator.counts.uploads++;
    emulator_end_work();
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
    if (emulator_fails())
        return CUDA_ERROR_UNKNOWN;
    memset(dstHost, 0xff, ByteCount);
    emulator_begin_work(hStream);
    RULE(emulator_is_device_memory(as_pointer(srcDevice), ByteCount));
    begin_transfer(dstHost, as_pointer(srcDevice), ByteCount);
    emulator.counts.downloads++;
    emulator.counts.downloaded_bytes += (long)ByteCount;
    emulator_end_work();
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    RULE(Flags == CU_STREAM_NON_BLOCKING);
    if (emulator_fails())
        return CUDA_ERROR_OUT_OF_MEMORY;
    *phStream = emulator_create(sizeof **phStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream) {
    emulator_destroy(hStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream) {
    drain(hStream);
    emulator.counts.spins++;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    if (emulator_fails())
        return CUDA_ERROR_OUT_OF_MEMORY;
    *phEvent = emulator_create(sizeof **phEvent);
    (*phEvent)->flags = Flags;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent) {
    emulator_destroy(hEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    if (emulator_fails())
        return CUDA_ERROR_UNKNOWN;
    enqueue(hStream);
    hEvent->stream = hStream;
    hEvent->position = hStream->queued;
    return CUDA_SUCCESS;
}

/* This is where a kernel's own failure shows. */
CUresult cuEventSynchronize(CUevent hEvent) {
    RULE(hEvent->stream && hEvent->position == hEvent->stream->queued);
    if (emulator_fails())
        return CUDA_ERROR_LAUNCH_FAILED;
    drain(hEvent->stream);
    ++*(hEvent->flags & CU_EVENT_BLOCKING_SYNC ? &emulator.counts.sleeps : &emulator.counts.spins);
    return CUDA_SUCCESS;
}

/* Each operation counts as a microsecond. */
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
    RULE(!((hStart->flags | hEnd->flags) & CU_EVENT_DISABLE_TIMING) && hStart->stream && hEnd->stream);
    RULE(hStart->position <= hEnd->position && hEnd->position <= hEnd->stream->finished);
    *pMilliseconds = (float)(hEnd->position - hStart->position) / 1000;
    return emulator_fails() ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

/* An emulated cubin is its own size, then a shared object. */
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    if (emulator_fails())
        return CUDA_ERROR_OUT_OF_MEMORY;
    size_t size;
    memcpy(&size, image, sizeof size);
    CUmodule loaded = emulator_create(sizeof *loaded);
    loaded->file = memfd_create("emulated kernels", MFD_CLOEXEC);
    RULE(write(loaded->file, (const char *)image + sizeof size, size) == (ssize_t)size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", loaded->file);
    loaded->library = dlopen(path, RTLD_NOW);
    RULE(loaded->library != NULL);
    *module = loaded;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod) {
    dlclose(hmod->library);
    close(hmod->file);
    emulator_destroy(hmod);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    *hfunc = dlsym(hmod->library, name);
    return *hfunc && !emulator_fails() ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                        CUstream hStream, void **kernelParams, void **extra) {
    const emulated_kernel *kernel = (const emulated_kernel *)f;
    RULE(kernel && kernelParams && !extra && sharedMemBytes == 0);
    RULE(gridDimX >= 1 && gridDimX <= INT_MAX && gridDimY >= 1 && gridDimY <= 65535 && gridDimZ == 1);
    RULE(blockDimX >= 1 && blockDimX <= kernel->most_threads && blockDimY == 1 && blockDimZ == 1);
    if (emulator_fails())
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    emulator_begin_work(hStream);
    emulator_check_addresses(kernelParams[0], kernel->argument_size);
    if (!emulator.skip_work)
        emulator_run_grid(kernel, kernelParams[0], (emulated_index){gridDimX, gridDimY, gridDimZ}, blockDimX);
    emulator.counts.launches++;
    emulator_end_work();
    return CUDA_SUCCESS;
}
