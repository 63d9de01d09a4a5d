#include "core/table/headless.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/table/format.h"
#include "core/table/scanner.h"

static bool fits(const record_shape *row, size_t columns) {
    return !row->is_comment && row->extent <= columns && row->width >= columns;
}

/* The split under which the most records have a cell for each name; failing any, the one that splits most. */
static gpfit_status choose_split(survey *best, size_t columns, char given, survey_start start,
                                 gpfit_error *error) {
    static const table_split splits[] = {{.separator = '\t'},
                                         {.separator = ';'},
                                         {.separator = ','},
                                         {.separator = '|'},
                                         {.separator = ' '},
                                         {.separator = ' ', .spaces = SPACES_BUT_DATES},
                                         {.separator = ' ', .spaces = SPACES_TWO},
                                         {.separator = ' ', .spaces = SPACES_EACH}};
    size_t most = 0;
    for (const table_split *split = splits; split < splits + sizeof splits / sizeof *splits; split++) {
        if (given && split->separator != given)
            continue;
        survey found;
        gpfit_status status = survey_take(&found, start, *split, error);
        if (status)
            return status;
        size_t fitting = 0, values = 0;
        for (const record_shape *row = found.records; row < found.records + found.count; row++) {
            fitting += fits(row, columns);
            values += row->is_comment ? 0 : row->values;
        }
        /* A split that leaves numbers stuck together may fit by chance. */
        size_t score = 1 + (values ? 2 * fitting : fitting) * SURVEYED_RECORDS + (fitting ? 0 : found.votes);
        if (score > most) {
            most = score;
            *best = found;
        }
    }
    return GPFIT_OK;
}

static void begin_at(table_layout *layout, gpfit_table_format *format, table_split split, survey_start start,
                     size_t line) {
    survey_skip_to(&start, line);
    layout->offset = start.at;
    layout->split = split;
    layout->extent = layout->name_count;
    if (layout->name_count == 1 && !format->separator) /* a comma in the only column is part of a number */
        layout->split = (table_split){.separator = strchr(start.sample->bytes + start.at, ',') ? ';' : ','};
    format->separator = layout->split.separator;
    format->header_row = line;
}

static bool add_name(table_layout *layout, const char *name, size_t length) {
    layout->name_count++;
    return byte_buffer_add(&layout->names, name, length) && byte_buffer_add(&layout->names, "", 1);
}

gpfit_status headless_take_columns(table_layout *layout, gpfit_table_format *format, survey_start start,
                                   gpfit_error *error) {
    for (const char *const *name = format->columns; *name; name++) {
        if (!text_is_utf8(*name, strlen(*name)))
            return fail_with(error, GPFIT_BAD_INPUT, "the names in data.columns must be UTF-8");
        if (!add_name(layout, *name, strlen(*name)))
            return fail_no_memory(error);
    }
    if (format->header_row)
        survey_skip_to(&start, format->header_row + 1);
    survey found = {0};
    gpfit_status status = choose_split(&found, layout->name_count, format->separator, start, error);
    if (status)
        return status;
    size_t first = 0; /* a title has no numbers, and not a cell for each column */
    while (first + 1 < found.count && !fits(&found.records[first], layout->name_count) &&
           (found.records[first].is_comment || !found.records[first].values))
        first++;
    begin_at(layout, format, found.split, start, found.count ? found.records[first].line : start.line);
    return GPFIT_OK;
}

/* The number of columns, which a grid's sizes may follow; or 0. */
static size_t read_count(const char *line) {
    size_t length = strcspn(line, "\r\n"), indent = strspn(line, " \t");
    size_t digits = strspn(line + indent, "0123456789");
    bool is_count = digits && digits <= 5 && strchr(" \t\r\n", line[indent + digits]) &&
                    strspn(line, "0123456789.eE+- \t") >= length;
    return is_count ? strtoul(line, NULL, 10) : 0;
}

/* A wide gap parts the name from its unit or description. 0 if the line holds no name. */
static size_t name_length(const char *line) {
    size_t length = 0;
    while (!strchr("\t\r\n", line[length]) && !(line[length] == ' ' && strchr(" \t\r\n", line[length + 1])))
        length++;
    return strspn(line, "0123456789.,;+- ") < length && text_is_utf8(line, length) ? length : 0;
}

/* A title, the number of columns, a line for each one's name, and then rows of numbers. */
gpfit_status headless_try_gslib(table_layout *layout, gpfit_table_format *format, survey_start start,
                                gpfit_error *error) {
    const char *text = start.sample->bytes;
    survey_skip_to(&start, start.line + 1);
    size_t count = read_count(text + start.at);
    table_layout listed = {0};
    gpfit_status status = GPFIT_OK;
    for (size_t length = 1; !status && length && listed.name_count < count;) {
        survey_skip_to(&start, start.line + 1);
        const char *name = text + start.at + strspn(text + start.at, " \t");
        if ((length = name_length(name)) && !add_name(&listed, name, length))
            status = fail_no_memory(error);
    }
    survey found = {0};
    survey_skip_to(&start, start.line + 1);
    if (!status && count && listed.name_count == count &&
        (count > 1 || (format->sole_column && names_match(listed.names.bytes, format->sole_column))))
        status = choose_split(&found, count, format->separator, start, error);
    if (status || !found.count || !fits(found.records, count) || found.records->values < count) {
        free(listed.names.bytes);
        return status;
    }
    *layout = listed;
    begin_at(layout, format, found.split, start, start.line);
    return GPFIT_OK;
}

gpfit_status headless_finds_names(bool *is_header, const gpfit_table_format *format, survey_start start,
                                  table_split split, gpfit_error *error) {
    scanner scan;
    scanner_open(&scan, start.name, split, start.line, false);
    gpfit_status status = scanner_feed(&scan, start.sample, &start.at, true, error);
    size_t known = 0, values = 0, cells = scan.extent < TABLE_MAX_COLUMNS ? scan.extent : TABLE_MAX_COLUMNS;
    const char *cell = scan.fields.bytes;
    for (size_t c = 0; !status && c < cells; c++, cell += strlen(cell) + 1) {
        const char *const *name = format->columns;
        while (*name && !column_names_match(*name, cell))
            name++;
        known += *name && *cell;
        values += text_is_value(cell);
    }
    *is_header = known && !values && (!scan.opens_with_hash || 2 * known > cells); /* a note may name one */
    scanner_close(&scan);
    return status;
}
