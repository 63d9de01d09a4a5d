/* Compares newly compiled kernels with the CPU, on made-up models of a little over one tile. The limits
 * are lowered for the while, so that every method of factoring and inverting takes a turn. */
#ifndef GPFIT_KERNELS_CUDA_SELF_CHECK_H
#define GPFIT_KERNELS_CUDA_SELF_CHECK_H

#include "kernels/cuda/module/kernels.h"

bool cuda_self_check(const cuda_kernels *kernels, const program *compiled);

#endif
