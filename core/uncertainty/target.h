/* The parameters' posterior as a density without bounds, and with a proper prior for each.
 *
 * A coordinate u of the curvature's is bent at its bounds, over a width w:
 *     u = x + w softplus((lower - x) / w) - w softplus((x - upper) / w). */
#ifndef GPFIT_CORE_UNCERTAINTY_TARGET_H
#define GPFIT_CORE_UNCERTAINTY_TARGET_H

#include "core/uncertainty/curvature.h"

typedef struct {
    coordinate_map *map;
    double *widths, *scratch; /* [map->count] */
} sampling_target;

/* deviations[map->count] are rough ones. False without memory. */
bool target_create(sampling_target *self, curvature *whole, const double *deviations);
void target_release(sampling_target *self);

/* Sets the free ones. */
void target_values(double *values, const sampling_target *self, const double *point);

/* The log density, and its gradient[map->count], from an evaluation at the point's values, whose own gradient
 * is overwritten. */
double target_log_density(double *gradient, const sampling_target *self, const double *point,
                          const gp_evaluation *evaluation);

#endif
