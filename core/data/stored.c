/* What a saved model keeps of its encoder and its table. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/data/graph.h"

column_use *encoder_column_uses(const encoder *self, const gpfit_table *table) {
    column_use *uses = calloc(gpfit_table_columns(table) + 1, sizeof *uses);
    for (size_t i = 0; uses && i < self->source_count; i++)
        uses[self->sources[i].column] =
            (column_use){.is_read = graph_needs(self, i, FOR_ANYTHING) || graph_setting(self, (int)i),
                         .kind = self->sources[i].kind};
    return uses;
}

static bool add_input(json_t *list, const encoder_input *input) {
    return !json_array_append_new(list, json_pack("{s:s, s:b, s:b, s:f, s:f, s:f, s:f}", "name", input->name,
                                                  "labels", input->as_labels, "log", input->is_log, "offset",
                                                  input->offset, "span", input->span, "least", input->least,
                                                  "greatest", input->greatest));
}

static bool add_column(json_t *list, const encoder_raw *raw) {
    json_t *column = json_pack("{s:s, s:f, s:f, s:[]}", "name", raw->name, "least", raw->least, "greatest",
                               raw->greatest, "labels");
    bool is_whole = !json_array_append_new(list, column);
    for (size_t i = 0; is_whole && i < raw->label_count; i++)
        is_whole = !json_array_append_new(json_object_get(column, "labels"), json_string(raw->labels[i]));
    return is_whole;
}

static json_t *target_to_json(const encoder_target *target) {
    return json_pack("{s:s, s:b, s:f, s:f, s:f, s:f}", "name", target->name, "log", target->is_log, "centre",
                     target->centre, "spread", target->spread, "mean", target->mean, "deviation",
                     target->deviation);
}

json_t *encoder_to_json(const encoder *self) {
    bool is_list = self->spec->outputs.count > 0;
    json_t *json = json_pack("{s:o, s:[], s:[]}", is_list ? "targets" : "target",
                             is_list ? json_array() : target_to_json(self->targets), "inputs", "columns");
    bool is_whole = json;
    for (size_t i = 0; is_whole && i < self->spec->outputs.count; i++)
        is_whole =
            !json_array_append_new(json_object_get(json, "targets"), target_to_json(&self->targets[i]));
    if (is_whole && self->place_node != NO_NODE)
        is_whole = !json_object_set_new(
            json, "centre",
            json_pack("{s:f, s:f}", "latitude", self->centre_latitude, "longitude", self->centre_longitude));
    if (is_whole && graph_has_classes(self))
        is_whole = classes_to_json(json, self);
    for (size_t i = 0; is_whole && i < self->input_count; i++)
        is_whole = add_input(json_object_get(json, "inputs"), &self->inputs[i].described);
    for (size_t i = 0; is_whole && i < self->source_count; i++)
        if (graph_needs(self, i, FOR_ANYTHING))
            is_whole = add_column(json_object_get(json, "columns"), &self->sources[i].raw);
    if (is_whole)
        return json;
    json_decref(json);
    return NULL;
}

static bool has_name(const json_t *object, const char *name) {
    const char *stored = json_string_value(json_object_get(object, "name"));
    return stored && strcmp(stored, name) == 0;
}

static bool has_flag(const json_t *object, const char *key, bool value) {
    const json_t *stored = json_object_get(object, key);
    return value ? json_is_true(stored) : json_is_false(stored);
}

static bool read_number(const json_t *object, const char *key, double *value) {
    *value = json_number_value(json_object_get(object, key));
    return json_is_number(json_object_get(object, key));
}

static bool read_range(const json_t *object, double *least, double *greatest) {
    return read_number(object, "least", least) && read_number(object, "greatest", greatest) &&
           *least <= *greatest;
}

static bool restore_target(encoder_target *target, const json_t *json) {
    return has_name(json, target->name) && has_flag(json, "log", target->is_log) &&
           read_number(json, "centre", &target->centre) && read_number(json, "spread", &target->spread) &&
           read_number(json, "mean", &target->mean) && read_number(json, "deviation", &target->deviation) &&
           target->spread > 0 && target->deviation > 0;
}

static bool restore_input(encoder_input *input, const json_t *json) {
    bool is_whole = has_name(json, input->name) && has_flag(json, "labels", input->as_labels) &&
                    has_flag(json, "log", input->is_log) && read_number(json, "offset", &input->offset) &&
                    read_number(json, "span", &input->span) &&
                    read_range(json, &input->least, &input->greatest);
    input->range = input->greatest > input->least ? input->greatest - input->least : 1;
    return is_whole && input->span > 0 && isfinite(input->range);
}

/* Sets no message. */
static gpfit_status restore_column(graph_source *source, const json_t *json) {
    const json_t *labels = json_object_get(json, "labels");
    labels_clear(&source->labels);
    if (!has_name(json, source->raw.name) || !read_range(json, &source->raw.least, &source->raw.greatest) ||
        !json_is_array(labels))
        return GPFIT_BAD_INPUT;
    for (size_t i = 0; i < json_array_size(labels); i++) {
        const char *label = json_string_value(json_array_get(labels, i));
        if (label && !labels_add(&source->labels, label))
            return GPFIT_NO_MEMORY;
        if (source->labels.count != i + 1)
            return GPFIT_BAD_INPUT;
    }
    return GPFIT_OK;
}

