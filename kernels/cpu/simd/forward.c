/* The forward pass of each instruction. */
#include "kernels/cpu/simd/declarations.h"
#include "kernels/cpu/simd/separable.h"

/* q = weight * metric, or q += weight * metric */
LEAF void add_distance(real *restrict q, const tile *at, int index, bool is_first) {
    const bound_kernel *kernel = at->block->kernel;
    const program_distance *distance = &kernel->compiled->distances[index];
    real weight = splat(kernel->constants[distance->weight]), unused;
    tile_operands x = tile_input(at, distance->input);
#define ADD(metric)                                                                                          \
    EACH_COLUMN (at->columns)                                                                                \
    q[c] = is_first ? weight * (metric) : q[c] + weight * (metric)
#define ADD_PLAIN(constant, name, operations)                                                                \
    case METRIC_##constant:                                                                                  \
        ADD(metric_##name(x.a, splat(x.b[c]), &unused));                                                     \
        break;
#define ADD_ANGLE(constant, name, operations)                                                                \
    case METRIC_##constant: {                                                                                \
        tile_operands sine = tile_table(at, index, 0), cosine = tile_table(at, index, 1);                    \
        ADD(metric_##name(sine.a, cosine.a, splat(sine.b[c]), splat(cosine.b[c]), &unused));                 \
    } break;
    switch (distance->metric) {
        PLAIN_METRICS(ADD_PLAIN)
        ANGLE_METRICS(ADD_ANGLE)
    default:
        PER_ISA(shaped_add)(q, at, distance, is_first);
    }
}

void PER_ISA(tile_distance)(real *q, const tile *at, int index) {
    add_distance(q, at, index, true);
}

LEAF void add_squares(real *restrict q, const tile *at, int first, int count, bool is_first) {
    const bound_kernel *kernel = at->block->kernel;
    tile_operands x[MOST_FUSED];
    real weights[MOST_FUSED], unused;
    UNROLLED
    for (int d = 0; d < count; d++) {
        x[d] = tile_input(at, kernel->compiled->distances[first + d].input);
        weights[d] = splat(kernel->constants[kernel->compiled->distances[first + d].weight]);
    }
    EACH_COLUMN (at->columns) {
        real total = is_first ? splat(0) : q[c];
        UNROLLED
        for (int d = 0; d < count; d++)
            total += weights[d] * metric_squared(x[d].a, splat(x[d].b[c]), &unused);
        q[c] = total;
    }
}

/* As many distances as one pass takes; returns their number. */
LEAF int add_distances(real *restrict q, const tile *at, int first, int end, bool is_first) {
#define ADD_SQUARES(constant)                                                                                \
    case constant:                                                                                           \
        add_squares(q, at, first, constant, is_first);                                                       \
        return constant;
    switch (tile_fused_squares(at, first, end)) { FUSED_COUNTS(ADD_SQUARES) }
    add_distance(q, at, first, is_first);
    return 1;
}

typedef real matern_form(real s, real decay, real *dk_dq);

/* A root is slow, and its exponential would wait for it, so the roots are taken a group of columns ahead. */
LEAF void run_matern(real *restrict value, real *restrict slope, const real *q, size_t columns,
                     matern_form *form) {
    real roots[LANES];
    UNROLLED
    for (size_t u = 0; u < LANES; u++)
        roots[u] = vsqrt(q[u]);
    EACH_COLUMN (columns) {
        real s = roots[u], dk_dq;
        roots[u] = vsqrt(q[group + LANES < columns ? c + LANES : c]);
        value[c] = form(s, vexp(-s), &dk_dq);
        slope[c] = dk_dq;
    }
}

LEAF void run_leaf(const tile *at, int index) {
    const bound_kernel *kernel = at->block->kernel;
    const program_instruction *leaf = &kernel->compiled->instructions[index];
    real *restrict value = tile_register(at, BANK_VALUE, index);
    real *restrict slope = tile_register(at, BANK_SLOPE, index);
    real *restrict shape_slope = tile_register(at, BANK_SHAPE_SLOPE, index);
    double shape = leaf->shape == NO_CONSTANT ? 0 : kernel->constants[leaf->shape];

    real *restrict q = tile_register(at, BANK_ADJOINT, index); /* which is spare, and stays in cache */
    int past = leaf->first + leaf->count;
    for (int d = leaf->first + add_distances(q, at, leaf->first, past, true); d < past;)
        d += add_distances(q, at, d, past, false);

#define RUN_MATERN(constant, name, operations)                                                               \
    if (leaf->profile == PROFILE_##constant) {                                                               \
        run_matern(value, slope, q, at->columns, name);                                                      \
        return;                                                                                              \
    }
    MATERN_PROFILES(RUN_MATERN)

#define RUN_PROFILE(constant, name, operations)                                                              \
    case PROFILE_##constant:                                                                                 \
        EACH_COLUMN (at->columns) {                                                                          \
            real dk_dq, dk_dshape = {0};                                                                     \
            value[c] = profile_##name(q[c], shape, &dk_dq, &dk_dshape);                                      \
            if (PROFILE_##constant != PROFILE_EXPONENTIAL) /* whose slope is -value */                       \
                slope[c] = dk_dq;                                                                            \
            if (profile_has_shape(PROFILE_##constant))                                                       \
                shape_slope[c] = dk_dshape;                                                                  \
        }                                                                                                    \
        break;
    switch (leaf->profile) { PROFILES(RUN_PROFILE) }
}

/* out = coefficient * summand, or out += that. A separable leaf is computed here, and has no register. */
LEAF void add_summand(real *restrict out, const tile *at, int summand, int coefficient, bool is_first) {
    double factor = at->block->kernel->constants[coefficient];
    const real *value = tile_register(at, BANK_VALUE, summand);
    if (tile_is_separable(at, summand))
        separable_add(out, at, summand, factor, is_first);
    else
        EACH_COLUMN (at->columns)
            out[c] = is_first ? factor * value[c] : out[c] + factor * value[c];
}

LEAF void run_sum(real *restrict value, const tile *at, const program_operand *operands, int count) {
    add_summand(value, at, operands[0].instruction, operands[0].coefficient, true);
    for (int o = 1; o < count; o++)
        add_summand(value, at, operands[o].instruction, operands[o].coefficient, false);
}

LEAF void run_product(real *restrict value, const tile *at, const program_operand *operands, int count) {
    for (int o = 0; o < count; o += 2) { /* two operands for each pass over the result */
        bool has_second = o + 1 < count;
        const real *x = tile_register(at, BANK_VALUE, operands[o].instruction),
                   *y = tile_register(at, BANK_VALUE, operands[o + has_second].instruction);
        if (o == 0)
            EACH_COLUMN (at->columns)
                value[c] = x[c] * y[c];
        else if (has_second)
            EACH_COLUMN (at->columns)
                value[c] *= x[c] * y[c];
        else
            EACH_COLUMN (at->columns)
                value[c] *= x[c];
    }
}

void PER_ISA(run_term)(const tile *at) {
    const bound_kernel *kernel = at->block->kernel;
    for (int i = at->term->first; i < at->term->first + at->term->count; i++) {
        const program_instruction *instruction = &kernel->compiled->instructions[i];
        real *value = tile_register(at, BANK_VALUE, i);
        if (!tile_is_separable(at, i) || !kernel->instructions[i].is_summand)
            tile_fetch_ahead(at, i);
        if (tile_is_separable(at, i)) {
            if (!kernel->instructions[i].is_summand)
                separable_add(value, at, i, 1, true);
        } else if (instruction->op == OP_LEAF) {
            run_leaf(at, i);
        } else if (instruction->op == OP_SUM) {
            run_sum(value, at, &kernel->compiled->operands[instruction->first], instruction->count);
        } else if (instruction->op == OP_PRODUCT) {
            run_product(value, at, &kernel->compiled->operands[instruction->first], instruction->count);
        } else {
            EACH_COLUMN (at->columns)
                value[c] = splat(1);
        }
    }
}

void PER_ISA(forward)(panels out, const pair_block *block) {
    for (tile at = {.block = block}; tile_next(&at);) {
        real *restrict total = tile_part(&at, out);
        for (bool is_first = true; tile_next_term(&at); is_first = false) {
            PER_ISA(run_term)(&at);
            int last = at.term->first + at.term->count - 1;
            if (is_first)
                add_summand(total, &at, last, at.term->coefficient, true);
            else
                add_summand(total, &at, last, at.term->coefficient, false);
        }
    }
}

/* A query far outside the training rows gets 0 and infinity, which give it a decay of 0. */
void PER_ISA(exponential_tables)(double *rising, double *falling, const double *x, size_t count,
                                 double centre, double rate) {
    for (size_t i = 0; i < count; i += LANES) {
        real a = rate * (*(const real *)(x + i) - centre), small = vexp(-vabs(a)), large = 1 / small;
        *(real *)(rising + i) = vselect((real_bits)(a < 0), small, large);
        *(real *)(falling + i) = vselect((real_bits)(a < 0), large, small);
    }
}
