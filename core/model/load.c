/* Reading a model file. The checksum catches accidents; nothing else is trusted because of it. */
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/files/files.h"
#include "core/model/model_file.h"
#include "core/model/warnings.h"
#include "core/table/table.h"

static gpfit_status fail_damaged(const char *file, const char *what, gpfit_error *error) {
    return fail_at(error, (place){.file = file}, "the model is damaged: %s is missing or impossible", what);
}

/* NaN for anything but a number. */
static double number_at(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool text_is(const json_t *object, const char *key, const char *text) {
    const char *found = json_string_value(json_object_get(object, key));
    return found && strcmp(found, text) == 0;
}

static bool read_count(size_t *count, const json_t *object, const char *key) {
    double value = number_at(object, key);
    if (!(value >= 0 && value < 1e15 && value == floor(value)))
        return false;
    *count = (size_t)value;
    return true;
}

static bool read_stop(fit_stop *stop, const json_t *object) {
    for (fit_stop known = 0; known < FIT_STOPS; known++) {
        if (text_is(object, "stop", fit_stop_name(known))) {
            *stop = known;
            return true;
        }
    }
    return false;
}

static gpfit_status check_envelope(const json_t *json, const char *file, gpfit_error *error) {
    place where = {.file = file};
    gpfit_status status =
        file_check_format(json, MODEL_FILE_FORMAT, MODEL_FILE_VERSION,
                          "a gpfit model; 'gpfit fit CONFIG -o MODEL' writes one", file, error);
    if (status)
        return status;
    char checksum[CHECKSUM_SIZE];
    model_file_checksum(checksum, json);
    if (!text_is(json, "checksum", checksum))
        return fail_at(error, where,
                       "the model has been edited or damaged, for its checksum does not match; fit it again "
                       "(to choose values yourself, put them in the config, with fit.max_iterations: 0)");
    return GPFIT_OK;
}

static gpfit_status read_parameters(gpfit_model *model, const json_t *json, const char *file,
                                    gpfit_error *error) {
    const parameter_set *set = &model->definition->parameters;
    const json_t *list = json_object_get(json, "parameters");
    if (json_array_size(list) != set->count)
        return fail_damaged(file, "the list of parameters", error);
    for (size_t i = 0; i < set->count; i++) {
        const json_t *item = json_array_get(list, i);
        double value = number_at(item, "value");
        if (!text_is(item, "name", set->items[i].name) || !parameter_is_possible(&set->items[i], value))
            return fail_damaged(file, set->items[i].name, error);
        model->fit.values[i] = value;
        model->fit.gradient[i] = number_at(item, "gradient");
        model->doubt.errors[i].se = number_at(item, "se"); /* where version 2 has it */
    }
    model->fit.jitter = number_at(json, "jitter");
    const json_t *doubt = json_object_get(json, "uncertainty");
    gpfit_status status = doubt ? uncertainty_load(&model->doubt, doubt, set) : GPFIT_OK;
    if (status)
        return status == GPFIT_NO_MEMORY ? fail_no_memory(error) : fail_damaged(file, "uncertainty", error);
    return model->fit.jitter >= 0 ? GPFIT_OK : fail_damaged(file, "jitter", error);
}

/* A model keeps the inference that it was fitted with, whatever memory this machine has. */
static gpfit_status read_inference(definition *source, const json_t *json, const char *file,
                                   gpfit_error *error) {
    return solver_load(&source->rows.data.inference, json, source->fit.seed)
               ? GPFIT_OK
               : fail_damaged(file, "inference", error);
}

static gpfit_status read_start(fit_start *start, const json_t *json, const char *file, gpfit_error *error) {
    const json_t *trace = json_object_get(json, "trace");
    if (!read_stop(&start->stop, json) || !read_count(&start->iterations, json, "iterations") ||
        !read_count(&start->evaluations, json, "evaluations") || !json_is_array(trace))
        return fail_damaged(file, "one of fit.starts", error);
    start->log_posterior = -INFINITY;
    start->trace = zeros_create(json_array_size(trace), 1);
    if (!start->trace)
        return fail_no_memory(error);
    for (; start->trace_count < json_array_size(trace); start->trace_count++) {
        const json_t *value = json_array_get(trace, start->trace_count);
        if (!json_is_number(value))
            return fail_damaged(file, "a trace", error);
        start->log_posterior = start->trace[start->trace_count] = json_number_value(value);
    }
    return GPFIT_OK;
}

static gpfit_status read_starts(fit_result *fit, const json_t *json, const char *file, gpfit_error *error) {
    const json_t *starts = json_object_get(json, "starts");
    size_t count = json_array_size(starts);
    if (!read_count(&fit->best_start, json, "best_start") || fit->best_start >= (count ? count : 1) ||
        (count == 0) != (fit->stop == FIT_NOT_RUN))
        return fail_damaged(file, "fit.starts", error);
    fit->starts = calloc(count + 1, sizeof *fit->starts);
    if (!fit->starts)
        return fail_no_memory(error);
    fit->start_count = count;
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < count; i++) {
        status = read_start(&fit->starts[i], json_array_get(starts, i), file, error);
        fit->evaluations += fit->starts[i].evaluations;
        fit->failed_starts += fit->starts[i].stop == FIT_FAILED;
    }
    return status;
}

static gpfit_status read_texts(warning_list *list, const json_t *texts, const char *what, const char *file,
                               gpfit_error *error) {
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        if (!text)
            return fail_damaged(file, what, error);
        warning_add(list, "%s", text);
    }
    return list->failed ? fail_no_memory(error) : GPFIT_OK;
}

