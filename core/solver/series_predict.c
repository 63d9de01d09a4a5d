/* A point lies in a gap, between the earlier rows' (m, S) and the later rows' (r, N). With its own u and v,
 * the A1 that leads to it and the A2 that leads on:
 *
 *     a = A1'u,  g = v - A1 S a,  b = A2 g,  mean = a'm + b'r,  variance = u'g - b'N b
 *
 * Its g, carried on through the filter, meets a later point's u - A2'N b in their covariance. So does a row's
 * k meet a later row's response in minus their entry of K^-1. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/solver/state_space.h"

enum { VECTORS = 10 };

typedef struct {
    kalman *filter;
    const series_form *form;
    size_t states, replayed; /* the segment in hand */
    factor_rows pair;        /* the point, and the row after it */
    double *steps, *slopes;  /* [2][step_size] each; the second by time */
    double *terms, *vectors;

    /* Vectors that are carried forward in time, as columns. */
    double *carried, *spare; /* [states][width] */
    size_t width;
    arena memory;
} series_walk;

static bool begin_walk(series_walk *self, kalman *filter, size_t width) {
    const series_form *form = &filter->form;
    *self = (series_walk){filter, form, form->states, SIZE_MAX, filter->rows, .width = width};
    const struct {
        double **array;
        size_t length;
    } parts[] = {{&self->pair.cells, 2 * form->cell_count * LAYERS},
                 {&self->steps, 2 * form->step_size},
                 {&self->slopes, 2 * form->step_size},
                 {&self->terms, 2 * form->time_slopes.count},
                 {&self->vectors, VECTORS * form->states},
                 {&self->carried, form->states * width},
                 {&self->spare, (form->states + 1) * width}};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (!(*parts[i].array = arena_allocate(&self->memory, parts[i].length + 1, sizeof(double))))
            return false;
    return true;
}

/* Gives the position's place in its segment. */
static size_t replay_at(series_walk *self, size_t position) {
    if (self->replayed != position / self->filter->span)
        kalman_replay(self->filter, self->replayed = position / self->filter->span);
    return position % self->filter->span;
}

static double dot(const series_walk *self, const double *a, const double *b) {
    double sum = 0;
    for (size_t i = 0; i < self->states; i++)
        sum += a[i] * b[i];
    return sum;
}

static void times_matrix(double *to, const series_walk *self, const double *moment, const double *from) {
    for (size_t i = 0; i < self->states; i++)
        to[i] = dot(self, moment + (i + 1) * self->states, from);
}

static void add_carried(double *to, const series_walk *self, double sign, const double *step,
                        const double *from, bool is_transposed) {
    double *moved = self->vectors + (VECTORS - 1) * self->states;
    series_form_carry(moved, self->form, step, from, 1, is_transposed);
    for (size_t i = 0; i < self->states; i++)
        to[i] += sign * moved[i];
}

/* times[count + 1] */
static void find_steps(series_walk *self, const double *times, size_t count, int component,
                       bool with_slopes) {
    const series_form *form = self->form;
    self->pair.count = count;
    self->pair.times = times + 1;
    self->pair.has_slopes = with_slopes;
    series_form_steps(self->steps, form, &self->pair);
    if (with_slopes) {
        series_form_terms(self->terms, form->time_slopes, &self->pair);
        memset(self->slopes, 0, count * form->step_size * sizeof(double));
        for (size_t row = 0, each = form->time_slopes.count; row < count; row++)
            for (size_t k = 0; k < each; k++)
                self->slopes[row * form->step_size + (size_t)form->time_slopes.items[k].slot] +=
                    self->terms[row * each + k];
    }
    for (size_t i = 0; component != ALL_COMPONENTS && i < 2 * self->states; i++)
        if (form->components[i % self->states] != component)
            self->steps[i] = self->slopes[i] = 0;
    self->pair.times = NULL;
}

typedef struct {
    double mean, variance, mean_slope, variance_slope;
} point_moments;

