#include "core/optimizer/failure_penalty.h"

#include <math.h>
#include <stdlib.h>

#include "core/optimizer/domain.h"

enum { RECENT_TRIALS = 8 };
static const double RATIO_PER_FAILURE = 0.5;
static const double STEEPNESS = 100;
static const double LEAST_SQUARED_DISTANCE = 1e-18;

struct failure_penalty {
    const search_space *space;
    double least_ratio; /* of the distances to the nearest failure and to the nearest success */
    size_t worked_count, count;
    double positions[]; /* [count + 1][setting_count]: successes, failures, and the point being scored */
};

failure_penalty *failure_penalty_create(const search_space *space, const double *points, const double *failed,
                                        size_t count) {
    size_t width = space->setting_count, first_failure = count;
    failure_penalty *self = calloc(1, sizeof *self + (count + 1) * width * sizeof(double));
    if (!self)
        return NULL;
    self->space = space;
    self->count = count;
    for (size_t i = 0; i < count; i++) {
        size_t row = failed[i] > 0 ? --first_failure : self->worked_count++;
        domain_encode(space, self->positions + row * width, points + i * width);
        if (i + RECENT_TRIALS >= count)
            self->least_ratio += RATIO_PER_FAILURE * failed[i];
    }
    return self;
}

typedef struct {
    const double *position;
    double squared_distance;
} neighbour;

static neighbour nearest_of(const failure_penalty *self, const double *position, size_t first, size_t end) {
    neighbour nearest = {position, INFINITY};
    for (size_t row = first; row < end; row++) {
        const double *other = self->positions + row * self->space->setting_count;
        double apart = domain_squared_distance(self->space, position, other) + LEAST_SQUARED_DISTANCE;
        if (apart < nearest.squared_distance)
            nearest = (neighbour){other, apart};
    }
    return nearest;
}

/* d log(distance) / d position */
static double log_distance_slope(const neighbour *from, const double *position, size_t setting) {
    double apart = position[setting] - from->position[setting];
    return isnan(apart) ? 0 : apart / from->squared_distance;
}

/* -STEEPNESS * excess^2, where the excess is log(least_ratio * distance to success / distance to failure). */
double failure_penalty_score(failure_penalty *self, const double *point, double *gradient) {
    if (self->least_ratio == 0)
        return 0;
    const search_space *space = self->space;
    double *position = self->positions + self->count * space->setting_count;
    domain_encode(space, position, point);
    neighbour worked = nearest_of(self, position, 0, self->worked_count);
    neighbour failed = nearest_of(self, position, self->worked_count, self->count);
    double excess = log(self->least_ratio) + log(worked.squared_distance / failed.squared_distance) / 2;
    if (!(excess > 0))
        return 0;
    for (size_t i = 0; gradient && i < space->setting_count; i++) {
        if (space->settings[i].choices || isnan(position[i]))
            continue;
        double stretch;
        setting_decode_relaxed(&space->settings[i], position[i], &stretch);
        double slope = log_distance_slope(&worked, position, i) - log_distance_slope(&failed, position, i);
        gradient[i] -= 2 * STEEPNESS * excess * slope / stretch;
    }
    return -STEEPNESS * excess * excess;
}
