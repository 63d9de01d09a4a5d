/* The emulated driver's streams, events, copies and launches. */
#include <cuda.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdint.h>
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

enum { MOST_FUNCTIONS = 32, MOST_BRANCHES = 8, STATIC_SHARED_BYTES = 1024 };

struct CUfunc_st {
    const emulated_kernel *kernel;
    CUmodule module;
    unsigned most_shared_bytes;
};

struct CUmod_st {
    int file, function_count;
    void *library;
    struct CUfunc_st functions[MOST_FUNCTIONS];
};

/* A copy in flight. Its source on the host must stay as it is; its destination there is NaN so far. */
typedef struct transfer {
    const void *source;
    void *destination;
    size_t size;
    struct transfer *next;
    char bytes[];
} transfer;

/* Bytes that a branch has used since the fork. */
typedef struct use {
    CUstream stream;
    uintptr_t start, end;
    struct use *next;
} use;

/* Work is done in the order of the calls, which a card keeps only within a stream. So a thread has one busy
 * stream, and others take work only as its branches: each first waits for all that the busy one holds, which
 * gets nothing more until it has waited for all of theirs. Branches may not share memory. */
static _Thread_local CUstream busy, branches[MOST_BRANCHES], at_work;
static _Thread_local int branch_count;
static _Thread_local use *uses;
static _Thread_local transfer *in_flight;

bool emulator_is_idle(void) {
    return !busy && !branch_count;
}

static int find_branch(CUstream stream) {
    int index = branch_count - 1;
    while (index >= 0 && branches[index] != stream)
        index--;
    return index;
}

static void end_branch(int index) {
    branches[index] = branches[--branch_count];
    while (!branch_count && uses) {
        use *next = uses->next;
        free(uses);
        uses = next;
    }
}

void emulator_note_use(const void *start, size_t bytes) {
    if (find_branch(at_work) < 0)
        return;
    use latest = {at_work, (uintptr_t)start, (uintptr_t)start + (bytes ? bytes : 1), uses};
    for (const use *other = uses; other; other = other->next)
        RULE(other->stream == at_work || other->end <= latest.start || latest.end <= other->start);
    uses = malloc(sizeof *uses);
    RULE(uses != NULL);
    *uses = latest;
}

static void enqueue(CUstream stream) {
    RULE(emulator_owns(stream));
    if (find_branch(stream) < 0) {
        RULE(!busy || busy == stream);
        busy = stream;
    }
    stream->queued++;
}

void emulator_begin_work(const void *stream) {
    emulator_lock();
    at_work = (CUstream)stream;
    RULE(!branch_count || at_work != busy);
    enqueue(at_work);
    emulator_expose_memory(true);
}

void emulator_end_work(void) {
    at_work = NULL;
    emulator_expose_memory(false);
    emulator_unlock();
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
    RULE(Flags == 0 && emulator_owns(hStream) && hEvent->stream &&
         hEvent->position == hEvent->stream->queued);
    if (emulator_fails())
        return CUDA_ERROR_UNKNOWN;
    if (hStream == busy) {
        RULE(find_branch(hEvent->stream) >= 0);
        end_branch(find_branch(hEvent->stream));
        return CUDA_SUCCESS;
    }
    RULE(hEvent->stream == busy && find_branch(hStream) < 0 && branch_count < MOST_BRANCHES);
    branches[branch_count++] = hStream;
    COUNT(forks);
    return CUDA_SUCCESS;
}

static void drain(CUstream stream) {
    RULE(emulator_owns(stream));
    if (find_branch(stream) >= 0)
        end_branch(find_branch(stream));
    if (stream != busy)
        return;
    RULE(!branch_count);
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
    emulator.counts.uploaded_bytes += (long)ByteCount;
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
    COUNT(spins);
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
    RULE(emulator_owns(hEvent));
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
    if (hEvent->flags & CU_EVENT_BLOCKING_SYNC)
        COUNT(sleeps);
    else
        COUNT(spins);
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
    RULE(hmod->function_count < MOST_FUNCTIONS);
    *hfunc = &hmod->functions[hmod->function_count++];
    **hfunc = (struct CUfunc_st){dlsym(hmod->library, name), hmod, 48 * 1024 - STATIC_SHARED_BYTES};
    return (*hfunc)->kernel && !emulator_fails() ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    RULE(attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
         value + STATIC_SHARED_BYTES <= emulator.shared_bytes);
    hfunc->most_shared_bytes = (unsigned)value;
    return emulator_fails() ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                        CUstream hStream, void **kernelParams, void **extra) {
    RULE(f && emulator_owns(f->module) && kernelParams && !extra && sharedMemBytes <= f->most_shared_bytes);
    const emulated_kernel *kernel = f->kernel;
    RULE(gridDimX >= 1 && gridDimX <= INT_MAX && gridDimY >= 1 && gridDimY <= 65535 && gridDimZ == 1);
    RULE(blockDimX >= 1 && blockDimX <= kernel->most_threads && blockDimY == 1 && blockDimZ == 1);
    int card = emulator_card();
    if (emulator_fails())
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (emulator.last_launch && card == emulator.failing_card &&
        emulator.counts.launches_on[card] >= emulator.last_launch)
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    emulator_begin_work(hStream);
    emulator_check_addresses(kernelParams[0], kernel->argument_size);
    if (!emulator.skip_work)
        emulator_run_grid(kernel, kernelParams[0], (emulated_index){gridDimX, gridDimY, gridDimZ}, blockDimX,
                          sharedMemBytes);
    emulator.counts.launches++;
    emulator.counts.launches_on[card]++;
    emulator_end_work();
    return CUDA_SUCCESS;
}
