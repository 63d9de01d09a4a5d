/* Sorting by a number, in place. A large fit sorts its rows many times on one thread, where GSL's heapsort or
 * qsort would be half of all that threads or a GPU cannot share. */
#ifndef GPFIT_CORE_SORT_H
#define GPFIT_CORE_SORT_H

#include <stddef.h>

typedef struct {
    double key;
    size_t index;
} sort_entry;

/* Ascending. NaN leaves the order undefined. */
void sort_numbers(double *values, size_t count);

/* The same, with ties in an order that is fixed but unrelated to their indices'. */
void sort_entries(sort_entry *entries, size_t count);

#endif
