#include "core/solver/kalman.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/machine.h"

enum { USUAL_SPAN = 64, FEW_DOUBLES = 1 << 22, SCRATCH_VECTORS = 5 };

/* The passes are compiled once for each small number of states, and once for any. */
#define SIZED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 4")

typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));

static int compare_times(const void *first, const void *second, void *times) {
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    double at = ((const double *)times)[a], other = ((const double *)times)[b];
    return at != other ? (at > other) - (at < other) : (a > b) - (a < b);
}

bool series_order_create(series_order *order, const double *values, size_t count, size_t stride) {
    double *storage = zeros_create(count + 2, 1);
    *order = (series_order){count, storage ? storage + 1 : NULL, calloc(count + 1, sizeof(size_t))};
    if (!storage || !order->row_at)
        return false;
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        order->times[order->row_at[i] = i] = values[i * stride];
        is_sorted &= i == 0 || order->times[i] >= order->times[i - 1];
    }
    if (!is_sorted)
        qsort_r(order->row_at, count, sizeof(size_t), compare_times, order->times);
    for (size_t i = 0; !is_sorted && i < count; i++)
        order->times[i] = values[order->row_at[i] * stride];
    storage[0] = storage[1];
    return true;
}

void series_order_release(series_order *order) {
    free(order->times ? order->times - 1 : NULL);
    free(order->row_at);
    *order = (series_order){0};
}

static bool reserve(kalman *self, size_t doubles, failure *cause) {
    if (doubles <= self->capacity)
        return true;
    free(self->storage);
    self->storage = NULL;
    self->capacity = 0;
    if (doubles > FEW_DOUBLES &&
        !machine_check_memory((double)doubles * sizeof(double), "the states of this series", cause))
        return false;
    self->capacity = (self->storage = zeros_create(doubles, 1)) ? doubles : 0;
    return self->storage || failure_no_memory(cause);
}

bool kalman_begin(kalman *self, const series_order *order, const backend_model *model, kalman_needs needs,
                  failure *cause) {
    const series_form *form = &self->form;
    size_t n = order->rows, states = form->states, moment = states * (states + 1), span = USUAL_SPAN;
    while (span * span < n && n / span * moment > FEW_DOUBLES)
        span *= 2;
    size_t segments = n / span + 1, held = n < span ? n : span, kept = needs > KALMAN_VALUE ? n : 0,
           taped = needs == KALMAN_EVERYTHING ? held : 0;
    *self = (kalman){
        *form, order, *model, span, segments, moment, .storage = self->storage, .capacity = self->capacity};
    self->rows = (factor_rows){.origin = order->times[n / 2], .cell_count = form->cell_count};
    const struct {
        double **array;
        size_t length;
    } parts[] = {{&self->rows.cells, held * LAYERS * form->cell_count},
                 {&self->steps, held * form->step_size},
                 {&self->terms, taped * form->slopes.count},
                 {&self->before, (taped + 1) * moment},
                 {&self->behind, (taped + 1) * moment},
                 {&self->halves, (taped + 1) * states * states},
                 {&self->responses, taped * states},
                 {&self->scratch, 2 * moment + SCRATCH_VECTORS * states + form->step_size},
                 {&self->gains, (kept + 1) * (states + 2)},
                 {&self->alpha, kept},
                 {&self->precision, kept},
                 {&self->filtered, taped ? segments * moment : 0},
                 {&self->smoothed, taped ? segments * moment : 0}};
    size_t total = 0, count = sizeof parts / sizeof *parts;
    for (size_t i = 0; i < count; i++)
        total += parts[i].length;
    if (!reserve(self, total, cause))
        return false;
    memset(self->storage, 0, (parts[0].length + parts[1].length) * sizeof(double));
    for (size_t i = 0, offset = 0; i < count; offset += parts[i++].length)
        *parts[i].array = parts[i].length || i == 0 ? self->storage + offset : NULL;
    return true;
}

void kalman_release(kalman *self) {
    series_form_release(&self->form);
    free(self->storage);
    *self = (kalman){0};
}

