/* Several outputs as one: a table with a row for each cell of theirs. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/data/encoder.h"

gpfit_status table_stack_outputs(gpfit_table **stacked, const gpfit_table *table, const data_spec *spec,
                                 gpfit_error *error) {
    size_t outputs = spec->outputs.count, count = gpfit_table_rows(table) * outputs, column;
    if (outputs == 0 || !gpfit_table_find(table, OUTPUT_COLUMN, &column, NULL))
        return gpfit_table_select(stacked, table, NULL, gpfit_table_rows(table), error);
    *stacked = NULL;
    size_t *rows = calloc(count + 1, sizeof *rows);
    const char **names = calloc(count + 1, sizeof *names);
    for (size_t i = 0; rows && names && i < count; i++) {
        rows[i] = i / outputs;
        names[i] = spec->outputs.items[i % outputs].text;
    }
    gpfit_status status =
        rows && names ? gpfit_table_select(stacked, table, rows, count, error) : fail_no_memory(error);
    if (!status)
        status = gpfit_table_add_labels(*stacked, OUTPUT_COLUMN, names, error);
    if (status) {
        gpfit_table_free(*stacked);
        *stacked = NULL;
    }
    free(rows);
    free(names);
    return status;
}

bool table_rows_are_twins(const gpfit_table *table, size_t a, size_t b) {
    size_t last = gpfit_table_columns(table) - 1;
    bool same = strcmp(gpfit_table_column_name(table, last), OUTPUT_COLUMN) == 0;
    for (size_t c = 0; same && c < last; c++) {
        char scratch[2][GPFIT_NUMBER_SIZE];
        double number = gpfit_table_number(table, a, c);
        same = isnan(number) ? strcmp(gpfit_table_text(table, a, c, scratch[0]),
                                      gpfit_table_text(table, b, c, scratch[1])) == 0
                             : number == gpfit_table_number(table, b, c);
    }
    return same;
}
