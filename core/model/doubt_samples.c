/* Joint draws that allow for the parameters' uncertainty, with the variances that predictions have. */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>

#include "core/model/doubt.h"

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
    if (!added)
        return fail_no_memory(error);
    labels_doubt(
        added, self->member,
        &(dataset){count, self->member->definition->rows.data.input_count, .inputs = self->plain.points},
        NULL, count, NULL);
    for (size_t i = 0; i < count; i++)
        self->plain.variance[i] = sqrt(added[i * functions + self->function].variance);
    scatter_along(self, self->plain.variance);
    free(added);
    return GPFIT_OK;
}

gpfit_status member_draw(double *samples, size_t sample_count, gpfit_model *member, size_t function,
                         const double *points, size_t count, gsl_rng *random, gpfit_error *error) {
    gp_posterior *posterior;
    gpfit_status status = model_posterior(member, &posterior, error);
    if (!status)
        status =
            gp_sample(gp_function(posterior, function), points, count, samples, sample_count, random, error);
    if (status || !member_doubts(member))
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
    if (!status && member_alternatives(member)->count)
        status = scatter_by_alternatives(&self, error);
    if (!status && !member->doubt.draws.count)
        status = scatter_by_coefficients(&self, error);
    if (!status && member->definition->spec.mean_by.text)
        status = scatter_new_labels(&self, error);
    free(moments);
    return status;
}