size_t kalman_load(kalman *self, size_t segment, bool with_slopes) {
    size_t first = segment * self->span, left = self->order->rows - first;
    self->rows.count = left < self->span ? left : self->span;
    self->rows.times = self->order->times + first;
    self->rows.has_slopes = with_slopes;
    series_form_steps(self->steps, &self->form, &self->rows);
    if (with_slopes)
        series_form_terms(self->terms, self->form.slopes, &self->rows);
    return self->rows.count;
}

SIZED double dot(const double *a, const double *b, size_t states) {
    pair sum = *(const pair *)a * *(const pair *)b;
    UNROLLED
    for (size_t i = 2; i < states; i += 2)
        sum += *(const pair *)(a + i) * *(const pair *)(b + i);
    return sum[0] + sum[1];
}

SIZED void add_scaled(double *to, double scale, const double *from, size_t states) {
    UNROLLED
    for (size_t i = 0; i < states; i += 2)
        *(pair *)(to + i) += scale * *(const pair *)(from + i);
}

SIZED void set_scaled(double *to, double scale, const double *from, size_t states) {
    UNROLLED
    for (size_t i = 0; i < states; i += 2)
        *(pair *)(to + i) = scale * *(const pair *)(from + i);
}

/* Each of `count` rows of `to` is A, or A', times that row of `from`. */
SIZED void carry_rows(double *restrict to, const series_form *form, const double *step,
                      const double *restrict from, size_t count, size_t states, bool is_transposed) {
    const double *a = step + 2 * states;
    for (size_t row = 0; row < count * states; row += states) {
        UNROLLED
        for (size_t i = 0; i < states; i += 2) {
            pair sum = {0, 0};
            if (states > SERIES_FEW_STATES) {
                sum = *(const pair *)(a + i) * *(const pair *)(from + row + i);
            } else {
                UNROLLED
                for (size_t k = 0; k < states; k++)
                    sum +=
                        from[row + k] * (is_transposed ? *(const pair *)(a + k * states + i)
                                                       : (pair){a[i * states + k], a[(i + 1) * states + k]});
            }
            *(pair *)(to + row + i) = sum;
        }
    }
    for (size_t i = states; states > SERIES_FEW_STATES && i < form->link_count; i++) {
        series_link link = form->links[i];
        size_t target = (size_t)(is_transposed ? link.column : link.row),
               source = (size_t)(is_transposed ? link.row : link.column);
        for (size_t row = 0; row < count * states; row += states)
            to[row + target] += a[i] * from[row + source];
    }
}

/* The square `to` is A, or A', times `from`. */
SIZED void carry_columns(double *restrict to, const series_form *form, const double *step,
                         const double *restrict from, size_t states, bool is_transposed) {
    const double *a = step + 2 * states;
    bool is_small = states <= SERIES_FEW_STATES;
    UNROLLED
    for (size_t i = 0; i < states; i++) {
        set_scaled(to + i * states, a[is_small ? i * states + i : i], from + i * states, states);
        if (!is_small)
            continue;
        UNROLLED
        for (size_t k = 0; k < states; k++)
            if (k != i)
                add_scaled(to + i * states, a[is_transposed ? k * states + i : i * states + k],
                           from + k * states, states);
    }
    for (size_t i = states; !is_small && i < form->link_count; i++) {
        series_link link = form->links[i];
        add_scaled(to + (size_t)(is_transposed ? link.column : link.row) * states, a[i],
                   from + (size_t)(is_transposed ? link.row : link.column) * states, states);
    }
}

/* The determinant is a product, whose logarithm is taken only before it would overflow. */
typedef struct {
    double squares, product, logarithm, diagonal;
    bool is_positive;
} forward_sums;

