/* Resolving a spec against a table: sources, features and the target. */
#include "core/data/graph.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/table/table.h"

enum { FEATURES_MAX_TERMS = 20000, TITLE_ROWS = 20 };

static size_t count_terms(const feature_expression *expression) {
    size_t count = 1;
    for (size_t i = 0; i < expression->operand_count; i++)
        count += count_terms(&expression->operands[i]);
    return count;
}

static bool allocate(encoder *self, size_t sources, size_t nodes, size_t name_bytes) {
    self->column_names = malloc(name_bytes + 1);
    self->sources = calloc(sources + 1, sizeof *self->sources);
    self->raws = calloc(sources + 1, sizeof *self->raws);
    self->nodes = calloc(nodes + 1, sizeof *self->nodes);
    self->candidates = calloc(nodes + 1, sizeof *self->candidates);
    self->inputs = calloc(2 * nodes + 1, sizeof *self->inputs);
    self->filter_nodes = calloc(self->spec->filter_count + 1, sizeof *self->filter_nodes);
    self->units = calloc(2 * nodes + 1, sizeof *self->units);
    self->by_name = json_object();
    return self->by_name && self->column_names && self->sources && self->raws && self->nodes &&
           self->candidates && self->inputs && self->units && self->filter_nodes;
}

void encoder_free(encoder *self) {
    if (!self)
        return;
    for (size_t i = 0; i < self->source_count; i++)
        labels_clear(&self->sources[i].labels);
    for (size_t i = 0; i < self->output_count; i++)
        classes_clear(&self->classes[i]);
    free(self->splits.sides);
    free(self->column_names);
    free(self->sources);
    free(self->raws);
    free(self->nodes);
    json_decref(self->by_name);
    free(self->candidates);
    free(self->inputs);
    free(self->units);
    free(self->filter_nodes);
    for (int axis = 0; axis < PLACE_AXES; axis++)
        free(self->place_names[axis]);
    free(self->place_name);
    free(self);
}

static void include_operand(graph_node *node, const graph_node *operand) {
    if (operand->least_step < node->least_step)
        node->least_step = operand->least_step;
    if (operand->least_source < node->least_source)
        node->least_source = operand->least_source;
    if (operand->greatest_source > node->greatest_source)
        node->greatest_source = operand->greatest_source;
}

static int add_node(encoder *self, graph_step step, int left, int right, double number) {
    int index = (int)self->node_count++;
    int placed = right != NO_NODE && self->nodes[left].step == STEP_NUMBER ? right : left;
    self->nodes[index] =
        (graph_node){.step = step,
                     .left = left,
                     .right = right,
                     .number = number,
                     .least_step = step == STEP_SOURCE ? INT_MAX : index,
                     .least_source = step == STEP_SOURCE ? index : INT_MAX,
                     .greatest_source = step == STEP_SOURCE ? index : NO_NODE,
                     .first_source = left == NO_NODE ? index : self->nodes[placed].first_source};
    if (left != NO_NODE)
        include_operand(&self->nodes[index], &self->nodes[left]);
    if (right != NO_NODE)
        include_operand(&self->nodes[index], &self->nodes[right]);
    return index;
}

int graph_find_exactly(const encoder *self, const char *name) {
    const json_t *node = json_object_get(self->by_name, name);
    return node ? (int)json_integer_value(node) : NO_NODE;
}

/* The latest node has the name, so that a feature hides the column that it is named after. */
bool graph_name(encoder *self, int node, const char *name) {
    if (self->nodes[node].name)
        json_object_del(self->by_name, self->nodes[node].name);
    self->nodes[node].name = name;
    return !name || graph_find_exactly(self, name) > node ||
           !json_object_set_new_nocheck(self->by_name, name, json_integer(node));
}

