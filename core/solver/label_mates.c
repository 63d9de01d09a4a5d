#include "core/solver/label_mates.h"

#include <stdlib.h>

enum { RARE = 32 };           /* a label in under one row of so many is seldom among the nearest by chance */
enum { MOST_LOOKED_AT = 64 }; /* of a label's rows */

static bool has_sum(const program *compiled) {
    bool found = compiled->term_count > 1;
    for (size_t i = 0; i < compiled->instruction_count; i++)
        found |= compiled->instructions[i].op == OP_SUM;
    for (size_t d = 0; d < compiled->distance_count; d++)
        found |= metric_is_tabled(compiled->distances[d].metric);
    return found;
}

/* first[code] and next[position] hold a position plus one, or 0 at the end of a list. */
static uint32_t *first_of(const row_tree *tree, size_t part) {
    return tree->mates + 2 * part * tree->rows;
}

static bool is_code(const row_tree *tree, double value) {
    return value >= 0 && value < (double)tree->rows;
}

bool label_mates_link(row_tree *tree, const program *compiled) {
    size_t columns = 0, rows = tree->rows;
    for (size_t k = 0; k < tree->map.input_count; k++)
        columns += tree->map.is_label[k];
    if (columns == 0 || !has_sum(compiled))
        return true;
    tree->mates = calloc(2 * columns * rows, sizeof *tree->mates);
    for (size_t k = 0, column = 0; tree->mates && k < tree->map.input_count; k++) {
        if (!tree->map.is_label[k])
            continue;
        uint32_t *first = first_of(tree, column++), *next = first + rows;
        for (size_t at = 0; at < rows; at++) {
            double code = row_tree_inputs(tree, at)[k];
            if (is_code(tree, code)) {
                next[at] = first[(size_t)code];
                first[(size_t)code] = (uint32_t)at + 1;
            }
        }
        for (size_t code = 0; code < rows; code++) {
            size_t count = 0;
            for (uint32_t link = first[code]; link; link = next[link - 1])
                count++;
            first[code] = count * RARE < rows ? first[code] : 0;
        }
    }
    return tree->mates != NULL;
}

static bool is_new(const row_tree *tree, size_t count, uint32_t position, uint32_t before) {
    for (size_t i = 0; i < count; i++)
        if (tree->found[i].index == position)
            return false;
    return tree->ranks[position / tree->leaf_size] < before && !row_tree_is_left_out(tree, position);
}

void label_mates_mix_in(row_tree *tree, size_t count, size_t *kept, const double *row, size_t most,
                        uint32_t before, size_t skipped_leaf) {
    for (size_t k = 0, column = 0; tree->mates && k < tree->map.input_count; k++) {
        if (!tree->map.is_label[k])
            continue;
        const uint32_t *first = first_of(tree, column++), *next = first + tree->rows;
        uint32_t link = is_code(tree, row[k]) ? first[(size_t)row[k]] : 0;
        for (size_t seen = 0, taken = 0;
             link && seen < MOST_LOOKED_AT && taken < most && 2 * *kept > count + 1;
             seen++, link = next[link - 1])
            if ((link - 1) / tree->leaf_size != skipped_leaf && is_new(tree, count, link - 1, before)) {
                tree->found[--*kept].index = link - 1;
                taken++;
            }
    }
}
