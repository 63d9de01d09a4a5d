/* Some of a dataset's rows, as a dataset of their own. The caller frees its storage. */
#ifndef GPFIT_CORE_SAMPLE_H
#define GPFIT_CORE_SAMPLE_H

#include <stdint.h>

#include "core/data/dataset.h"

/* Leaves out the rows that are copies of earlier ones, unless chance explains them. False without memory. */
bool sample_without_copies(dataset *sample, const dataset *source);

/* `count` rows, in an order whose every head is a sample too: one that covers the inputs and also holds close
 * neighbours. They are chosen by their inputs alone, so their likelihood is exact. False without memory. */
bool sample_for_search(dataset *sample, const dataset *source, size_t count, uint64_t seed);

#endif
