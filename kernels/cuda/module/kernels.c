#include "kernels/cuda/module/kernels.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/module/cache.h"

static const struct {
    const char *name;
    bool in_part[2];
} kernel_table[KERNEL_COUNT] = {
    [KERNEL_GATHER] = {"gather", {true, true}},
    [KERNEL_COPY_BLOCK] = {"copy_block", {true, true}},
    [KERNEL_SET_IDENTITY] = {"set_identity", {true, true}},
    [KERNEL_FORWARD] = {"forward", {[PART_LIKELIHOOD] = true}},
    [KERNEL_SUMMARIZE] = {"summarize", {[PART_LIKELIHOOD] = true}},
    [KERNEL_EXTRACT_ALPHA] = {"extract_alpha", {[PART_LIKELIHOOD] = true}},
    [KERNEL_BACKWARD] = {"backward", {[PART_LIKELIHOOD] = true}},
    [KERNEL_COMPLETE_DIRECTIONS] = {"complete_directions", {[PART_LIKELIHOOD] = true}},
    [KERNEL_CROSS] = {"cross", {[PART_PREDICTION] = true}},
    [KERNEL_COLUMN_DOTS] = {"column_dots", {[PART_PREDICTION] = true}},
    [KERNEL_SLOPES] = {"slopes", {[PART_PREDICTION] = true}},
};

static void unload(cuda_kernels *kernels) {
    if (kernels->module)
        cuModuleUnload(kernels->module);
    kernels->module = NULL;
}

static void destroy(cuda_kernels *kernels) {
    unload(kernels);
    cuda_source_clear(&kernels->source);
    free(kernels);
}

static bool load(cuda_kernels *kernels, const cuda_cubin *cubin) {
    CUmodule module;
    if (!CALL_DRIVER(kernels->device, cuModuleLoadData, &module, cubin->bytes))
        return false;
    kernels->module = module;
    for (int kernel = 0; kernel < KERNEL_COUNT; kernel++)
        if (kernel_table[kernel].in_part[kernels->part] &&
            !CALL_DRIVER(kernels->device, cuModuleGetFunction, &kernels->functions[kernel], module,
                         kernel_table[kernel].name)) {
            unload(kernels);
            return false;
        }
    return true;
}

/* Only a cubin that has passed the self-check enters the cache. */
static bool obtain(cuda_kernels *kernels, const program *compiled, cuda_check check) {
    cuda_device *device = kernels->device;
    cuda_recipe recipe = {kernels->source.text, kernels->part, device->architecture};
    char *key = cuda_recipe_key(&recipe);
    if (!key)
        return failure_no_memory(device->cause);
    cuda_cubin cubin = {0};
    bool ready = cuda_cache_read(&cubin, key) && load(kernels, &cubin);
    if (!ready) {
        free(cubin.bytes);
        ready = cuda_compile(&cubin, NULL, &recipe, device->cause) && load(kernels, &cubin) &&
                check(kernels, compiled);
        if (ready)
            cuda_cache_write(&cubin, key);
    }
    free(cubin.bytes);
    free(key);
    return ready;
}

/* The text says where each slot goes, so programs with the same text can share their kernels. */
const cuda_kernels *cuda_kernels_get(cuda_device *device, const program *compiled, cuda_part part,
                                     cuda_check check) {
    cuda_kernels *kernels = calloc(1, sizeof *kernels);
    if (!kernels || !cuda_source_build(&kernels->source, compiled)) {
        failure_describe(device->cause, FAILURE_MEMORY, "out of memory");
        if (kernels)
            destroy(kernels);
        return NULL;
    }
    for (const cuda_kernels *known = device->loaded; known; known = known->next)
        if (known->part == part && strcmp(known->source.text, kernels->source.text) == 0) {
            destroy(kernels);
            return known;
        }
    kernels->device = device;
    kernels->part = part;
    kernels->next = device->loaded;
    if (!obtain(kernels, compiled, check)) {
        destroy(kernels);
        return NULL;
    }
    return device->loaded = kernels;
}

void cuda_kernels_unload_all(cuda_device *device) {
    while (device->loaded) {
        cuda_kernels *next = device->loaded->next;
        destroy(device->loaded);
        device->loaded = next;
    }
}

bool cuda_launch(const cuda_kernels *kernels, cuda_kernel kernel, long across, long down, void *job) {
    if (across == 0 || down == 0)
        return true;
    CUresult result = cuLaunchKernel(kernels->functions[kernel], (unsigned)across, (unsigned)down, 1,
                                     BLOCK_THREADS, 1, 1, 0, kernels->device->queue->stream, &job, NULL);
    return cuda_check_driver(kernels->device, result, "cuLaunchKernel");
}
