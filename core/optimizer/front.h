/* What a result would add to a Pareto front: its expected hypervolume improvement. Lower is better here.
 *
 * The part of the space of costs that the front does not dominate, up to a corner, is cut into boxes. With
 * independent goals, the expectation is a sum over the boxes of a product over the goals. */
#ifndef GPFIT_OPTIMIZER_FRONT_H
#define GPFIT_OPTIMIZER_FRONT_H

#include <stdbool.h>
#include <stddef.h>

#include "core/optimizer/acquisition.h"

/* Whether a[goals] is nowhere worse than b[goals], and somewhere better. */
bool front_dominates(const double *a, const double *b, size_t goals);

typedef struct {
    double floor;  /* costs below it, which lies below the front or at minus infinity, count as at it */
    double corner; /* costs beyond it add nothing */
    double match;  /* NaN; or the cost is the distance of the predicted quantity from this */
} front_goal;

typedef struct front front;

/* From costs[count][goal_count]. NULL without memory. */
front *front_create(const front_goal *goals, size_t goal_count, const double *costs, size_t count);
void front_free(front *self);

/* The logarithm, for a result with mean[goal_count] and variance[goal_count]. Its derivatives by those go to
 * by_mean and by_variance of slopes[goal_count]. */
double front_log_improvement(front *self, const double *mean, const double *variance,
                             acquisition_term *slopes);

#endif
