/* The kinds of parameter. Those up to PARAMETER_WEIGHT belong to a kernel's nodes. */
#ifndef GPFIT_KERNELS_PARAMETER_KIND_H
#define GPFIT_KERNELS_PARAMETER_KIND_H

#include <stdbool.h>

typedef enum {
    PARAMETER_SCALE,
    PARAMETER_LENGTHSCALE,
    PARAMETER_PERIOD,
    PARAMETER_ALPHA,
    PARAMETER_DECAY,
    PARAMETER_AT,
    PARAMETER_WIDTH,
    PARAMETER_ANGLE,
    PARAMETER_LOADING,
    PARAMETER_OWN,
    PARAMETER_WEIGHT,
    PARAMETER_NOISE,
    PARAMETER_MEAN,
    PARAMETER_SLOPE,
    PARAMETER_VARIATION, /* a coefficient of the noise's log variance */
    PARAMETER_FAMILY,    /* a likelihood's own, which names it */
    PARAMETER_KINDS
} parameter_kind;

/* The other kinds are positive. */
static inline bool parameter_is_signed(parameter_kind kind) {
    return kind == PARAMETER_MEAN || kind == PARAMETER_SLOPE || kind == PARAMETER_VARIATION ||
           kind == PARAMETER_AT || kind == PARAMETER_ANGLE || kind == PARAMETER_LOADING;
}

static inline bool parameter_shifts_mean(parameter_kind kind) {
    return kind == PARAMETER_MEAN || kind == PARAMETER_SLOPE;
}

static inline bool parameter_may_be_zero(parameter_kind kind) {
    return kind == PARAMETER_NOISE || kind == PARAMETER_OWN;
}

/* Whether its value is in its column's own units, and not in normalized ones. */
static inline bool parameter_is_in_column_units(parameter_kind kind) {
    return kind == PARAMETER_PERIOD || kind == PARAMETER_DECAY || kind == PARAMETER_AT ||
           kind == PARAMETER_WIDTH;
}

#endif
