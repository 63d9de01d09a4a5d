/* The latent posterior at a caller's points, with gradients by the raw inputs. */
#include <stdlib.h>

#include "core/base/options.h"
#include "core/model/query.h"

/* values[count][width] = offset + factor * values, unless NULL. */
static void to_own_scale(const query_points *query, double *values, size_t width, double offset,
                         double factor) {
    for (size_t k = 0; values && k < query->count * width; k++)
        values[k] = offset + factor * values[k];
    query_blank_dropped(query, values, width);
}

static void rescale_results(const gpfit_posterior *wanted, const query_points *query, const encoder *coder) {
    const encoder_target *target = encoder_target_of(coder);
    double spread = target->spread, square = spread * spread;
    size_t raw_count = encoder_raw_count(coder);
    to_own_scale(query, wanted->mean, 1, wanted->one_component ? 0 : target->centre, spread);
    to_own_scale(query, wanted->variance, 1, 0, square);
    to_own_scale(query, wanted->mean_gradient, raw_count, 0, spread);
    to_own_scale(query, wanted->variance_gradient, raw_count, 0, square);
    to_own_scale(query, wanted->covariance, query->count, 0, square);
    to_own_scale(query, wanted->covariance_gradient, query->count * raw_count, 0, square);
}

static gpfit_status answer(const gpfit_posterior *wanted, const query_points *query, gpfit_model *model,
                           gpfit_error *error) {
    const encoder *coder = model->problem->encoder;
    size_t count = query->count, width = encoder_input_count(coder);
    double *gradients =
        zeros_create(wanted->mean_gradient || wanted->variance_gradient ? count : 0, 2 * width);
    if (!gradients)
        return fail_no_memory(error);
    backend_query asked = {.component = wanted->one_component ? (int)wanted->component : ALL_COMPONENTS,
                           .mean = wanted->mean,
                           .variance = wanted->variance,
                           .mean_gradient = wanted->mean_gradient ? gradients : NULL,
                           .variance_gradient = wanted->variance_gradient ? gradients + count * width : NULL,
                           .covariance = wanted->covariance};
    gpfit_status status = query_answer(query, model, asked, error);
    if (!status && asked.mean_gradient)
        status =
            encoder_pull_back(wanted->mean_gradient, coder, query->raw, asked.mean_gradient, count, error);
    if (!status && asked.variance_gradient)
        status = encoder_pull_back(wanted->variance_gradient, coder, query->raw, asked.variance_gradient,
                                   count, error);
    if (!status && wanted->covariance_gradient)
        status = query_covariance_gradient(wanted->covariance_gradient, query, model, error);
    if (!status)
        rescale_results(wanted, query, coder);
    free(gradients);
    return status;
}

gpfit_status gpfit_model_posterior(gpfit_model *model, const gpfit_points *points,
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
