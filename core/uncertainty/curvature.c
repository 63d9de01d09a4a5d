#include "core/uncertainty/curvature.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "kernels/dense.h"

static const double NEAR_BOUND = 0.002;
enum { MOST_PARAMETERS = 1024 }; /* the time goes with the cube */
enum { EVALUATIONS_FOR_A_DIFFERENCE = 5 };
static const double STEP = 1e-3, STEP_WITH_SITES = 0.02; /* of a coordinate, for a difference of gradients */

/* The average information may be far from the true curvature where the kernel does not suit the rows, and
 * takes sites as fixed. So it gives way to differences where they cost little beside the fit. */
static bool affords_differences(const curvature *self, const uncertainty_task *task) {
    size_t count = 0;
    for (size_t at = 0; at < self->map.count; at++)
        count += !parameter_shifts_mean(self->map.parameters->items[self->map.parameter[at]].kind);
    return count * EVALUATIONS_FOR_A_DIFFERENCE <= task->evaluations;
}

/* A family's own parameter and its noise act through the sites, and a period is what people publish. */
static bool needs_difference(const parameter *item, const gp_evaluation *optimum,
                             const uncertainty_task *task, bool is_cheap) {
    if (parameter_shifts_mean(item->kind) || task->extent == FIND_COEFFICIENT_ERRORS)
        return parameter_shifts_mean(item->kind) && !optimum->has_information;
    return is_cheap || !optimum->has_information || item->kind == PARAMETER_FAMILY ||
           item->kind == PARAMETER_PERIOD ||
           (item->kind == PARAMETER_NOISE && observation_family(&task->at)->sites);
}

/* Replaces the row and column of a coordinate's parameter. scratch[3][parameter_count] */
static gpfit_status difference(const curvature *self, size_t at, gp_batch *batch,
                               const gp_evaluation *optimum, double *scratch, gpfit_error *error) {
    const parameter_set *set = optimum->at.parameters;
    size_t width = set->count, moved = self->map.parameter[at];
    double *values = memcpy(scratch, optimum->at.values, width * sizeof *values), *gradient = values + width;
    bool is_signed = parameter_is_signed(set->items[moved].kind);
    double step = (observation_family(&optimum->at)->sites ? STEP_WITH_SITES : STEP) / self->sharpness[at],
           value = values[moved];
    values[moved] = is_signed ? value + step : value * exp(step);
    gp_evaluation near = {.at = {set, values, optimum->at.jitter},
                          .gradient = gradient,
                          .warm = optimum->state,
                          .accuracy = ACCURACY_CLIMB};
    gpfit_status status = gp_evaluate(batch, &near, 1, NULL, error);
    for (size_t i = 0; !status && near.factored && i < width; i++) {
        double after = gradient[i] * (i == moved && !is_signed ? exp(step) : 1);
        optimum->information[moved * width + i] = optimum->information[i * width + moved] =
            (optimum->gradient[i] - after) / (is_signed ? step : step * value);
    }
    return status;
}

/* The logits of a mix may all move together, and nothing changes. */
static void pin_logits(curvature *self) {
    const parameter *items = self->map.parameters->items;
    for (size_t a = 0; a < self->map.count; a++)
        for (size_t b = 0; items[self->map.parameter[a]].kind == PARAMETER_WEIGHT && b < self->map.count;
             b++) {
            const parameter *one = &items[self->map.parameter[a]], *other = &items[self->map.parameter[b]];
            self->matrix[a * self->map.count + b] +=
                other->kind == PARAMETER_WEIGHT && other->group == one->group;
        }
}

/* The likelihood of a weight near 0 is as flat as that of a lengthscale near infinity. */
error_state curvature_state(const curvature *self, size_t at, const double *values) {
    const parameter *item = &self->map.parameters->items[self->map.parameter[at]];
    double precision = self->matrix[at * (self->map.count + 1)], point = self->point[at];
    if (item->kind == PARAMETER_WEIGHT)
        return item->group_size == 1 ? ERROR_UNKNOWN
               : (precision - 1) * MOST_ERROR * MOST_ERROR > 1 || values[self->map.parameter[at]] > 0.5
                   ? ERROR_FOUND
                   : ERROR_UNSETTLED;
    if (point < self->map.lower[at] + NEAR_BOUND || point > self->map.upper[at] - NEAR_BOUND)
        return ERROR_AT_BOUND;
    return precision * MOST_ERROR * MOST_ERROR > !parameter_shifts_mean(item->kind) ? ERROR_FOUND
                                                                                    : ERROR_UNSETTLED;
}

/* scratch[parameter_count]^2 */
static void take_information(curvature *self, const gp_evaluation *optimum, double *scratch) {
    size_t width = self->map.parameters->count;
    coordinates_pull_back_information(self->matrix, &self->map, optimum->at.values,
                                      memcpy(scratch, optimum->information, width * width * sizeof *scratch));
    pin_logits(self);
}

/* Whether it bends down in every direction, or at least is flat. Differences that are lost in rounding do
 * not. */
