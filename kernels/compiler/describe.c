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

static void list_constant(const listing *text, size_t index) {
    const program_constant *constant = &text->compiled->constants[index];
    bool shows_factor = constant->factor != 1 || constant->power < 0 || constant->count == 0;
    fprintf(text->out, "  c%zu = ", index);
    if (shows_factor)
        fprintf(text->out, "%g", constant->factor);
    for (int i = 0; i < constant->count; i++) {
        const char *joint = constant->power < 0 ? " / " : i || shows_factor ? " * " : "";
        fprintf(text->out, "%s%s", joint,
                text->parameter_names[text->compiled->factors[constant->first + i]]);
        if (abs(constant->power) != 1)
            fprintf(text->out, "^%d", abs(constant->power));
    }
    if (constant->span_input != NO_INPUT)
        fprintf(text->out, " / span(%s)", text->input_names[constant->span_input]);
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
