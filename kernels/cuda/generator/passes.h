/* Writes a program's passes over one pair of rows as straight-line device functions. */
#ifndef GPFIT_KERNELS_CUDA_PASSES_H
#define GPFIT_KERNELS_CUDA_PASSES_H

#include <stdio.h>

#include "kernels/cuda/generator/source.h"

/* covariance(a, b, c) returns k(a, b) under the constants c. */
void cuda_write_covariance(FILE *out, const program *compiled);

/* pull_to_constants and pull_to_inputs add a weight times the derivatives of k(a, b), by the free
 * constants or by a, to a warp's sums. Both fill in `slots`, and are false without memory. */
bool cuda_write_pull_to_constants(FILE *out, const program *compiled, cuda_slots *slots);
bool cuda_write_pull_to_inputs(FILE *out, const program *compiled, cuda_slots *slots);

#endif
