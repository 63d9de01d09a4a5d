/* From a stream to tables, whole or in chunks. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/table/date.h"
#include "core/table/layout.h"
#include "core/table/number.h"
#include "core/table/scanner.h"
#include "core/table/source.h"

enum { CHUNK_ROWS = 4096, CHUNK_CELLS = 1 << 18 };

struct gpfit_table_reader {
    gpfit_table *header; /* no rows; it carries the columns' clues from one chunk to the next */
    size_t named_width;  /* up to the header's last name: every row has these cells */
    size_t header_width; /* with the empty cells after that: no row has anything beyond */
    FILE *opened;        /* the stream, if it is the reader's to close */
    text_source source;
    size_t at; /* in source.text */
    scanner scan;
    size_t underline;
    first_cells first_cells;
    size_t comments, first_comment;         /* since the last chunk */
    ptrdiff_t skipped_lines, skipped_bytes; /* less those of the rows */
    bool has_begun, has_rows;
};

/* "#b,2,300" is a row that was put aside if other rows begin with b, as "#7,2" is if they begin with numbers.
 * Otherwise it has a label such as #12 or #ff0000. */
static bool is_put_aside(const first_cells *others, const scanner *scan) {
    const char *first = scan->fields.bytes, *bare = first + strspn(first, "#");
    if (bare == first || !*bare || scan->opens_with_quote || !others->count)
        return false;
    bool is_known = others->are_values && (number_is_readable(bare) || text_is_date(bare));
    for (size_t i = 0; !is_known && i < others->count; i++)
        is_known = others->hashes[i] == text_hash(0, bare);
    return is_known;
}

static bool is_comment(const gpfit_table_reader *reader) {
    const scanner *scan = &reader->scan;
    if (!reader->named_width)
        return false; /* NumPy's header looks like one */
    if (is_put_aside(&reader->first_cells, scan))
        return true;
    if (reader->named_width == 1 && scan->split.separator != ' ' && !reader->header->lacks_header)
        return scanner_is_at_remark(scan);
    return scanner_is_at_comment(scan) || (scan->opens_with_hash && scan->line <= scan->first_line + 1 &&
                                           scan->field_count < reader->named_width);
}

/* Whether a complete record is to be read, and not blank, a comment or a line across the table. */
static bool is_wanted(gpfit_table_reader *reader) {
    const scanner *scan = &reader->scan;
    if (!scan->extent || scan->first_line == reader->underline ||
        (reader->named_width > 1 && scanner_is_at_rule(scan)))
        return false;
    if (!is_comment(reader))
        return true;
    if (!reader->comments++)
        reader->first_comment = scan->first_line;
    return false;
}

/* A small gzip file can hold no end of blank lines. */
static gpfit_status count_record(gpfit_table_reader *reader, bool is_skipped, gpfit_error *error) {
    const scanner *scan = &reader->scan;
    reader->skipped_lines += is_skipped ? (ptrdiff_t)(scan->line - scan->first_line) : -1;
    reader->skipped_bytes += (is_skipped ? 1 : -1) * (ptrdiff_t)scan->record_bytes;
    if (reader->skipped_lines <= TABLE_MAX_SKIPPED_LINES && reader->skipped_bytes <= TABLE_MAX_SKIPPED_BYTES)
        return GPFIT_OK;
    return fail_at(error, ((place){scan->name, scan->first_line, 0}),
                   "the blank lines and comments up to here pass the limit of %d lines or %d MB",
                   TABLE_MAX_SKIPPED_LINES, TABLE_MAX_SKIPPED_BYTES >> 20);
}

