#include "core/optimizer/known.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/optimizer/domain.h"

enum { MOST_LINEARIZATIONS = 30 };
static const double RELATIVE_ERROR = 1e-11, ABSOLUTE_ERROR = 5e-10;
static const double INEQUALITY_SLACK = 1e-7; /* a round trip through float stays within it */
static const double WEIGHED_OUT = 1e-3;      /* of a mixture, however many digits its parts have */

/* An inequality is an equality with a slack that is so much cheaper to move than a setting. */
static const double SLACK_MOBILITY = 100;

bool known_allocate(known_constraints *self, arena *memory) {
    size_t width = self->space->setting_count;
    self->gradient = arena_allocate(memory, width, sizeof(double));
    self->moved = arena_allocate(memory, width, sizeof(double));
    self->moving = arena_allocate(memory, width, sizeof(size_t));
    return self->gradient && self->moved && self->moving &&
           polytope_allocate(&self->linearized, memory, width + self->count, self->count);
}

static void differentiate(const known_constraints *self, const known_constraint *item,
                          const double *numbers) {
    memset(self->gradient, 0, self->space->setting_count * sizeof(double));
    formula_add_gradient(item->value, numbers, 1, self->gradient);
}

bool known_item_holds(const known_constraints *self, const known_constraint *item, const double *numbers,
                      bool is_logged) {
    double value = formula_value(item->value, numbers), size = fabs(value), rounding = 0;
    double excess = fmax(item->limits->min - value, value - item->limits->max);
    if (!isfinite(value) || excess <= 0)
        return !isinf(value);
    if (!is_logged && excess > 1e-3)
        return false;
    bool is_weighed = is_logged && item->limits->min == item->limits->max;
    differentiate(self, item, numbers);
    for (size_t i = 0; i < self->space->setting_count; i++) {
        size += isnan(numbers[i]) ? 0 : fabs(self->gradient[i] * numbers[i]);
        if (is_weighed && numbers[i] != 0)
            rounding += fabs(self->gradient[i]) * setting_rounding(&self->space->settings[i], numbers[i]);
    }
    double slack = is_weighed ? WEIGHED_OUT : is_logged ? INEQUALITY_SLACK : DBL_EPSILON;
    return excess <= fmax(fmax(fmin(RELATIVE_ERROR * size, ABSOLUTE_ERROR), slack * size), rounding);
}

bool known_hold(const known_constraints *self, const double *numbers, bool is_logged) {
    for (size_t k = 0; k < self->count; k++)
        if (!known_item_holds(self, &self->items[k], numbers, is_logged))
            return false;
    return true;
}

/* Row k: gradient . move - slack = target, with the gradient scaled to length 1. False if nothing that may
 * move could make the constraint hold. */
static bool linearize(known_constraints *self, size_t k, size_t moving, const double *scales) {
    polytope *shape = &self->linearized;
    const known_constraint *item = &self->items[k];
    double *row = shape->rows + k * shape->width, value = formula_value(item->value, self->moved);
    double length = 0, reach = 1;
    memset(row, 0, shape->width * sizeof *row);
    shape->target[k] = shape->lower[moving + k] = shape->upper[moving + k] = 0;
    if (!isfinite(value))
        return isnan(value);
    differentiate(self, item, self->moved);
    for (size_t m = 0; m < moving; m++) {
        row[m] = self->gradient[self->moving[m]] * scales[self->moving[m]];
        length += row[m] * row[m];
    }
    if (length == 0)
        return known_item_holds(self, item, self->moved, false);
    length = sqrt(length);
    for (size_t m = 0; m < moving; m++) {
        row[m] /= length;
        reach += fabs(row[m]) * (shape->upper[m] - shape->lower[m]);
    }
    double nearest = fmin(fmax(value, item->limits->min), item->limits->max);
    shape->target[k] = (nearest - value) / length;
    reach += fabs(shape->target[k]);
    row[moving + k] = -SLACK_MOBILITY;
    shape->lower[moving + k] = fmax((item->limits->min - nearest) / length, -reach) / SLACK_MOBILITY;
    shape->upper[moving + k] = fmin((item->limits->max - nearest) / length, reach) / SLACK_MOBILITY;
    return true;
}

/* One step of Newton's method, which for linear constraints is the whole way. */
static bool step_towards(known_constraints *self, size_t moving, const double *scales, const double *beyond) {
    polytope *shape = &self->linearized;
    shape->count = self->count;
    shape->width = moving + self->count;
    for (size_t m = 0; m < moving; m++) {
        size_t i = self->moving[m];
        shape->lower[m] = (self->space->settings[i].low - self->moved[i]) / scales[i];
        shape->upper[m] = (self->space->settings[i].high - self->moved[i]) / scales[i];
    }
    for (size_t k = 0; k < self->count; k++)
        if (!linearize(self, k, moving, scales))
            return false;
    for (size_t m = 0; beyond && m < moving; m++) {
        double shift = beyond[self->moving[m]];
        shape->lower[m] -= shift;
        shape->upper[m] -= shift;
        for (size_t k = 0; k < self->count; k++)
            shape->target[k] -= shape->rows[k * shape->width + m] * shift;
    }
    bool is_solved = polytope_solve(shape), is_linear = true;
    for (size_t k = 0; !is_solved && k < self->count; k++)
        is_linear &= formula_is_linear(self->items[k].value);
    if (!is_solved && is_linear)
        return false;
    /* A tangent may miss the box though its curve does not. Going part of the way gives a better one. */
    for (size_t k = 0; !is_solved && k < self->count; k++)
        shape->target[k] /= 8;
    if (!is_solved && !polytope_solve(shape))
        return false;
    for (size_t m = 0; m < moving; m++) {
        size_t i = self->moving[m];
        const space_setting *setting = &self->space->settings[i];
        double moved = self->moved[i] + (shape->x[m] + (beyond ? beyond[i] : 0)) * scales[i];
        moved = fmin(fmax(moved, setting->low), setting->high);
        self->moved[i] = shape->x[m] <= shape->lower[m]   ? setting->low
                         : shape->x[m] >= shape->upper[m] ? setting->high
                                                          : moved;
    }
    return true;
}

bool known_project(known_constraints *self, double *numbers, const double *scales, const double *beyond) {
    size_t width = self->space->setting_count, moving = 0;
    memcpy(self->moved, numbers, width * sizeof *numbers);
    for (size_t i = 0; i < width; i++)
        if (scales[i] > 0)
            self->moving[moving++] = i;
    for (size_t steps = 0; !known_hold(self, self->moved, false); steps++)
        if (moving == 0 || steps == MOST_LINEARIZATIONS ||
            !step_towards(self, moving, scales, steps ? NULL : beyond))
            return false;
    memcpy(numbers, self->moved, width * sizeof *numbers);
    return true;
}
