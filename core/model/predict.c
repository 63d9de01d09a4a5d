/* Predictions of new observations, in the target's own units. */
#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/model/query.h"
#include "core/table/table.h"

/* Adds to noise[count] the known variances of the rows that give one, on the modelled scale. */
static gpfit_status add_known_noise(double *noise, const double *means, const query_points *query,
                                    const definition *source, gpfit_error *error) {
    const char *name = source->spec.noise_variance.text;
    size_t column;
    if (!name || !query->table || gpfit_table_find(query->table, name, &column, NULL))
        return GPFIT_OK;
    const encoder_target *target = encoder_target_at(source->encoder, 0);
    for (size_t i = 0; i < query->count; i++) {
        double variance;
        gpfit_status status = table_cell_number(query->table, i, column, &variance, error);
        if (status)
            return status;
        if (variance < 0)
            return fail_at(error, table_place(query->table, i, column), "%s is a %s, but is %g", name,
                           source->spec.noise_is_sd ? "deviation" : "variance", variance);
        variance *= source->spec.noise_is_sd ? variance : 1;
        double unit = target->spread * (target->is_log ? encoder_target_decode(target, means[i]) : 1);
        noise[i] += isnan(variance) ? 0 : variance / (unit * unit);
    }
    return GPFIT_OK;
}

static void store(double *values, size_t i, double value, const query_points *query) {
    if (values)
        values[i] = query->encoded.is_dropped && query->encoded.is_dropped[i] ? NAN : value;
}

static gpfit_status predict(const gpfit_prediction *wanted, const query_points *query, gpfit_model *model,
                            gpfit_error *error) {
    size_t count = query->count;
    double *means = zeros_create(count, 3);
    if (!means)
        return fail_no_memory(error);
    double *variances = means + count, *noise = variances + count;
    bool has_log = false;
    for (size_t i = 0; i < count; i++)
        has_log |= query_target(query, model, i)->is_log;
    bool needs_spread = wanted->sd || wanted->lower || wanted->upper || wanted->sd_latent;
    bool needs_variance =
        needs_spread || has_log || likelihood_is_discrete(model->definition->spec.likelihood);
    posterior_query asked = {
        .component = ALL_COMPONENTS, .mean = means, .variance = needs_variance ? variances : NULL};
    gpfit_status status = query_answer(query, model, asked, error);
    if (!status)
        status = add_known_noise(noise, means, query, model->definition, error);
    gp_values at = model_values(model);
    double z = needs_spread ? gsl_cdf_ugaussian_Qinv((1 - wanted->level) / 2) : 0;
    dataset points = {count, encoder_input_count(model->definition->encoder), query->encoded.inputs,
                      .known_noise = noise};
    for (size_t i = 0; !status && i < count; i++) {
        own_prediction own = predictive_summary(
            &at, query_target(query, model, i),
            (latent_moments){means[i], variances[i], observation_variance(&at, &points, i)}, z);
        store(wanted->mean, i, own.mean, query);
        store(wanted->sd, i, own.sd, query);
        store(wanted->lower, i, own.lower, query);
        store(wanted->upper, i, own.upper, query);
        store(wanted->sd_latent, i, own.sd_latent, query);
    }
    free(means);
    return status;
}

gpfit_status gpfit_model_predict(gpfit_model *model, const gpfit_points *points,
                                 const gpfit_prediction *prediction, const gpfit_options *options,
                                 gpfit_error *error) {
    gpfit_prediction wanted;
    sized_struct_read(&wanted, sizeof wanted, prediction);
    if (wanted.level == 0)
        wanted.level = 0.95;
    if (!(wanted.level > 0 && wanted.level < 1))
        return fail_with(error, GPFIT_BAD_INPUT, "the level must be between 0 and 1, got %g", wanted.level);
    query_points query;
    gpfit_status status = query_read(&query, model, points, false, options, error);
    if (!status)
        status = predict(&wanted, &query, model, error);
    query_release(&query);
    return status;
}
