/* The kernels one edit away from another. Atoms that an edit leaves alone keep their fitted values. */
#ifndef GPFIT_CORE_MOVES_H
#define GPFIT_CORE_MOVES_H

#include "core/search/expression.h"

enum { GRAMMAR_MAX_LEAVES = 16 };

/* What a kernel may be built from. */
typedef struct {
    const search_input *inputs;
    size_t input_count;
    const leaf_type *leaves[GRAMMAR_MAX_LEAVES]; /* for numeric inputs, each once */
    size_t leaf_count;
    size_t max_terms;
} grammar;

typedef struct {
    expression *items; /* in the arena; the likeliest gains first, for a budget that ends among them */
    size_t count;
} expression_list;

/* `current` may be empty. False without memory. */
bool moves_from(expression_list *found, arena *memory, const expression *current, const grammar *rules);

#endif
