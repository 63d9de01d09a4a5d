/* In the generated text, instruction i has the value k<i> and the adjoint g<i>. A leaf also has its
 * argument q<i> and its derivatives dq<i> and dshape<i>; s<j> is what goes to slot j. Distance d of a
 * shaped or tabled metric has the result m<d>, and a tabled one the entries la<d> and lb<d>. */
#include "kernels/cuda/generator/passes.h"

#include <stdarg.h>
#include <stdlib.h>

#include "kernels/cuda/device/launch.h"

enum { NO_TARGET = -1 };

typedef struct {
    FILE *out;
    const program *compiled;
    cuda_slots *slots;
    bool by_inputs;
} pass;

static int companion(const pass *self, int constant) {
    return (int)self->compiled->constant_count + constant;
}

/* Forward */

/* A call that gives the metric and leaves its derivative in `dm`. A periodic one takes the angle of
 * the difference itself, which stays exact however far from 0 the inputs lie. */
static void write_metric(const pass *self, const program_distance *distance) {
    int input = distance->input;
    if (metric_has_shapes(distance->metric))
        fprintf(self->out, "m%td.value", distance - self->compiled->distances);
    else if (metric_has_period(distance->metric))
        fprintf(self->out, "of_turns(metric_%s, (AT(a, %d) - AT(b, %d)) * C(%d), &dm)",
                metric_formulas[distance->metric].name, input, input, companion(self, distance->period));
    else
        fprintf(self->out, "metric_%s(AT(a, %d), AT(b, %d), &dm)", metric_formulas[distance->metric].name,
                input, input);
}

static void write_shaped(const pass *self, const program_distance *distance) {
    ptrdiff_t d = distance - self->compiled->distances;
    int input = distance->input, other = distance->other, shapes = distance->shapes,
        labels = distance->shape_count - 1;
    if (metric_is_tabled(distance->metric))
        fprintf(self->out,
                "    const int la%td = label_entry(AT(a, %d), %d), lb%td = label_entry(AT(b, %d), %d);\n", d,
                input, labels, d, input, labels);
    fprintf(
        self->out,
        "    const metric_result m%td = metric_%s(arguments_of(AT(a, %d), AT(b, %d), AT(a, %d), AT(b, %d), ",
        d, metric_formulas[distance->metric].name, input, input, other, other);
    if (metric_is_tabled(distance->metric))
        fprintf(self->out, "C(%d + la%td), C(%d + lb%td)));\n", shapes, d, shapes, d);
    else
        fprintf(self->out, "C(%d), C(%d)));\n", shapes, shapes + 1);
}

static void write_leaf(const pass *self, int i) {
    const program_instruction *leaf = &self->compiled->instructions[i];
    const program_distance *distances = &self->compiled->distances[leaf->first];
    const char *profile = profile_formulas[leaf->profile].name;
    if (leaf_is_separable(leaf)) {
        /* With one input, s needs no square root. */
        fprintf(self->out, "    real r%d = fabs(AT(a, %d) - AT(b, %d)) * C(%d);\n", i, distances->input,
                distances->input, companion(self, distances->weight));
        fprintf(self->out, "    real dq%d, k%d = %s(r%d, vexp(-r%d), &dq%d);\n", i, i, profile, i, i, i);
        return;
    }
    fprintf(self->out, "    real q%d = 0;\n", i);
    for (int d = 0; d < leaf->count; d++) {
        if (metric_has_shapes(distances[d].metric))
            write_shaped(self, &distances[d]);
        fprintf(self->out, "    q%d %s C(%d) * ", i, d ? "+=" : "=", distances[d].weight);
        write_metric(self, &distances[d]);
        fputs(";\n", self->out);
    }
    if (leaf->shape == NO_CONSTANT)
        fprintf(self->out, "    real dq%d, k%d = profile_%s(q%d, 0, &dq%d, &dm);\n", i, i, profile, i, i);
    else
        fprintf(self->out, "    real dq%d, dshape%d, k%d = profile_%s(q%d, C(%d), &dq%d, &dshape%d);\n", i, i,
                i, profile, i, leaf->shape, i, i);
}

static void write_combination(const pass *self, int i) {
    const program_instruction *instruction = &self->compiled->instructions[i];
    fprintf(self->out, "    real k%d = ", i);
    if (instruction->op == OP_ONE)
        fputs("1", self->out);
    for (int j = 0; instruction->op != OP_ONE && j < instruction->count; j++) {
        const program_operand *operand = &self->compiled->operands[instruction->first + j];
        if (instruction->op == OP_SUM)
            fprintf(self->out, "%sC(%d) * k%d", j ? " + " : "", operand->coefficient, operand->instruction);
        else
            fprintf(self->out, "%sk%d", j ? " * " : "", operand->instruction);
    }
    fputs(";\n", self->out);
}

