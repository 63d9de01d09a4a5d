#include "core/fit/newton.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/fit/vectors.h"

static const double FIRST_RADIUS = 1, NARROWEST_RADIUS = 0.1, WIDEST_RADIUS = 2, LEAST_SHARE = 0.01;
enum { MOST_PROJECTIONS = 12 };

bool newton_create(newton_search *self, size_t dimension) {
    double *block = calloc(2 * dimension + 7, dimension * sizeof *block);
    *self = (newton_search){.dimension = dimension,
                            .origin = block,
                            .radius = FIRST_RADIUS,
                            .moving = calloc(dimension, sizeof *self->moving)};
    if (!block || !self->moving)
        return false;
    self->gradient = block + dimension;
    self->point = self->gradient + dimension;
    self->step = self->point + dimension;
    self->curvature = self->step + dimension;
    self->scratch = self->curvature + dimension * dimension; /* three vectors and a matrix */
    return true;
}

void newton_free(newton_search *self) {
    free(self->origin);
    free(self->moving);
    *self = (newton_search){0};
}

/* The model's change over a step, and its slope there. */
static double model_at(double *slope, const newton_search *self, const double *step) {
    size_t n = self->dimension;
    double change = 0;
    for (size_t i = 0; i < n; i++) {
        slope[i] = self->gradient[i] + dot(self->curvature + i * n, step, n);
        change += step[i] * (self->gradient[i] + slope[i]) / 2;
    }
    return change;
}

/* direction[count] = -inverse(curvature) slope, among the moving coordinates, by Cholesky. */
static bool solve_moving(double *direction, const newton_search *self, const double *slope, size_t count) {
    size_t n = self->dimension;
    double *factor = self->scratch + 3 * n;
    for (size_t i = 0; i < count; i++) {
        const double *row = self->curvature + self->moving[i] * n;
        double *own = factor + i * count;
        for (size_t j = 0; j < i; j++)
            own[j] = (row[self->moving[j]] - dot(own, factor + j * count, j)) / factor[j * count + j];
        double pivot = row[self->moving[i]] * (1 + 1e-10) - dot(own, own, i);
        if (!(pivot > 0))
            return false;
        own[i] = sqrt(pivot);
        direction[i] = (-slope[self->moving[i]] - dot(own, direction, i)) / own[i];
    }
    for (size_t i = count; i-- > 0;) {
        direction[i] /= factor[i * count + i];
        for (size_t j = 0; j < i; j++)
            direction[j] -= factor[i * count + j] * direction[i];
    }
    return true;
}

static double within_reach(const newton_search *self, size_t i, double step) {
    return fmin(fmax(step, fmax(self->lower[i] - self->origin[i], -self->radius)),
                fmin(self->upper[i] - self->origin[i], self->radius));
}

static void place_point(newton_search *self, double share) {
    self->share = share;
    step_within(self->point, self->origin, share, self->step, self->lower, self->upper, self->dimension);
}

/* Those that the slope does not press against the box, less those that their own direction would. */
static bool choose_direction(double *direction, size_t *count, newton_search *self, const double *slope) {
    *count = 0;
    for (size_t i = 0; i < self->dimension; i++)
        if (self->step[i] != within_reach(self, i, slope[i] > 0 ? -INFINITY : INFINITY))
            self->moving[(*count)++] = i;
    for (size_t before = 0; *count != before;) {
        if (!solve_moving(direction, self, slope, before = *count))
            return false;
        *count = 0;
        for (size_t k = 0; k < before; k++) {
            size_t i = self->moving[k];
            if (self->step[i] != within_reach(self, i, direction[k] < 0 ? -INFINITY : INFINITY))
                self->moving[(*count)++] = i;
        }
    }
    return true;
}

/* The share of the direction that meets no side of the box, or 1. */
static double unblocked_share(const newton_search *self, const double *direction, size_t count) {
    double share = 1;
    for (size_t k = 0; k < count; k++) {
        size_t i = self->moving[k];
        double whole = self->step[i] + direction[k], reached = within_reach(self, i, whole);
        if (reached != whole)
            share = fmin(share, (reached - self->step[i]) / direction[k]);
    }
    return share;
}

/* Halves the direction until its projection into the box lowers the model, which it does at the first side
 * that it meets, if not before. Gives the model's change at `trial`. */
