#include "core/data/row.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/data/place.h"
#include "core/table/table.h"

/* Past every date. A larger number among dates is a spreadsheet's serial day, or a count of seconds. */
static const double LAST_YEAR = 10001;
/* Beyond this, rounding spoils the logarithm of a count's probability. */
static const double MOST_COUNTED = 1e12;

gpfit_status row_open(row_cursor *cursor, const encoder *plan, const gpfit_table *table, unsigned purposes,
                      gpfit_error *error) {
    *cursor =
        (row_cursor){.plan = plan, .table = table, .slots = calloc(plan->node_count + 1, sizeof(row_slot))};
    if (!cursor->slots)
        return fail_no_memory(error);
    for (size_t i = 0; table && i < plan->source_count; i++) {
        size_t *column = &cursor->slots[i].column;
        bool is_output = (int)i == plan->output_node;
        bool is_needed = is_output ? purposes & FOR_TARGET : graph_needs(plan, i, purposes);
        if ((is_needed || graph_setting(plan, (int)i)) &&
            !gpfit_table_find(table, is_output ? OUTPUT_COLUMN : plan->nodes[i].name, column,
                              is_needed ? error : NULL))
            continue;
        if (is_needed && ((int)i != plan->step_node || plan->nodes[i].as_labels & purposes))
            return GPFIT_BAD_INPUT;
        *column = NO_COLUMN;
    }
    return GPFIT_OK;
}

void row_close(row_cursor *cursor) {
    free(cursor->slots);
}

place row_place(const row_cursor *cursor, int node) {
    if (!cursor->table)
        return (place){"points", cursor->row + 1, 0};
    size_t column = cursor->slots[cursor->plan->nodes[node].first_source].column;
    return table_place(cursor->table, cursor->row, column == NO_COLUMN ? 0 : column);
}

static bool is_among(const char *label, data_names labels) {
    for (size_t i = 0; i < labels.count; i++)
        if (labels_agree(label, labels.items[i].text))
            return true;
    return false;
}

const char *row_label(const row_cursor *cursor, size_t source, char scratch[GPFIT_NUMBER_SIZE]) {
    const row_slot *slot = &cursor->slots[source];
    return slot->is_inactive ? "" : table_cell_label(cursor->table, cursor->row, slot->column, scratch);
}

static bool fails_condition(const row_cursor *cursor, size_t index) {
    const data_setting *setting = graph_setting(cursor->plan, (int)index);
    for (size_t i = 0; i < setting->condition_count; i++) {
        const data_condition *condition = &setting->conditions[i];
        char scratch[GPFIT_NUMBER_SIZE];
        size_t column = cursor->slots[index].column;
        if (cursor->slots[condition->setting].column != NO_COLUMN
                ? !is_among(row_label(cursor, condition->setting, scratch), condition->labels)
                : column != NO_COLUMN && !*gpfit_table_text(cursor->table, cursor->row, column, scratch))
            return true; /* where the table lacks the deciding column, an empty cell tells */
    }
    return false;
}

void row_seek(row_cursor *cursor, size_t row) {
    size_t settings = cursor->plan->spec->setting_count;
    cursor->row = row;
    for (size_t i = 0; i < settings; i++)
        cursor->slots[i].is_inactive = false;
    for (bool has_changed = true; has_changed;) { /* a condition may be on a later setting */
        has_changed = false;
        for (size_t i = 0; i < settings; i++)
            if (!cursor->slots[i].is_inactive && fails_condition(cursor, i))
                cursor->slots[i].is_inactive = has_changed = true;
    }
}

