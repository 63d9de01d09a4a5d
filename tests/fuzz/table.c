/* The table reader. What it accepts must come back the same from JSON and from the CSV that gpfit writes. */
#include <math.h>
#include <string.h>

#include "core/table/cells.h"
#include "tests/fuzz/use_model.h"
#include "tests/table/whole_table.h"

static void check_json(const gpfit_table *table) {
    json_t *json = table_to_json(table);
    gpfit_table *restored;
    HOLDS(table_from_json(&restored, json, "model", NULL) == GPFIT_OK);
    HOLDS(table_hash(restored) == table_hash(table));
    for (size_t c = 0; c < gpfit_table_columns(table); c++) {
        for (size_t row = 0; row < gpfit_table_rows(table); row++) {
            double value = gpfit_table_number(table, row, c);
            HOLDS(!isfinite(value) || value == gpfit_table_number(restored, row, c));
        }
    }
    gpfit_table_free(restored);
    json_decref(json);
}

static void check_csv(const gpfit_table *table) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    HOLDS(stream && gpfit_table_write(table, stream, NULL) == GPFIT_OK);
    fclose(stream);
    gpfit_table_format format = {
        .size = sizeof format, .separator = table->format.separator, .header_row = 1};
    gpfit_table *again;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (read_table(&again, text, length, &format, &error) == GPFIT_OK)
        HOLDS(table_hash(again) == table_hash(table));
    else
        HOLDS(strstr(error.message, "of those above it")); /* which another decimal mark may have hidden */
    gpfit_table_free(again);
    free(text);
}

static void use_columns(const gpfit_table *table) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    for (size_t c = 0; c < gpfit_table_columns(table) && c < 8; c++) {
        gpfit_table *ahead;
        size_t found;
        succeeded(gpfit_table_find(table, gpfit_table_column_name(table, c), &found, &error), &error);
        succeeded(gpfit_table_continue(&ahead, table, c, 3, &error), &error);
        gpfit_table_free(ahead);
    }
}

/* The default model of the last column, if the table is small enough to keep the fuzzer quick. */
static void model_last_column(const gpfit_table *table) {
    size_t columns = gpfit_table_columns(table);
    if (columns < 2 || columns > 8 || gpfit_table_rows(table) > 20)
        return;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_config *config;
    gpfit_model *model = NULL;
    HOLDS(gpfit_config_parse(&config, "data: {empty_inputs: fill}", NULL, NULL) == GPFIT_OK);
    const char *target = gpfit_table_column_name(table, columns - 1);
    if (succeeded(gpfit_config_set_text(config, "data.target", target, &error), &error) &&
        succeeded(gpfit_model_create(&model, config, table, &on_one_thread, &error), &error))
        use_model(model);
    gpfit_model_free(model);
    gpfit_config_free(config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const gpfit_table_format formats[] = {
        {.size = sizeof *formats, .decimal = ',', .date_order = GPFIT_DATES_MDY},
        {.size = sizeof *formats, .decimal = '.', .date_order = GPFIT_DATES_YMD, .header_row = 2},
        {.size = sizeof *formats, .encoding = "windows-1252", .separator = ';'},
        {.size = sizeof *formats, .encoding = "utf-16"}};
    const gpfit_table_format *tried[] = {NULL, &formats[size % 4]};
    for (size_t i = 0; i < 2; i++) {
        gpfit_error error = GPFIT_INIT(gpfit_error);
        gpfit_table *table;
        if (!succeeded(read_table(&table, data, size, tried[i], &error), &error))
            continue;
        check_json(table);
        check_csv(table);
        use_columns(table);
        model_last_column(table);
        gpfit_table_free(table);
    }
    return 0;
}
