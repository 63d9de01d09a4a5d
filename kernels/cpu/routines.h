/* The vector routines that kernels/cpu/simd provides for each instruction set, and their arguments.
 * Every first row, first column and count given to them is a multiple of `lanes`. */
#ifndef GPFIT_KERNELS_CPU_ROUTINES_H
#define GPFIT_KERNELS_CPU_ROUTINES_H

#include <stdint.h>

#include "kernels/cpu/bound_kernel.h"
#include "kernels/cpu/panels.h"
#include "kernels/cpu/swap_steps.h"

/* Pairs of rows: a's [row, row + rows) against b's [column, column + columns). */
typedef struct {
    const bound_kernel *kernel;
    const row_set *a, *b;
    size_t row, rows, column, columns;
    bool lower;        /* skip the panels above the diagonal */
    bool plain;        /* b is not the training set, so its exponential tables may be out of range */
    int component;     /* or ALL_COMPONENTS */
    double *registers; /* scratch: bound_kernel_registers doubles */
    /* For the lower triangle's first rows, the forward pass leaves here what the backward one would work out
     * again. Both must cut the columns into the same tiles. */
    double *tape;
    size_t taped_rows;
} pair_block;

/* The doubles that a tape needs for so many rows. */
static inline size_t tape_length(const bound_kernel *kernel, size_t rows, size_t lanes) {
    return kernel->slot_count * (rows * (rows + lanes) / 2);
}

/* Marks an operand that is not triangular. */
#define DENSE (PTRDIFF_MIN / 2)

/* c[i][j] -= sum over k in [begin, end) of a[i][k] b[j][k], for i < rows and j < columns. */
typedef struct {
    panels c, a, b;
    size_t rows, columns, begin, end;
    ptrdiff_t a_diagonal, b_diagonal; /* an upper triangle's row i begins at k = diagonal + i; or DENSE */
    ptrdiff_t c_diagonal;             /* c is needed only for j <= diagonal + i; or DENSE */
} panel_product;

/* Solves x L' = x in place, in columns [first, last), given that the columns before `first` are
 * solved, and that those before `begin` have been subtracted already. */
typedef struct {
    panels x;
    size_t rows, begin, first, last;
    ptrdiff_t x_diagonal; /* as a_diagonal above */
    panels factor;        /* L, below its diagonal blocks */
    double *pivots;       /* L's diagonal blocks, [n][lanes] by columns, with reciprocals on the diagonal */
} panel_solve;

typedef struct {
    const char *name;
    size_t lanes;

    /* out[i][j] = k(a[row + i], b[column + j]) */
    void (*forward)(panels out, const pair_block *block);
    /* sums[constant][lanes] += weights[i][j] dk/dconstant, short of the constant's path factor */
    void (*backward)(double *sums, panels weights, const pair_block *block);
    /* gradients[w][i][input] += sum over j of weights[w][i][j] dk/da[input], for w < count */
    void (*backward_to_inputs)(const panels *gradients, const panels *weights, size_t count,
                               const pair_block *block);
    /* slopes[input][j][i] += weights[i][j] dk/da[input], for a block of one panel of rows */
    void (*backward_to_slopes)(double *slopes, panels weights, const pair_block *block);
    /* rising = exp(rate (x - centre)), falling = 1 / rising */
    void (*exponential_tables)(double *rising, double *falling, const double *x, size_t count, double centre,
                               double rate);
    /* sums[swap][lanes] += weights[j] k(swapped point, b[j]), for j < SWAP_TILE; a block for each
     * point */
    void (*swap_sums)(double *sums, const swap_steps *built, const pair_block *blocks, const double *weights);

    void (*subtract_product)(const panel_product *product);
    void (*solve)(const panel_solve *system);
    /* Factors the diagonal block [first, last), whose rows are x. False if it is not positive definite. */
    bool (*factor)(const panel_solve *system);
    /* out[i][j] = left[i] right[j] */
    void (*outer)(panels out, const double *left, const double *right, size_t rows, size_t columns);
    /* out[lanes] = the product of one panel's columns [begin, end) with a vector, or else with themselves */
    void (*dot)(double *out, const double *panel, const double *vector, size_t begin, size_t end);
} cpu_routines;

/* The best that the processor has, or those that GPFIT_ISA names. */
const cpu_routines *cpu_routines_choose(failure *cause);

#endif
