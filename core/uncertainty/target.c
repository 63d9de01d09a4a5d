#include "core/uncertainty/target.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"

static const double HALF_TURN = 180;

bool target_create(sampling_target *self, curvature *whole, const double *deviations) {
    coordinate_map *map = &whole->map;
    *self = (sampling_target){map, .widths = zeros_create(2, map->count)};
    if (!self->widths)
        return false;
    self->scratch = self->widths + map->count;
    for (size_t at = 0; at < map->count; at++) {
        if (map->parameters->items[map->parameter[at]].kind == PARAMETER_ANGLE) {
            map->lower[at] = fmax(map->lower[at], whole->point[at] - map->stretch[at] * HALF_TURN / 2);
            map->upper[at] = fmin(map->upper[at], whole->point[at] + map->stretch[at] * HALF_TURN / 2);
        }
        self->widths[at] = fmax(fmin(deviations[at] / 2, (map->upper[at] - map->lower[at]) / 4), 1e-9);
    }
    return true;
}

void target_release(sampling_target *self) {
    free(self->widths);
}

static double softplus(double x) {
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

/* How far past each bound, in widths. */
static double below(const sampling_target *self, size_t at, double x) {
    return (self->map->lower[at] - x) / self->widths[at];
}

static double above(const sampling_target *self, size_t at, double x) {
    return (x - self->map->upper[at]) / self->widths[at];
}

void target_values(double *values, const sampling_target *self, const double *point) {
    for (size_t at = 0; at < self->map->count; at++)
        self->scratch[at] = point[at] + self->widths[at] * (softplus(below(self, at, point[at])) -
                                                            softplus(above(self, at, point[at])));
    coordinates_to_values(values, self->map, self->scratch);
}

/* Of the coordinates: a prior is a density of the value, so it comes with the Jacobian. A parameter without
 * one is uniform in its coordinate, between its bounds. */
static double add_priors(double *gradient, const parameter_set *set, const double *values) {
    double total = 0;
    for (size_t i = 0; i < set->count; i++) {
        const parameter *item = &set->items[i];
        gradient[i] = item->fixed ? 0 : gradient[i];
        if (item->fixed || item->proper.family == PRIOR_NONE)
            continue;
        double slope;
        total += prior_log_density(&item->proper, values[i], &slope);
        gradient[i] += slope;
        if (!parameter_is_signed(item->kind)) {
            total += log(values[i]);
            gradient[i] += 1 / values[i];
        }
    }
    return total;
}

/* The logits of a mix may all move together, so their sum gets a standard normal prior, as in the curvature.
 */
static double pin_logits(double *gradient, const coordinate_map *map, const double *point) {
    double total = 0;
    for (size_t at = 0; at < map->count; at++) {
        const parameter *item = &map->parameters->items[map->parameter[at]];
        double sum = 0;
        size_t size =
            item->kind == PARAMETER_WEIGHT && item->group == map->parameter[at] ? item->group_size : 0;
        for (size_t k = 0; k < size; k++)
            sum += point[at + k];
        for (size_t k = 0; k < size; k++)
            gradient[at + k] -= sum;
        total -= sum * sum / 2;
    }
    return total;
}

/* du / dx is a constant times the product of the logistic functions of -below and -above. */
double target_log_density(double *gradient, const sampling_target *self, const double *point,
                          const gp_evaluation *evaluation) {
    if (!evaluation->factored)
        return NAN;
    const coordinate_map *map = self->map;
    double total =
        evaluation->log_likelihood + add_priors(evaluation->gradient, map->parameters, evaluation->at.values);
    coordinates_pull_back(gradient, map, evaluation->at.values, evaluation->gradient);
    for (size_t at = 0; at < map->count; at++) {
        double low = below(self, at, point[at]), high = above(self, at, point[at]);
        double outside_low = 1 / (1 + exp(-low)), outside_high = 1 / (1 + exp(-high));
        total -= softplus(low) + softplus(high);
        gradient[at] =
            gradient[at] * (1 - outside_low - outside_high) + (outside_low - outside_high) / self->widths[at];
    }
    return total + pin_logits(gradient, map, point);
}
