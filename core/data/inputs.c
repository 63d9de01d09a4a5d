/* Which columns and features are inputs, and which raw columns those need. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/data/graph.h"

static gpfit_status exclude(encoder *self, data_names names, bool must_exist, gpfit_error *error) {
    for (size_t i = 0; i < names.count; i++) {
        int node;
        bool is_step = self->spec->step.text && strcmp(names.items[i].text, self->spec->step.text) == 0;
        bool is_required = must_exist && !is_step;
        gpfit_status status = graph_find(self, names.items[i], &node, is_required ? error : NULL);
        if (status && is_required)
            return status;
        if (!status)
            self->nodes[node].is_excluded = true;
    }
    return GPFIT_OK;
}

/* An input that shares a column with the target would give the answer away. */
static void exclude_target_family(encoder *self, bool *is_related) {
    for (size_t i = 0; i < self->node_count; i++) {
        graph_node *node = &self->nodes[i];
        is_related[i] = graph_needs(self, i, FOR_TARGET) ||
                        (node->left != NO_NODE && is_related[node->left]) ||
                        (node->right != NO_NODE && is_related[node->right]);
        node->is_excluded |= is_related[i] || graph_needs(self, i, FOR_NOISE);
    }
}

/* A feature that is an input stands in for the columns that it is made from. */
static void exclude_replaced_columns(encoder *self, bool *feeds_input) {
    for (size_t i = self->node_count; i-- > self->source_count;) {
        const graph_node *node = &self->nodes[i];
        if (!feeds_input[i] && (!node->name || node->is_excluded))
            continue;
        feeds_input[node->left] = true;
        if (node->right != NO_NODE)
            feeds_input[node->right] = true;
    }
    for (size_t i = 0; i < self->source_count; i++)
        self->nodes[i].is_excluded |= feeds_input[i];
}

/* What pandas calls an index without a name, once it has read the file and saved it again. */
static bool is_unnamed_index(const char *name) {
    return strncmp(name, "Unnamed: ", strlen("Unnamed: ")) == 0;
}

static gpfit_status choose_by_default(encoder *self, const gpfit_table *table, gpfit_error *error) {
    if (gpfit_table_rows(table) == 0)
        return fail_at(error, (place){.file = gpfit_table_name(table)}, "there are no rows to model '%s'",
                       self->spec->target.text);
    bool *marks = calloc(2 * self->node_count + 1, sizeof *marks);
    if (!marks)
        return fail_no_memory(error);
    exclude(self, self->spec->reserved, false, NULL);
    exclude_target_family(self, marks);
    exclude_replaced_columns(self, marks + self->node_count);
    free(marks);
    for (size_t i = 0; i < self->node_count; i++) {
        const graph_node *node = &self->nodes[i];
        size_t column;
        if (!node->name || node->is_excluded || is_unnamed_index(node->name) || (int)i == self->output_node)
            continue;
        if (i < self->source_count && gpfit_table_find(table, node->name, &column, error))
            return GPFIT_BAD_INPUT; /* two columns have that name */
        self->candidates[self->candidate_count++] = (graph_candidate){node->name, (int)i};
    }
    return GPFIT_OK;
}

static bool is_ignored(const encoder *self, int node) {
    for (size_t i = 0; self->nodes[node].is_excluded && i < self->spec->ignore.count; i++) {
        int ignored;
        if (!graph_find(self, self->spec->ignore.items[i], &ignored, NULL) && ignored == node)
            return true;
    }
    return false;
}

static gpfit_status find_input(const encoder *self, data_name name, int *node, gpfit_error *error) {
    gpfit_status status = graph_find(self, name, node, error);
    if (!status && graph_is_target(self, *node))
        return fail_at(error, name.where, "'%s' is the target, so it cannot be an input", name.text);
    return status;
}

static gpfit_status choose_named(encoder *self, data_name name, gpfit_error *error) {
    int node;
    gpfit_status status = find_input(self, name, &node, error);
    if (status || is_ignored(self, node))
        return status;
    if (self->nodes[node].is_candidate)
        return fail_at(error, name.where, "'%s' is listed twice", name.text);
    self->nodes[node].is_candidate = true;
    self->candidates[self->candidate_count++] = (graph_candidate){name.text, node};
    return GPFIT_OK;
}

/* The labels take their name only now, so that data.target and data.ignore can mean a column that has it too.
 */
static bool name_output(encoder *self) {
    self->sources[self->output_node].raw.name = OUTPUT_NAME;
    self->sources[self->output_node].holds_text = true;
    return graph_name(self, self->output_node, OUTPUT_NAME);
}

