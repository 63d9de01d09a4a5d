/* Tables inside JSON documents: {"rows": N, "columns": [{"name", "kind", "cells"}]}.
 *
 * A cell is null if empty, a number if that prints as the cell was written, [text, number] for other
 * numbers and for dates, and otherwise its text. So nothing has to be guessed a second time.
 *
 * A packed column has "lines" in place of "cells": one text with a line for each cell, since millions of JSON
 * values take gigabytes. A line is empty, a number as it was written, `'TEXT`, or `=NUMBER TEXT`. */
#include "core/table/cells.h"

#include <stdlib.h>
#include <string.h>

#include "core/files/json_values.h"
#include "core/table/number.h"

static const char *const kind_names[] = {"empty", "number", "date", "text"};

static json_t *cell_to_json(const gpfit_table *table, size_t row, size_t column) {
    const table_cell *cell = &table->columns[column].cells[row];
    char scratch[GPFIT_NUMBER_SIZE], printed[GPFIT_NUMBER_SIZE];
    if (cell->kind == GPFIT_CELL_EMPTY)
        return json_null();
    const char *text = gpfit_table_text(table, row, column, scratch);
    if (cell->kind != GPFIT_CELL_NUMBER)
        return json_string(text);
    if (!cell->text || strcmp(text, gpfit_number_format(printed, cell->value)) == 0)
        return json_real(cell->value);
    return json_pack("[sf]", text, cell->value);
}

static bool add_line(byte_buffer *lines, const gpfit_table *table, size_t row, size_t column) {
    const table_cell *cell = &table->columns[column].cells[row];
    char scratch[GPFIT_NUMBER_SIZE], number[GPFIT_NUMBER_SIZE], head[GPFIT_NUMBER_SIZE + 2] = "'";
    const char *text = gpfit_table_text(table, row, column, scratch);
    double read;
    if (cell->kind == GPFIT_CELL_EMPTY)
        return true;
    if (cell->kind == GPFIT_CELL_NUMBER && gpfit_number_parse(text, &read) && read == cell->value)
        head[0] = '\0';
    else if (cell->kind == GPFIT_CELL_NUMBER)
        snprintf(head, sizeof head, "=%s ", gpfit_number_format(number, cell->value));
    return !strchr(text, '\n') && byte_buffer_add(lines, head, strlen(head)) &&
           byte_buffer_add(lines, text, strlen(text));
}

/* NULL without memory, or if a cell has several lines. */
static json_t *pack_column(const gpfit_table *table, size_t column, const size_t *rows, size_t count,
                           bool is_read) {
    byte_buffer lines = {0};
    bool packed = count > 0;
    for (size_t i = 0; packed && i < count; i++)
        packed = (!is_read || add_line(&lines, table, rows ? rows[i] : i, column)) &&
                 byte_buffer_add(&lines, "\n", 1);
    json_t *json = packed ? json_stringn(lines.bytes, lines.length) : NULL;
    free(lines.bytes);
    return json;
}

json_t *table_column_to_json(const gpfit_table *table, size_t column, const size_t *rows, size_t count,
                             column_use use, bool packs) {
    json_t *lines = packs ? pack_column(table, column, rows, count, use.is_read) : NULL,
           *cells = lines ? lines : json_array();
    for (size_t i = 0; !lines && cells && i < count; i++) {
        json_t *cell = use.is_read ? cell_to_json(table, rows ? rows[i] : i, column) : json_null();
        cells = with_item(cells, cell);
    }
    json_t *json = json_pack("{s:s, s:s, s:O}", "name", gpfit_table_column_name(table, column), "kind",
                             kind_names[use.kind], lines ? "lines" : "cells", cells);
    json_decref(cells);
    return json;
}

static gpfit_status refuse(const char *file, const char *what, gpfit_error *error) {
    return fail_at(error, (place){.file = file}, "the saved table is damaged: %s", what);
}

