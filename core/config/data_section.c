
#include "core/config/sections.h"
#include "core/config/values.h"

static gpfit_status check_keys(const doc_node *data, gpfit_error *error) {
    enum { MOST_KEYS = 40 };
    const char *keys[MOST_KEYS] = {"file",        "target",         "inputs",       "ignore", "log",
                                   "transform",   "empty_inputs",   "empty_target", "labels", "normalize",
                                   "standardize", "noise_variance", "group",        "rows",   "noise_sd",
                                   "exposure",    "coordinates",    "where",        "sample", "trials",
                                   "columns",     "weights"};
    size_t count = 0;
    while (keys[count])
        count++;
    for (size_t i = 0; gpfit_table_format_key(i) && count + 1 < MOST_KEYS; i++)
        keys[count++] = gpfit_table_format_key(i);
    return doc_check_keys(data, "data", keys, error);
}

static gpfit_status read_column_names(gpfit_table_format *format, arena *memory, const doc_node *node,
                                      gpfit_error *error) {
    data_names given;
    gpfit_status status = read_names(&given, memory, node, "data.columns", error);
    if (status || !given.count)
        return status;
    const char **names = arena_allocate(memory, given.count + 1, sizeof *names);
    for (size_t i = 0; names && i < given.count; i++)
        names[i] = given.items[i].text;
    format->columns = names;
    return names ? GPFIT_OK : fail_no_memory(error);
}

static gpfit_status read_format(gpfit_table_format *format, arena *memory, const doc_node *data,
                                gpfit_error *error) {
    format->size = sizeof *format;
    for (size_t i = 0; gpfit_table_format_key(i); i++) {
        const char *key = gpfit_table_format_key(i);
        const doc_node *node = doc_get(data, key);
        if (!node)
            continue;
        if (node->kind != DOC_SCALAR)
            return fail_at(error, node->where, "data.%s must be one value, got %s", key, doc_summary(node));
        gpfit_status status = gpfit_table_format_set(format, key, node->text, error);
        if (status && error)
            error_set(error, status, node->where, "%s", error->message);
        if (status)
            return status;
    }
    return read_column_names(format, memory, doc_get(data, "columns"), error);
}

static gpfit_status read_coordinates(data_spec *spec, arena *memory, const doc_node *node,
                                     gpfit_error *error) {
    static const char *const keys[] = {"latitude", "longitude", NULL};
    if (!node || node->kind != DOC_MAPPING)
        return read_names(&spec->coordinates, memory, node, "data.coordinates", error);
    gpfit_status status;
    if ((status = doc_check_keys(node, "data.coordinates", keys, error)) ||
        (status =
             read_name(&spec->latitude, doc_get(node, "latitude"), "data.coordinates.latitude", error)) ||
        (status =
             read_name(&spec->longitude, doc_get(node, "longitude"), "data.coordinates.longitude", error)))
        return status;
    return spec->latitude.text && spec->longitude.text
               ? GPFIT_OK
               : fail_at(error, node->where,
                         "data.coordinates needs both a latitude and a longitude, or else a list of columns");
}

static gpfit_status read_columns(data_spec *spec, arena *memory, const doc_node *data, gpfit_error *error) {
    const char *file = NULL;
    spec->has_inputs = doc_get(data, "inputs") != NULL;
    gpfit_status status = doc_text(&file, doc_get(data, "file"), "data.file", error);
    if (!status)
        status = targets_read(spec, memory, data, error);

    if (!status)
        status = read_names(&spec->inputs, memory, doc_get(data, "inputs"), "data.inputs", error);
    if (!status)
        status = read_names(&spec->ignore, memory, doc_get(data, "ignore"), "data.ignore", error);
    if (!status)
        status = read_names(&spec->labels, memory, doc_get(data, "labels"), "data.labels", error);
    if (!status)
        status = read_coordinates(spec, memory, doc_get(data, "coordinates"), error);
    return status;
}

