#include "app/cli/report/timeline.h"

#include <math.h>
#include <stdlib.h>

#include "app/cli/frame/cli.h"

enum { SWEEPS_IN_CLOSE_UP = 8, LEAST_CLOSE_ROWS = 60, MOST_CLOSE_ROWS = 600 };
enum { LEAST_STRETCH_ROWS = 20, STEPS_IN_GAP = 30 };
static const double LEAST_GAP = 0.03, MOST_IN_GAPS = 0.4; /* shares of the axis */

static int compare_numbers(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

timeline timeline_create(const double *x, const double *y, size_t count) {
    timeline self = {cli_allocate(count, sizeof *self.rows), 0};
    for (size_t i = 0; i < count; i++)
        if (isfinite(x[i]))
            self.rows[self.count++] = (timeline_row){x[i], y[i]};
    qsort(self.rows, self.count, sizeof *self.rows, compare_numbers); /* x comes first */
    return self;
}

size_t timeline_steps(double *x, const timeline *self, const axis *along, size_t parts) {
    const timeline_row *row = self->rows, *end = row + self->count;
    while (row < end && row->x < along->low)
        row++;
    size_t count = 0;
    for (size_t part = 0; part < parts; part++) {
        double edge = axis_value(along, (double)part / (double)(parts - 1));
        const timeline_row *least = row, *greatest = row, *first = row;
        for (; row < end && row->x < edge; row++) {
            least = row->y < least->y ? row : least;
            greatest = row->y > greatest->y ? row : greatest;
        }
        if (row > first)
            x[count++] = fmin(least->x, greatest->x);
        if (row > first && least->x != greatest->x)
            x[count++] = fmax(least->x, greatest->x);
        x[count++] = edge;
    }
    return count;
}

size_t timeline_stretches(axis stretches[TIMELINE_MOST_STRETCHES], const timeline *self, const axis *along) {
    double least_gap = fmax(LEAST_GAP, STEPS_IN_GAP / (double)self->count), in_gaps = 0;
    size_t count = 0, rows[TIMELINE_MOST_STRETCHES];
    for (size_t first = 0, last = 0; last < self->count; last++) {
        double gap = last + 1 < self->count
                         ? axis_share(along, self->rows[last + 1].x) - axis_share(along, self->rows[last].x)
                         : 0;
        if (gap < least_gap && last + 1 < self->count)
            continue;
        in_gaps += gap;
        axis stretch = {along->name, along->kind, self->rows[first].x, self->rows[last].x};
        size_t size = last + 1 - first;
        first = last + 1;
        if (size < LEAST_STRETCH_ROWS || stretch.low == stretch.high)
            continue;
        if (count == TIMELINE_MOST_STRETCHES) {
            size_t smallest = 0;
            for (size_t i = 1; i < count; i++)
                smallest = rows[i] < rows[smallest] ? i : smallest;
            if (rows[smallest] >= size)
                continue;
            for (count--; smallest < count; smallest++) {
                stretches[smallest] = stretches[smallest + 1];
                rows[smallest] = rows[smallest + 1];
            }
        }
        stretches[count] = stretch;
        rows[count++] = size;
    }
    return in_gaps > MOST_IN_GAPS ? count : 0;
}

double timeline_sweeps(const double *y, size_t count) {
    axis range = axis_named("", AXIS_LINEAR);
    axis_include(&range, y, count);
    double travel = 0;
    for (size_t i = 1; i < count; i++)
        travel += fabs(y[i] - y[i - 1]);
    return range.high > range.low ? travel / (range.high - range.low) : 0;
}

double timeline_peak(const double *x, const double *y, size_t count) {
    size_t peak = 0;
    for (size_t i = 1; i < count; i++)
        peak = y[i] > y[peak] ? i : peak;
    return x[peak];
}

axis timeline_close_up(const timeline *self, const axis *along, double peak, double sweeps) {
    size_t centre = 0;
    while (centre + 1 < self->count && self->rows[centre].x < peak)
        centre++;
    double wanted = (double)self->count * SWEEPS_IN_CLOSE_UP / sweeps;
    size_t rows = (size_t)fmin(fmin(fmax(wanted, LEAST_CLOSE_ROWS), MOST_CLOSE_ROWS), (double)self->count);
    /* The peak is in the middle, unless that would take in a gap. */
    size_t first = centre > rows / 2 ? centre - rows / 2 : 0;
    first = first + rows > self->count ? self->count - rows : first;
    const timeline_row *best = self->rows + first;
    for (size_t start = centre >= rows ? centre + 1 - rows : 0;
         start <= centre && start + rows <= self->count; start++)
        if (2 * (self->rows[start + rows - 1].x - self->rows[start].x) < best[rows - 1].x - best->x)
            best = self->rows + start;
    return best->x < best[rows - 1].x ? (axis){along->name, along->kind, best->x, best[rows - 1].x} : *along;
}
