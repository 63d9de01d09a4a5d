/* What can be done with a compiled program short of running it. */
#include "kernels/compiler/program.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void program_free(program *compiled) {
    if (!compiled)
        return;
    free(compiled->terms);
    free(compiled->instructions);
    free(compiled->operands);
    free(compiled->distances);
    free(compiled->constants);
    free(compiled->factors);
    free(compiled);
}

static bool instruction_equal(const program_instruction *a, const program_instruction *b) {
    return a->op == b->op && a->first == b->first && a->count == b->count && a->profile == b->profile &&
           a->shape == b->shape;
}

static bool constant_equal(const program_constant *a, const program_constant *b) {
    return a->form == b->form && a->factor == b->factor && a->power == b->power && a->first == b->first &&
           a->count == b->count && a->unit_input == b->unit_input && a->is_free == b->is_free;
}

#define SAME_ARRAY(array, count)                                                                             \
    (a->count == b->count && memcmp(a->array, b->array, a->count * sizeof *a->array) == 0)

bool program_equal(const program *a, const program *b) {
    bool same = a->input_count == b->input_count && a->parameter_count == b->parameter_count &&
                a->instruction_count == b->instruction_count && a->constant_count == b->constant_count &&
                SAME_ARRAY(terms, term_count) && SAME_ARRAY(operands, operand_count) &&
                SAME_ARRAY(distances, distance_count) && SAME_ARRAY(factors, factor_count);
    for (size_t i = 0; same && i < a->instruction_count; i++)
        same = instruction_equal(&a->instructions[i], &b->instructions[i]);
    for (size_t i = 0; same && i < a->constant_count; i++)
        same = constant_equal(&a->constants[i], &b->constants[i]);
    return same;
}

static double integer_power(double base, int power) {
    double result = 1;
    for (int i = 0; i < abs(power); i++)
        result *= base;
    return power < 0 ? 1 / result : result;
}

/* The product of a constant's parameters, leaving out number `skipped`. */
static double parameter_product(const program *compiled, const program_constant *constant,
                                const double *values, int skipped) {
    double product = 1;
    for (int i = 0; i < constant->count; i++)
        if (i != skipped)
            product *= values[compiled->factors[constant->first + i]];
    return product;
}

static double diagonal_value(const program *compiled, const program_constant *constant,
                             const double *values) {
    double sum = 0;
    for (int i = 0; i < constant->count; i++)
        sum += integer_power(values[compiled->factors[constant->first + i]], i < constant->power ? 1 : 2);
    return constant->factor * sum;
}

/* `seed` times the derivative by the product of the parameters goes to *slope. */
static double product_value(double *slope, double seed, const program_constant *constant, double product,
                            const input_unit *units) {
    const double degree = M_PI / 180;
    input_unit unit =
        units && constant->unit_input != NO_INPUT ? units[constant->unit_input] : (input_unit){0, 1};
    double x = (constant->form == FORM_POSITION ? product - unit.origin : product) / unit.span;
    if (constant->form == FORM_COSINE || constant->form == FORM_SINE) {
        double cosine = constant->factor * cos(x * degree), sine = constant->factor * sin(x * degree);
        *slope = seed * degree * (constant->form == FORM_SINE ? cosine : -sine);
        return constant->form == FORM_SINE ? sine : cosine;
    }
    *slope = seed * constant->factor * constant->power * integer_power(x, constant->power - 1) / unit.span;
    return constant->factor * integer_power(x, constant->power);
}

void program_bind(double *constants, const program *compiled, const double *values, const input_unit *units) {
    for (size_t c = 0; c < compiled->constant_count; c++) {
        const program_constant *constant = &compiled->constants[c];
        double unused;
        constants[c] = constant->form == FORM_DIAGONAL
                           ? diagonal_value(compiled, constant, values)
                           : product_value(&unused, 0, constant,
                                           parameter_product(compiled, constant, values, -1), units);
    }
}

/* `seed` times a constant's derivative by its i-th parameter. No division: a weight can underflow to 0. */
static double factor_slope(double seed, const program *compiled, const program_constant *constant, int i,
                           const double *values, const input_unit *units) {
    if (constant->form == FORM_DIAGONAL)
        return seed * constant->factor *
               (i < constant->power ? 1 : 2 * values[compiled->factors[constant->first + i]]);
    double by_product;
    product_value(&by_product, seed, constant, parameter_product(compiled, constant, values, -1), units);
    return by_product * parameter_product(compiled, constant, values, i);
}

void program_pull_back(double *gradient, const program *compiled, const double *values,
                       const input_unit *units, const double *constant_gradient) {
    memset(gradient, 0, compiled->parameter_count * sizeof *gradient);
    for (size_t c = 0; c < compiled->constant_count; c++) {
        const program_constant *constant = &compiled->constants[c];
        for (int i = 0; constant->is_free && i < constant->count; i++)
            gradient[compiled->factors[constant->first + i]] +=
                factor_slope(constant_gradient[c], compiled, constant, i, values, units);
    }
}

/* to[parameter_count][rows] = J' from', where from is [rows][constant_count + extra]. */
static void pull_back_rows(double *to, const program *compiled, const double *values, const input_unit *units,
                           const double *from, size_t rows, size_t extra) {
    size_t constants = compiled->constant_count, count = constants + extra, width = compiled->parameter_count;
    memset(to, 0, width * rows * sizeof *to);
    for (size_t c = 0; c < constants; c++) {
        const program_constant *constant = &compiled->constants[c];
        for (int i = 0; constant->is_free && i < constant->count; i++) {
            double slope = factor_slope(1, compiled, constant, i, values, units),
                   *own = to + (size_t)compiled->factors[constant->first + i] * rows;
            for (size_t row = 0; row < rows; row++)
                own[row] += slope * from[row * count + c];
        }
    }
    for (size_t k = 0; k < extra; k++)
        for (size_t row = 0; row < rows; row++)
            to[(width - extra + k) * rows + row] = from[row * count + constants + k];
}

bool program_pull_back_matrix(double *out, const program *compiled, const double *values,
                              const input_unit *units, const double *matrix, size_t extra, double *half) {
    size_t width = compiled->parameter_count;
    pull_back_rows(half, compiled, values, units, matrix, compiled->constant_count + extra, extra);
    pull_back_rows(out, compiled, values, units, half, width, extra);
    bool finite = true;
    for (size_t j = 0; j < width; j++)
        finite &= isfinite(out[j * width + j]) != 0;
    return finite;
}

static double leaf_operations(const program *compiled, const program_instruction *leaf, double *backward) {
    double forward = profile_formulas[leaf->profile].operations;
    *backward = 3;
    for (int i = 0; i < leaf->count; i++) {
        forward += metric_formulas[compiled->distances[leaf->first + i].metric].operations;
        *backward += metric_formulas[compiled->distances[leaf->first + i].metric].operations;
    }
    /* With tables, three operations stand for the root and the exponential. */
    return leaf_is_separable(leaf) ? forward - 16 : forward;
}

double program_operations(const program *compiled) {
    double total = 2 * (double)compiled->term_count;
    for (size_t i = 0; i < compiled->instruction_count; i++) {
        const program_instruction *instruction = &compiled->instructions[i];
        double forward = instruction->count, backward = instruction->count;
        if (instruction->op == OP_LEAF)
            forward = leaf_operations(compiled, instruction, &backward);
        else if (instruction->op == OP_PRODUCT)
            backward *= 3;
        total += 2 * forward + backward; /* the backward pass runs the forward one again */
    }
    return total;
}
