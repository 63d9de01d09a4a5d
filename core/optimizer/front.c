#include "core/optimizer/front.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sort.h"
#include "core/config/space.h"

/* Boxes multiply with the goals. Past so many the smallest are dropped, which understates a gain a little. */
enum { MOST_BOXES = 1024 };
static const double NEGLIGIBLE_BOX = 24; /* in the logarithm, below the largest so far */
static const double OPEN_SIDE = 0.3;     /* the length that a side without a lower end counts as having */

typedef struct {
    uint32_t low[SPACE_MAX_GOALS], high[SPACE_MAX_GOALS]; /* indices of edges */
    double volume;
} box;

struct front {
    front_goal goals[SPACE_MAX_GOALS];
    size_t goal_count, stride;
    double *edges; /* [goal_count][stride]: the floor, the front's costs in order, and the corner */
    size_t edge_counts[SPACE_MAX_GOALS];
    acquisition_term *gains; /* [goal_count][stride]: log E[max(edge - cost, 0)] */
    box *boxes;
    size_t box_count;
};

bool front_dominates(const double *a, const double *b, size_t goals) {
    bool is_better = false;
    for (size_t g = 0; g < goals; g++) {
        if (!(a[g] <= b[g]))
            return false;
        is_better |= a[g] < b[g];
    }
    return is_better;
}

void front_free(front *self) {
    if (!self)
        return;
    free(self->edges);
    free(self->gains);
    free(self->boxes);
    free(self);
}

static void list_edges(front *self, size_t goal, const double *costs, size_t count) {
    double *edges = self->edges + goal * self->stride;
    size_t kept = 1;
    edges[0] = self->goals[goal].floor;
    for (size_t k = 0; k < count; k++)
        edges[k + 1] = fmin(costs[k * self->goal_count + goal], self->goals[goal].corner);
    edges[count + 1] = self->goals[goal].corner;
    sort_numbers(edges + 1, count + 1);
    for (size_t k = 1; k < count + 2; k++)
        if (edges[k] > edges[kept - 1])
            edges[kept++] = edges[k];
    self->edge_counts[goal] = kept;
}

static int compare_volumes(const void *a, const void *b) {
    const box *left = a, *right = b;
    if (left->volume != right->volume)
        return left->volume > right->volume ? -1 : 1;
    return memcmp(left->low, right->low, sizeof left->low);
}

static void keep_largest(front *self) {
    for (box *at = self->boxes; at < self->boxes + self->box_count; at++) {
        at->volume = 1;
        for (size_t g = 0; g < self->goal_count; g++) {
            const double *edges = self->edges + g * self->stride;
            at->volume *= edges[at->high[g]] - fmax(edges[at->low[g]], edges[1] - OPEN_SIDE);
        }
    }
    qsort(self->boxes, self->box_count, sizeof *self->boxes, compare_volumes);
    self->box_count = self->box_count < MOST_BOXES ? self->box_count : MOST_BOXES;
}

/* Takes what a point dominates out of the boxes. Each that it reaches leaves a slab for each goal. */
static bool carve(front *self, const double *costs) {
    size_t goals = self->goal_count, kept = 0;
    uint32_t at[SPACE_MAX_GOALS];
    for (size_t g = 0; g < goals; g++)
        for (at[g] = 1; at[g] + 1 < self->edge_counts[g] && self->edges[g * self->stride + at[g]] < costs[g];)
            at[g]++;
    box *carved = malloc((self->box_count * goals + 1) * sizeof *carved);
    if (!carved)
        return false;
    for (size_t k = 0; k < self->box_count; k++) {
        box rest = self->boxes[k];
        bool is_reached = true;
        for (size_t g = 0; g < goals; g++)
            is_reached &= at[g] < rest.high[g];
        if (!is_reached)
            carved[kept++] = rest;
        for (size_t g = 0; is_reached && g < goals; g++) {
            if (at[g] <= rest.low[g])
                continue;
            carved[kept] = rest;
            carved[kept++].high[g] = rest.low[g] = at[g];
        }
    }
    free(self->boxes);
    self->boxes = carved;
    self->box_count = kept;
    if (kept > 2 * MOST_BOXES)
        keep_largest(self);
    return true;
}

