/* Errors, directions and sigma points from the curvature. The mean's coefficients are independent of the
 * other parameters there, and are taken apart from them. */
#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/uncertainty/curvature.h"
#include "kernels/hash.h"

/* These are in the coordinates, and so for most parameters in logarithms. */
static const double MOST_SPREAD = 1.75; /* of the sigma points, where the rows say little */
static const double MOST_COEFFICIENT = 1e3;
static const double LEAST_FREEDOM = 3;

/* Some of the coordinates. */
typedef struct {
    const curvature *whole;
    const uncertainty_task *task;
    size_t count, *listed;
    double *covariance; /* [count]^2 */
    double *scratch;    /* [2][parameter_count] */
} block;

static const parameter *item_at(const curvature *whole, size_t at) {
    return &whole->map.parameters->items[whole->map.parameter[at]];
}

static void list_block(block *self, parameter_error *errors, bool of_mean) {
    const curvature *whole = self->whole;
    self->count = 0;
    for (size_t at = 0; at < whole->map.count; at++) {
        if (parameter_shifts_mean(item_at(whole, at)->kind) != of_mean)
            continue;
        parameter_error *found = &errors[whole->map.parameter[at]];
        if ((found->state = curvature_state(whole, at, self->task->at.values)) == ERROR_FOUND)
            self->listed[self->count++] = at;
    }
}

/* Of log(w / (1 - w)), whose derivative by its own logit is 1, and by another's -w_j / (1 - w). */
static double variance_of_odds(const block *self, size_t k) {
    const coordinate_map *map = &self->whole->map;
    const double *values = self->task->at.values;
    size_t own = map->parameter[self->listed[k]];
    double *slopes = self->scratch, variance = 0, reach = 0;
    for (size_t j = 0; j < self->count; j++) {
        const parameter *other = item_at(self->whole, self->listed[j]);
        bool is_sibling =
            j != k && other->kind == PARAMETER_WEIGHT && other->group == map->parameters->items[own].group;
        slopes[j] = is_sibling ? -values[map->parameter[self->listed[j]]] / (1 - values[own]) : j == k;
        reach += is_sibling;
    }
    for (size_t i = 0; i < self->count * self->count; i++)
        variance += slopes[i / self->count] * self->covariance[i] * slopes[i % self->count];
    return reach > 0 ? variance : INFINITY;
}

/* The likelihood of a variance falls slowly on its high side: a chi-squared interval is about the symmetric
 * one in logarithms, moved up by their variance. That pulls the parameters that go with it along. A fitted
 * mean takes a degree of freedom from the scales and the lengthscales, which moves them by half as much
 * again. An interval covers both the moved and the unmoved. */
static double interval_shift(const block *self, size_t k) {
    const parameter_set *set = self->whole->map.parameters;
    double lost = set->items[set->mean].fixed && !set->observation.label_means.count ? 0 : 0.5;
    double shift = 0, most = sqrt(self->covariance[k * (self->count + 1)]);
    for (size_t j = 0; j < self->count; j++) {
        parameter_kind kind = item_at(self->whole, self->listed[j])->kind;
        shift += self->covariance[k * self->count + j] * (kind == PARAMETER_SCALE || kind == PARAMETER_OWN
                                                              ? 1 + lost
                                                          : kind == PARAMETER_NOISE       ? 1
                                                          : kind == PARAMETER_LENGTHSCALE ? lost
                                                                                          : 0);
    }
    return fmin(fmax(shift, -most), most);
}

/* A level is known only as well as the scales say, and they have few degrees of freedom. */
static double freedom_of(const block *self, const parameter *item, const parameter_error *errors) {
    const parameter_set *set = self->whole->map.parameters;
    const double *values = self->task->at.values;
    double freedom = (double)self->task->data->rows - (double)self->whole->map.count, sum = 0, variance = 0;
    for (size_t i = 0; item->kind == PARAMETER_MEAN && i < set->count; i++)
        if (set->items[i].kind == PARAMETER_SCALE && errors[i].state == ERROR_FOUND) {
            sum += values[i];
            variance += errors[i].se * errors[i].se;
        }
    return fmax(variance > 0 ? fmin(freedom, 2 * sum * sum / variance) : freedom, LEAST_FREEDOM);
}

static parameter_error error_of(const block *self, size_t k, const parameter_error *errors) {
    const coordinate_map *map = &self->whole->map;
    size_t at = self->listed[k];
    const parameter *item = item_at(self->whole, at);
    bool is_weight = item->kind == PARAMETER_WEIGHT;
    double value = self->task->at.values[map->parameter[at]],
           variance = is_weight ? variance_of_odds(self, k) : self->covariance[k * (self->count + 1)];
    if (!(parameter_shifts_mean(item->kind)
              ? variance * self->whole->matrix[at * (map->count + 1)] < CONFOUNDED / 100
              : variance < MOST_ERROR * MOST_ERROR))
        return (parameter_error){ERROR_UNSETTLED, NAN, NAN, NAN, NAN, NAN};
    double se = sqrt(variance) / map->stretch[at],
           half = se * gsl_cdf_tdist_Qinv(0.025, freedom_of(self, item, errors)),
           shift = interval_shift(self, k) / map->stretch[at];
    parameter_error found = {
        ERROR_FOUND, se * value, value * exp(fmin(shift, 0) - half), value * exp(fmax(shift, 0) + half),
        NAN,         NAN};
    if (is_weight)
        found = (parameter_error){ERROR_FOUND,
                                  se * value * (1 - value),
                                  value / (value + (1 - value) * exp(half)),
                                  value / (value + (1 - value) * exp(-half)),
                                  NAN,
                                  NAN};
    else if (parameter_is_signed(item->kind))
        found = (parameter_error){ERROR_FOUND, se, value - half, value + half, NAN, NAN};
    found.lower = fmax(found.lower, item->low);
    found.upper = fmin(found.upper, item->high);
    return found;
}

