#include <stdlib.h>
#include <string.h>

#include "app/cli/commands/predict/columns.h"

static predict_request request = {.level = 0.95};
static const char *output_path;
static size_t ahead;
static cli_list sets;

static const cli_option options[] = {
    {"level", 0, "SHARE", "The share that the interval holds (default: 0.95)", .number = &request.level},
    {"ahead", 0, "N", "Predict the N steps after the end of a series", .count = &ahead, .least = 1},
    {"components", 0, NULL, "Add the mean and sd of each top-level term", .flag = &request.components},
    {"samples", 0, "N", "Add N joint draws of the function, without noise", .count = &request.samples,
     .least = 1},
    {"set", 0, "data.KEY=VALUE",
     "Say how the table is written: encoding, separator, decimal, date_order, header_row or columns",
     .list = &sets},
    {"output", 'o', "FILE", "Write to this file, not to standard output", .text = &output_path},
    {0}};

/* The conventions of whoever wrote the training table carry over. The layout of that one file does not. */
static int inherit_format(const gpfit_model *model, gpfit_table_format *format) {
    static const char *const KEYS[] = {"data.encoding", "data.decimal", "data.date_order"};
    gpfit_error error = GPFIT_INIT(gpfit_error);
    for (size_t i = 0; i < sizeof KEYS / sizeof *KEYS; i++) {
        const char *value = gpfit_config_text(gpfit_model_config(model), KEYS[i]);
        if (value && gpfit_table_format_set(format, KEYS[i] + strlen("data."), value, &error))
            return cli_fail(&error);
    }
    return CLI_DONE;
}

static int set_format(const char *assignment, gpfit_table_format *format, gpfit_config *config) {
    char key[32];
    int length = 0;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (sscanf(assignment, "data.%31[^=]=%n", key, &length) < 1 || !length)
        return cli_error(CLI_BAD_USAGE,
                         "here --set takes data.KEY=VALUE, such as data.date_order=dmy, not '%s'",
                         assignment);
    gpfit_status status = strcmp(key, "columns") == 0
                              ? gpfit_config_set(config, "data.columns", assignment + length, &error)
                              : gpfit_table_format_set(format, key, assignment + length, &error);
    return status ? cli_fail(&error) : CLI_DONE;
}

/* Points near each other share a neighbourhood's factor, but only within a chunk. So where there are
 * neighbourhoods a chunk has several points for each row, as far as memory allows. 0 is the reader's own
 * size. */
static size_t chunk_rows(const gpfit_model *model, const gpfit_table *chunk) {
    enum { POINTS_FOR_A_ROW = 4, LEAST_POINTS = 4096, MOST_CELLS = 1 << 22 };
    gpfit_inference inference = GPFIT_INIT(gpfit_inference);
    gpfit_model_inference(model, &inference);
    size_t wanted = POINTS_FOR_A_ROW * gpfit_table_rows(gpfit_model_table(model)),
           most = MOST_CELLS / (gpfit_table_columns(chunk) + 1);
    wanted = wanted < most ? wanted : most;
    return inference.prediction_neighbours && wanted > LEAST_POINTS ? wanted : 0;
}

static gpfit_status predict_stream(predictor *out, const char *path, const gpfit_table_format *format,
                                   gpfit_error *error) {
    gpfit_table_reader *reader = NULL;
    gpfit_status status = gpfit_table_reader_open(&reader, path, format, error);
    for (size_t wanted = 0; !status && !ferror(out->stream);) {
        gpfit_table *rows = NULL;
        status = gpfit_table_reader_next(reader, wanted, &rows, error);
        if (!rows)
            break;
        wanted = chunk_rows(out->model, rows);
        gpfit_table_read_like(rows, gpfit_model_table(out->model));
        status = predictor_write(out, rows, error);
        gpfit_table_free(rows);
    }
    gpfit_table_reader_close(reader);
    return status;
}