static double project(double *trial, double *slope, const newton_search *self, const double *direction,
                      size_t count, double change) {
    double least = unblocked_share(self, direction, count) * (1 + 1e-9), share = 1;
    for (;;) {
        memcpy(trial, self->step, self->dimension * sizeof(double));
        for (size_t k = 0; k < count; k++)
            trial[self->moving[k]] =
                within_reach(self, self->moving[k], trial[self->moving[k]] + share * direction[k]);
        double reached = model_at(slope, self, trial);
        if (reached < change || !(share > least))
            return reached;
        share = share > 1e-3 ? fmax(share / 2, least) : least;
    }
}

/* Minimizes the model in the box of the bounds and the radius, by projected Newton steps (Bertsekas, 1982).
 */
bool newton_aim(newton_search *self, const double *lower, const double *upper) {
    size_t n = self->dimension, count;
    double *slope = self->scratch, *direction = slope + n, *trial = direction + n, change = 0;
    self->lower = lower;
    self->upper = upper;
    memset(self->step, 0, n * sizeof(double));
    memcpy(slope, self->gradient, n * sizeof(double));
    for (int round = 0; round < MOST_PROJECTIONS; round++) {
        if (!choose_direction(direction, &count, self, slope))
            return false;
        bool is_whole = unblocked_share(self, direction, count) == 1;
        double reached = project(trial, slope, self, direction, count, change), gain = change - reached;
        if (!isfinite(reached))
            return false;
        if (gain <= 0)
            break;
        memcpy(self->step, trial, n * sizeof(double));
        change = reached;
        if (is_whole && (count == n || gain < -0.05 * change))
            break;
    }
    self->promised = -change;
    place_point(self, 1);
    return true;
}

double newton_step_length(const newton_search *self) {
    double longest = 0;
    for (size_t i = 0; i < self->dimension; i++)
        longest = fmax(longest, fabs(self->step[i]));
    return self->share * longest;
}

bool newton_accepts(const newton_search *self, double value) {
    return self->value - value > 0.01 * self->share * self->promised;
}

/* To the minimum of the cubic with both ends' values and slopes. */
bool newton_retreat(newton_search *self, double value, const double *gradient) {
    double first = self->share * dot(self->gradient, self->step, self->dimension),
           last = isfinite(value) ? self->share * dot(gradient, self->step, self->dimension) : NAN;
    double bend = first + last - 3 * (value - self->value), root = sqrt(bend * bend - first * last),
           best = 1 - (last + root - bend) / (last - first + 2 * root);
    place_point(self, self->share * fmin(fmax(best, 0.1), 0.6));
    self->radius = fmax(self->radius / 2, NARROWEST_RADIUS);
    return self->share > LEAST_SHARE;
}

/* With Powell's damping, which keeps the curvature positive where the function bends the other way. */
void newton_advance(newton_search *self, double value, const double *gradient) {
    size_t n = self->dimension;
    double *taken = self->scratch, *expected = taken + n, *seen = expected + n;
    if (self->share == 1 && self->value - value > 0.6 * self->promised)
        self->radius = fmin(fmax(self->radius, 2 * newton_step_length(self)), WIDEST_RADIUS);
    for (size_t i = 0; i < n; i++) {
        taken[i] = self->point[i] - self->origin[i];
        seen[i] = gradient[i] - self->gradient[i];
    }
    for (size_t i = 0; i < n; i++)
        expected[i] = dot(self->curvature + i * n, taken, n);
    double before = dot(taken, expected, n), after = dot(taken, seen, n),
           trust = after < 0.2 * before ? 0.8 * before / (before - after) : 1;
    for (size_t i = 0; i < n; i++)
        seen[i] = trust * seen[i] + (1 - trust) * expected[i];
    after = dot(taken, seen, n);
    for (size_t i = 0; before > 0 && after > 0 && i < n; i++) {
        double gained = seen[i] / after, lost = expected[i] / before;
        for (size_t j = 0; j < n; j++)
            self->curvature[i * n + j] += gained * seen[j] - lost * expected[j];
    }
    memcpy(self->origin, self->point, n * sizeof(double));
    memcpy(self->gradient, gradient, n * sizeof(double));
    self->value = value;
}