static bool find_errors(block *self, parameter_error *errors, bool of_mean) {
    list_block(self, errors, of_mean);
    if (!curvature_invert(self->covariance, self->whole, self->listed, self->count, 0))
        return false;
    for (size_t k = 0; k < self->count; k++)
        errors[self->whole->map.parameter[self->listed[k]]] = error_of(self, k, errors);
    return true;
}

/* Rows that are all zeros, or of one class, push a coefficient far out to where the likelihood is flat. It is
 * steep on the way back, which the curvature does not show. */
static bool find_directions(value_sets *directions, block *self) {
    const coordinate_map *map = &self->whole->map;
    size_t width = map->parameters->count;
    double most =
        family_is_discrete(map->parameters->observation.likelihood) ? MOST_SPREAD : MOST_COEFFICIENT;
    if (!curvature_invert(self->covariance, self->whole, self->listed, self->count, pow(most, -2)) ||

        !(directions->values = zeros_create(self->count, width)))
        return false;
    covariance_root(self->covariance, self->count);
    directions->count = self->count;
    for (size_t k = 0; k < self->count; k++)
        for (size_t j = 0; j < self->count; j++)
            directions->values[j * width + map->parameter[self->listed[k]]] =
                self->covariance[k * self->count + j] / map->stretch[self->listed[k]];
    return true;
}

/* A fit maximizes the density of the values. That of their logarithms has the Jacobian too, and this is the
 * slope of its own. Only a noise takes it: a trend's scale, which the rows hardly settle, would make
 * forecasts too wide. */
static double jacobian_slope(const block *self, size_t at) {
    const parameter *item = item_at(self->whole, at);
    return item->kind == PARAMETER_NOISE && item->belief.family != PRIOR_NONE;
}

/* Hadamard's signs are orthogonal. Columns beyond them get random ones. */
static double sign_of(size_t pair, size_t column, size_t pairs) {
    return (column < pairs ? (uint64_t)__builtin_parityll(pair & column)
                           : hash_scramble(column * pairs + pair)) &
                   1
               ? -1
               : 1;
}

/* Pairs of points about the coordinates' own mode, at plus and minus R s, for a root R and signs s. */
static bool find_points(value_sets *points, block *self) {
    const coordinate_map *map = &self->whole->map;
    size_t width = map->parameters->count, count = self->count, pairs = 1;
    while (pairs < count && pairs < MOST_SIGMA_POINTS / 2)
        pairs *= 2;
    if (!curvature_invert(self->covariance, self->whole, self->listed, count, pow(MOST_SPREAD, -2)))
        return false;
    double *centre = memcpy(self->scratch, self->whole->point, map->count * sizeof *centre),
           *point = centre + width;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            centre[self->listed[i]] +=
                self->covariance[i * count + j] * jacobian_slope(self, self->listed[j]);
    covariance_root(self->covariance, count);
    if (!(points->values = zeros_create(2 * pairs, width)))
        return false;
    for (; points->count < 2 * pairs; points->count++) {
        memcpy(point, centre, map->count * sizeof *point);
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j <= i; j++)
                point[self->listed[i]] += (points->count % 2 ? -1 : 1) *
                                          sign_of(points->count / 2, j, pairs) *
                                          self->covariance[i * count + j];
        coordinates_to_values(
            memcpy(points->values + points->count * width, self->task->at.values, width * sizeof(double)),
            map, point);
    }
    return true;
}

static bool find_all(uncertainty *found, block *self) {
    const uncertainty_task *task = self->task;
    found->rows = task->extent == FIND_ALL ? task->data->rows : 0;
    if (task->extent != FIND_COEFFICIENT_ERRORS && !find_errors(self, found->errors, false))
        return false;
    if (found->rows > 0 && found->rows <= MOST_ROWS_WITH_SIGMA_POINTS && self->count > 0 &&
        !find_points(&found->points, self))
        return false;
    return find_errors(self, found->errors, true) &&
           (found->rows == 0 || find_directions(&found->directions, self));
}

gpfit_status uncertainty_find(uncertainty *self, const uncertainty_task *task, gpfit_error *error) {
    size_t width = task->at.parameters->count;
    uncertainty_forget(self, width);
    curvature whole;
    gpfit_status status = curvature_find(&whole, task, error);
    if (!status && whole.matrix) {
        block part = {&whole, task, .listed = calloc(width, sizeof(size_t)),
                      .covariance = zeros_create(whole.map.count, whole.map.count),
                      .scratch = zeros_create(2, width)};
        if (!part.listed || !part.covariance || !part.scratch || !find_all(self, &part)) {
            uncertainty_forget(self, width);
            status = fail_no_memory(error);
        }
        free(part.listed);
        free(part.covariance);
        free(part.scratch);
    }
    curvature_release(&whole);
    return status;
}
