/* The saved optimizer. JSON has no NaN, so null stands for it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/files/files.h"
#include "core/files/json_text.h"
#include "core/files/json_values.h"
#include "core/optimizer/state.h"
#include "core/optimizer/warp.h"
#include "core/table/table.h"

#define FORMAT_NAME "gpfit-optimizer"
enum { FORMAT_VERSION = 3 };

static const char *const STATE_NAMES[] = {"done", "pending", "failed", "abandoned", "stopped", "partial"};

static json_t *trial_to_json(const search_space *space, const trial_record *trial) {
    bool has_several = space->goal_count > 1;
    return json_pack("{ss so so sf so sf sf so}", "state", STATE_NAMES[trial->state], "point",
                     numbers_to_json(trial->point, space->setting_count), has_several ? "values" : "value",
                     has_several ? numbers_to_json(trial->values, space->goal_count)
                                 : number_or_null(trial->values[0]),
                     "variance", trial->variance, "constraints",
                     numbers_to_json(trial->constraints, space->constraint_count), "cost", trial->cost,
                     "step", trial->step, "curve", numbers_to_json(trial->curve, 2 * trial->curve_count));
}

static json_t *former_labels_to_json(const search_space *space) {
    json_t *settings = json_array();
    for (const space_setting *at = space->settings; at < space->settings + space->setting_count; at++) {
        json_t *labels = json_array();
        for (size_t k = 0; k < at->former_count; k++)
            labels = with_item(labels, json_string(at->choices[at->choice_count + k]));
        settings = with_item(settings, labels);
    }
    return settings;
}

static json_t *candidates_to_json(const gpfit_table *table) {
    if (!table)
        return json_null();
    json_t *columns = json_array();
    for (size_t i = 0; i < gpfit_table_columns(table); i++)
        columns = with_item(
            columns, table_column_to_json(table, i, NULL, gpfit_table_rows(table),
                                          (column_use){true, gpfit_table_column_kind(table, i)}, false));
    return json_pack("{sI so}", "rows", (json_int_t)gpfit_table_rows(table), "columns", columns);
}

static json_t *earlier_to_json(const earlier_rows *earlier, size_t width) {
    return json_pack("{so so so}", "points", numbers_to_json(earlier->points, earlier->count * width),
                     "scores", numbers_to_json(earlier->scores, earlier->count), "winners",
                     numbers_to_json(earlier->winners, earlier->winner_count * width));
}

static json_t *warm_to_json(const warm_start *warm) {
    return json_pack("{so si sI}", "values", numbers_to_json(warm->values, warm->count), "warp_level",
                     warm->warp_level, "revision", (json_int_t)warm->revision);
}

static gpfit_status optimizer_to_json(json_t **document, const gpfit_optimizer *self, gpfit_error *error) {
    char *yaml = NULL;
    gpfit_status status = gpfit_config_to_yaml(self->spec.config, &yaml, error);
    if (status != GPFIT_OK)
        return status;
    json_t *trials = json_array(), *models = json_array();
    for (size_t i = 0; i < self->trial_count; i++)
        trials = with_item(trials, trial_to_json(&self->spec.space, &self->trials[i]));
    for (size_t i = 0; i < optimizer_model_count(self); i++)
        models = with_item(models, warm_to_json(&self->warm[i]));
    const optimizer_spec *spec = &self->spec;
    *document = json_pack("{ss si ss so sI so so so so}", "format", FORMAT_NAME, "version", FORMAT_VERSION,
                          "config", yaml, "trials", trials, "revision", (json_int_t)self->revision, "models",
                          models, "former_labels", former_labels_to_json(&spec->space), "candidates",
                          candidates_to_json(spec->candidates.table), "earlier",
                          earlier_to_json(&spec->earlier, spec->space.setting_count));
    gpfit_free(yaml);
    return *document ? GPFIT_OK : fail_no_memory(error);
}

gpfit_status gpfit_optimizer_save(const gpfit_optimizer *optimizer, const char *path, gpfit_error *error) {
    json_t *document = NULL;
    gpfit_status status = optimizer_to_json(&document, optimizer, error);
    if (status == GPFIT_OK)
        status = file_write_json(path, document, error);
    json_decref(document);
    return status;
}

gpfit_status gpfit_optimizer_to_json(const gpfit_optimizer *optimizer, char **json, gpfit_error *error) {
    json_t *document = NULL;
    gpfit_status status = optimizer_to_json(&document, optimizer, error);
    *json = status == GPFIT_OK ? json_text(document, JSON_COMPACT) : NULL;
    json_decref(document);
    return status == GPFIT_OK && !*json ? fail_no_memory(error) : status;
}

static bool number_from_json(double *value, const json_t *json) {
    *value = json_is_number(json) ? json_number_value(json) : NAN;
    return json_is_number(json) || json_is_null(json);
}

static bool numbers_from_json(double *values, size_t count, const json_t *array) {
    bool valid = json_is_array(array) && json_array_size(array) == count;
    for (size_t i = 0; valid && i < count; i++)
        valid = number_from_json(&values[i], json_array_get(array, i));
    return valid;
}

static bool state_from_json(gpfit_trial_state *state, const json_t *json) {
    for (size_t i = 0; json_is_string(json) && i < sizeof STATE_NAMES / sizeof *STATE_NAMES; i++)
        if (strcmp(json_string_value(json), STATE_NAMES[i]) == 0) {
            *state = (gpfit_trial_state)i;
            return true;
        }
    return false;
}

/* Rows of `width` numbers, of which there are none if the array is NULL. */
static bool rows_from_json(double **values, size_t *count, size_t width, arena *memory, const json_t *array) {
    *count = json_array_size(array) / width;
    *values = arena_allocate(memory, *count, width * sizeof **values);
    return *values && (!array || numbers_from_json(*values, *count * width, array));
}

