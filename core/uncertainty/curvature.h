/* The normal that matches the posterior at its optimum, in coordinates where that is a fair likeness: the
 * logarithms of positive parameters, and the logits of weights. */
#ifndef GPFIT_CORE_UNCERTAINTY_CURVATURE_H
#define GPFIT_CORE_UNCERTAINTY_CURVATURE_H

#include "core/uncertainty/uncertainty.h"

typedef struct {
    coordinate_map map;
    double *point;     /* [map.count] the optimum */
    double *sharpness; /* [map.count] the optimizer's stretches */
    double *matrix;    /* [map.count]^2, of minus the log posterior; NULL if it could not be found */
} curvature;

/* Release it whatever the status. */
gpfit_status curvature_find(curvature *self, const uncertainty_task *task, gpfit_error *error);
void curvature_release(curvature *self);

/* covariance[count]^2 of the listed coordinates, with the others held, and `ridge` added to each precision.
 * Where they are confounded, a variance is about CONFOUNDED times what it would be alone. False without
 * memory. */
bool curvature_invert(double *covariance, const curvature *self, const size_t *listed, size_t count,
                      double ridge);

static const double CONFOUNDED = 1e10;
static const double MOST_ERROR = 3; /* beyond it, an interval would span five powers of ten */

/* Of a coordinate, with the others held. */
error_state curvature_state(const curvature *self, size_t at, const double *values);

/* Replaces covariance[count]^2 by R, with R R' = covariance. */
void covariance_root(double *covariance, size_t count);

#endif
