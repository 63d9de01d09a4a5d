/* Newton's method on the dual. With multipliers m, x = clip(rows' m), and the dual is concave and piecewise
 * quadratic with gradient target - rows x. Each step ends with an exact line search, so it takes only a few,
 * even between constraints that are nearly parallel, as a mixture's total and its price are. */
#include "core/optimizer/polytope.h"

#include <math.h>
#include <string.h>

#include "core/base/sort.h"

enum { MOST_STEPS = 60 };
static const double SOLVED = 1e-14, ROUNDING = 1e-9, RIDGE = 1e-12;

bool polytope_allocate(polytope *self, arena *memory, size_t width, size_t count) {
    double *block = arena_allocate(memory, (count + 7) * width + (count + 3) * count, sizeof *block);
    if (!block)
        return false;
    *self = (polytope){width, count, .lower = block, .upper = block + width, .x = block + 2 * width};
    self->rows = self->x + width;
    self->target = self->rows + count * width;
    self->work = self->target + count;
    return true;
}

static double clip(const polytope *self, size_t i, double value) {
    return value < self->lower[i] ? self->lower[i] : value > self->upper[i] ? self->upper[i] : value;
}

/* Solves (A A' + ridge) step = step in place, for the columns A of `rows` whose x is not clipped. */
static void newton_step(const polytope *self, const double *unclipped, double *step, double *factor) {
    size_t count = self->count, width = self->width;
    for (size_t a = 0; a < count; a++) {
        for (size_t b = 0; b <= a; b++) {
            double sum = 0;
            for (size_t i = 0; i < width; i++)
                if (unclipped[i] == self->x[i] && self->lower[i] < self->upper[i])
                    sum += self->rows[a * width + i] * self->rows[b * width + i];
            for (size_t k = 0; k < b; k++)
                sum -= factor[a * count + k] * factor[b * count + k];
            factor[a * count + b] = a == b ? sqrt(fmax(sum, RIDGE)) : sum / factor[b * count + b];
        }
        for (size_t k = 0; k < a; k++)
            step[a] -= factor[a * count + k] * step[k];
        step[a] /= factor[a * count + a];
    }
    for (size_t a = count; a-- > 0;) {
        for (size_t k = a + 1; k < count; k++)
            step[a] -= factor[k * count + a] * step[k];
        step[a] /= factor[a * count + a];
    }
}

/* How far the dual's slope has fallen, `length` along the direction. */
static double fall_at(const polytope *self, const double *unclipped, const double *direction, double length) {
    double fall = 0;
    for (size_t i = 0; i < self->width; i++)
        fall += direction[i] * (clip(self, i, unclipped[i] + length * direction[i]) - self->x[i]);
    return fall;
}

/* The length at which the slope has fallen to 0, which is linear between the corners where an x meets a
 * bound. *left is what remains of the slope if even the last corner is not far enough. */
static double line_search(const polytope *self, const double *unclipped, const double *direction,
                          double slope, double *left, double *corners) {
    size_t count = 0, low = 0;
    for (size_t i = 0; i < 2 * self->width; i++) {
        corners[count] = ((i % 2 ? self->upper : self->lower)[i / 2] - unclipped[i / 2]) / direction[i / 2];
        count += corners[count] > 0 && isfinite(corners[count]);
    }
    sort_numbers(corners, count);
    double near = 0, near_fall = 0, far = 0, far_fall = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        double fall = fall_at(self, unclipped, direction, corners[middle]);
        if (fall < slope) {
            near = corners[middle];
            near_fall = fall;
            low = middle + 1;
        } else {
            far = corners[middle];
            far_fall = fall;
            high = middle;
        }
    }
    *left = low == count ? slope - near_fall : 0;
    return low == count ? near : near + (far - near) * (slope - near_fall) / (far_fall - near_fall);
}

static double update_residual(polytope *self, const double *unclipped, double *residual) {
    double worst = 0;
    for (size_t i = 0; i < self->width; i++)
        self->x[i] = clip(self, i, unclipped[i]);
    for (size_t a = 0; a < self->count; a++) {
        residual[a] = self->target[a];
        for (size_t i = 0; i < self->width; i++)
            residual[a] -= self->rows[a * self->width + i] * self->x[i];
        worst = isnan(residual[a]) ? INFINITY : fmax(worst, fabs(residual[a]));
    }
    return worst;
}

bool polytope_solve(polytope *self) {
    size_t width = self->width, count = self->count;
    double *unclipped = self->work, *direction = unclipped + width, *corners = direction + width;
    double *residual = corners + 2 * width, *step = residual + count, *factor = step + count;
    memset(unclipped, 0, width * sizeof *unclipped);
    double worst = update_residual(self, unclipped, residual), before = INFINITY;
    for (size_t taken = 0; taken < MOST_STEPS && worst > SOLVED && isfinite(worst); taken++) {
        if (worst < ROUNDING && worst >= before)
            break;
        memcpy(step, residual, count * sizeof *step);
        newton_step(self, unclipped, step, factor);
        double slope = 0, size = 0, left;
        memset(direction, 0, width * sizeof *direction);
        for (size_t a = 0; a < count; a++) {
            slope += step[a] * residual[a];
            size += fabs(step[a]);
            for (size_t i = 0; i < width; i++)
                direction[i] += step[a] * self->rows[a * width + i];
        }
        double length = line_search(self, unclipped, direction, slope, &left, corners);
        if (left > ROUNDING * size) /* the dual rises for ever */
            return false;
        for (size_t i = 0; i < width; i++)
            unclipped[i] += length * direction[i];
        before = worst;
        worst = update_residual(self, unclipped, residual);
    }
    return worst < ROUNDING;
}
