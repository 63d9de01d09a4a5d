/* A posterior: a factored matrix on the back end, and the rows that it was made from. */
#include "core/inference/posterior.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

static gpfit_status find_mean_diagonal(double *mean_diagonal, const gp_posterior *self, gpfit_error *error) {
    gp_evaluation evaluation = {.at = {self->at.parameters, self->values, 0}};
    gp_batch *batch;
    gpfit_status status = gp_batch_create(&batch, self->hardware, self->compiled, &self->data, 1, error);
    if (!status)
        status = gp_evaluate(batch, &evaluation, 1, NULL, error);
    gp_batch_free(batch);
    *mean_diagonal = evaluation.mean_diagonal;
    return status;
}

/* Sites depend on each other, so further rows change them all. */
static gpfit_status find_sites(gp_posterior *self, gpfit_error *error) {
    gp_batch *batch;
    gpfit_status status = gp_batch_create(&batch, self->engine, self->compiled, &self->data, 1, error);
    while (!status) {
        gp_evaluation evaluation = {.at = self->at, .sites = self->observed};
        if ((status = gp_evaluate(batch, &evaluation, 1, NULL, error)) || evaluation.factored)
            break;
        if ((self->at.jitter = observation_next_jitter(self->at.jitter, evaluation.mean_diagonal)) == 0)
            status = gp_fail_to_factor("the model's values", error);
    }
    gp_batch_free(batch);
    return status;
}

/* Extends the factor to self->data, or else replaces it by a new one with the least jitter that works. */
static gpfit_status factor_rows(gp_posterior *self, gpfit_error *error) {
    size_t rows = self->data.rows;
    backend_dataset inputs = {rows, self->data.inputs, self->data.units};
    backend_model model = {self->values, self->observed, self->observed + rows};
    failure cause = {.kind = FAILURE_NOT_FACTORED};
    if (observation_likelihood(&self->at) != LIKELIHOOD_GAUSSIAN) {
        gpfit_status status = find_sites(self, error);
        if (status)
            return status;
        self->factor = backend_call(self->engine, posterior_create, self->engine, self->compiled, &inputs,
                                    &model, &cause);
        return self->factor ? GPFIT_OK : fail_from_kernels(error, &cause);
    }
    observation_rows(self->observed, self->observed + rows, &self->at, &self->data);
    if (self->factor && backend_call(self->engine, posterior_extend, self->factor, &inputs, &model, &cause))
        return GPFIT_OK;
    for (double mean_diagonal = 0; cause.kind == FAILURE_NOT_FACTORED;) {
        if ((self->factor = backend_call(self->engine, posterior_create, self->engine, self->compiled,
                                         &inputs, &model, &cause)))
            return GPFIT_OK;
        if (cause.kind != FAILURE_NOT_FACTORED)
            break;
        gpfit_status status = mean_diagonal == 0 ? find_mean_diagonal(&mean_diagonal, self, error) : GPFIT_OK;
        self->at.jitter = observation_next_jitter(self->at.jitter, mean_diagonal);
        if (status || self->at.jitter == 0)
            return status ? status : gp_fail_to_factor("the model's values", error);
        observation_rows(self->observed, self->observed + rows, &self->at, &self->data);
    }
    return gp_fail_on_rows(&cause, &self->data, error);
}

gpfit_status gp_extend(gp_posterior *posterior, const dataset *added, gpfit_error *error) {
    gp_posterior other = *posterior; /* the old state, which is freed; or the new one, if that fails */
    posterior->data.storage = NULL;
    posterior->observed = zeros_create(other.data.rows + added->rows, 2);
    gpfit_status status =
        posterior->observed &&
                dataset_copy(&posterior->data, other.factor ? &other.data : NULL, added, NULL, added->rows)
            ? factor_rows(posterior, error)
            : fail_no_memory(error);
    if (status) {
        gp_posterior failed = *posterior;
        *posterior = other;
        other = failed;
    }
    if (other.factor != posterior->factor)
        backend_call(other.engine, posterior_free, other.factor);
    free(other.data.storage);
    free(other.observed);
    return status;
}

gpfit_status gp_condition(gp_posterior **posterior, gp_engine *engine, const program *compiled,
                          const dataset *data, gp_values at, gpfit_error *error) {
    size_t bytes = at.parameters->count * sizeof(double);
    gp_posterior *self = calloc(1, sizeof *self + bytes);
    if (self) {
        *self = (gp_posterior){.hardware = engine,
                               .compiled = compiled,
                               .at = {at.parameters, memcpy(self->values, at.values, bytes), at.jitter}};
        self->engine = vecchia_or_exact(&self->wrapper, engine, data);
    }
    gpfit_status status = self ? gp_extend(self, data, error) : fail_no_memory(error);
    if (status)
        free(self);
    *posterior = status ? NULL : self;
    return status;
}

void gp_posterior_free(gp_posterior *posterior) {
    if (!posterior)
        return;
    backend_call(posterior->engine, posterior_free, posterior->factor);
    free(posterior->data.storage);
    free(posterior->observed);
    free(posterior);
}

const dataset *gp_rows(const gp_posterior *posterior) {
    return &posterior->data;
}

const gp_values *gp_values_of(const gp_posterior *posterior) {
    return &posterior->at;
}

gpfit_status gp_predict(gp_posterior *posterior, const posterior_query *query, gpfit_error *error) {
    failure cause;
    if (query->count > 0 &&
        !backend_call(posterior->engine, posterior_predict, posterior->factor, query, &cause))
        return fail_from_kernels(error, &cause);
    dataset points = {query->count, posterior->data.input_count, .inputs = query->points};
    for (size_t i = 0; !query->weights && query->component == ALL_COMPONENTS && i < query->count; i++) {
        if (query->mean)
            query->mean[i] += observation_mean(&posterior->at, &points, i);
        if (query->mean_gradient)
            observation_mean_gradient(query->mean_gradient + i * points.input_count, &posterior->at);
    }
    return GPFIT_OK;
}

double gp_row_weight(const gp_posterior *posterior, size_t row) {
    if (observation_likelihood(&posterior->at) != LIKELIHOOD_STUDENT_T)
        return 1;
    return observation_variance(&posterior->at, &posterior->data, row) /
           posterior->observed[posterior->data.rows + row];
}

gpfit_status gp_weights(gp_posterior *posterior, double *alpha, double *precision, gpfit_error *error) {
    failure cause;
    bool done =
        backend_call(posterior->engine, posterior_weights, posterior->factor, alpha, precision, &cause);
    return done ? GPFIT_OK : fail_from_kernels(error, &cause);
}

gpfit_status gp_precision_block(gp_posterior *posterior, const size_t *rows, size_t count, double *block,
                                gpfit_error *error) {
    failure cause;
    bool done = backend_call(posterior->engine, posterior_inverse_block, posterior->factor, rows, count,
                             block, &cause);
    return done ? GPFIT_OK : fail_from_kernels(error, &cause);
}
