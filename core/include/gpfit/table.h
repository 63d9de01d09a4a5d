/* Tables: read from CSV as people save it, built from arrays, and written back. Include gpfit.h.
 *
 * A table keeps each cell as it was written, and beside it the number that it stands for. A column
 * that holds a stray word or an ambiguous form is an error only once its numbers are asked for.
 * Functions that take a const table may run on several threads at once. */
#ifndef GPFIT_TABLE_H
#define GPFIT_TABLE_H

#include <stdio.h>

#include "base.h"

/* ---- Numbers as text, whatever the locale ---- */

enum { GPFIT_NUMBER_SIZE = 32 };

/* The shortest text that reads back as `value`; "nan", "inf" or "-inf" for those. Returns `text`. */
GPFIT_API const char *gpfit_number_format(char text[GPFIT_NUMBER_SIZE], double value);

/* Whether the whole of `text` is a finite decimal number, such as -1.5e3. */
GPFIT_API bool gpfit_number_parse(const char *text, double *value);

/* ---- Reading ---- */

typedef enum {
    GPFIT_DATES_AUTO = 0,
    GPFIT_DATES_DMY = 1,
    GPFIT_DATES_MDY = 2,
    GPFIT_DATES_YMD = 3
} gpfit_date_order;

/* How a file is written. What is left at zero is worked out from the file, except the encoding,
 * which only a byte-order mark tells. A gzip file is inflated. */
typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding): it grows only at the end */
    size_t size;
    char encoding[32];           /* data.encoding: a name that iconv knows; UTF-8 if empty */
    char separator;              /* data.separator: , ; | tab or space */
    char decimal;                /* data.decimal: . or , (the other may then group thousands) */
    gpfit_date_order date_order; /* data.date_order: dmy, mdy or ymd, for dates such as 03/04/2020 */
    size_t header_row;           /* data.header_row: the line that holds the column names, from 1 */
    const char *sole_column;     /* if the header is just this name, its spaces separate nothing */
    bool may_end_in_summary;     /* a last row that seems to hold totals or means is not refused */
    /* data.columns: the names, and then NULL, for a file that has no header. One that has these names in its
     * header is read by that; but with header_row, they replace whatever that line holds. */
    const char *const *columns;
} gpfit_table_format;

/* The data keys above that take one value, without "data.", in turn; then NULL. */
GPFIT_API const char *gpfit_table_format_key(size_t index);

/* Sets one of those keys from a user's text. The error has no place. */
GPFIT_API gpfit_status gpfit_table_format_set(gpfit_table_format *format, const char *key, const char *value,
                                              gpfit_error *error);

typedef struct gpfit_table gpfit_table;

/* Reads a whole file, or standard input for "-". `format` may be NULL. A header alone is a table. */
GPFIT_API gpfit_status gpfit_table_read(gpfit_table **table, const char *path,
                                        const gpfit_table_format *format, gpfit_error *error);

/* The same from an open stream, which stays open. `name` stands for it in messages. */
GPFIT_API gpfit_status gpfit_table_read_stream(gpfit_table **table, FILE *stream, const char *name,
                                               const gpfit_table_format *format, gpfit_error *error);

/* Reads the cells that the table itself leaves open, such as 4.400 and 03/04/2020, as `earlier` read those in
 * its column of the same name. A model does so by its own table with any that it is given. */
GPFIT_API void gpfit_table_read_like(gpfit_table *table, const gpfit_table *earlier);

GPFIT_API void gpfit_table_free(gpfit_table *table);

/* Reads a file of any length in constant memory. */
typedef struct gpfit_table_reader gpfit_table_reader;

GPFIT_API gpfit_status gpfit_table_reader_open(gpfit_table_reader **reader, const char *path,
                                               const gpfit_table_format *format, gpfit_error *error);

/* The next `max_rows` rows (0: a few thousand), as a table for the caller to free; NULL after the
 * last. The first call always gives a table, even if it has no rows. */
