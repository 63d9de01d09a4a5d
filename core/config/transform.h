/* A monotone change of scale, for a target or an input. */
#ifndef GPFIT_CORE_TRANSFORM_H
#define GPFIT_CORE_TRANSFORM_H

#include <stdbool.h>

typedef enum {
    TRANSFORM_NONE,
    TRANSFORM_LOG,
    TRANSFORM_SQRT,
    TRANSFORM_LOGIT,
    TRANSFORM_KINDS
} transform_kind;

extern const char *const TRANSFORM_NAMES[TRANSFORM_KINDS + 1]; /* as a config spells them, and then NULL */

typedef struct {
    bool is_set;
    double low, high; /* either may be infinite */
} value_range;

/* All zeros are the identity. */
typedef struct {
    transform_kind kind;
    value_range within; /* beyond it the transform goes on along its tangent, and so takes any number */
    value_range bounds; /* what no prediction leaves; the logit is of the share of the way between them */
} transform;

/* The identity or the logarithm, and no more. */
static inline bool transform_is_plain(const transform *self) {
    return self->kind <= TRANSFORM_LOG && !self->within.is_set && !self->bounds.is_set;
}

double transform_apply(const transform *self, double value); /* not finite where it is undefined */
double transform_slope(const transform *self, double value);
double transform_invert(const transform *self, double transformed); /* within the bounds */

#endif