/* Moves on to a record that is wanted. At the end of the file, the scanner's is not complete. */
static gpfit_status next_record(gpfit_table_reader *reader, gpfit_error *error) {
    text_source *source = &reader->source;
    for (;;) {
        gpfit_status status =
            scanner_feed(&reader->scan, &source->text, &reader->at, source->has_ended, error);
        if (status || (!reader->scan.is_complete && source->has_ended))
            return status;
        if (reader->scan.is_complete) {
            bool is_skipped = !is_wanted(reader);
            if ((status = count_record(reader, is_skipped, error)) || !is_skipped)
                return status;
        } else {
            source->text.length = reader->at = 0;
            if ((status = text_source_fill(source, 1, error)))
                return status;
        }
    }
}

/* NumPy writes "# " before the header. But "# of runs" is a name, and so is any that needs the mark to differ
 * from another. */
static const char *first_name(const scanner *scan) {
    const char *name = scan->fields.bytes;
    bool is_marked = scan->split.separator == ' ' ? *name == '#' && name[1] && !scan->opens_with_quote
                                                  : scan->opens_with_hash && strncmp(name, "# of ", 5) != 0;
    const char *bare = name + strspn(name, "# "), *other = name;
    for (size_t c = 1; is_marked && c < scan->field_count; c++) {
        other += strlen(other) + 1;
        is_marked = strcmp(other, bare) != 0;
    }
    return is_marked && *bare ? bare : name;
}

static gpfit_status read_header(gpfit_table_reader *reader, size_t extent, gpfit_error *error) {
    const scanner *scan = &reader->scan;
    gpfit_status status = next_record(reader, error);
    if (status)
        return status;
    size_t unnamed = reader->header->has_row_names;
    reader->named_width = unnamed + scan->extent;
    reader->header_width = unnamed + scan->field_count;
    size_t width = extent < reader->header_width ? extent : reader->header_width;
    width = width > reader->named_width ? width : reader->named_width;
    if (width > TABLE_MAX_COLUMNS)
        return fail_at(error, ((place){scan->name, scan->first_line, 0}),
                       "the header has %zu columns, and the limit is %d", width, TABLE_MAX_COLUMNS);
    const char *field = scan->fields.bytes;
    if (unnamed)
        status = table_add_column(reader->header, "", error);
    for (size_t c = unnamed; !status && c < width; c++, field += strlen(field) + 1)
        status = table_add_column(reader->header, c == unnamed ? first_name(scan) : field, error);
    return status;
}

static gpfit_status take_names(gpfit_table_reader *reader, const table_layout *layout, gpfit_error *error) {
    reader->named_width = reader->header_width = layout->name_count;
    reader->header->lacks_header = true;
    gpfit_status status = GPFIT_OK;
    const char *name = layout->names.bytes;
    for (size_t c = 0; !status && c < layout->name_count; c++, name += strlen(name) + 1)
        status = table_add_column(reader->header, name, error);
    return status;
}

static gpfit_status name_index(gpfit_table_reader *reader, gpfit_error *error) {
    gpfit_status status = next_record(reader, error);
    gpfit_table *header = reader->header;
    const char *name = reader->scan.fields.bytes;
    if (status || json_object_get(header->by_name, name))
        return status;
    json_object_del(header->by_name, "");
    return json_object_set_new_nocheck(header->by_name, name, json_integer(0))
               ? fail_no_memory(error)
               : table_store_text(header, name, &header->columns[0].name, error);
}

static gpfit_status follow_layout(gpfit_table_reader *reader, const table_layout *layout, const char *name,
                                  gpfit_error *error) {
    gpfit_table *header = reader->header;
    reader->at = layout->offset;
    reader->underline = layout->underline;
    reader->first_cells = layout->first_cells;
    header->has_row_names = layout->has_row_names;
    header->has_spaced_header = layout->split.has_spaced_header;
    header->doubt = layout->doubt;
    scanner_open(&reader->scan, name, table_split_of(header), header->format.header_row, true);
    if (layout->name_count)
        return take_names(reader, layout, error);
    gpfit_status status = read_header(reader, layout->extent, error);
    return status || !layout->index_name_line ? status : name_index(reader, error);
}

