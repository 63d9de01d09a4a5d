#include "core/optimizer/surrogate.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/domain.h"
#include "core/optimizer/warped_fit.h"

/* Of a cost. It lets a point be assumed twice even if the user has fixed the noise at 0. */
static const double ASSUMED_NOISE = 1e-9;
static const double RAREST = 1e-3; /* a chance or a rate that stands for 0, which has no latent value */

struct surrogate {
    const search_space *space;
    gp_engine *engine;
    warped_fit fit;
    size_t revision, input_count, raw_count;
    double sign, asked_step;
    double unit;           /* cost = unit * y, for the back end's y: the sign, over y's deviation */
    double *choice_values; /* for each raw column that is a choice, in turn: the raw value of each */
    gp_posterior *posterior;

    /* Until the next assumption, one of: the posterior through a draw; the covariance with a reference. */
    gp_posterior *drawn;
    gp_references *reference;
    double reference_variance;
};

static const encoder *encoder_of(const surrogate *self) {
    return self->fit.definition->encoder;
}

static const space_setting STEP; /* stands for the raw column that is no setting */

static const space_setting *setting_of_raw(const surrogate *self, size_t raw) {
    size_t index = (size_t)encoder_raw_at(encoder_of(self), raw)->setting;
    return index < self->space->setting_count ? &self->space->settings[index] : &STEP;
}

static bool is_latent(const surrogate *self) {
    return family_is_discrete(self->fit.definition->spec.likelihood);
}

static bool is_classifier(const surrogate *self) {
    return family_bounds_probability(self->fit.definition->spec.likelihood);
}

static size_t label_count(const space_setting *setting) {
    return setting->choice_count + setting->former_count;
}

static bool list_choice_values(surrogate *self) {
    size_t count = 0;
    for (size_t r = 0; r < self->raw_count; r++)
        count += label_count(setting_of_raw(self, r));
    double *value = self->choice_values = calloc(count + 1, sizeof *value);
    for (size_t r = 0; value && r < self->raw_count; r++) {
        for (size_t k = 0; k < label_count(setting_of_raw(self, r)); k++) {
            const char *label = setting_label(setting_of_raw(self, r), (double)k);
            *value++ = label ? encoder_raw_value(encoder_of(self), r, label) : NAN;
        }
    }
    return self->choice_values;
}

static gpfit_status encode(const surrogate *self, double *inputs, double *raw, const double *points,
                           size_t count, gpfit_error *error) {
    const double *choice_values = self->choice_values;
    for (size_t r = 0; r < self->raw_count; r++) {
        const space_setting *setting = setting_of_raw(self, r);
        for (size_t k = 0; k < count; k++) {
            double value =
                setting == &STEP
                    ? self->asked_step
                    : setting_modelled(
                          setting,
                          points[k * self->space->setting_count + (size_t)(setting - self->space->settings)]);
            if (setting->choices)
                value = value < (double)label_count(setting) ? choice_values[(size_t)value] : NAN;
            raw[k * self->raw_count + r] = value;
        }
        choice_values += label_count(setting);
    }
    return encoder_encode_points(inputs, encoder_of(self), raw, count, error);
}

/* Rows to condition on, at points[count], with targets of 0. Free their storage whatever the status. */
static gpfit_status assumed_rows(dataset *rows, double **target, const surrogate *self, const double *points,
                                 size_t count, gpfit_error *error) {
    *rows = (dataset){.storage = zeros_create(count, self->input_count + self->raw_count + 2)};
    if (!rows->storage)
        return fail_no_memory(error);
    double *noise = rows->storage, *inputs = noise + 2 * count;
    *target = noise + count;
    *rows =
        (dataset){count, self->input_count, inputs, *target, noise, self->fit.data.units, .storage = noise};
    for (size_t k = 0; k < count; k++)
        noise[k] = ASSUMED_NOISE / (self->unit * self->unit);
    return encode(self, inputs, inputs + count * self->input_count, points, count, error);
}

static gpfit_status adopt_fit(surrogate *self, gpfit_error *error) {
    const encoder_target *target = encoder_target_at(encoder_of(self), 0);
    self->unit = is_latent(self) ? self->sign : self->sign * target->spread / target->deviation;
    self->input_count = encoder_input_count(encoder_of(self));
    self->raw_count = encoder_raw_count(encoder_of(self));
    gp_values at = {&self->fit.definition->parameters, self->fit.values, self->fit.jitter};
    return list_choice_values(self) ? gp_condition(&self->posterior, self->engine,
                                                   self->fit.definition->program, &self->fit.data, at, error)
                                    : fail_no_memory(error);
}