/* From the first of `before`, to the same or, with a tape, to the next in turn. */
SIZED void filter_sized(kalman *self, size_t first, bool tapes, forward_sums *totals, size_t states) {
    const series_form *form = &self->form;
    double *mean = self->scratch, *g = mean + states;
    forward_sums sums = *totals;
    for (size_t i = 0; i < self->rows.count; i++) {
        const double *u = self->steps + i * form->step_size, *v = u + states;
        double *from = self->before + (tapes ? i * self->moment_size : 0),
               *to = from + (tapes ? self->moment_size : 0), *explained = to + states,
               *half = self->halves + (tapes ? i * states * states : 0),
               *gain = self->gains + (self->alpha ? (first + i) * (states + 2) : 0);
        carry_rows(mean, form, u, from, 1, states, false);
        carry_rows(half, form, u, from + states, states, states, false);
        carry_columns(explained, form, u, half, states, false);
        UNROLLED
        for (size_t k = 0; k < states; k += 2)
            *(pair *)(g + k) = *(const pair *)(v + k) - (pair){dot(explained + k * states, u, states),
                                                               dot(explained + (k + 1) * states, u, states)};
        size_t row = self->order->row_at[first + i];
        double noise = self->model.variance[row], variance = dot(u, g, states) + noise,
               inverse = 1 / variance, miss = self->model.residual[row] - dot(u, mean, states);
        set_scaled(gain, inverse, g, states);
        gain[states] = inverse;
        gain[states + 1] = miss;
        add_scaled(mean, miss, gain, states);
        set_scaled(to, 1, mean, states);
        UNROLLED
        for (size_t k = 0; k < states; k++)
            add_scaled(explained + k * states, g[k], gain, states);
        sums.is_positive &= variance > 0;
        sums.diagonal += dot(u, v, states) + noise;
        sums.squares += miss * miss * inverse;
        sums.product *= variance;
        if (sums.product > 1e50 || sums.product < 1e-50) {
            sums.logarithm += log(sums.product);
            sums.product = 1;
        }
    }
    *totals = sums;
}

static void filter_segment(kalman *self, size_t segment, bool tapes, forward_sums *sums) {
    size_t first = segment * self->span, states = self->form.states;
    if (states == 2)
        filter_sized(self, first, tapes, sums, 2);
    else if (states <= SERIES_FEW_STATES)
        filter_sized(self, first, tapes, sums, SERIES_FEW_STATES);
    else
        filter_sized(self, first, tapes, sums, states);
}

void kalman_forward(kalman *self, backend_evaluation *evaluation) {
    size_t bytes = self->moment_size * sizeof(double);
    double rows = (double)self->order->rows;
    forward_sums sums = {.product = 1, .is_positive = true};
    memset(self->before, 0, bytes);
    for (size_t segment = 0; segment < self->segments; segment++) {
        if (self->filtered)
            memcpy(self->filtered + segment * self->moment_size, self->before, bytes);
        kalman_load(self, segment, false);
        filter_segment(self, segment, false, &sums);
    }
    evaluation->mean_diagonal = sums.diagonal / rows;
    evaluation->log_likelihood =
        -(sums.squares + sums.logarithm + log(sums.product) + rows * log(2 * M_PI)) / 2;
    evaluation->factored = sums.is_positive && isfinite(evaluation->log_likelihood);
}

/* Given the gradient by v in by_step, and (r, N) with the row, those by u and by A follow:
 *     w g + alpha A m - A (S A') by_v        and        r (m - S A' r)' + N A S */
SIZED void pull_back_step(kalman *self, size_t first, size_t i, double *by_step, double *by_constants,
                          size_t states) {
    const series_form *form = &self->form;
    const double *r = self->scratch + SCRATCH_VECTORS * states, *information = r + states,
                 *mean = self->before + i * self->moment_size, *half = self->halves + i * states * states,
                 *gain = self->gains + (first + i) * (states + 2);
    double *shift = self->scratch + 2 * states, alpha = self->alpha[first + i];
    if (form->has_free_feature) {
        for (size_t k = 0; k < states; k++)
            shift[k] = alpha * mean[k] - dot(half + k * states, by_step + states, states);
        carry_rows(by_step, form, self->steps + i * form->step_size, shift, 1, states, false);
        add_scaled(by_step, (alpha * alpha - self->precision[first + i]) / 2 / gain[states], gain, states);
    }
    UNROLLED
    for (size_t k = 0; k < states; k++)
        shift[k] = mean[k] - dot(half + k * states, r, states);
    for (const series_link *link = form->links; link < form->links + form->link_count; link++)
        by_step[link->slot] =
            r[link->row] * shift[link->column] +
            dot(information + (size_t)link->row * states, half + (size_t)link->column * states, states);
    for (size_t k = 0, count = form->slopes.count; k < count; k++) {
        const series_entry *slope = &form->slopes.items[k];
        by_constants[slope->constant] += by_step[slope->slot] * self->terms[i * count + k];
    }
}