static gpfit_status start(gpfit_table_reader *reader, FILE *stream, const char *name,
                          const gpfit_table_format *given, gpfit_error *error) {
    gpfit_status status = gpfit_table_create(&reader->header, name, 0, error);
    if (status)
        return status;
    gpfit_table_format *format = &reader->header->format;
    if ((status = format_read(format, given, error)) ||
        (status = text_source_open(&reader->source, stream, name, format->encoding, error)) ||
        (status = text_source_fill(&reader->source, SURVEY_SAMPLE_BYTES, error)))
        return status;
    table_layout layout;
    status = layout_find(&layout, format, &reader->source.text, name, error);
    reader->header->split = layout.split;
    if (!status)
        status = follow_layout(reader, &layout, name, error);
    free(layout.names.bytes);
    reader->source.name = reader->scan.name = gpfit_table_name(reader->header); /* which now stays put */
    return status;
}

static gpfit_status open_stream(gpfit_table_reader **reader, FILE *stream, const char *name,
                                const gpfit_table_format *format, gpfit_error *error) {
    *reader = calloc(1, sizeof **reader);
    if (!*reader)
        return fail_no_memory(error);
    gpfit_status status = start(*reader, stream, name ? name : "table", format, error);
    if (status) {
        gpfit_table_reader_close(*reader);
        *reader = NULL;
    }
    return status;
}

gpfit_status gpfit_table_reader_open(gpfit_table_reader **reader, const char *path,
                                     const gpfit_table_format *format, gpfit_error *error) {
    *reader = NULL;
    if (!path)
        return fail_with(error, GPFIT_BAD_INPUT, "no data file is named");
    if (strcmp(path, "-") == 0)
        return open_stream(reader, stdin, "standard input", format, error);
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return errno == ENOMEM ? fail_no_memory(error)
                               : fail_at(error, (place){.file = path}, "cannot open it: %s", strerror(errno));
    gpfit_status status = open_stream(reader, stream, path, format, error);
    if (status)
        fclose(stream);
    else
        (*reader)->opened = stream;
    return status;
}

void gpfit_table_reader_close(gpfit_table_reader *reader) {
    if (!reader)
        return;
    if (reader->opened)
        fclose(reader->opened);
    scanner_close(&reader->scan);
    text_source_close(&reader->source);
    gpfit_table_free(reader->header);
    free(reader);
}

static gpfit_status refuse_row(const gpfit_table_reader *reader, bool is_short, gpfit_error *error) {
    const scanner *scan = &reader->scan;
    const gpfit_table *header = reader->header;
    size_t cells = scan->field_count, wanted = is_short ? reader->named_width : reader->header_width;
    const char *remedy = "";
    if (scan->split.separator == ' ')
        remedy = is_short
                     ? "between spaces, write an empty cell as \"\" or NA, and begin a note with '# '; "
                     : "between spaces, put a cell that holds one in quotes, and begin a note with '# '; ";
    if (header->lacks_header)
        return fail_at(error, ((place){scan->name, scan->first_line, 0}),
                       "this row has %zu cell%s, but %zu column%s named; %s%s", cells, cells == 1 ? "" : "s",
                       wanted, wanted == 1 ? " is" : "s are", remedy,
                       reader->has_rows
                           ? "correct the row"
                           : "check data.columns, or set data.header_row to the line above the rows");
    bool may_be_named = cells == wanted + 1 && !header->has_row_names && !reader->has_rows;
    return fail_at(
        error, ((place){scan->name, scan->first_line, 0}),
        "this row has %zu cell%s, but the header on line %zu has %zu%s; %s%s%s set data.separator or "
        "data.header_row",
        cells, cells == 1 ? "" : "s", header->format.header_row, wanted - header->has_row_names,
        header->has_row_names ? ", and the other rows have a row name too" : "", remedy,
        may_be_named ? "if a column has no name, give it one; " : "",
        cells == 1 ? "remove the line if it is a note, or else" : "if the file is misread,");
}

