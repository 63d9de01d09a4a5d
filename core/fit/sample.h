/* Some of a dataset's rows, as a dataset of their own. */
#ifndef GPFIT_CORE_SAMPLE_H
#define GPFIT_CORE_SAMPLE_H

#include <stdint.h>

#include "kernels/backend.h"

typedef struct {
    backend_dataset data;
    double *storage; /* for the caller to free; NULL if `data` points into the source */
} row_sample;

/* Leaves out the rows that are copies of earlier ones, unless chance explains them. False without memory. */
bool sample_without_copies(row_sample *sample, const backend_dataset *source);

/* `count` rows, in an order whose every head is a sample too: one that covers the inputs and also holds close
 * neighbours. They are chosen by their inputs alone, so their likelihood is exact. False without memory. */
bool sample_for_search(row_sample *sample, const backend_dataset *source, size_t count, uint64_t seed);

#endif
