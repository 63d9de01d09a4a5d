/* Making tables, and changing their rows and columns. */
#include "core/table/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "kernels/machine.h"

/* Smaller tables are not worth asking the system about. */
static const double UNCHECKED_BYTES = 32 << 20;

bool byte_buffer_reserve(byte_buffer *buffer, size_t extra) {
    if (buffer->bytes && buffer->length + extra < buffer->capacity)
        return true;
    size_t capacity = 2 * buffer->length + extra + 256;
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes)
        return false;
    bytes[buffer->length] = '\0';
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

bool byte_buffer_add(byte_buffer *buffer, const char *bytes, size_t length) {
    if (!byte_buffer_reserve(buffer, length))
        return false;
    if (length)
        memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
    buffer->bytes[buffer->length] = '\0';
    return true;
}

gpfit_status table_check_memory(double bytes, gpfit_error *error) {
    failure cause;
    if (bytes > UNCHECKED_BYTES && !machine_check_memory(bytes, "the table", &cause))
        return fail_from_kernels(error, &cause);
    return GPFIT_OK;
}

gpfit_status table_store_text(gpfit_table *table, const char *text, size_t *offset, gpfit_error *error) {
    size_t capacity = table->text.capacity;
    *offset = *text ? table->text.length : 0;
    if (*text && !byte_buffer_add(&table->text, text, strlen(text) + 1))
        return fail_no_memory(error);
    return table->text.capacity > capacity ? table_check_memory((double)table->text.capacity, error)
                                           : GPFIT_OK;
}

gpfit_status table_set_text(gpfit_table *table, size_t row, size_t column, const char *text,
                            gpfit_error *error) {
    size_t offset;
    gpfit_status status = table_store_text(table, text, &offset, error);
    table->columns[column].cells[row] = (table_cell){.value = NAN, .text = status ? 0 : offset};
    return status;
}

static gpfit_status check_memory(const gpfit_table *table, size_t rows, size_t columns, gpfit_error *error) {
    double bytes =
        (double)rows * ((double)columns * sizeof(table_cell) + sizeof(size_t)) + table->text.capacity;
    return table_check_memory(bytes, error);
}

gpfit_status table_reserve_rows(gpfit_table *table, size_t rows, gpfit_error *error) {
    if (table->lines && rows <= table->row_capacity)
        return GPFIT_OK;
    size_t capacity = rows > 2 * table->row_capacity ? rows : 2 * table->row_capacity + 1;
    gpfit_status status = check_memory(table, capacity, table->column_count, error);
    if (status)
        return status;
    size_t *lines = reallocarray(table->lines, capacity, sizeof *lines);
    if (!lines)
        return fail_no_memory(error);
    table->lines = lines;
    for (size_t c = 0; c < table->column_count; c++) {
        table_cell *cells = reallocarray(table->columns[c].cells, capacity, sizeof *cells);
        if (!cells)
            return fail_no_memory(error);
        table->columns[c].cells = cells;
    }
    table->row_capacity = capacity;
    return GPFIT_OK;
}

gpfit_status gpfit_table_create(gpfit_table **table, const char *name, size_t rows, gpfit_error *error) {
    gpfit_table *self = *table = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(error);
    self->format = (gpfit_table_format){.size = sizeof self->format, .separator = ','};
    self->decimal = '.';
    name = name ? name : "table";
    bool is_named = (self->by_name = json_object()) && byte_buffer_add(&self->text, "", 1) &&
                    byte_buffer_add(&self->text, name, strlen(name) + 1);
    gpfit_status status = is_named ? table_reserve_rows(self, rows, error) : fail_no_memory(error);
    if (status) {
        gpfit_table_free(self);
        *table = NULL;
        return status;
    }
    for (; self->row_count < rows; self->row_count++)
        self->lines[self->row_count] = self->row_count + 1;
    return GPFIT_OK;
}

void gpfit_table_free(gpfit_table *table) {
    if (!table)
        return;
    for (size_t c = 0; c < table->column_count; c++)
        free(table->columns[c].cells);
    free(table->columns);
    json_decref(table->by_name);
    free((void *)table->split.ruler);
    free(table->lines);
    free(table->text.bytes);
    free(table);
}

