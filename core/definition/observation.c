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
    if (!status && spec->outputs.count)
        status = encoder_add_input(self->encoder, (data_name){OUTPUT_NAME, spec->target.where}, true, &input,
                                   error);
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

/* The first class of each side is enough to tell the splits apart. */
static const char *name_group(definition *self, size_t group) {
    enum { MOST_NAMED = 3 };
    const class_splits *splits = &self->parameters.observation.splits;
    const char *name = splits->classes ? "" : encoder_target_at(self->encoder, group)->name;
    for (int side = 1; side >= -1; side -= 2)
        for (size_t k = 0, named = 0; name && k < splits->classes; k++) {
            const char *label = encoder_class(self->encoder, 0, k);
            if (splits_side(splits, group, k) == side && named++ <= MOST_NAMED)
                name = arena_print(&self->memory, "%s%s%s", name,
                                   named > 1  ? "+"
                                   : side < 0 ? "/"
                                              : "",
                                   named > MOST_NAMED ? "..."
                                   : label            ? label
                                                      : "other");
        }
    return name;
}

static bool has_groups(const definition *self) {
    return self->spec.outputs.count || self->parameters.observation.groups > 1;
}

/* key[group,detail], without whichever it lacks. NULL without memory. */
static const char *name_in_group(definition *self, const char *key, size_t group, const char *detail) {
    const char *own = has_groups(self) ? self->group_names[group] : "";
    return arena_print(&self->memory, "%s[%s%s%s]", key, own, has_groups(self) && detail ? "," : "",
                       detail ? detail : "");
}

static gpfit_status add_to_run(definition *self, parameter_run *run, const char *name, const doc_node *layer,
                               parameter_slot slot, int input, size_t group, gpfit_error *error) {
    run->first = self->parameters.count - run->count++;
    gpfit_status status = definition_add_parameter(self, name, layer, slot, error);
    if (!status) {
        self->parameters.items[self->parameters.count - 1].input = input;
        self->parameters.items[self->parameters.count - 1].output = group;
    }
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
    gpfit_status status = definition_add_parameter(self, name, is_absent ? NULL : *layer,
                                                   (parameter_slot){kind, .count = 1}, error);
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

/* One for each group and label. A list in the config goes by the labels, or without any by the groups. */
static gpfit_status add_levels(definition *self, parameter_run *run, data_name column, const doc_node *layer,
                               parameter_kind kind, gpfit_error *error) {
    const observation_layout *layout = &self->parameters.observation;
    int input = column.text ? input_named(self, column, true) : layout->output_input;
    const char *key = parameter_kind_name(kind);
    char *const *labels = NULL;
    size_t count = has_groups(self);
    if (column.text && !encoder_input_labels(self->encoder, (size_t)input, &labels, &count))
        return fail_at(error, column.where, "%s.by needs a column, and '%s' is a feature", key, column.text);
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < layout->groups * count; i++) {
        parameter_slot slot = {kind, .index = labels ? i % count : i,
                               .count = labels ? count : layout->groups};
        status = add_to_run(self, run, name_in_group(self, key, i / count, labels ? labels[i % count] : NULL),
                            layer, slot, input, i / count, error);
    }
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
        status =
            add_to_run(self, &self->parameters.observation.variations, name, NULL,
                       (parameter_slot){PARAMETER_VARIATION, i % VARIATION_TERMS, .count = VARIATION_TERMS},
                       input, 0, error);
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
    for (size_t i = 0; !status && i < self->parameters.observation.groups * columns.count; i++) {
        size_t column = i % columns.count, group = i / columns.count;
        int input = input_named(self, columns.items[column], false);
        const char *name =
            name_in_group(self, "mean.slope", group, encoder_input_at(self->encoder, (size_t)input)->name);
        status = add_to_run(self, &self->parameters.observation.slopes, name,
                            doc_get_path(config_root(self->config), "mean.slope"),
                            (parameter_slot){PARAMETER_SLOPE, column, .count = columns.count}, input, group,
                            error);
    }
    return status;
}

gpfit_status definition_build_observation(definition *self, gpfit_error *error) {
    const data_spec *spec = &self->spec;
    parameter_set *set = &self->parameters;
    observation_layout *layout = &set->observation;
    layout->likelihood = spec->likelihood;
    layout->splits = encoder_splits(self->encoder);
    layout->groups = encoder_output_count(self->encoder) * parameters_function_count(set);
    layout->output_input = encoder_output_input(self->encoder);
    if (!(self->group_names = arena_allocate(&self->memory, layout->groups, sizeof *self->group_names)))
        return fail_no_memory(error);
    for (size_t group = 0; group < layout->groups; group++)
        if (!(self->group_names[group] = name_group(self, group)))
            return fail_no_memory(error);
    bool has_noise = !family_is_discrete(spec->likelihood);
    if (spec->exposure.text) {
        layout->has_exposure = true;
        layout->exposure = (size_t)input_named(self, spec->exposure, false);
        layout->exposure_offset = encoder_input_at(self->encoder, layout->exposure)->offset;
        layout->exposure_span = encoder_input_at(self->encoder, layout->exposure)->span;
    }
    const doc_node *noise, *mean;
    gpfit_status status;
    if ((status = add_level(self, &set->noise, &noise, PARAMETER_NOISE,
                            spec->noise_by.text || has_groups(self) || !has_noise, error)) ||
        (status = add_level(self, &set->mean, &mean, PARAMETER_MEAN, spec->mean_by.text || has_groups(self),
                            error)) ||
        (has_noise &&
         (status = add_levels(self, &layout->label_noises, spec->noise_by, noise, PARAMETER_NOISE, error))) ||
        (status = add_variations(self, error)) ||
        (status = add_levels(self, &layout->label_means, spec->mean_by, mean, PARAMETER_MEAN, error)) ||
        (status = add_slopes(self, error)) || !spec->likelihood->own)
        return status;
    const char *name = spec->likelihood->own->name;
    layout->own = set->count;
    return definition_add_parameter(self, name, doc_get(config_root(self->config), name),
                                    (parameter_slot){PARAMETER_FAMILY, 0, 1, name}, error);
}
