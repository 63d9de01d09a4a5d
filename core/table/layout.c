#include "core/table/layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/table/alignment.h"
#include "core/table/format.h"
#include "core/table/header.h"
#include "core/table/headless.h"
#include "core/table/scanner.h"

/* One way to take the file. */
typedef struct {
    survey found;
    table_header header;
    size_t index_name_line;
} reading;

static const record_shape *names_of(const reading *self) {
    return &self->found.records[self->header.index];
}

static gpfit_status try_split(reading *self, survey_start start, table_split split, bool is_header_first,
                              gpfit_error *error) {
    gpfit_status status = survey_take(&self->found, start, split, error);
    self->index_name_line = 0;
    self->header =
        !status && self->found.count ? header_find(&self->found, is_header_first) : (table_header){0};
    return status;
}

static const record_shape *record_on_line(const reading *self, size_t line) {
    for (size_t i = 0; i < self->found.count; i++)
        if (self->found.records[i].line == line)
            return &self->found.records[i];
    return NULL;
}

/* The separator that splits the most records alike. One that splits only a few cells is mere text. */
static gpfit_status choose_separator(char *chosen, survey_start start, gpfit_error *error) {
    size_t most = 0;
    *chosen = ',';
    for (const char *separator = FORMAT_SEPARATORS; *separator; separator++) {
        if (!memchr(start.sample->bytes, *separator, start.sample->length))
            continue;
        survey found;
        gpfit_status status = survey_take(&found, start, (table_split){.separator = *separator}, error);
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

static size_t count_words(const reading *self) {
    size_t words = 0;
    for (const record_shape *row = names_of(self) + 1; row < self->found.records + self->found.count; row++)
        words += row->filled - row->values;
    return words;
}

/* A date and its time count as one. */
static size_t count_values(const reading *self) {
    size_t values = 0;
    for (const record_shape *row = names_of(self) + 1; row < self->found.records + self->found.count; row++)
        values += row->values - row->has_split_time;
    return values;
}

/* In aligned columns, a single space may follow the widest cell. So "485 north" is two cells where the header
 * has a name for each, and none of those is a unit. */
static bool joins_cells(const reading *other, const reading *plain) {
    bool is_joined = count_values(other) + count_words(other) < count_values(plain) + count_words(plain);
    return is_joined && !plain->header.has_row_names && count_words(plain) && !names_of(plain)->units &&
           !names_of(plain)->values;
}

/* Whether the other's header is a row, whose numbers it has glued into words. */
static bool takes_row_for_header(const reading *other, const reading *plain) {
    const record_shape *row = record_on_line(plain, names_of(other)->line);
    const record_shape *last = plain->found.records + plain->found.count - 1;
    return row && row > names_of(plain) && row->values &&
           (row[-1].values || (row < last && row->values >= row[1].values));
}

/* A rule that leaves some spaces inside cells must fit every row, and may not glue numbers into words. */
static bool is_better_rule(const reading *other, const reading *plain) {
    if (!other->found.count || !other->header.rows || !header_fits_all(other->header) ||
        names_of(other)->width < 2 || names_of(other)->values || count_words(other) > count_words(plain) ||
        takes_row_for_header(other, plain))
        return false;
    if (!header_fits_all(plain->header))
        return true;
    space_rule rule = other->found.split.spaces;
    if (rule == SPACES_EACH)
        return plain->found.split.spaces >= SPACES_TWO && count_values(other) > count_values(plain) &&
               names_of(other)->filled + names_of(other)->has_index == names_of(other)->width;
    if (rule != SPACES_BUT_DATES && !names_of(other)->is_aligned)
        return false;
    bool has_clear_row_names =
        other->header.has_row_names && other->header.doubt == DOUBT_NONE && !names_of(other)->is_quoted;
    if (!has_clear_row_names && (rule == SPACES_BUT_WORDS || joins_cells(other, plain) ||
                                 other->header.has_row_names > plain->header.has_row_names))
        return false; /* it would take a column that has a name for row names, or two names for one */
    return names_of(plain)->values || (names_of(other)->line == names_of(plain)->line &&
                                       (names_of(other)->width < names_of(plain)->width ||
                                        plain->header.has_row_names > other->header.has_row_names));
}

static bool is_sound(const reading *self) {
    return self->found.count && self->header.rows && header_fits_all(self->header) &&
           names_of(self)->width > 1 && !names_of(self)->values;
}

/* Whether the wide gaps alone make a table too, of fewer columns. */
static bool is_rival(const reading *other, const reading *plain) {
    return other->found.split.spaces == SPACES_TWO && is_sound(other) && other->header.rows > 1 &&
           !other->header.has_row_names && names_of(other)->line == names_of(plain)->line &&
           names_of(other)->width < names_of(plain)->width;
}

/* How the lines from that record on are aligned, if they are. */
static gpfit_status align_below(alignment *found, const reading *rival, size_t record, survey_start *start,
                                gpfit_error *error) {
    survey_skip_to(start, rival->found.records[record].line);
    gpfit_status status =
        alignment_find(found, *start, rival->found.split, rival->header.has_row_names, error);
    found->agrees &= record == rival->header.index;
    return status;
}

/* Splitting at spaces may give every row as many cells as the header, and yet put them under the wrong names.
 * So the alignment has the last word. It may show a title too, which the count of words did not. */
static gpfit_status try_alignment(reading *best, table_ruler **ruler, survey_start start,
                                  bool is_header_first, gpfit_error *error) {
    enum { MOST_TITLES = 8 };
    alignment found = {0};
    survey_start header = start;
    bool is_plausible = is_header_first || !names_of(best)->values;
    gpfit_status status =
        is_plausible ? align_below(&found, best, best->header.index, &header, error) : GPFIT_OK;
    for (size_t i = 0;
         !status && !found.ruler && !is_header_first && i < best->found.count && i < MOST_TITLES; i++) {
        const record_shape *names = &best->found.records[i];
        if (i > best->header.index && names->values)
            break;
        header = start;
        if (i != best->header.index || !is_plausible)
            status = align_below(&found, best, i, &header, error);
    }
    *ruler = found.ruler;
    if (found.agrees && found.is_certain && best->header.doubt == DOUBT_ALIGNMENT)
        best->header.doubt = DOUBT_NONE;
    if (status || !found.ruler || found.agrees)
        return status;
    if (!found.is_certain && is_sound(best)) {
        if (found.is_likely && !best->header.doubt)
            best->header.doubt = DOUBT_ALIGNMENT;
        return GPFIT_OK;
    }
    table_split split = {.separator = ' ', .spaces = SPACES_TWO, .ruler = found.ruler};
    reading ruled;
    if ((status = try_split(&ruled, header, split, true, error)) || !ruled.found.count)
        return status;
    *best = ruled;
    best->header.doubt = DOUBT_NONE;
    best->index_name_line = found.index_name_line;
    return GPFIT_OK;
}

/* `ruler` is for the caller to free, whether or not the reading uses it. */
static gpfit_status try_spaces(reading *best, table_ruler **ruler, survey_start start, bool is_header_first,
                               gpfit_error *error) {
    gpfit_status status = try_split(best, start, (table_split){.separator = ' '}, is_header_first, error);
    for (space_rule rule = SPACES_BUT_DATES; !status && best->found.count && rule <= SPACES_EACH; rule++) {
        reading other;
        status =
            try_split(&other, start, (table_split){.separator = ' ', .spaces = rule}, is_header_first, error);
        if (!status && is_better_rule(&other, best))
            *best = other;
        else if (!status && !best->header.doubt && is_rival(&other, best))
            best->header.doubt = DOUBT_ALIGNMENT;
    }
    return status || !best->found.count ? status : try_alignment(best, ruler, start, is_header_first, error);
}

static bool has_columns(const reading *self) {
    return names_of(self)->width + self->header.has_row_names > 1 &&
           2 * self->header.fitting >= self->header.rows;
}

/* Whether every row has a tab more than the header, so that a name is missing and spaces are no remedy. */
static bool lacks_a_name(const reading *marked, const record_shape *header, size_t rows) {
    return marked->found.split.separator == '\t' && header->width > 1 && !header->is_comment &&
           marked->found.usual_width == header->width + 1 && marked->found.votes == rows;
}

/* Whether some rows have spaces where the header has tabs. */
static bool mixes_tabs_and_spaces(const reading *spaced, const reading *marked) {
    return marked->found.split.separator == '\t' && names_of(marked)->line == names_of(spaced)->line &&
           names_of(marked)->width == names_of(spaced)->width && !header_fits_all(marked->header) &&
           is_sound(spaced);
}

/* Whether spaces make a table of what the other separators leave as one column, or split by chance: at the
 * comma of a title, or at decimal commas. One column of labels or dates has spaces too, and stays whole. */
static bool prefers_spaces(const reading *spaced, const reading *marked) {
    const record_shape *names = names_of(spaced), *unsplit = record_on_line(marked, names->line);
    const record_shape *rival = record_on_line(spaced, names_of(marked)->line);
    if (unsplit && unsplit == names_of(marked) && marked->header.has_row_names)
        return unsplit->width == 1 && !spaced->header.has_row_names && header_fits_all(spaced->header);
    if (unsplit && lacks_a_name(marked, unsplit, spaced->header.rows))
        return false;
    if (mixes_tabs_and_spaces(spaced, marked))
        return true;
    if (has_columns(marked) && !(rival && rival > names && rival->values && !names->values &&
                                 header_fits_all(spaced->header) && unsplit && unsplit->width == 1))
        return false;
    if (names->width < 2 && !spaced->header.has_row_names)
        return false;
    if (!spaced->header.rows)
        return names->line == marked->found.records[marked->found.count - 1].line;
    size_t tabular = 0;
    for (const record_shape *row = names + 1; row < spaced->found.records + spaced->found.count; row++) {
        const record_shape *whole = record_on_line(marked, row->line);
        bool is_one_cell = whole && whole->width == 1 && row->numbers < row->width &&
                           (whole->values || whole->begins_with_date);
        bool fits = row->width == names->width + spaced->header.has_row_names;
        tabular += !is_one_cell && row->width > 1 &&
                   (fits ? row->values || row->is_quoted : row->values > 1 && unsplit && unsplit->width == 1);
    }
    return 2 * tabular >= spaced->header.rows;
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

/* Passes byte-order marks, and a spreadsheet's line "sep=;". */
static void skip_preamble(survey_start *start, char *separator) {
    while (strncmp(start->sample->bytes + start->at, "\ufeff", 3) == 0)
        start->at += 3;
    const char *text = start->sample->bytes + start->at;
    if (strncmp(text, "sep=", 4) == 0 && text[4] && strchr(FORMAT_SEPARATORS, text[4]) &&
        strchr("\r\n", text[5])) {
        if (!*separator)
            *separator = text[4];
        survey_skip_to(start, 2);
    }
}

/* Whether the line is just that name, in a table with nothing else to split at. */
static bool is_sole_column(const reading *marked, const char *sole_column) {
    return sole_column && names_of(marked)->width == 1 &&
           names_of(marked)->first_hash == text_hash(0, sole_column);
}

/* numpy.savetxt(..., delimiter=",", header="a b y"). But a single row of words below a comment is the header
 * of an empty log. */
static gpfit_status try_spaced_header(reading *best, survey_start start, bool is_header_first,
                                      gpfit_error *error) {
    reading other;
    table_split split = {.separator = best->found.split.separator, .has_spaced_header = true};
    if (!best->found.count || !best->found.records[0].is_comment || is_sound(best))
        return GPFIT_OK;
    gpfit_status status = try_split(&other, start, split, is_header_first, error);
    if (!status && is_sound(&other) && names_of(&other)->is_comment && !other.header.has_row_names &&
        (other.header.rows > 1 || names_of(&other)[1].values))
        *best = other;
    return status;
}

static gpfit_status choose_reading(reading *chosen, table_ruler **ruler, const gpfit_table_format *format,
                                   survey_start start, gpfit_error *error) {
    char separator = format->separator;
    if (separator == ' ')
        return try_spaces(chosen, ruler, start, format->header_row, error);
    gpfit_status status = separator ? GPFIT_OK : choose_separator(&separator, start, error);
    if (!status)
        status = try_split(chosen, start, (table_split){.separator = separator}, format->header_row, error);
    if (status || !chosen->found.count || is_sole_column(chosen, format->sole_column) ||
        (status = try_spaced_header(chosen, start, format->header_row, error)) || format->separator ||
        (has_columns(chosen) && names_of(chosen)->width > 1 && chosen->header.index == 0 &&
         header_fits_all(chosen->header)))
        return status;
    reading spaced;
    if (!(status = try_spaces(&spaced, ruler, start, format->header_row, error)) && spaced.found.count &&
        prefers_spaces(&spaced, chosen))
        *chosen = spaced;
    return status;
}

/* Short dashes are labels too, so these must lie right below the header and above numbers. */
static size_t find_underline(const reading *self) {
    const record_shape *names = names_of(self), *below = names + 1;
    bool is_underline = self->header.index + 2 < self->found.count && below->is_underline &&
                        below->filled > 1 && below->line == names->line + 1 && below[1].values;
    return is_underline ? below->line : 0;
}

/* Lets "# 1 2" be a row among such as "a 1 2". */
static void allow_hash_rows(table_split *split, const reading *self) {
    const record_shape *names = names_of(self), *end = self->found.records + self->found.count;
    size_t least_values = SIZE_MAX;
    for (const record_shape *row = names + 1; row < end; row++) {
        if (row->is_comment || row->line == self->index_name_line)
            continue;
        if (row->begins_with_value && row->first_length && !isnan(row->first_number))
            return;
        least_values = row->values < least_values ? row->values : least_values;
    }
    if (split->separator != ' ' || (least_values == SIZE_MAX && names->is_comment))
        return;
    split->hash_row_cells = names->width + self->header.has_row_names;
    split->hash_row_values = least_values == SIZE_MAX ? split->hash_row_cells - 1 : least_values;
    split->hash_row_values += !split->hash_row_values;
}

static first_cells list_first_cells(const reading *self) {
    first_cells found = {.are_values = true};
    for (const record_shape *row = names_of(self) + 1; row < self->found.records + self->found.count; row++) {
        if (row->is_comment || row->begins_with_hash)
            continue;
        found.hashes[found.count++] = row->first_hash;
        found.are_values &= row->begins_with_value;
    }
    return 2 * found.count > self->header.rows ? found : (first_cells){0};
}

static void take_reading(table_layout *layout, gpfit_table_format *format, const reading *chosen,
                         size_t offset) {
    const survey *found = &chosen->found;
    *layout = (table_layout){.offset = offset,
                             .underline = find_underline(chosen),
                             .index_name_line = chosen->index_name_line,
                             .split = found->split,
                             .has_row_names = chosen->header.has_row_names,
                             .doubt = chosen->header.doubt,
                             .first_cells = list_first_cells(chosen)};
    allow_hash_rows(&layout->split, chosen);
    bool has_decimal_commas = !format->separator && found->split.separator == ',' && format->decimal != '.' &&
                              !layout->has_row_names &&
                              is_one_column_of_decimals(found, chosen->header.index);
    format->separator = has_decimal_commas ? ';' : found->split.separator;
    format->header_row = names_of(chosen)->line;
    for (size_t i = chosen->header.index; i < found->count; i++)
        if (found->records[i].extent > layout->extent)
            layout->extent = found->records[i].extent;
}

static gpfit_status refuse_empty(const gpfit_table_format *format, const char *name, gpfit_error *error) {
    if (format->header_row)
        return fail_at(error, (place){.file = name}, "data.header_row is %zu, but there is no header there",
                       format->header_row);
    return fail_at(error, (place){.file = name}, "the file is empty; it needs a line of column names");
}

static gpfit_status find_header(table_layout *layout, gpfit_table_format *format, survey_start start,
                                gpfit_error *error) {
    reading chosen;
    table_ruler *ruler = NULL;
    survey_start header = start;
    survey_skip_to(&header, format->header_row);
    gpfit_status status = choose_reading(&chosen, &ruler, format, header, error);
    bool has_header = !status && chosen.found.count;
    if (has_header)
        survey_skip_to(&header, names_of(&chosen)->line);
    if (has_header && format->columns)
        status = headless_finds_names(&has_header, format, header, chosen.found.split, error);
    if (!status && has_header)
        take_reading(layout, format, &chosen, header.at);
    else if (!status)
        status = format->columns ? headless_take_columns(layout, format, start, error)
                                 : refuse_empty(format, start.name, error);
    if (!layout->split.ruler)
        free(ruler);
    return status;
}

gpfit_status layout_find(table_layout *layout, gpfit_table_format *format, const byte_buffer *sample,
                         const char *name, gpfit_error *error) {
    survey_start start = {sample, 0, 1, name};
    *layout = (table_layout){0};
    skip_preamble(&start, &format->separator);
    gpfit_status status = GPFIT_OK;
    if (!format->header_row)
        status = headless_try_gslib(layout, format, start, error);
    else if (format->columns)
        status = headless_take_columns(layout, format, start, error);
    if (!status && !layout->name_count)
        status = find_header(layout, format, start, error);
    format->sole_column = NULL; /* the table outlives them */
    format->columns = NULL;
    return status;
}