static int last_instruction(const program_term *term) {
    return term->first + term->count - 1;
}

static void write_term(const pass *self, const program_term *term) {
    fprintf(self->out, "    /* term %td */\n", term - self->compiled->terms);
    for (int i = term->first; i <= last_instruction(term); i++)
        if (self->compiled->instructions[i].op == OP_LEAF)
            write_leaf(self, i);
        else
            write_combination(self, i);
}

void cuda_write_covariance(FILE *out, const program *compiled) {
    pass self = {.out = out, .compiled = compiled};
    fputs("LEAF real covariance(const double *a, const double *b, const double *c) {\n"
          "    real dm, total = 0;\n",
          out);
    for (const program_term *term = compiled->terms; term < compiled->terms + compiled->term_count; term++) {
        write_term(&self, term);
        fprintf(out, "    total += C(%d) * k%d;\n", term->coefficient, last_instruction(term));
    }
    fputs("    return total;\n}\n\n", out);
}

/* Backward */

/* Gives the next slot a value, and reduces its group across the warp once that is full. */
__attribute__((format(printf, 3, 4))) static void write_slot(const pass *self, int target, const char *format,
                                                             ...) {
    cuda_slots *slots = self->slots;
    va_list arguments;
    va_start(arguments, format);
    fprintf(self->out, "    real s%zu = ", slots->count);
    vfprintf(self->out, format, arguments);
    va_end(arguments);
    if (target == NO_TARGET)
        fputs(";\n", self->out);
    else
        fprintf(self->out, "; /* by %s %d */\n", self->by_inputs ? "input" : "constant", target);
    slots->targets[slots->count++] = target;
    if (slots->count % SLOT_GROUP != 0)
        return;
    fprintf(self->out, "    accumulate(sums + %zu", slots->count - SLOT_GROUP);
    for (size_t slot = slots->count - SLOT_GROUP; slot < slots->count; slot++)
        fprintf(self->out, ", s%zu", slot);
    fputs(");\n", self->out);
}

static bool wants_constant(const pass *self, int constant) {
    return !self->by_inputs && constant != NO_CONSTANT && self->compiled->constants[constant].is_free;
}

static bool wants_instruction(const pass *self, int i) {
    const program_instruction *instruction = &self->compiled->instructions[i];
    return self->by_inputs ? instruction->op != OP_ONE : instruction->is_free;
}

static void pull_shaped(const pass *self, int i, const program_distance *distance) {
    ptrdiff_t d = distance - self->compiled->distances;
    int weight = distance->weight;
    if (wants_constant(self, weight))
        write_slot(self, weight, "dq%d * m%td.value", i, d);
    for (int shape = 0; shape < distance->shape_count; shape++) {
        if (!wants_constant(self, distance->shapes + shape))
            continue;
        if (metric_is_tabled(distance->metric))
            write_slot(self, distance->shapes + shape,
                       "dq%d * ((la%td == %d ? m%td.by_p0 : 0) + (lb%td == %d ? m%td.by_p1 : 0))", i, d,
                       shape, d, d, shape, d);
        else
            write_slot(self, distance->shapes + shape, "dq%d * C(%d) * m%td.by_p%d", i, weight, d, shape);
    }
    if (self->by_inputs && !metric_reads_labels(distance->metric))
        write_slot(self, distance->input, "dq%d * C(%d) * m%td.by_a", i, weight, d);
    if (self->by_inputs && distance->other != distance->input)
        write_slot(self, distance->other, "dq%d * C(%d) * m%td.by_other_a", i, weight, d);
}

/* The metric is worked out again, which is cheaper than holding a register for it. */
static void pull_distance(const pass *self, int i, const program_distance *distance) {
    bool periodic = metric_has_period(distance->metric);
    bool by_input = self->by_inputs && !metric_reads_labels(distance->metric);
    bool by_weight = wants_constant(self, distance->weight);
    bool by_period = periodic && wants_constant(self, distance->period);
    if (!by_input && !by_weight && !by_period)
        return;
    fputs("    m = ", self->out);
    write_metric(self, distance);
    fputs(";\n", self->out);
    int input = distance->input, weight = distance->weight, frequency = companion(self, distance->period);
    if (by_weight)
        write_slot(self, weight, "dq%d * m", i);
    if (by_period)
        write_slot(self, distance->period, "dq%d * C(%d) * dm * PI * (AT(b, %d) - AT(a, %d)) * C(%d) * C(%d)",
                   i, weight, input, input, frequency, frequency);
    if (by_input && periodic)
        write_slot(self, input, "dq%d * C(%d) * dm * PI * C(%d)", i, weight, frequency);
    else if (by_input)
        write_slot(self, input, "dq%d * C(%d) * dm", i, weight);
}

