/* Bounded minimization by Newton's steps, from a curvature that the caller estimates now and then, and that
 * BFGS corrects in between. Near an optimum it needs a few evaluations where L-BFGS needs dozens. It does
 * not judge hard cases: where its steps fail it gives up, and the caller goes on by other means. */
#ifndef GPFIT_CORE_NEWTON_H
#define GPFIT_CORE_NEWTON_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t dimension;
    const double *lower, *upper;
    /* The caller fills these in before newton_aim, and may change the coordinates when it does. */
    double *origin, *gradient, *curvature; /* [dimension], [dimension] and [dimension]^2 */
    double value;

    double *point;        /* to evaluate next */
    double promised;      /* what the quadratic model gains at the whole step */
    double radius, share; /* the longest step in a coordinate, and how much of the step `point` takes */
    double *step, *scratch;
    size_t *moving;
} newton_search;

/* False without memory. Free it either way. */
bool newton_create(newton_search *self, size_t dimension);
void newton_free(newton_search *self);

/* Sets the point and the promised gain. False if the model has no minimum. */
bool newton_aim(newton_search *self, const double *lower, const double *upper);

/* Whether the value at the point, which need not be finite, is low enough. */
bool newton_accepts(const newton_search *self, double value);

/* Each takes the value and gradient at the point. The first shortens the step, and is false if that is
 * hopeless. The second moves the origin there. */
bool newton_retreat(newton_search *self, double value, const double *gradient);
void newton_advance(newton_search *self, double value, const double *gradient);

/* The step's largest element. */
double newton_step_length(const newton_search *self);

#endif
