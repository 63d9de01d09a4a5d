#include "kernels/cuda/module/kernels.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/module/cache.h"

enum { EVERY_PART = PART_COUNT };

static const struct {
    const char *name;
    unsigned part;
} kernel_table[KERNEL_COUNT] = {
    [KERNEL_GATHER] = {"gather", EVERY_PART},
    [KERNEL_COPY_BLOCK] = {"copy_block", EVERY_PART},
    [KERNEL_SET_IDENTITY] = {"set_identity", EVERY_PART},
    [KERNEL_FORWARD] = {"forward", PART_LIKELIHOOD},
    [KERNEL_SUMMARIZE] = {"summarize", PART_LIKELIHOOD},
    [KERNEL_EXTRACT_ALPHA] = {"extract_alpha", PART_LIKELIHOOD},
    [KERNEL_BACKWARD] = {"backward", PART_LIKELIHOOD},
    [KERNEL_COMPLETE_DIRECTIONS] = {"complete_directions", PART_LIKELIHOOD},
    [KERNEL_FUSED_BLOCK] = {"fused_block", PART_BLOCKS},
    [KERNEL_CROSS] = {"cross", PART_PREDICTION},
    [KERNEL_BUILD_GROUPS] = {"build_groups", PART_PREDICTION},
    [KERNEL_COLUMN_DOTS] = {"column_dots", PART_PREDICTION},
    [KERNEL_SLOPES] = {"slopes", PART_PREDICTION},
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
    bool loaded = true;
    for (int kernel = 0; loaded && kernel < KERNEL_COUNT; kernel++)
        if (kernel_table[kernel].part == kernels->part || kernel_table[kernel].part == EVERY_PART)
            loaded = CALL_DRIVER(kernels->device, cuModuleGetFunction, &kernels->functions[kernel], module,
                                 kernel_table[kernel].name);
    if (loaded && kernels->part == PART_BLOCKS) /* over 48 KB must be asked for */
        loaded = CALL_DRIVER(kernels->device, cuFuncSetAttribute, kernels->functions[KERNEL_FUSED_BLOCK],
                             CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernels->device->shared_bytes);
    if (!loaded)
        unload(kernels);
    return loaded;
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
cuda_kernels *cuda_kernels_get(cuda_device *device, const program *compiled, cuda_part part,
                               cuda_check check) {
    cuda_kernels *kernels = calloc(1, sizeof *kernels);
    if (!kernels || !cuda_source_build(&kernels->source, compiled)) {
        failure_describe(device->cause, FAILURE_MEMORY, "out of memory");
        if (kernels)
            destroy(kernels);
        return NULL;
    }
    for (cuda_kernels *known = device->loaded; known; known = known->next)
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

static bool launch(const cuda_kernels *kernels, cuda_kernel kernel, long across, long down, long shared_bytes,
                   void *job) {
    if (across == 0 || down == 0)
        return true;
    CUresult result =
        cuLaunchKernel(kernels->functions[kernel], (unsigned)across, (unsigned)down, 1, BLOCK_THREADS, 1, 1,
                       (unsigned)shared_bytes, kernels->device->queue->stream, &job, NULL);
    return cuda_check_driver(kernels->device, result, "cuLaunchKernel");
}

bool cuda_launch(const cuda_kernels *kernels, cuda_kernel kernel, long across, long down, void *job) {
    return launch(kernels, kernel, across, down, 0, job);
}

bool cuda_launch_fused(const cuda_kernels *kernels, long models, cuda_wave_job *job) {
    return launch(kernels, KERNEL_FUSED_BLOCK, 1, models, cuda_triangle_bytes(job->order - 1), job);
}