static double step_value(const encoder *plan, const graph_node *node, const row_slot *slots) {
    double left = slots[node->left].value;
    switch (node->step) {
    case STEP_EQUALS:
        return slots[node->left].code == node->number;
    case STEP_LOG:
        return left > 0 || isnan(left) ? log(left) : -INFINITY;
    case STEP_ADD:
        return left + slots[node->right].value;
    case STEP_SUBTRACT:
        return left - slots[node->right].value;
    case STEP_DIVIDE:
        return left / node->number;
    case STEP_MULTIPLY:
        return left * slots[node->right].value;
    case STEP_RATIO:
        return slots[node->right].value == 0 && !isnan(left) ? INFINITY : left / slots[node->right].value;
    case STEP_SQRT:
        return left < 0 ? -INFINITY : sqrt(left);
    case STEP_ABS:
        return fabs(left);
    case STEP_PLACE:
        return fabs(left) > 90 ? INFINITY
                               : place_along(plan, (int)node->number, left, slots[node->right].value).value;
    case STEP_NUMBER:
        return node->number;
    case STEP_FILL:
        return isnan(left) ? node->number : left;
    default:
        return left;
    }
}

static gpfit_status refuse_feature(const row_cursor *cursor, size_t index, gpfit_error *error) {
    const graph_node *nodes = cursor->plan->nodes, *feature = &nodes[index];
    if (feature->step == STEP_PLACE)
        return fail_at(error, row_place(cursor, feature->left),
                       "the latitude '%s' is %g, but must be from -90 to 90 degrees; is it the longitude?",
                       nodes[feature->left].name, cursor->slots[feature->left].value);
    while (!feature->name)
        feature++; /* a feature's own node follows its parts */
    place where = row_place(cursor, (int)index);
    if (nodes[index].step == STEP_RATIO && cursor->slots[nodes[index].right].value == 0)
        return fail_at(error, row_place(cursor, nodes[index].right), "feature '%s' divides by 0",
                       feature->name);
    if (nodes[index].step == STEP_SQRT)
        return fail_at(
            error, where, "feature '%s' takes the square root of %g, from '%s'; it cannot be negative",
            feature->name, cursor->slots[nodes[index].left].value, nodes[nodes[index].first_source].name);
    if (nodes[index].step != STEP_LOG)
        return fail_at(error, where, "feature '%s' is too large for a number", feature->name);
    return fail_at(error, where, "feature '%s' takes the logarithm of %g, from '%s'; it must be positive",
                   feature->name, cursor->slots[nodes[index].left].value,
                   nodes[nodes[index].first_source].name);
}

static gpfit_status run_features(row_cursor *cursor, unsigned purposes, gpfit_error *error) {
    const encoder *plan = cursor->plan;
    row_slot *slots = cursor->slots;
    for (size_t i = plan->source_count; i < plan->node_count; i++) {
        const graph_node *node = &plan->nodes[i];
        if (!(node->as_number & purposes))
            continue;
        slots[i].value = step_value(plan, node, slots);
        if (isinf(slots[i].value))
            return refuse_feature(cursor, i, error);
        slots[i].blame = isnan(slots[i].value) ? slots[node->left].blame : NO_NODE;
        if (slots[i].blame == NO_NODE && node->right != NO_NODE)
            slots[i].blame = slots[node->right].blame;
    }
    return GPFIT_OK;
}

static bool is_word(gpfit_cell_kind kind) {
    return kind == GPFIT_CELL_TEXT || kind == GPFIT_CELL_FAILED;
}

/* Among numbers, a word may be the second of two classes, but is a slip where it would add one. */
static bool has_class_word(const row_cursor *cursor, size_t source) {
    const encoder *plan = cursor->plan;
    for (size_t output = 0; output < plan->output_count; output++) {
        if (plan->target_nodes[output] != (int)source)
            continue;
        char scratch[GPFIT_NUMBER_SIZE];
        gpfit_cell_kind kind =
            gpfit_table_cell_kind(cursor->table, cursor->row, cursor->slots[source].column);
        if (kind != GPFIT_CELL_MISSING)
            return graph_target_holds_text(plan, output)
                       ? kind != GPFIT_CELL_EMPTY
                       : is_word(kind) && graph_family(plan)->most_classes == 2;
        const class_set *set = &plan->classes[output];
        return names_match(row_label(cursor, source, scratch), "none") ? set->takes_none : set->takes_gaps;
    }
    return false;
}

