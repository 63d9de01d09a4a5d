#include "core/search/result.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/definition/definition.h"

/* An error in a period builds up with each cycle, so it keeps more digits. */
enum { DIGITS = 4, PERIOD_DIGITS = 7 };

static bool wants_own_units(const gpfit_config *config, parameter_kind kind) {
    const doc_node *defaults = doc_get(doc_get(config_root(config), "defaults"), parameter_kind_name(kind));
    return doc_is(doc_get(defaults, "units"), "own");
}

/* A fitted value as a config should have it: short, within its bounds, and in the units that `defaults`
 * asks for. NaN for one to leave out. */
static double config_value(const gpfit_model *model, int index) {
    if (index == NO_PARAMETER || model->definition->parameters.items[index].fixed)
        return NAN;
    parameter item = model->definition->parameters.items[index];
    double value = model->fit.values[index];
    if (wants_own_units(gpfit_model_config(model), item.kind)) {
        value = parameter_in_own_units(&item, value);
        item.low = parameter_in_own_units(&item, item.low);
        item.high = parameter_in_own_units(&item, item.high);
    }
    bool is_delicate = item.kind == PARAMETER_PERIOD || item.kind == PARAMETER_AT ||
                       (item.kind == PARAMETER_MEAN && fabs(value) > 100);
    double shorter = rounded_to_digits(value, is_delicate ? PERIOD_DIGITS : DIGITS);
    if (item.kind == PARAMETER_AT && fabs(shorter - value) > 1e-5 * item.natural)
        return value;
    return item.low <= shorter && shorter <= item.high ? shorter : value;
}

/* The noise or the mean. Where the config says more of it than a value, the rest stays. */
static gpfit_status write_level(gpfit_kernel_search *search, const gpfit_model *model, size_t index,
                                gpfit_error *error) {
    const char *key = model->definition->parameters.items[index].name;
    const doc_node *given = doc_get(config_root(search->config), key);
    double value = config_value(model, (int)index);
    if (isnan(value) || doc_get(given, "sd") || doc_get(given, "units"))
        return GPFIT_OK;
    const doc_node *node = doc_new_number(&search->memory, value);
    if (given && given->kind == DOC_MAPPING)
        node = doc_put(&search->memory, doc_without(&search->memory, given, NULL), "value", node);
    return node ? config_set_node(search->config, key, node, error) : fail_no_memory(error);
}

/* A value for each target, of a leaf or of the noise or mean. NULL without memory. */
static doc_node *output_values(arena *memory, const gpfit_model *model, size_t first) {
    doc_node *list = doc_new(memory, DOC_LIST);
    for (size_t i = 0; i < model->definition->spec.outputs.count; i++) {
        double value = config_value(model, (int)(first + i));
        list = doc_append(memory, list,
                          isnan(value) ? doc_new_word(memory, "auto") : doc_new_number(memory, value));
    }
    return list;
}

/* Each term's coregion, at its fitted values. NULL without memory. */
static doc_node *fitted_outputs(arena *memory, const gpfit_model *model, size_t terms) {
    doc_node *list = doc_new(memory, DOC_LIST);
    for (size_t term = 0; term < terms; term++) {
        const kernel_node *leaf = candidate_outputs_leaf(model, term);
        doc_node *node = doc_put(memory, outputs_leaf(memory), "loadings",
                                 output_values(memory, model, (size_t)leaf->loadings));
        list = doc_append(memory, list,
                          doc_put(memory, node, "own", output_values(memory, model, (size_t)leaf->own)));
    }
    return list;
}

/* The noise or the mean of several targets, unless the config says anything of it. */
static gpfit_status write_levels(gpfit_kernel_search *search, const gpfit_model *model, parameter_run run,
                                 gpfit_error *error) {
    const char *key = parameter_kind_name(model->definition->parameters.items[run.first].kind);
    if (doc_get(config_root(search->config), key))
        return GPFIT_OK;
    const doc_node *node = output_values(&search->memory, model, run.first);
    return node ? config_set_node(search->config, key, node, error) : fail_no_memory(error);
}

