/* Compares newly compiled kernels with the CPU, on made-up models of one or two tiles. The limits
 * are lowered for the while, so that every method of factoring and inverting takes a turn. */
#ifndef GPFIT_KERNELS_CUDA_SELF_CHECK_H
#define GPFIT_KERNELS_CUDA_SELF_CHECK_H

#include "kernels/cuda/module/kernels.h"

bool cuda_self_check(const cuda_kernels *kernels, const program *compiled);

/* A low rank takes two parts, which the card must already have. */
bool cuda_self_check_rank(const cuda_kernels *kernels, const program *compiled);

#endif