static gpfit_status read_number(row_cursor *cursor, size_t source, gpfit_error *error) {
    const graph_node *node = &cursor->plan->nodes[source];
    row_slot *slot = &cursor->slots[source];
    char scratch[GPFIT_NUMBER_SIZE];
    if (graph_has_classes(cursor->plan) && has_class_word(cursor, source)) {
        slot->value = 0; /* not empty; row_target finds its class */
        return GPFIT_OK;
    }
    if (graph_is_target(cursor->plan, (int)source) &&
        gpfit_table_column_kind(cursor->table, slot->column) == GPFIT_COLUMN_TEXT &&
        gpfit_table_cell_kind(cursor->table, cursor->row, slot->column) == GPFIT_CELL_TEXT) {
        const char *label = table_cell_label(cursor->table, cursor->row, slot->column, scratch);
        int length = text_cut(label, 60);
        return fail_at(
            error, row_place(cursor, (int)source),
            "the target '%s' holds text such as '%.*s', but must be a number; write amounts as bare "
            "numbers; for classes set likelihood: %s; or model one label as 1 and the rest as 0, "
            "with features: {hit: {equals: [%s, %.*s]}} and data.target: hit",
            node->name, length, label, family_for(SUPPORT_CLASSES, MOST_CLASSES)->name, node->name, length,
            label);
    }
    return table_cell_input(cursor->table, cursor->row, slot->column, node->as_number == FOR_INPUTS,
                            &slot->value, error);
}

static gpfit_status read_output(row_cursor *cursor, gpfit_error *error) {
    const encoder *plan = cursor->plan;
    row_slot *slot = &cursor->slots[plan->output_node];
    char scratch[GPFIT_NUMBER_SIZE];
    const char *name = gpfit_table_text(cursor->table, cursor->row, slot->column, scratch);
    for (cursor->output = 0; cursor->output < plan->output_count; cursor->output++) {
        slot->code = (double)cursor->output;
        if (strcmp(name, plan->targets[cursor->output].name) == 0)
            return GPFIT_OK;
    }
    cursor->output = 0;
    return fail_at(error, row_place(cursor, plan->output_node), "'%.*s' is not in data.target",
                   text_cut(name, 60), name);
}

static bool gives_no_step(const row_cursor *cursor, size_t column) {
    gpfit_cell_kind kind =
        column == NO_COLUMN ? GPFIT_CELL_EMPTY : gpfit_table_cell_kind(cursor->table, cursor->row, column);
    return kind == GPFIT_CELL_EMPTY || kind == GPFIT_CELL_MISSING || kind == GPFIT_CELL_FAILED;
}

gpfit_status row_read(row_cursor *cursor, unsigned purposes, gpfit_error *error) {
    const encoder *plan = cursor->plan;
    if (plan->output_node != NO_NODE && purposes & FOR_TARGET && read_output(cursor, error))
        return GPFIT_BAD_INPUT;
    for (size_t i = 0; i < plan->source_count; i++) {
        if (!graph_needs(plan, i, purposes) || (int)i == plan->output_node)
            continue;
        row_slot *slot = &cursor->slots[i];
        char scratch[GPFIT_NUMBER_SIZE];
        if (plan->nodes[i].as_labels & purposes)
            slot->code = labels_code(&plan->sources[i].labels, row_label(cursor, i, scratch));
        if ((int)i == plan->step_node && gives_no_step(cursor, slot->column)) {
            slot->value = plan->spec->last_step;
            slot->blame = NO_NODE;
            continue;
        }
        slot->value = slot->is_inactive ? NAN : gpfit_table_number(cursor->table, cursor->row, slot->column);
        if (plan->nodes[i].as_number & purposes && !slot->is_inactive && read_number(cursor, i, error))
            return GPFIT_BAD_INPUT;
        if (plan->sources[i].raw.is_date && plan->nodes[i].as_number & purposes &&
            fabs(slot->value) > LAST_YEAR)
            return fail_at(error, row_place(cursor, (int)i),
                           "'%s' holds dates in the model, and %.10g is no year; write it as a date, such as "
                           "2024-03-01",
                           plan->nodes[i].name, slot->value);
        slot->blame = isnan(slot->value) && !slot->is_inactive ? (int)i : NO_NODE;
    }
    return run_features(cursor, purposes, error);
}