static gpfit_status add_source(encoder *self, const char *name, const gpfit_table *table, size_t column,
                               gpfit_error *error) {
    gpfit_column_kind kind = gpfit_table_column_kind(table, column);
    int index = add_node(self, STEP_SOURCE, NO_NODE, NO_NODE, 0);
    const data_setting *setting = graph_setting(self, index);
    self->nodes[index].is_log = setting && setting->log;
    self->nodes[index].is_excluded = !setting && kind == GPFIT_COLUMN_EMPTY;
    self->sources[self->source_count++] = (graph_source){
        .raw = {.name = name, .is_date = kind == GPFIT_COLUMN_DATE, .setting = setting ? index : -1},
        .holds_text = setting ? setting->choices.count > 0 && !setting->ordered : kind == GPFIT_COLUMN_TEXT,
        .column = column,
        .kind = kind};
    return graph_name(self, index, name) ? GPFIT_OK : fail_no_memory(error);
}

static gpfit_status add_settings(encoder *self, const gpfit_table *table, bool *is_setting,
                                 gpfit_error *error) {
    for (size_t i = 0; i < self->spec->setting_count; i++) {
        data_name name = self->spec->settings[i].name;
        gpfit_error cause = GPFIT_INIT(gpfit_error);
        size_t column;
        if (gpfit_table_find(table, name.text, &column, &cause))
            return fail_at(error, name.where, "each setting of the space needs a column: %s", cause.message);
        if (is_setting[column])
            return fail_at(error, name.where, "setting '%s' has the same column as an earlier one",
                           name.text);
        is_setting[column] = true;
        if (add_source(self, name.text, table, column, error))
            return GPFIT_NO_MEMORY;
    }
    return GPFIT_OK;
}

static gpfit_status add_sources(encoder *self, const gpfit_table *table, gpfit_error *error) {
    size_t columns = gpfit_table_columns(table);
    bool *is_setting = calloc(columns + 1, sizeof *is_setting);
    gpfit_status status = is_setting ? add_settings(self, table, is_setting, error) : fail_no_memory(error);
    char *name = self->column_names;
    for (size_t c = 0; !status && c < columns; c++) {
        if (is_setting[c] || !*gpfit_table_column_name(table, c))
            continue;
        if (self->spec->outputs.count && strcmp(gpfit_table_column_name(table, c), OUTPUT_COLUMN) == 0)
            self->output_node = (int)self->source_count;
        char *end = stpcpy(name, gpfit_table_column_name(table, c));
        status = add_source(self, name, table, c, error);
        name = end + 1;
    }
    /* A prediction's table has no such column, so features cannot read it. */
    if (self->output_node != NO_NODE)
        graph_name(self, self->output_node, NULL);
    free(is_setting);
    return status;
}

gpfit_status graph_find(const encoder *self, data_name name, int *node, gpfit_error *error) {
    *node = graph_find_exactly(self, name.text);
    for (int i = (int)self->node_count - 1; *node == NO_NODE && i >= 0; i--)
        if (self->nodes[i].name && column_names_match(self->nodes[i].name, name.text))
            *node = i;
    if (*node != NO_NODE)
        return GPFIT_OK;
    if (self->output_node != NO_NODE && !self->nodes[self->output_node].name &&
        (strcmp(name.text, OUTPUT_NAME) == 0 || strcmp(name.text, OUTPUT_COLUMN) == 0))
        return fail_at(
            error, name.where,
            "'" OUTPUT_NAME
            "' labels the targets of data.target for the kernel alone, as in {coregion: " OUTPUT_NAME
            "}; it is no column of the table");
    nearest_name nearest = {.wanted = name.text};
    for (size_t i = 0; error && i < self->node_count; i++)
        if (self->nodes[i].name)
            nearest_name_offer(&nearest, self->nodes[i].name);
    const char *what = self->spec->feature_count ? "column or earlier feature" : "column";
    if (!nearest.best)
        return fail_at(error, name.where, "there is no %s '%s'", what, name.text);
    return fail_at(
        error, name.where, "there is no %s '%s'; the nearest is '%s'%s", what, name.text, nearest.best,
        self->spec->only_settings
            ? ". To suggest trials, a model may read only the settings of the space and their features"
            : "");
}