static gpfit_status predict_ahead(predictor *out, const gpfit_table *series, gpfit_error *error) {
    gpfit_table *next = NULL;
    size_t column;
    gpfit_status status = gpfit_table_find(series, cli_input(out->model, 0).name, &column, error);
    if (!status)
        status = gpfit_table_continue(&next, series, column, ahead, error);
    if (!status)
        status = predictor_write(out, next, error);
    gpfit_table_free(next);
    return status;
}

static gpfit_status predict(predictor *out, const char *path, const gpfit_table_format *format,
                            gpfit_error *error) {
    if (!path)
        return predict_ahead(out, gpfit_model_table(out->model), error);
    if (!ahead && !request.samples)
        return predict_stream(out, path, format, error);
    /* Joint draws need all the rows at once, and so does finding where a series ends. */
    gpfit_table *table = NULL;
    gpfit_status status = gpfit_table_read(&table, path, format, error);
    if (status)
        return status;
    gpfit_table_read_like(table, gpfit_model_table(out->model));
    status = ahead ? predict_ahead(out, table, error) : predictor_write(out, table, error);
    gpfit_table_free(table);
    return status;
}

static int predict_with(const cli *call, gpfit_model *model) {
    size_t inputs = gpfit_model_input_count(model);
    if (ahead && inputs != 1)
        return cli_error(
            CLI_BAD_USAGE,
            "--ahead continues a series with one input, and this model has %zu; write the coming "
            "rows in a table, and predict that",
            inputs);
    gpfit_table_format format = GPFIT_INIT(gpfit_table_format);
    format.sole_column = inputs == 1 ? cli_input(model, 0).name : NULL;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_config *config;
    if (gpfit_config_copy(&config, gpfit_model_config(model), &error))
        return cli_fail(&error);
    int exit_status = inherit_format(model, &format);
    for (size_t i = 0; !exit_status && i < sets.count; i++)
        exit_status = set_format(sets.items[i], &format, config);
    format.columns = cli_config_columns(config);

    cli_output output = {0};
    if (!exit_status)
        exit_status = cli_output_open(&output, output_path);
    if (!exit_status) {
        predictor out = predictor_open(call, model, request, output.stream);
        if (predict(&out, call->arguments[1], &format, &error))
            exit_status = cli_fail(&error);
        predictor_close(&out, !exit_status);
    }
    free((void *)format.columns);
    gpfit_config_free(config);
    return cli_output_close(&output, exit_status);
}

static int run(cli *call) {
    if (!(request.level > 0 && request.level < 1))
        return cli_error(CLI_BAD_USAGE, "--level takes a share between 0 and 1, such as 0.9, not %g",
                         request.level);
    if (call->argument_count < 2 && !ahead)
        return cli_error(CLI_BAD_USAGE,
                         "name a table to predict (- reads standard input), or give --ahead N");
    for (size_t i = 0; i < call->argument_count; i++)
        if (cli_check_output(output_path, call->arguments[i]))
            return CLI_BAD_USAGE;

    gpfit_model *model;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (gpfit_model_load(&model, call->arguments[0], &call->options, &error))
        return cli_check_model_path(call->arguments[0]) ? CLI_BAD_USAGE : cli_fail(&error);
    int exit_status = predict_with(call, model);
    gpfit_model_free(model);
    return exit_status;
}

const cli_command command_predict = {
    .name = "predict",
    .summary = "predict new rows, with intervals",
    .usage = "MODEL DATA.csv\nMODEL --ahead N",
    .description =
        "Copies the table (- is standard input) and adds, for each target T and in its own units, T_mean, "
        "T_sd, T_lower and T_upper for a new observation, and T_sd_latent for the function without "
        "noise. Columns are matched by name. A table of any length streams through in constant memory, "
        "except with --samples.",
    .examples = "gpfit predict model.json planned.csv --level 0.9\n"
                "gpfit predict co2.json --ahead 24 --components",
    .options = options,
    .least_arguments = 1,
    .most_arguments = 2,
    .run = run,
};