gpfit_status row_read_point(row_cursor *cursor, size_t index, const double *point, gpfit_error *error) {
    const encoder *plan = cursor->plan;
    cursor->row = index;
    for (size_t r = 0; r < plan->raw_count; r++) {
        int node = plan->raws[r];
        const graph_source *source = &plan->sources[node];
        const data_setting *setting = graph_setting(plan, node);
        row_slot *slot = &cursor->slots[node];
        if (isinf(point[r]))
            return fail_at(error, row_place(cursor, node), "'%s' is not finite", source->raw.name);
        slot->value = slot->code =
            node == plan->step_node && isnan(point[r]) ? plan->spec->last_step : point[r];
        slot->blame = isnan(slot->value) && !(setting && setting->condition_count) ? node : NO_NODE;
        char text[GPFIT_NUMBER_SIZE];
        if (plan->nodes[node].as_labels & FOR_INPUTS && (isnan(point[r]) || !source->raw.is_text))
            slot->code =
                labels_code(&source->labels, isnan(point[r]) ? "" : gpfit_number_format(text, point[r]));
    }
    return run_features(cursor, FOR_INPUTS, error);
}

gpfit_status row_input(const row_cursor *cursor, size_t input, double *value, gpfit_error *error) {
    const encoder *plan = cursor->plan;
    const graph_input *read = &plan->inputs[input];
    const row_slot *slot = &cursor->slots[read->node];
    *value = slot->value;
    if (slot->blame != NO_NODE && plan->spec->empty_inputs == EMPTY_INPUTS_ERROR)
        return fail_at(error, row_place(cursor, slot->blame),
                       "input '%s' has no value in this row; give it one, or set data.empty_inputs to auto, "
                       "fill or drop",
                       plan->nodes[slot->blame].name);
    if (!read->described.is_log)
        return GPFIT_OK;
    if (*value <= 0 && !read->described.scale.within.is_set)
        return fail_at(error, row_place(cursor, read->node),
                       "'%s' is modelled by its logarithm, so it must be positive; got %g",
                       read->described.name, *value);
    *value = transform_apply(&read->described.scale, *value);
    return GPFIT_OK;
}

bool row_has_empty_input(const row_cursor *cursor) {
    for (size_t i = 0; i < cursor->plan->input_count; i++) {
        const graph_input *input = &cursor->plan->inputs[i];
        if (!input->described.as_labels && cursor->slots[input->node].blame != NO_NODE)
            return true;
    }
    return false;
}

const char *row_target_label(const row_cursor *cursor, char scratch[GPFIT_NUMBER_SIZE]) {
    size_t node = (size_t)row_target_node(cursor);
    return node < cursor->plan->source_count ? row_label(cursor, node, scratch)
                                             : gpfit_number_format(scratch, cursor->slots[node].value);
}

size_t classes_find(const class_set *set, const char *label) {
    for (int is_loose = 0; is_loose <= 1; is_loose++)
        for (size_t k = 0; k < set->count; k++)
            if (set->labels[k] &&
                (is_loose ? labels_agree(set->labels[k], label) : !strcmp(set->labels[k], label)))
                return k;
    return set->count;
}

