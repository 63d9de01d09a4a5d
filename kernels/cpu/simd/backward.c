/* The backward pass of each instruction. A term is run again, unless it is on the tape, and its adjoint is
 * pulled from the last instruction to the first, into sums for either the constants or the rows' inputs. */
#include <math.h>

#include "kernels/cpu/simd/declarations.h"
#include "kernels/cpu/simd/separable.h"

/* target += factor * (the sum over the tile's columns of x * y) */
#define ACCUMULATE(target, factor, x, y)                                                                     \
    do {                                                                                                     \
        real partial[LANES] = {0};                                                                           \
        EACH_COLUMN (at->columns)                                                                            \
            partial[u] += (x) * (y);                                                                         \
        (target) += (factor)*add_up(partial);                                                                \
    } while (0)

/* The same to an input, as `to` asks. */
#define PULL_TO_INPUT(input, factor, x, y)                                                                   \
    do {                                                                                                     \
        if (to == TO_SLOPES) {                                                                               \
            real *slopes = tile_slopes(sums, at, input);                                                     \
            EACH_COLUMN (at->columns)                                                                        \
                slopes[c] += (factor) * (x) * (y);                                                           \
        } else {                                                                                             \
            ACCUMULATE(sums[input], factor, x, y);                                                           \
        }                                                                                                    \
    } while (0)

LEAF real add_up(real partial[LANES]) {
    UNROLLED
    for (int width = LANES / 2; width > 0; width /= 2)
        UNROLLED
    for (int u = 0; u < width; u++)
        partial[u] += partial[u + width];
    return partial[0];
}

typedef real plain_metric(real a, real b, real *dm_da);
typedef real angle_metric(real sin_a, real cos_a, real sin_b, real cos_b, real *dm_dt);

LEAF real plain_slope(plain_metric *metric, tile_operands x, size_t c) {
    real dm_da;
    metric(x.a, splat(x.b[c]), &dm_da);
    return dm_da;
}

LEAF real angle_slope(angle_metric *metric, tile_operands sine, tile_operands cosine, size_t c) {
    real dm_dt;
    metric(sine.a, cosine.a, splat(sine.b[c]), splat(cosine.b[c]), &dm_dt);
    return dm_dt;
}

