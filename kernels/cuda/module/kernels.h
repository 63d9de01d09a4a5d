/* One part of a program's kernels, loaded on a card. */
#ifndef GPFIT_KERNELS_CUDA_KERNELS_H
#define GPFIT_KERNELS_CUDA_KERNELS_H

#include "kernels/cuda/generator/source.h"
#include "kernels/cuda/module/compiler.h"
#include "kernels/cuda/module/memory.h"

typedef enum {
    KERNEL_GATHER,
    KERNEL_COPY_BLOCK,
    KERNEL_SET_IDENTITY,
    KERNEL_FORWARD,
    KERNEL_SUMMARIZE,
    KERNEL_EXTRACT_ALPHA,
    KERNEL_BACKWARD,
    KERNEL_COMPLETE_DIRECTIONS,
    KERNEL_FUSED_BLOCK,
    KERNEL_CROSS,
    KERNEL_BUILD_GROUPS,
    KERNEL_COLUMN_DOTS,
    KERNEL_SLOPES,
    KERNEL_COUNT
} cuda_kernel;

typedef struct cuda_kernels {
    cuda_device *device;
    cuda_source source;
    cuda_part part;
    CUmodule module;
    CUfunction functions[KERNEL_COUNT];
    bool has_checked_rank; /* which takes this part together with another */
    struct cuda_kernels *next;
} cuda_kernels;

typedef bool (*cuda_check)(const cuda_kernels *kernels, const program *compiled);

/* Finds them on the device or in the cache, or else compiles them and checks them.
 * The device owns them. */
cuda_kernels *cuda_kernels_get(cuda_device *device, const program *compiled, cuda_part part,
                               cuda_check check);
void cuda_kernels_unload_all(cuda_device *device);

/* Queues a grid of blocks, with the struct of launch.h that the kernel takes. An empty grid does nothing. */
bool cuda_launch(const cuda_kernels *kernels, cuda_kernel kernel, long across, long down, void *job);
bool cuda_launch_fused(const cuda_kernels *kernels, long models, cuda_wave_job *job);

#endif