static bool spending_from_json(gpfit_trial *trial, arena *memory, const json_t *json) {
    double *curve;
    bool valid = rows_from_json(&curve, &trial->curve_count, 2, memory, json_object_get(json, "curve"));
    trial->curve = curve;
    trial->cost = json_number_value(json_object_get(json, "cost"));
    trial->step = json_number_value(json_object_get(json, "step"));
    return valid;
}

static gpfit_status read_earlier(optimizer_spec *spec, const json_t *json, place where, gpfit_error *error) {
    earlier_rows *earlier = &spec->earlier;
    size_t width = spec->space.setting_count, scored = 0;
    bool valid =
        rows_from_json(&earlier->points, &earlier->count, width, &spec->memory,
                       json_object_get(json, "points")) &&
        rows_from_json(&earlier->scores, &scored, 1, &spec->memory, json_object_get(json, "scores")) &&
        rows_from_json(&earlier->winners, &earlier->winner_count, width, &spec->memory,
                       json_object_get(json, "winners")) &&
        scored == earlier->count;
    for (size_t i = 0; valid && i < scored; i++)
        valid = isfinite(earlier->scores[i]);
    for (size_t i = 0; valid && i < (scored + earlier->winner_count) * width; i++) {
        double value = i < scored * width ? earlier->points[i] : earlier->winners[i - scored * width];
        const space_setting *setting = &spec->space.settings[i % width];
        valid = !setting->choices || isnan(value) ||
                (value >= 0 && value == floor(value) && value < (double)setting->choice_count);
    }
    return valid ? GPFIT_OK : fail_at(error, where, "its earlier studies are damaged");
}

static gpfit_status read_trials(gpfit_optimizer *self, const json_t *trials, place where,
                                gpfit_error *error) {
    const search_space *space = &self->spec.space;
    double *point =
        arena_allocate(&self->spec.memory, space->setting_count + space->constraint_count, sizeof *point);
    if (!point)
        return fail_no_memory(error);
    double *constraints = point + space->setting_count, values[SPACE_MAX_GOALS];
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; status == GPFIT_OK && i < json_array_size(trials); i++) {
        const json_t *json = json_array_get(trials, i);
        gpfit_trial trial = {
            .size = sizeof trial, .point = point, .constraints = constraints, .values = values};
        bool valid =
            spending_from_json(&trial, &self->spec.memory, json) &&
            state_from_json(&trial.state, json_object_get(json, "state")) &&
            numbers_from_json(point, space->setting_count, json_object_get(json, "point")) &&
            (space->goal_count > 1
                 ? numbers_from_json(values, space->goal_count, json_object_get(json, "values"))
                 : number_from_json(&trial.value, json_object_get(json, "value"))) &&
            number_from_json(&trial.variance, json_object_get(json, "variance")) &&
            numbers_from_json(constraints, space->constraint_count, json_object_get(json, "constraints"));
        status = valid ? trials_add(self, &trial, where, error)
                       : fail_at(error, where, "trial %zu is damaged", i + 1);
    }
    return status;
}

static gpfit_status read_former_labels(optimizer_spec *spec, const json_t *settings, place where,
                                       gpfit_error *error) {
    for (size_t i = 0; i < spec->space.setting_count; i++) {
        const json_t *labels = json_array_get(settings, i);
        for (size_t k = 0; k < json_array_size(labels); k++) {
            const char *label = json_string_value(json_array_get(labels, k));
            if (!label || !spec->space.settings[i].choices)
                return fail_at(error, where, "its former labels are damaged");
            if (!spec_add_former_label(spec, i, label))
                return fail_no_memory(error);
        }
    }
    return GPFIT_OK;
}

