/* Coordinates for rows, in which squared distance is about the share of the kernel's variance that two rows
 * do not have in common. An input has one, a period two, on a circle, and a column of labels four, at random.
 */
#ifndef GPFIT_CORE_EMBEDDING_H
#define GPFIT_CORE_EMBEDDING_H

#include <stdint.h>

#include "kernels/backend.h"

typedef struct {
    int input, other;
    bool is_label;
    double scale, period; /* the period is 0 if there is none */
    double along, across; /* the coordinate is along * input + across * other */
    uint64_t *names; /* labels: for each code under `name_count`, a hash of its rows, whatever their order */
    size_t name_count;
} embedded_input;

typedef struct {
    embedded_input *parts;
    size_t part_count, dims, input_count;
    bool *is_label; /* [input_count] */
} embedding;

/* False without memory. Release it either way. */
bool embedding_create(embedding *map, const program *compiled, const double *values,
                      const backend_dataset *data, const double *target);
void embedding_release(embedding *map);

/* It reads the target as a float, since standardizing leaves the last bits to the order of the rows. */
uint64_t hash_with_target(uint64_t hash, double target);

/* point[dims] from row[input_count]. Gives a hash of the row. */
uint64_t embedding_apply(double *point, const embedding *map, const double *row);

#endif