GPFIT_API gpfit_status gpfit_table_reader_next(gpfit_table_reader *reader, size_t max_rows,
                                               gpfit_table **chunk, gpfit_error *error);

GPFIT_API void gpfit_table_reader_close(gpfit_table_reader *reader);

/* ---- Building; everything passed in is copied ---- */

/* A table of `rows` rows and, so far, no columns. `name` stands for it in messages, and may be NULL. */
GPFIT_API gpfit_status gpfit_table_create(gpfit_table **table, const char *name, size_t rows,
                                          gpfit_error *error);

/* Adds a column. NaN is an empty cell. */
GPFIT_API gpfit_status gpfit_table_add_numbers(gpfit_table *table, const char *name, const double *values,
                                               gpfit_error *error);

/* Adds a column of cells in UTF-8, read as those of a file are: they may be numbers, dates, "failed"
 * or labels. NULL is an empty cell. */
GPFIT_API gpfit_status gpfit_table_add_texts(gpfit_table *table, const char *name, const char *const *cells,
                                             gpfit_error *error);

/* The same, but the column is text even if its cells look like numbers. */
GPFIT_API gpfit_status gpfit_table_add_labels(gpfit_table *table, const char *name, const char *const *cells,
                                              gpfit_error *error);

/* From values[rows][columns]. Without `names`, the columns are x0, x1, ... */
GPFIT_API gpfit_status gpfit_table_from_matrix(gpfit_table **table, const double *values, size_t rows,
                                               size_t columns, const char *const *names, gpfit_error *error);

/* The given rows, in that order, with their places and their columns' kinds. NULL: the first `count`. */
GPFIT_API gpfit_status gpfit_table_select(gpfit_table **selected, const gpfit_table *table,
                                          const size_t *rows, size_t count, gpfit_error *error);

/* Adds the rows of `more`, matching columns by name. Cells that `more` lacks are empty, and its other
 * columns are left out. On failure the table is as it was. */
GPFIT_API gpfit_status gpfit_table_append(gpfit_table *table, const gpfit_table *more, gpfit_error *error);

/* A table of one column, with the next `count` values after the greatest in `column`, at its usual
 * step. Dates keep their form, and step by calendar months or years where the series does. */
GPFIT_API gpfit_status gpfit_table_continue(gpfit_table **ahead, const gpfit_table *table, size_t column,
                                            size_t count, gpfit_error *error);

/* ---- Looking; rows and columns count from 0 ---- */

typedef enum {
    GPFIT_COLUMN_EMPTY = 0, /* nothing but empty and missing cells */
    GPFIT_COLUMN_NUMBER = 1,
    GPFIT_COLUMN_DATE = 2, /* its numbers are years of 365.2425 days, with 1970-01-01 at 1970 */
    GPFIT_COLUMN_TEXT = 3
} gpfit_column_kind;

typedef enum {
    GPFIT_CELL_EMPTY = 0,
    GPFIT_CELL_NUMBER = 1,  /* or a date */
    GPFIT_CELL_MISSING = 2, /* NA, NaN, null and the like */
    GPFIT_CELL_FAILED = 3,  /* the word "failed" */
    GPFIT_CELL_INFINITE = 4,
    GPFIT_CELL_AMBIGUOUS = 5, /* a number or date that can be read in two ways */
    GPFIT_CELL_TEXT = 6
} gpfit_cell_kind;

GPFIT_API const char *gpfit_table_name(const gpfit_table *table);
GPFIT_API size_t gpfit_table_rows(const gpfit_table *table);
GPFIT_API size_t gpfit_table_columns(const gpfit_table *table);

/* Empty for a column without a name, such as a data frame's index. */
GPFIT_API const char *gpfit_table_column_name(const gpfit_table *table, size_t column);
GPFIT_API gpfit_column_kind gpfit_table_column_kind(const gpfit_table *table, size_t column);

