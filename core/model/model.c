/* Making and freeing a model, and the back end and posterior that it opens when it needs them. */
#include "core/model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/model/query.h"
#include "core/model/warnings.h"
#include "core/table/names.h"

void model_drop_posterior(gpfit_model *model) {
    if (model->posterior)
        model->engine->operations->posterior_free(model->posterior);
    model->posterior = NULL;
}

void model_lend_backend(gpfit_model *model, backend *engine) {
    if (engine == model->engine)
        return;
    model_drop_posterior(model);
    if (!model->borrows_engine)
        backend_close(model->engine);
    model->engine = engine;
    model->borrows_engine = engine != NULL;
}

/* The CPU that was chosen for a short job gives way to a GPU when a long one comes. */
static void reconsider_backend(gpfit_model *model, backend_workload workload) {
    if (!model->engine || model->borrows_engine || !model->engine->provisional ||
        !backend_repays_gpu(workload, model->engine->threads))
        return;
    backend *chosen;
    if (options_open_backend(&chosen, &model->options, workload, NULL))
        return;
    if (chosen->provisional) {
        backend_close(chosen);
        return;
    }
    model_lend_backend(model, chosen);
    model->borrows_engine = false;
}

gpfit_status model_backend(gpfit_model *model, double evaluations, backend **engine, gpfit_error *error) {
    backend_workload workload = {model->problem->program, model->problem->rows.dataset.rows, evaluations};
    if (evaluations > 1)
        reconsider_backend(model, workload);
    gpfit_status status =
        model->engine ? GPFIT_OK : options_open_backend(&model->engine, &model->options, workload, error);
    *engine = model->engine;
    return status;
}

gpfit_status model_posterior(gpfit_model *model, backend_posterior **posterior, gpfit_error *error) {
    const problem *source = model->problem;
    backend *engine;
    gpfit_status status = model_backend(model, 1, &engine, error);
    if (!status && !model->posterior)
        status = fit_posterior(&model->posterior, &model->fit.jitter, engine, source->program,
                               &source->parameters, &source->rows.dataset, model->fit.values, error);
    *posterior = model->posterior;
    return status;
}

void model_forget_scores(gpfit_model *model) {
    model->fit.log_likelihood = model->fit.log_prior = NAN;
    for (size_t i = 0; i < model->problem->parameters.count; i++)
        model->fit.gradient[i] = NAN;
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
    memmove(model->fit.values, values, model->problem->parameters.count * sizeof *values);
    forget_fit(model);
}

bool model_value_is_possible(const parameter *item, double value) {
    if (!isfinite(value))
        return false;
    return item->kind == PARAMETER_MEAN || value > 0 || (item->kind == PARAMETER_NOISE && value == 0);
}

gpfit_status gpfit_model_set_parameter(gpfit_model *model, const char *name, double value,
                                       gpfit_error *error) {
    const parameter_set *set = &model->problem->parameters;
    int index = parameters_find(set, name);
    if (index < 0) {
        nearest_name nearest = {.wanted = name};
        for (size_t i = 0; i < set->count; i++)
            nearest_name_offer(&nearest, set->items[i].name);
        return fail_with(error, GPFIT_BAD_INPUT, "unknown parameter '%s'; did you mean '%s'?", name,
                         nearest.best);
    }
    const parameter *item = &set->items[index];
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
    const parameter_set *set = &model->problem->parameters;
    model->fit.values = zeros_create(set->count, 1);
    model->fit.gradient = zeros_create(set->count, 1);
    if (!model->fit.values || !model->fit.gradient || !model_list_nodes(model))
        return fail_no_memory(error);
    parameters_starting_values(set, model->fit.values);
    model_forget_scores(model);
    return raw_rows_read(&model->raw, model->problem->encoder, gpfit_model_table(model),
                         model->problem->table_rows, model->problem->rows.dataset.rows, error);
}

gpfit_status model_from_problem(gpfit_model **created, problem *source, const gpfit_options *options,
                                gpfit_error *error) {
    gpfit_model *model = *created = calloc(1, sizeof *model);
    if (!model) {
        problem_free(source);
        return fail_no_memory(error);
    }
    model->problem = source;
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
    model_lend_backend(model, NULL);
    problem_free(model->problem);
    fit_result_free(&model->fit);
    warning_list_clear(&model->warnings);
    raw_rows_release(&model->raw);
    free(model->leave_one_out);
    free(model->nodes);
    free(model->node_inputs);
    free(model);
}