static gpfit_status compile_name(encoder *self, const feature_expression *expression, int *node,
                                 gpfit_error *error) {
    data_name name = {expression->name, expression->where};
    double number;
    if (expression->operation == FEATURE_NAME && graph_find(self, name, node, NULL) &&
        gpfit_number_parse(name.text, &number) && isfinite(number)) {
        *node = add_node(self, STEP_NUMBER, (int)self->node_count, NO_NODE, number);
        return GPFIT_OK;
    }
    gpfit_status status = graph_find(self, name, node, error);
    if (status || expression->operation != FEATURE_EQUALS)
        return status;
    if ((size_t)*node >= self->source_count)
        return fail_at(error, expression->where, "equals needs a column, and '%s' is a feature",
                       expression->name);
    *node = add_node(self, STEP_EQUALS, *node, NO_NODE, 0);
    self->nodes[*node].label = expression->label;
    return GPFIT_OK;
}

static gpfit_status compile(encoder *self, const feature_expression *expression, int *node,
                            gpfit_error *error) {
    feature_operation operation = expression->operation;
    if (operation == FEATURE_NAME || operation == FEATURE_EQUALS)
        return compile_name(self, expression, node, error);
    if (!expression->operand_count)
        return fail_at(error, expression->where, "this operation needs an operand");
    graph_step joins = operation == FEATURE_DIFFERENCE ? STEP_SUBTRACT
                       : operation == FEATURE_PRODUCT  ? STEP_MULTIPLY
                       : operation == FEATURE_RATIO    ? STEP_RATIO
                                                       : STEP_ADD;
    for (size_t i = 0; i < expression->operand_count; i++) {
        int operand;
        gpfit_status status = compile(self, &expression->operands[i], &operand, error);
        if (status)
            return status;
        *node = i ? add_node(self, joins, *node, operand, 0) : operand;
    }
    if (operation == FEATURE_LOG)
        *node = add_node(self, STEP_LOG, *node, NO_NODE, 0);
    else if (operation == FEATURE_SQRT || operation == FEATURE_ABS)
        *node = add_node(self, operation == FEATURE_SQRT ? STEP_SQRT : STEP_ABS, *node, NO_NODE, 0);
    else if (operation == FEATURE_FILL)
        *node = add_node(self, STEP_FILL, *node, NO_NODE, expression->number);
    else if (operation == FEATURE_MEAN)
        *node = add_node(self, STEP_DIVIDE, *node, NO_NODE, (double)expression->operand_count);
    return GPFIT_OK;
}

static gpfit_status add_features(encoder *self, gpfit_error *error) {
    for (size_t i = 0; i < self->spec->feature_count; i++) {
        const data_feature *feature = &self->spec->features[i];
        int node = NO_NODE, hidden = graph_find_exactly(self, feature->name.text);
        gpfit_status status = compile(self, &feature->expression, &node, error);
        if (status)
            return status;
        if (self->nodes[node].name)
            node = add_node(self, STEP_COPY, node, NO_NODE, 0);
        if (!graph_name(self, node, feature->name.text))
            return fail_no_memory(error);
        if (hidden != NO_NODE) {
            self->nodes[hidden].is_excluded = true;
            self->nodes[node].hides =
                (size_t)hidden < self->source_count ? hidden + 1 : self->nodes[hidden].hides;
        }
    }
    return GPFIT_OK;
}

void graph_need(encoder *self, int node, graph_purpose purpose, bool as_labels) {
    if (as_labels && (size_t)node < self->source_count)
        self->nodes[node].as_labels |= purpose;
    else
        self->nodes[node].as_number |= purpose;
    for (int i = node; i >= self->nodes[node].least_step; i--) {
        const graph_node *user = &self->nodes[i];
        graph_node *left = &self->nodes[user->left];
        *(user->step == STEP_EQUALS ? &left->as_labels : &left->as_number) |= user->as_number;
        if (user->right != NO_NODE)
            self->nodes[user->right].as_number |= user->as_number;
    }
}

static gpfit_status mark_labels(encoder *self, gpfit_error *error) {
    for (size_t i = 0; i < self->spec->labels.count; i++) {
        int node;
        gpfit_status status = graph_find(self, self->spec->labels.items[i], &node, error);
        if (status)
            return status;
        self->sources[node].holds_text = true; /* there are no features yet */
    }
    return GPFIT_OK;
}

