/* The Fortran calling convention of L-BFGS-B 3.0, and nothing more. Use minimizer.h. */
#ifndef GPFIT_CORE_LBFGSB_H
#define GPFIT_CORE_LBFGSB_H

#include <stdbool.h>
#include <stddef.h>

enum { LBFGSB_TEXT = 60 };

typedef struct {
    int dimension, memory;
    const double *lower, *upper;
    int *bound_kinds, *integer_work;
    double *work;
    char task[LBFGSB_TEXT], saved_text[LBFGSB_TEXT];
    int saved_flags[4], saved_integers[44];
    double saved_numbers[29];
} lbfgsb_state;

typedef enum { LBFGSB_EVALUATE, LBFGSB_ACCEPTED, LBFGSB_STOPPED } lbfgsb_request;

bool lbfgsb_create(lbfgsb_state *state, size_t dimension, size_t memory);
void lbfgsb_free(lbfgsb_state *state);

/* Afterwards it waits for the value at `point`. The bounds must outlive the search. */
void lbfgsb_start(lbfgsb_state *state, double *point, const double *lower, const double *upper);

/* Takes the value and gradient at `point`. After LBFGSB_ACCEPTED, call it again with the same ones. */
lbfgsb_request lbfgsb_advance(lbfgsb_state *state, double *point, double value, double *gradient);

#endif
