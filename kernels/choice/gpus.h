/* The cards that the options ask for. */
#ifndef GPFIT_KERNELS_CHOICE_GPUS_H
#define GPFIT_KERNELS_CHOICE_GPUS_H

#include "kernels/cuda/entry.h"

typedef struct {
    const cuda_module *module;
    gpu_figures figures[MOST_GPUS];
    int count;
} visible_gpus;

/* Loads CUDA's libraries, which takes longer than most jobs. */
bool gpus_find(visible_gpus *found, failure *cause);

/* Refuses a card that cannot hold a model of so many rows. The host has `threads` for its own share. */
backend *gpus_open(const visible_gpus *found, const backend_options *options, size_t rows, int threads,
                   failure *cause);

#endif
