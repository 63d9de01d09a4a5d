/* The leaves of one input that have a finite state, as factors of k(a, b) = u(a)' A(a - b) v(b), a >= b. */
#ifndef GPFIT_CORE_SERIES_FACTOR_H
#define GPFIT_CORE_SERIES_FACTOR_H

#include "core/base/memory.h"
#include "kernels/compiler/program.h"

typedef enum {
    FACTOR_NONE,
    FACTOR_MATERN, /* these two are a matrix A, of a state whose stationary covariance is the identity */
    FACTOR_OSCILLATOR,
    FACTOR_COEFFICIENT, /* of v alone */
    FACTOR_LINE,        /* the rest are features of a row, in both u and v */
    FACTOR_STEP,
    FACTOR_COSINE,
    FACTOR_PERIODIC
} factor_kind;

/* A row has a layer of cells for the factors' values, and one for each derivative. */
typedef enum { LAYER_VALUE, LAYER_BY_FIRST, LAYER_BY_SECOND, LAYER_BY_TIME, LAYERS } cell_layer;

typedef struct {
    factor_kind kind;
    int constants[2];    /* or NO_CONSTANT */
    double values[2];    /* theirs */
    size_t order, width; /* of its matrix; the number of its features */
    size_t cell, v_cell; /* the first of its matrix or of its features in u; of those in v */
    double *harmonics;   /* [width / 2 + 1][2] of a periodic one: each one's variance, and its derivative */
} series_factor;

/* What one of a leaf's distances is, or FACTOR_NONE if it has no finite state. */
factor_kind series_factor_kind(const program_instruction *leaf, const program_distance *distance);

/* These take their cells from *cell_count on. The first is false without memory, and leaves a width above
 * `most_width` if that many features do not reach rounding error. */
bool series_factor_of_leaf(series_factor *factor, const program_instruction *leaf,
                           const program_distance *distance, const double *constants, size_t most_width,
                           size_t *cell_count, arena *memory);
void series_factor_of_coefficient(series_factor *factor, int constant, const double *constants,
                                  size_t *cell_count);

typedef struct {
    size_t count;
    const double *times; /* [count], after one more: that of the row before */
    double origin;       /* of the phases */
    double *cells;       /* [count][LAYERS][cell_count] */
    size_t cell_count;
    bool has_slopes;
} factor_rows;

void series_factor_fill(const series_factor *factor, const factor_rows *rows);

#endif
