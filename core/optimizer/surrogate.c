#include "core/optimizer/surrogate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/fit/fit.h"
#include "core/optimizer/warped_fit.h"

/* Of a cost. It lets a point be assumed twice even if the user has fixed the noise at 0. */
static const double ASSUMED_NOISE = 1e-9;

typedef struct {
    double *inputs, *target, *noise;
    size_t count;
} row_store;

struct surrogate {
    const search_space *space;
    backend *engine;
    warped_fit fit;
    size_t revision, input_count, raw_count;
    double sign;
    double unit;           /* cost = unit * y, for the back end's y: the sign, over y's deviation */
    double *choice_values; /* for each raw column that is a choice, in turn: the raw value of each */
    backend_posterior *posterior;
    row_store rows; /* those of the posterior */

    /* The posterior with further rows: a draw, or one that probes the covariance with a reference. */
    backend_posterior *variant;
    bool compares;
    double reference_variance, probe_gain;
};

static const encoder *encoder_of(const surrogate *self) {
    return self->fit.problem->encoder;
}

static const space_setting *setting_of_raw(const surrogate *self, size_t raw) {
    return &self->space->settings[encoder_raw_at(encoder_of(self), raw)->setting];
}

static bool list_choice_values(surrogate *self) {
    size_t count = 0;
    for (size_t r = 0; r < self->raw_count; r++)
        count += setting_of_raw(self, r)->choice_count;
    double *value = self->choice_values = calloc(count + 1, sizeof *value);
    for (size_t r = 0; value && r < self->raw_count; r++)
        for (size_t k = 0; k < setting_of_raw(self, r)->choice_count; k++)
            *value++ = encoder_raw_value(encoder_of(self), r, setting_of_raw(self, r)->choices[k]);
    return self->choice_values;
}

static gpfit_status encode(const surrogate *self, double *inputs, double *raw, const double *points,
                           size_t count, gpfit_error *error) {
    const double *choice_values = self->choice_values;
    for (size_t r = 0; r < self->raw_count; r++) {
        const space_setting *setting = setting_of_raw(self, r);
        for (size_t k = 0; k < count; k++) {
            double value = points[k * self->space->setting_count + (size_t)(setting - self->space->settings)];
            if (setting->choices)
                value = value < (double)setting->choice_count ? choice_values[(size_t)value] : NAN;
            raw[k * self->raw_count + r] = value;
        }
        choice_values += setting->choice_count;
    }
    return encoder_encode_points(inputs, encoder_of(self), raw, count, error);
}

static bool resize(double **array, size_t count) {
    double *grown = realloc(*array, (count + 1) * sizeof *grown);
    *array = grown ? grown : *array;
    return grown;
}

static bool reserve_rows(surrogate *self, size_t more) {
    size_t count = self->rows.count + more;
    return resize(&self->rows.inputs, count * self->input_count) && resize(&self->rows.target, count) &&
           resize(&self->rows.noise, count);
}

static backend_dataset stored_rows(const surrogate *self, size_t first, size_t count) {
    const row_store *rows = &self->rows;
    return (backend_dataset){count,
                             rows->inputs + first * self->input_count,
                             rows->target + first,
                             rows->noise + first,
                             self->fit.data.spans,
                             self->input_count};
}

/* Writes rows after those of the posterior, without counting them. `costs` may be NULL. */
static gpfit_status stage_rows(surrogate *self, const double *points, const double *costs, size_t count,
                               gpfit_error *error) {
    row_store *rows = &self->rows;
    double *raw = malloc((count * self->raw_count + 1) * sizeof *raw);
    gpfit_status status =
        raw && reserve_rows(self, count)
            ? encode(self, rows->inputs + rows->count * self->input_count, raw, points, count, error)
            : fail_no_memory(error);
    for (size_t k = 0; status == GPFIT_OK && k < count; k++) {
        rows->target[rows->count + k] = costs ? costs[k] / self->unit : 0;
        rows->noise[rows->count + k] = ASSUMED_NOISE / (self->unit * self->unit);
    }
    free(raw);
    return status;
}

/* *jitter starts as the fit's, and is raised if it must be. */
static gpfit_status condition(backend_posterior **posterior, double *jitter, const surrogate *self,
                              size_t staged, gpfit_error *error) {
    const problem *built = self->fit.problem;
    backend_dataset data = stored_rows(self, 0, self->rows.count + staged);
    self->engine->operations->posterior_free(*posterior);
    *posterior = NULL;
    *jitter = self->fit.jitter;
    return fit_posterior(posterior, jitter, self->engine, built->program, &built->parameters, &data,
                         self->fit.values, error);
}

static gpfit_status adopt_fit(surrogate *self, gpfit_error *error) {
    const encoder_target *target = encoder_target_of(encoder_of(self));
    const backend_dataset *data = &self->fit.data;
    self->unit = self->sign * target->spread / target->deviation;
    self->input_count = encoder_input_count(encoder_of(self));
    self->raw_count = encoder_raw_count(encoder_of(self));
    if (!list_choice_values(self) || !reserve_rows(self, data->rows))
        return fail_no_memory(error);
    memcpy(self->rows.inputs, data->inputs, data->rows * self->input_count * sizeof(double));
    memcpy(self->rows.target, data->target, data->rows * sizeof(double));
    memcpy(self->rows.noise, data->known_noise, data->rows * sizeof(double));
    self->rows.count = data->rows;
    return condition(&self->posterior, &self->fit.jitter, self, 0, error);
}

