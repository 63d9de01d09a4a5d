/* What the rest of the library may ask of a table, beyond gpfit/table.h. */
#ifndef GPFIT_CORE_TABLE_H
#define GPFIT_CORE_TABLE_H

#include <jansson.h>

#include "core/base/error.h"
#include "gpfit/table.h"

enum {
    TABLE_MAX_COLUMNS = 10000,
    TABLE_MAX_ROWS = 10000000,      /* of a file read whole; chunks have no total */
    TABLE_MAX_ROW_BYTES = 16 << 20, /* of one row's text */
    /* Of blank lines and comments, beyond as many lines and bytes as the rows have. */
    TABLE_MAX_SKIPPED_LINES = 10000000,
    TABLE_MAX_SKIPPED_BYTES = 256 << 20
};

/* The file, line and column (the field's number, from 1) of a cell. It lives as long as the table. */
place table_place(const gpfit_table *table, size_t row, size_t column);

/* Whether its rows are lines of one file, and not rows of arrays, of a saved model or of several tables. */
bool table_has_lines(const gpfit_table *table);

/* As names_match, but without the "# " that NumPy puts before a header. Configs, saved models and files that
 * a spreadsheet saved again may have it in a name. */
bool column_names_match(const char *a, const char *b);

/* To an error about a column that is missing, adds how the header may have been misread. */
void table_explain_header(const gpfit_table *table, gpfit_error *error);

/* Notes if the table's file can be read in another way, with other values under the same names, and if lines
 * among its rows were taken as comments. */
void table_note_doubt(const gpfit_table *table, const gpfit_options *options);

/* The same table, which gets those notes no more. */
gpfit_table *table_without_doubt(gpfit_table *table);

/* A copy after gpfit_table_read_like, or NULL where that could change nothing. */
gpfit_status table_copy_read_like(gpfit_table **copy, const gpfit_table *table, const gpfit_table *earlier,
                                  gpfit_error *error);

/* A cell's number: NaN if it is empty or missing, and an error at the cell if it is anything else. */
gpfit_status table_cell_number(const gpfit_table *table, size_t row, size_t column, double *value,
                               gpfit_error *error);

/* The same, but where reading the column as labels would serve, the error offers data.labels. */
gpfit_status table_cell_input(const gpfit_table *table, size_t row, size_t column, bool may_be_labels,
                              double *value, gpfit_error *error);

/* A cell as a label: its text, but with "true" and "false" in lower case, and a decimal point. */
const char *table_cell_label(const gpfit_table *table, size_t row, size_t column,
                             char scratch[GPFIT_NUMBER_SIZE]);

/* In seconds: the usual gap between a column's times as they are written, and the step that their numbers are
 * rounded to. Both are 0 unless some time has a fraction of a second. */
typedef struct {
    double gap, rounding;
} time_spacing;

bool table_time_spacing(time_spacing *spacing, const gpfit_table *table,
                        size_t column); /* false without memory */

typedef struct {
    bool is_read;
    gpfit_column_kind kind;
} column_use;

/* A column's name, the kind in `use` and, if it is read, its cells in those rows (NULL: the first `count`).
 * NULL without memory. */
json_t *table_column_to_json(const gpfit_table *table, size_t column, const size_t *rows, size_t count,
                             column_use use, bool packs);

/* From {"rows": N, "columns": [those]}, trusting nothing. `file` names the document in messages. */
gpfit_status table_from_json(gpfit_table **table, const json_t *json, const char *file, gpfit_error *error);

#endif
