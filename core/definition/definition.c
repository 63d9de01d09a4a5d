#include "core/definition/definition.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/definition/gaps.h"
#include "core/definition/source.h"
#include "core/inference/gp.h"

enum { UNUSED_INPUTS_SHOWN = 20 };

static gpfit_status read_config(definition *self, gpfit_error *error) {
    config_settings settings;
    gpfit_status status = config_read_settings(&settings, &self->memory, self->config, error);
    if (status)
        return status;
    settings.data.only_settings = self->spec.only_settings;
    self->spec = settings.data;
    self->space = settings.space;
    self->fit = settings.fit;
    self->weak_priors = settings.weak_priors;
    const doc_node *root = config_root(self->config), *data = doc_get(root, "data");
    if (!self->spec.target.text)
        return fail_at(
            error, (data ? data : root)->where,
            "data.target is missing: name the column to model, as in data: {file: a.csv, target: y}");
    return parameter_defaults_check(doc_get(root, "defaults"), error);
}

static gpfit_status take_table(definition *self, const gpfit_table *table, const gpfit_options *options,
                               gpfit_error *error) {
    gpfit_table *read = NULL;
    gpfit_status status = table ? GPFIT_OK : config_read_table(&read, self->config, error);
    if (!status)
        table_note_doubt(table ? table : read, options);
    if (read && !self->spec.outputs.count) {
        self->table = table_without_doubt(read);
        return GPFIT_OK;
    }
    if (!status)
        status = table_stack_outputs(&self->table, table ? table : read, &self->spec, error);
    gpfit_table_free(read);
    return status;
}

/* Writes the family for so many classes into the config, so that folds and stored models keep it. */
static gpfit_status name_family(definition *self, size_t classes, gpfit_error *error) {
    gpfit_status status =
        gpfit_config_set_text(self->config, "likelihood", family_for(SUPPORT_CLASSES, classes)->name, error);
    return status ? status : read_config(self, error);
}

static gpfit_status build_parameters(definition *self, gpfit_error *error) {
    gpfit_status status = encoder_create(&self->encoder, &self->spec, self->table, error);
    self->counts_classes = !status && !gpfit_config_has(self->config, "likelihood") &&
                           !self->spec.trials.text && encoder_targets_hold_words(self->encoder, self->table);
    if (self->counts_classes) {
        encoder_free(self->encoder);
        self->encoder = NULL;
        if (!(status = name_family(self, self->spec.outputs.count ? 2 : MOST_CLASSES, error)))
            status = encoder_create(&self->encoder, &self->spec, self->table, error);
    }
    if (!status)
        status = definition_build_kernel(self, false, error);
    return status ? status : definition_add_observed_inputs(self, error);
}

static void note_unused_inputs(const definition *self, const gpfit_options *options) {
    char names[900] = "";
    size_t count = 0;
    for (size_t i = 0; i < encoder_candidate_count(self->encoder); i++) {
        encoder_candidate candidate = encoder_candidate_at(self->encoder, i);
        size_t used = strlen(names);
        if (!candidate.is_used && count++ < UNUSED_INPUTS_SHOWN)
            snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", candidate.name);
    }
    if (count > UNUSED_INPUTS_SHOWN)
        options_note(options, "the kernel does not use the inputs %s and %zu more", names,
                     count - UNUSED_INPUTS_SHOWN);
    else if (count > 0)
        options_note(options, "the kernel does not use the input%s %s", count > 1 ? "s" : "", names);
}

static gpfit_status choose_rows(definition *self, size_t *count, const definition_request *request,
                                const gpfit_options *options, gpfit_error *error) {
    if (!request->rows)
        return encoder_usable_rows(self->encoder, self->table, &self->table_rows, count, options, error);
    *count = request->row_count;
    self->table_rows = calloc(*count + 1, sizeof *self->table_rows);
    if (!self->table_rows)
        return fail_no_memory(error);
    memcpy(self->table_rows, request->rows, *count * sizeof *self->table_rows);
    return GPFIT_OK;
}

static bool are_written_alike(const parameter_spec *a, const parameter_spec *b) {
    return a->value_node == b->value_node && a->bounds_node == b->bounds_node &&
           a->prior_node == b->prior_node && a->fixed_node == b->fixed_node;
}

/* A list goes label by label, and in a part of the table the labels may come in another order, or not at all.
 */
static void inherit_listed_labels(definition *self, const definition *whole) {
    for (size_t i = 1; i < whole->parameters.count; i++) {
        const parameter *item = &whole->parameters.items[i], *last = item - 1;
        bool is_of_label = item->kind == PARAMETER_LOADING || item->kind == PARAMETER_OWN ||
                           item->kind == PARAMETER_NOISE || item->kind == PARAMETER_MEAN;
        if (is_of_label && item->input >= 0 && item->input == last->input && item->kind == last->kind &&
            !are_written_alike(&whole->sources[i].spec, &whole->sources[i - 1].spec))
            encoder_inherit_labels(self->encoder, whole->encoder, (size_t)item->input);
    }
}

