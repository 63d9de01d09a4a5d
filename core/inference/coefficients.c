/* With H the derivatives of the rows' means by the coefficients, and h(x) those of a point's, a move b of the
 * coefficients moves the prediction at x by h(x)' b - k(x)' K^-1 H b. */
#include "core/inference/coefficients.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "kernels/hash.h"

static gp_values direction_of(const gp_coefficients *self, size_t index) {
    const parameter_set *set = self->posterior->at.parameters;
    return (gp_values){set, self->directions + index * set->count, 0};
}

/* Sums with random signs have the same covariance, in expectation. */
static void merge_directions(gp_coefficients *self, const double *directions, size_t count, size_t width) {
    for (size_t k = 0; k < self->count; k++)
        for (size_t j = 0; j < count; j++) {
            double factor = (hash_scramble(k * count + j + 1) & 1 ? 1 : -1) / sqrt((double)self->count);
            for (size_t i = 0; i < width; i++)
                self->directions[k * width + i] += factor * directions[j * width + i];
        }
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
static gpfit_status cast_shadows(gp_coefficients *self, gpfit_error *error) {
    gp_posterior *posterior = self->posterior;
    size_t width = posterior->at.parameters->count, rows = self->weights ? posterior->data.rows : 0;
    double *values = zeros_create(width + rows, 1), *alpha = values + width;
    gpfit_status status = !values ? fail_no_memory(error)
                          : rows  ? gp_weights(posterior, alpha, NULL, error)
                                  : GPFIT_OK;
    for (size_t j = 0; !status && j < self->count; j++) {
        for (size_t i = 0; i < width; i++)
            values[i] = posterior->values[i] + self->directions[j * width + i];
        status = posterior_shadow(&self->shadows[j], posterior, values, false, error);
        if (!status && rows)
            status = gp_weights(self->shadows[j], self->weights + j * rows, NULL, error);
        for (size_t row = 0; !status && row < rows; row++)
            self->weights[j * rows + row] = alpha[row] - self->weights[j * rows + row];
    }
    free(values);
    return status;
}

gpfit_status gp_coefficients_create(gp_coefficients **created, gp_posterior *posterior,
                                    const double *directions, size_t count, gpfit_error *error) {
    gp_coefficients *self = *created = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(error);
    size_t width = posterior->at.parameters->count;
    bool solves = posterior->engine->operations->posterior_solve,
         merges = !solves && count > MOST_SHADOWED_DIRECTIONS;
    self->posterior = posterior;
    self->count = merges ? MOST_SHADOWED_DIRECTIONS : count;
    if (!(self->directions = zeros_create(self->count, width)) ||
        ((solves || (!merges && solver_is_exact(&posterior->data.inference))) &&
         !(self->weights = zeros_create(count, posterior->data.rows))))
        return fail_no_memory(error);
    if (merges)
        merge_directions(self, directions, count, width);
    else
        memcpy(self->directions, directions, count * width * sizeof *directions);
    return (solves ? solve_for_weights : cast_shadows)(self, error);
}

void gp_coefficients_free(gp_coefficients *self) {
    if (!self)
        return;
    for (size_t j = 0; j < MOST_SHADOWED_DIRECTIONS; j++)
        gp_posterior_free(self->shadows[j]);
    free(self->directions);
    free(self->weights);
    free(self);
}

size_t gp_coefficients_count(const gp_coefficients *self) {
    return self->count;
}

gpfit_status gp_coefficients_swing(double *swings, gp_coefficients *self, const double *points, size_t count,
                                   const double *means, gpfit_error *error) {
    gp_posterior *posterior = self->posterior;
    posterior_query query = {count, points, ALL_COMPONENTS, .mean = swings};
    gpfit_status status = GPFIT_OK;
    if (self->shadows[0]) {
        for (size_t j = 0; !status && j < self->count; j++, query.mean += count) {
            status = gp_predict(self->shadows[j], &query, error);
            for (size_t i = 0; i < count; i++)
                query.mean[i] -= means[i];
        }
        return status;
    }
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
