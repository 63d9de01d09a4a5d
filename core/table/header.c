#include "core/table/header.h"

#include <math.h>

enum { MOST_TITLE_RECORDS = 50, GREATEST_FIRST_ROW_NUMBER = 9 };

/* Whether the record at `later` shows that `earlier` is a title or a note, and not the header. */
static bool displaces(const survey *found, size_t later, size_t earlier) {
    const record_shape *title = &found->records[earlier], *header = &found->records[later];
    bool is_split_at_spaces = found->split.separator == ' ';
    size_t title_names = title->filled + (title->has_index && title->width == header->width);
    if (title->extent == 1 && header->extent > 1 && header->values < header->filled)
        return true;
    if (header->values || (header->is_comment && header->units == header->filled))
        return false;
    if (header->filled > title_names)
        return true;
    bool may_lack_row_names =
        later + 1 < found->count && (header->is_quoted || header->indent > header[1].indent);
    if (title->width != header->width && title->extent != header->extent &&
        (header->width == found->usual_width ||
         (may_lack_row_names && header->width + 1 == found->usual_width)))
        return true;
    if (header->filled + header->has_index < title_names || later + 1 == found->count)
        return false;
    /* As wide as each other: it takes a comment, a title that is punctuated as the table is not, or else a
     * blank line, with nothing before that like the data after it. */
    if (header[-1].is_comment && title->is_comment && header[1].values)
        return true;
    if (is_split_at_spaces && header[1].values && later == earlier + 1 &&
        (title->values || (header->is_quoted && !title->is_quoted) ||
         (header->is_aligned && !title->is_aligned)))
        return true;
    if (later == earlier + 1 && title->is_spaced && !header->is_spaced && !header[1].is_spaced &&
        header[1].values)
        return true;
    if (!header->follows_gap)
        return false;
    bool has_data = !title->values && later > earlier + 1 && title[1].values >= header[1].values;
    return header[1].values && !has_data;
}

/* Between spaces any note has many cells, and one below the data must not pass for the header. */
static bool is_row_under(const survey *found, size_t later, size_t earlier) {
    const record_shape *header = &found->records[earlier], *row = &found->records[later];
    return found->split.separator == ' ' && !header->values && row->values && !row->is_comment &&
           row->width == found->usual_width &&
           (row->width == header->width || row->width == header->width + 1) &&
           (row->values == row->width || (later + 1 < found->count && row[1].values));
}

static size_t choose_header(const survey *found) {
    size_t header = 0;
    for (size_t i = 1; i < found->count && i < MOST_TITLE_RECORDS && !is_row_under(found, i, header); i++)
        if (displaces(found, i, header))
            header = i;
    return header;
}

static bool is_outdented(const record_shape *row, const record_shape *header) {
    return row->indent + row->first_length < header->indent && !row->has_split_time;
}

static bool repeats_first_cell(const record_shape *row, const record_shape *first) {
    for (const record_shape *other = first; other < row; other++)
        if (other->first_hash == row->first_hash)
            return true;
    return false;
}

/* Rows with a cell too many may as well hold an unquoted separator, or have a last column without a name.
 * So the first cells must look like row names: all different, and either quoted as the header is, or left of
 * an aligned header, or counting from near 1, or words; between spaces, words that no second word follows. */
static bool has_row_names(const survey *found, const record_shape *header) {
    const record_shape *first = header + 1, *end = found->records + found->count;
    char separator = found->split.separator;
    bool are_quoted = header->is_quoted, are_outdented = separator == ' ', are_whole = true, are_words = true;
    bool fills_last = false, has_point = false, precede_unit = separator == ' ' && end - first > 1;
    bool count_up = true, precede_values = end - first > 2;
    double least = INFINITY;
    size_t longer = 0;
    for (const record_shape *row = first; row < end; row++) {
        if (row->width != header->width + 1)
            continue;
        longer++;
        fills_last |= row->extent == header->extent + 1;
        has_point |= row->has_point;
        if (!row->first_length)
            continue; /* a row that gpfit added to a log */
        if (repeats_first_cell(row, first))
            return false;
        are_quoted &= row->is_quoted;
        are_outdented &= is_outdented(row, header);
        are_whole &= row->first_number >= 0 && row->first_number == floor(row->first_number);
        are_words &= !row->begins_with_value;
        count_up &= row->first_number == first->first_number + (double)(row - first);
        precede_unit &= row->is_second_a_word && row->second_hash == first->second_hash; /* 5 mg, 10 mg */
        precede_values &= !row->is_second_a_word;
        least = fmin(least, row->first_number);
    }
    if (2 * longer <= (size_t)(end - first))
        return false;
    are_whole &= least <= GREATEST_FIRST_ROW_NUMBER && (count_up || !precede_unit);
    if (are_quoted && are_whole)
        return true;
    if (!fills_last || (separator == ',' && !has_point && !are_quoted))
        return false; /* a separator ends each row; or the comma may be a decimal one */
    return are_quoted || are_outdented || are_whole || (are_words && (separator != ' ' || precede_values));
}

/* Only quotes, or a place left of an aligned header, show that first cells are row names. Without them, a
 * count or a list of different words may or may not be. */
static table_doubt find_doubt(const survey *found, const record_shape *header, bool has_row_names) {
    const record_shape *first = header + 1, *end = found->records + found->count;
    bool is_spaced = found->split.separator == ' ';
    bool are_quoted = header->is_quoted, are_outdented = is_spaced, are_words = true, count_up = true;
    for (const record_shape *row = first; row < end; row++) {
        if (!row->first_length || row->is_comment)
            continue;
        are_quoted &= row->is_quoted;
        are_outdented &= is_outdented(row, header);
        are_words &= !row->begins_with_value && !row->begins_with_date && !repeats_first_cell(row, first);
        count_up &= row->first_number == (first->first_number == 1) + (double)(row - first);
    }
    if (has_row_names)
        return are_quoted || are_outdented ? DOUBT_NONE : DOUBT_ROW_NAMES;
    bool may_hold_split_name = is_spaced && header->width > 2 && header->first_length &&
                               header->has_narrow_gap && !header->is_quoted && !header->is_comment;
    return may_hold_split_name && end - first > 1 && (are_outdented || are_words || count_up)
               ? DOUBT_SPLIT_NAME
               : DOUBT_NONE;
}

table_header header_find(const survey *found, bool is_first) {
    table_header header = {.index = is_first ? 0 : choose_header(found)};
    const record_shape *names = &found->records[header.index];
    header.has_row_names = has_row_names(found, names);
    header.doubt = find_doubt(found, names, header.has_row_names);
    for (const record_shape *row = names + 1; row < found->records + found->count; row++) {
        header.rows += !row->is_comment;
        header.fitting += !row->is_comment && row->width >= names->extent + header.has_row_names &&
                          row->extent <= names->width + header.has_row_names;
    }
    return header;
}