static void empty_cells(table_cell *cells, size_t count) {
    for (size_t row = 0; row < count; row++)
        cells[row] = (table_cell){.value = NAN};
}

gpfit_status table_add_column(gpfit_table *table, const char *name, gpfit_error *error) {
    if (table->column_count == TABLE_MAX_COLUMNS)
        return fail_at(error, (place){.file = gpfit_table_name(table)}, "a table may have at most %d columns",
                       TABLE_MAX_COLUMNS);
    gpfit_status status = check_memory(table, table->row_capacity, table->column_count + 1, error);
    if (status)
        return status;
    if (table->column_count == table->column_capacity) {
        size_t capacity = 2 * table->column_capacity + 8;
        table_column *columns = reallocarray(table->columns, capacity, sizeof *columns);
        if (!columns)
            return fail_no_memory(error);
        table->columns = columns;
        table->column_capacity = capacity;
    }
    table_column added = {0};
    status = table_store_text(table, name, &added.name, error);
    if (status)
        return status;
    added.cells = calloc(table->row_capacity, sizeof *added.cells);
    bool is_repeated = json_object_get(table->by_name, name);
    if (!added.cells || json_object_set_new_nocheck(
                            table->by_name, name,
                            is_repeated ? json_null() : json_integer((json_int_t)table->column_count))) {
        free(added.cells);
        return fail_no_memory(error);
    }
    empty_cells(added.cells, table->row_count);
    table->columns[table->column_count++] = added;
    return GPFIT_OK;
}

static gpfit_status add_named_column(gpfit_table *table, const char *name, gpfit_error *error) {
    if (!name || !text_is_utf8(name, strlen(name)))
        return fail_with(error, GPFIT_BAD_INPUT, "column %zu needs a name in UTF-8", table->column_count + 1);
    if (*name && json_object_get(table->by_name, name))
        return fail_with(error, GPFIT_BAD_INPUT, "the table already has a column '%s'", name);
    return table_add_column(table, name, error);
}

static gpfit_status add_strided(gpfit_table *table, const char *name, const double *values, size_t first,
                                size_t stride, gpfit_error *error) {
    gpfit_status status = add_named_column(table, name, error);
    if (status)
        return status;
    table_column *column = &table->columns[table->column_count - 1];
    column->kind = GPFIT_COLUMN_NUMBER;
    for (size_t row = 0; row < table->row_count; row++) {
        double value = values[first + row * stride];
        column->cells[row].value = value;
        column->cells[row].kind = isnan(value)   ? GPFIT_CELL_EMPTY
                                  : isinf(value) ? GPFIT_CELL_INFINITE
                                                 : GPFIT_CELL_NUMBER;
    }
    return GPFIT_OK;
}

gpfit_status gpfit_table_add_numbers(gpfit_table *table, const char *name, const double *values,
                                     gpfit_error *error) {
    return add_strided(table, name, values, 0, 1, error);
}

gpfit_status gpfit_table_add_texts(gpfit_table *table, const char *name, const char *const *cells,
                                   gpfit_error *error) {
    size_t column = table->column_count;
    gpfit_status status = add_named_column(table, name, error);
    if (status)
        return status;
    for (size_t row = 0; !status && row < table->row_count; row++) {
        const char *text = cells[row] ? cells[row] : "";
        status = text_is_utf8(text, strlen(text)) ? table_set_text(table, row, column, text, error)
                                                  : fail_at(error, table_place(table, row, column),
                                                            "this cell of '%s' is not UTF-8", name);
    }
    if (status) {
        free(table->columns[--table->column_count].cells);
        json_object_del(table->by_name, name);
    } else {
        table_type_columns(table, column);
    }
    return status;
}

gpfit_status gpfit_table_add_labels(gpfit_table *table, const char *name, const char *const *cells,
                                    gpfit_error *error) {
    gpfit_status status = gpfit_table_add_texts(table, name, cells, error);
    if (!status)
        table->columns[table->column_count - 1].kind = GPFIT_COLUMN_TEXT;
    return status;
}

static gpfit_status discard_on_failure(gpfit_table **table, gpfit_status status) {
    if (status) {
        gpfit_table_free(*table);
        *table = NULL;
    }
    return status;
}