/* Before the row at `gap`. Leaves g and u - A2'N b in the first two vectors. */
static point_moments predict_in_gap(series_walk *self, size_t gap, double time, int component,
                                    bool with_slopes) {
    const kalman *filter = self->filter;
    size_t states = self->states, offset = replay_at(self, gap) * filter->moment_size;
    const double *times = filter->order->times, *m = filter->before + offset, *r = filter->behind + offset;
    find_steps(self,
               (double[]){gap ? times[gap - 1] : time, time, gap < filter->order->rows ? times[gap] : time},
               2, component, with_slopes);
    const double *u = self->steps, *v = u + states, *onward = u + self->form->step_size;
    double *g = memset(self->vectors, 0, VECTORS * states * sizeof *g), *left = g + states,
           *a = left + states, *explained = a + states, *b = explained + states, *informed = b + states;
    memcpy(g, v, states * sizeof *g);
    memcpy(left, u, states * sizeof *g);
    add_carried(a, self, 1, u, u, true);
    times_matrix(explained, self, m, a);
    add_carried(g, self, -1, u, explained, false);
    add_carried(b, self, 1, onward, g, false);
    times_matrix(informed, self, r, b);
    add_carried(left, self, -1, onward, informed, true);
    point_moments found = {dot(self, a, m) + dot(self, b, r), .variance = fmax(dot(self, left, g), 0)};
    if (!with_slopes)
        return found;
    const double *du = self->slopes, *dv = du + states;
    double *da = informed + states, *dg = da + states, *db = dg + states;
    add_carried(da, self, 1, du, u, true);
    add_carried(da, self, 1, u, du, true);
    memcpy(dg, dv, states * sizeof *g);
    add_carried(dg, self, -1, du, explained, false);
    times_matrix(b, self, m, da);
    add_carried(dg, self, -1, u, b, false);
    add_carried(db, self, 1, onward, dg, false);
    add_carried(db, self, -1, du + self->form->step_size, g, false);
    found.mean_slope = dot(self, da, m) + dot(self, db, r);
    found.variance_slope = dot(self, du, g) + dot(self, u, dg) - 2 * dot(self, db, informed);
    return found;
}

static void carry_on(series_walk *self, const double *step) {
    series_form_carry(self->spare, self->form, step, self->carried, self->width, false);
    memcpy(self->carried, self->spare, self->states * self->width * sizeof(double));
}

static void carry_between(series_walk *self, double from, double to) {
    find_steps(self, (double[]){from, to}, 1, ALL_COMPONENTS, false);
    carry_on(self, self->steps);
}

/* The products of a vector with the first `count` carried ones, which are lost when those are carried on. */
static const double *meet(const series_walk *self, const double *vector, size_t count) {
    double *sums = memset(self->spare, 0, count * sizeof *sums);
    for (size_t i = 0; i < self->states; i++)
        for (size_t k = 0; k < count; k++)
            sums[k] += vector[i] * self->carried[i * self->width + k];
    return sums;
}

static void observe_row(series_walk *self, size_t position, const double *u, size_t count) {
    const double *sums = meet(self, u, count), *gain = self->filter->gains + position * (self->states + 2);
    for (size_t i = 0; i < self->states; i++)
        for (size_t k = 0; k < count; k++)
            self->carried[i * self->width + k] -= gain[i] * sums[k];
}

static void set_carried(series_walk *self, size_t column, const double *vector) {
    for (size_t i = 0; i < self->states; i++)
        self->carried[i * self->width + column] = vector[i];
}