static gpfit_status add_row(gpfit_table *table, gpfit_table_reader *reader, gpfit_error *error) {
    const scanner *scan = &reader->scan;
    bool is_short = scan->field_count < reader->named_width;
    if (is_short || scan->extent > reader->header_width)
        return refuse_row(reader, is_short, error);
    reader->has_rows = true;
    size_t row = table->row_count;
    gpfit_status status = table_reserve_rows(table, row < 16 ? 16 : row + 1, error);
    if (status)
        return status;
    const char *field = scan->fields.bytes;
    for (size_t c = 0; !status && c < table->column_count; c++) {
        status = table_set_text(table, row, c, field, error);
        field += strlen(field) + (c + 1 < scan->field_count); /* past the last, its NUL is an empty cell */
    }
    table->lines[table->row_count++] = scan->first_line;
    return status;
}

/* Up to that many rows, not yet typed. The table needs freeing even after a failure. */
static gpfit_status read_rows(gpfit_table **table, gpfit_table_reader *reader, size_t max_rows,
                              gpfit_error *error) {
    gpfit_status status = gpfit_table_select(table, reader->header, NULL, 0, error);
    if (!status && !reader->has_begun)
        (*table)->doubt = reader->header->doubt;
    while (!status && (*table)->row_count < max_rows) {
        status = next_record(reader, error);
        if (status || !reader->scan.is_complete)
            break;
        status = add_row(*table, reader, error);
    }
    if (!status) {
        (*table)->comments = reader->comments;
        (*table)->first_comment = reader->first_comment;
        reader->comments = 0;
    }
    return status;
}

gpfit_status gpfit_table_reader_next(gpfit_table_reader *reader, size_t max_rows, gpfit_table **chunk,
                                     gpfit_error *error) {
    gpfit_table *header = reader->header;
    if (!max_rows)
        max_rows =
            header->column_count > CHUNK_CELLS / CHUNK_ROWS ? CHUNK_CELLS / header->column_count : CHUNK_ROWS;
    gpfit_status status = read_rows(chunk, reader, max_rows, error);
    if (status || (reader->has_begun && !(*chunk)->row_count && !(*chunk)->comments)) {
        gpfit_table_free(*chunk);
        *chunk = NULL;
        return status;
    }
    reader->has_begun = true;
    table_type_columns(*chunk, 0);
    for (size_t c = 0; c < header->column_count; c++)
        header->columns[c].clues = (*chunk)->columns[c].clues;
    return GPFIT_OK;
}

/* Reads every row, and closes the reader. */
static gpfit_status read_whole(gpfit_table **table, gpfit_table_reader *reader, gpfit_error *error) {
    gpfit_status status = read_rows(table, reader, TABLE_MAX_ROWS + 1, error);
    if (!status && (*table)->row_count > TABLE_MAX_ROWS)
        status = fail_at(error, (place){.file = gpfit_table_name(*table)},
                         "the table has more than the limit of %d rows", TABLE_MAX_ROWS);
    if (!status) {
        table_type_columns(*table, 0);
        status = table_refuse_summary_row(*table, error);
    }
    gpfit_table_reader_close(reader);
    if (status) {
        gpfit_table_free(*table);
        *table = NULL;
    }
    return status;
}

gpfit_status gpfit_table_read(gpfit_table **table, const char *path, const gpfit_table_format *format,
                              gpfit_error *error) {
    gpfit_table_reader *reader;
    *table = NULL;
    gpfit_status status = gpfit_table_reader_open(&reader, path, format, error);
    return status ? status : read_whole(table, reader, error);
}

gpfit_status gpfit_table_read_stream(gpfit_table **table, FILE *stream, const char *name,
                                     const gpfit_table_format *format, gpfit_error *error) {
    gpfit_table_reader *reader;
    *table = NULL;
    gpfit_status status = open_stream(&reader, stream, name, format, error);
    return status ? status : read_whole(table, reader, error);
}
