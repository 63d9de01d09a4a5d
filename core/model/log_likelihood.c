/* The likelihood at other values, or of other targets, for samplers and optimizers outside the library. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/model/model.h"

static gpfit_status read_values(double *values, const gpfit_model *model, const char *const *names,
                                const double *own_values, size_t count, gpfit_error *error) {
    const parameter_set *set = &model->definition->parameters;
    memcpy(values, model->fit.values, set->count * sizeof *values);
    for (size_t k = 0; k < count; k++) {
        int index = parameters_find(set, names[k]);
        if (index < 0 || set->items[index].is_absent)
            return fail_with(error, GPFIT_BAD_INPUT, "this model has no parameter '%s'", names[k]);
        const parameter *item = &set->items[index];
        values[index] = (own_values[k] - item->offset) / item->unit;
        if (!parameter_is_possible(item, values[index]))
            return fail_with(error, GPFIT_BAD_INPUT, "%s cannot be %g", names[k], own_values[k]);
    }
    return GPFIT_OK;
}

static bool is_outcome(const definition *source, size_t row, double own) {
    const dataset *data = &source->rows.data;
    if (source->spec.likelihood->support == SUPPORT_REALS)
        return true;
    double most = source->spec.likelihood->support == SUPPORT_CLASSES ? (double)dataset_function_count(data)
                  : data->trials                                      ? data->trials[row]
                                                                      : INFINITY;
    return own >= 0 && own <= most && own == floor(own);
}

/* storage[2][rows]. A known variance is in own units, so under a transform it moves with its target. */
static gpfit_status read_targets(dataset *data, double *storage, const definition *source,
                                 const double *targets, gpfit_error *error) {
    double *noise = storage + data->rows;
    for (size_t row = 0; row < data->rows; row++) {
        const encoder_target *target = definition_row_target(source, row);
        storage[row] = encoder_target_encode(target, targets[row] / (data->trials ? data->trials[row] : 1));
        if (!isfinite(storage[row]) || !is_outcome(source, row, targets[row]))
            return fail_with(error, GPFIT_BAD_INPUT, "target %zu cannot be %g in this model", row + 1,
                             targets[row]);
        if (data->known_noise)
            noise[row] = data->known_noise[row] *
                         pow(transform_slope(&target->scale, targets[row]) /
                                 transform_slope(&target->scale, source->rows.own_target[row]),
                             2);
    }
    data->target = storage;
    data->known_noise = data->known_noise ? noise : NULL;
    return GPFIT_OK;
}

gpfit_status model_evaluate_rows(gp_evaluation *evaluation, gpfit_model *model, const dataset *data,
                                 gpfit_error *error) {
    gp_engine *engine;
    gp_batch *batch = NULL;
    gpfit_status status = model_engine(model, &engine, error);
    if (!status)
        status = gp_batch_create(&batch, engine, model->definition->program, data, 1, error);
    while (!status && !(status = gp_evaluate(batch, evaluation, 1, NULL, error)) && !evaluation->factored) {
        evaluation->at.jitter = observation_next_jitter(evaluation->at.jitter, evaluation->mean_diagonal);
        if (evaluation->at.jitter == 0)
            status = gp_fail_to_factor("these values", error);
    }
    gp_batch_free(batch);
    return status;
}

gpfit_status gpfit_model_log_likelihood(gpfit_model *model, const char *const *names,
                                        const double *own_values, size_t count, const double *targets,
                                        size_t target_count, double *log_likelihood, double *gradient,
                                        gpfit_error *error) {
    const definition *source = model->definition;
    const parameter_set *set = &source->parameters;
    dataset data = source->rows.data;
    if (targets && target_count != data.rows)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "the model has %zu training rows, but %zu targets were given", data.rows,
                         target_count);
    double *values = zeros_create(2, set->count + (targets ? data.rows : 0));
    if (!values)
        return fail_no_memory(error);
    data.inference.anchor = model->fit.values; /* so that any neighbours stay, and the likelihood is smooth */
    gp_evaluation evaluation = {.at = {set, values}, .gradient = gradient ? values + set->count : NULL};
    gpfit_status status = read_values(values, model, names, own_values, count, error);
    if (!status && targets)
        status = read_targets(&data, values + 2 * set->count, source, targets, error);
    if (!status && !(status = model_evaluate_rows(&evaluation, model, &data, error)))
        *log_likelihood = evaluation.log_likelihood +
                          model_log_jacobian(source, targets ? targets : source->rows.own_target);
    for (size_t i = 0; !status && gradient && i < set->count; i++)
        if (!set->items[i].is_absent)
            *gradient++ = set->items[i].fixed ? 0 : evaluation.gradient[i] / set->items[i].unit;
    free(values);
    return status;
}
