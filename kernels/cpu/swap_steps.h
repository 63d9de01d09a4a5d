/* A program as straight-line steps that give the kernel at a point, and again after each of many swaps.
 *
 * Sums and products become balanced trees of pairs. A swap repeats only the steps above its inputs, so it
 * costs the logarithm of the kernel's size; and since nothing is subtracted, it loses no digits. */
#ifndef GPFIT_KERNELS_CPU_SWAP_STEPS_H
#define GPFIT_KERNELS_CPU_SWAP_STEPS_H

#include "kernels/work.h"

enum { SWAP_TILE = 16 }; /* training rows in a register */

typedef enum {
    SWAP_DISTANCE, /* `index` is the distance, and `point` says whose inputs it reads */
    SWAP_PROFILE,  /* the leaf */
    SWAP_SCALE,    /* the constant */
    SWAP_ONE,
    SWAP_ADD,
    SWAP_MULTIPLY,
    SWAP_RESULT /* the swap, for which `left` holds the kernel */
} swap_operation;

typedef struct {
    swap_operation operation;
    int index, point;
    int out, left, right; /* registers, or 0 where unused; `out` may be one of the others */
} swap_step;

typedef struct {
    swap_step *steps;
    size_t count, capacity, register_count;
} swap_steps;

/* False without memory. The caller frees `steps` either way. */
bool swap_steps_build(swap_steps *built, const program *compiled, const input_swaps *swaps);

#endif
