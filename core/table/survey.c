#include "core/table/survey.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/table/date.h"
#include "core/table/number.h"
#include "core/table/scanner.h"

static bool is_underline(const char *cell) {
    const char *type = cell + strspn(cell, "0123456789");
    return !cell[strspn(cell, "-=")] || (type > cell && *type && !type[1] && strchr("sdnSDN", *type));
}

static record_shape shape_of(const scanner *scan) {
    const char *field = scan->fields.bytes, *previous = "";
    record_shape shape = {.line = scan->first_line,
                          .width = scan->field_count,
                          .extent = scan->extent,
                          .first_length = strlen(field),
                          .first_hash = text_hash(0, field),
                          .begins_with_value = text_is_value(field),
                          .begins_with_date = text_is_date(field),
                          .begins_with_hash = *field == '#',
                          .is_underline = true,
                          .is_quoted = scan->opens_with_quote,
                          .is_comment = scan->opens_with_hash};
    if (!gpfit_number_parse(field, &shape.first_number))
        shape.first_number = NAN;
    for (size_t i = 0; i < scan->extent; i++, previous = field, field += strlen(field) + 1) {
        bool is_number = number_is_readable(field), is_value = is_number || text_is_value(field);
        shape.filled += *field != '\0';
        shape.is_underline &= is_underline(field);
        shape.values += is_value;
        shape.numbers += is_number;
        shape.units += *field == '[' || *field == '(';
        shape.has_point |= is_number && strchr(field, '.');
        shape.has_split_time |=
            is_value && strchr(field, ':') && text_is_date(previous) && !strchr(previous, ':');
        if (i == 1) {
            shape.second_hash = text_hash(0, field);
            shape.is_second_a_word = !is_value;
        }
    }
    shape.has_index = !*scan->fields.bytes && shape.filled + 1 == shape.extent;
    return shape;
}

static bool is_spaced(const char *record, size_t length, char separator) {
    const char *first = memchr(record, separator, length);
    return separator != ' ' && first && first[1] == ' ';
}

static bool has_wide_gap(const char *record, size_t length) {
    for (size_t at = strspn(record, " \t\r\n#"); at + 1 < length; at++)
        if (record[at] == '\t' || (record[at] == ' ' && record[at + 1] == ' '))
            return true;
    return false;
}

static bool has_narrow_gap(const char *record, size_t length) {
    for (size_t at = 1; at + 1 < length; at++)
        if (record[at] == ' ' && !strchr(" \t\n", record[at - 1]) && !strchr(" \t\r\n", record[at + 1]))
            return true;
    return false;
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

void survey_skip_to(survey_start *start, size_t line) {
    for (; start->line < line && start->at < start->sample->length; start->line++)
        start->at = next_line_start(start->sample, start->at);
}

gpfit_status survey_take(survey *found, survey_start start, table_split split, gpfit_error *error) {
    const byte_buffer *sample = start.sample;
    size_t at = start.at, line = start.line;
    scanner scan;
    scanner_open(&scan, start.name, split, line, false);
    found->split = split;
    found->count = found->usual_width = found->votes = 0;
    gpfit_status status = GPFIT_OK;
    bool has_data = false;
    while (found->count < SURVEYED_RECORDS) {
        size_t first = at;
        status = scanner_feed(&scan, sample, &at, true, error);
        bool may_be_cut = at == sample->length && at >= SURVEY_SAMPLE_BYTES && found->count > 1;
        if (status || !scan.is_complete || may_be_cut)
            break;
        if (!scan.extent || (has_data && scanner_is_at_comment(&scan)))
            continue;
        if (scanner_is_at_rule(&scan)) {
            line += scan.line - scan.first_line;
            continue;
        }
        record_shape shape = shape_of(&scan);
        shape.follows_gap = shape.line > line;
        shape.is_spaced = is_spaced(sample->bytes + first, at - first, split.separator);
        shape.is_aligned = has_wide_gap(sample->bytes + first, at - first);
        shape.has_narrow_gap = has_narrow_gap(sample->bytes + first, at - first);
        shape.indent = strspn(sample->bytes + first + (sample->bytes[first] == '\n'), " ");
        found->records[found->count++] = shape;
        has_data |= !shape.is_comment && shape.values && shape.width > 1;
        line = scan.line;
    }
    scanner_close(&scan);
    count_votes(found);
    return status;
}
