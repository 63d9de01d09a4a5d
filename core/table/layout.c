#include "core/table/layout.h"

#include <string.h>

#include "core/table/format.h"
#include "core/table/scanner.h"

enum { SAMPLED_RECORDS = 100, MOST_TITLE_RECORDS = 50 };

/* A record that is not blank. */
typedef struct {
    size_t line, width, extent;
    size_t filled, values; /* cells that hold anything, and those among them that are numbers or dates */
    bool has_index;        /* only its first cell is empty, as in the header of a data frame */
    bool follows_gap;
    bool is_spaced; /* a space follows its first separator, as in prose */
} record_shape;

typedef struct {
    record_shape records[SAMPLED_RECORDS];
    size_t count;
    size_t usual_width, votes; /* the commonest width above 1, and how many records have it */
} survey;

static record_shape shape_of(const scanner *scan) {
    record_shape shape = {.line = scan->first_line, .width = scan->field_count, .extent = scan->extent};
    const char *field = scan->fields.bytes;
    for (size_t i = 0; i < scan->extent; i++, field += strlen(field) + 1) {
        shape.filled += *field != '\0';
        shape.values += text_is_value(field);
    }
    shape.has_index = !*scan->fields.bytes && shape.filled + 1 == shape.extent;
    return shape;
}

static bool is_spaced(const char *record, size_t length, char separator) {
    const char *first = memchr(record, separator, length);
    return first && first[1] == ' ';
}

static void count_votes(survey *found) {
    for (size_t i = 0; i < found->count; i++) {
        size_t width = found->records[i].width, votes = 0;
        for (size_t j = i; width > 1 && j < found->count; j++)
            votes += found->records[j].width == width;
        if (votes && votes >= found->votes) {
            found->votes = votes;
            found->usual_width = width;
        }
    }
}

static gpfit_status take_survey(survey *found, const byte_buffer *sample, size_t at, size_t line,
                                char separator, const char *name, gpfit_error *error) {
    scanner scan;
    scanner_open(&scan, name, separator, line, false);
    found->count = found->usual_width = found->votes = 0;
    gpfit_status status = GPFIT_OK;
    while (found->count < SAMPLED_RECORDS) {
        size_t start = at;
        status = scanner_feed(&scan, sample, &at, true, error);
        if (status || !scan.is_complete)
            break;
        if (!scan.extent)
            continue;
        record_shape shape = shape_of(&scan);
        shape.follows_gap = shape.line > line;
        shape.is_spaced = is_spaced(sample->bytes + start, at - start, separator);
        found->records[found->count++] = shape;
        line = scan.line;
    }
    scanner_close(&scan);
    count_votes(found);
    return status;
}

/* The separator that splits the most records alike. One that splits only a few cells is mere text. */
static gpfit_status choose_separator(char *chosen, const byte_buffer *sample, size_t at, size_t line,
                                     const char *name, gpfit_error *error) {
    size_t most = 0;
    *chosen = ',';
    for (const char *separator = FORMAT_SEPARATORS; *separator; separator++) {
        if (!memchr(sample->bytes, *separator, sample->length))
            continue;
        survey found;
        gpfit_status status = take_survey(&found, sample, at, line, *separator, name, error);
        if (status)
            return status;
        if (!found.votes)
            continue;
        bool splits_first = found.records[0].width > 1;
        bool splits_last = found.votes > 1 && found.records[found.count - 1].width == found.usual_width;
        size_t score = 2 * found.votes + splits_first;
        if ((splits_first || splits_last || 2 * found.votes > found.count) && score > most) {
            most = score;
            *chosen = *separator;
        }
    }
    return GPFIT_OK;
}

/* Whether the record at `later` shows that `earlier` is a title or a note, and not the header. */
static bool displaces(const survey *found, size_t later, size_t earlier) {
    const record_shape *title = &found->records[earlier], *header = &found->records[later];
    size_t title_names = title->filled + (title->has_index && title->width == header->width);
    if (title->extent == 1 && header->extent > 1 && header->values < header->filled)
        return true;
    if (header->values)
        return false;
    if (header->filled > title_names)
        return true;
    if (title->width != header->width && title->extent != header->extent &&
        header->width == found->usual_width)
        return true;
    if (header->filled + header->has_index < title_names || later + 1 == found->count)
        return false;
    /* As wide as each other: it takes a title that is punctuated as the table is not, or else a blank
     * line, with nothing before that like the data after it. */
    if (later == earlier + 1 && title->is_spaced && !header->is_spaced && !header[1].is_spaced &&
        header[1].values)
        return true;
    if (!header->follows_gap)
        return false;
    bool has_data = !title->values && later > earlier + 1 && title[1].values >= header[1].values;
    return header[1].values && !has_data;
}

static size_t choose_header(const survey *found) {
    size_t header = 0;
    for (size_t i = 1; i < found->count && i < MOST_TITLE_RECORDS; i++)
        if (displaces(found, i, header))
            header = i;
    return header;
}

/* A spreadsheet with decimal commas saves a table of one column without any semicolon. */
static bool is_one_column_of_decimals(const survey *found, size_t header) {
    if (found->records[header].width != 1 || found->usual_width != 2)
        return false;
    for (const record_shape *row = found->records + header + 1; row < found->records + found->count; row++)
        if (row->width > 2 || row->values < row->width)
            return false;
    return true;
}

static void skip_to_line(const byte_buffer *sample, size_t *at, size_t *line, size_t wanted) {
    for (; *line < wanted && *at < sample->length; ++*line)
        *at = next_line_start(sample, *at);
}

/* Passes byte-order marks, and a spreadsheet's line "sep=;". */
static void skip_preamble(const byte_buffer *sample, size_t *at, size_t *line, char *separator) {
    for (*at = 0; strncmp(sample->bytes + *at, "\ufeff", 3) == 0;)
        *at += 3;
    *line = 1;
    const char *text = sample->bytes + *at;
    if (strncmp(text, "sep=", 4) == 0 && text[4] && strchr(FORMAT_SEPARATORS, text[4]) &&
        strchr("\r\n", text[5])) {
        if (!*separator)
            *separator = text[4];
        skip_to_line(sample, at, line, 2);
    }
}

gpfit_status layout_find(table_layout *layout, gpfit_table_format *format, const byte_buffer *sample,
                         const char *name, gpfit_error *error) {
    size_t at, line;
    skip_preamble(sample, &at, &line, &format->separator);
    skip_to_line(sample, &at, &line, format->header_row);
    bool is_separator_given = format->separator;
    gpfit_status status =
        is_separator_given ? GPFIT_OK : choose_separator(&format->separator, sample, at, line, name, error);
    survey found;
    if (status || (status = take_survey(&found, sample, at, line, format->separator, name, error)))
        return status;
    if (!found.count && format->header_row)
        return fail_at(error, (place){.file = name}, "data.header_row is %zu, but there is no header there",
                       format->header_row);
    if (!found.count)
        return fail_at(error, (place){.file = name}, "the file is empty; it needs a line of column names");
    size_t header = format->header_row ? 0 : choose_header(&found);
    format->header_row = found.records[header].line;
    skip_to_line(sample, &at, &line, format->header_row);
    *layout = (table_layout){.offset = at};
    if (!is_separator_given && format->separator == ',' && format->decimal != '.' &&
        is_one_column_of_decimals(&found, header))
        format->separator = ';';
    for (size_t i = header; i < found.count; i++)
        if (found.records[i].extent > layout->extent)
            layout->extent = found.records[i].extent;
    return GPFIT_OK;
}
