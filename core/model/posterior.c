/* The latent posterior at a caller's points, with gradients by the raw inputs, and draws from it. */
#include <math.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/base/random.h"
#include "core/model/doubt.h"
#include "core/model/query.h"

/* Scales values[count][width], unless NULL, by a power of each point's spread, and with `shifts` adds its
 * centre. */
static void to_own_scale(const query_points *query, const gpfit_model *model, double *values, size_t width,
                         int power, bool shifts) {
    for (size_t i = 0; values && i < query->count; i++) {
        const encoder_target *target = query_target(query, model, i);
        double factor = power == 2 ? target->spread * target->spread : target->spread;
        for (size_t k = i * width; k < (i + 1) * width; k++)
            values[k] = (shifts ? target->centre : 0) + factor * values[k];
    }
    query_blank_dropped(query, values, width);
}

/* values[count][count][width], unless NULL, by the spreads of both points. */
static void pairs_to_own_scale(const query_points *query, const gpfit_model *model, double *values,
                               size_t width) {
    size_t count = query->count;
    for (size_t i = 0; values && i < count; i++)
        for (size_t j = 0; j < count; j++) {
            double factor = query_target(query, model, i)->spread * query_target(query, model, j)->spread;
            for (size_t k = 0; k < width; k++)
                values[(i * count + j) * width + k] *= factor;
        }
    query_blank_dropped(query, values, count * width);
}

static void rescale_results(const gpfit_posterior *wanted, const query_points *query,
                            const gpfit_model *model) {
    size_t raw_count = encoder_raw_count(model->definition->encoder);
    to_own_scale(query, model, wanted->mean, 1, 1, !wanted->one_component);
    to_own_scale(query, model, wanted->offset, 1, 1, true);
    to_own_scale(query, model, wanted->variance, 1, 2, false);
    to_own_scale(query, model, wanted->mean_gradient, raw_count, 1, false);
    to_own_scale(query, model, wanted->variance_gradient, raw_count, 2, false);
    pairs_to_own_scale(query, model, wanted->covariance, 1);
    pairs_to_own_scale(query, model, wanted->covariance_gradient, raw_count);
}

/* gradient[count][count][raw inputs], given the query's `solved`. */
static gpfit_status differentiate_covariance(double *gradient, const query_points *query, gpfit_model *model,
                                             const double *solved, gpfit_error *error) {
    const encoder *coder = model->definition->encoder;
    size_t count = query->count;
    gp_references *references = NULL;
    double *by_inputs = zeros_create(count, count * encoder_input_count(coder));
    gpfit_status status =
        by_inputs ? gp_references_create(
                        &references,
                        gp_function(model->posterior, gpfit_model_class_count(model) ? query->output : 0),
                        query->encoded.inputs, count, solved, error)
                  : fail_no_memory(error);
    if (!status)
        status = gp_cross_covariance(references, query->encoded.inputs, count, NULL, by_inputs, error);
    if (!status)
        status = encoder_pull_back(gradient, coder, query->raw, by_inputs, count, count, error);
    gp_references_free(references);
    free(by_inputs);
    return status;
}

static gpfit_status answer(const gpfit_posterior *wanted, const query_points *query, gpfit_model *model,
                           gpfit_error *error) {
    const encoder *coder = model->definition->encoder;
    size_t count = query->count, width = encoder_input_count(coder);
    bool differentiates = wanted->mean_gradient || wanted->variance_gradient || wanted->covariance_gradient;
    double *gradients =
        zeros_create(differentiates ? count : 0,
                     2 * width + (wanted->covariance_gradient ? model->definition->rows.data.rows : 0));
    if (!gradients)
        return fail_no_memory(error);
    posterior_query asked = {.component = wanted->one_component ? (int)wanted->component : ALL_COMPONENTS,
                             .mean = wanted->mean,
                             .variance = wanted->variance,
                             .mean_gradient = wanted->mean_gradient ? gradients : NULL,
                             .variance_gradient =
                                 wanted->variance_gradient ? gradients + count * width : NULL,
                             .covariance = wanted->covariance,
                             .solved = wanted->covariance_gradient ? gradients + 2 * count * width : NULL};
    gpfit_status status = query_answer(query, model, asked, error);
    if (!status && asked.mean_gradient)
        status =
            encoder_pull_back(wanted->mean_gradient, coder, query->raw, asked.mean_gradient, count, 1, error);
    if (!status && asked.variance_gradient)
        status = encoder_pull_back(wanted->variance_gradient, coder, query->raw, asked.variance_gradient,
                                   count, 1, error);
    if (!status && asked.solved && count > 0)
        status = differentiate_covariance(wanted->covariance_gradient, query, model, asked.solved, error);
    gp_values at = model_values(model);
    dataset points = {count, width, .inputs = query->encoded.inputs};
    for (size_t i = 0; wanted->offset && i < count; i++)
        wanted->offset[i] = observation_mean(&at, &points, i);
    if (!status)
        rescale_results(wanted, query, model);
    free(gradients);
    return status;
}