static gpfit_status refuse(const char *file, const char *name, gpfit_error *error) {
    return fail_at(error, (place){.file = file},
                   "the saved transform of '%s' is damaged, or does not fit the saved config", name);
}

static gpfit_status restore_columns(encoder *self, const json_t *columns, const char *file,
                                    gpfit_error *error) {
    size_t used = 0;
    for (size_t i = 0; i < self->source_count; i++) {
        if (!graph_needs(self, i, FOR_ANYTHING))
            continue;
        gpfit_status status = restore_column(&self->sources[i], json_array_get(columns, used++));
        if (status)
            return status == GPFIT_NO_MEMORY ? fail_no_memory(error)
                                             : refuse(file, self->nodes[i].name, error);
    }
    return GPFIT_OK;
}

gpfit_status encoder_restore(encoder *self, const json_t *json, const char *file, gpfit_error *error) {
    const json_t *inputs = json_object_get(json, "inputs");
    for (size_t i = 0; i < self->output_count; i++)
        if (!restore_target(&self->targets[i], self->spec->outputs.count
                                                   ? json_array_get(json_object_get(json, "targets"), i)
                                                   : json_object_get(json, "target")))
            return refuse(file, self->targets[i].name, error);
    const json_t *centre = json_object_get(json, "centre");
    if (self->place_node != NO_NODE && !(read_number(centre, "latitude", &self->centre_latitude) &&
                                         read_number(centre, "longitude", &self->centre_longitude)))
        return refuse(file, self->spec->latitude.text, error);
    if (json_array_size(inputs) != self->input_count)
        return fail_at(error, (place){.file = file},
                       "the saved config has %zu inputs, but there are transforms for %zu", self->input_count,
                       json_array_size(inputs));
    for (size_t i = 0; i < self->input_count; i++) {
        encoder_input *input = &self->inputs[i].described;
        if (!restore_input(input, json_array_get(inputs, i)))
            return refuse(file, input->name, error);
    }
    graph_bind_units(self);
    gpfit_status status = restore_columns(self, json_object_get(json, "columns"), file, error);
    graph_bind_labels(self);
    if (!status && self->output_node != NO_NODE &&
        self->sources[self->output_node].labels.count != self->output_count)
        return refuse(file, OUTPUT_NAME, error);
    if (!status && graph_has_classes(self) && (status = classes_restore(self, json)))
        return status == GPFIT_NO_MEMORY ? fail_no_memory(error)
                                         : refuse(file, self->spec->target.text, error);
    return status;
}
