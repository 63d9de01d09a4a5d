/* The inputs and parameters of the noise, the mean and the likelihood. */
#include "core/definition/source.h"

static gpfit_status add_numeric_inputs(definition *self, data_names names, const char *key,
                                       gpfit_error *error) {
    int *inputs = arena_allocate(&self->memory, names.count, sizeof *inputs);
    gpfit_status status = inputs ? GPFIT_OK : fail_no_memory(error);
    for (size_t i = 0; !status && i < names.count; i++) {
        status = encoder_add_input(self->encoder, names.items[i], false, &inputs[i], error);
        for (size_t j = 0; !status && j < i; j++)
            if (inputs[j] == inputs[i])
                return fail_at(error, names.items[i].where, "'%s' is listed twice in %s", names.items[i].text,
                               key);
    }
    return status;
}

gpfit_status definition_add_observed_inputs(definition *self, gpfit_error *error) {
    const data_spec *spec = &self->spec;
    int input;
    gpfit_status status = add_numeric_inputs(self, spec->noise_varies_with, "noise.varies_with", error);
    if (!status)
        status = add_numeric_inputs(self, spec->mean_linear, "mean.linear", error);
    if (!status && spec->noise_by.text)
        status = encoder_add_input(self->encoder, spec->noise_by, true, &input, error);
    if (!status && spec->mean_by.text)
        status = encoder_add_input(self->encoder, spec->mean_by, true, &input, error);
    if (!status && spec->exposure.text)
        status = encoder_add_input(self->encoder, spec->exposure, false, &input, error);
    return status;
}

/* One that has been added. */
static int input_named(definition *self, data_name name, bool as_labels) {
    int input = 0;
    encoder_add_input(self->encoder, name, as_labels, &input, NULL);
    return input;
}

static gpfit_status add_to_run(definition *self, parameter_run *run, const char *name, const doc_node *layer,
                               parameter_slot slot, int input, gpfit_error *error) {
    run->first = self->parameters.count - run->count++;
    gpfit_status status = definition_add_parameter(self, name, layer, slot, error);
    if (!status)
        self->parameters.items[self->parameters.count - 1].input = input;
    return status;
}

/* The noise or the mean. *layer is what the config says of its value. */
static gpfit_status add_level(definition *self, size_t *index, const doc_node **layer, parameter_kind kind,
                              bool is_absent, gpfit_error *error) {
    static const char *const noise_keys[] = {"by", "varies_with", NULL}, *const mean_keys[] = {"by", "linear",
                                                                                               "slope", NULL};
    const char *name = parameter_kind_name(kind);
    *layer = doc_get(config_root(self->config), name);
    for (const char *const *key = kind == PARAMETER_NOISE ? noise_keys : mean_keys; *key; key++)
        if (doc_find(*layer, *key) && !(*layer = doc_without(&self->memory, *layer, *key)))
            return fail_no_memory(error);
    *index = self->parameters.count;
    gpfit_status status =
        definition_add_parameter(self, name, is_absent ? NULL : *layer, (parameter_slot){kind, 0, 1}, error);
    if (!status && is_absent)
        self->parameters.items[*index] = (parameter){.name = name,
                                                     .kind = kind,
                                                     .fixed = true,
                                                     .is_absent = true,
                                                     .node = -1,
                                                     .input = -1,
                                                     .amplitude = NO_PARAMETER,
                                                     .unit = 1};
    return status;
}

static gpfit_status add_for_labels(definition *self, parameter_run *run, data_name column,
                                   const doc_node *layer, parameter_kind kind, gpfit_error *error) {
    if (!column.text)
        return GPFIT_OK;
    int input = input_named(self, column, true);
    const char *key = parameter_kind_name(kind);
    char *const *labels;
    size_t count;
    if (!encoder_input_labels(self->encoder, (size_t)input, &labels, &count))
        return fail_at(error, column.where, "%s.by needs a column, and '%s' is a feature", key, column.text);
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < count; i++)
        status = add_to_run(self, run, arena_print(&self->memory, "%s[%s]", key, labels[i]), layer,
                            (parameter_slot){kind, i, count}, input, error);
    return status;
}

static gpfit_status add_variations(definition *self, gpfit_error *error) {
    data_names columns = self->spec.noise_varies_with;
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < columns.count * VARIATION_TERMS; i++) {
        int input = input_named(self, columns.items[i / VARIATION_TERMS], false);
        const encoder_input *read = encoder_input_at(self->encoder, (size_t)input);
        const char *name =
            arena_print(&self->memory, "noise.variation[%s,%zu]", read->name, i % VARIATION_TERMS + 1);
        status = add_to_run(self, &self->parameters.observation.variations, name, NULL,
                            (parameter_slot){PARAMETER_VARIATION, i % VARIATION_TERMS, VARIATION_TERMS},
                            input, error);
        if (status)
            break;
        parameter *item = &self->parameters.items[self->parameters.count - 1];
        item->input_least = (read->least - read->offset) / read->span;
        item->input_range = read->range / read->span;
    }
    return status;
}

static gpfit_status add_slopes(definition *self, gpfit_error *error) {
    data_names columns = self->spec.mean_linear;
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < columns.count; i++) {
        int input = input_named(self, columns.items[i], false);
        const char *name = arena_print(&self->memory, "mean.slope[%s]",
                                       encoder_input_at(self->encoder, (size_t)input)->name);
        status = add_to_run(self, &self->parameters.observation.slopes, name,
                            doc_get_path(config_root(self->config), "mean.slope"),
                            (parameter_slot){PARAMETER_SLOPE, i, columns.count}, input, error);
    }
    return status;
}

gpfit_status definition_build_observation(definition *self, gpfit_error *error) {
    const data_spec *spec = &self->spec;
    parameter_set *set = &self->parameters;
    observation_layout *layout = &set->observation;
    layout->likelihood = spec->likelihood;
    if (spec->exposure.text) {
        layout->has_exposure = true;
        layout->exposure = (size_t)input_named(self, spec->exposure, false);
        layout->exposure_offset = encoder_input_at(self->encoder, layout->exposure)->offset;
        layout->exposure_span = encoder_input_at(self->encoder, layout->exposure)->span;
    }
    const doc_node *noise, *mean;
    gpfit_status status;
    if ((status = add_level(self, &set->noise, &noise, PARAMETER_NOISE,
                            spec->noise_by.text || likelihood_is_discrete(spec->likelihood), error)) ||
        (status = add_level(self, &set->mean, &mean, PARAMETER_MEAN, spec->mean_by.text, error)) ||
        (status =
             add_for_labels(self, &layout->label_noises, spec->noise_by, noise, PARAMETER_NOISE, error)) ||
        (status = add_variations(self, error)) ||
        (status = add_for_labels(self, &layout->label_means, spec->mean_by, mean, PARAMETER_MEAN, error)) ||
        (status = add_slopes(self, error)) || spec->likelihood != LIKELIHOOD_STUDENT_T)
        return status;
    const char *name = parameter_kind_name(PARAMETER_FREEDOM);
    layout->freedom = set->count;
    return definition_add_parameter(self, name, doc_get(config_root(self->config), name),
                                    (parameter_slot){PARAMETER_FREEDOM, 0, 1}, error);
}
