#include "core/optimizer/distance_penalty.h"

#include <math.h>
#include <stdlib.h>

#include "core/optimizer/domain.h"

enum { RECENT_TRIALS = 8 };
static const double RATIO_PER_FAILURE = 0.5;
static const double ROOM = 0.02; /* from a running trial, as a share of the ranges */
static const double STEEPNESS = 100;
static const double LEAST_SQUARED_DISTANCE = 1e-18;

typedef enum { WORKED, FAILED, RUNNING, GROUPS } trial_group;

struct distance_penalty {
    const search_space *space;
    double plateau_width;
    double least_ratio;        /* of the distances to the nearest failure and to the nearest success */
    size_t starts[GROUPS + 1]; /* each group's first row */
    double positions[];        /* [rows + 1][setting_count]; the last is the point being scored */
};

static trial_group group_of(trial_role role) {
    return role == TRIAL_MEASURED || role == TRIAL_PARTIAL ? WORKED
           : role == TRIAL_RUNNING                         ? RUNNING
           : role_is_broken(role)                          ? FAILED
                                                           : GROUPS;
}

distance_penalty *distance_penalty_create(const gpfit_optimizer *owner, const trial_role *roles,
                                          double plateau_width) {
    const search_space *space = &owner->spec.space;
    size_t width = space->setting_count, rows = 0;
    distance_penalty *self = calloc(1, sizeof *self + (owner->trial_count + 1) * width * sizeof(double));
    if (!self)
        return NULL;
    self->space = space;
    self->plateau_width = plateau_width;
    for (trial_group group = WORKED; group < GROUPS; group++) {
        for (size_t t = 0; t < owner->trial_count; t++)
            if (group_of(roles[t]) == group)
                domain_encode(space, self->positions + rows++ * width, owner->trials[t].point);
        self->starts[group + 1] = rows;
    }
    for (size_t t = owner->trial_count, seen = 0;
         self->starts[FAILED] > 0 && seen < RECENT_TRIALS && t-- > 0;) {
        seen += group_of(roles[t]) < RUNNING;
        self->least_ratio += group_of(roles[t]) == FAILED ? RATIO_PER_FAILURE : 0;
    }
    return self;
}

static bool has_running(const distance_penalty *self) {
    return self->starts[GROUPS] > self->starts[RUNNING];
}

bool distance_penalty_applies(const distance_penalty *self) {
    return self->plateau_width > 0 || self->least_ratio > 0 || has_running(self);
}

typedef struct {
    const double *position;
    double squared_distance;
} neighbour;

static neighbour nearest_of(const distance_penalty *self, const double *position, trial_group group) {
    neighbour nearest = {position, INFINITY};
    for (size_t row = self->starts[group]; row < self->starts[group + 1]; row++) {
        const double *other = self->positions + row * self->space->setting_count;
        double apart = domain_squared_distance(self->space, position, other) + LEAST_SQUARED_DISTANCE;
        if (apart < nearest.squared_distance)
            nearest = (neighbour){other, apart};
    }
    return nearest;
}

/* d log(distance) / d position */
static double log_distance_slope(neighbour from, const double *position, size_t setting) {
    double apart = position[setting] - from.position[setting];
    return isnan(apart) ? 0 : apart / from.squared_distance;
}

/* -STEEPNESS * excess^2, where the excess is log(ratio * distance to `near` / distance to `far`). */
static double penalize(const search_space *space, const double *position, double ratio, neighbour near,
                       neighbour far, double *gradient) {
    double excess = log(ratio) + log(near.squared_distance / far.squared_distance) / 2;
    if (!(excess > 0))
        return 0;
    for (size_t i = 0; gradient && i < space->setting_count; i++) {
        if (space->settings[i].choices || isnan(position[i]))
            continue;
        double stretch;
        setting_decode_relaxed(&space->settings[i], position[i], &stretch);
        double slope = log_distance_slope(near, position, i) - log_distance_slope(far, position, i);
        gradient[i] -= 2 * STEEPNESS * excess * slope / stretch;
    }
    return -STEEPNESS * excess * excess;
}

double distance_penalty_score(distance_penalty *self, const double *point, double *gradient) {
    const search_space *space = self->space;
    double *position = self->positions + self->starts[GROUPS] * space->setting_count, score = 0;
    domain_encode(space, position, point);
    if (self->least_ratio > 0)
        score += penalize(space, position, self->least_ratio, nearest_of(self, position, WORKED),
                          nearest_of(self, position, FAILED), gradient);
    if (self->plateau_width > 0)
        score += penalize(space, position, self->plateau_width, (neighbour){position, 1},
                          nearest_of(self, position, WORKED), gradient);
    if (has_running(self))
        score += penalize(space, position, ROOM, (neighbour){position, 1},
                          nearest_of(self, position, RUNNING), gradient);
    return score;
}