static gpfit_status read_fit(gpfit_model *model, const json_t *json, const char *file, gpfit_error *error) {
    const char *backend_name = json_string_value(json_object_get(json, "backend"));
    if (!read_stop(&model->fit.stop, json) || !backend_name ||
        strlen(backend_name) >= sizeof model->backend_name)
        return fail_damaged(file, "fit", error);
    snprintf(model->backend_name, sizeof model->backend_name, "%s", backend_name);
    model->fit.log_likelihood = number_at(json, "log_marginal_likelihood");
    model->fit.log_prior = number_at(json, "log_prior");
    gpfit_status status =
        read_texts(&model->warnings, json_object_get(json, "warnings"), "a warning", file, error);
    return status ? status : read_starts(&model->fit, json, file, error);
}

static gpfit_status read_member(gpfit_model **model, const json_t *json, const gpfit_table *table,
                                const char *file, const gpfit_options *options, gpfit_error *error) {
    const char *yaml = json_string_value(json_object_get(json, "config"));
    const json_t *transforms = json_object_get(json, "transforms");
    if (!yaml || !transforms)
        return fail_damaged(file, yaml ? "transforms" : "config", error);
    gpfit_config *config = NULL;
    gpfit_status status = gpfit_config_parse(&config, yaml, file, error);
    if (!status && number_at(json, "version") == 1)
        status = config_unorder_choices(config, error);
    definition *source;
    definition_request request = {.transforms = transforms, .file = file};
    if (!status)
        status = definition_create_with(&source, config, table, &request, NULL, error);
    if (!status)
        status = model_from_definition(model, source, options, error);
    if (!status)
        status = read_inference((*model)->definition, json_object_get(json, "inference"), file, error);
    if (!status)
        status = read_parameters(*model, json, file, error);
    if (!status)
        status = read_fit(*model, json_object_get(json, "fit"), file, error);
    gpfit_config_free(config);
    return status;
}

static bool members_agree(const gpfit_model *a, const gpfit_model *b) {
    return a->definition->rows.data.rows == b->definition->rows.data.rows &&
           gpfit_model_input_count(a) == gpfit_model_input_count(b) &&
           gpfit_model_output_count(a) == gpfit_model_output_count(b);
}

static gpfit_status read_choice(gpfit_model *model, const json_t *json, const gpfit_table *table,
                                const char *file, gpfit_error *error) {
    model_choice *choice = &model->choice;
    const json_t *members = json_object_get(json, "members");
    const char *yaml = json_string_value(json_object_get(json, "config"));
    size_t count = json_array_size(members);
    if (!yaml || count < 1 || count > MOST_MEMBERS ||
        !read_count(&model->fit.evaluations, json, "evaluations"))
        return fail_damaged(file, "choice", error);
    choice->chose_family = json_is_true(json_object_get(json, "chose_family"));
    gpfit_status status = gpfit_config_parse(&choice->asked, yaml, file, error);
    double total = 0;
    for (size_t k = 0; !status && k < count; k++) {
        const json_t *member = json_array_get(members, k);
        choice->count++;
        total += choice->members[k].weight = number_at(member, "weight");
        if (k > 0)
            status = read_member(&choice->members[k].model, member, table, file, &model->options, error);
        if (!status && !(choice->members[k].weight > 0 && members_agree(model, model_member(model, k))))
            status = fail_damaged(file, "a member", error);
        if (!status)
            status = read_texts(&choice->members[k].reasons, json_object_get(member, "reasons"), "a reason",
                                file, error);
        if (!status)
            status = gpfit_config_to_yaml(model_member(model, k)->definition->config,
                                          &choice->members[k].yaml, error);
    }
    return status || fabs(total - 1) < 1e-9 ? status : fail_damaged(file, "a member's weight", error);
}

gpfit_status model_from_json(gpfit_model **model, const json_t *json, const char *file,
                             const gpfit_options *options, gpfit_error *error) {
    *model = NULL;
    gpfit_table *table = NULL;
    const json_t *choice = json_object_get(json, "choice");
    gpfit_status status = check_envelope(json, file, error);
    if (!status)
        status = table_from_json(&table, json_object_get(json, "table"), file, error);
    if (!status)
        status = read_member(model, json, table, file, options, error);
    if (!status && choice)
        status = read_choice(*model, choice, table, file, error);
    if (status) {
        gpfit_model_free(*model);
        *model = NULL;
    }
    gpfit_table_free(table);
    return status;
}

gpfit_status gpfit_model_load(gpfit_model **model, const char *path, const gpfit_options *options,
                              gpfit_error *error) {
    json_t *json;
    *model = NULL;
    gpfit_status status = file_read_json(&json, path, error);
    if (!status)
        status = model_from_json(model, json, path, options, error);
    json_decref(json);
    malloc_trim(0); /* the table's many small values would stay resident beside the matrix */
    return status;
}

gpfit_status gpfit_model_from_string(gpfit_model **model, const char *text, size_t length,
                                     const gpfit_options *options, gpfit_error *error) {
    const char *name = "saved model";
    json_error_t complaint;
    json_t *json = json_loadb(text, length, JSON_REJECT_DUPLICATES, &complaint);
    *model = NULL;
    gpfit_status status =
        json ? model_from_json(model, json, name, options, error) : file_fail_json(&complaint, name, error);
    json_decref(json);
    return status;
}
