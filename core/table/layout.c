#include "core/table/layout.h"

#include <string.h>

#include "core/base/text.h"
#include "core/table/format.h"
#include "core/table/header.h"
#include "core/table/scanner.h"

/* One way to take the file. */
typedef struct {
    survey found;
    table_header header;
} reading;

static const record_shape *names_of(const reading *self) {
    return &self->found.records[self->header.index];
}

static gpfit_status try_split(reading *self, survey_start start, table_split split, bool is_header_first,
                              gpfit_error *error) {
    gpfit_status status = survey_take(&self->found, start, split, error);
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

/* A rule that leaves some spaces inside cells must fit every row, and may not glue numbers into words. */
static bool is_better_rule(const reading *other, const reading *plain) {
    if (!other->found.count || !other->header.rows || !header_fits_all(other->header) ||
        names_of(other)->width < 2 || names_of(other)->values || count_words(other) > count_words(plain))
        return false;
    if (!header_fits_all(plain->header))
        return true;
    space_rule rule = other->found.split.spaces;
    if (rule == SPACES_EACH || (rule != SPACES_BUT_DATES && !names_of(other)->is_aligned))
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

static gpfit_status try_spaces(reading *best, survey_start start, bool is_header_first, gpfit_error *error) {
    gpfit_status status = try_split(best, start, (table_split){.separator = ' '}, is_header_first, error);
    for (space_rule rule = SPACES_BUT_DATES; !status && best->found.count && rule <= SPACES_EACH; rule++) {
        reading other;
        status =
            try_split(&other, start, (table_split){.separator = ' ', .spaces = rule}, is_header_first, error);
        if (!status && is_better_rule(&other, best))
            *best = other;
    }
    return status;
}

static bool has_columns(const reading *self) {
    return names_of(self)->width + self->header.has_row_names > 1 &&
           2 * self->header.fitting >= self->header.rows;
}

static bool is_sound(const reading *self) {
    return self->found.count && self->header.rows && header_fits_all(self->header) &&
           names_of(self)->width > 1 && !names_of(self)->values;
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

static gpfit_status choose_reading(reading *chosen, const gpfit_table_format *format, survey_start start,
                                   gpfit_error *error) {
    char separator = format->separator;
    if (separator == ' ')
        return try_spaces(chosen, start, format->header_row, error);
    gpfit_status status = separator ? GPFIT_OK : choose_separator(&separator, start, error);
    if (!status)
        status = try_split(chosen, start, (table_split){.separator = separator}, format->header_row, error);
    if (status || !chosen->found.count || is_sole_column(chosen, format->sole_column) ||
        (status = try_spaced_header(chosen, start, format->header_row, error)) || format->separator ||
        (has_columns(chosen) && names_of(chosen)->width > 1 && chosen->header.index == 0 &&
         header_fits_all(chosen->header)))
        return status;
    reading spaced;
    if (!(status = try_spaces(&spaced, start, format->header_row, error)) && spaced.found.count &&
        prefers_spaces(&spaced, chosen))
        *chosen = spaced;
    return status;
}

gpfit_status layout_find(table_layout *layout, gpfit_table_format *format, const byte_buffer *sample,
                         const char *name, gpfit_error *error) {
    size_t at, line;
    skip_preamble(sample, &at, &line, &format->separator);
    skip_to_line(sample, &at, &line, format->header_row);
    reading chosen;
    gpfit_status status = choose_reading(&chosen, format, (survey_start){sample, at, line, name}, error);
    if (status)
        return status;
    const survey *found = &chosen.found;
    if (!found->count && format->header_row)
        return fail_at(error, (place){.file = name}, "data.header_row is %zu, but there is no header there",
                       format->header_row);
    if (!found->count)
        return fail_at(error, (place){.file = name}, "the file is empty; it needs a line of column names");
    format->header_row = names_of(&chosen)->line;
    skip_to_line(sample, &at, &line, format->header_row);
    *layout = (table_layout){at, 0, found->split, chosen.header.has_row_names, chosen.header.doubt};
    bool has_decimal_commas = !format->separator && found->split.separator == ',' && format->decimal != '.' &&
                              !layout->has_row_names && is_one_column_of_decimals(found, chosen.header.index);
    format->separator = has_decimal_commas ? ';' : found->split.separator;
    format->sole_column = NULL; /* the table outlives it */
    for (size_t i = chosen.header.index; i < found->count; i++)
        if (found->records[i].extent > layout->extent)
            layout->extent = found->records[i].extent;
    return GPFIT_OK;
}
