#include "app/cli/commands/predict/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each target adds these five columns, and with components the offset and then a mean and sd for each. All
 * the samples come last. */
static const char *const BASIC_COLUMNS[] = {"mean", "sd", "lower", "upper", "sd_latent"};
enum { BASIC_COUNT = sizeof BASIC_COLUMNS / sizeof *BASIC_COLUMNS };

/* Several classes have the likeliest and each one's probability. Their components are by split, and their
 * samples by class. */
static predictor classes_open(const cli *call, gpfit_model *model, predict_request request, FILE *stream) {
    size_t classes = gpfit_model_class_count(model), count = 0,
           parts = request.components ? 1 + 2 * gpfit_model_component_count(model) : 0;
    const char *target = cli_summary(model).target;
    char **names = cli_allocate(1 + classes * (1 + parts + request.samples), sizeof *names);
    names[count++] = cli_format("%s_class", target);
    for (size_t k = 0; k < classes; k++)
        names[count++] = cli_format("%s_prob_%s", target, gpfit_model_class(model, k));
    for (size_t i = 0; i < (classes - 1) * parts; i++) {
        const char *split = gpfit_model_split(model, i / parts);
        size_t part = i % parts;
        names[count++] =
            part ? cli_format("%s_%s_%s_%s", target, split, gpfit_model_component_name(model, (part - 1) / 2),
                              part % 2 ? "mean" : "sd")
                 : cli_format("%s_%s_offset", target, split);
    }
    for (size_t i = 0; i < request.samples * classes; i++)
        names[count++] = cli_format("%s_prob_%s_sample_%zu", target, gpfit_model_class(model, i % classes),
                                    i / classes + 1);
    return (predictor){call, model, request, stream, .count = count, .names = names};
}

predictor predictor_open(const cli *call, gpfit_model *model, predict_request request, FILE *stream) {
    if (gpfit_model_class_count(model))
        return classes_open(call, model, request, stream);
    size_t outputs = gpfit_model_output_count(model), count = 0;
    size_t terms = request.components ? gpfit_model_component_count(model) : 0;
    char **names = cli_allocate(outputs * (BASIC_COUNT + 1 + 2 * terms + request.samples), sizeof *names);
    for (size_t o = 0; o < outputs; o++) {
        gpfit_output output = cli_target(model, o);
        const char *target = output.name;
        char scale[16] = "";
        if (strcmp(output.transform, "none") != 0)
            snprintf(scale, sizeof scale, "%s_", output.transform);
        for (size_t i = 0; i < BASIC_COUNT; i++)
            names[count++] = cli_format("%s_%s", target, BASIC_COLUMNS[i]);
        if (request.components)
            names[count++] = cli_format("%s%s_offset", scale, target);
        for (size_t i = 0; i < 2 * terms; i++)
            names[count++] = cli_format("%s%s_%s_%s", scale, target, gpfit_model_component_name(model, i / 2),
                                        i % 2 ? "sd" : "mean");
    }
    for (size_t i = 0; i < request.samples * outputs; i++)
        names[count++] = cli_format("%s_sample_%zu", cli_target(model, i % outputs).name, i / outputs + 1);
    return (predictor){call, model, request, stream, .count = count, .names = names};
}

static gpfit_status compute_components(const predictor *self, const gpfit_points *points, double *values,
                                       gpfit_error *error) {
    size_t rows = gpfit_table_rows(points->table);
    for (size_t term = 0; term < gpfit_model_component_count(self->model); term++) {
        double *mean = values + (1 + 2 * term) * rows, *spread = mean + rows;
        gpfit_posterior posterior = {.size = sizeof posterior,
                                     .one_component = true,
                                     .component = term,
                                     .mean = mean,
                                     .variance = spread,
                                     .offset = values};
        gpfit_status status =
            gpfit_model_posterior(self->model, points, &posterior, &self->call->options, error);
        if (status)
            return status;
        for (size_t row = 0; row < rows; row++)
            spread[row] = sqrt(spread[row]);
    }
    return GPFIT_OK;
}

static gpfit_status compute_output(const predictor *self, const gpfit_table *table, size_t output,
                                   double *values, gpfit_error *error) {
    size_t rows = gpfit_table_rows(table);
    gpfit_points points = {.size = sizeof points, .table = table, .output = output};
    gpfit_prediction prediction = {.size = sizeof prediction,
                                   .level = self->request.level,
                                   .mean = values,
                                   .sd = values + rows,
                                   .lower = values + 2 * rows,
                                   .upper = values + 3 * rows,
                                   .sd_latent = values + 4 * rows};
    gpfit_status status = gpfit_model_predict(self->model, &points, &prediction, &self->call->options, error);
    if (!status && self->request.components)
        status = compute_components(self, &points, values + BASIC_COUNT * rows, error);
    return status;
}

/* values[samples][outputs][rows], joint over the rows and the outputs. */
static gpfit_status compute_samples(const predictor *self, const gpfit_table *table, double *values,
                                    gpfit_error *error) {
    size_t rows = gpfit_table_rows(table), classes = gpfit_model_class_count(self->model),
           count = rows * (classes ? classes : gpfit_model_output_count(self->model));
    size_t *picks = cli_allocate(2 * count, sizeof *picks), *outputs = picks + count;
    for (size_t i = 0; i < count; i++) {
        picks[i] = i % rows;
        outputs[i] = i / rows;
    }
    gpfit_table *repeated = NULL;
    gpfit_status status = gpfit_table_select(&repeated, table, picks, count, error);
    gpfit_points points = {.size = sizeof points, .table = repeated, .outputs = outputs};
    if (!status)
        status = gpfit_model_sample(self->model, &points, self->request.samples, self->call->seed, values,
                                    &self->call->options, error);
    gpfit_table_free(repeated);
    free(picks);
    return status;
}