static gpfit_status read_warm_start(warm_start *warm, json_t *json, place where, gpfit_error *error) {
    json_t *values = NULL;
    json_int_t level = 0, revision = 0;
    bool valid = json_unpack(json, "{so sI sI}", "values", &values, "warp_level", &level, "revision",
                             &revision) == 0 &&
                 level >= 0 && level <= WARP_MAX_LEVEL && revision >= 0;
    *warm = (warm_start){NULL, json_array_size(values), (int)level, (size_t)revision};
    if (warm->count > 0 && !(warm->values = calloc(warm->count, sizeof *warm->values)))
        return fail_no_memory(error);
    valid = valid && numbers_from_json(warm->values, warm->count, values);
    for (size_t i = 0; valid && i < warm->count; i++)
        valid = isfinite(warm->values[i]);
    return valid ? GPFIT_OK : fail_at(error, where, "a model's parameters are damaged");
}

static gpfit_status read_state(gpfit_optimizer *self, json_t *document, place where, gpfit_error *error) {
    json_t *trials, *models;
    json_int_t revision;
    if (json_unpack(document, "{so so sI}", "trials", &trials, "models", &models, "revision", &revision) !=
            0 ||
        !json_is_array(trials) || json_array_size(models) != optimizer_model_count(self) || revision < 0 ||
        revision > INT64_MAX / 2)
        return fail_at(error, where, "its trials, models or revision are missing or damaged");
    gpfit_status status =
        read_former_labels(&self->spec, json_object_get(document, "former_labels"), where, error);
    if (status == GPFIT_OK)
        status = read_earlier(&self->spec, json_object_get(document, "earlier"), where, error);
    if (status == GPFIT_OK)
        status = read_trials(self, trials, where, error);
    self->revision = (size_t)revision;
    for (size_t i = 0; status == GPFIT_OK && i < optimizer_model_count(self); i++)
        status = read_warm_start(&self->warm[i], json_array_get(models, i), where, error);
    return status;
}

static gpfit_status optimizer_from_json(gpfit_optimizer **loaded, json_t *document, const char *file,
                                        const gpfit_options *options, gpfit_error *error) {
    place where = {.file = file};
    const char *yaml = json_string_value(json_object_get(document, "config"));
    gpfit_status status =
        file_check_format(document, FORMAT_NAME, FORMAT_VERSION, "a saved optimizer", file, error);
    if (status)
        return status;
    if (!yaml)
        return fail_at(error, where, "its config is missing");
    gpfit_config *config = NULL;
    status = gpfit_config_parse(&config, yaml, file, error);
    if (status == GPFIT_OK && json_number_value(json_object_get(document, "version")) == 1)
        status = config_unorder_choices(config, error);
    /* Before version 3, every column of a list was a setting. */
    if (status == GPFIT_OK && json_number_value(json_object_get(document, "version")) == 2 &&
        json_is_object(json_object_get(document, "candidates")))
        status = gpfit_config_set(config, "optimizer.identifiers", "[]", error);
    gpfit_table *candidates = NULL;
    if (status == GPFIT_OK && json_is_object(json_object_get(document, "candidates")))
        status = table_from_json(&candidates, json_object_get(document, "candidates"), file, error);
    if (status == GPFIT_OK)
        status = optimizer_create(loaded, config, candidates, options, error);
    gpfit_table_free(candidates);
    gpfit_config_free(config);
    if (status == GPFIT_OK)
        status = read_state(*loaded, document, where, error);
    if (status != GPFIT_OK) {
        gpfit_optimizer_free(*loaded);
        *loaded = NULL;
    }
    return status;
}

gpfit_status gpfit_optimizer_load(gpfit_optimizer **loaded, const char *path, const gpfit_options *options,
                                  gpfit_error *error) {
    *loaded = NULL;
    json_t *document = NULL;
    gpfit_status status = file_read_json(&document, path, error);
    if (status == GPFIT_OK)
        status = optimizer_from_json(loaded, document, path, options, error);
    json_decref(document);
    return status;
}

gpfit_status gpfit_optimizer_from_json(gpfit_optimizer **loaded, const char *json,
                                       const gpfit_options *options, gpfit_error *error) {
    static const char name[] = "saved optimizer";
    *loaded = NULL;
    json_error_t syntax;
    json_t *document = json_loads(json, 0, &syntax);
    gpfit_status status = document ? optimizer_from_json(loaded, document, name, options, error)
                                   : file_fail_json(&syntax, name, error);
    json_decref(document);
    return status;
}