static bool is_peak(const curvature *self, const double *values, double *scratch, failure *cause) {
    size_t count = 0, size = self->map.count;
    for (size_t a = 0; a < size; a++) {
        bool is_used = !parameter_shifts_mean(self->map.parameters->items[self->map.parameter[a]].kind) &&
                       curvature_state(self, a, values) != ERROR_AT_BOUND;
        self->map.scratch[a] = is_used;
        count += is_used;
    }
    double *next = scratch;
    for (size_t i = 0; i < size * size; i++)
        if (self->map.scratch[i / size] > 0 && self->map.scratch[i % size] > 0)
            *next++ = self->matrix[i] + (i / size == i % size) / (MOST_ERROR * MOST_ERROR);
    return count == 0 || dense_invert(scratch, NULL, count, cause);
}

/* work[3 parameter_count + 4][parameter_count] */
static gpfit_status find_matrix(curvature *self, const uncertainty_task *task, double *work,
                                gpfit_error *error) {
    const parameter_set *set = task->at.parameters;
    size_t width = set->count, cells = width * width;
    double *average = work + cells, *scratch = average + cells;
    gp_state sites = {0};
    gp_evaluation optimum = {.at = task->at,
                             .gradient = scratch + cells,
                             .state = &sites,
                             .accuracy = ACCURACY_CLIMB,
                             .information = work,
                             .insists_on_information = true};
    gp_batch *batch;
    gpfit_status status = gp_batch_create(&batch, task->engine, task->compiled, task->data, 1, error);
    if (!status)
        status = gp_evaluate(batch, &optimum, 1, NULL, error);
    if (!optimum.has_information)
        memset(work, 0, cells * sizeof *work);
    memcpy(average, work, cells * sizeof *work);
    bool is_cheap = affords_differences(self, task), differs = false;
    for (size_t at = 0; !status && optimum.factored && at < self->map.count; at++)
        if (needs_difference(&set->items[self->map.parameter[at]], &optimum, task, is_cheap)) {
            status = difference(self, at, batch, &optimum, optimum.gradient + width, error);
            differs = optimum.has_information;
        }
    gp_batch_free(batch);
    free(sites.sites);
    if (status || !optimum.factored)
        return status;
    if (!(self->matrix = zeros_create(self->map.count, self->map.count)))
        return fail_no_memory(error);
    take_information(self, &optimum, scratch);
    failure cause;
    if (!differs || is_peak(self, task->at.values, scratch, &cause))
        return GPFIT_OK;
    optimum.information = average;
    take_information(self, &optimum, scratch);
    return cause.kind == FAILURE_NOT_FACTORED ? GPFIT_OK : fail_no_memory(error);
}

gpfit_status curvature_find(curvature *self, const uncertainty_task *task, gpfit_error *error) {
    const parameter_set *set = task->at.parameters;
    *self = (curvature){.point = zeros_create(set->count, 2)};
    if (!self->point ||
        !coordinates_create(&self->map, set, task->data,
                            memcpy(self->point, task->at.values, set->count * sizeof(double)), true))
        return fail_no_memory(error);
    self->sharpness = memcpy(self->point + set->count, self->map.stretch, self->map.count * sizeof(double));
    coordinates_straighten(&self->map);
    coordinates_from_values(self->point, &self->map, task->at.values);
    if (self->map.count == 0 || set->count > MOST_PARAMETERS)
        return GPFIT_OK;
    double *work = zeros_create(3 * set->count + 4, set->count);
    gpfit_status status = work ? find_matrix(self, task, work, error) : fail_no_memory(error);
    free(work);
    return status;
}

void curvature_release(curvature *self) {
    coordinates_free(&self->map);
    free(self->point);
    free(self->matrix);
}

static double alone(const curvature *self, size_t at, double ridge) {
    return 1 / sqrt(fmax(self->matrix[at * (self->map.count + 1)], 1e-100) + ridge);
}

/* With a unit diagonal, which is raised until the matrix factors. */
bool curvature_invert(double *covariance, const curvature *self, const size_t *listed, size_t count,
                      double ridge) {
    failure cause = {.kind = FAILURE_NOT_FACTORED};
    for (double raise = 1 / CONFOUNDED; count > 0 && cause.kind == FAILURE_NOT_FACTORED; raise *= 10) {
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < count; j++) {
                double cosine = self->matrix[listed[i] * self->map.count + listed[j]] *
                                alone(self, listed[i], ridge) * alone(self, listed[j], ridge);
                covariance[i * count + j] = i == j ? 1 + raise : fmin(fmax(cosine, -1), 1);
            }
        if (!dense_invert(covariance, NULL, count, &cause))
            continue;
        for (size_t i = 0; i < count * count; i++)
            covariance[i] *= alone(self, listed[i / count], ridge) * alone(self, listed[i % count], ridge);
        return true;
    }
    return count == 0;
}

/* Cholesky's, without pivoting, whose order would turn on rounding. */
void covariance_root(double *covariance, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double *row = covariance + i * count;
        for (size_t j = 0; j <= i; j++) {
            const double *above = covariance + j * count;
            double left = row[j];
            for (size_t k = 0; k < j; k++)
                left -= row[k] * above[k];
            row[j] = j == i ? sqrt(fmax(left, 0)) : above[j] > 0 ? left / above[j] : 0;
        }
        memset(row + i + 1, 0, (count - i - 1) * sizeof *row);
    }
}
