/* The layout of every matrix on the CPU: panels of `lanes` rows, in which each column is one vector.
 *
 *     element (i, j) = data[(i / lanes) * stride + j * lanes + i % lanes]
 *
 * This is the form that a BLAS packs its operands into for every call, so products need no packing,
 * and a tile of the kernel is a run of consecutive vectors. */
#ifndef GPFIT_KERNELS_CPU_PANELS_H
#define GPFIT_KERNELS_CPU_PANELS_H

#include <stddef.h>

typedef struct {
    double *data;
    size_t stride; /* doubles from one panel to the next */
    size_t lanes;  /* a power of two */
} panels;

static inline size_t round_up(size_t count, size_t multiple) {
    return (count + multiple - 1) / multiple * multiple;
}

static inline size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline double *panels_at(panels matrix, size_t row, size_t column) {
    return matrix.data + (row >> __builtin_ctzl(matrix.lanes)) * matrix.stride + column * matrix.lanes +
           (row & (matrix.lanes - 1));
}

/* The part from a panel's first row, and any column, onwards. */
static inline panels panels_from(panels matrix, size_t row, size_t column) {
    return (panels){panels_at(matrix, row, column), matrix.stride, matrix.lanes};
}

/* Zeros aligned for any vector, to be released with free; NULL without memory. */
double *doubles_create(size_t count);

/* Zeros. `rows` is a multiple of `lanes`; data is NULL without memory. */
panels panels_create(size_t rows, size_t columns, size_t lanes);

void panels_clear(panels matrix, size_t rows, size_t columns);

#endif
