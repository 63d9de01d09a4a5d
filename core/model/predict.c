/* Predictions of new observations, in the target's own units. */
#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/model/forecast.h"
#include "core/model/moments.h"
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
        double unit =
            target->spread / transform_slope(&target->scale, encoder_target_decode(target, moments[i].mean));
        moments[i].noise += isnan(variance) ? 0 : variance / (unit * unit);
    }
    return GPFIT_OK;
}

static void store(double *values, size_t i, double value, const query_points *query) {
    if (values)
        values[i] = query->encoded.is_dropped && query->encoded.is_dropped[i] ? NAN : value;
}

static bool needs_spread(const gpfit_prediction *wanted) {
    return wanted->sd || wanted->lower || wanted->upper || wanted->sd_latent;
}

static gpfit_status ask_member(latent_moments *moments, gpfit_model *member, const query_points *query,
                               const gpfit_prediction *wanted, gpfit_error *error) {
    const definition *source = member->definition;
    bool means_alone = !needs_spread(wanted) && !family_is_discrete(source->spec.likelihood);
    for (size_t o = 0; o < encoder_output_count(source->encoder); o++) {
        const transform *scale = &encoder_target_at(source->encoder, o)->scale;
        means_alone &= scale->kind == TRANSFORM_NONE && transform_is_plain(scale);
    }
    gp_posterior *posterior;
    gpfit_status status = model_posterior(member, &posterior, error);
    dataset points = {query->count, encoder_input_count(source->encoder), .inputs = query->encoded.inputs};
    if (!status)
        status = member_moments(moments, member, posterior, &points, &query->encoded, means_alone, error);
    return status ? status : add_known_noise(moments, query, member, error);
}

/* `query` is `points` as the first member reads them. */
static gpfit_status predict(const gpfit_prediction *wanted, const gpfit_points *points,
                            const query_points *query, gpfit_model *model, gpfit_error *error) {
    size_t count = query->count, classes = gpfit_model_class_count(model);
    if (wanted->probabilities && !classes)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "only a model of several classes has probabilities; read the mean");
    latent_moments *moments = moments_create(model, count);
    gpfit_status status = !moments ? fail_no_memory(error)
                          : count  ? ask_member(moments, model, query, wanted, error)
                                   : GPFIT_OK;
    for (size_t k = 1; !status && count && k < model_member_count(model); k++) {
        query_points own;
        if (!(status = query_read(&own, model_member(model, k), points, false, NULL, error)))
            status =
                ask_member(moments_of(moments, model, k, count), model_member(model, k), &own, wanted, error);
        query_release(&own);
    }
    double z = needs_spread(wanted) ? gsl_cdf_ugaussian_Qinv((1 - wanted->level) / 2) : 0;
    for (size_t i = 0; !status && i < count; i++) {
        forecast expected = forecast_of(model, encoded_output(&query->encoded, i), moments, i, count);
        own_prediction own = forecast_summary(expected, z);
        if (wanted->probabilities)
            forecast_classes(wanted->probabilities + i * classes, expected);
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
        status = predict(&wanted, points, &query, model, error);
    query_release(&query);
    return status;
}