static gpfit_status mark_logs(encoder *self, gpfit_error *error) {
    for (size_t i = 0; i < self->spec->log.count; i++) {
        data_name name = self->spec->log.items[i];
        int node;
        gpfit_status status = graph_find(self, name, &node, error);
        if (status)
            return status;
        if (graph_is_target(self, node))
            return fail_at(error, name.where,
                           "data.log is for inputs; for the target '%s', use data.transform: log", name.text);
        const data_setting *setting = graph_setting(self, node);
        if (setting && !setting->choices.count && !(setting->low > 0))
            return fail_at(error, name.where, "'%s' has no logarithm: its range begins at %g", name.text,
                           setting->low);
        if (!setting && (size_t)node < self->source_count && self->sources[node].holds_text)
            return fail_at(error, name.where, "'%s' holds text, so it has no logarithm", name.text);
        self->nodes[node].is_log = true;
        self->nodes[node].log_knee = self->spec->log_knees ? self->spec->log_knees[i] : 0;
    }
    return GPFIT_OK;
}

static gpfit_status mark_coordinates_and_exposure(encoder *self, gpfit_error *error) {
    int node;
    for (size_t i = 0; i < self->spec->coordinates.count; i++) {
        if (graph_find(self, self->spec->coordinates.items[i], &node, error))
            return GPFIT_BAD_INPUT;
        self->nodes[node].is_coordinate = true;
        if ((size_t)node < self->source_count)
            self->sources[node].raw.coordinate = i + 1;
    }
    if (!self->spec->exposure.text)
        return GPFIT_OK;
    if (graph_find(self, self->spec->exposure, &node, error))
        return GPFIT_BAD_INPUT;
    self->nodes[node].is_log = self->nodes[node].is_excluded = true;
    return GPFIT_OK;
}

static gpfit_status add_place(encoder *self, gpfit_error *error) {
    static const char *const axes[PLACE_AXES] = {"east", "north", "up"};
    const data_name names[] = {self->spec->longitude, self->spec->latitude};
    int nodes[2];
    for (size_t i = 0; i < 2; i++) {
        if (graph_find(self, names[i], &nodes[i], error))
            return GPFIT_BAD_INPUT;
        if ((size_t)nodes[i] < self->source_count) {
            self->sources[nodes[i]].raw.coordinate = i + 1;
            self->sources[nodes[i]].raw.is_degrees = true;
        }
    }
    if (nodes[0] == nodes[1])
        return fail_at(error, names[0].where, "'%s' cannot be both the latitude and the longitude",
                       names[0].text);
    self->place_node = (int)self->node_count;
    char *name;
    if (asprintf(&name, "%s,%s", self->nodes[nodes[1]].name, self->nodes[nodes[0]].name) < 0)
        return fail_no_memory(error);
    self->place_name = name;
    for (int axis = 0; axis < PLACE_AXES; axis++) {
        self->nodes[add_node(self, STEP_PLACE, nodes[1], nodes[0], axis)].is_coordinate = true;
        if (asprintf(&name, "%s %s", self->place_name, axes[axis]) < 0)
            return fail_no_memory(error);
        self->place_names[axis] = name;
    }
    return GPFIT_OK;
}

/* A column that must have one value is constant, and so is not among all inputs. */
static gpfit_status find_filters(encoder *self, gpfit_error *error) {
    for (size_t i = 0; i < self->spec->filter_count; i++) {
        const data_filter *filter = &self->spec->filters[i];
        if (graph_find(self, filter->column, &self->filter_nodes[i], error))
            return GPFIT_BAD_INPUT;
        graph_need(self, self->filter_nodes[i], FOR_FILTER, filter->values.count > 0);
        self->nodes[self->filter_nodes[i]].is_excluded |= filter->values.count == 1;
    }
    return GPFIT_OK;
}

/* A log from before the config had a fidelity lacks the column, and its trials are full ones. */
static void find_step(encoder *self) {
    if (!graph_is_trial_log(self) || !self->spec->step.text ||
        graph_find(self, self->spec->step, &self->step_node, NULL))
        return;
    graph_need(self, self->step_node, FOR_FILTER, false);
}

