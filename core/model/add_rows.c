/* Adding training rows. Everything is built beside the model first, so a failure changes nothing. */
#include <math.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/base/text.h"
#include "core/definition/gaps.h"
#include "core/model/query.h"

typedef struct {
    gpfit_table *table;
    size_t *table_rows;
    encoded_rows rows;
    raw_rows raw;
} training_set;

static void training_set_release(training_set *set) {
    gpfit_table_free(set->table);
    free(set->table_rows);
    encoded_rows_release(&set->rows);
    raw_rows_release(&set->raw);
}

/* The new rows are read on their own first, so that errors and notes have places in the caller's table. */
static gpfit_status check_rows(const encoder *coder, const gpfit_table *more, const gpfit_options *options,
                               gpfit_error *error) {
    size_t *usable = NULL, count;
    encoded_rows encoded = {0};
    gpfit_status status = encoder_usable_rows(coder, more, &usable, &count, options, error);
    if (!status)
        status = encoder_encode(&encoded, coder, more, usable, count, true, error);
    if (!status && encoded.unseen_count > 0)
        options_note(options, "%s", encoded.unseen);
    encoded_rows_release(&encoded);
    free(usable);
    return status;
}

static gpfit_status grow(training_set *grown, const definition *source, const gpfit_table *more,
                         gpfit_error *error) {
    size_t count = 0;
    gpfit_status status =
        gpfit_table_select(&grown->table, source->table, NULL, gpfit_table_rows(source->table), error);
    if (!status)
        status = gpfit_table_append(grown->table, more, error);
    if (!status)
        status = encoder_usable_rows(source->encoder, grown->table, &grown->table_rows, &count, NULL, error);
    if (!status)
        status = encoder_encode(&grown->rows, source->encoder, grown->table, grown->table_rows, count, true,
                                error);
    if (!status)
        status = raw_rows_read(&grown->raw, source->encoder, grown->table, grown->table_rows, count, error);
    return status;
}

/* New rows lend their values to the gaps of the old ones too. */
static gpfit_status fill_gaps(training_set *grown, const definition *source, gpfit_error *error) {
    definition view = *source;
    view.rows = grown->rows;
    bool is_done = gaps_fill(&view.rows, view.rows.data.rows, &view) && gaps_guess_noise(&view);
    grown->rows = view.rows;
    return is_done ? GPFIT_OK : fail_no_memory(error);
}

static gpfit_status extend_posterior(gpfit_model *model, const encoded_rows *all, gpfit_error *error) {
    size_t old = model->definition->rows.data.rows;
    model_drop_shadows(model);
    if (all->is_gap)
        model_drop_posterior(model);
    if (!model->posterior || all->data.rows == old)
        return GPFIT_OK;
    dataset added = dataset_slice(&all->data, old, all->data.rows - old);
    gpfit_status status = gp_extend(model->posterior, &added, error);
    model->fit.jitter = gp_values_of(model->posterior)->jitter;
    return status;
}

static gpfit_status prepare_member(training_set *set, gpfit_model *member, const gpfit_table *stacked,
                                   const gpfit_options *options, gpfit_error *error) {
    const definition *source = member->definition;
    gpfit_status status = check_rows(source->encoder, stacked, options, error);
    if (!status && !(status = grow(set, source, stacked, error)))
        status = fill_gaps(set, source, error);
    set->rows.data.inference = source->rows.data.inference;
    return status ? status : extend_posterior(member, &set->rows, error);
}

static void exchange_rows(training_set *set, gpfit_model *member) {
    definition *source = member->definition;
    training_set old = {source->table, source->table_rows, source->rows, member->raw};
    source->table = set->table;
    source->table_rows = set->table_rows;
    source->rows = set->rows;
    member->raw = set->raw;
    *set = old;
    encoder_widen_bounds(source->encoder, &source->rows);
    member->greatest_target = rows_greatest_target(&source->rows);
    member->has_grown = true;
    model_forget_scores(member);
}

gpfit_status gpfit_model_add_rows(gpfit_model *model, const gpfit_table *rows, const gpfit_options *options,
                                  gpfit_error *error) {
    const data_spec *spec = &model->definition->spec;
    if (spec->max_rows || spec->sample)
        return fail_with(error, GPFIT_BAD_INPUT, "rows cannot be added to a model whose config sets data.%s",
                         spec->sample ? "sample" : "rows");
    gpfit_options given = options_read(options), silent = options_read(NULL);
    training_set sets[MOST_MEMBERS] = {0};
    gpfit_table *stacked = NULL;
    gpfit_status status = table_stack_outputs(&stacked, rows, spec, error);
    if (!status) {
        table_note_doubt(rows, &given);
        gpfit_table_read_like(stacked, model->definition->table);
    }
    size_t prepared = 0;
    while (!status && prepared < model_member_count(model)) {
        status = prepare_member(&sets[prepared], model_member(model, prepared), stacked,
                                prepared ? &silent : &given, error);
        prepared++;
    }
    gpfit_table_free(stacked);
    for (size_t k = 0; k < prepared; k++) {
        if (!status)
            exchange_rows(&sets[k], model_member(model, k));
        else if (k + 1 < prepared) /* its posterior has the new rows */
            model_drop_posterior(model_member(model, k));
        training_set_release(&sets[k]);
    }
    return status;
}