gpfit_status surrogate_fit(surrogate **fitted, gpfit_optimizer *owner, const surrogate_data *data,
                           gpfit_error *error) {
    surrogate *self = *fitted = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(error);
    *self = (surrogate){.space = &owner->plan.space, .revision = owner->revision, .sign = data->sign};
    gpfit_status status = warped_fit_run(&self->fit, owner, data, error);
    self->engine = owner->engine;
    if (status == GPFIT_OK)
        status = adopt_fit(self, error);
    if (status != GPFIT_OK) {
        surrogate_free(self);
        *fitted = NULL;
    }
    return status;
}

static void drop_variant(surrogate *self) {
    self->engine->operations->posterior_free(self->variant);
    self->variant = NULL;
    self->compares = false;
}

void surrogate_free(surrogate *self) {
    if (!self)
        return;
    if (self->engine) {
        drop_variant(self);
        self->engine->operations->posterior_free(self->posterior);
    }
    warped_fit_release(&self->fit);
    free(self->choice_values);
    free(self->rows.inputs);
    free(self->rows.target);
    free(self->rows.noise);
    free(self);
}

void surrogate_keep_fit(surrogate *self, warm_start *warm) {
    free(warm->values);
    *warm =
        (warm_start){self->fit.values, self->fit.problem->parameters.count, self->fit.level, self->revision};
    self->fit.values = NULL;
}

double surrogate_cost(const surrogate *self, double value) {
    double warped = self->sign * warp_apply(&self->fit.bend, self->sign * value);
    return self->unit * encoder_target_encode(encoder_target_of(encoder_of(self)), warped);
}

double surrogate_value(const surrogate *self, double cost) {
    double warped = encoder_target_decode(encoder_target_of(encoder_of(self)), cost / self->unit);
    return self->sign * warp_invert(&self->fit.bend, self->sign * warped);
}

static double fitted_noise(const surrogate *self) {
    return self->fit.values[self->fit.problem->parameters.noise];
}

double surrogate_noise(const surrogate *self) {
    double known = 0;
    for (size_t i = 0; i < self->fit.data.rows; i++)
        known += self->fit.known_noise[i] / (double)self->fit.data.rows;
    return (fitted_noise(self) + known) * self->unit * self->unit;
}

bool surrogate_is_smooth(const surrogate *self, size_t setting) {
    for (size_t r = 0; r < self->raw_count; r++)
        if (setting_of_raw(self, r) == &self->space->settings[setting])
            return encoder_raw_at(encoder_of(self), r)->is_smooth;
    return false;
}

static gpfit_status query_posterior(const surrogate *self, backend_posterior *posterior, backend_query query,
                                    gpfit_error *error) {
    failure cause;
    query.component = ALL_COMPONENTS;
    return self->engine->operations->posterior_predict(posterior, &query, &cause)
               ? GPFIT_OK
               : fail_from_kernels(error, &cause);
}

/* A row at the reference that lies 1 above the mean there moves the mean at x by cov(x, reference) /
 * probe_gain. So two means give that covariance, and their gradients its gradient.
 * scratch[count * (1 + input_count)] */
static gpfit_status subtract_reference(const surrogate *self, const backend_query *query, double *scratch,
                                       gpfit_error *error) {
    backend_query probe = {.count = query->count,
                           .points = query->points,
                           .mean = scratch,
                           .mean_gradient = query->mean_gradient ? scratch + query->count : NULL};
    gpfit_status status = query_posterior(self, self->variant, probe, error);
    for (size_t k = 0; status == GPFIT_OK && k < query->count; k++)
        query->variance[k] +=
            self->reference_variance - 2 * self->probe_gain * (probe.mean[k] - query->mean[k]);
    for (size_t i = 0; status == GPFIT_OK && probe.mean_gradient && i < query->count * self->input_count; i++)
        query->variance_gradient[i] -=
            2 * self->probe_gain * (probe.mean_gradient[i] - query->mean_gradient[i]);
    return status;
}

/* scratch[count * raw_count] */
static gpfit_status pull_back(const surrogate *self, double *gradient, const double *input_gradient,
                              double factor, const double *raw, size_t count, double *scratch,
                              gpfit_error *error) {
    size_t width = self->space->setting_count;
    gpfit_status status = encoder_pull_back(scratch, encoder_of(self), raw, input_gradient, count, error);
    memset(gradient, 0, count * width * sizeof *gradient);
    for (size_t r = 0; status == GPFIT_OK && r < self->raw_count; r++)
        for (size_t k = 0, i = (size_t)(setting_of_raw(self, r) - self->space->settings); k < count; k++)
            gradient[k * width + i] = factor * scratch[k * self->raw_count + r];
    return status;
}