/* Where training had one class alone, any other label is the second. */
static gpfit_status read_class(const row_cursor *cursor, double *code, gpfit_error *error) {
    const class_set *set = &cursor->plan->classes[cursor->output];
    char scratch[GPFIT_NUMBER_SIZE];
    const char *label = row_target_label(cursor, scratch), *name = row_target_scale(cursor)->name;
    size_t k = classes_find(set, label);
    *code = k < set->count ? (double)k : !set->labels[1];
    if (k < set->count || !set->labels[0] || !set->labels[1])
        return GPFIT_OK;
    place where = row_place(cursor, row_target_node(cursor));
    const family *likelihood = graph_family(cursor->plan);
    if (likelihood->most_classes > 2)
        return fail_at(error, where,
                       "the target '%s' is '%.*s' here, which is none of the model's %zu classes; fit "
                       "a new model to all the rows",
                       name, text_cut(label, 60), label, set->count);
    return fail_at(
        error, where,
        "the target '%s' has a third value here, '%.*s', but likelihood: %s takes two: '%.*s' and '%.*s'",
        name, text_cut(label, 60), label, likelihood->name, text_cut(set->labels[0], 60), set->labels[0],
        text_cut(set->labels[1], 60), set->labels[1]);
}

static bool is_count(double value) {
    return value >= 0 && value == floor(value) && value <= MOST_COUNTED;
}

static gpfit_status read_share(const row_cursor *cursor, double *value, gpfit_error *error) {
    int node = row_companion_node(cursor);
    double trials = cursor->slots[node].value;
    const char *name = cursor->plan->nodes[node].name;
    if (isnan(trials))
        return fail_at(error, row_place(cursor, node), "the trials '%s' have no value in this row", name);
    if (!is_count(trials))
        return fail_at(error, row_place(cursor, node),
                       "the trials '%s' must be a count from 0 to %g; got %.15g", name, MOST_COUNTED, trials);
    if (!is_count(*value) || *value > trials)
        return fail_at(error, row_place(cursor, row_target_node(cursor)),
                       "the target '%s' must be a count from 0 to this row's '%s', %.15g; got %.15g%s",
                       row_target_scale(cursor)->name, name, trials, *value,
                       *value > 0 && *value < 1 ? "; give the successes, and not their share" : "");
    *value /= fmax(trials, 1);
    return GPFIT_OK;
}

gpfit_status row_target(const row_cursor *cursor, double *value, gpfit_error *error) {
    const encoder *plan = cursor->plan;
    *value = cursor->slots[row_target_node(cursor)].value;
    if (isnan(*value))
        return fail_at(error, row_place(cursor, row_target_node(cursor)),
                       "the target '%s' has no value in this row", row_target_scale(cursor)->name);
    double weight = plan->spec->weights.text ? cursor->slots[row_companion_node(cursor)].value : 1;
    if (!(weight > 0))
        return fail_at(error, row_place(cursor, row_companion_node(cursor)),
                       "the weight '%s' must be a positive number; got %g", plan->spec->weights.text, weight);
    const family *likelihood = graph_family(plan);
    if (likelihood->support == SUPPORT_CLASSES)
        return read_class(cursor, value, error);
    if (likelihood->support == SUPPORT_SHARES)
        return read_share(cursor, value, error);
    if (likelihood->support == SUPPORT_COUNTS && !is_count(*value))
        return fail_at(error, row_place(cursor, row_target_node(cursor)),
                       "the target '%s' must be a count from 0 to %g for likelihood: %s; got %.15g%s",
                       row_target_scale(cursor)->name, MOST_COUNTED, likelihood->name, *value,
                       *value != floor(*value) ? "; for a rate, give the count and data.exposure" : "");
    const transform *scale = &row_target_scale(cursor)->scale;
    if (!isfinite(transform_apply(scale, *value) + transform_slope(scale, *value)))
        return fail_at(error, row_place(cursor, row_target_node(cursor)),
                       "the target '%s' must be %s for data.transform: %s; got %g",
                       row_target_scale(cursor)->name,
                       scale->kind == TRANSFORM_LOGIT ? "between its bounds" : "positive",
                       TRANSFORM_NAMES[scale->kind], *value);
    return GPFIT_OK;
}
