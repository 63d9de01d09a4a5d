/* Samples of rows, and their spacing along an input. */
#ifndef GPFIT_CORE_SIGNAL_ROWS_H
#define GPFIT_CORE_SIGNAL_ROWS_H

#include <stdint.h>

#include "core/data/dataset.h"

/* The indices of all the rows in a random order, so that every head is a sample. It depends on the seed and
 * on the rows' values, and not on their order or units. For the caller to free; NULL without memory. */
size_t *rows_shuffle(const dataset *data, uint64_t seed);

typedef struct {
    double least, range;
    double median_gap; /* between neighbouring distinct values; 0 if there is only one */
    size_t distinct;
} input_spacing;

/* It uses scratch[rows]. */
input_spacing spacing_of(const dataset *data, size_t input, double *scratch);

#endif
