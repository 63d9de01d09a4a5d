/* A kernel of one input, at some values, as k(a, b) = u(a)' A(a - b) v(b) for a >= b.
 *
 * Multiplied out, the kernel is a sum of products of factors. Each product has a block of A for each
 * combination of its factors' features, and that block is the Kronecker product of their matrices. So every
 * entry of u, v and A is a product of a few cells, and so is every term of its derivatives. */
#ifndef GPFIT_CORE_SERIES_FORM_H
#define GPFIT_CORE_SERIES_FORM_H

#include "core/solver/series_factor.h"

enum { SERIES_MOST_STATES = 768, SERIES_MOST_FACTORS = 16, SERIES_FEW_STATES = 4 };

typedef enum { PART_U, PART_V, PART_A } step_part;

typedef struct {
    step_part part;
    int row, column; /* of a vector, both are its state */
    int slot;        /* where a step holds it */
    int constant;    /* that a derivative is by */
    int count, cells[SERIES_MOST_FACTORS];
} series_entry;

typedef struct {
    series_entry *items;
    size_t count;
} series_entries;

typedef struct {
    int row, column, slot;
} series_link;

/* A row's step holds u, v, and the A that leads to it. Of few states that is all of A. Of more it is the
 * diagonal, and then the other links. */
typedef struct {
    size_t states; /* even */
    size_t step_size, cell_count, factor_count, link_count;
    series_factor *factors;
    series_link *links; /* the entries of A that are not always 0: first the diagonal */
    series_entries values, slopes, time_slopes;
    int *components;       /* [states] */
    bool has_free_feature; /* whether u has slopes */
    arena memory;
} series_form;

/* The one input that a kernel with such a form reads, or NO_INPUT. */
int series_time_input(const program *compiled);

/* FAILURE_REQUEST if it takes too many states. Release it whatever the result. */
bool series_form_create(series_form *form, const program *compiled, const double *values,
                        const input_unit *units, failure *cause);
void series_form_release(series_form *form);

/* For a row, with the gradient, in operations of the dense algebra that take as long. */
double series_form_operations(const series_form *form);

/* Fills in the rows' cells, which must have begun as zeros, and then so must steps[count][step_size]. */
void series_form_steps(double *steps, const series_form *form, const factor_rows *rows);

/* terms[count][entries.count], from cells that have their slopes. */
void series_form_terms(double *terms, series_entries entries, const factor_rows *rows);

/* to[states][width] = A from, or A' from. */
void series_form_carry(double *restrict to, const series_form *form, const double *step,
                       const double *restrict from, size_t width, bool is_transposed);

#endif
