/* Runs the steps of swap_steps.h, with a sample in each lane. */
#include "kernels/cpu/simd/declarations.h"
#include "kernels/cpu/simd/tile.h"

LEAF void run_profile(real *out, const real *q, const bound_kernel *kernel, int index) {
    const program_instruction *leaf = &kernel->compiled->instructions[index];
    double shape = leaf->shape == NO_CONSTANT ? 0 : kernel->constants[leaf->shape];
    real dk_dq, dk_dshape;
#define RUN_PROFILE(constant, name, operations)                                                              \
    case PROFILE_##constant:                                                                                 \
        EACH_COLUMN (SWAP_TILE)                                                                              \
            out[c] = profile_##name(q[c], shape, &dk_dq, &dk_dshape);                                        \
        break;
    switch (leaf->profile) { PROFILES(RUN_PROFILE) }
}

LEAF real weighted_sum(const real *values, const double *weights) {
    real even = {0}, odd = {0};
    for (size_t c = 0; c < SWAP_TILE; c += 2) {
        even += values[c] * weights[c];
        odd += values[c + 1] * weights[c + 1];
    }
    return even + odd;
}

void PER_ISA(swap_sums)(double *sums, const swap_steps *built, const pair_block *blocks,
                        const double *weights) {
    const bound_kernel *kernel = blocks->kernel;
    real *registers = (real *)blocks->registers;
    for (const swap_step *step = built->steps; step < built->steps + built->count; step++) {
        real *out = registers + (size_t)step->out * SWAP_TILE;
        const real *left = registers + (size_t)step->left * SWAP_TILE,
                   *right = registers + (size_t)step->right * SWAP_TILE;
        switch (step->operation) {
        case SWAP_DISTANCE:
            PER_ISA(tile_distance)
            (out, &(tile){.block = &blocks[step->point], .columns = SWAP_TILE}, step->index);
            break;
        case SWAP_PROFILE:
            run_profile(out, left, kernel, step->index);
            break;
        case SWAP_SCALE: {
            double factor = kernel->constants[step->index];
            EACH_COLUMN (SWAP_TILE)
                out[c] = factor * left[c];
        } break;
        case SWAP_ONE:
            EACH_COLUMN (SWAP_TILE)
                out[c] = splat(1);
            break;
        case SWAP_ADD:
            EACH_COLUMN (SWAP_TILE)
                out[c] = left[c] + right[c];
            break;
        case SWAP_MULTIPLY:
            EACH_COLUMN (SWAP_TILE)
                out[c] = left[c] * right[c];
            break;
        case SWAP_RESULT:
            ((real *)sums)[step->index] += weighted_sum(left, weights);
        }
    }
}
