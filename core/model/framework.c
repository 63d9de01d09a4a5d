/* The calls of gpfit/framework.h. */
#include "gpfit/framework.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/inference/blocks.h"
#include "core/model/query.h"

/* A mixture, or a chosen transform, has no Gaussian posterior in the target's own units. */
static gpfit_status check_plain(const gpfit_model *model, gpfit_error *error) {
    bool is_plain = model_member_count(model) == 1 && !model->choice.chose_family;
    for (size_t output = 0; output < gpfit_model_output_count(model); output++)
        is_plain &= transform_is_plain(&encoder_target_at(model->definition->encoder, output)->scale);
    return is_plain
               ? GPFIT_OK
               : fail_with(error, GPFIT_BAD_INPUT,
                           "this call needs one Gaussian process, and the model mixes several or transforms "
                           "its target; write the kernel, and no transform but log");
}

static gpfit_status open_blocks(point_blocks *blocks, gp_posterior **posterior, const query_points *query,
                                gpfit_model *model, size_t size, gpfit_error *error) {
    if (size == 0 || query->count % size != 0)
        return fail_with(error, GPFIT_BAD_INPUT, "%zu points do not make blocks of %zu", query->count, size);
    *blocks = (point_blocks){query->count / size, size, query->encoded.inputs};
    gpfit_status status = check_plain(model, error);
    return status ? status : model_posterior(model, posterior, error);
}

/* values[count] by each point's spread, and pairs[count][size] by those of both points. That takes results to
 * the target's own units, and gradients by them back. */
static void multiply_by_spreads(double *values, double *pairs, const query_points *query,
                                const gpfit_model *model, size_t size) {
    for (size_t i = 0; i < query->count; i++) {
        double spread = query_target(query, model, i)->spread;
        values[i] *= spread;
        for (size_t j = 0; j < size; j++)
            pairs[i * size + j] *=
                spread *
                (query->encoded.outputs ? query_target(query, model, i - i % size + j)->spread : spread);
    }
}

gpfit_status gpfit_model_block_posterior(gpfit_model *model, const gpfit_points *points, size_t block_size,
                                         double *mean, double *covariance, const gpfit_options *options,
                                         gpfit_error *error) {
    query_points query;
    point_blocks blocks = {0};
    gp_posterior *posterior = NULL;
    gpfit_status status = query_read(&query, model, points, false, options, error);
    if (!status)
        status = open_blocks(&blocks, &posterior, &query, model, block_size, error);
    if (!status)
        status = gp_block_posterior(posterior, blocks, mean, covariance, error);
    if (!status) {
        multiply_by_spreads(mean, covariance, &query, model, block_size);
        for (size_t i = 0; i < query.count; i++)
            mean[i] += query_target(&query, model, i)->centre;
        query_blank_dropped(&query, mean, 1);
        query_blank_dropped(&query, covariance, block_size);
    }
    query_release(&query);
    return status;
}

static gpfit_status pull_to_raw_inputs(double *gradient, const query_points *query, gpfit_model *model,
                                       size_t size, const double *by_mean, const double *by_covariance,
                                       gpfit_error *error) {
    point_blocks blocks = {0};
    gp_posterior *posterior = NULL;
    gpfit_status status = open_blocks(&blocks, &posterior, query, model, size, error);
    if (status || query->count == 0)
        return status;
    const encoder *coder = model->definition->encoder;
    size_t count = query->count;
    double *by_values = zeros_create(count, 1 + size + encoder_input_count(coder));
    if (!by_values)
        return fail_no_memory(error);
    double *by_pairs = by_values + count, *by_inputs = by_pairs + count * size;
    memcpy(by_values, by_mean, count * sizeof(double));
    memcpy(by_pairs, by_covariance, count * size * sizeof(double));
    multiply_by_spreads(by_values, by_pairs, query, model, size);
    status = gp_block_pull_back(posterior, blocks, by_values, by_pairs, by_inputs, error);
    if (!status)
        status = encoder_pull_back(gradient, coder, query->raw, by_inputs, count, 1, error);
    query_blank_dropped(query, gradient, encoder_raw_count(coder));
    free(by_values);
    return status;
}

gpfit_status gpfit_model_block_pull_back(gpfit_model *model, const gpfit_points *points, size_t block_size,
                                         const double *by_mean, const double *by_covariance, double *gradient,
                                         const gpfit_options *options, gpfit_error *error) {
    query_points query;
    gpfit_status status = query_read(&query, model, points, true, options, error);
    if (!status)
        status = pull_to_raw_inputs(gradient, &query, model, block_size, by_mean, by_covariance, error);
    query_release(&query);
    return status;
}

gpfit_status gpfit_model_maximize(gpfit_model *model, double *values, const gpfit_options *options,
                                  gpfit_error *error) {
    if (model->choice.asked)
        return fail_with(error, GPFIT_BAD_INPUT, "a fit has chosen this model; use gpfit_model_refit");
    fit_task task = model_fit_task(model);
    task.counts_copies = true;
    gp_engine *engine;
    gpfit_status status = model_engine(model, &engine, error);
    model_drop_posterior(model); /* so that there is one matrix at a time */
    if (!status)
        status = fit_run(&task, 1, engine, model->definition->program, options, error);
    if (!status)
        status = model_adopt_fit(model, &task, engine, error);
    for (size_t i = 0; !status && i < task.parameters->count; i++)
        if (!task.parameters->items[i].is_absent)
            *values++ = model->fit.values[i];
    fit_result_free(&task.result);
    return status;
}

gpfit_status gpfit_model_evaluate_at(gpfit_model *model, const double *values, double *log_likelihood,
                                     double *gradient, gpfit_error *error) {
    const parameter_set *set = &model->definition->parameters;
    double *all = zeros_create(set->count, 2);
    if (!all)
        return fail_no_memory(error);
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < set->count; i++) {
        all[i] = set->items[i].is_absent ? 0 : *values++;
        if (!isfinite(all[i]) || (all[i] < 0 && !parameter_is_signed(set->items[i].kind)))
            status = fail_with(error, GPFIT_BAD_INPUT, "%s cannot be %g", set->items[i].name, all[i]);
    }
    gp_evaluation evaluation = {.at = {set, all}, .gradient = all + set->count};
    if (!status)
        status = model_evaluate_rows(&evaluation, model, &model->definition->rows.data, error);
    *log_likelihood = evaluation.log_likelihood;
    for (size_t i = 0; i < set->count; i++)
        if (!set->items[i].is_absent)
            *gradient++ = set->items[i].fixed ? 0 : evaluation.gradient[i];
    free(all);
    return status;
}