/* A target that is named in a row shows that a title was taken for the header. */
static void point_at_header(const gpfit_table *table, const char *target, gpfit_error *error) {
    char scratch[GPFIT_NUMBER_SIZE];
    for (size_t row = 0; error && row < gpfit_table_rows(table) && row < TITLE_ROWS; row++) {
        for (size_t c = 0; c < gpfit_table_columns(table); c++) {
            if (names_match(gpfit_table_text(table, row, c, scratch), target)) {
                error_set(error, GPFIT_BAD_INPUT, table_place(table, row, c),
                          "'%s' is in this cell, and not in the header; if this line holds the column names, "
                          "set data.header_row to %zu",
                          target, gpfit_table_line(table, row));
                return;
            }
        }
    }
}

static gpfit_status add_target(encoder *self, data_name name, transform scale, const gpfit_table *table,
                               gpfit_error *error) {
    int node;
    gpfit_status status = graph_find(self, name, &node, error);
    if (status) {
        table_explain_header(table, error);
        point_at_header(table, name.text, error);
        return status;
    }
    if (graph_setting(self, node))
        return fail_at(error, name.where, "the target '%s' cannot be a setting of the space", name.text);
    if (graph_is_target(self, node))
        return fail_at(error, name.where, "'%s' is listed twice in data.target", name.text);
    graph_need(self, node, FOR_TARGET, false);
    self->target_nodes[self->output_count] = node;
    self->targets[self->output_count++] =
        (encoder_target){.name = name.text,
                         .is_log = scale.kind == TRANSFORM_LOG && transform_is_plain(&scale),
                         .spread = 1,
                         .deviation = 1,
                         .scale = scale};
    return GPFIT_OK;
}

static gpfit_status find_targets(encoder *self, const gpfit_table *table, gpfit_error *error) {
    const data_spec *spec = self->spec;
    if (!spec->target.text)
        return fail_at(error, spec->target.where, "data.target must name the column to model");
    gpfit_status status =
        spec->outputs.count ? GPFIT_OK
                            : add_target(self, spec->target,
                                         spec->transforms ? *spec->transforms : (transform){0}, table, error);
    for (size_t i = 0; !status && i < spec->outputs.count; i++)
        status = add_target(self, spec->outputs.items[i], spec->transforms[i], table, error);
    for (size_t i = 0; !status && i < self->output_count && data_spec_companion(spec, i).text; i++) {
        data_name name = data_spec_companion(spec, i);
        if ((status = graph_find(self, name, &self->companion_nodes[i], error)))
            break;
        if (graph_is_target(self, self->companion_nodes[i]))
            return fail_at(error, name.where, "data.%s cannot be the target itself",
                           spec->trials.text    ? "trials"
                           : spec->weights.text ? "weights"
                           : spec->noise_is_sd  ? "noise_sd"
                                                : "noise_variance");
        graph_need(self, self->companion_nodes[i], spec->noise_variance.text ? FOR_NOISE : FOR_TARGET, false);
    }
    if (!status && graph_has_classes(self))
        classes_survey(self, table);
    return status;
}

gpfit_status graph_resolve(encoder *self, const gpfit_table *table, gpfit_error *error) {
    size_t columns = gpfit_table_columns(table), nodes = columns, name_bytes = 0;
    for (size_t c = 0; c < columns; c++)
        name_bytes += strlen(gpfit_table_column_name(table, c)) + 1;
    for (size_t i = 0, terms = 0; i < self->spec->feature_count; i++) {
        const data_feature *feature = &self->spec->features[i];
        terms += count_terms(&feature->expression);
        nodes = columns + 2 * terms; /* each may add a step of its own, and one that joins it to the last */
        if (terms > FEATURES_MAX_TERMS)
            return fail_at(error, feature->name.where,
                           "the features have at least %zu operations and operands; the limit is %d", terms,
                           FEATURES_MAX_TERMS);
    }
    if (!allocate(self, columns, nodes + PLACE_AXES, name_bytes))
        return fail_no_memory(error);
    gpfit_status status = add_sources(self, table, error);
    if (!status)
        find_step(self);
    if (status || (status = mark_labels(self, error)) || (status = add_features(self, error)) ||
        (status = find_targets(self, table, error)) || (status = find_filters(self, error)) ||
        (self->spec->latitude.text && (status = add_place(self, error))) ||
        (status = mark_coordinates_and_exposure(self, error)))
        return status;
    return mark_logs(self, error);
}
