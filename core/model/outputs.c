/* A model's targets, one by one. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/model/model.h"
#include "core/signal/rows.h"

enum { MOST_ANCHORS = 64 };

size_t gpfit_model_output_count(const gpfit_model *model) {
    return encoder_output_count(model->definition->encoder);
}

const size_t *gpfit_model_training_outputs(const gpfit_model *model) {
    return model->definition->rows.outputs;
}

bool gpfit_model_output(const gpfit_model *model, size_t index, gpfit_output *output) {
    if (index >= gpfit_model_output_count(model))
        return false;
    const encoded_rows *rows = &model->definition->rows;
    const encoder_target *target = encoder_target_at(model->definition->encoder, index);
    const char *positive =
        gpfit_model_class_count(model) ? NULL : encoder_class(model->definition->encoder, index, 1);
    gpfit_output found = {.name = target->name,
                          .log_target = target->is_log,
                          .positive_class = positive ? positive : "",
                          .transform = TRANSFORM_NAMES[target->scale.kind]};
    double mean = 0, squares = 0;
    for (size_t row = 0; row < rows->data.rows; row++) {
        if (encoded_output(rows, row) != index)
            continue;
        double step = rows->own_target[row] - mean;
        mean += step / (double)++found.rows;
        squares += step * (rows->own_target[row] - mean);
    }
    found.deviation = found.rows > 1 ? sqrt(squares / (double)(found.rows - 1)) : NAN;
    sized_struct_write(output, &found, sizeof found);
    return true;
}

void model_error_units(double units[MOST_OUTPUTS], const gpfit_model *model) {
    gpfit_output output = GPFIT_INIT(gpfit_output);
    for (size_t i = 0; gpfit_model_output(model, i, &output); i++)
        units[i] = gpfit_model_output_count(model) > 1 && output.deviation > 0 ? output.deviation : 1;
}

gpfit_status model_check_output(const gpfit_model *model, size_t output, gpfit_error *error) {
    size_t count = gpfit_model_output_count(model);
    return output < count
               ? GPFIT_OK
               : fail_with(error, GPFIT_BAD_INPUT,
                           "there is no output %zu: the model has %zu, counted from 0", output, count);
}

gpfit_status model_pick_function(const gpfit_model *model, size_t output, size_t *function,
                                 gpfit_error *error) {
    size_t splits = gpfit_model_split_count(model);
    *function = splits ? output : 0;
    if (splits && output >= splits)
        return fail_with(error, GPFIT_BAD_INPUT, "there is no split %zu: the model has %zu, counted from 0",
                         output, splits);
    return splits ? GPFIT_OK : model_check_output(model, output, error);
}

void model_aim_point(const gpfit_model *model, double *point, size_t output) {
    int input = encoder_output_input(model->definition->encoder);
    if (input >= 0)
        point[input] = (double)output;
}

/* Adds up the prior covariance between the outputs at some of the training rows' inputs. */
static gpfit_status add_covariances(double *total, gpfit_model *model, gp_posterior *untrained,
                                    gpfit_error *error) {
    const dataset *data = &model->definition->rows.data;
    size_t count = gpfit_model_output_count(model), width = data->input_count,
           anchors = data->rows < MOST_ANCHORS ? data->rows : MOST_ANCHORS;
    size_t *order = rows_shuffle(data, model->definition->fit.seed);
    double *points = order ? zeros_create(count, width + count) : NULL;
    if (!points) {
        free(order);
        return fail_no_memory(error);
    }
    posterior_query query = {
        .count = count, .points = points, .component = ALL_COMPONENTS, .covariance = points + count * width};
    gpfit_status status = GPFIT_OK;
    for (size_t anchor = 0; !status && anchor < anchors; anchor++) {
        for (size_t o = 0; o < count; o++)
            model_aim_point(
                model,
                memcpy(points + o * width, data->inputs + order[anchor] * width, width * sizeof *points), o);
        status = gp_predict(untrained, &query, error);
        for (size_t k = 0; k < count * count; k++)
            total[k] += query.covariance[k];
    }
    free(order);
    free(points);
    return status;
}

gpfit_status gpfit_model_output_correlations(gpfit_model *model, double *correlations, gpfit_error *error) {
    const definition *source = model->definition;
    size_t count = gpfit_model_output_count(model);
    memset(correlations, 0, count * count * sizeof *correlations);
    dataset silent = dataset_slice(&source->rows.data, 0, 1);

    gp_engine *engine;
    gp_posterior *untrained = NULL;
    gpfit_status status = GPFIT_OK;
    if (count > 1 && !(status = model_engine(model, &engine, error)) &&
        !(status = gp_prior(&untrained, engine, source->program, &silent, model_values(model), error)))
        status = add_covariances(correlations, model, untrained, error);
    gp_posterior_free(untrained);
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < count; b++)
            if (a != b && correlations[a * count + b] != 0)
                correlations[a * count + b] /=
                    sqrt(correlations[a * count + a]) * sqrt(correlations[b * count + b]);
    for (size_t a = 0; a < count; a++)
        correlations[a * count + a] = 1;
    return status;
}
