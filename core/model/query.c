#include "core/model/query.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/definition/gaps.h"

/* A file that is read in chunks gets one note, not one for each chunk. */
static void note_unseen_labels(const query_points *query, gpfit_model *model, const gpfit_options *options) {
    gpfit_options given = options_read(options);
    if (query->count > 0 && gpfit_table_line(query->table, 0) <= model->last_line_read)
        model->noted_unseen = false;
    if (query->count > 0)
        model->last_line_read = gpfit_table_line(query->table, query->count - 1);
    if (query->encoded.unseen_count > 0 && !model->noted_unseen) {
        options_note(&given, "%s", query->encoded.unseen);
        model->noted_unseen = true;
    }
}

static gpfit_status read_table(query_points *query, gpfit_model *model, bool with_raw, bool notes,
                               const gpfit_options *options, gpfit_error *error) {
    const encoder *coder = model->definition->encoder;
    query->count = gpfit_table_rows(query->table);
    gpfit_options given = options_read(options);
    if (notes)
        table_note_doubt(query->table, &given);
    gpfit_status status =
        table_copy_read_like(&query->owned_table, query->table, model->definition->table, error);
    query->table = query->owned_table ? query->owned_table : query->table;
    if (!status)
        status = encoder_encode(&query->encoded, coder, query->table, NULL, query->count, false, error);
    if (!status && notes)
        note_unseen_labels(query, model, options);
    if (status || !with_raw)
        return status;
    query->raw = query->owned_raw = zeros_create(query->count, encoder_raw_count(coder));
    if (!query->raw)
        return fail_no_memory(error);
    return encoder_read_points(query->owned_raw, coder, query->table, NULL, query->count, error);
}

static gpfit_status aim(query_points *query, const gpfit_model *model, const gpfit_points *given,
                        gpfit_error *error) {
    const encoder *coder = model->definition->encoder;
    if (query->encoded.is_gap && !gaps_fill(&query->encoded, query->count, model->definition))
        return fail_no_memory(error);
    query->output = given->output;
    query->outputs = given->outputs;
    if (gpfit_model_class_count(model)) /* what they pick then depends on the call */
        return GPFIT_OK;
    if (encoder_output_input(coder) >= 0 &&
        !(query->encoded.outputs = calloc(query->count + 1, sizeof(size_t))))
        return fail_no_memory(error);
    for (size_t i = 0; i < query->count; i++) {
        size_t output = given->outputs ? given->outputs[i] : given->output;
        if (model_check_output(model, output, error))
            return GPFIT_BAD_INPUT;
        if (query->encoded.outputs)
            query->encoded.outputs[i] = output;
        model_aim_point(model, query->encoded.inputs + i * encoder_input_count(coder), output);
    }
    return GPFIT_OK;
}

gpfit_status query_read(query_points *query, gpfit_model *model, const gpfit_points *points, bool with_raw,
                        const gpfit_options *options, gpfit_error *error) {
    gpfit_points given;
    sized_struct_read(&given, sizeof given, points);
    *query = (query_points){.count = given.count, .table = given.table, .raw = given.values};
    const encoder *coder = model->definition->encoder;
    if (given.table) {
        query->raw = NULL;
        gpfit_status status = read_table(query, model, with_raw, given.output == 0, options, error);
        return status ? status : aim(query, model, &given, error);
    }
    if (given.count > 0 && !given.values && encoder_raw_count(coder) > 0)
        return fail_with(error, GPFIT_BAD_INPUT, "the points have neither a table nor values");
    query->encoded.inputs = zeros_create(query->count, encoder_input_count(coder));
    if (!query->encoded.inputs)
        return fail_no_memory(error);
    gpfit_status status =
        encoder_encode_gapped_points(&query->encoded, coder, query->raw, query->count, error);
    return status ? status : aim(query, model, &given, error);
}

void query_release(query_points *query) {
    encoded_rows_release(&query->encoded);
    free(query->owned_raw);
    gpfit_table_free(query->owned_table);
}

void query_blank_dropped(const query_points *query, double *values, size_t width) {
    for (size_t i = 0; values && query->encoded.is_dropped && i < query->count; i++)
        for (size_t k = 0; query->encoded.is_dropped[i] && k < width; k++)
            values[i * width + k] = NAN;
}

gpfit_status query_answer(const query_points *query, gpfit_model *model, posterior_query asked,
                          gpfit_error *error) {
    asked.count = query->count;
    asked.points = query->encoded.inputs;
    size_t function;
    if (gpfit_model_class_count(model) && query->outputs)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "the splits of the classes are independent; ask for one at a time");
    gpfit_status status = model_pick_function(model, query->outputs ? 0 : query->output, &function, error);
    return !status && query->count ? model_predict(model, function, &asked, error) : status;
}
