/* The forward pass of each instruction. */
#include "kernels/cpu/simd/declarations.h"
#include "kernels/cpu/simd/tile.h"

/* q = weight * metric, or q += weight * metric */
LEAF void add_distance(real *restrict q, const tile *at, int index, bool is_first) {
    const bound_kernel *kernel = at->block->kernel;
    const program_distance *distance = &kernel->compiled->distances[index];
    real weight = splat(kernel->constants[distance->weight]), unused;
    tile_operands x = tile_input(at, distance->input);
#define ADD(metric)                                                                                          \
    EACH_COLUMN (at->columns)                                                                                \
    q[c] = is_first ? weight * (metric) : q[c] + weight * (metric)
    if (distance->metric == METRIC_SQUARED) {
        ADD(metric_squared(x.a, splat(x.b[c]), &unused));
    } else if (distance->metric == METRIC_MISMATCH) {
        ADD(metric_mismatch(x.a, splat(x.b[c]), &unused));
    } else if (distance->metric == METRIC_DOT) {
        ADD(metric_dot(x.a, splat(x.b[c]), &unused));
    } else {
        tile_operands sine = tile_table(at, index, 0), cosine = tile_table(at, index, 1);
        ADD(metric_sine(sine.a, cosine.a, splat(sine.b[c]), splat(cosine.b[c]), &unused));
    }
#undef ADD
}

LEAF void run_leaf(const tile *at, int index, bool record) {
    const bound_kernel *kernel = at->block->kernel;
    const program_instruction *leaf = &kernel->compiled->instructions[index];
    real *restrict value = tile_register(at, BANK_VALUE, index);
    real *restrict slope = tile_register(at, BANK_SLOPE, index);
    real *restrict shape_slope = tile_register(at, BANK_SHAPE_SLOPE, index);
    double shape = leaf->shape == NO_CONSTANT ? 0 : kernel->constants[leaf->shape];

    add_distance(value, at, leaf->first, true);
    for (int d = 1; d < leaf->count; d++)
        add_distance(value, at, leaf->first + d, false);

#define RUN_PROFILE(constant, name)                                                                          \
    case PROFILE_##constant:                                                                                 \
        EACH_COLUMN (at->columns) {                                                                          \
            real dk_dq, dk_dshape = {0};                                                                     \
            value[c] = profile_##name(value[c], shape, &dk_dq, &dk_dshape);                                  \
            if (record)                                                                                      \
                slope[c] = dk_dq;                                                                            \
            if (record && profile_has_shape(PROFILE_##constant))                                             \
                shape_slope[c] = dk_dshape;                                                                  \
        }                                                                                                    \
        break;
    switch (leaf->profile) { PROFILES(RUN_PROFILE) }
}

LEAF void run_separable_leaf(const tile *at, int index, bool record) {
    const bound_kernel *kernel = at->block->kernel;
    const program_instruction *leaf = &kernel->compiled->instructions[index];
    real *restrict value = tile_register(at, BANK_VALUE, index);
    real *restrict slope = tile_register(at, BANK_SLOPE, index);
    tile_operands x = tile_input(at, kernel->compiled->distances[leaf->first].input);
    tile_operands rising = tile_table(at, leaf->first, 0), falling = tile_table(at, leaf->first, 1);
    real rate = splat(kernel->distances[leaf->first].rate);

#define RUN_MATERN(constant, name)                                                                           \
    case PROFILE_##constant:                                                                                 \
        EACH_COLUMN (at->columns) {                                                                          \
            real dk_dq, decay = vmin(rising.a * falling.b[c], falling.a * rising.b[c]);                      \
            value[c] = name(rate * vabs(x.a - x.b[c]), decay, &dk_dq);                                       \
            if (record)                                                                                      \
                slope[c] = dk_dq;                                                                            \
        }                                                                                                    \
        break;
    switch (leaf->profile) {
        MATERN_PROFILES(RUN_MATERN)
    default:
        break;
    }
}

LEAF void run_combination(const tile *at, int index, opcode op) {
    const bound_kernel *kernel = at->block->kernel;
    const program_instruction *instruction = &kernel->compiled->instructions[index];
    const program_operand *operands = &kernel->compiled->operands[instruction->first];
    real *restrict value = tile_register(at, BANK_VALUE, index);
    for (int o = 0; o < instruction->count; o += 2) { /* two operands for each pass over the result */
        bool has_second = o + 1 < instruction->count;
        const program_operand *first = &operands[o], *second = &operands[o + has_second];
        const real *x = tile_register(at, BANK_VALUE, first->instruction),
                   *y = tile_register(at, BANK_VALUE, second->instruction);
        if (op == OP_SUM) {
            double p = kernel->constants[first->coefficient], q = kernel->constants[second->coefficient];
            if (o == 0)
                EACH_COLUMN (at->columns)
                    value[c] = p * x[c] + q * y[c];
            else if (has_second)
                EACH_COLUMN (at->columns)
                    value[c] = value[c] + p * x[c] + q * y[c];
            else
                EACH_COLUMN (at->columns)
                    value[c] += p * x[c];
        } else if (o == 0) {
            EACH_COLUMN (at->columns)
                value[c] = x[c] * y[c];
        } else if (has_second) {
            EACH_COLUMN (at->columns)
                value[c] *= x[c] * y[c];
        } else {
            EACH_COLUMN (at->columns)
                value[c] *= x[c];
        }
    }
}

LEAF void run_term(const tile *at, bool record) {
    const bound_kernel *kernel = at->block->kernel;
    for (int i = at->term->first; i < at->term->first + at->term->count; i++) {
        const program_instruction *instruction = &kernel->compiled->instructions[i];
        if (instruction->op == OP_SUM) {
            run_combination(at, i, OP_SUM);
        } else if (instruction->op == OP_PRODUCT) {
            run_combination(at, i, OP_PRODUCT);
        } else if (instruction->op == OP_ONE) {
            real *value = tile_register(at, BANK_VALUE, i);
            EACH_COLUMN (at->columns)
                value[c] = splat(1);
        } else if (kernel->distances[instruction->first].rate > 0 && !at->block->plain) {
            run_separable_leaf(at, i, record);
        } else {
            run_leaf(at, i, record);
        }
    }
}

void PER_ISA(tile_record)(const tile *at) {
    run_term(at, true);
}

void PER_ISA(forward)(panels out, const pair_block *block) {
    for (tile at = {.block = block}; tile_next(&at);) {
        real *restrict total = tile_part(&at, out);
        for (bool is_first = true; tile_next_term(&at); is_first = false) {
            run_term(&at, false);
            const real *result = tile_result(&at);
            double coefficient = block->kernel->constants[at.term->coefficient];
            if (is_first)
                EACH_COLUMN (at.columns)
                    total[c] = coefficient * result[c];
            else
                EACH_COLUMN (at.columns)
                    total[c] += coefficient * result[c];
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
