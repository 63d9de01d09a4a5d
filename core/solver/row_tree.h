/* Which rows are near each other, as a kernel sees them: a k-d tree over coordinates in which squared
 * distance is about 1 - correlation. Its leaves are Vecchia's blocks. It depends on the rows, the kernel's
 * values and the seed, and not on the order of the rows. */
#ifndef GPFIT_CORE_ROW_TREE_H
#define GPFIT_CORE_ROW_TREE_H

#include <stdint.h>

#include "core/solver/embedding.h"

enum { ANY_RANK = UINT32_MAX };

typedef struct {
    uint32_t first_leaf, leaves;
    uint32_t rank; /* the least of its leaves' places in a random order */
} tree_node;

typedef struct {
    double key;
    uint64_t tie;
    uint32_t index;
} keyed_index;

typedef struct {
    embedding map;
    size_t rows, leaf_size, leaf_count;
    uint32_t *row_at;        /* [rows] by position: leaf l has those from l * leaf_size on */
    uint32_t *ranks;         /* [leaf_count] */
    double *points;          /* [rows][dims] by position */
    tree_node *nodes;        /* [2 leaf_count] each before its children */
    double *boxes;           /* [2 leaf_count][2][dims] */
    const double *inputs;    /* the dataset's */
    uint32_t *mates;         /* see label_mates.c; may be NULL */
    const bool *is_left_out; /* [rows] that no search may take; may be NULL */

    keyed_index *found, *frontier; /* a search's scratch */
    size_t found_capacity, frontier_capacity;
} row_tree;

/* `target` only breaks ties. False without memory. Release it either way. */
bool row_tree_build(row_tree *tree, const program *compiled, const double *values,
                    const backend_dataset *data, const double *target, size_t leaf_size, uint64_t seed,
                    int threads);
void row_tree_release(row_tree *tree);

/* Makes a copy of the struct safe for searches on another thread. Release only its scratch. */
void row_tree_lend(row_tree *copy);
void row_tree_release_scratch(row_tree *tree);

static inline size_t row_tree_leaf_rows(const row_tree *tree, size_t leaf) {
    return leaf + 1 < tree->leaf_count ? tree->leaf_size : tree->rows - leaf * tree->leaf_size;
}

static inline const double *row_tree_inputs(const row_tree *tree, size_t position) {
    return tree->inputs + tree->row_at[position] * tree->map.input_count;
}

static inline bool row_tree_is_left_out(const row_tree *tree, size_t position) {
    return tree->is_left_out && tree->is_left_out[tree->row_at[position]];
}

/* These leave up to *count positions in tree->found, the nearest first and then any that share a rare label,
 * and set *count to their number. They look only at leaves ranked before `before`, and at a bounded number of
 * those. False without memory. */
bool row_tree_near_point(row_tree *tree, size_t *count, const double *row, uint32_t before);
bool row_tree_near_place(row_tree *tree, size_t *count, const double *spot); /* [dims]; no labels count */
bool row_tree_near_leaf(row_tree *tree, size_t *count, size_t leaf, uint32_t before); /* outside it */

#endif
