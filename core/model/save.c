/* A model as JSON. */
#include <math.h>
#include <stdlib.h>

#include "core/definition/source.h"
#include "core/files/files.h"
#include "core/files/json_text.h"
#include "core/files/json_values.h"
#include "core/model/model_file.h"
#include "core/table/table.h"

static json_t *parameters_to_json(const gpfit_model *model) {
    const parameter_set *set = &model->definition->parameters;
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

static json_t *texts_to_json(const warning_list *list) {
    json_t *texts = json_array();
    for (size_t i = 0; i < list->count; i++)
        texts = with_item(texts, json_string(list->items[i]));
    return texts;
}

static json_t *fit_to_json(const gpfit_model *model) {
    const fit_result *fit = &model->fit;
    json_t *starts = json_array();
    for (size_t i = 0; i < fit->start_count; i++)
        starts = with_item(starts, start_to_json(&fit->starts[i]));
    json_t *json = with_key(json_object(), "stop", json_string(fit_stop_name(fit->stop)));
    json = with_key(json, "backend", json_string(model->backend_name));
    json = with_key(json, "log_marginal_likelihood", number_or_null(fit->log_likelihood));
    json = with_key(json, "log_prior", number_or_null(fit->log_prior));
    json = with_key(json, "warnings", texts_to_json(&model->warnings));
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

/* Adds what a member needs beside the table. */
static json_t *with_member(json_t *json, const gpfit_model *model) {
    json = with_key(json, "config", config_to_json(model->definition->config));
    json = with_key(json, "parameters", parameters_to_json(model));
    json = with_key(json, "uncertainty", uncertainty_save(&model->doubt, &model->definition->parameters));
    json = with_key(json, "jitter", json_real(model->fit.jitter));
    if (!solver_is_exact(&model->definition->rows.data.inference))
        json = with_key(json, "inference", solver_save(&model->definition->rows.data.inference));
    json = with_key(json, "transforms", encoder_to_json(model->definition->encoder));
    return with_key(json, "fit", fit_to_json(model));
}

static json_t *choice_to_json(const gpfit_model *model) {
    const model_choice *choice = &model->choice;
    json_t *members = json_array();
    for (size_t k = 0; k < choice->count; k++) {
        json_t *member = with_key(json_object(), "weight", json_real(choice->members[k].weight));
        member = with_key(member, "reasons", texts_to_json(&choice->members[k].reasons));
        members = with_item(members, k ? with_member(member, model_member(model, k)) : member);
    }
    json_t *json = with_key(json_object(), "config", config_to_json(choice->asked));
    json = with_key(json, "chose_family", json_boolean(choice->chose_family));
    json = with_key(json, "evaluations", json_integer((json_int_t)model->fit.evaluations));
    return with_key(json, "members", members);
}

/* All but the table and the checksum. */
static json_t *head_to_json(const gpfit_model *model) {
    json_t *json = with_key(json_object(), "format", json_string(MODEL_FILE_FORMAT));
    json = with_key(json, "version", json_integer(MODEL_FILE_VERSION));
    json = with_member(with_key(json, "written_by", json_string(gpfit_version())), model);
    return model->choice.asked ? with_key(json, "choice", choice_to_json(model)) : json;
}

static bool write_head(FILE *stream, json_t *head) {
    bool is_whole = fputs("{\n", stream) >= 0;
    const char *key;
    json_t *value;
    json_object_foreach(head, key, value) {
        is_whole = is_whole && fprintf(stream, "\"%s\": ", key) > 0 &&
                   json_write(stream, value, JSON_INDENT(1) | JSON_ENCODE_ANY) && fputs(",\n", stream) >= 0;
    }
    return is_whole;
}

/* A column at a time, each on its own line: as JSON values, a wide table would outweigh the matrix. */
static bool write_table(FILE *stream, uint64_t *hash, const definition *source) {
    size_t count = source->rows.data.rows;
    json_t *rows = json_integer((json_int_t)count);
    column_use *uses = encoder_column_uses(source->encoder, source->table);
    bool is_whole = rows && uses && fprintf(stream, "\"table\": {\"rows\": %zu, \"columns\": [", count) > 0;
    uint64_t columns = CHECKSUM_EMPTY_ARRAY;
    for (size_t c = 0; is_whole && c < gpfit_table_columns(source->table); c++) {
        json_t *column = table_column_to_json(source->table, c, source->table_rows, count, uses[c],
                                              !solver_is_exact(&source->rows.data.inference));
        is_whole =
            column && fputs(c ? ",\n " : "\n ", stream) >= 0 && json_write(stream, column, JSON_COMPACT);
        columns = checksum_with_item(columns, checksum_hash(column));
        json_decref(column);
    }
    *hash = checksum_with_key(CHECKSUM_EMPTY_OBJECT, "rows", checksum_hash(rows));
    *hash = checksum_with_key(*hash, "columns", columns);
    json_decref(rows);
    free(uses);
    return is_whole && fputs("\n]},\n", stream) >= 0;
}

/* False without memory, or if the stream failed. */
static bool write_model(FILE *stream, const gpfit_model *model) {
    json_t *head = head_to_json(model);
    uint64_t table_hash = 0;
    bool is_whole = head && write_head(stream, head) && write_table(stream, &table_hash, model->definition);
    char checksum[CHECKSUM_SIZE];
    checksum_print(checksum, checksum_with_key(checksum_hash(head), "table", table_hash));
    json_decref(head);
    return is_whole && fprintf(stream, "\"checksum\": \"%s\"\n}\n", checksum) > 0;
}

gpfit_status gpfit_model_save(const gpfit_model *model, const char *path, gpfit_error *error) {
    file_writer file;
    gpfit_status status = file_begin(&file, path, error);
    if (status)
        return status;
    if (write_model(file.stream, model) || ferror(file.stream))
        return file_commit(&file, error); /* which reports the stream's failure */
    file_abandon(&file);
    return fail_no_memory(error);
}

gpfit_status gpfit_model_to_string(const gpfit_model *model, char **text, gpfit_error *error) {
    size_t length;
    *text = NULL;
    FILE *stream = open_memstream(text, &length);
    if (!stream)
        return fail_no_memory(error);
    bool is_whole = write_model(stream, model);
    if (fclose(stream) == 0 && is_whole && *text)
        return GPFIT_OK;
    free(*text);
    *text = NULL;
    return fail_no_memory(error);
}