gpfit_status surrogate_fit(surrogate **fitted, gpfit_optimizer *owner, const surrogate_data *data,
                           gpfit_error *error) {
    surrogate *self = *fitted = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(error);
    *self = (surrogate){
        .space = &owner->spec.space, .revision = data->revision, .sign = data->sign, .asked_step = 1};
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
    gp_posterior_free(self->drawn);
    gp_references_free(self->reference);
    self->drawn = NULL;
    self->reference = NULL;
}

void surrogate_free(surrogate *self) {
    if (!self)
        return;
    drop_variant(self);
    gp_posterior_free(self->posterior);
    warped_fit_release(&self->fit);
    free(self->choice_values);
    free(self);
}

void surrogate_keep_fit(surrogate *self, warm_start *warm) {
    free(warm->values);
    *warm = (warm_start){self->fit.values, self->fit.definition->parameters.count, self->fit.level,
                         self->revision};
    self->fit.values = NULL;
}

warm_start surrogate_warm_start(const surrogate *self) {
    return (warm_start){self->fit.values, self->fit.definition->parameters.count, self->fit.level,
                        self->revision};
}

void surrogate_ask_at(surrogate *self, double step) {
    self->asked_step = step;
}

double surrogate_evidence(const surrogate *self) {
    return self->fit.score;
}

gpfit_status surrogate_held_out(surrogate *self, double *scores, gpfit_error *error) {
    double *precision = zeros_create(1, self->fit.data.rows);
    gpfit_status status =
        precision ? gp_weights(self->posterior, scores, precision, error) : fail_no_memory(error);
    for (size_t i = 0; status == GPFIT_OK && i < self->fit.data.rows; i++)
        scores[i] *= self->sign / sqrt(precision[i]);
    free(precision);
    return status;
}

double surrogate_cost(const surrogate *self, double value) {
    if (is_latent(self))
        return self->unit * log(fmax(value, RAREST) / (is_classifier(self) ? fmax(1 - value, RAREST) : 1));
    double warped = self->sign * warp_apply(&self->fit.bend, self->sign * value);
    return self->unit * encoder_target_encode(encoder_target_at(encoder_of(self), 0), warped);
}

double surrogate_value(const surrogate *self, double cost) {
    if (is_latent(self))
        return family_unlink(self->fit.definition->spec.likelihood, cost / self->unit);
    double warped = encoder_target_decode(encoder_target_at(encoder_of(self), 0), cost / self->unit);
    return self->sign * warp_invert(&self->fit.bend, self->sign * warped);
}

/* A class or a count says about as much of its latent value as one over its variance. */
double surrogate_noise(const surrogate *self) {
    const dataset *rows = &self->fit.data;
    double mean = 0;
    for (size_t i = 0; i < rows->rows; i++)
        mean += (is_latent(self) ? rows->target[i]
                                 : observation_variance(gp_values_of(self->posterior), rows, i)) /
                (double)rows->rows;
    if (is_latent(self))
        return 1 / fmax(is_classifier(self) ? mean * (1 - mean) : mean, RAREST);
    return mean * self->unit * self->unit;
}

bool surrogate_is_smooth(const surrogate *self, size_t setting) {
    for (size_t r = 0; r < self->raw_count; r++)
        if (setting_of_raw(self, r) == &self->space->settings[setting])
            return encoder_raw_at(encoder_of(self), r)->is_smooth;
    return false;
}

/* var(f(x) - f(r)) = var(x) + var(r) - 2 cov(x, r). scratch[count * (1 + input_count)] */
static gpfit_status subtract_reference(const surrogate *self, const posterior_query *query, double *scratch,
                                       gpfit_error *error) {
    double *gradient = query->variance_gradient ? scratch + query->count : NULL;
    gpfit_status status =
        gp_cross_covariance(self->reference, query->points, query->count, scratch, gradient, error);
    for (size_t k = 0; status == GPFIT_OK && k < query->count; k++)
        query->variance[k] += self->reference_variance - 2 * scratch[k];
    for (size_t i = 0; status == GPFIT_OK && gradient && i < query->count * self->input_count; i++)
        query->variance_gradient[i] -= 2 * gradient[i];
    return status;
}