static gpfit_status write_config(gpfit_kernel_search *search, const expression *fitted,
                                 const search_ground *ground, const gpfit_model *model, gpfit_error *error) {
    expression kernel = expression_copy(&search->memory, fitted, 0);
    const char **names = arena_allocate(&search->memory, kernel.term_count, sizeof *names);
    const doc_node *outputs =
        ground->outputs ? fitted_outputs(&search->memory, model, kernel.term_count) : NULL;
    if (!kernel.atoms || !names || (ground->outputs && !outputs))
        return fail_no_memory(error);
    for (size_t i = 0; i < kernel.count; i++) {
        names[kernel.atoms[i].term] = search->terms[kernel.atoms[i].term].name;
        for (parameter_kind kind = 0; (int)kind < ATOM_VALUES; kind++)
            kernel.atoms[i].values[kind] = config_value(model, candidate_parameter(model, i, kind));
    }
    const doc_node *node =
        expression_document(&search->memory, &kernel, ground->rules.inputs, names, outputs);
    gpfit_status status =
        node ? gpfit_config_copy(&search->config, ground->config, error) : fail_no_memory(error);
    if (!status)
        status = config_set_node(search->config, "kernel", node, error);
    if (!status)
        status = write_level(search, model, model->definition->parameters.noise, error);
    if (!status)
        status = write_level(search, model, model->definition->parameters.mean, error);
    if (!status && outputs)
        status = write_levels(search, model, model->definition->parameters.observation.label_noises, error);
    if (!status && outputs)
        status = write_levels(search, model, model->definition->parameters.observation.label_means, error);
    return status;
}

static gpfit_status summarize(gpfit_kernel_search_summary *summary, gpfit_model *model, gpfit_error *error) {
    gpfit_leave_one_out held_out = GPFIT_INIT(gpfit_leave_one_out);
    gpfit_status status = gpfit_model_evaluate(model, error);
    if (!status)
        status = gpfit_model_leave_one_out(model, &held_out, error);
    summary->rows = held_out.rows;
    summary->parameters = model_free_parameters(model);
    summary->log_marginal_likelihood = model->fit.log_likelihood;
    summary->bic = model_bic(model);
    summary->loo_rmse = held_out.rmse;
    summary->loo_nlpd = held_out.nlpd;
    const parameter_set *set = &model->definition->parameters;
    summary->noise_sd =
        set->items[set->noise].is_absent
            ? NAN
            : encoder_target_at(model->definition->encoder, 0)->spread * sqrt(model->fit.values[set->noise]);
    return status;
}

gpfit_status search_conclude(gpfit_kernel_search *search, const candidate *best, const search_ground *ground,
                             const gpfit_options *options, gpfit_error *error) {
    gpfit_options silent = options_read(options);
    silent.note = NULL;
    gpfit_model *model;
    gpfit_status status = candidate_model(&model, best, ground, &silent, error);
    if (!status)
        status = summarize(&search->summary, model, error);
    if (!status)
        status = search_describe_terms(search, &best->kernel, ground->rules.inputs, model, error);
    if (!status)
        status = write_config(search, &best->kernel, ground, model, error);
    gpfit_model_free(model);
    return status;
}

const gpfit_config *gpfit_kernel_search_config(const gpfit_kernel_search *search) {
    return search->config;
}

void gpfit_kernel_search_summarize(const gpfit_kernel_search *search, gpfit_kernel_search_summary *summary) {
    sized_struct_write(summary, &search->summary, sizeof search->summary);
}

bool gpfit_kernel_search_term(const gpfit_kernel_search *search, size_t index, gpfit_kernel_term *term) {
    if (index >= search->term_count)
        return false;
    sized_struct_write(term, &search->terms[index], sizeof *search->terms);
    return true;
}

bool gpfit_kernel_search_step(const gpfit_kernel_search *search, size_t index, gpfit_kernel_step *step) {
    if (index >= search->step_count)
        return false;
    sized_struct_write(step, &search->steps[index], sizeof *search->steps);
    return true;
}

void gpfit_kernel_search_free(gpfit_kernel_search *search) {
    if (!search)
        return;
    gpfit_config_free(search->config);
    arena_free(&search->memory);
    free(search);
}
