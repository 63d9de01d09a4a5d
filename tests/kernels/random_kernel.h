/* Seeded random kernels and rows, for property tests. */
#ifndef GPFIT_TESTS_RANDOM_KERNEL_H
#define GPFIT_TESTS_RANDOM_KERNEL_H

#include <stdint.h>

#include "kernels/backend.h"

/* The last two inputs hold labels, and the one before them takes few values, so distances of 0 occur. */
enum { RANDOM_INPUTS = 7, RANDOM_NUMERIC_INPUTS = 5, RANDOM_MOST_NODES = 160, RANDOM_MOST_PARAMETERS = 2000 };

typedef struct {
    kernel_node nodes[RANDOM_MOST_NODES]; /* the first is the root */
    int node_inputs[RANDOM_MOST_NODES][RANDOM_INPUTS];
    double values[RANDOM_MOST_PARAMETERS];
    bool is_fixed[RANDOM_MOST_PARAMETERS];
    size_t node_count, parameter_count;
    program *compiled;
} random_kernel;

typedef struct {
    backend_dataset dataset;
    double *residual, *variance;
    input_unit units[RANDOM_INPUTS];
    double storage[];
} random_rows;

double random_uniform(uint64_t *state, double low, double high);

/* Up to `depth` levels of sums, products and mixes over every kind of leaf, compiled. */
random_kernel *random_kernel_create(uint64_t seed, int depth);
void random_kernel_free(random_kernel *kernel);

/* Odd seeds give each row a variance of its own. Release with free. */
random_rows *random_rows_create(uint64_t seed, size_t rows);

static inline backend_model random_model(const random_kernel *kernel, const random_rows *rows) {
    return (backend_model){kernel->values, rows->residual, rows->variance};
}

#endif
