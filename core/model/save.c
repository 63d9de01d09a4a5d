/* A model as JSON. Jansson's constructors pass a NULL on, and release what they were given, so one check
 * at the end covers every allocation. */
#include <math.h>
#include <stdlib.h>

#include "core/files/files.h"
#include "core/model/model_file.h"
#include "core/table/table.h"

static json_t *number_or_null(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *with_item(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *with_key(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *numbers_to_json(const double *values, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = with_item(array, number_or_null(values[i]));
    return array;
}

static json_t *parameters_to_json(const gpfit_model *model) {
    const parameter_set *set = &model->problem->parameters;
    json_t *array = json_array();
    for (size_t i = 0; i < set->count; i++) {
        json_t *item = with_key(json_object(), "name", json_string(set->items[i].name));
        item = with_key(item, "value", json_real(model->fit.values[i]));
        array = with_item(array, with_key(item, "gradient", number_or_null(model->fit.gradient[i])));
    }
    return array;
}

static json_t *start_to_json(const fit_start *start) {
    json_t *json = with_key(json_object(), "stop", json_string(fit_stop_name(start->stop)));
    json = with_key(json, "iterations", json_integer((json_int_t)start->iterations));
    json = with_key(json, "evaluations", json_integer((json_int_t)start->evaluations));
    return with_key(json, "trace", numbers_to_json(start->trace, start->trace_count));
}

static json_t *fit_to_json(const gpfit_model *model) {
    const fit_result *fit = &model->fit;
    json_t *starts = json_array(), *warnings = json_array();
    for (size_t i = 0; i < fit->start_count; i++)
        starts = with_item(starts, start_to_json(&fit->starts[i]));
    for (size_t i = 0; i < model->warnings.count; i++)
        warnings = with_item(warnings, json_string(model->warnings.items[i]));
    json_t *json = with_key(json_object(), "stop", json_string(fit_stop_name(fit->stop)));
    json = with_key(json, "backend", json_string(model->backend_name));
    json = with_key(json, "log_marginal_likelihood", number_or_null(fit->log_likelihood));
    json = with_key(json, "log_prior", number_or_null(fit->log_prior));
    json = with_key(json, "warnings", warnings);
    json = with_key(json, "best_start", json_integer((json_int_t)fit->best_start));
    return with_key(json, "starts", starts);
}

static json_t *config_to_json(const gpfit_config *config) {
    char *yaml;
    if (gpfit_config_to_yaml(config, &yaml, NULL))
        return NULL;
    json_t *json = json_string(yaml);
    free(yaml);
    return json;
}

static json_t *training_table_to_json(const gpfit_model *model) {
    const problem *source = model->problem;
    gpfit_table *kept;
    if (encoder_training_table(&kept, source->encoder, gpfit_model_table(model), source->table_rows,
                               source->rows.dataset.rows, NULL))
        return NULL;
    json_t *json = table_to_json(kept);
    gpfit_table_free(kept);
    return json;
}

json_t *model_to_json(const gpfit_model *model) {
    json_t *json = with_key(json_object(), "format", json_string(MODEL_FILE_FORMAT));
    json = with_key(json, "version", json_integer(MODEL_FILE_VERSION));
    json = with_key(json, "written_by", json_string(gpfit_version()));
    json = with_key(json, "config", config_to_json(gpfit_model_config(model)));
    json = with_key(json, "parameters", parameters_to_json(model));
    json = with_key(json, "jitter", json_real(model->fit.jitter));
    json = with_key(json, "transforms", encoder_to_json(model->problem->encoder));
    json = with_key(json, "fit", fit_to_json(model));
    json = with_key(json, "table", training_table_to_json(model));
    char checksum[CHECKSUM_SIZE];
    model_file_checksum(checksum, json);
    return with_key(json, "checksum", json_string(checksum));
}

gpfit_status gpfit_model_save(const gpfit_model *model, const char *path, gpfit_error *error) {
    json_t *json = model_to_json(model);
    gpfit_status status = json ? file_write_json(path, json, error) : fail_no_memory(error);
    json_decref(json);
    return status;
}

/* The text is allocated here, because a host program may have given Jansson another allocator. */
gpfit_status gpfit_model_to_string(const gpfit_model *model, char **text, gpfit_error *error) {
    json_t *json = model_to_json(model);
    size_t length = json ? json_dumpb(json, NULL, 0, JSON_COMPACT) : 0;
    *text = length ? calloc(length + 1, 1) : NULL;
    bool written = *text && json_dumpb(json, *text, length, JSON_COMPACT) == length;
    json_decref(json);
    if (written)
        return GPFIT_OK;
    free(*text);
    *text = NULL;
    return fail_no_memory(error);
}