static gpfit_status add_label_column(gpfit_table *table, const encoder_raw *raw, const double *indices,
                                     gpfit_error *error) {
    size_t rows = gpfit_table_rows(table);
    const char **cells = calloc(rows + 1, sizeof *cells);
    gpfit_status status = cells ? GPFIT_OK : fail_no_memory(error);
    for (size_t i = 0; !status && i < rows; i++) {
        if (indices[i] >= 0 && indices[i] < (double)raw->label_count && indices[i] == floor(indices[i]))
            cells[i] = raw->labels[(size_t)indices[i]];
        else if (!isnan(indices[i]))
            status = fail_with(error, GPFIT_BAD_INPUT, "row %zu: %g is not the index of a label of %s", i + 1,
                               indices[i], raw->name);
    }
    if (!status)
        status = gpfit_table_add_labels(table, raw->name, cells, error);
    free(cells);
    return status;
}

static gpfit_status add_input_column(gpfit_table *table, const encoder *coder, const char *name,
                                     const double *values, gpfit_error *error) {
    for (size_t k = 0; k < encoder_raw_count(coder); k++) {
        const encoder_raw *raw = encoder_raw_at(coder, k);
        if (raw->is_text && names_match(raw->name, name))
            return add_label_column(table, raw, values, error);
    }
    return gpfit_table_add_numbers(table, name, values, error);
}

static gpfit_status add_input_columns(gpfit_table *table, const gpfit_model *model,
                                      const gpfit_arrays *arrays, gpfit_error *error) {
    const encoder *coder = model->definition->encoder;
    if (!arrays->names && arrays->columns != encoder_raw_count(coder))
        return fail_with(error, GPFIT_BAD_INPUT,
                         "the model has %zu inputs, but the arrays have %zu and no names",
                         encoder_raw_count(coder), arrays->columns);
    double *column = zeros_create(arrays->rows, 1);
    gpfit_status status = column ? GPFIT_OK : fail_no_memory(error);
    for (size_t k = 0; !status && k < arrays->columns; k++) {
        for (size_t i = 0; i < arrays->rows; i++)
            column[i] = arrays->inputs[i * arrays->columns + k];
        const char *name = arrays->names ? arrays->names[k] : encoder_raw_at(coder, k)->name;
        status = add_input_column(table, coder, name, column, error);
    }
    free(column);
    return status;
}

/* The model's target, unless that is a feature, which is then taken to derive from y. */
static const char *target_column(const definition *source) {
    size_t column;
    const char *name = encoder_target_at(source->encoder, 0)->name;
    return gpfit_table_find(source->table, name, &column, NULL) ? "y" : name;
}

gpfit_status gpfit_model_add_arrays(gpfit_model *model, const gpfit_arrays *arrays,
                                    const gpfit_options *options, gpfit_error *error) {
    gpfit_arrays given;
    gpfit_status status = model_read_arrays(&given, arrays, error);
    if (status)
        return status;
    if (model->definition->spec.outputs.count)
        return fail_with(
            error, GPFIT_BAD_INPUT,
            "the arrays have one target, but data.target is a list; add a table with its columns");
    const char *noise_name = model->definition->spec.noise_variance.text;
    if (given.noise_variance && !noise_name)
        return fail_with(error, GPFIT_BAD_INPUT, "the model was made without known noise variances");
    if (given.noise_variance && model->definition->spec.noise_is_sd)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "the arrays give noise_variance, but the model reads data.noise_sd; add a table "
                         "with that column");
    gpfit_table *table = NULL;
    status = gpfit_table_create(&table, NULL, given.rows, error);
    if (!status)
        status = add_input_columns(table, model, &given, error);
    if (!status)
        status = gpfit_table_add_numbers(
            table, given.target_name ? given.target_name : target_column(model->definition), given.target,
            error);
    if (!status && given.noise_variance)
        status = gpfit_table_add_numbers(table, noise_name, given.noise_variance, error);
    if (!status)
        status = gpfit_model_add_rows(model, table, options, error);
    gpfit_table_free(table);
    return status;
}
