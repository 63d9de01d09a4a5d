/* A kernel as the compiler takes it: a tree whose nodes point into one flat vector of parameters. */
#ifndef GPFIT_KERNELS_TREE_H
#define GPFIT_KERNELS_TREE_H

#include "kernels/leaves/catalog.h"

enum { NO_PARAMETER = -1 };

typedef enum { NODE_LEAF, NODE_CONSTANT, NODE_SUM, NODE_PRODUCT, NODE_MIX } node_kind;

typedef struct kernel_node {
    node_kind kind;

    /* The first parameter of each kind, or NO_PARAMETER. Nodes may share them. Only the scale, a leaf's
     * declared kinds, the angle of one that rotates, and the weights of a mix (child_count of them) are read.
     */
    union {
        struct {
            int scale, lengthscale, period, alpha, decay, at, width, angle, loadings, own, weights;
        };
        int first[PARAMETER_WEIGHT + 1];
    };

    /* NODE_LEAF: at least one input. With ard, a lengthscale or period has an entry for each. */
    const leaf_type *leaf;
    int *inputs;
    size_t input_count;
    int *entries; /* [input_count] rising, where some inputs share an entry; otherwise NULL */
    bool ard, rotates;
    size_t label_count, rank; /* loadings[label_count][rank] and own[label_count] */

    /* NODE_SUM, NODE_PRODUCT and NODE_MIX: at least one child. */
    struct kernel_node *children;
    size_t child_count;
} kernel_node;

/* Which of a leaf's lengthscales or periods serves inputs[position]. */
static inline size_t node_entry(const kernel_node *leaf, size_t position) {
    return !leaf->ard ? 0 : leaf->entries ? (size_t)leaf->entries[position] : position;
}

static inline size_t node_entry_count(const kernel_node *leaf) {
    return node_entry(leaf, leaf->input_count - 1) + 1;
}

#endif
