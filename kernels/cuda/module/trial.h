/* Compares newly compiled kernels with the CPU, on a made-up model of a little over one tile. */
#ifndef GPFIT_KERNELS_CUDA_TRIAL_H
#define GPFIT_KERNELS_CUDA_TRIAL_H

#include "kernels/cuda/module/kernels.h"

bool cuda_trial(const cuda_kernels *kernels, const program *compiled);

#endif