static gpfit_status choose_output(encoder *self, gpfit_error *error) {
    int found;
    graph_find(self, (data_name){.text = OUTPUT_NAME}, &found, NULL);
    bool is_listed = false, clashes = found != self->output_node;
    for (const graph_candidate *other = self->candidates; other < self->candidates + self->candidate_count;
         other++) {
        is_listed |= other->node == self->output_node;
        clashes |= other->node != self->output_node && strcmp(other->name, OUTPUT_NAME) == 0;
    }
    if (clashes)
        return fail_at(error, self->spec->target.where,
                       "with a list in data.target, '" OUTPUT_NAME
                       "' tells the targets apart, so no input or feature may "
                       "have that name; rename the column, as in features: {level: " OUTPUT_NAME
                       "}, or list it in data.ignore");
    if (!is_listed)
        self->candidates[self->candidate_count++] = (graph_candidate){OUTPUT_NAME, self->output_node};
    return GPFIT_OK;
}

static gpfit_status choose_candidates(encoder *self, const gpfit_table *table, gpfit_error *error) {
    const data_spec *spec = self->spec;
    gpfit_status status = exclude(self, spec->ignore, true, error);
    if (self->output_node != NO_NODE && !name_output(self))
        return fail_no_memory(error);
    if (!status && !spec->has_inputs && !graph_is_trial_log(self))
        return choose_by_default(self, table, error);
    size_t count = spec->has_inputs ? spec->inputs.count : spec->setting_count;
    for (size_t i = 0; !status && i < count; i++)
        status = choose_named(self, spec->has_inputs ? spec->inputs.items[i] : spec->settings[i].name, error);
    /* A stopped trial's result is not comparable with a full one's, so a model of the log reads the step too.
     */
    if (!status && self->step_node != NO_NODE && !self->nodes[self->step_node].is_candidate)
        status = choose_named(self, spec->step, error);
    return status;
}

size_t encoder_candidate_count(const encoder *self) {
    return self->candidate_count;
}

static bool holds_text(const encoder *self, int node) {
    return (size_t)node < self->source_count && self->sources[node].holds_text;
}

encoder_candidate encoder_candidate_at(const encoder *self, size_t index) {
    graph_candidate candidate = self->candidates[index];
    return (encoder_candidate){.name = candidate.name,
                               .is_text = holds_text(self, candidate.node),
                               .is_used = graph_needs(self, candidate.node, FOR_INPUTS)};
}

static void mark_plain_readings(encoder *self, int last) {
    for (int i = last; i >= self->nodes[last].least_step; i--) {
        const graph_node *node = &self->nodes[i];
        bool passes_on = node->step == STEP_FILL || node->step == STEP_COPY;
        if (!(node->as_number & FOR_INPUTS) || node->step == STEP_LOG || node->step == STEP_EQUALS ||
            (passes_on && !node->is_read_plainly))
            continue;
        self->nodes[node->left].is_read_plainly = true;
        if (node->right != NO_NODE)
            self->nodes[node->right].is_read_plainly = true;
    }
}