/* Finds a column by its exact name, or else in any letter case. The error offers the nearest name. */
GPFIT_API gpfit_status gpfit_table_find(const gpfit_table *table, const char *name, size_t *column,
                                        gpfit_error *error);

/* A cell as written, without quotes or padding. A number from an array is printed into `scratch`. */
GPFIT_API const char *gpfit_table_text(const gpfit_table *table, size_t row, size_t column,
                                       char scratch[GPFIT_NUMBER_SIZE]);
GPFIT_API gpfit_cell_kind gpfit_table_cell_kind(const gpfit_table *table, size_t row, size_t column);

/* NaN unless the cell is a number, a date or infinite. */
GPFIT_API double gpfit_table_number(const gpfit_table *table, size_t row, size_t column);

/* values[rows], with NaN for empty and missing cells. Anything else is an error at its cell. */
GPFIT_API gpfit_status gpfit_table_numbers(const gpfit_table *table, size_t column, double *values,
                                           gpfit_error *error);

/* The line of its file on which a row begins; for a table from arrays, the row's number from 1. */
GPFIT_API size_t gpfit_table_line(const gpfit_table *table, size_t row);

/* ---- Writing ---- */

/* Writes CSV cell by cell. Text that a spreadsheet would run as a formula gets a leading apostrophe,
 * which reading takes off again. A failed write is reported when its row ends. */
typedef struct gpfit_table_writer gpfit_table_writer;

/* Writes UTF-8 with the separator and decimal mark of `like`, or with , and . if that is NULL. */
GPFIT_API gpfit_status gpfit_table_writer_open(gpfit_table_writer **writer, FILE *stream,
                                               const gpfit_table *like, gpfit_error *error);
GPFIT_API void gpfit_table_writer_text(gpfit_table_writer *writer, const char *text);
GPFIT_API void gpfit_table_writer_number(gpfit_table_writer *writer, double value); /* NaN: an empty cell */

/* Adds all of a table's column names, or all the cells of one of its rows, to the current row. */
GPFIT_API void gpfit_table_writer_names(gpfit_table_writer *writer, const gpfit_table *table);
GPFIT_API void gpfit_table_writer_cells(gpfit_table_writer *writer, const gpfit_table *table, size_t row);
GPFIT_API gpfit_status gpfit_table_writer_end_row(gpfit_table_writer *writer, gpfit_error *error);

/* Frees the writer. The stream stays open and is not flushed. */
GPFIT_API void gpfit_table_writer_close(gpfit_table_writer *writer);

/* Writes the header and every row, in the table's own style. */
GPFIT_API gpfit_status gpfit_table_write(const gpfit_table *table, FILE *stream, gpfit_error *error);

/* Adds `rows` to the end of the file at `path`, in that file's columns, separator, decimal mark, line
 * ending, encoding and compression, and syncs it to disk. A file that is missing or empty gets a header
 * first. A column of `rows` that the file lacks is an error. On failure the file is as it was. */
GPFIT_API gpfit_status gpfit_table_append_to_file(const char *path, const gpfit_table_format *format,
                                                  const gpfit_table *rows, gpfit_error *error);

/* Sets the cell in the given row and named column of the file at `path`, as when a trial's result
 * comes in. Other lines stay as they are, and the file is replaced by rename. `text` in the form of a
 * plain number takes the file's decimal mark. */
GPFIT_API gpfit_status gpfit_table_set_in_file(const char *path, const gpfit_table_format *format, size_t row,
                                               const char *column, const char *text, gpfit_error *error);

/* The same for all the `cells` of a table of one row. A `row` past the file's last adds one at its end.
 * Columns that the file lacks are added to it first, and are empty in its other rows. */
GPFIT_API gpfit_status gpfit_table_put_in_file(const char *path, const gpfit_table_format *format, size_t row,
                                               const gpfit_table *cells, gpfit_error *error);

#endif
