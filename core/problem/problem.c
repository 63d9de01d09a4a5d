#include "core/problem/problem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/problem/source.h"

enum { UNUSED_INPUTS_SHOWN = 20 };

gpfit_status problem_add_parameter(problem *self, const char *name, const doc_node *layer,
                                   parameter_slot slot, gpfit_error *error) {
    parameter_set *set = &self->parameters;
    set->items = arena_grow(&self->memory, set->items, set->count, sizeof *set->items);
    self->sources = arena_grow(&self->memory, self->sources, set->count, sizeof *self->sources);
    if (!name || !set->items || !self->sources)
        return fail_no_memory(error);
    const doc_node *defaults = doc_get(config_root(self->config), "defaults");
    parameter_spec spec;
    gpfit_status status =
        parameter_spec_read(&spec, layer, doc_get(defaults, parameter_kind_name(slot.kind)), slot, error);
    self->sources[set->count] = (parameter_source){.spec = spec};
    set->items[set->count++] = (parameter){.name = name,
                                           .kind = slot.kind,
                                           .given = spec.value_node != NULL,
                                           .fixed = spec.fixed,
                                           .node = -1,
                                           .amplitude = NO_PARAMETER,
                                           .input = -1};
    return status;
}

static gpfit_status add_global(problem *self, size_t *index, parameter_kind kind, gpfit_error *error) {
    const char *name = parameter_kind_name(kind);
    *index = self->parameters.count;
    return problem_add_parameter(self, name, doc_get(config_root(self->config), name),
                                 (parameter_slot){kind, 0, 1}, error);
}

static gpfit_status read_config(problem *self, const gpfit_config *config, gpfit_error *error) {
    config_settings settings;
    gpfit_status status = gpfit_config_copy(&self->config, config, error);
    if (!status)
        status = config_read_settings(&settings, &self->memory, self->config, error);
    if (status)
        return status;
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

static gpfit_status build_parameters(problem *self, gpfit_error *error) {
    gpfit_status status = encoder_create(&self->encoder, &self->spec, self->table, error);
    if (!status)
        status = problem_build_kernel(self, error);
    if (!status)
        status = add_global(self, &self->parameters.noise, PARAMETER_NOISE, error);
    return status ? status : add_global(self, &self->parameters.mean, PARAMETER_MEAN, error);
}

static void note_unused_inputs(const problem *self, const gpfit_options *options) {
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

static gpfit_status choose_rows(problem *self, size_t *count, const problem_request *request,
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

static gpfit_status encode_rows(problem *self, const problem_request *request, const gpfit_options *options,
                                gpfit_error *error) {
    size_t count = 0;
    gpfit_status status = choose_rows(self, &count, request, options, error);
    if (status)
        return status;
    if (count == 0 && !request->may_be_empty)
        return fail_at(error, (place){.file = gpfit_table_name(self->table)}, "%s '%s'",
                       gpfit_table_rows(self->table) ? "no row can be used to model"
                                                     : "there are no rows to model",
                       self->spec.target.text);
    status = request->transforms ? encoder_restore(self->encoder, request->transforms, request->file, error)
                                 : encoder_fit(self->encoder, self->table, self->table_rows, count, error);
    return status ? status
                  : encoder_encode(&self->rows, self->encoder, self->table, self->table_rows, count, true,
                                   error);
}

static gpfit_status compile(problem *self, gpfit_error *error) {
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

gpfit_status problem_create_with(problem **created, const gpfit_config *config, const gpfit_table *table,
                                 const problem_request *request, const gpfit_options *options,
                                 gpfit_error *error) {
    *created = NULL;
    problem *self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(error);
    gpfit_status status = read_config(self, config, error);
    if (!status)
        status = table ? gpfit_table_select(&self->table, table, NULL, gpfit_table_rows(table), error)
                       : config_read_table(&self->table, self->config, error);
    if (!status)
        status = build_parameters(self, error);
    if (!status)
        status = encode_rows(self, request, options, error);
    if (!status)
        status = problem_restart(self, &self->rows.dataset, error);
    if (!status)
        status = compile(self, error);
    if (status) {
        problem_free(self);
        return status;
    }
    note_unused_inputs(self, options);
    *created = self;
    return GPFIT_OK;
}

gpfit_status problem_create(problem **created, const gpfit_config *config, const gpfit_table *table,
                            const gpfit_options *options, gpfit_error *error) {
    return problem_create_with(created, config, table, &(problem_request){0}, options, error);
}

void problem_free(problem *self) {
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
