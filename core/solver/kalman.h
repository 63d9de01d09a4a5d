/* Regression on a series in one pass each way. With a row's step (u, v, A), residual y and variance s:
 *
 *     forward     m = A m,  S = A S A',  g = v - S u,  d = u'g + s,  e = y - u'm,  k = g / d,
 *                 m += k e,  S += k g'
 *     backward    alpha = e / d - k'r,  precision = 1 / d + k'N k,
 *                 r += u alpha,  N += precision u u' - u (N k)' - (N k) u',  r = A'r,  N = A'N A
 *
 * m is the state's mean and S the covariance that the earlier rows explain, so no process noise is ever
 * formed, and a step may be as short as it likes. The later rows' log likelihood has the gradient r by m, and
 * (N - r r') / 2 by S. Both pairs are kept only between segments of rows, and worked out again within one. */
#ifndef GPFIT_CORE_KALMAN_H
#define GPFIT_CORE_KALMAN_H

#include "core/solver/series_form.h"
#include "kernels/backend.h"

typedef struct {
    size_t rows;
    double *times;  /* [rows] ascending, after a copy of the first */
    size_t *row_at; /* [rows] */
} series_order;

/* Of values[count * stride]; ties stay as they are. False without memory. Release it either way. */
bool series_order_create(series_order *order, const double *values, size_t count, size_t stride);
void series_order_release(series_order *order);

/* A "moment" is a vector and then a matrix: (m, S) or (r, N). All zeros are a filter yet to be begun. */
typedef struct {
    series_form form;
    const series_order *order;
    backend_model model;
    size_t span, segments, moment_size; /* the last segment is not full, and may be empty */

    double *gains;               /* [rows][states + 2] by position: k, 1 / d and e */
    double *alpha, *precision;   /* [rows] by position */
    double *filtered, *smoothed; /* [segments] moments: before a segment's first row; after its last */

    /* The segment in hand. */
    factor_rows rows;
    double *steps, *terms;      /* [span][step_size]; [span][slopes] */
    double *before, *behind;    /* [span + 1] moments: (m, S) before a row's A; (r, N) with the row */
    double *halves, *responses; /* [span][states][states]: S A'; [span][states]: precision u - N k */
    double *scratch;

    double *storage;
    size_t capacity;
} kalman;

typedef enum { KALMAN_VALUE, KALMAN_WEIGHTS, KALMAN_EVERYTHING } kalman_needs;

/* For the form that it has been given. The storage of an earlier use serves again. */
bool kalman_begin(kalman *self, const series_order *order, const backend_model *model, kalman_needs needs,
                  failure *cause);
void kalman_release(kalman *self);

/* Sets the evaluation's likelihood, mean diagonal, and whether it factored. */
void kalman_forward(kalman *self, backend_evaluation *evaluation);

/* Sets alpha and the precisions, and adds to by_constants[constant_count], unless that is NULL. */
void kalman_backward(kalman *self, double *by_constants);

/* Takes a segment in hand: its steps, and the terms of their slopes if asked. Gives its number of rows. */
size_t kalman_load(kalman *self, size_t segment, bool with_slopes);

/* After both passes: takes it in hand, with `before`, `behind` and `responses`. */
void kalman_replay(kalman *self, size_t segment);

/* After both passes: the evaluation's information. False without memory. */
bool kalman_inform(kalman *self, const program *compiled, const input_unit *units,
                   backend_evaluation *evaluation);

#endif