gpfit_status member_posterior(gpfit_model *model, const gpfit_points *points,
                              const gpfit_posterior *posterior, const gpfit_options *options,
                              gpfit_error *error) {
    gpfit_posterior wanted;
    sized_struct_read(&wanted, sizeof wanted, posterior);
    size_t components = gpfit_model_component_count(model);
    if (wanted.one_component && wanted.component >= components)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "there is no component %zu: the kernel has %zu, counted from 0", wanted.component,
                         components);
    if (wanted.one_component && wanted.covariance_gradient)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "covariance_gradient is for the whole kernel, not one component");
    bool with_raw = wanted.mean_gradient || wanted.variance_gradient || wanted.covariance_gradient;
    query_points query;
    gpfit_status status = query_read(&query, model, points, with_raw, options, error);
    if (!status)
        status = answer(&wanted, &query, model, error);
    query_release(&query);
    return status;
}

static gpfit_status sample_target(double *samples, size_t sample_count, const query_points *query,
                                  gpfit_model *model, gsl_rng *random, gpfit_error *error) {
    gpfit_status status =
        member_draw_rows(samples, sample_count, model, 0, &query->encoded, query->count, random, error);
    for (size_t i = 0; !status && i < sample_count * query->count; i++)
        samples[i] = encoder_target_decode(query_target(query, model, i % query->count),
                                           family_unlink(model->definition->spec.likelihood, samples[i]));
    return status;
}

/* Each point's class has the product of its choices' probabilities. */
static gpfit_status sample_classes(double *samples, size_t sample_count, const query_points *query,
                                   gpfit_model *model, gsl_rng *random, gpfit_error *error) {
    const class_splits *splits = &model->definition->parameters.observation.splits;
    size_t count = query->count;
    for (size_t i = 0; i < count; i++)
        if ((query->outputs ? query->outputs[i] : query->output) >= splits->classes)
            return fail_with(error, GPFIT_BAD_INPUT,
                             "there is no class %zu: the model has %zu, counted from 0",
                             query->outputs ? query->outputs[i] : query->output, splits->classes);
    double *odds = zeros_create(sample_count, count);
    gpfit_status status = odds ? GPFIT_OK : fail_no_memory(error);
    for (size_t split = 0; !status && split + 1 < splits->classes; split++) {
        status = member_draw_rows(odds, sample_count, model, split, &query->encoded, count, random, error);
        for (size_t i = 0; i < sample_count * count; i++) {
            int side = splits_side(splits, split, query->outputs ? query->outputs[i % count] : query->output);
            samples[i] = (split ? samples[i] : 1) / (side ? 1 + exp(-side * odds[i]) : 1);
        }
    }
    free(odds);
    return status;
}

gpfit_status member_sample(gpfit_model *model, const gpfit_points *points, size_t sample_count, uint64_t seed,
                           double *samples, const gpfit_options *options, gpfit_error *error) {
    query_points query;
    gpfit_status status = query_read(&query, model, points, false, options, error);
    size_t count = query.count;
    if (!status && count > 0)
        status = (gpfit_model_class_count(model) ? sample_classes : sample_target)(
            samples, sample_count, &query, model, random_stream(seed, 0), error);
    for (size_t i = 0; !status && i < sample_count; i++)
        query_blank_dropped(&query, samples + i * count, 1);
    query_release(&query);
    return status;
}