static gpfit_status read_rules(data_spec *spec, const doc_node *data, gpfit_error *error) {
    static const char *const target_rules[] = {"running", "failed", NULL};
    int empty_target = 0;
    bool normalize = true, standardize = true;
    gpfit_status status =
        doc_choice(&empty_target, doc_get(data, "empty_target"), "data.empty_target", target_rules, error);
    if (!status)
        status = doc_flag(&normalize, doc_get(data, "normalize"), "data.normalize", error);
    if (!status)
        status = doc_flag(&standardize, doc_get(data, "standardize"), "data.standardize", error);
    spec->empty_target_failed = empty_target;
    spec->keep_input_units = !normalize;
    spec->keep_target_units = !standardize;
    return status;
}

static gpfit_status reserve_columns(data_names *reserved, arena *memory, const doc_node *group,
                                    const search_space *space, gpfit_error *error) {
    reserved->items =
        arena_allocate(memory, space->constraint_count + space->goal_count + 1, sizeof *reserved->items);
    if (!reserved->items)
        return fail_no_memory(error);
    for (size_t i = 0; i < space->constraint_count; i++)
        reserved->items[reserved->count++] =
            (data_name){space->constraints[i].column, space->constraints[i].where};
    for (size_t i = 0; i < space->goal_count; i++)
        if (space->goals[i].column)
            reserved->items[reserved->count++] = (data_name){space->goals[i].column, space->goals[i].where};
    return group ? read_name(&reserved->items[reserved->count++], group, "data.group", error) : GPFIT_OK;
}

static bool copy_condition(data_condition *copy, arena *memory, const space_condition *condition,
                           const search_space *space) {
    const space_setting *parent = &space->settings[condition->setting];
    data_name *labels = arena_allocate(memory, condition->count, sizeof *labels);
    *copy = (data_condition){condition->setting, {labels, condition->count}};
    for (size_t i = 0; labels && i < condition->count; i++) {
        char number[GPFIT_NUMBER_SIZE];
        labels[i].where = parent->where;
        labels[i].text = parent->choices
                             ? parent->choices[condition->choices[i]]
                             : arena_text(memory, gpfit_number_format(number, condition->values[i]));
        if (!labels[i].text)
            return false;
    }
    return labels != NULL;
}

static bool copy_setting(data_setting *copy, arena *memory, const space_setting *setting,
                         const search_space *space) {
    *copy = (data_setting){
        .name = {setting->name, setting->where},
        .choices = {arena_allocate(memory, setting->choice_count, sizeof(data_name)), setting->choice_count},
        .low = setting->low,
        .high = setting->high,
        .step = setting->step,
        .log = setting->log,
        .integer = setting->integer,
        .ordered = setting->ordered,
        .conditions = arena_allocate(memory, setting->condition_count, sizeof(data_condition)),
        .condition_count = setting->condition_count};
    bool ok = copy->choices.items && copy->conditions;
    for (size_t i = 0; ok && i < setting->choice_count; i++)
        copy->choices.items[i] = (data_name){setting->choices[i], setting->where};
    for (size_t i = 0; ok && i < setting->condition_count; i++)
        ok = copy_condition(&copy->conditions[i], memory, &setting->conditions[i], space);
    return ok;
}

static bool copy_space(data_spec *spec, arena *memory, const search_space *space) {
    spec->setting_count = space->setting_count;
    spec->settings = arena_allocate(memory, space->setting_count, sizeof *spec->settings);
    bool ok = spec->settings != NULL;
    for (size_t i = 0; ok && i < space->setting_count; i++)
        ok = copy_setting(&spec->settings[i], memory, &space->settings[i], space);
    return ok;
}

gpfit_status data_section_read(data_spec *spec, arena *memory, const doc_node *data,
                               const search_space *space, gpfit_error *error) {
    gpfit_status status = check_keys(data, error);
    if (!status)
        status = read_format(&spec->format, memory, data, error);
    if (!status)
        status = read_columns(spec, memory, data, error);
    if (!spec->target.text && space->goal_count == 1 && space->goals->column)
        spec->target = (data_name){space->goals->column, space->goals->where};
    if (!status)
        status = read_rules(spec, data, error);
    if (!status)
        status = input_rules_read(spec, memory, data, space->setting_count > 0, error);
    if (!status)
        status = selection_read(spec, memory, data, error);
    if (!status)
        status = reserve_columns(&spec->reserved, memory, doc_get(data, "group"), space, error);
    if (!status && !copy_space(spec, memory, space))
        status = fail_no_memory(error);
    return status;
}
