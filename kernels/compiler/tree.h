/* A kernel as the compiler takes it: a tree whose nodes point into one flat vector of parameters. */
#ifndef GPFIT_KERNELS_TREE_H
#define GPFIT_KERNELS_TREE_H

#include "kernels/leaves/catalog.h"

enum { NO_PARAMETER = -1 };

typedef enum { NODE_LEAF, NODE_CONSTANT, NODE_SUM, NODE_PRODUCT, NODE_MIX } node_kind;

typedef struct kernel_node {
    node_kind kind;
    int scale; /* a parameter, or NO_PARAMETER */

    /* NODE_LEAF: at least one input. With ard, lengthscale and period each begin input_count parameters. */
    const leaf_type *leaf;
    int *inputs;
    size_t input_count;
    bool ard;
    int lengthscale, period, alpha; /* period and alpha are read only if the leaf has them */

    /* NODE_SUM, NODE_PRODUCT and NODE_MIX: at least one child. */
    struct kernel_node *children;
    size_t child_count;
    int weights; /* NODE_MIX: the first of child_count parameters */
} kernel_node;

#endif
