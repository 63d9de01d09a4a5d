/* With the steps S and the gradient's changes Y as columns, and t the diagonal, BFGS's curvature is
 *
 *     B = t I - W inverse(K) W',    W = [Y, t S],    K = [-D, L'; L, t S'S],
 *
 * where D and L are the diagonal and what lies below it in S'Y. If a step d is given on the held coordinates
 * H, the model is least where the free ones F are (W z - gradient) / t, for the z that solves
 *
 *     (K - W_F' W_F / t) z = W_H' d_H - W_F' gradient_F / t.
 *
 * That matrix has a negative and a positive definite block on its diagonal, so it factors without pivoting.
 */
#include "core/fit/lbfgs.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/fit/vectors.h"

enum { MOST_ROUNDS = 6 };

bool lbfgs_create(lbfgs_model *self, size_t dimension, size_t memory) {
    *self = (lbfgs_model){
        .dimension = dimension,
        .memory = memory,
        .changes = calloc((2 * memory + 1) * dimension + (4 * memory + 3) * memory, sizeof(double)),
        .is_held = calloc(dimension + 1, sizeof(bool))};
    if (!self->changes || !self->is_held)
        return false;
    self->steps = self->changes + dimension * memory;
    self->trial = self->steps + dimension * memory;
    self->bends = self->trial + dimension;
    self->weights = self->bends + memory;
    self->system = self->weights + 2 * memory;
    return true;
}

void lbfgs_free(lbfgs_model *self) {
    free(self->changes);
    free(self->is_held);
}

void lbfgs_forget(lbfgs_model *self, double diagonal) {
    self->pairs = 0;
    self->diagonal = diagonal;
}

/* In fours, which the compiler keeps in vectors. */
static inline void add_multiple(double *restrict to, double factor, const double *restrict from,
                                size_t count) {
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        _Pragma("GCC unroll 4") for (size_t k = 0; k < 4; k++) to[i + k] += factor * from[i + k];
    for (; i < count; i++)
        to[i] += factor * from[i];
}

/* The diagonal comes from the coordinates that moved: a change on a bound says nothing of their curvature. */
void lbfgs_learn(lbfgs_model *self, const double *step, const double *change) {
    size_t n = self->dimension, memory = self->memory;
    double bend = dot(step, change, n), squares = 0;
    for (size_t i = 0; i < n; i++)
        squares += step[i] != 0 ? change[i] * change[i] : 0;
    if (!(bend > DBL_EPSILON * sqrt(squares * dot(step, step, n)) && squares / bend > 0))
        return;
    if (self->pairs == memory) { /* one move drops the first of every row */
        memmove(self->changes, self->changes + 1, 2 * n * memory * sizeof(double));
        memmove(self->bends, self->bends + 1, --self->pairs * sizeof(double));
    }
    for (size_t i = 0; i < n; i++) {
        self->steps[i * memory + self->pairs] = step[i];
        self->changes[i * memory + self->pairs] = change[i];
    }
    self->bends[self->pairs++] = bend;
    self->diagonal = squares / bend;
}

/* The lower triangle. Each element is a sum over the held coordinates or over the free, so nothing cancels.
 */
static void build_system(lbfgs_model *self, const double *gradient) {
    size_t m = self->pairs, width = 2 * m;
    double t = self->diagonal, *upper = self->system, *lower = upper + m * width;
    memset(self->system, 0, width * width * sizeof(double));
    memset(self->weights, 0, width * sizeof(double));
    for (size_t a = 0; a < m; a++)
        upper[a * width + a] = -self->bends[a];
    for (size_t i = 0; i < self->dimension; i++) {
        const double *y = self->changes + i * self->memory, *s = self->steps + i * self->memory;
        double share = self->is_held[i] ? self->trial[i] : -gradient[i] / t;
        add_multiple(self->weights, share, y, m);
        add_multiple(self->weights + m, share * t, s, m);
        for (size_t a = 0; a < m; a++)
            if (!self->is_held[i]) {
                add_multiple(upper + a * width, -y[a] / t, y, a + 1);
                add_multiple(lower + a * width + a, -s[a], y + a, m - a);
            } else if (s[a] != 0) {
                add_multiple(lower + a * width, s[a], y, a);
                add_multiple(lower + a * width + m, t * s[a], s, a + 1);
            }
    }
}

/* As L D L'. A row of L D is kept in the first row's place beyond the diagonal, which is unused. */
static bool solve_system(lbfgs_model *self) {
    size_t width = 2 * self->pairs;
    double *z = self->weights, *scaled = self->system + 1;
    for (size_t i = 0; i < width; i++) {
        double *row = self->system + i * width;
        for (size_t j = 0; j < i; j++) {
            const double *earlier = self->system + j * width;
            scaled[j] = row[j] - dot(scaled, earlier, j);
            row[j] = scaled[j] / earlier[j];
        }
        row[i] -= dot(scaled, row, i);
        if (!(i < self->pairs ? row[i] < 0 : row[i] > 0))
            return false;
        z[i] -= dot(row, z, i);
    }
    for (size_t i = 0; i < width; i++)
        z[i] /= self->system[i * width + i];
    for (size_t i = width; i-- > 0;)
        add_multiple(z, -z[i], self->system + i * width, i);
    return true;
}

/* Fills in the trial's free coordinates, and gives trial' B trial. */
static double complete_trial(lbfgs_model *self, const double *gradient) {
    size_t m = self->pairs;
    double t = self->diagonal, bend = 0;
    for (size_t i = 0; i < self->dimension; i++) {
        double learnt = dot(self->changes + i * self->memory, self->weights, m) +
                        t * dot(self->steps + i * self->memory, self->weights + m, m);
        if (!self->is_held[i])
            self->trial[i] = (learnt - gradient[i]) / t;
        bend += self->trial[i] * (t * self->trial[i] - learnt);
    }
    return bend;
}

static double within(double value, double least, double most) {
    return value < least ? least : value > most ? most : value;
}

/* It starts by holding the coordinates that the gradient alone takes to a bound. Each round solves for the
 * others, and holds those that cross a bound. The answer is the best of the rounds' steps, each cut short at
 * the first bound that it meets. */
bool lbfgs_step(double *step, lbfgs_model *self, const double *gradient, const double *least,
                const double *most) {
    size_t n = self->dimension;
    double *trial = self->trial, best = 0, share = 0;
    for (size_t i = 0; i < n; i++) {
        trial[i] = within(-gradient[i] / self->diagonal, least[i], most[i]);
        self->is_held[i] = trial[i] == (gradient[i] > 0 ? least[i] : most[i]);
    }
    for (int round = 0; round < MOST_ROUNDS && share < 1; round++) {
        build_system(self, gradient);
        if (!solve_system(self))
            break;
        double bend = complete_trial(self, gradient);
        share = 1;
        for (size_t i = 0; i < n; i++)
            if (trial[i] < least[i] || trial[i] > most[i])
                share = fmin(share, within(trial[i], least[i], most[i]) / trial[i]);
        double change = share * (dot(gradient, trial, n) + share * bend / 2);
        if (bend > 0 && change < best) {
            best = change;
            for (size_t i = 0; i < n; i++) /* a little further, to land on the bound itself */
                step[i] = within(share * (1 + 4 * DBL_EPSILON) * trial[i], least[i], most[i]);
        }
        for (size_t i = 0; i < n; i++) {
            double reached = within(trial[i], least[i], most[i]);
            self->is_held[i] |= reached != trial[i] && (share > 0 || reached == 0);
            trial[i] = reached;
        }
    }
    return best < 0;
}
