/* Predictions of new observations, in the target's own units. */
#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/model/query.h"
#include "core/table/table.h"

/* Adds the known variances of the rows that give one, on the modelled scale. */
static gpfit_status add_known_noise(latent_moments *moments, const query_points *query,
                                    const gpfit_model *model, gpfit_error *error) {
    const data_spec *spec = &model->definition->spec;
    for (size_t i = 0; spec->noise_variance.text && query->table && i < query->count; i++) {
        const char *name = data_spec_companion(spec, encoded_output(&query->encoded, i)).text;
        size_t column;
        double variance;
        if (gpfit_table_find(query->table, name, &column, NULL))
            continue;
        gpfit_status status = table_cell_number(query->table, i, column, &variance, error);
        if (status)
            return status;
        if (variance < 0)
            return fail_at(error, table_place(query->table, i, column), "%s is a %s, but is %g", name,
                           spec->noise_is_sd ? "deviation" : "variance", variance);
        variance *= spec->noise_is_sd ? variance : 1;
        const encoder_target *target = query_target(query, model, i);
        double unit = target->spread * (target->is_log ? encoder_target_decode(target, moments[i].mean) : 1);
        moments[i].noise += isnan(variance) ? 0 : variance / (unit * unit);
    }
    return GPFIT_OK;
}

static void store(double *values, size_t i, double value, const query_points *query) {
    if (values)
        values[i] = query->encoded.is_dropped && query->encoded.is_dropped[i] ? NAN : value;
}

static gpfit_status predict(const gpfit_prediction *wanted, const query_points *query, gpfit_model *model,
                            gpfit_error *error) {
    size_t count = query->count, functions = parameters_function_count(&model->definition->parameters),
           classes = gpfit_model_class_count(model);
    if (wanted->probabilities && !classes)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "only a model of several classes has probabilities; read the mean");
    latent_moments *moments = calloc(count * functions + 1, sizeof *moments);
    if (!moments)
        return fail_no_memory(error);
    bool needs_spread = wanted->sd || wanted->lower || wanted->upper || wanted->sd_latent;
    bool needs_variance = needs_spread || family_is_discrete(model->definition->spec.likelihood);
    for (size_t i = 0; i < count; i++)
        needs_variance |= query_target(query, model, i)->is_log;
    gp_posterior *posterior;
    dataset points = {count, encoder_input_count(model->definition->encoder),
                      .inputs = query->encoded.inputs};
    gpfit_status status = GPFIT_OK;
    if (count > 0 && !(status = model_posterior(model, &posterior, error)) &&
        !(status = gp_predict_rows(posterior, &points, needs_variance, moments, error)))
        status = add_known_noise(moments, query, model, error);
    gp_values at = model_values(model);
    double z = needs_spread ? gsl_cdf_ugaussian_Qinv((1 - wanted->level) / 2) : 0;
    for (size_t i = 0; !status && i < count; i++) {
        own_prediction own =
            predictive_summary(&at, query_target(query, model, i), moments + i * functions, z);
        if (wanted->probabilities)
            predictive_classes(wanted->probabilities + i * classes, &at, moments + i * functions);
        store(wanted->mean, i, own.mean, query);
        store(wanted->sd, i, own.sd, query);
        store(wanted->lower, i, own.lower, query);
        store(wanted->upper, i, own.upper, query);
        store(wanted->sd_latent, i, own.sd_latent, query);
    }
    query_blank_dropped(query, wanted->probabilities, classes);
    free(moments);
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