static gpfit_status encode_rows(definition *self, const definition_request *request,
                                const gpfit_options *options, gpfit_error *error) {
    size_t count = 0;
    gpfit_status status = choose_rows(self, &count, request, options, error);
    if (status)
        return status;
    if (count == 0 && !request->only_settings)
        return fail_at(error, (place){.file = gpfit_table_name(self->table)}, "%s '%s'",
                       !gpfit_table_rows(self->table) ? "there are no rows to model"
                       : self->spec.filter_count      ? "data.where leaves no row that can be used to model"
                                                      : "no row can be used to model",
                       self->spec.target.text);
    if (request->whole)
        inherit_listed_labels(self, request->whole);
    if (request->whole && !encoder_inherit_classes(self->encoder, request->whole->encoder))
        return fail_no_memory(error);
    status = request->transforms ? encoder_restore(self->encoder, request->transforms, request->file, error)
                                 : encoder_fit(self->encoder, self->table, self->table_rows, count, error);
    if (!status && self->counts_classes && encoder_class_count(self->encoder, 0) == 2 &&
        !(status = name_family(self, 2, error)))
        status = encoder_fit(self->encoder, self->table, self->table_rows, count, error);
    if (!status)
        status =
            encoder_encode(&self->rows, self->encoder, self->table, self->table_rows, count, true, error);
    if (!status && !request->transforms && !encoder_learn_splits(self->encoder, &self->rows.data))
        return fail_no_memory(error);
    if (status)
        return status;
    encoder_widen_bounds(self->encoder, &self->rows);
    return gaps_fill(&self->rows, count, self) && gaps_guess_noise(self) ? GPFIT_OK : fail_no_memory(error);
}

static gpfit_status check_outputs(const definition *self, gpfit_error *error) {
    bool has_rows[MOST_OUTPUTS] = {0};
    for (size_t row = 0; row < self->rows.data.rows; row++)
        has_rows[encoded_output(&self->rows, row)] = true;
    for (size_t i = 0; i < self->spec.outputs.count; i++)
        if (!has_rows[i])
            return fail_at(error, self->spec.outputs.items[i].where, "no row can be used to model '%s'",
                           self->spec.outputs.items[i].text);
    return GPFIT_OK;
}

static gpfit_status choose_inference(definition *self, const gpfit_options *options, gpfit_error *error) {
    inference_settings wanted = self->fit.inference;
    wanted.is_exact |= self->spec.only_settings;
    self->rows.data.inference = gp_choose_solver(&wanted, self->fit.seed, self->program, &self->rows.data,
                                                 &self->parameters, options);
    if (self->spec.only_settings && !solver_is_exact(&self->rows.data.inference))
        return fail_at(error, doc_get(config_root(self->config), "inference")->where,
                       "inference: %s is not supported in a search with goal and space; remove it to "
                       "suggest trials",
                       wanted.solver);
    return GPFIT_OK;
}

static gpfit_status compile(definition *self, gpfit_error *error) {
    const parameter_set *set = &self->parameters;
    bool *is_fixed = arena_allocate(&self->memory, set->count, sizeof *is_fixed);
    if (!is_fixed)
        return fail_no_memory(error);
    for (size_t i = 0; i < set->count; i++)
        is_fixed[i] = set->items[i].fixed;
    failure cause;
    self->program =
        program_compile(&self->root, encoder_input_count(self->encoder), set->count, is_fixed, &cause);
    return self->program ? GPFIT_OK : fail_from_kernels(error, &cause);
}

gpfit_status definition_create_with(definition **created, const gpfit_config *config,
                                    const gpfit_table *table, const definition_request *request,
                                    const gpfit_options *options, gpfit_error *error) {
    *created = NULL;
    definition *self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(error);
    self->spec.only_settings = request->only_settings;
    gpfit_status status = gpfit_config_copy(&self->config, config, error);
    if (!status)
        status = read_config(self, error);
    if (!status)
        status = take_table(self, table, options, error);
    if (!status)
        status = build_parameters(self, error);
    if (!status)
        status = encode_rows(self, request, options, error);
    if (!status)
        status = check_outputs(self, error);
    if (!status && self->counts_labels)
        status = definition_build_kernel(self, true, error);
    if (!status)
        status = definition_build_observation(self, error);
    if (!status)
        status = definition_restart(self, &self->rows.data, error);
    if (!status)
        status = compile(self, error);
    if (!status)
        status = choose_inference(self, options, error);
    if (status) {
        definition_free(self);
        return status;
    }
    note_unused_inputs(self, options);
    *created = self;
    return GPFIT_OK;
}

gpfit_status definition_create(definition **created, const gpfit_config *config, const gpfit_table *table,
                               const gpfit_options *options, gpfit_error *error) {
    return definition_create_with(created, config, table, &(definition_request){0}, options, error);
}

void definition_free(definition *self) {
    if (!self)
        return;
    program_free(self->program);
    encoded_rows_release(&self->rows);
    encoder_free(self->encoder);
    free(self->table_rows);
    gpfit_table_free(self->table);
    arena_free(&self->memory);
    gpfit_config_free(self->config);
    free(self);
}
