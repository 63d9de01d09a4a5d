/* Making and freeing a model, and the back end and posterior that it opens when it needs them. */
#include "core/model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/base/text.h"
#include "core/model/warnings.h"

void model_drop_posterior(gpfit_model *model) {
    gp_posterior_free(model->posterior);
    model->posterior = NULL;
}

void model_lend_engine(gpfit_model *model, gp_engine *engine) {
    if (engine == model->engine)
        return;
    model_drop_posterior(model);
    if (!model->borrows_engine)
        gp_engine_close(model->engine);
    model->engine = engine;
    model->borrows_engine = engine != NULL;
}

gpfit_status model_engine(gpfit_model *model, double evaluations, gp_engine **engine, gpfit_error *error) {
    const dataset *data = &model->definition->rows.data;
    job_size workload =
        solver_of(&data->inference)->job(model->definition->program, data->rows, &data->inference);
    /* Predictions take their neighbourhoods in turn, on the CPU. */
    workload.evaluations = evaluations > 1 ? workload.evaluations * evaluations *
                                                 gp_regressions(data, &model->definition->parameters)
                                           : evaluations;
    bool may_move = evaluations > 1 && model->engine && !model->borrows_engine;
    gp_engine *faster = may_move ? gp_engine_upgrade(model->engine, &model->options, workload) : NULL;
    if (faster) {
        model_lend_engine(model, faster);
        model->borrows_engine = false;
    }
    gpfit_status status =
        model->engine ? GPFIT_OK : gp_engine_open(&model->engine, &model->options, workload, error);
    *engine = model->engine;
    return status;
}

gpfit_status model_posterior(gpfit_model *model, gp_posterior **posterior, gpfit_error *error) {
    const definition *source = model->definition;
    gp_engine *engine;
    gpfit_status status = model_engine(model, 1, &engine, error);
    if (!status && !model->posterior)
        status = gp_condition(&model->posterior, engine, source->program, &source->rows.data,
                              model_values(model), error);
    if ((*posterior = model->posterior))
        model->fit.jitter = gp_values_of(*posterior)->jitter;
    return status;
}

gpfit_status model_predict(gpfit_model *model, size_t function, const posterior_query *query,
                           gpfit_error *error) {
    gp_posterior *posterior;
    gpfit_status status = model_posterior(model, &posterior, error);
    return status ? status : gp_predict(gp_function(posterior, function), query, error);
}

void model_forget_scores(gpfit_model *model) {
    model->fit.log_likelihood = model->fit.log_prior = NAN;
    for (size_t i = 0; i < model->definition->parameters.count; i++)
        model->fit.gradient[i] = model->standard_errors[i] = NAN;
    free(model->leave_one_out);
    model->leave_one_out = NULL;
}

static void forget_fit(gpfit_model *model) {
    fit_result kept = {.values = model->fit.values, .gradient = model->fit.gradient};
    model->fit.values = model->fit.gradient = NULL;
    fit_result_free(&model->fit);
    model->fit = kept;
    model->backend_name[0] = '\0';
    warning_list_clear(&model->warnings);
    model_forget_scores(model);
    model_drop_posterior(model);
}

void model_set_values(gpfit_model *model, const double *values) {
    memmove(model->fit.values, values, model->definition->parameters.count * sizeof *values);
    forget_fit(model);
}

bool model_value_is_possible(const parameter *item, double value) {
    if (!isfinite(value))
        return false;
    return parameter_is_signed(item->kind) || value > 0 || (parameter_may_be_zero(item->kind) && value == 0);
}

gpfit_status gpfit_model_set_parameter(gpfit_model *model, const char *name, double value,
                                       gpfit_error *error) {
    const parameter_set *set = &model->definition->parameters;
    int index = parameters_find(set, name);
    if (index < 0) {
        nearest_name nearest = {.wanted = name};
        for (size_t i = 0; i < set->count; i++)
            nearest_name_offer(&nearest, set->items[i].name);
        return fail_with(error, GPFIT_BAD_INPUT, "unknown parameter '%s'; did you mean '%s'?", name,
                         nearest.best);
    }
    const parameter *item = &set->items[index];
    if (item->is_absent)
        return fail_with(error, GPFIT_BAD_INPUT, "this model has no parameter '%s'", name);
    if (item->fixed)
        return fail_with(error, GPFIT_BAD_INPUT, "%s is fixed: change it in the config", name);
    if (!model_value_is_possible(item, value) || value < item->low || value > item->high)
        return fail_with(error, GPFIT_BAD_INPUT, "%s must be between %g and %g, got %g", name, item->low,
                         item->high, value);
    model->fit.values[index] = value;
    forget_fit(model);
    return GPFIT_OK;
}

static gpfit_status start_model(gpfit_model *model, gpfit_error *error) {
    const parameter_set *set = &model->definition->parameters;
    model->fit.values = zeros_create(set->count, 1);
    model->fit.gradient = zeros_create(set->count, 1);
    model->standard_errors = zeros_create(set->count, 1);
    if (!model->fit.values || !model->fit.gradient || !model->standard_errors || !model_list_nodes(model))
        return fail_no_memory(error);
    parameters_starting_values(set, model->fit.values);
    model_forget_scores(model);
    return raw_rows_read(&model->raw, model->definition->encoder, gpfit_model_table(model),
                         model->definition->table_rows, model->definition->rows.data.rows, error);
}

gpfit_status model_from_definition(gpfit_model **created, definition *source, const gpfit_options *options,
                                   gpfit_error *error) {
    gpfit_model *model = *created = calloc(1, sizeof *model);
    if (!model) {
        definition_free(source);
        return fail_no_memory(error);
    }
    model->definition = source;
    model->options = options_read(options);
    model->options.progress = NULL;
    model->options.note = NULL;
    gpfit_status status = start_model(model, error);
    if (status) {
        gpfit_model_free(model);
        *created = NULL;
    }
    return status;
}

void gpfit_model_free(gpfit_model *model) {
    if (!model)
        return;
    model_lend_engine(model, NULL);
    definition_free(model->definition);
    fit_result_free(&model->fit);
    warning_list_clear(&model->warnings);
    raw_rows_release(&model->raw);
    free(model->leave_one_out);
    free(model->standard_errors);
    free(model->nodes);
    free(model->node_inputs);
    free(model);
}