gpfit_status gpfit_table_from_matrix(gpfit_table **table, const double *values, size_t rows, size_t columns,
                                     const char *const *names, gpfit_error *error) {
    gpfit_status status = gpfit_table_create(table, NULL, rows, error);
    for (size_t c = 0; !status && c < columns; c++) {
        char numbered[32];
        snprintf(numbered, sizeof numbered, "x%zu", c);
        status = add_strided(*table, names ? names[c] : numbered, values, c, columns, error);
    }
    return discard_on_failure(table, status);
}

static gpfit_status copy_cell(gpfit_table *to, table_cell *copy, const gpfit_table *from,
                              const table_cell *cell, gpfit_error *error) {
    size_t offset = cell->text;
    gpfit_status status = to == from ? GPFIT_OK : table_store_text(to, cell_text(from, cell), &offset, error);
    *copy = *cell;
    copy->text = offset;
    return status;
}

static gpfit_status select_column(gpfit_table *selected, const gpfit_table *table, size_t column,
                                  const size_t *rows, gpfit_error *error) {
    gpfit_status status = table_add_column(selected, gpfit_table_column_name(table, column), error);
    if (status)
        return status;
    const table_column *from = &table->columns[column];
    table_column *to = &selected->columns[column];
    to->kind = from->kind;
    to->clues = from->clues;
    for (size_t i = 0; !status && i < selected->row_count; i++)
        status = copy_cell(selected, &to->cells[i], table, &from->cells[rows ? rows[i] : i], error);
    return status;
}

gpfit_status gpfit_table_select(gpfit_table **selected, const gpfit_table *table, const size_t *rows,
                                size_t count, gpfit_error *error) {
    *selected = NULL;
    for (size_t i = 0; i < count; i++)
        if ((rows ? rows[i] : i) >= table->row_count)
            return fail_with(error, GPFIT_BAD_INPUT, "%s has %zu rows, so none at index %zu",
                             gpfit_table_name(table), table->row_count, rows ? rows[i] : i);
    gpfit_status status = gpfit_table_create(selected, gpfit_table_name(table), count, error);
    if (status)
        return status;
    (*selected)->format = table->format;
    (*selected)->decimal = table->decimal;
    (*selected)->split = table->split;
    if (table->split.ruler) {
        size_t size = table_ruler_size(table->split.ruler->count);
        table_ruler *ruler = malloc(size);
        (*selected)->split.ruler = ruler ? memcpy(ruler, table->split.ruler, size) : NULL;
        status = ruler ? GPFIT_OK : fail_no_memory(error);
    }
    (*selected)->has_spaced_header = table->has_spaced_header;
    (*selected)->lacks_header = table->lacks_header;
    (*selected)->has_row_names = table->has_row_names;
    for (size_t i = 0; i < count; i++)
        (*selected)->lines[i] = table->lines[rows ? rows[i] : i];
    for (size_t c = 0; !status && c < table->column_count; c++)
        status = select_column(*selected, table, c, rows, error);
    return discard_on_failure(selected, status);
}

static gpfit_status append_column(gpfit_table *table, size_t column, const gpfit_table *more,
                                  gpfit_error *error) {
    table_cell *cells = table->columns[column].cells + table->row_count;
    size_t source;
    empty_cells(cells, more->row_count);
    if (gpfit_table_find(more, gpfit_table_column_name(table, column), &source, NULL))
        return GPFIT_OK;
    gpfit_status status = GPFIT_OK;
    for (size_t row = 0; !status && row < more->row_count; row++)
        status = copy_cell(table, &cells[row], more, &more->columns[source].cells[row], error);
    return status;
}

gpfit_status gpfit_table_append(gpfit_table *table, const gpfit_table *more, gpfit_error *error) {
    size_t total = table->row_count + more->row_count;
    gpfit_status status = table_reserve_rows(table, total, error);
    for (size_t c = 0; !status && c < table->column_count; c++)
        status = append_column(table, c, more, error);
    if (status)
        return status;
    for (size_t row = table->row_count; row < total; row++)
        table->lines[row] = (row ? table->lines[row - 1] : table->format.header_row) + 1;
    table->row_count = total;
    for (size_t c = 0; c < table->column_count; c++)
        if (table->columns[c].kind == GPFIT_COLUMN_EMPTY)
            table->columns[c].kind = table_column_majority(table, c);
    return GPFIT_OK;
}
