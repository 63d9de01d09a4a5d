/* Models from a config, a table or arrays. */
#include <math.h>

#include "core/base/options.h"
#include "core/model/model.h"

static const char NOISE_COLUMN[] = "noise_variance";

static bool holds_zeros_and_ones(const encoded_rows *rows) {
    size_t zeros = 0, ones = 0;
    for (size_t i = 0; i < rows->data.rows; i++) {
        zeros += rows->own_target[i] == 0;
        ones += rows->own_target[i] == 1;
    }
    return zeros > 0 && ones > 0 && zeros + ones == rows->data.rows;
}

static bool holds_counts(const encoded_rows *rows) {
    bool all = true;
    for (size_t i = 0; i < rows->data.rows; i++)
        all &= rows->own_target[i] >= 0 && rows->own_target[i] == floor(rows->own_target[i]);
    return all;
}

gpfit_status model_create_for_part(gpfit_model **model, const gpfit_config *config, const gpfit_table *table,
                                   const definition *whole, const gpfit_options *options,
                                   gpfit_error *error) {
    *model = NULL;
    gpfit_options given = options_read(options);
    definition *source;
    gpfit_status status =
        definition_create_with(&source, config, table, &(definition_request){.whole = whole}, &given, error);
    if (status)
        return status;
    encoder_note_labels(source->encoder, &given);
    if (!encoder_note_times(source->encoder, source->table, &given)) {
        definition_free(source);
        return fail_no_memory(error);
    }
    if ((status = model_from_definition(model, source, options, error)))
        return status;
    (*model)->is_yes_or_no = holds_zeros_and_ones(whole ? &whole->rows : &source->rows);
    (*model)->holds_counts = holds_counts(whole ? &whole->rows : &source->rows);
    return GPFIT_OK;
}

gpfit_status gpfit_model_create(gpfit_model **model, const gpfit_config *config, const gpfit_table *table,
                                const gpfit_options *options, gpfit_error *error) {
    return model_create_for_part(model, config, table, NULL, options, error);
}

gpfit_status model_read_arrays(gpfit_arrays *arrays, const gpfit_arrays *given, gpfit_error *error) {
    sized_struct_read(arrays, sizeof *arrays, given);
    if (!arrays->target || (!arrays->inputs && arrays->columns > 0))
        return fail_with(error, GPFIT_BAD_INPUT, "the arrays need both inputs and a target");
    return GPFIT_OK;
}

static gpfit_status table_from_arrays(gpfit_table **table, const gpfit_arrays *arrays, const char *noise_name,
                                      gpfit_error *error) {
    gpfit_status status =
        gpfit_table_from_matrix(table, arrays->inputs, arrays->rows, arrays->columns, arrays->names, error);
    if (!status)
        status = gpfit_table_add_numbers(*table, arrays->target_name, arrays->target, error);
    if (!status && arrays->noise_variance)
        status = gpfit_table_add_numbers(*table, noise_name, arrays->noise_variance, error);
    return status;
}

/* Sets a key to `name` unless the config has it. Returns the status, and the key's text in *name. */
static gpfit_status name_column(const char **name, gpfit_config *config, const char *key,
                                gpfit_error *error) {
    if (!gpfit_config_has(config, key))
        return gpfit_config_set_text(config, key, *name, error);
    const char *given = gpfit_config_text(config, key);
    *name = given ? given : *name;
    return GPFIT_OK;
}

gpfit_status gpfit_model_from_arrays(gpfit_model **model, const gpfit_arrays *arrays, const char *yaml,
                                     const gpfit_options *options, gpfit_error *error) {
    *model = NULL;
    gpfit_arrays given;
    gpfit_status status = model_read_arrays(&given, arrays, error);
    if (status)
        return status;
    given.target_name = given.target_name ? given.target_name : "y";
    const char *target = given.target_name,
               *noise_name = NOISE_COLUMN; /* data.target may be a feature of it */
    gpfit_config *config = NULL;
    gpfit_table *table = NULL;
    status = gpfit_config_parse(&config, yaml ? yaml : "", NULL, error);
    if (!status)
        status = name_column(&target, config, "data.target", error);
    if (!status && given.noise_variance)
        status = name_column(&noise_name, config, "data.noise_variance", error);
    if (!status)
        status = table_from_arrays(&table, &given, noise_name, error);
    if (!status)
        status = gpfit_model_create(model, config, table, options, error);
    gpfit_table_free(table);
    gpfit_config_free(config);
    return status;
}