gpfit_status surrogate_predict(surrogate *self, const double *points, size_t count, const belief *predicted,
                               gpfit_error *error) {
    size_t cells = count * self->input_count, raw_cells = count * self->raw_count;
    double *inputs = malloc((4 * cells + 2 * raw_cells + count + 1) * sizeof *inputs),
           square = self->unit * self->unit;
    if (!inputs)
        return fail_no_memory(error);
    double *raw = inputs + 3 * cells, *scratch = raw + raw_cells;
    bool slopes = predicted->mean_gradient;
    backend_query query = {.count = count,
                           .points = inputs,
                           .mean = predicted->mean,
                           .variance = predicted->variance,
                           .mean_gradient = slopes ? inputs + cells : NULL,
                           .variance_gradient = slopes ? inputs + 2 * cells : NULL};
    gpfit_status status = encode(self, inputs, raw, points, count, error);
    if (status == GPFIT_OK)
        status = query_posterior(self, self->variant && !self->compares ? self->variant : self->posterior,
                                 query, error);
    if (status == GPFIT_OK && self->compares && query.variance)
        status = subtract_reference(self, &query, scratch, error);
    if (status == GPFIT_OK && slopes)
        status = pull_back(self, predicted->mean_gradient, query.mean_gradient, self->unit, raw, count,
                           scratch, error);
    if (status == GPFIT_OK && slopes)
        status = pull_back(self, predicted->variance_gradient, query.variance_gradient, square, raw, count,
                           scratch, error);
    for (size_t k = 0; status == GPFIT_OK && k < count; k++) {
        predicted->mean[k] *= self->unit;
        if (predicted->variance)
            predicted->variance[k] *= square;
    }
    free(inputs);
    return status;
}

gpfit_status surrogate_assume(surrogate *self, const double *points, const double *costs, size_t count,
                              gpfit_error *error) {
    drop_variant(self);
    gpfit_status status = stage_rows(self, points, costs, count, error);
    if (status != GPFIT_OK)
        return status;
    failure cause;
    backend_dataset added = stored_rows(self, self->rows.count, count);
    if (!self->engine->operations->posterior_append(self->posterior, &added, &cause))
        status = cause.kind == FAILURE_NOT_FACTORED
                     ? condition(&self->posterior, &self->fit.jitter, self, count, error)
                     : fail_from_kernels(error, &cause);
    self->rows.count += count;
    return status;
}

gpfit_status surrogate_compare_with(surrogate *self, const double *reference, gpfit_error *error) {
    drop_variant(self);
    gpfit_status status = stage_rows(self, reference, NULL, 1, error);
    if (status != GPFIT_OK)
        return status;
    size_t row = self->rows.count;
    backend_query query = {.count = 1,
                           .points = self->rows.inputs + row * self->input_count,
                           .mean = &self->rows.target[row],
                           .variance = &self->reference_variance};
    if ((status = query_posterior(self, self->posterior, query, error)) != GPFIT_OK)
        return status;
    double jitter;
    self->rows.target[row] += 1;
    self->rows.noise[row] = 1 / (self->unit * self->unit); /* any will do, and a large one factors safely */
    status = condition(&self->variant, &jitter, self, 1, error);
    self->probe_gain = self->reference_variance + fitted_noise(self) + jitter + self->rows.noise[row];
    self->compares = status == GPFIT_OK;
    return status;
}

/* values += L normals, for the Cholesky factor L of the covariance, which it overwrites. A direction with
 * no variance left is skipped. */
static void add_correlated(double *values, double *covariance, const double *normals, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double *row = covariance + i * count;
        for (size_t j = 0; j <= i; j++) {
            const double *earlier = covariance + j * count;
            double rest = row[j];
            for (size_t k = 0; k < j; k++)
                rest -= row[k] * earlier[k];
            row[j] = j == i ? (sqrt(fmax(rest, 0))) : earlier[j] > 0 ? rest / earlier[j] : 0;
            values[i] += row[j] * normals[j];
        }
    }
}

gpfit_status surrogate_draw(surrogate *self, const double *points, const double *normals, size_t count,
                            gpfit_error *error) {
    drop_variant(self);
    double *covariance = malloc((count * count + 1) * sizeof *covariance), jitter;
    gpfit_status status = covariance ? stage_rows(self, points, NULL, count, error) : fail_no_memory(error);
    backend_query query = {.count = count,
                           .points = self->rows.inputs + self->rows.count * self->input_count,
                           .mean = self->rows.target + self->rows.count,
                           .covariance = covariance};
    if (status == GPFIT_OK)
        status = query_posterior(self, self->posterior, query, error);
    if (status == GPFIT_OK) {
        for (size_t k = 0; k < count;
             k++) /* they are conditioned on as noisy results, so are drawn as such */
            covariance[k * count + k] += fitted_noise(self) + self->rows.noise[self->rows.count + k];
        add_correlated(query.mean, covariance, normals, count);
        status = condition(&self->variant, &jitter, self, count, error);
    }
    free(covariance);
    return status;
}
