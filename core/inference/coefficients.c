/* With H the derivatives of the rows' means by the coefficients, and h(x) those of a point's, a move b of the
 * coefficients moves the prediction at x by h(x)' b - k(x)' K^-1 H b. */
#include "core/inference/coefficients.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "kernels/hash.h"

/* With fewer rows for each coefficient, leverages are near 1, and merged directions estimate them too
 * roughly. The weights of all then take no more room than a few copies of the directions. */
enum { LEAST_ROWS_TO_MERGE = 4 };

static bool solves(const gp_coefficients *self) {
    return self->posterior->engine->operations->posterior_solve;
}

static gp_values direction_of(const gp_coefficients *self, size_t index) {
    const parameter_set *set = self->posterior->at.parameters;
    return (gp_values){set, self->directions + index * set->count, 0};
}

/* Sums with random signs have the same covariance, in expectation. */
static void merge_directions(gp_coefficients *self, size_t width) {
    for (size_t k = 0; k < MOST_SHADOWED_DIRECTIONS; k++)
        for (size_t j = 0; j < self->count; j++) {
            double factor =
                (hash_scramble(k * self->count + j + 1) & 1 ? 1 : -1) / sqrt(MOST_SHADOWED_DIRECTIONS);
            for (size_t i = 0; i < width; i++)
                self->merged[k * width + i] += factor * self->directions[j * width + i];
        }
}

static gpfit_status cast_shadow(gp_posterior **shadow, const gp_posterior *posterior,
                                const double *directions, size_t index, gpfit_error *error) {
    size_t width = posterior->at.parameters->count;
    double *values = zeros_create(width, 1);
    if (!values)
        return fail_no_memory(error);
    for (size_t i = 0; i < width; i++)
        values[i] = posterior->values[i] + directions[index * width + i];
    gpfit_status status = posterior_shadow(shadow, posterior, values, false, error);
    free(values);
    return status;
}

static gpfit_status solve_for_weights(gp_coefficients *self, gpfit_error *error) {
    const gp_posterior *posterior = self->posterior;
    size_t rows = posterior->data.rows;
    for (size_t j = 0; j < self->count; j++) {
        gp_values direction = direction_of(self, j);
        for (size_t row = 0; row < rows; row++)
            self->weights[j * rows + row] = observation_fitted_mean(&direction, &posterior->data, row);
    }
    failure cause;
    return backend_call(posterior->engine, posterior_solve, posterior->factor, self->weights, self->count,
                        &cause)
               ? GPFIT_OK
               : fail_from_kernels(error, &cause);
}

/* The weights are what a shadow's alpha lacks. */
static gpfit_status weigh_shadows(gp_coefficients *self, gpfit_error *error) {
    gp_posterior *posterior = self->posterior;
    size_t rows = posterior->data.rows;
    const double *directions = self->weight_count < self->count ? self->merged : self->directions;
    gpfit_status status = posterior_find_weights(posterior, error);
    for (size_t j = 0; !status && j < self->weight_count; j++) {
        double *weights = self->weights + j * rows;
        gp_posterior *shadow = NULL;
        if (!(status = cast_shadow(&shadow, posterior, directions, j, error)))
            status = gp_weights(shadow, weights, NULL, error);
        gp_posterior_free(shadow);
        for (size_t row = 0; row < rows; row++)
            weights[row] = posterior->weights[row] - weights[row];
    }
    return status;
}

gpfit_status coefficients_find_weights(gp_coefficients *self, gpfit_error *error) {
    if (self->weights)
        return GPFIT_OK;
    size_t rows = self->posterior->data.rows;
    self->weight_count = rows < LEAST_ROWS_TO_MERGE * self->count ? self->count : gp_coefficients_count(self);
    if (!(self->weights = zeros_create(self->weight_count, rows)))
        return fail_no_memory(error);
    gpfit_status status = (solves(self) ? solve_for_weights : weigh_shadows)(self, error);
    if (status) {
        free(self->weights);
        self->weights = NULL;
    }
    return status;
}

gpfit_status gp_coefficients_create(gp_coefficients **created, gp_posterior *posterior,
                                    const double *directions, size_t count, gpfit_error *error) {
    gp_coefficients *self = *created = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(error);
    size_t width = posterior->at.parameters->count;
    self->posterior = posterior;
    self->count = count;
    bool merges = !solves(self) && count > MOST_SHADOWED_DIRECTIONS;
    if (!(self->directions = zeros_create(count, width)) ||
        (merges && !(self->merged = zeros_create(MOST_SHADOWED_DIRECTIONS, width))))
        return fail_no_memory(error);
    memcpy(self->directions, directions, count * width * sizeof *directions);
    if (merges)
        merge_directions(self, width);
    return GPFIT_OK;
}

void gp_coefficients_free(gp_coefficients *self) {
    if (!self)
        return;
    for (size_t j = 0; j < MOST_SHADOWED_DIRECTIONS; j++)
        gp_posterior_free(self->shadows[j]);
    free(self->directions);
    free(self->merged);
    free(self->weights);
    free(self);
}

size_t gp_coefficients_count(const gp_coefficients *self) {
    return self->merged ? MOST_SHADOWED_DIRECTIONS : self->count;
}

gpfit_status gp_coefficients_swing(double *swings, gp_coefficients *self, const double *points, size_t count,
                                   const double *means, gpfit_error *error) {
    gp_posterior *posterior = self->posterior;
    posterior_query query = {count, points, ALL_COMPONENTS, .mean = swings};
    gpfit_status status = GPFIT_OK;
    if (!solves(self)) {
        for (size_t j = 0; !status && j < gp_coefficients_count(self); j++, query.mean += count) {
            if (!self->shadows[j])
                status = cast_shadow(&self->shadows[j], posterior,
                                     self->merged ? self->merged : self->directions, j, error);
            if (!status)
                status = gp_predict(self->shadows[j], &query, error);
            for (size_t i = 0; i < count; i++)
                query.mean[i] -= means[i];
        }
        return status;
    }
    if ((status = coefficients_find_weights(self, error)))
        return status;
    query.weights = self->weights;
    query.weight_count = self->count;
    status = gp_predict(posterior, &query, error);
    dataset rows = {count, posterior->data.input_count, points, .function = posterior->data.function};
    for (size_t j = 0; j < self->count; j++) {
        gp_values direction = direction_of(self, j);
        for (size_t i = 0; i < count; i++)
            swings[j * count + i] = observation_fitted_mean(&direction, &rows, i) - swings[j * count + i];
    }
    return status;
}