static void pull_leaf(const pass *self, int i) {
    const program_instruction *leaf = &self->compiled->instructions[i];
    if (wants_constant(self, leaf->shape))
        write_slot(self, leaf->shape, "g%d * dshape%d", i, i);
    fprintf(self->out, "    dq%d *= g%d;\n", i, i);
    for (int d = 0; d < leaf->count; d++) {
        const program_distance *distance = &self->compiled->distances[leaf->first + d];
        (metric_has_shapes(distance->metric) ? pull_shaped : pull_distance)(self, i, distance);
    }
}

static void pull_summand(const pass *self, const char *adjoint, int coefficient, int i) {
    if (wants_constant(self, coefficient))
        write_slot(self, coefficient, "%s * k%d", adjoint, i);
    if (wants_instruction(self, i))
        fprintf(self->out, "    real g%d = %s * C(%d);\n", i, adjoint, coefficient);
}

static void pull_sum(const pass *self, int i) {
    const program_instruction *sum = &self->compiled->instructions[i];
    const program_operand *operands = &self->compiled->operands[sum->first];
    char adjoint[16];
    snprintf(adjoint, sizeof adjoint, "g%d", i);
    for (int j = 0; j < sum->count; j++)
        pull_summand(self, adjoint, operands[j].coefficient, operands[j].instruction);
}

/* By prefix and suffix products, never by division: a factor may be exactly 0. */
static void pull_product(const pass *self, int i) {
    const program_instruction *product = &self->compiled->instructions[i];
    const program_operand *operands = &self->compiled->operands[product->first];
    fprintf(self->out, "    real g%d = g%d;\n", operands[0].instruction, i);
    for (int j = 1; j < product->count; j++)
        fprintf(self->out, "    real g%d = g%d * k%d;\n", operands[j].instruction,
                operands[j - 1].instruction, operands[j - 1].instruction);
    fputs("    m = 1;\n", self->out);
    for (int j = product->count - 1; j > 0; j--)
        fprintf(self->out, "    g%d *= m *= k%d;\n", operands[j - 1].instruction, operands[j].instruction);
}

/* Each term goes forward and back before the next begins, so only one term's values are held. */
static void pull_term(const pass *self, const program_term *term) {
    int last = last_instruction(term);
    if (!wants_constant(self, term->coefficient) && !wants_instruction(self, last))
        return;
    write_term(self, term);
    pull_summand(self, "weight", term->coefficient, last);
    for (int i = last; i >= term->first; i--) {
        opcode op = wants_instruction(self, i) ? self->compiled->instructions[i].op : OP_ONE;
        if (op == OP_LEAF)
            pull_leaf(self, i);
        else if (op == OP_SUM)
            pull_sum(self, i);
        else if (op == OP_PRODUCT)
            pull_product(self, i);
    }
}

static bool write_pull(const pass *self, const char *name, const char *last_arguments) {
    const program *compiled = self->compiled;
    size_t most = compiled->constant_count + compiled->distance_count + FIRST_CONSTANT_SLOT + SLOT_GROUP;
    *self->slots = (cuda_slots){.targets = malloc(most * sizeof(int))};
    if (!self->slots->targets)
        return false;
    fprintf(self->out,
            "LEAF void %s(double *sums, const double *a, const double *b, const double *c,\n"
            "        real weight%s) {\n"
            "    real m, dm;\n",
            name, last_arguments);
    if (!self->by_inputs) {
        write_slot(self, NO_TARGET, "to_trace");
        write_slot(self, NO_TARGET, "to_alpha_sum");
    }
    for (size_t t = 0; t < compiled->term_count; t++)
        pull_term(self, &compiled->terms[t]);
    while (self->slots->count == 0 || self->slots->count % SLOT_GROUP != 0)
        write_slot(self, NO_TARGET, "0");
    fputs("}\n\n", self->out);
    return true;
}

bool cuda_write_pull_to_constants(FILE *out, const program *compiled, cuda_slots *slots) {
    return write_pull(&(pass){out, compiled, slots, false}, "pull_to_constants",
                      ", real to_trace, real to_alpha_sum");
}

bool cuda_write_pull_to_inputs(FILE *out, const program *compiled, cuda_slots *slots) {
    return write_pull(&(pass){out, compiled, slots, true}, "pull_to_inputs", "");
}
