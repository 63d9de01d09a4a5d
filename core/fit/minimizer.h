/* Bounded minimization by L-BFGS. The caller evaluates, so many minimizers can advance in step:
 *
 *     minimizer_start(search, x, lower, upper);
 *     while (minimizer_running(search))
 *         minimizer_tell(search, f(minimizer_point(search), gradient), gradient);
 *     use minimizer_best(search)
 */
#ifndef GPFIT_CORE_MINIMIZER_H
#define GPFIT_CORE_MINIMIZER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t memory; /* pairs of steps and gradient changes to keep, at least 1 */
    size_t max_iterations;
    double gradient_tolerance; /* on the largest element of the projected gradient */
    double relative_tolerance; /* on an iteration's gain, over max(|f|, 1) */
    double absolute_tolerance; /* on the mean gain of the last few iterations; 0 for none */
    double first_step;         /* the length of the first trial step; 0 means 1 */
} minimizer_settings;

typedef enum {
    MINIMIZER_RUNNING,
    MINIMIZER_FLAT,       /* converged: the gradient is within its tolerance */
    MINIMIZER_SETTLED,    /* converged: the gain is within a tolerance */
    MINIMIZER_ITERATIONS, /* max_iterations */
    MINIMIZER_STALLED,    /* no step along the gradient gains anything: rounding hides the slope */
    MINIMIZER_BLOCKED,    /* the way on leads only to points that cannot be evaluated */
    MINIMIZER_BAD_START   /* the first point could not be evaluated */
} minimizer_state;

typedef struct minimizer minimizer;

/* NULL without memory. It can be started any number of times, and allocates nothing further. */
minimizer *minimizer_create(size_t dimension, const minimizer_settings *settings);
void minimizer_free(minimizer *search);

/* Each is [dimension] and is copied. Bounds may be infinite or equal; the start is moved inside them. */
void minimizer_start(minimizer *search, const double *start, const double *lower, const double *upper);

/* Replaces the absolute tolerance, at any time. */
void minimizer_set_tolerance(minimizer *search, double absolute_tolerance);

/* The point whose value and gradient it waits for. */
const double *minimizer_point(const minimizer *search);

/* A value or gradient that is not finite, or a NULL gradient, shortens the step. */
void minimizer_tell(minimizer *search, double value, const double *gradient);

minimizer_state minimizer_status(const minimizer *search);
size_t minimizer_iterations(const minimizer *search);

/* The lowest point evaluated so far; the start, with an infinite value, if none. `value` may be NULL. */
const double *minimizer_best(const minimizer *search, double *value);

static inline bool minimizer_running(const minimizer *search) {
    return minimizer_status(search) == MINIMIZER_RUNNING;
}

#endif
