/* The emulated driver: cards, contexts, and the state that the doubles share. */
#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/emulation/emulator.h"

enum { DEEPEST_STACK = 8, HEADER_BYTES = 16 };

struct CUctx_st {
    int retained;
};

emulator_state emulator = {.cards = 2,
                           .driver_version = CUDA_VERSION,
                           .architecture = 90,
                           .shared_bytes = 227 * 1024,
                           .multiprocessors = 132,
                           .memory = 80000000000};

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool initialized;
static struct CUctx_st primary[EMULATOR_MOST_CARDS];
static _Thread_local CUcontext stack[DEEPEST_STACK];
static _Thread_local int depth;

void emulator_lock(void) {
    pthread_mutex_lock(&mutex);
}

void emulator_unlock(void) {
    pthread_mutex_unlock(&mutex);
}

void emulator_violation(const char *function, const char *rule) {
    fprintf(stderr, "CUDA emulation: %s needs %s\n", function, rule);
    abort();
}

bool emulator_fails(void) {
    return emulator.calls_until_failure > 0 && --emulator.calls_until_failure == 0;
}

void emulator_break_card(int card) {
    emulator.failing_card = card;
    emulator.last_launch = emulator.counts.launches_on[card];
}

bool emulator_has_fault(const char *name) {
    return emulator.fault && strcmp(emulator.fault, name) == 0;
}

bool emulator_has_context(void) {
    return depth > 0 && stack[depth - 1]->retained > 0;
}

int emulator_card(void) {
    RULE(emulator_has_context());
    return (int)(stack[depth - 1] - primary);
}

static void count_object(int change) {
    emulator_lock();
    emulator.live_objects += change;
    emulator_unlock();
}

/* The card's number lies before the object. */
void *emulator_create(size_t size) {
    char *header = calloc(1, HEADER_BYTES + size);
    RULE(header != NULL);
    *header = (char)emulator_card();
    count_object(1);
    return header + HEADER_BYTES;
}

bool emulator_owns(const void *object) {
    return object && ((const char *)object)[-HEADER_BYTES] == emulator_card();
}

void emulator_destroy(void *object) {
    RULE(emulator_owns(object) && emulator_is_idle());
    count_object(-1);
    free((char *)object - HEADER_BYTES);
}

static double setting(const char *name, double otherwise) {
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : otherwise;
}

__attribute__((constructor)) static void read_settings(void) {
    emulator.memory = (size_t)setting("GPFIT_EMULATED_MEMORY", (double)emulator.memory);
    emulator.multiprocessors = (int)setting("GPFIT_EMULATED_MULTIPROCESSORS", emulator.multiprocessors);
    for (int card = 0; card < EMULATOR_MOST_CARDS; card++)
        emulator.float64_ratio[card] = (int)setting("GPFIT_EMULATED_FLOAT64_RATIO", 2);
    emulator.last_launch = (long)setting("GPFIT_EMULATED_LAST_LAUNCH", 0);
    emulator.failing_card = (int)setting("GPFIT_EMULATED_FAILING_CARD", 0);
    emulator.fault = getenv("GPFIT_EMULATED_FAULT");
}

__attribute__((destructor)) static void write_report(void) {
    const char *path = getenv("GPFIT_EMULATED_REPORT");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file)
        return;
    const emulator_counts *counts = &emulator.counts;
    fprintf(file, "{\"factorizations\": %ld, ", counts->factorizations_on[0]);
    fprintf(file, "\"waits\": %ld, \"allocations\": %ld, \"bytes\": %ld, \"compiles\": %ld, \"launches\": [",
            counts->sleeps + counts->spins, counts->allocations,
            counts->uploaded_bytes + counts->downloaded_bytes, counts->compilations);
    for (int card = 0; card < emulator.cards; card++)
        fprintf(file, "%s%ld", card ? ", " : "", counts->launches_on[card]);
    fputs("]}\n", file);
    fclose(file);
}

CUresult cuInit(unsigned Flags) {
    RULE(Flags == 0);
    initialized = true;
    return emulator.cards > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected" : "injected failure";
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = emulator.driver_version;
    return CUDA_SUCCESS;
}

static CUresult query_result(CUdevice card) {
    RULE(initialized && card >= 0 && card < emulator.cards);
    return emulator_fails() ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = emulator.cards;
    return query_result(0);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return query_result(ordinal);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    snprintf(name, len, "emulation on the host");
    return query_result(dev);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
    *bytes = emulator.memory;
    return query_result(dev);
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    switch (attrib) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *pi = emulator.architecture / 10;
        break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        *pi = emulator.architecture % 10;
        break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        *pi = emulator.multiprocessors;
        break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        *pi = emulator.shared_bytes;
        break;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
        *pi = 1980000;
        break;
    default:
        RULE(attrib == CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
        *pi = emulator.float64_ratio[dev];
    }
    return query_result(dev);
}

static void count_retention(CUdevice card, int change) {
    emulator_lock();
    primary[card].retained += change;
    RULE(primary[card].retained >= 0);
    emulator.last_card = card;
    count_object(change);
    emulator_unlock();
}

/* Calls that would reset the context or set its flags are left undefined: a module that made them would not
 * load. */
CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    if (query_result(dev) != CUDA_SUCCESS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    count_retention(dev, 1);
    *pctx = &primary[dev];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    count_retention(dev, -1);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    RULE(ctx && ctx->retained > 0 && depth < DEEPEST_STACK);
    stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    RULE(depth > 0 && emulator_is_idle());
    *pctx = stack[--depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    *pctx = depth > 0 ? stack[depth - 1] : NULL;
    return CUDA_SUCCESS;
}
