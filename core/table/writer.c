#include "core/table/writer.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/table/number.h"
#include "core/table/scanner.h"

gpfit_table_writer writer_make(FILE *stream, const gpfit_table *like) {
    return (gpfit_table_writer){.stream = stream,
                                .separator = like ? like->format.separator : ',',
                                .decimal = like ? like->decimal : '.',
                                .doubles_spaces = like && (like->split.spaces == SPACES_TWO ||
                                                           like->split.spaces == SPACES_BUT_WORDS),
                                .quotes_first = like && like->split.ruler && !stream,
                                .line_end = "\n"};
}

gpfit_status gpfit_table_writer_open(gpfit_table_writer **writer, FILE *stream, const gpfit_table *like,
                                     gpfit_error *error) {
    *writer = malloc(sizeof **writer);
    if (!*writer)
        return fail_no_memory(error);
    **writer = writer_make(stream, like);
    return GPFIT_OK;
}

void gpfit_table_writer_close(gpfit_table_writer *writer) {
    if (writer)
        free(writer->text.bytes);
    free(writer);
}

static void put(gpfit_table_writer *writer, const char *bytes, size_t length) {
    writer->is_out_of_memory |= !byte_buffer_add(&writer->text, bytes, length);
}

/* Any separator but the writer's own decimal mark is quoted: a spreadsheet may split at another than
 * the writer's, and what followed would begin a cell. */
static bool needs_quotes(const gpfit_table_writer *writer, const char *text) {
    if (writer->quotes_all || strchr(text, writer->separator) || strpbrk(text, "\"\r\n;\t|"))
        return true;
    if (!writer->cells_in_row && (writer->quotes_first || text_is_rule(text)))
        return true;
    bool is_spaced = writer->separator == ' ';
    if (is_spaced && !text[strspn(text, "-=")])
        return true; /* it would vanish, or be taken for a rule */
    if (!writer->cells_in_row && *text == '#' && (is_spaced || text[1]))
        return true; /* it would begin a comment */
    if (strncmp(text, "\ufeff", 3) == 0 || strncmp(text, "sep=", 4) == 0)
        return true; /* at the start of a file, these would not be read as a cell */
    return strchr(text, ',') && !number_is_readable(text);
}

static void put_cell(gpfit_table_writer *writer, const char *text, bool is_guarded) {
    bool is_quoted = needs_quotes(writer, text);
    put(writer, " ", writer->doubles_spaces && writer->cells_in_row);
    put(writer, &writer->separator, writer->cells_in_row++ > 0);
    put(writer, "\"", is_quoted);
    put(writer, "'", is_guarded);
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        put(writer, text, quote + 1 - text);
        put(writer, "\"", 1);
    }
    put(writer, text, strlen(text));
    put(writer, "\"", is_quoted);
}

void gpfit_table_writer_text(gpfit_table_writer *writer, const char *text) {
    text = text ? text + strspn(text, " ") : ""; /* padding would hide a formula, and is not read back */
    put_cell(writer, text, text_begins_formula(text) && !number_is_readable(text));
}

void gpfit_table_writer_number(gpfit_table_writer *writer, double value) {
    char text[GPFIT_NUMBER_SIZE + 1] = "";
    if (!isnan(value))
        gpfit_number_format(text, value);
    char *mark = strchr(text, '.');
    if (mark && (writer->decimal == ',' || writer->separator == ';')) {
        number_reading as_thousands;
        if (number_read(&as_thousands, text, ','))
            memcpy(mark + 4, "0", sizeof "0"); /* 1,2340 has only one reading */
        *mark = writer->decimal;
    }
    put_cell(writer, text, false);
}

void writer_cell(gpfit_table_writer *writer, const gpfit_table *table, size_t row, size_t column) {
    const table_cell *cell = &table->columns[column].cells[row];
    bool changes_mark = cell->kind == GPFIT_CELL_NUMBER && !cell->is_date &&
                        table->decimal != writer->decimal && strpbrk(cell_text(table, cell), ".,");
    if (!cell->text || changes_mark)
        gpfit_table_writer_number(writer, cell->value);
    else
        gpfit_table_writer_text(writer, cell_text(table, cell));
}

void gpfit_table_writer_names(gpfit_table_writer *writer, const gpfit_table *table) {
    for (size_t c = 0; c < table->column_count; c++)
        gpfit_table_writer_text(writer, gpfit_table_column_name(table, c));
}

void gpfit_table_writer_cells(gpfit_table_writer *writer, const gpfit_table *table, size_t row) {
    for (size_t c = 0; c < table->column_count; c++)
        writer_cell(writer, table, row, c);
}

gpfit_status gpfit_table_writer_end_row(gpfit_table_writer *writer, gpfit_error *error) {
    put(writer, writer->line_end, strlen(writer->line_end));
    writer->cells_in_row = 0;
    if (writer->is_out_of_memory)
        return fail_no_memory(error);
    if (!writer->stream)
        return GPFIT_OK;
    size_t length = writer->text.length;
    writer->text.length = 0;
    if (fwrite(writer->text.bytes, 1, length, writer->stream) != length)
        return fail_with(error, GPFIT_FAILED, "cannot write the table: %s", strerror(errno));
    return GPFIT_OK;
}

gpfit_status gpfit_table_write(const gpfit_table *table, FILE *stream, gpfit_error *error) {
    gpfit_table_writer writer = writer_make(stream, table);
    gpfit_table_writer_names(&writer, table);
    gpfit_status status = gpfit_table_writer_end_row(&writer, error);
    for (size_t row = 0; !status && row < table->row_count; row++) {
        gpfit_table_writer_cells(&writer, table, row);
        status = gpfit_table_writer_end_row(&writer, error);
    }
    free(writer.text.bytes);
    return status;
}
