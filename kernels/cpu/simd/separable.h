/* A Matern leaf of one input, from per-row tables: k = p(d) decay, where d = |a - b|, p is a
 * quadratic, and decay = exp(-rate d) = min(rising(a) falling(b), falling(a) rising(b)).
 * That is cheaper to compute again than to store, so these leaves keep nothing between passes. */
#ifndef GPFIT_KERNELS_CPU_SEPARABLE_H
#define GPFIT_KERNELS_CPU_SEPARABLE_H

#include "kernels/cpu/simd/tile.h"

typedef struct {
    const bound_distance *bound;
    const program_distance *distance;
    tile_operands x, rising, falling;
} separable_leaf;

LEAF bool tile_is_separable(const tile *at, int instruction) {
    return at->block->kernel->instructions[instruction].has_tables && !at->block->plain;
}

LEAF separable_leaf separable_at(const tile *at, int instruction) {
    const bound_kernel *kernel = at->block->kernel;
    int index = kernel->compiled->instructions[instruction].first;
    const program_distance *distance = &kernel->compiled->distances[index];
    return (separable_leaf){&kernel->distances[index], distance, tile_input(at, distance->input),
                            tile_table(at, index, 0), tile_table(at, index, 1)};
}

LEAF real separable_decay(const separable_leaf *leaf, size_t c) {
    return vmin(leaf->rising.a * leaf->falling.b[c], leaf->falling.a * leaf->rising.b[c]);
}

/* out = coefficient k, or out += coefficient k */
LEAF void separable_add(real *restrict out, const tile *at, int instruction, double coefficient,
                        bool is_first) {
    separable_leaf leaf = separable_at(at, instruction);
    tile_fetch_ahead(at, instruction);
    real p1 = splat(coefficient * leaf.bound->value[0]), p2 = splat(coefficient * leaf.bound->value[1]);
    EACH_COLUMN (at->columns) {
        real d = vabs(leaf.x.a - leaf.x.b[c]), polynomial = coefficient + d * (p1 + d * p2);
        out[c] = is_first ? polynomial * separable_decay(&leaf, c)
                          : out[c] + polynomial * separable_decay(&leaf, c);
    }
}

/* Both k and dk/dweight are polynomials in d times the decay, so the four moments, the sums of
 * adjoint decay d^i, give both. `coefficient` is the constant that multiplies k, or NO_CONSTANT. */
LEAF void separable_to_constants(real *restrict sums, const tile *at, int instruction, int coefficient,
                                 const real *adjoint) {
    separable_leaf leaf = separable_at(at, instruction);
    tile_fetch_ahead(at, instruction);
    real m0[2] = {0}, m1[2] = {0}, m2[2] = {0}, m3[2] = {0};
    EACH_COLUMN (at->columns) {
        real d = vabs(leaf.x.a - leaf.x.b[c]), weighted = vhold(adjoint[c] * separable_decay(&leaf, c));
        real by_d = vhold(weighted * d), by_square = vhold(by_d * d);
        m0[u % 2] += weighted;
        m1[u % 2] += by_d;
        m2[u % 2] += by_square;
        m3[u % 2] += by_square * d;
    }
    const double *value = leaf.bound->value, *slope = leaf.bound->slope;
    real first = m1[0] + m1[1], second = m2[0] + m2[1], third = m3[0] + m3[1];
    if (coefficient != NO_CONSTANT)
        sums[coefficient] += m0[0] + m0[1] + value[0] * first + value[1] * second;
    sums[leaf.distance->weight] += slope[0] * first + slope[1] * second + slope[2] * third;
}

/* k depends on weight d^2, so dk/da = 2 weight sign(a - b) (dk/dweight) / d. */
LEAF void separable_to_input(real *restrict sums, const tile *at, int instruction, const real *adjoint,
                             destination to) {
    const bound_kernel *kernel = at->block->kernel;
    separable_leaf leaf = separable_at(at, instruction);
    const double *slope = leaf.bound->slope;
    real s0 = splat(slope[0]), s1 = splat(slope[1]), s2 = splat(slope[2]), total[2] = {0};
    double factor =
        2 * kernel->constants[leaf.distance->weight] * kernel->instructions[instruction].path_factor;
    EACH_COLUMN (at->columns) {
        real difference = leaf.x.a - leaf.x.b[c], d = vabs(difference);
        real at_kink = vkeep_if_positive(d, vtimes_sign(s0, difference));
        real weighted = adjoint[c] * separable_decay(&leaf, c),
             polynomial = at_kink + difference * (s1 + d * s2);
        if (to == TO_SLOPES)
            tile_slopes(sums, at, leaf.distance->input)[c] += factor * weighted * polynomial;
        else
            total[u % 2] += weighted * polynomial;
    }
    if (to == TO_INPUTS)
        sums[leaf.distance->input] += factor * (total[0] + total[1]);
}

#endif
