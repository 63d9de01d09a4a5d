/* The CUDA source of a program's kernels. This part needs no toolkit, and is always in the library. */
#ifndef GPFIT_KERNELS_CUDA_SOURCE_H
#define GPFIT_KERNELS_CUDA_SOURCE_H

#include "kernels/work.h"

/* One translation unit for NVRTC depends on the program's shape alone: parameters are data, and no text of
 * the user's enters it. */

/* A pass that pulls back leaves its results in slots, each of which adds to one target. */
typedef struct {
    size_t count; /* a multiple of SLOT_GROUP */
    int *targets; /* [count]; negative where a slot has none */
} cuda_slots;

typedef struct {
    char *text;
    cuda_slots by_constant, by_input;
} cuda_source;

/* False without memory. The source is to be cleared either way. */
bool cuda_source_build(cuda_source *source, const program *compiled);
void cuda_source_clear(cuda_source *source);

/* The numbers that the kernels read: those of program_bind, then for each a companion that saves
 * every pair some work, which is a period's reciprocal and any other constant's square root. */
size_t cuda_source_constant_count(const program *compiled);
void cuda_source_bind(double *constants, const program *compiled, const double *values,
                      const input_unit *units);
/* Copies those for one component alone, which is the kernel with the others' coefficients at 0. */
void cuda_source_select(double *selected, const double *constants, const program *compiled, int component);

#endif
