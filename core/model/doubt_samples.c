/* Joint draws that allow for the uncertainty of the parameters and of gaps, with the variances that
 * predictions have. */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>

#include "core/definition/gaps.h"
#include "core/model/doubt.h"
#include "core/model/moments.h"

typedef struct {
    gpfit_model *member;
    size_t function, sample_count;
    double *samples;
    posterior_query plain;
    gsl_rng *random;
} sampling;

/* Each sample takes the mean and the deviations of one alternative. A sigma point's shift has no sign of its
 * own. */
static gpfit_status scatter_by_alternatives(const sampling *self, gpfit_error *error) {
    const value_sets *sets = member_alternatives(self->member);
    size_t count = self->plain.count, *owners = calloc(self->sample_count + 1, sizeof *owners);
    posterior_query own = {count, self->plain.points, ALL_COMPONENTS, .mean = zeros_create(2, count)};
    own.variance = own.mean + count;
    gpfit_status status = owners && own.mean ? GPFIT_OK : fail_no_memory(error);
    for (size_t s = 0; !status && s < self->sample_count; s++)
        owners[s] = gsl_rng_uniform_int(self->random, sets->count);
    double factor = member_inflation(self->member);
    for (size_t k = 0, held = GPFIT_NONE; k < sets->count; k++)
        for (size_t s = 0; !status && s < self->sample_count; s++) {
            gp_posterior *shadow;
            if (owners[s] != k)
                continue;
            if (held != k && !(status = member_shadow(&shadow, self->member, sets, held = k, error)))
                status = gp_predict(gp_function(shadow, self->function), &own, error);
            double sign = self->member->doubt.draws.count || gsl_rng_uniform(self->random) < 0.5 ? 1 : -1;
            for (size_t i = 0; i < count; i++) {
                double *value = &self->samples[s * count + i], mean = self->plain.mean[i],
                       variance = self->plain.variance[i];
                *value = mean + sign * (own.mean[i] - mean) +
                         (*value - mean) * (variance > 0 ? sqrt(factor * own.variance[i] / variance) : 1);
            }
        }
    free(owners);
    free(own.mean);
    return status;
}

static void scatter_along(const sampling *self, const double *swing) {
    for (size_t s = 0; s < self->sample_count; s++) {
        double normal = gsl_ran_gaussian_ziggurat(self->random, 1);
        for (size_t i = 0; i < self->plain.count; i++)
            self->samples[s * self->plain.count + i] += normal * swing[i];
    }
}

static gpfit_status scatter_by_coefficients(const sampling *self, gpfit_error *error) {
    gp_coefficients *coefficients;
    gpfit_status status = member_coefficients(&coefficients, self->member, self->function, error);
    if (status || !coefficients)
        return status;
    size_t count = self->plain.count, directions = gp_coefficients_count(coefficients);
    double *swings = zeros_create(directions, count);
    status = swings ? gp_coefficients_swing(swings, coefficients, self->plain.points, count, self->plain.mean,
                                            error)
                    : fail_no_memory(error);
    for (size_t j = 0; !status && j < directions; j++)
        scatter_along(self, swings + j * count);
    free(swings);
    return status;
}

/* New labels are not told apart, so they move as one. */
static gpfit_status scatter_new_labels(const sampling *self, gpfit_error *error) {
    size_t count = self->plain.count, functions = model_function_count(self->member);
    latent_moments *added = calloc(count, functions * sizeof *added);
    double *swing = zeros_create(count, 1);
    if (!added || !swing) {
        free(added);
        free(swing);
        return fail_no_memory(error);
    }
    labels_doubt(
        added, self->member,
        &(dataset){count, self->member->definition->rows.data.input_count, .inputs = self->plain.points},
        NULL, count, NULL);
    for (size_t i = 0; i < count; i++)
        swing[i] = sqrt(added[i * functions + self->function].variance);
    scatter_along(self, swing);
    free(swing);
    free(added);
    return GPFIT_OK;
}

/* Each row's gaps are its own, so what they add is independent of the other rows'. */
static gpfit_status scatter_by_gaps(const sampling *self, const encoded_rows *rows, gpfit_error *error) {
    gpfit_model *member = self->member;
    size_t count = self->plain.count;
    for (size_t i = 0; i < count; i++) {
        if (!row_has_gap(rows, i, member->definition->rows.data.input_count))
            continue;
        latent_moments each[MOST_FUNCTIONS], *wanted = each + self->function;
        gpfit_status status = member_average_over_gaps(each, member, member->posterior, rows, i, error);
        if (status)
            return status;
        double variance = self->plain.variance[i], added = sqrt(fmax(wanted->variance - variance, 0)),
               kept = wanted->variance < variance ? sqrt(wanted->variance / variance) : 1;
        for (size_t at = i; at < self->sample_count * count; at += count)
            self->samples[at] = wanted->mean + kept * (self->samples[at] - self->plain.mean[i]) +
                                gsl_ran_gaussian_ziggurat(self->random, added);
    }
    return GPFIT_OK;
}

static gpfit_status scatter_by_parameters(const sampling *self, gpfit_error *error) {
    const gpfit_model *member = self->member;
    gpfit_status status =
        member_alternatives(member)->count ? scatter_by_alternatives(self, error) : GPFIT_OK;
    if (!status && !member->doubt.draws.count)
        status = scatter_by_coefficients(self, error);
    return status || !member->definition->spec.mean_by.text ? status : scatter_new_labels(self, error);
}

gpfit_status member_draw_rows(double *samples, size_t sample_count, gpfit_model *member, size_t function,
                              const encoded_rows *rows, size_t count, gsl_rng *random, gpfit_error *error) {
    const double *points = rows->inputs;
    gp_posterior *posterior;
    gpfit_status status = model_posterior(member, &posterior, error);
    if (!status)
        status =
            gp_sample(gp_function(posterior, function), points, count, samples, sample_count, random, error);
    if (status || (!member_doubts(member) && !rows->is_gap))
        return status;
    double *moments = zeros_create(2, count);
    sampling self = {member,
                     function,
                     sample_count,
                     samples,
                     {count, points, ALL_COMPONENTS, moments, .variance = moments + count},
                     random};
    status =
        moments ? gp_predict(gp_function(posterior, function), &self.plain, error) : fail_no_memory(error);
    if (!status && member_doubts(member))
        status = scatter_by_parameters(&self, error);
    if (!status)
        status = scatter_by_gaps(&self, rows, error);
    free(moments);
    return status;
}
