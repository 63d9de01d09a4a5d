/* The labels of a column, and the numbers that stand for them. */
#ifndef GPFIT_CORE_LABELS_H
#define GPFIT_CORE_LABELS_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

/* All zeros is an empty set. */
typedef struct {
    char **texts;
    size_t count, capacity;
    json_t *codes; /* from each label, and each label's meaning, to its index */
} label_set;

/* Adds a label unless the set has it. False without memory. */
bool labels_add(label_set *set, const char *label);

/* A label's index; or else that of one with its meaning: 16 for 16.0, or an empty cell for NA; or else
 * a number of at least `count` that depends on nothing but the label. */
double labels_code(const label_set *set, const char *label);

/* Whether two labels are the same, or mean the same. */
bool labels_agree(const char *a, const char *b);

void labels_clear(label_set *set);

#endif
