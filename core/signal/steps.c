/* Binary segmentation. A cut of n rows after the first m lowers the sum of squares by
 * (the first part's sum about the mean)^2 n / (m (n - m)). Tasks that step opposite ways cancel when pooled,
 * so each adds its own gain. */
#include "core/signal/steps.h"

#include <gsl/gsl_sort_double.h>
#include <stdlib.h>

enum { MOST_TASKS = 16, POOLED = MOST_TASKS };

typedef struct {
    double x, signal;
    size_t task; /* POOLED if it has no tally of its own */
} point;

typedef struct {
    size_t at;
    double gain;
} cut;

typedef struct {
    double rows, mean;
    double passed, excess, gain; /* of the rows before the cut */
} tally;

static void tally_add(tally *self, double signal) {
    self->mean += (signal - self->mean) / ++self->rows;
}

static void tally_pass(tally *self, double signal) {
    double n = self->rows, m = ++self->passed;
    self->excess += signal - self->mean;
    self->gain = m < n ? self->excess * self->excess * n / (m * (n - m)) : 0;
}

/* Of points [first, end). */
static void offer_cuts(cut *best, const point *points, size_t first, size_t end) {
    tally tallies[MOST_TASKS + 1] = {0};
    for (const point *next = points + first; next < points + end; next++) {
        tally_add(&tallies[POOLED], next->signal);
        if (next->task != POOLED)
            tally_add(&tallies[next->task], next->signal);
    }
    double of_tasks = 0;
    for (size_t at = first + 1; at < end; at++) {
        const point *last = &points[at - 1];
        tally_pass(&tallies[POOLED], last->signal);
        if (last->task != POOLED) {
            of_tasks -= tallies[last->task].gain;
            tally_pass(&tallies[last->task], last->signal);
            of_tasks += tallies[last->task].gain;
        }
        if (points[at].x > last->x && tallies[POOLED].gain + of_tasks > best->gain)
            *best = (cut){at, tallies[POOLED].gain + of_tasks};
    }
}

/* In the order of the input. NULL without memory. */
static point *sorted_points(const dataset *data, const double *signal, size_t input, int tasks) {
    size_t *order = calloc(data->rows + 1, sizeof *order);
    point *points = order ? calloc(data->rows + 1, sizeof *points) : NULL;
    if (points)
        gsl_sort_index(order, data->inputs + input, data->input_count, data->rows);
    for (size_t i = 0; points && i < data->rows; i++) {
        const double *row = data->inputs + order[i] * data->input_count;
        bool has_task = tasks >= 0 && row[tasks] >= 0 && row[tasks] < MOST_TASKS;
        points[i] = (point){row[input], signal[order[i]], has_task ? (size_t)row[tasks] : POOLED};
    }
    free(order);
    return points;
}

bool steps_find(signal_steps *steps, const dataset *data, const double *signal, size_t input, int tasks) {
    size_t ends[MOST_STEPS + 2] = {0, data->rows};
    point *points = sorted_points(data, signal, input, tasks);
    if (!points)
        return false;
    input_unit unit = dataset_unit(data, input);
    for (steps->count = 0; steps->count < MOST_STEPS; steps->count++) {
        cut best = {0};
        for (size_t part = 0; part <= steps->count; part++)
            offer_cuts(&best, points, ends[part], ends[part + 1]);
        if (best.at == 0)
            break;
        steps->positions[steps->count] =
            unit.origin + unit.span * (points[best.at - 1].x + points[best.at].x) / 2;
        size_t slot = steps->count + 2;
        for (; ends[slot - 1] > best.at; slot--)
            ends[slot] = ends[slot - 1];
        ends[slot] = best.at;
    }
    free(points);
    return true;
}
