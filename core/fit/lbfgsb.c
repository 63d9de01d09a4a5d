#include "core/fit/lbfgsb.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void setulb_(const int *n, const int *m, double *x, const double *lower, const double *upper,
             const int *bound_kinds, double *f, double *g, const double *factr, const double *pgtol,
             double *work, int *integer_work, char *task, const int *print_level, char *saved_text,
             int *saved_flags, int *saved_integers, double *saved_numbers, size_t task_length,
             size_t saved_text_length);

bool lbfgsb_create(lbfgsb_state *state, size_t dimension, size_t memory) {
    *state = (lbfgsb_state){.dimension = (int)dimension, .memory = (int)memory};
    state->work = calloc((2 * memory + 5) * dimension + 11 * memory * memory + 8 * memory, sizeof(double));
    state->bound_kinds = calloc(dimension + 1, sizeof(int));
    state->integer_work = calloc(3 * dimension + 1, sizeof(int));
    return state->work && state->bound_kinds && state->integer_work;
}

void lbfgsb_free(lbfgsb_state *state) {
    free(state->work);
    free(state->bound_kinds);
    free(state->integer_work);
}

void lbfgsb_start(lbfgsb_state *state, double *point, const double *lower, const double *upper) {
    enum { UNBOUNDED, LOWER_ONLY, BOTH, UPPER_ONLY };
    for (int i = 0; i < state->dimension; i++)
        state->bound_kinds[i] = isfinite(lower[i]) ? (isfinite(upper[i]) ? BOTH : LOWER_ONLY)
                                                   : (isfinite(upper[i]) ? UPPER_ONLY : UNBOUNDED);
    state->lower = lower;
    state->upper = upper;
    memset(state->task, ' ', LBFGSB_TEXT);
    memcpy(state->task, "START", strlen("START"));
    lbfgsb_advance(state, point, 0, state->work); /* this first call does not touch the gradient */
}

lbfgsb_request lbfgsb_advance(lbfgsb_state *state, double *point, double value, double *gradient) {
    const double no_tolerance = 0;
    const int silent = -1;
    setulb_(&state->dimension, &state->memory, point, state->lower, state->upper, state->bound_kinds, &value,
            gradient, &no_tolerance, &no_tolerance, state->work, state->integer_work, state->task, &silent,
            state->saved_text, state->saved_flags, state->saved_integers, state->saved_numbers, LBFGSB_TEXT,
            LBFGSB_TEXT);
    if (strncmp(state->task, "FG", 2) == 0)
        return LBFGSB_EVALUATE;
    return strncmp(state->task, "NEW_X", 5) == 0 ? LBFGSB_ACCEPTED : LBFGSB_STOPPED;
}