/* Either of `text` and `value` may be NULL. */
static gpfit_status set_cell(gpfit_table *table, size_t row, size_t column, const char *text,
                             const double *value, gpfit_error *error) {
    gpfit_status status = table_set_text(table, row, column, text ? text : "", error);
    table_cell *cell = &table->columns[column].cells[row];
    if (value) {
        cell->value = *value;
        cell->kind = GPFIT_CELL_NUMBER;
        cell->is_date = text && !number_is_readable(text);
    } else {
        cell_type_word(cell, cell_text(table, cell));
    }
    return status;
}

static gpfit_status cell_from_json(gpfit_table *table, size_t row, size_t column, const json_t *json,
                                   const char *file, gpfit_error *error) {
    if (json_is_null(json))
        return GPFIT_OK;
    bool is_pair = json_array_size(json) == 2;
    const char *text = json_string_value(is_pair ? json_array_get(json, 0) : json);
    const json_t *number = is_pair ? json_array_get(json, 1) : json;
    if (is_pair ? !text || !json_is_number(number) : !text && !json_is_number(number))
        return refuse(file, "a cell is not null, a number, a text or a pair of those", error);
    double value = json_number_value(number);
    return set_cell(table, row, column, text, json_is_number(number) ? &value : NULL, error);
}

static size_t cell_count(const json_t *column) {
    size_t count = json_array_size(json_object_get(column, "cells"));
    for (const char *at = json_string_value(json_object_get(column, "lines")); at && (at = strchr(at, '\n'));
         at++)
        count++;
    return count;
}

static gpfit_status unpack_column(gpfit_table *table, size_t column, const char *lines, const char *file,
                                  gpfit_error *error) {
    char *copy = strdup(lines), *rest = copy;
    gpfit_status status = copy ? GPFIT_OK : fail_no_memory(error);
    for (size_t row = 0; !status && rest && row < table->row_count; row++) {
        char *line = strsep(&rest, "\n"), *text = line + (*line == '\'' || *line == '=');
        const char *number = *line == '=' ? strsep(&text, " ") : *line == '\'' ? NULL : line;
        double value;
        if (*line && (!text || (number && !gpfit_number_parse(number, &value))))
            status = refuse(file, "a line of a column is no cell", error);
        else if (*line)
            status = set_cell(table, row, column, text, number ? &value : NULL, error);
    }
    free(copy);
    return status;
}

static gpfit_status column_from_json(gpfit_table *table, const json_t *json, const char *file,
                                     gpfit_error *error) {
    const char *name = json_string_value(json_object_get(json, "name"));
    const char *kind_name = json_string_value(json_object_get(json, "kind"));
    const json_t *cells = json_object_get(json, "cells");
    size_t kind = 0, column = table->column_count;
    while (kind_name && kind <= GPFIT_COLUMN_TEXT && strcmp(kind_name, kind_names[kind]) != 0)
        kind++;
    if (!name || !kind_name || kind > GPFIT_COLUMN_TEXT)
        return refuse(file, "a column lacks its name or kind", error);
    const char *lines = json_string_value(json_object_get(json, "lines"));
    if (json_is_array(cells) == (lines != NULL) || cell_count(json) != table->row_count)
        return refuse(file, "a column does not have a cell for each row", error);
    gpfit_status status = table_add_column(table, name, error);
    if (!status)
        table->columns[column].kind = (gpfit_column_kind)kind;
    if (!status && lines)
        return unpack_column(table, column, lines, file, error);
    for (size_t row = 0; !status && row < table->row_count; row++)
        status = cell_from_json(table, row, column, json_array_get(cells, row), file, error);
    return status;
}

gpfit_status table_from_json(gpfit_table **table, const json_t *json, const char *file, gpfit_error *error) {
    *table = NULL;
    const json_t *columns = json_object_get(json, "columns"), *stated = json_object_get(json, "rows");
    size_t rows = cell_count(json_array_get(columns, 0));
    if (!json_is_array(columns) || !json_is_number(stated) || json_number_value(stated) != (double)rows)
        return refuse(file, "it needs 'columns', and the number of their 'rows'", error);
    gpfit_status status = gpfit_table_create(table, file, rows, error);
    for (size_t c = 0; !status && c < json_array_size(columns); c++)
        status = column_from_json(*table, json_array_get(columns, c), file, error);
    if (status) {
        gpfit_table_free(*table);
        *table = NULL;
    }
    return status;
}