/* Moves the scratch's (r, N) from after the segment to before it. */
SIZED void smooth_sized(kalman *self, size_t first, bool tapes, double *by_constants, size_t states) {
    const series_form *form = &self->form;
    double *pulled = self->scratch, *response = pulled + states, *r = pulled + SCRATCH_VECTORS * states,
           *information = r + states, *moved = r + self->moment_size, *by_step = moved + self->moment_size;
    for (size_t i = self->rows.count; i-- > 0;) {
        const double *u = self->steps + i * form->step_size, *gain = self->gains + (first + i) * (states + 2);
        UNROLLED
        for (size_t k = 0; k < states; k += 2)
            *(pair *)(pulled + k) = (pair){dot(information + k * states, gain, states),
                                           dot(information + (k + 1) * states, gain, states)};
        double alpha = self->alpha[first + i] = gain[states] * gain[states + 1] - dot(gain, r, states);
        double precision = self->precision[first + i] = gain[states] + dot(gain, pulled, states);
        set_scaled(by_step + states, alpha, r, states);
        add_scaled(by_step + states, 1, pulled, states);
        add_scaled(by_step + states, (alpha * alpha - precision) / 2, u, states);
        set_scaled(response, precision, u, states);
        add_scaled(response, -1, pulled, states);
        add_scaled(r, alpha, u, states);
        UNROLLED
        for (size_t k = 0; k < states; k++) {
            UNROLLED
            for (size_t j = 0; j < states; j += 2)
                *(pair *)(information + k * states + j) +=
                    u[k] * *(const pair *)(response + j) - pulled[k] * *(const pair *)(u + j);
        }
        if (tapes) {
            memcpy(self->behind + i * self->moment_size, r, self->moment_size * sizeof *r);
            memcpy(self->responses + i * states, response, states * sizeof *r);
        }
        if (by_constants)
            pull_back_step(self, first, i, by_step, by_constants, states);
        carry_rows(moved, form, u, r, states + 1, states, true);
        set_scaled(r, 1, moved, states);
        carry_columns(information, form, u, moved + states, states, true);
    }
}

static void smooth_segment(kalman *self, size_t segment, bool tapes, double *by_constants) {
    size_t first = segment * self->span, states = self->form.states;
    if (states == 2)
        smooth_sized(self, first, tapes, by_constants, 2);
    else if (states <= SERIES_FEW_STATES)
        smooth_sized(self, first, tapes, by_constants, SERIES_FEW_STATES);
    else
        smooth_sized(self, first, tapes, by_constants, states);
}

static void filter_again(kalman *self, size_t segment) {
    memcpy(self->before, self->filtered + segment * self->moment_size, self->moment_size * sizeof(double));
    filter_segment(self, segment, true, &(forward_sums){.product = 1});
}

void kalman_backward(kalman *self, double *by_constants) {
    size_t bytes = self->moment_size * sizeof(double);
    double *moment = memset(self->scratch + SCRATCH_VECTORS * self->form.states, 0, bytes);
    for (size_t segment = self->segments; segment-- > 0;) {
        if (self->smoothed)
            memcpy(self->smoothed + segment * self->moment_size, moment, bytes);
        kalman_load(self, segment, by_constants);
        if (by_constants)
            filter_again(self, segment);
        smooth_segment(self, segment, false, by_constants);
    }
}

void kalman_replay(kalman *self, size_t segment) {
    size_t bytes = self->moment_size * sizeof(double), count = kalman_load(self, segment, false);
    filter_again(self, segment);
    memcpy(self->scratch + SCRATCH_VECTORS * self->form.states, self->smoothed + segment * self->moment_size,
           bytes);
    memset(self->behind + count * self->moment_size, 0, bytes);
    smooth_segment(self, segment, true, NULL);
}