static gpfit_status compute_classes(const predictor *self, const gpfit_table *table, double *values,
                                    gpfit_error *error) {
    size_t rows = gpfit_table_rows(table), classes = gpfit_model_class_count(self->model);
    gpfit_points points = {.size = sizeof points, .table = table};
    double *by_row = cli_allocate(rows * classes, sizeof *by_row);
    gpfit_prediction prediction = {.size = sizeof prediction, .mean = values, .probabilities = by_row};
    gpfit_status status = gpfit_model_predict(self->model, &points, &prediction, &self->call->options, error);
    for (size_t i = 0; i < rows * classes; i++)
        values[(1 + i % classes) * rows + i / classes] = by_row[i];
    free(by_row);
    values += (1 + classes) * rows;
    for (; !status && self->request.components && points.output + 1 < classes; points.output++) {
        status = compute_components(self, &points, values, error);
        values += (1 + 2 * gpfit_model_component_count(self->model)) * rows;
    }
    return status || !self->request.samples || !rows ? status : compute_samples(self, table, values, error);
}

/* The label that a column's value stands for, or NULL if it is a number. */
static const char *class_in(const predictor *self, size_t column, double value) {
    return column == 0 && !isnan(value) && gpfit_model_class_count(self->model)
               ? gpfit_model_class(self->model, (size_t)value)
               : NULL;
}

/* values[count][rows] */
static gpfit_status compute(const predictor *self, const gpfit_table *table, double *values,
                            gpfit_error *error) {
    if (gpfit_model_class_count(self->model))
        return compute_classes(self, table, values, error);
    size_t rows = gpfit_table_rows(table), outputs = gpfit_model_output_count(self->model);
    size_t each = self->count / outputs - self->request.samples;
    gpfit_status status = GPFIT_OK;
    for (size_t o = 0; !status && o < outputs; o++)
        status = compute_output(self, table, o, values + o * each * rows, error);
    return status || !self->request.samples || !rows
               ? status
               : compute_samples(self, table, values + outputs * each * rows, error);
}

static gpfit_status write_header(predictor *self, const gpfit_table *table, gpfit_error *error) {
    self->started = true;
    size_t column;
    if (!gpfit_table_find(table, self->names[0], &column, NULL))
        cli_note(self->call, "note: %s already has a column %s; the new predictions are the later columns",
                 gpfit_table_name(table), self->names[0]);
    if (self->call->json) {
        fputs("{\"predictions\": [", self->stream);
        return GPFIT_OK;
    }
    gpfit_status status = gpfit_table_writer_open(&self->writer, self->stream, table, error);
    if (status)
        return status;
    gpfit_table_writer_names(self->writer, table);
    for (size_t i = 0; i < self->count; i++)
        gpfit_table_writer_text(self->writer, self->names[i]);
    return gpfit_table_writer_end_row(self->writer, error);
}

static json_t *cell_json(const gpfit_table *table, size_t row, size_t column) {
    char scratch[GPFIT_NUMBER_SIZE];
    gpfit_cell_kind kind = gpfit_table_cell_kind(table, row, column);
    if (kind == GPFIT_CELL_NUMBER && gpfit_table_column_kind(table, column) == GPFIT_COLUMN_NUMBER)
        return cli_json_number(gpfit_table_number(table, row, column));
    return kind == GPFIT_CELL_EMPTY ? json_null()
                                    : json_string(gpfit_table_text(table, row, column, scratch));
}

static void write_json_row(const predictor *self, const gpfit_table *table, size_t row,
                           const double *values) {
    json_t *object = json_object();
    for (size_t column = 0; column < gpfit_table_columns(table); column++)
        cli_json_add(object, "{so}", gpfit_table_column_name(table, column), cell_json(table, row, column));
    for (size_t i = 0; i < self->count; i++) {
        double value = values[i * gpfit_table_rows(table) + row];
        const char *label = class_in(self, i, value);
        cli_json_add(object, "{so}", self->names[i], label ? json_string(label) : cli_json_number(value));
    }
    fputs(self->rows_written ? ",\n  " : "\n  ", self->stream);
    cli_write_json(self->stream, object, 0);
    json_decref(object);
}

static gpfit_status write_csv_row(const predictor *self, const gpfit_table *table, size_t row,
                                  const double *values, gpfit_error *error) {
    gpfit_table_writer_cells(self->writer, table, row);
    for (size_t i = 0; i < self->count; i++) {
        double value = values[i * gpfit_table_rows(table) + row];
        if (class_in(self, i, value))
            gpfit_table_writer_text(self->writer, class_in(self, i, value));
        else
            gpfit_table_writer_number(self->writer, value);
    }
    return gpfit_table_writer_end_row(self->writer, error);
}

gpfit_status predictor_write(predictor *self, const gpfit_table *rows, gpfit_error *error) {
    size_t count = gpfit_table_rows(rows);
    double *values = cli_allocate(self->count * count, sizeof *values);
    gpfit_status status = compute(self, rows, values, error);
    cli_progress_clear();
    if (!status && !self->started)
        status = write_header(self, rows, error);
    for (size_t row = 0; !status && row < count; row++, self->rows_written++) {
        if (self->writer)
            status = write_csv_row(self, rows, row, values, error);
        else
            write_json_row(self, rows, row, values);
    }
    free(values);
    return status;
}

void predictor_close(predictor *self, bool complete) {
    if (complete && self->call->json)
        fputs("\n]}\n", self->stream);
    gpfit_table_writer_close(self->writer);
    for (size_t i = 0; i < self->count; i++)
        free(self->names[i]);
    free(self->names);
}