/* Where a source stands among the raws, or would. */
static size_t raw_position(const encoder *self, int source) {
    size_t low = 0, high = self->raw_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (self->raws[middle] < source)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void list_raw(encoder *self, int source) {
    if (!graph_needs(self, source, FOR_INPUTS) || source == self->output_node)
        return;
    encoder_raw *raw = &self->sources[source].raw;
    raw->is_smooth = self->nodes[source].as_number & FOR_INPUTS;
    raw->is_text = !raw->is_smooth && (self->sources[source].holds_text || raw->is_date);
    raw->is_log = raw->is_smooth && !self->nodes[source].is_read_plainly;
    size_t position = raw_position(self, source);
    if (position < self->raw_count && self->raws[position] == source)
        return;
    memmove(self->raws + position + 1, self->raws + position,
            (self->raw_count++ - position) * sizeof *self->raws);
    self->raws[position] = source;
}

/* Brings the raws up to date with a new input that reads this node. */
static void list_raws(encoder *self, int node) {
    mark_plain_readings(self, node);
    for (int source = self->nodes[node].least_source; source <= self->nodes[node].greatest_source; source++)
        list_raw(self, source);
}

static gpfit_status check_choices_are_numbers(const encoder *self, data_name name, gpfit_error *error) {
    for (size_t i = 0; i < self->spec->setting_count; i++) {
        const data_setting *setting = &self->spec->settings[i];
        for (size_t j = 0; self->nodes[i].as_number && j < setting->choices.count; j++) {
            double number;
            if (!gpfit_number_parse(setting->choices.items[j].text, &number) ||
                (self->nodes[i].is_log && number <= 0))
                return fail_at(
                    error, name.where,
                    "'%s' is read as a number here, which its choice '%s' cannot be; use hamming for it",
                    setting->name.text, setting->choices.items[j].text);
        }
    }
    return GPFIT_OK;
}

static int input_of_node(encoder *self, int node, bool as_labels) {
    graph_node *read = &self->nodes[node];
    if (read->inputs[as_labels])
        return read->inputs[as_labels] - 1;
    read->inputs[as_labels] = (int)self->input_count + 1;
    bool is_date = (size_t)node < self->source_count && self->sources[node].raw.is_date;
    int axis = read->step == STEP_PLACE ? (int)read->number + 1 : 0;
    self->units[self->input_count] = (input_unit){0, 1};
    self->inputs[self->input_count] =
        (graph_input){.node = node,
                      .described = {.name = axis ? self->place_names[axis - 1] : read->name,
                                    .as_labels = as_labels,
                                    .is_log = !as_labels && read->is_log,
                                    .scale = {!as_labels && read->is_log ? TRANSFORM_LOG : TRANSFORM_NONE,
                                              {read->log_knee > 0, read->log_knee, INFINITY}},
                                    .is_date = !as_labels && is_date,
                                    .place_name = axis ? self->place_name : NULL,
                                    .place_axis = axis,
                                    .span = 1,
                                    .range = 1}};
    read->is_read_plainly |= !as_labels && !read->is_log;
    if (node == self->output_node)
        self->output_input = (int)self->input_count;
    graph_need(self, node, FOR_INPUTS, as_labels);
    list_raws(self, node);
    return (int)self->input_count++;
}

gpfit_status encoder_add_input(encoder *self, data_name name, bool as_labels, int *index,
                               gpfit_error *error) {
    int node;
    gpfit_status status = find_input(self, name, &node, error);
    if (status)
        return status;
    if (!as_labels && holds_text(self, node) && !graph_setting(self, node))
        return fail_at(error, name.where, "'%s' holds text, not numbers; use hamming for it, or %s",
                       name.text, node == self->output_node ? "coregion" : "an equals feature");
    *index = input_of_node(self, node, as_labels);
    return check_choices_are_numbers(self, name, error);
}

bool encoder_is_degrees(const encoder *self, data_name name) {
    int node;
    return self->place_node != NO_NODE && !graph_find(self, name, &node, NULL) &&
           (node == self->nodes[self->place_node].left || node == self->nodes[self->place_node].right);
}

void encoder_add_place(encoder *self, int inputs[PLACE_AXES]) {
    for (int axis = 0; axis < PLACE_AXES; axis++)
        inputs[axis] = input_of_node(self, self->place_node + axis, false);
}

int encoder_output_input(const encoder *self) {
    return self->output_input;
}

size_t encoder_input_count(const encoder *self) {
    return self->input_count;
}

const encoder_input *encoder_input_at(const encoder *self, size_t index) {
    return &self->inputs[index].described;
}

bool encoder_input_labels(const encoder *self, size_t index, char *const **labels, size_t *count) {
    size_t node = (size_t)self->inputs[index].node;
    if (node >= self->source_count)
        return false;
    *labels = self->sources[node].labels.texts;
    *count = self->sources[node].labels.count;
    return true;
}

size_t encoder_raw_count(const encoder *self) {
    return self->raw_count;
}

const encoder_raw *encoder_raw_at(const encoder *self, size_t index) {
    return &self->sources[self->raws[index]].raw;
}

bool encoder_find_raw(const encoder *self, const char *name, size_t *index) {
    int node = graph_find_exactly(self, name);
    if (node != NO_NODE && self->nodes[node].hides)
        node = self->nodes[node].hides - 1;
    *index = raw_position(self, node);
    return *index < self->raw_count && self->raws[*index] == node;
}

bool encoder_input_raws(const encoder *self, size_t input, int *raws, size_t *count) {
    int last = self->inputs[input].node;
    const graph_node *made = &self->nodes[last];
    *count = 0;
    bool *feeds = calloc(last + 1, sizeof *feeds);
    if (!feeds)
        return false;
    feeds[last] = true;
    for (int i = last; i >= made->least_step; i--) {
        if (!feeds[i])
            continue;
        feeds[self->nodes[i].left] = true;
        if (self->nodes[i].right != NO_NODE)
            feeds[self->nodes[i].right] = true;
    }
    for (int source = made->least_source; source <= made->greatest_source; source++)
        if (feeds[source] && source != self->output_node)
            raws[(*count)++] = (int)raw_position(self, source);
    free(feeds);
    return true;
}

double encoder_raw_value(const encoder *self, size_t index, const char *label) {
    const graph_source *source = &self->sources[self->raws[index]];
    double number;
    if (source->raw.is_text)
        return labels_code(&source->labels, label);
    return gpfit_number_parse(label, &number) ? number : NAN;
}

gpfit_status encoder_create(encoder **created, const data_spec *spec, const gpfit_table *table,
                            gpfit_error *error) {
    encoder *self = *created = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(error);
    *self = (encoder){.spec = spec,
                      .step_node = NO_NODE,
                      .output_node = NO_NODE,
                      .output_input = NO_NODE,
                      .place_node = NO_NODE};
    gpfit_status status = graph_resolve(self, table, error);
    if (status || (status = choose_candidates(self, table, error)) ||
        (self->output_node != NO_NODE && (status = choose_output(self, error)))) {
        encoder_free(self);
        *created = NULL;
    }
    return status;
}