/* How many rows are before the time, with or without those at it. */
static size_t gap_of(const series_order *order, double time, bool counts_ties) {
    size_t low = 0;
    for (size_t high = order->rows; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (order->times[middle] < time || (counts_ties && order->times[middle] == time))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void find_covariance(series_walk *self, const series_order *points, const posterior_query *query) {
    const series_order *order = self->filter->order;
    double now = points->times[0];
    for (size_t p = 0, position = gap_of(order, now, true); p < points->rows; p++) {
        for (; position < order->rows && order->times[position] <= points->times[p]; position++) {
            carry_between(self, now, order->times[position]);
            observe_row(self, position, self->steps, p);
            now = order->times[position];
        }
        carry_between(self, now, points->times[p]);
        now = points->times[p];
        predict_in_gap(self, position, now, query->component, false);
        set_carried(self, p, self->vectors);
        const double *sums = meet(self, self->vectors + self->states, p + 1);
        for (size_t k = 0; k <= p; k++)
            query->covariance[points->row_at[p] * query->count + points->row_at[k]] =
                query->covariance[points->row_at[k] * query->count + points->row_at[p]] = sums[k];
    }
}

static void add_slope(double *gradient, size_t cell, double slope) {
    if (gradient)
        gradient[cell] += slope / 2;
}

/* A rough kernel has a kink at each row, where the slope is the mean of those on either side. */
static void find_moments(series_walk *self, const series_order *points, const program *compiled,
                         const posterior_query *query, bool counts_ties) {
    size_t width = compiled->input_count, input = (size_t)series_time_input(compiled);
    for (size_t p = 0; p < points->rows; p++) {
        size_t point = points->row_at[p];
        point_moments found =
            predict_in_gap(self, gap_of(self->filter->order, points->times[p], counts_ties), points->times[p],
                           query->component, query->mean_gradient || query->variance_gradient);
        if (query->mean)
            query->mean[point] = found.mean;
        if (query->variance)
            query->variance[point] = found.variance;
        add_slope(query->mean_gradient, point * width + input, found.mean_slope);
        add_slope(query->variance_gradient, point * width + input, found.variance_slope);
    }
}

bool series_predict(kalman *filter, const program *compiled, const posterior_query *query) {
    size_t bytes = query->count * compiled->input_count * sizeof(double);
    series_order points = {0};
    series_walk walk;
    bool done = begin_walk(&walk, filter, query->covariance ? query->count : 0) &&
                series_order_create(&points, query->points + series_time_input(compiled), query->count,
                                    compiled->input_count);
    if (query->mean_gradient)
        memset(query->mean_gradient, 0, bytes);
    if (query->variance_gradient)
        memset(query->variance_gradient, 0, bytes);
    if (done && (query->mean_gradient || query->variance_gradient))
        find_moments(&walk, &points, compiled, query, false);
    if (done)
        find_moments(&walk, &points, compiled, query, true);
    if (done && query->covariance)
        find_covariance(&walk, &points, query);
    series_order_release(&points);
    arena_free(&walk.memory);
    return done;
}

/* `wanted` has the rows' positions for its times. */
static void find_block(series_walk *self, const series_order *wanted, double *block) {
    const kalman *filter = self->filter;
    size_t count = wanted->rows;
    for (size_t p = 0, position = (size_t)wanted->times[0]; p < count; position++) {
        size_t offset = replay_at(self, position), earlier = p;
        const double *u = filter->steps + offset * self->form->step_size;
        carry_on(self, u);
        for (; p < count && (size_t)wanted->times[p] == position; p++) {
            const double *sums = meet(self, filter->responses + offset * self->states, earlier);
            for (size_t k = 0; k <= p; k++)
                block[wanted->row_at[p] * count + wanted->row_at[k]] =
                    block[wanted->row_at[k] * count + wanted->row_at[p]] =
                        k < earlier ? -sums[k] : filter->precision[position];
        }
        observe_row(self, position, u, earlier);
        for (size_t k = earlier; k < p; k++)
            set_carried(self, k, filter->gains + position * (self->states + 2));
    }
}

bool series_inverse_block(kalman *filter, const size_t *rows, size_t count, double *block) {
    size_t all = filter->order->rows;
    series_order wanted = {0};
    series_walk walk;
    double *position_of = zeros_create(all + count, 1);
    bool done = begin_walk(&walk, filter, count) && position_of;
    for (size_t i = 0; done && i < all; i++)
        position_of[filter->order->row_at[i]] = (double)i;
    for (size_t i = 0; done && i < count; i++)
        position_of[all + i] = position_of[rows[i]];
    if ((done = done && series_order_create(&wanted, position_of + all, count, 1)))
        find_block(&walk, &wanted, block);
    series_order_release(&wanted);
    arena_free(&walk.memory);
    free(position_of);
    return done;
}
