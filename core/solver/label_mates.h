/* The rows that share each rare label. In a sum, a label's term is known from its own rows alone, however far
 * the other terms put them, so no one distance finds them. */
#ifndef GPFIT_CORE_LABEL_MATES_H
#define GPFIT_CORE_LABEL_MATES_H

#include "core/solver/row_tree.h"

/* Lists them in the tree, if the kernel has a sum. False without memory. */
bool label_mates_link(row_tree *tree, const program *compiled);

/* Puts mates of `row` that a search may take, and did not, in place of the last of tree->found[0, count): up
 * to `most` for each column of labels, and none in the first half. *kept is how many at the front are still
 * the search's; it starts at `count`. */
void label_mates_mix_in(row_tree *tree, size_t count, size_t *kept, const double *row, size_t most,
                        uint32_t before, size_t skipped_leaf);

#endif