/* by_q is the adjoint of q, and dq/dweight is the metric. */
LEAF void pull_distance(real *restrict sums, const tile *at, int index, const real *by_q, double path_factor,
                        destination to) {
    const bound_kernel *kernel = at->block->kernel;
    const program_distance *distance = &kernel->compiled->distances[index];
    tile_operands x = tile_input(at, distance->input);
    double weight = kernel->constants[distance->weight], factor = path_factor * weight;
    real unused;
#define PULL_PLAIN(constant, name, operations)                                                               \
    case METRIC_##constant:                                                                                  \
        if (to == TO_CONSTANTS)                                                                              \
            ACCUMULATE(sums[distance->weight], 1, by_q[c], metric_##name(x.a, splat(x.b[c]), &unused));      \
        else if (!metric_reads_labels(METRIC_##constant))                                                    \
            PULL_TO_INPUT(distance->input, factor, by_q[c], plain_slope(metric_##name, x, c));               \
        break;
#define PULL_ANGLE(constant, name, operations)                                                               \
    case METRIC_##constant: {                                                                                \
        tile_operands sine = tile_table(at, index, 0), cosine = tile_table(at, index, 1);                    \
        double period = kernel->constants[distance->period];                                                 \
        if (to != TO_CONSTANTS)                                                                              \
            PULL_TO_INPUT(distance->input, factor *(M_PI / period), by_q[c],                                 \
                          angle_slope(metric_##name, sine, cosine, c));                                      \
        else                                                                                                 \
            ACCUMULATE(sums[distance->weight], 1, by_q[c],                                                   \
                       metric_##name(sine.a, cosine.a, splat(sine.b[c]), splat(cosine.b[c]), &unused));      \
        if (to == TO_CONSTANTS && kernel->compiled->constants[distance->period].is_free)                     \
            ACCUMULATE(sums[distance->period], -M_PI *weight / (period * period), by_q[c] * (x.a - x.b[c]),  \
                       angle_slope(metric_##name, sine, cosine, c));                                         \
    } break;
    switch (distance->metric) {
        PLAIN_METRICS(PULL_PLAIN)
        ANGLE_METRICS(PULL_ANGLE)
    default:
        PER_ISA(shaped_pull)(sums, at, distance, by_q, path_factor, to);
    }
}

/* To the weights of `count` squared differences, where q's adjoint is sign adjoint slope. */
LEAF void pull_squares(real *restrict sums, const tile *at, int first, int count, const real *adjoint,
                       const real *slope, double sign) {
    const program_distance *distances = at->block->kernel->compiled->distances + first;
    const int chains = count < 4 ? 2 : 1; /* enough to hide the latency of an addition */
    tile_operands x[MOST_FUSED];
    real partial[MOST_FUSED][2] = {0}, unused;
    UNROLLED
    for (int d = 0; d < count; d++)
        x[d] = tile_input(at, distances[d].input);
    EACH_COLUMN (at->columns) {
        real by_q = adjoint[c] * slope[c];
        UNROLLED
        for (int d = 0; d < count; d++)
            partial[d][u % chains] += by_q * metric_squared(x[d].a, splat(x[d].b[c]), &unused);
    }
    UNROLLED
    for (int d = 0; d < count; d++)
        sums[distances[d].weight] += sign * (partial[d][0] + partial[d][1]);
}

LEAF void pull_leaf(real *restrict sums, const tile *at, int index, const real *adjoint, destination to) {
    const bound_kernel *kernel = at->block->kernel;
    const program_instruction *leaf = &kernel->compiled->instructions[index];
    if (to == TO_CONSTANTS && leaf->shape != NO_CONSTANT) {
        const real *shape_slope = tile_register(at, BANK_SHAPE_SLOPE, index);
        ACCUMULATE(sums[leaf->shape], 1, adjoint[c], shape_slope[c]);
    }
    bool is_exponential = leaf->profile == PROFILE_EXPONENTIAL; /* whose slope is -value */
    const real *slope = tile_register(at, is_exponential ? BANK_VALUE : BANK_SLOPE, index);
    double sign = is_exponential ? -1 : 1;
    /* The last instruction's adjoint comes from outside, so its register is spare. */
    real *restrict by_q = tile_register(at, BANK_ADJOINT, at->term->first + at->term->count - 1);
    bool has_by_q = false;
    for (int d = leaf->first, past = d + leaf->count; d < past;) {
#define PULL_SQUARES(count)                                                                                  \
    case count:                                                                                              \
        pull_squares(sums, at, d, count, adjoint, slope, sign);                                              \
        d += (count);                                                                                        \
        continue;
        switch (to == TO_CONSTANTS ? tile_fused_squares(at, d, past) : 0) { FUSED_COUNTS(PULL_SQUARES) }
        if (!has_by_q)
            EACH_COLUMN (at->columns)
                by_q[c] = sign * adjoint[c] * slope[c];
        has_by_q = true;
        pull_distance(sums, at, d++, by_q, kernel->instructions[index].path_factor, to);
    }
}

/* Pulls to a summand's coefficient; for a separable leaf, to its weight too. */
LEAF void pull_summand(real *restrict sums, const tile *at, int summand, int coefficient,
                       const real *adjoint) {
    const program *compiled = at->block->kernel->compiled;
    const real *value = tile_register(at, BANK_VALUE, summand);
    bool is_free = compiled->constants[coefficient].is_free;
    if (tile_is_separable(at, summand) && (is_free || compiled->instructions[summand].is_free))
        separable_to_constants(sums, at, summand, coefficient, adjoint);
    else if (is_free)
        ACCUMULATE(sums[coefficient], 1, adjoint[c], value[c]);
}

/* Each factor's adjoint is the product's, times the factors before it, times those after it.
 * Dividing the product by the factor would fail where a leaf reaches 0. */
LEAF void pull_product(const tile *at, const program_operand *operands, int count, const real *adjoint) {
    const real *before = adjoint;
    for (int o = 1; o < count; o++) {
        const real *previous = tile_register(at, BANK_VALUE, operands[o - 1].instruction);
        real *restrict own = tile_register(at, BANK_ADJOINT, operands[o].instruction);
        EACH_COLUMN (at->columns)
            own[c] = before[c] * previous[c];
        before = own;
    }
    real *first = tile_register(at, BANK_ADJOINT, operands[0].instruction); /* holds `after` until the end */
    const real *after = tile_register(at, BANK_VALUE, operands[count - 1].instruction);
    for (int o = count - 2; o > 0; o--) {
        const real *value = tile_register(at, BANK_VALUE, operands[o].instruction);
        real *restrict own = tile_register(at, BANK_ADJOINT, operands[o].instruction);
        EACH_COLUMN (at->columns) {
            real later = after[c];
            own[c] *= later;
            first[c] = later * value[c];
        }
        after = first;
    }
    EACH_COLUMN (at->columns)
        first[c] = after[c] * adjoint[c];
}

LEAF void pull_term(real *restrict sums, const tile *at, const real *term_adjoint, destination to) {
    const bound_kernel *kernel = at->block->kernel;
    const program *compiled = kernel->compiled;
    for (int i = at->term->first + at->term->count - 1; i >= at->term->first; i--) {
        const program_instruction *instruction = &compiled->instructions[i];
        if (!tile_is_separable(at, i) || !kernel->instructions[i].is_summand)
            tile_fetch_ahead(at, i);
        if (to == TO_CONSTANTS && !instruction->is_free)
            continue;
        int source = kernel->instructions[i].adjoint;
        const real *adjoint = source == TERM_ADJOINT ? term_adjoint : tile_register(at, BANK_ADJOINT, source);
        if (tile_is_separable(at, i)) {
            if (to != TO_CONSTANTS)
                separable_to_input(sums, at, i, adjoint, to);
            else if (!kernel->instructions[i].is_summand)
                separable_to_constants(sums, at, i, NO_CONSTANT, adjoint);
        } else if (instruction->op == OP_LEAF) {
            pull_leaf(sums, at, i, adjoint, to);
        } else if (instruction->op == OP_PRODUCT) {
            pull_product(at, &compiled->operands[instruction->first], instruction->count, adjoint);
        } else if (to == TO_CONSTANTS) {
            for (int o = instruction->first; o < instruction->first + instruction->count; o++)
                pull_summand(sums, at, compiled->operands[o].instruction, compiled->operands[o].coefficient,
                             adjoint);
        }
    }
}

void PER_ISA(backward)(double *sums, panels weights, const pair_block *block) {
    const program *compiled = block->kernel->compiled;
    for (tile at = {.block = block}; tile_next(&at);) {
        const real *adjoint = tile_part(&at, weights);
        while (tile_next_term(&at)) {
            const program_term *term = at.term;
            if (!compiled->constants[term->coefficient].is_free &&
                !compiled->instructions[term->first + term->count - 1].is_free)
                continue;
            if (!at.tape)
                PER_ISA(run_term)(&at);
            pull_summand((real *)sums, &at, term->first + term->count - 1, term->coefficient, adjoint);
            pull_term((real *)sums, &at, adjoint, TO_CONSTANTS);
        }
    }
}

void PER_ISA(backward_to_inputs)(const panels *gradients, const panels *weights, size_t count,
                                 const pair_block *block) {
    for (tile at = {.block = block}; tile_next(&at);)
        while (tile_next_term(&at)) {
            PER_ISA(run_term)(&at);
            for (size_t w = 0; w < count; w++)
                pull_term((real *)panels_at(gradients[w], at.row - block->row, 0), &at,
                          tile_part(&at, weights[w]), TO_INPUTS);
        }
}

void PER_ISA(backward_to_slopes)(double *slopes, panels weights, const pair_block *block) {
    for (tile at = {.block = block}; tile_next(&at);)
        while (tile_next_term(&at)) {
            PER_ISA(run_term)(&at);
            pull_term((real *)slopes, &at, tile_part(&at, weights), TO_SLOPES);
        }
}
