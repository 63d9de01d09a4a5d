#include "kernels/cpu/bound_kernel.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/cpu/panels.h"

/* exp(a) for |a| up to this has room to be multiplied by another. Rounding a costs it a relative
 * error of |a| / 2^53, the same as rounding the input does. */
static const double LARGEST_TABLE_EXPONENT = 300;

static void assign_adjoints(bound_kernel *kernel, const program_term *term) {
    const program *compiled = kernel->compiled;
    int last = term->first + term->count - 1;
    kernel->instructions[last].adjoint = TERM_ADJOINT;
    kernel->instructions[last].is_summand = true;
    for (int i = last; i >= term->first; i--) {
        const program_instruction *parent = &compiled->instructions[i];
        for (int o = 0; parent->op != OP_LEAF && o < parent->count; o++) {
            int child = compiled->operands[parent->first + o].instruction;
            kernel->instructions[child].adjoint =
                parent->op == OP_SUM ? kernel->instructions[i].adjoint : child;
            kernel->instructions[child].is_summand = parent->op == OP_SUM;
        }
    }
}

static void assign_tables(bound_kernel *kernel, const program_instruction *leaf) {
    for (int d = leaf->first; d < leaf->first + leaf->count; d++) {
        kernel->distances[d].table = NO_TABLE;
        if (leaf_is_separable(leaf) || metric_has_period(kernel->compiled->distances[d].metric)) {
            kernel->distances[d].table = (int)kernel->table_count;
            kernel->table_distances[kernel->table_count++] = d;
        }
    }
}

static void assign_slots(bound_kernel *kernel) {
    kernel->slot_count = 0;
    for (size_t i = 0; i < kernel->compiled->instruction_count; i++) {
        const program_instruction *instruction = &kernel->compiled->instructions[i];
        bound_instruction *bound = &kernel->instructions[i];
        bool has_slopes = instruction->op == OP_LEAF && instruction->is_free && !bound->has_tables;
        bool is_read[BANK_COUNT] = {[BANK_VALUE] = !bound->has_tables || !bound->is_summand,
                                    [BANK_SLOPE] = has_slopes && instruction->profile != PROFILE_EXPONENTIAL,
                                    [BANK_SHAPE_SLOPE] = has_slopes && instruction->shape != NO_CONSTANT};
        for (int bank = 0; bank < BANK_COUNT; bank++)
            bound->slots[bank] = is_read[bank] ? (int)kernel->slot_count++ : NO_SLOT;
    }
}

/* Long tiles spread the cost of interpreting, as long as a term's registers fit in the second-level cache. */
static size_t tile_columns(size_t longest_term, size_t lanes) {
    size_t bytes_per_column = 2 * longest_term * lanes * sizeof(double);
    return bytes_per_column * 96 <= 400000 ? 96 : bytes_per_column * 48 <= 400000 ? 48 : 32;
}

bound_kernel *bound_kernel_create(const program *compiled, size_t lanes) {
    bound_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return NULL;
    kernel->compiled = compiled;
    kernel->constants = calloc(compiled->constant_count, sizeof(double));
    kernel->path_factors = calloc(compiled->constant_count, sizeof(double));
    kernel->instructions = calloc(compiled->instruction_count, sizeof *kernel->instructions);
    kernel->distances = calloc(compiled->distance_count + 1, sizeof *kernel->distances);
    kernel->table_distances = calloc(compiled->distance_count + 1, sizeof(int));
    if (!kernel->constants || !kernel->path_factors || !kernel->instructions || !kernel->distances ||
        !kernel->table_distances) {
        bound_kernel_free(kernel);
        return NULL;
    }
    for (size_t t = 0; t < compiled->term_count; t++) {
        assign_adjoints(kernel, &compiled->terms[t]);
        kernel->longest_term = larger(kernel->longest_term, (size_t)compiled->terms[t].count);
    }
    for (size_t i = 0; i < compiled->instruction_count; i++) {
        if (compiled->instructions[i].op == OP_LEAF)
            assign_tables(kernel, &compiled->instructions[i]);
        kernel->instructions[i].has_tables = leaf_is_separable(&compiled->instructions[i]);
    }
    assign_slots(kernel);
    kernel->tile = tile_columns(kernel->longest_term, lanes);
    kernel->operations = program_operations(compiled);
    return kernel;
}

