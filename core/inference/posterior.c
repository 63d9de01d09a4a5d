/* A posterior: a factored matrix on the back end, and the rows that it was made from. */
#include "core/inference/posterior.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/inference/sites.h"
#include "core/solver/row_sets.h"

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

/* storage[site_search_size + 4 rows]. Only one set of all the rows has a likelihood to go by. */
static bool search_sites(gp_posterior *self, row_sets *sets, double *storage, failure *cause) {
    size_t rows = self->data.rows;
    double *alpha = storage + site_search_size(rows), *precision = alpha + rows;
    site_search search;
    site_search_begin(&search, storage, (site *)(precision + rows), false, &self->at, &self->data, NULL, rows,
                      self->accuracy, 1);
    backend_model model = {self->values, search.residual, search.variance};
    for (;; site_search_step(&search)) {
        double log_likelihood = sets->count == 1 ? 0 : NAN;
        if (!row_sets_weigh(sets, &model, alpha, precision, &log_likelihood, cause))
            return false;
        if (site_search_assess(&search, alpha, precision, log_likelihood))
            break;
    }
    memcpy(self->observed, search.residual, rows * sizeof(double));
    memcpy(self->observed + rows, search.variance, rows * sizeof(double));
    return site_search_has_settled(&search) ||
           failure_set(cause, FAILURE_REQUEST,
                       "the iteration for likelihood: %s does not converge at the model's values; look for "
                       "extreme parameters, and give scale a prior or an upper bound",
                       observation_family(&self->at)->name);
}

/* Sites depend on each other, so further rows change them all. */
static gpfit_status find_sites(gp_posterior *self, gpfit_error *error) {
    size_t rows = self->data.rows;
    row_cover cover = {.all = {rows, self->data.inputs, self->data.units}, .target = self->data.target};
    solver_engine engine;
    solver_open(&engine, self->hardware, &self->data);
    failure cause = {.kind = FAILURE_MEMORY};
    double *storage = zeros_create(site_search_size(rows) + 4 * rows, 1), mean_diagonal = 0;
    bool done = (storage || failure_no_memory(&cause)) &&
                solver_of(&self->data.inference)
                    ->cover(&cover, &engine, self->compiled, self->values, COVER_CAVITIES, &cause);
    while (done && !search_sites(self, &cover.near, storage, &cause)) {
        mean_diagonal = mean_diagonal > 0 ? mean_diagonal : cover.near.evaluations->mean_diagonal;
        done = cause.kind == FAILURE_NOT_FACTORED &&
               (self->at.jitter = observation_next_jitter(self->at.jitter, mean_diagonal)) > 0;
    }
    row_cover_release(&cover);
    free(storage);
    return done                                 ? GPFIT_OK
           : cause.kind == FAILURE_NOT_FACTORED ? gp_fail_to_factor("the model's values", error)
                                                : gp_fail_on_rows(&cause, &self->data, error);
}

/* A site stays where it is, and keeps its weight. */
static void borrow_sites(gp_posterior *self) {
    const gp_posterior *lender = self->lender;
    const dataset *data = &self->data;
    bool has_noise = !family_is_discrete(observation_family(&self->at));
    for (size_t i = 0; i < data->rows; i++) {
        self->observed[i] = lender->observed[i] + observation_mean(&lender->at, data, i) -
                            observation_mean(&self->at, data, i);
        self->observed[data->rows + i] =
            lender->observed[data->rows + i] *
            (has_noise ? observation_variance(&self->at, data, i) / observation_variance(&lender->at, data, i)
                       : 1);
    }
}

