#include "core/search/expression.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/config/values.h"

atom atom_make(size_t term, const leaf_type *leaf, size_t input) {
    atom made = {.term = term, .input = input, .leaf = leaf, .fitted_term = -1};
    for (int kind = 0; kind < ATOM_VALUES; kind++)
        made.values[kind] = NAN;
    return made;
}

expression expression_copy(arena *memory, const expression *source, size_t extra) {
    expression copy = *source;
    copy.atoms = arena_allocate(memory, source->count + extra, sizeof(atom));
    if (copy.atoms && source->count)
        memcpy(copy.atoms, source->atoms, source->count * sizeof(atom));
    return copy;
}

static bool comes_before(const atom *a, const atom *b) {
    if (a->term != b->term)
        return a->term < b->term;
    return a->leaf != b->leaf ? a->leaf < b->leaf : a->input < b->input; /* leaves are rows of one table */
}

void expression_tidy(expression *self) {
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) { /* by insertion, so that the first of two repeats stays */
        atom next = self->atoms[i];
        size_t at = kept;
        while (next.leaf && at > 0 && comes_before(&next, &self->atoms[at - 1]))
            at--;
        if (!next.leaf || (at > 0 && !comes_before(&self->atoms[at - 1], &next)))
            continue;
        memmove(self->atoms + at + 1, self->atoms + at, (kept++ - at) * sizeof(atom));
        self->atoms[at] = next;
    }
    self->count = kept;
    self->term_count = 0;
    for (size_t i = 0; i < kept; self->term_count++)
        for (size_t end = expression_term_end(self, i); i < end; i++)
            self->atoms[i].term = self->term_count;
}

size_t expression_term_end(const expression *self, size_t first) {
    size_t end = first + 1;
    while (end < self->count && self->atoms[end].term == self->atoms[first].term)
        end++;
    return end;
}

static size_t expression_leaf_end(const expression *self, size_t first) {
    const atom *atoms = self->atoms;
    size_t end = first + 1;
    while (atoms[first].leaf->role != ROLE_TREND && !leaf_has_one_input(atoms[first].leaf) &&
           end < self->count && atoms[end].term == atoms[first].term && atoms[end].leaf == atoms[first].leaf)
        end++;
    return end;
}

uint64_t expression_hash(const expression *self) {
    uint64_t sum = 0;
    for (size_t i = 0; i < self->count;) {
        uint64_t term = 0;
        for (size_t end = expression_term_end(self, i); i < end; i++)
            term = text_hash(term + self->atoms[i].input + 1, self->atoms[i].leaf->name);
        sum += term ^ term >> 29;
    }
    return sum;
}

char *expression_formula(arena *memory, const expression *self, size_t first, size_t end,
                         const search_input *inputs) {
    char *text = arena_text(memory, "");
    for (size_t i = first; text && i < end;) {
        const char *joint = i == first ? "" : self->atoms[i].term == self->atoms[i - 1].term ? " * " : " + ";
        text = arena_print(memory, "%s%s%s(", text, joint, self->atoms[i].leaf->name);
        for (size_t leaf_end = expression_leaf_end(self, i); text && i < leaf_end; i++) {
            const search_input *input = &inputs[self->atoms[i].input];
            text = arena_print(memory, "%s%s%s%s%s", text, input->name, input->longitude ? ", " : "",
                               input->longitude ? input->longitude : "", i + 1 < leaf_end ? ", " : ")");
        }
    }
    return text;
}

typedef struct {
    arena *memory;
    const expression *kernel;
    const search_input *inputs;
    const char *const *names;
    const doc_node *outputs;
} writer;

/* Adds one kind of value of atoms [first, end), if they have it: a number, or a list of them. */
static doc_node *put_values(const writer *out, doc_node *node, parameter_kind kind, size_t first,
                            size_t end) {
    if (!out->names || isnan(out->kernel->atoms[first].values[kind]))
        return node;
    doc_node *list = doc_new(out->memory, DOC_LIST), *number = NULL;
    for (size_t i = first; i < end; i++) {
        number = doc_new_number(out->memory, out->kernel->atoms[i].values[kind]);
        list = doc_append(out->memory, list, number);
    }
    return doc_put(out->memory, node, parameter_kind_name(kind), end - first > 1 ? list : number);
}

static doc_node *put_leaf(const writer *out, doc_node *node, size_t first, size_t end) {
    arena *memory = out->memory;
    const leaf_type *leaf = out->kernel->atoms[first].leaf;
    doc_node *list = doc_new(memory, DOC_LIST), *column = NULL;
    for (size_t i = first; i < end; i++) {
        const search_input *input = &out->inputs[out->kernel->atoms[i].input];
        list = doc_append(memory, list, column = doc_new_text(memory, input->name));
        if (input->longitude)
            list = doc_append(memory, list, doc_new_text(memory, input->longitude));
    }
    node = doc_put(memory, node, leaf->name, list && list->count == 1 ? column : list);
    if (leaf->role == ROLE_TREND) /* its lengthscale would only repeat the term's scale */
        return doc_put(memory, node, "lengthscale",
                       doc_put(memory, doc_new(memory, DOC_MAPPING), "fixed", doc_new_word(memory, "true")));
    for (const leaf_parameter *declared = leaf->parameters; declared->kind != PARAMETER_SCALE; declared++)
        node = put_values(out, node, declared->kind, first, declared->per_input ? end : first + 1);
    return node;
}

static doc_node *term_document(const writer *out, size_t first, size_t end) {
    arena *memory = out->memory;
    doc_node *node = doc_new(memory, DOC_MAPPING);
    if (out->names)
        node =
            doc_put(memory, node, "name", doc_new_text(memory, out->names[out->kernel->atoms[first].term]));
    if (expression_leaf_end(out->kernel, first) == end && !out->outputs)
        return put_values(out, put_leaf(out, node, first, end), PARAMETER_SCALE, first, first + 1);
    doc_node *factors = doc_new(memory, DOC_LIST);
    for (size_t i = first, next; i < end; i = next) {
        next = expression_leaf_end(out->kernel, i);
        factors = doc_append(memory, factors, put_leaf(out, doc_new(memory, DOC_MAPPING), i, next));
    }
    if (out->outputs)
        factors =
            doc_append(memory, factors,
                       out->outputs->kind == DOC_LIST ? doc_at(out->outputs, out->kernel->atoms[first].term)
                                                      : out->outputs);
    return doc_put(memory, put_values(out, node, PARAMETER_SCALE, first, first + 1), "product", factors);
}

doc_node *expression_document(arena *memory, const expression *self, const search_input *inputs,
                              const char *const *names, const doc_node *outputs) {
    writer out = {memory, self, inputs, names, outputs};
    if (self->term_count == 1)
        return term_document(&out, 0, self->count);
    doc_node *terms = doc_new(memory, DOC_LIST);
    for (size_t i = 0, next; i < self->count; i = next) {
        next = expression_term_end(self, i);
        terms = doc_append(memory, terms, term_document(&out, i, next));
    }
    return doc_put(memory, doc_new(memory, DOC_MAPPING), "sum", terms);
}
