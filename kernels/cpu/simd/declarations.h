/* This instruction set's entries of cpu_routines. */
#ifndef GPFIT_KERNELS_CPU_DECLARATIONS_H
#define GPFIT_KERNELS_CPU_DECLARATIONS_H

#include "kernels/cpu/routines.h"
#include "kernels/cpu/simd/vector.h"

#define VECTOR_ROUTINES(X)                                                                                   \
    X(forward)                                                                                               \
    X(swap_sums)                                                                                             \
    X(backward)                                                                                              \
    X(backward_to_slopes)                                                                                    \
    X(backward_to_inputs) X(exponential_tables) X(subtract_product) X(solve) X(factor) X(outer) X(dot)

#define DECLARE_ROUTINE(name) __typeof__(*((cpu_routines *)0)->name) PER_ISA(name);
VECTOR_ROUTINES(DECLARE_ROUTINE)

#endif
