/* Making and freeing a model, and the back end and posterior that it opens when it needs them. */
#include "core/model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/base/text.h"
#include "core/definition/gaps.h"
#include "core/model/warnings.h"

void model_drop_posterior(gpfit_model *model) {
    model_drop_shadows(model);
    gp_posterior_free(model->posterior);
    model->posterior = NULL;
}

void model_lend_engine(gpfit_model *model, gp_engine *engine) {
    for (size_t k = 1; k < model->choice.count; k++)
        model_lend_engine(model_member(model, k), engine);
    if (engine == model->engine)
        return;
    model_drop_posterior(model);
    if (!model->borrows_engine)
        gp_engine_close(model->engine);
    model->engine = engine;
    model->borrows_engine = engine != NULL;
}

gpfit_status model_engine(gpfit_model *model, gp_engine **engine, gpfit_error *error) {
    gpfit_status status =
        model->engine ? GPFIT_OK : gp_engine_open(&model->engine, &model->options, (job_size){0}, error);
    for (size_t k = 1; k < model->choice.count; k++)
        model_lend_engine(model_member(model, k), model->engine);
    *engine = model->engine;
    return status;
}

/* Replaces the guess at what each row's gaps add to its variance by the function's mean square change over
 * them. */
static gpfit_status measure_gaps(definition *source, gp_posterior *posterior, gpfit_error *error) {
    encoded_rows *rows = &source->rows;
    size_t width = rows->data.input_count;
    double means[GAP_DONORS + 1] = {0}, *points = zeros_create(GAP_DONORS + 1, width);
    posterior_query query = {
        .count = GAP_DONORS + 1, .points = points, .component = ALL_COMPONENTS, .mean = means};
    gpfit_status status = points ? GPFIT_OK : fail_no_memory(error);
    for (size_t row = 0; !status && row < rows->data.rows; row++) {
        if (!row_has_gap(rows, row, width))
            continue;
        gaps_complete(points + width, source, rows, row);
        memcpy(points, rows->inputs + row * width, width * sizeof *points);
        status = gp_predict(posterior, &query, error);
        rows->noise_with_gaps[row] = rows->known_noise ? rows->known_noise[row] : 0;
        for (size_t d = 1; d <= GAP_DONORS; d++)
            rows->noise_with_gaps[row] += (means[d] - means[0]) * (means[d] - means[0]) / GAP_DONORS;
    }
    free(points);
    return status;
}

static gpfit_status condition(gpfit_model *model, gp_engine *engine, gpfit_error *error) {
    definition *source = model->definition;
    gpfit_status status = gaps_guess_noise(source) ? GPFIT_OK : fail_no_memory(error);
    if (!status && model_measures_gaps(model)) {
        status = gp_condition(&model->posterior, engine, source->program, &source->rows.data,
                              model_values(model), error);
        if (!status)
            status = measure_gaps(source, model->posterior, error);
        model_drop_posterior(model);
    }
    return status ? status
                  : gp_condition(&model->posterior, engine, source->program, &source->rows.data,
                                 model_values(model), error);
}

gpfit_status model_posterior(gpfit_model *model, gp_posterior **posterior, gpfit_error *error) {
    gp_engine *engine;
    gpfit_status status = model_engine(model, &engine, error);
    if (!status && !model->posterior)
        status = condition(model, engine, error);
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
    uncertainty_forget(&model->doubt, model->definition->parameters.count);
}

void model_set_values(gpfit_model *model, const double *values) {
    memmove(model->fit.values, values, model->definition->parameters.count * sizeof *values);
    forget_fit(model);
}

void model_drop_members(gpfit_model *model, size_t first) {
    model_choice *choice = &model->choice;
    while (choice->count > first) {
        choice->count--;
        gpfit_model_free(choice->members[choice->count].model);
        free(choice->members[choice->count].yaml);
        warning_list_clear(&choice->members[choice->count].reasons);
    }
    if (first == 1)
        choice->members[0].weight = 1;
    if (first == 0) {
        gpfit_config_free(choice->asked);
        *choice = (model_choice){0};
    }
}

void model_replace(gpfit_model *model, gpfit_model *fresh) {
    model_lend_engine(fresh, model->engine);
    gpfit_model old = *model;
    *model = *fresh;
    *fresh = old;
    model->options = old.options;
    model->borrows_engine = old.borrows_engine;
    fresh->borrows_engine = true;
    gpfit_model_free(fresh);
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
    if (!parameter_is_possible(item, value) || value < item->low || value > item->high)
        return fail_with(error, GPFIT_BAD_INPUT, "%s must be between %g and %g, got %g", name, item->low,
                         item->high, value);
    model->fit.values[index] = value;
    model_drop_members(model, 1); /* the others have no such value */
    forget_fit(model);
    return GPFIT_OK;
}

static gpfit_status start_model(gpfit_model *model, gpfit_error *error) {
    const parameter_set *set = &model->definition->parameters;
    model->fit.values = zeros_create(set->count, 1);
    model->fit.gradient = zeros_create(set->count, 1);

    if (!model->fit.values || !model->fit.gradient || !uncertainty_create(&model->doubt, set->count) ||
        !model_list_nodes(model))
        return fail_no_memory(error);
    parameters_starting_values(set, model->fit.values);
    model_forget_scores(model);
    model->greatest_target = rows_greatest_target(&model->definition->rows);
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
    model_drop_members(model, 0);
    model_lend_engine(model, NULL);
    definition_free(model->definition);
    fit_result_free(&model->fit);
    warning_list_clear(&model->warnings);
    raw_rows_release(&model->raw);
    free(model->leave_one_out);
    uncertainty_release(&model->doubt);
    free(model->nodes);
    free(model->node_inputs);
    free(model);
}