void bound_kernel_free(bound_kernel *kernel) {
    if (!kernel)
        return;
    free(kernel->constants);
    free(kernel->path_factors);
    free(kernel->instructions);
    free(kernel->distances);
    free(kernel->table_distances);
    free(kernel);
}

/* k = (1 + a s + b s^2) exp(-s), with s = rate d and weight = rate^2. False if the tables would overflow. */
static bool set_separable(bound_distance *bound, profile_kind profile, double weight, double half_width) {
    double rate = sqrt(weight), a = matern_coefficient(profile, 1), b = matern_coefficient(profile, 2);
    bound->rate = rate * half_width <= LARGEST_TABLE_EXPONENT ? rate : 0;
    bound->value[0] = a * rate;
    bound->value[1] = b * weight;
    bound->slope[0] = (a - 1) / (2 * rate);
    bound->slope[1] = b - a / 2;
    bound->slope[2] = -b * rate / 2;
    return bound->rate > 0;
}

static void set_leaf(bound_kernel *kernel, size_t index, const input_range *ranges) {
    const program_instruction *leaf = &kernel->compiled->instructions[index];
    double path_factor = kernel->instructions[index].path_factor;
    if (leaf->shape != NO_CONSTANT)
        kernel->path_factors[leaf->shape] = path_factor;
    for (int d = leaf->first; d < leaf->first + leaf->count; d++) {
        const program_distance *distance = &kernel->compiled->distances[d];
        kernel->path_factors[distance->weight] = path_factor;
        if (distance->period != NO_CONSTANT)
            kernel->path_factors[distance->period] = path_factor;
        for (int shape = 0; shape < distance->shape_count; shape++)
            kernel->path_factors[distance->shapes + shape] = path_factor;
        if (leaf_is_separable(leaf))
            kernel->instructions[index].has_tables =
                set_separable(&kernel->distances[d], leaf->profile, kernel->constants[distance->weight],
                              ranges[distance->input].half_width);
    }
}

static void set_operands(bound_kernel *kernel, const program_instruction *parent, double path_factor) {
    for (int o = 0; o < parent->count; o++) {
        const program_operand *operand = &kernel->compiled->operands[parent->first + o];
        kernel->instructions[operand->instruction].path_factor = path_factor;
        if (parent->op == OP_SUM) {
            kernel->instructions[operand->instruction].path_factor *= kernel->constants[operand->coefficient];
            kernel->path_factors[operand->coefficient] = path_factor;
        }
    }
}

void bound_kernel_set(bound_kernel *kernel, const double *values, const input_unit *units,
                      const input_range *ranges) {
    const program *compiled = kernel->compiled;
    program_bind(kernel->constants, compiled, values, units);
    for (size_t t = 0; t < compiled->term_count; t++) {
        const program_term *term = &compiled->terms[t];
        kernel->path_factors[term->coefficient] = 1;
        kernel->instructions[term->first + term->count - 1].path_factor =
            kernel->constants[term->coefficient];
    }
    for (size_t i = compiled->instruction_count; i-- > 0;) {
        const program_instruction *instruction = &compiled->instructions[i];
        if (instruction->op == OP_LEAF)
            set_leaf(kernel, i, ranges);
        else
            set_operands(kernel, instruction, kernel->instructions[i].path_factor);
    }
    assign_slots(kernel);
}

size_t bound_kernel_registers(const bound_kernel *kernel, size_t lanes) {
    return BANK_COUNT * kernel->longest_term * kernel->tile * lanes;
}
