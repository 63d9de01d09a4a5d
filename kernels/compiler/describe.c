/* A program as text, for `gpfit explain`. */
#include "kernels/compiler/program.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    FILE *out;
    const program *compiled;
    const char *const *input_names, *const *parameter_names;
} listing;

static void list_leaf(const listing *text, const program_instruction *leaf) {
    fprintf(text->out, "%s(", profile_formulas[leaf->profile].name);
    for (int i = 0; i < leaf->count; i++) {
        const program_distance *distance = &text->compiled->distances[leaf->first + i];
        fprintf(text->out, "%sc%d %s(%s", i ? " + " : "", distance->weight,
                metric_formulas[distance->metric].name, text->input_names[distance->input]);
        if (distance->other != distance->input)
            fprintf(text->out, ", %s", text->input_names[distance->other]);
        if (distance->shape_count)
            fprintf(text->out, "; c%d%sc%d", distance->shapes, distance->shape_count > 2 ? " to " : ", ",
                    distance->shapes + distance->shape_count - 1);
        if (metric_has_period(distance->metric))
            fprintf(text->out, "; c%d", distance->period);
        fputc(')', text->out);
    }
    if (leaf->shape != NO_CONSTANT)
        fprintf(text->out, "; c%d", leaf->shape);
    fputc(')', text->out);
}

static void list_instruction(const listing *text, int index) {
    const program_instruction *instruction = &text->compiled->instructions[index];
    fprintf(text->out, "  r%d = ", index);
    if (instruction->op == OP_LEAF)
        list_leaf(text, instruction);
    else if (instruction->op == OP_ONE)
        fputc('1', text->out);
    for (int i = 0; instruction->op != OP_LEAF && i < instruction->count; i++) {
        const program_operand *operand = &text->compiled->operands[instruction->first + i];
        if (instruction->op == OP_SUM)
            fprintf(text->out, "%sc%d r%d", i ? " + " : "", operand->coefficient, operand->instruction);
        else
            fprintf(text->out, "%sr%d", i ? " * " : "", operand->instruction);
    }
    fputc('\n', text->out);
}

static const char *factor_name(const listing *text, const program_constant *constant, int index) {
    return text->parameter_names[text->compiled->factors[constant->first + index]];
}

static void list_monomial(const listing *text, const program_constant *constant) {
    bool shows_factor = constant->factor != 1 || constant->power < 0 || constant->count == 0;
    if (shows_factor)
        fprintf(text->out, "%g", constant->factor);
    for (int i = 0; i < constant->count; i++) {
        const char *joint = constant->power < 0 ? " / " : i || shows_factor ? " * " : "";
        fprintf(text->out, "%s%s", joint, factor_name(text, constant, i));
        if (abs(constant->power) != 1)
            fprintf(text->out, "^%d", abs(constant->power));
    }
    if (constant->unit_input != NO_INPUT)
        fprintf(text->out, " %c span(%s)", constant->power < 0 ? '*' : '/',
                text->input_names[constant->unit_input]);
}

static void list_constant(const listing *text, size_t index) {
    const program_constant *constant = &text->compiled->constants[index];
    fprintf(text->out, "  c%zu = ", index);
    if (constant->form == FORM_POWER)
        list_monomial(text, constant);
    else if (constant->form == FORM_POSITION)
        fprintf(text->out, "%s, normalized as %s is", factor_name(text, constant, 0),
                text->input_names[constant->unit_input]);
    else if (constant->form == FORM_DIAGONAL)
        fputs("the labels' mean variance, for a new label", text->out);
    else
        fprintf(text->out, "%s%s(%s degrees)", constant->factor < 0 ? "-" : "",
                constant->form == FORM_SINE ? "sin" : "cos", factor_name(text, constant, 0));
    fputs(constant->is_free ? "\n" : "  (fixed)\n", text->out);
}

char *program_describe(const program *compiled, const char *const *input_names,
                       const char *const *parameter_names) {
    char *buffer = NULL;
    size_t length;
    listing text = {open_memstream(&buffer, &length), compiled, input_names, parameter_names};
    if (!text.out)
        return NULL;
    fputs("for each evaluation:\n", text.out);
    for (size_t c = 0; c < compiled->constant_count; c++)
        list_constant(&text, c);
    fputs("for each pair of rows:\n", text.out);
    for (size_t t = 0; t < compiled->term_count; t++) {
        const program_term *term = &compiled->terms[t];
        for (int i = 0; i < term->count; i++)
            list_instruction(&text, term->first + i);
        fprintf(text.out, "  k %s c%d r%d\n", t ? "+=" : "=", term->coefficient,
                term->first + term->count - 1);
    }
    bool failed = ferror(text.out);
    if (fclose(text.out) != 0 || failed) {
        free(buffer);
        return NULL;
    }
    return buffer;
}