/* In order of the first goal, so that the slabs below each point are never cut again. */
static bool carve_all(front *self, const double *costs, size_t count) {
    size_t *order = calloc(count + 1, sizeof *order);
    bool carved = order;
    if (order && count > 0)
        gsl_sort_index(order, costs, self->goal_count, count);
    for (size_t k = 0; carved && k < count; k++)
        carved = carve(self, costs + order[k] * self->goal_count);
    free(order);
    return carved;
}

front *front_create(const front_goal *goals, size_t goal_count, const double *costs, size_t count) {
    front *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    *self = (front){.goal_count = goal_count,
                    .stride = count + 2,
                    .edges = calloc(goal_count * (count + 2), sizeof *self->edges),
                    .gains = calloc(goal_count * (count + 2), sizeof *self->gains),
                    .boxes = calloc(1, sizeof *self->boxes),
                    .box_count = 1};
    bool made = self->edges && self->gains && self->boxes;
    for (size_t g = 0; made && g < goal_count; g++) {
        self->goals[g] = goals[g];
        list_edges(self, g, costs, count);
        self->boxes->high[g] = (uint32_t)self->edge_counts[g] - 1;
    }
    if (!made || !carve_all(self, costs, count)) {
        front_free(self);
        return NULL;
    }
    keep_largest(self);
    return self;
}

static void list_gains(front *self, size_t goal, double mean, double variance) {
    const double *edges = self->edges + goal * self->stride, match = self->goals[goal].match;
    acquisition_term *gains = self->gains + goal * self->stride;
    gains[0] = (acquisition_term){-INFINITY, 0, 0};
    for (size_t k = isinf(edges[0]) ? 1 : 0; k < self->edge_counts[goal]; k++)
        gains[k] = isnan(match) ? acquisition_log_improvement(mean, variance, edges[k])
                                : acquisition_log_closeness(mean - match, variance, edges[k]);
}

/* A box's side gives G(high) - G(low) = G(high) (1 - ratio), for the gains G. The sum is kept as a multiple
 * of exp(peak), so that it does not underflow however far the result is from the front. */
double front_log_improvement(front *self, const double *mean, const double *variance,
                             acquisition_term *slopes) {
    size_t goals = self->goal_count;
    for (size_t g = 0; g < goals; g++) {
        list_gains(self, g, mean[g], variance[g]);
        slopes[g] = (acquisition_term){0};
    }
    double peak = -INFINITY, sum = 0, ratios[SPACE_MAX_GOALS];
    for (const box *at = self->boxes; at < self->boxes + self->box_count; at++) {
        double bound = 0, share = 1;
        for (size_t g = 0; g < goals; g++)
            bound += self->gains[g * self->stride + at->high[g]].value;
        if (!(bound > peak - NEGLIGIBLE_BOX))
            continue;
        for (size_t g = 0; g < goals; g++) {
            const acquisition_term *gains = self->gains + g * self->stride;
            ratios[g] = exp(gains[at->low[g]].value - gains[at->high[g]].value);
            share *= fmax(1 - ratios[g], 0);
        }
        if (!(share > 0))
            continue;
        double shrink = bound > peak ? exp(peak - bound) : 1;
        double term = bound > peak ? share : share * exp(bound - peak);
        peak = fmax(peak, bound);
        sum = sum * shrink + term;
        for (size_t g = 0; g < goals; g++) {
            const acquisition_term *high = &self->gains[g * self->stride + at->high[g]];
            const acquisition_term *low = &self->gains[g * self->stride + at->low[g]];
            double weight = term / (1 - ratios[g]);
            slopes[g].by_mean =
                slopes[g].by_mean * shrink + weight * (high->by_mean - ratios[g] * low->by_mean);
            slopes[g].by_variance =
                slopes[g].by_variance * shrink + weight * (high->by_variance - ratios[g] * low->by_variance);
        }
    }
    for (size_t g = 0; sum > 0 && g < goals; g++) {
        slopes[g].by_mean /= sum;
        slopes[g].by_variance /= sum;
    }
    return peak + log(sum);
}
