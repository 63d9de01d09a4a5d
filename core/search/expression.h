/* A kernel as the search edits it: a sum of products, flattened to a list of atoms.
 *
 * An atom is one leaf type on one input in one term. A term's atoms of the same type make one leaf over
 * their inputs, except linear ones and those of one input, which stay separate factors. */
#ifndef GPFIT_CORE_EXPRESSION_H
#define GPFIT_CORE_EXPRESSION_H

#include "core/config/document.h"
#include "core/parameters/parameters.h"
#include "kernels/leaves/catalog.h"

/* One of "all inputs". */
typedef struct {
    const char *name,
        *longitude; /* the second is NULL unless it is a place, and then the first is its latitude */
    bool is_label, is_log, is_date;
    double range; /* of its values, in the units of a lengthscale */
} search_input;

enum { ATOM_VALUES = PARAMETER_WIDTH + 1 };

typedef struct {
    size_t term, input;
    const leaf_type *leaf;
    int fitted_term; /* the term that it was in when last fitted, or -1 */
    /* By parameter_kind: its term's scale, its own lengthscale and period, and its leaf's others. NaN
     * where there is none, or none has been fitted yet. */
    double values[ATOM_VALUES];
} atom;

typedef struct {
    atom *atoms; /* by term, type and input */
    size_t count, term_count;
} expression;

atom atom_make(size_t term, const leaf_type *leaf, size_t input);

static inline bool leaf_is_smooth(const leaf_type *leaf) {
    return leaf->role == ROLE_DISTANCE;
}

/* A copy with room for `extra` more atoms. Its atoms are NULL without memory. */
expression expression_copy(arena *memory, const expression *source, size_t extra);

/* After an edit: sorts the atoms, drops those without a leaf and repeats, and numbers the terms anew. */
void expression_tidy(expression *self);

/* Where the term that begins at atom `first` ends. */
size_t expression_term_end(const expression *self, size_t first);

/* The same for the same structure, whatever the values and the order of the terms. */
uint64_t expression_hash(const expression *self);

/* Atoms [first, end) as "rbf(a, b) + linear(c) * hamming(d)". NULL without memory. */
char *expression_formula(arena *memory, const expression *self, size_t first, size_t end,
                         const search_input *inputs);

/* The kernel as a config has it. With names[term_count], it is named and has the atoms' values; with
 * NULL, it leaves the starting values to the data. Each term is multiplied by `outputs`, or by its item of
 * that list, unless it is NULL. NULL without memory. */
doc_node *expression_document(arena *memory, const expression *self, const search_input *inputs,
                              const char *const *names, const doc_node *outputs);

#endif