/* scratch[count * raw_count] */
static gpfit_status pull_back(const surrogate *self, double *gradient, const double *input_gradient,
                              double factor, const double *raw, size_t count, double *scratch,
                              gpfit_error *error) {
    size_t width = self->space->setting_count;
    gpfit_status status = encoder_pull_back(scratch, encoder_of(self), raw, input_gradient, count, 1, error);
    memset(gradient, 0, count * width * sizeof *gradient);
    for (size_t r = 0; status == GPFIT_OK && r < self->raw_count; r++)
        for (size_t k = 0; k < count && setting_of_raw(self, r) != &STEP; k++)
            gradient[k * width + (size_t)(setting_of_raw(self, r) - self->space->settings)] =
                factor * scratch[k * self->raw_count + r];
    return status;
}

gpfit_status surrogate_predict(surrogate *self, const double *points, size_t count,
                               const predicted_cost *predicted, gpfit_error *error) {
    size_t cells = count * self->input_count, raw_cells = count * self->raw_count;
    double *inputs = malloc((4 * cells + 2 * raw_cells + count + 1) * sizeof *inputs),
           square = self->unit * self->unit;
    if (!inputs)
        return fail_no_memory(error);
    double *raw = inputs + 3 * cells, *scratch = raw + raw_cells;
    bool slopes = predicted->mean_gradient;
    posterior_query query = {.count = count,
                             .points = inputs,
                             .component = ALL_COMPONENTS,
                             .mean = predicted->mean,
                             .variance = predicted->variance,
                             .mean_gradient = slopes ? inputs + cells : NULL,
                             .variance_gradient = predicted->variance_gradient ? inputs + 2 * cells : NULL};
    gpfit_status status = encode(self, inputs, raw, points, count, error);
    if (status == GPFIT_OK)
        status = gp_predict(self->drawn ? self->drawn : self->posterior, &query, error);
    if (status == GPFIT_OK && self->reference && query.variance)
        status = subtract_reference(self, &query, scratch, error);
    if (status == GPFIT_OK && slopes)
        status = pull_back(self, predicted->mean_gradient, query.mean_gradient, self->unit, raw, count,
                           scratch, error);
    if (status == GPFIT_OK && predicted->variance_gradient)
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
    dataset added;
    double *target;
    gpfit_status status = assumed_rows(&added, &target, self, points, count, error);
    for (size_t k = 0; status == GPFIT_OK && k < count; k++)
        target[k] = is_latent(self) ? round(surrogate_value(self, costs[k])) : costs[k] / self->unit;
    added.known_noise = is_latent(self) ? NULL : added.known_noise;
    if (status == GPFIT_OK)
        status = gp_extend(self->posterior, &added, error);
    free(added.storage);
    return status;
}

gpfit_status surrogate_compare_with(surrogate *self, const double *reference, gpfit_error *error) {
    drop_variant(self);
    double *solved = zeros_create(gp_rows(self->posterior)->rows + self->input_count + self->raw_count, 1);
    if (!solved)
        return fail_no_memory(error);
    double *inputs = solved + gp_rows(self->posterior)->rows;
    posterior_query query = {1, inputs, ALL_COMPONENTS, .variance = &self->reference_variance,
                             .solved = solved};
    gpfit_status status = encode(self, inputs, inputs + self->input_count, reference, 1, error);
    if (status == GPFIT_OK && (status = gp_predict(self->posterior, &query, error)) == GPFIT_OK)
        status = gp_references_create(&self->reference, self->posterior, inputs, 1, solved, error);
    free(solved);
    return status;
}

gpfit_status surrogate_draw(surrogate *self, const double *points, size_t count, gsl_rng *random,
                            gpfit_error *error) {
    drop_variant(self);
    const gp_values *at = gp_values_of(self->posterior);
    dataset added, all = {0};
    double *target;
    gpfit_status status = assumed_rows(&added, &target, self, points, count, error);
    if (status == GPFIT_OK)
        status = gp_sample(self->posterior, added.inputs, count, target, 1, random, error);
    for (size_t k = 0; status == GPFIT_OK && k < count; k++) /* they are taken for noisy results */
        target[k] += gsl_ran_gaussian_ziggurat(random, sqrt(observation_variance(at, &added, k)));
    if (status == GPFIT_OK)
        status =
            dataset_copy(&all, gp_rows(self->posterior), &added, NULL, count)
                ? gp_condition(&self->drawn, self->engine, self->fit.definition->program, &all, *at, error)
                : fail_no_memory(error);
    free(added.storage);
    free(all.storage);
    return status;
}