/* Extends the factor to self->data, or else replaces it by a new one with the least jitter that works. */
static gpfit_status factor_rows(gp_posterior *self, gpfit_error *error) {
    size_t rows = self->data.rows;
    backend_dataset inputs = {rows, self->data.inputs, self->data.units};
    backend_model model = {self->values, self->observed, self->observed + rows};
    failure cause = {.kind = FAILURE_NOT_FACTORED};
    if (self->is_prior || observation_family(&self->at)->sites) {
        for (size_t i = 0; self->is_prior && i < rows; i++)
            self->observed[rows + i] = SILENT_ROW;
        if (self->lender)
            borrow_sites(self);
        gpfit_status status = self->is_prior || self->lender ? GPFIT_OK : find_sites(self, error);
        if (status)
            return status;
        self->solver.target = self->data.target;
        self->factor = backend_call(self->engine, posterior_create, self->engine, self->compiled, &inputs,
                                    &model, &cause);
        return self->factor ? GPFIT_OK : gp_fail_on_rows(&cause, &self->data, error);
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

static void free_further(gp_posterior *self) {
    for (size_t i = 0; self->further && i + 1 < parameters_function_count(self->at.parameters); i++)
        gp_posterior_free(self->further[i]);
    free(self->further);
}

static gpfit_status condition_further(gp_posterior *self, gpfit_error *error) {
    size_t functions = parameters_function_count(self->at.parameters);
    if (functions > 1 && !(self->further = calloc(functions - 1, sizeof(gp_posterior *))))
        return fail_no_memory(error);
    gpfit_status status = GPFIT_OK;
    for (size_t function = 1; !status && function < functions; function++) {
        gp_posterior **made = &self->further[function - 1];
        dataset part;
        size_t *rows;
        status = !function_rows(&part, &rows, &self->data, function) ? fail_no_memory(error)
                 : self->lender
                     ? posterior_shadow(made, self->lender->further[function - 1], self->values, false, error)
                     : posterior_of_function(made, self->hardware, self->compiled, &part, self->at,
                                             self->accuracy, error);
        if (*made)
            (*made)->whole_rows = rows;
        else
            free(rows);
        free(part.storage);
    }
    return status;
}

static gpfit_status add_rows(gp_posterior *posterior, const dataset *added, bool is_whole,
                             gpfit_error *error) {
    gp_posterior other = *posterior; /* the old state, which is freed; or the new one, if that fails */
    posterior->data.storage = posterior->weights = NULL;
    posterior->further = NULL;
    posterior->observed = zeros_create(other.data.rows + added->rows, 2);
    gpfit_status status =
        posterior->observed &&
                dataset_copy(&posterior->data, other.factor ? &other.data : NULL, added, NULL, added->rows)
            ? factor_rows(posterior, error)
            : fail_no_memory(error);
    if (!status && is_whole)
        status = condition_further(posterior, error);
    if (status) {
        gp_posterior failed = *posterior;
        *posterior = other;
        other = failed;
    }
    if (other.factor != posterior->factor)
        backend_call(other.engine, posterior_free, other.factor);
    free_further(&other);
    free(other.data.storage);
    free(other.observed);
    free(other.weights);
    return status;
}

gpfit_status gp_extend(gp_posterior *posterior, const dataset *added, gpfit_error *error) {
    return add_rows(posterior, added, true, error);
}

/* `settings` has the hardware, the program, the values and the flags. */
static gpfit_status create(gp_posterior **posterior, gp_posterior settings, const dataset *data,
                           bool is_whole, gpfit_error *error) {
    size_t bytes = settings.at.parameters->count * sizeof(double);
    gp_posterior *self = calloc(1, sizeof *self + bytes);
    if (self) {
        *self = settings;
        self->at.values = memcpy(self->values, settings.at.values, bytes);
        self->engine = solver_open(&self->solver, self->hardware, data);
        self->solver.target = NULL;
    }
    gpfit_status status = self ? add_rows(self, data, is_whole, error) : fail_no_memory(error);
    if (status)
        free(self);
    else
        self->lender = NULL;
    *posterior = status ? NULL : self;
    return status;
}

gpfit_status gp_condition(gp_posterior **posterior, gp_engine *engine, const program *compiled,
                          const dataset *data, gp_values at, gpfit_error *error) {
    return create(posterior, (gp_posterior){.hardware = engine, .compiled = compiled, .at = at}, data, true,
                  error);
}

gpfit_status posterior_of_function(gp_posterior **posterior, gp_engine *engine, const program *compiled,
                                   const dataset *data, gp_values at, gp_accuracy accuracy,
                                   gpfit_error *error) {
    return create(posterior,
                  (gp_posterior){.hardware = engine, .compiled = compiled, .at = at, .accuracy = accuracy},
                  data, false, error);
}

gpfit_status posterior_shadow(gp_posterior **shadow, const gp_posterior *posterior, const double *values,
                              bool is_whole, gpfit_error *error) {
    return create(shadow,
                  (gp_posterior){.hardware = posterior->hardware,
                                 .compiled = posterior->compiled,
                                 .at = {posterior->at.parameters, values, posterior->at.jitter},
                                 .lender = posterior},
                  &posterior->data, is_whole, error);
}

gpfit_status gp_shadow(gp_posterior **shadow, const gp_posterior *posterior, const double *values,
                       gpfit_error *error) {
    return posterior_shadow(shadow, posterior, values, true, error);
}

gpfit_status gp_prior(gp_posterior **untrained, gp_engine *engine, const program *compiled,
                      const dataset *data, gp_values at, gpfit_error *error) {
    dataset rows = {data->rows, data->input_count, data->inputs, .units = data->units};
    return create(untrained,
                  (gp_posterior){.hardware = engine, .compiled = compiled, .at = at, .is_prior = true}, &rows,
                  false, error);
}

gpfit_status gp_rough_weights(double *alpha, gp_engine *engine, const program *compiled, const dataset *data,
                              gp_values at, gpfit_error *error) {
    gp_posterior *posterior;
    gpfit_status status =
        posterior_of_function(&posterior, engine, compiled, data, at, ACCURACY_SCREEN, error);
    if (!status)
        status = gp_weights(posterior, alpha, NULL, error);
    gp_posterior_free(posterior);
    return status;
}

void gp_posterior_free(gp_posterior *posterior) {
    if (!posterior)
        return;
    free_further(posterior);
    backend_call(posterior->engine, posterior_free, posterior->factor);
    free(posterior->data.storage);
    free(posterior->observed);
    free(posterior->weights);
    free(posterior->whole_rows);
    free(posterior);
}

gp_posterior *gp_function(gp_posterior *posterior, size_t function) {
    return function ? posterior->further[function - 1] : posterior;
}

const dataset *gp_rows(const gp_posterior *posterior) {
    return &posterior->data;
}

const gp_values *gp_values_of(const gp_posterior *posterior) {
    return &posterior->at;
}

void posterior_add_mean(const gp_posterior *self, const posterior_query *query) {
    dataset points = {query->count, self->data.input_count, query->points, .function = self->data.function};
    for (size_t i = 0; !query->weights && query->component == ALL_COMPONENTS && i < query->count; i++) {
        if (query->mean)
            query->mean[i] += observation_mean(&self->at, &points, i);
        if (query->mean_gradient)
            observation_mean_gradient(query->mean_gradient + i * points.input_count, &self->at, &points, i);
    }
}

gpfit_status gp_predict(gp_posterior *posterior, const posterior_query *query, gpfit_error *error) {
    failure cause;
    if (query->count > 0 &&
        !backend_call(posterior->engine, posterior_predict, posterior->factor, query, &cause))
        return fail_from_kernels(error, &cause);
    posterior_add_mean(posterior, query);
    return GPFIT_OK;
}

gpfit_status gp_predict_rows(gp_posterior *posterior, const dataset *rows, bool with_variance,
                             latent_moments *moments, gpfit_error *error) {
    size_t count = rows->rows, functions = parameters_function_count(posterior->at.parameters);
    double *means = zeros_create(count, 2);
    gpfit_status status = means ? GPFIT_OK : fail_no_memory(error);
    for (size_t function = 0; !status && function < functions; function++) {
        posterior_query query = {count, rows->inputs, ALL_COMPONENTS, means,
                                 .variance = with_variance ? means + count : NULL};
        status = gp_predict(gp_function(posterior, function), &query, error);
        for (size_t i = 0; i < count; i++)
            moments[i * functions + function] =
                (latent_moments){means[i], means[count + i], observation_variance(&posterior->at, rows, i),
                                 .trials = observation_scored_trials(&posterior->at, rows, i)};
    }
    free(means);
    return status;
}

double gp_row_weight(const gp_posterior *posterior, size_t row) {
    if (!observation_family(&posterior->at)->has_heavy_tails)
        return 1;
    return observation_variance(&posterior->at, &posterior->data, row) /
           posterior->observed[posterior->data.rows + row];
}

gpfit_status posterior_find_weights(gp_posterior *self, gpfit_error *error) {
    if (self->weights)
        return GPFIT_OK;
    double *weights = zeros_create(self->data.rows, 2);
    failure cause;
    if (weights ? backend_call(self->engine, posterior_weights, self->factor, weights,
                               weights + self->data.rows, &cause)
                : failure_no_memory(&cause)) {
        self->weights = weights;
        return GPFIT_OK;
    }
    free(weights);
    return fail_from_kernels(error, &cause);
}

gpfit_status gp_weights(gp_posterior *posterior, double *alpha, double *precision, gpfit_error *error) {
    size_t rows = posterior->data.rows;
    failure cause;
    if (!precision)
        return backend_call(posterior->engine, posterior_weights, posterior->factor, alpha, NULL, &cause)
                   ? GPFIT_OK
                   : fail_from_kernels(error, &cause);
    gpfit_status status = posterior_find_weights(posterior, error);
    if (!status && alpha)
        memcpy(alpha, posterior->weights, rows * sizeof *alpha);
    if (!status)
        memcpy(precision, posterior->weights + rows, rows * sizeof *precision);
    return status;
}

gpfit_status gp_precision_block(gp_posterior *posterior, const size_t *rows, size_t count, double *block,
                                gpfit_error *error) {
    failure cause;
    bool done = backend_call(posterior->engine, posterior_inverse_block, posterior->factor, rows, count,
                             block, &cause);
    return done ? GPFIT_OK : fail_from_kernels(error, &cause);
}
