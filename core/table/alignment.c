/* The places that are blank in every line cut a table into strips. Most strips are columns. But a space in a
 * name, or in every cell, may happen to lie at such a place too:
 *
 *      flow rate  temp   dose        "flow" has no cells below it, and "plot" no name above it,
 *           0.13    20 plot 1        so each is joined to a neighbour. */
#include "core/table/alignment.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/table/date.h"
#include "core/table/scanner.h"
#include "core/table/spaces.h"

enum { MOST_PLACES = 4 * SURVEY_SAMPLE_BYTES /* in all lines, as if each were as long as the longest */ };

typedef struct {
    char *text;        /* without its line break, or any quoted cells at its end */
    uint32_t *offsets; /* [width + 1] of the character at each place */
    size_t width, number;
} text_line;

typedef struct {
    arena memory;
    text_line *lines; /* the header, and then the rows */
    size_t count, width;
    const char *dashes; /* a line such as "---- ----" below the header, or NULL */
    bool counts_width, has_quoted_end;
    bool is_marked;      /* NumPy puts "# " before a header, wherever its names then lie */
    bool has_wide_index; /* pandas puts two spaces between columns once it prints an index */
    bool has_wide_gaps;  /* those alone make a table of it */
} listing;

/* From one place up to another. */
typedef struct {
    size_t start, end;
} span;

typedef struct {
    span places;
    bool is_named;
    size_t filled, values; /* the rows that have text in it, and those whose text is a number or date */
    bool is_flush_right;   /* in the header too */
    bool is_constant;      /* as the unit is in "5 mg" */
    bool repeats_name;     /* in every cell, as that unit does below "dose mg" */
    bool may_join, joins;  /* the next strip */
} strip;

static bool is_blank(const text_line *line, size_t spot) {
    return spot >= line->width || line->text[line->offsets[spot]] == ' ';
}

static span trimmed(const text_line *line, span places) {
    while (places.start < places.end && is_blank(line, places.start))
        places.start++;
    while (places.start < places.end && is_blank(line, places.end - 1))
        places.end--;
    return places;
}

static bool is_empty(span places) {
    return places.start == places.end;
}

/* What is too long for a number or a date is cut short. */
static char *text_at(char text[static DATE_TEXT_SIZE], const text_line *line, span cell) {
    size_t first = is_empty(cell) ? 0 : line->offsets[cell.start];
    size_t length = is_empty(cell) ? 0 : line->offsets[cell.end] - first;
    length = length < DATE_TEXT_SIZE ? length : DATE_TEXT_SIZE - 1;
    text[length] = '\0';
    return memcpy(text, line->text + first, length);
}

static bool holds_value(const text_line *line, span cell) {
    char text[DATE_TEXT_SIZE];
    return text_is_value(text_at(text, line, cell));
}

/* ---- The lines ---- */

static bool add_line(listing *self, const char *text, size_t number) {
    text_line line = {arena_text(&self->memory, text),
                      arena_allocate(&self->memory, strlen(text) + 1, sizeof *line.offsets), 0, number};
    self->lines = arena_grow(&self->memory, self->lines, self->count, sizeof *self->lines);
    if (!line.text || !line.offsets || !self->lines)
        return false;
    size_t at = 0;
    for (size_t places, length; text[at]; at += length)
        for (length = character_at(text + at, self->counts_width, &places); places; places--)
            line.offsets[line.width++] = (uint32_t)at;
    line.offsets[line.width] = (uint32_t)at;
    self->lines[self->count++] = line;
    self->width = line.width > self->width ? line.width : self->width;
    return true;
}

/* Tabs, quotes and a comment's mark set a line's cells apart in their own way. But a log may have gained
 * columns, whose names and cells are quoted. False without memory. */
static bool consider_line(listing *self, byte_buffer *line, size_t number) {
    spaces_for_no_breaks(line);
    char *text = line->bytes, *quoted = strstr(text, " \"");
    text[strcspn(text, "\r\n")] = '\0';
    size_t mark = spaces_hash_length(text);
    if (!self->count) {
        if (mark && strpbrk(text, ",;|"))
            return true;
        memset(text, ' ', mark);
        self->is_marked = mark;
        self->has_quoted_end = quoted;
    } else if (spaces_is_rule(text)) {
        if (self->count == 1 && strchr(text + strspn(text, " "), ' '))
            return (self->dashes = arena_text(&self->memory, text));
        return true;
    } else if (mark || (quoted && !self->has_quoted_end)) {
        return true;
    }
    if (quoted)
        *quoted = '\0';
    char first = text[strspn(text, " ")];
    return !first || first == '"' || strchr(text, '\t') || add_line(self, text, number);
}

static bool read_lines(listing *self, survey_start start) {
    const byte_buffer *sample = start.sample;
    byte_buffer line = {0};
    bool is_read = true;
    for (size_t at = start.at, number = start.line, end; is_read && at < sample->length; at = end, number++) {
        end = next_line_start(sample, at);
        if ((end == sample->length && end >= SURVEY_SAMPLE_BYTES) ||
            (self->count + 1) * (self->width > end - at ? self->width : end - at) > MOST_PLACES)
            break;
        line.length = 0;
        is_read = byte_buffer_add(&line, sample->bytes + at, end - at) && consider_line(self, &line, number);
        if (!self->count)
            break;
    }
    free(line.bytes);
    return is_read;
}

/* A footer, or a row that was typed in later, is no reason to misread the others. False if they are too few.
 */
static bool keep_lines_of_one_width(listing *self) {
    size_t kept = 0, all = self->count;
    for (size_t i = 0; i < all; i++)
        if (self->lines[i].width == self->lines[0].width)
            self->lines[kept++] = self->lines[i];
    self->count = kept;
    self->width = self->lines[0].width;
    return kept < all && kept > 2 && 2 * kept > all;
}

/* ---- The strips ---- */

static strip describe_strip(const listing *self, span places) {
    strip found = {.places = places, .is_flush_right = true, .is_constant = true};
    char text[DATE_TEXT_SIZE], previous[DATE_TEXT_SIZE] = "";
    for (size_t i = 0; i < self->count; i++) {
        span cell = trimmed(&self->lines[i], places);
        if (is_empty(cell))
            continue;
        found.is_named |= i == 0;
        found.filled += i > 0;
        found.is_flush_right &= cell.end == places.end;
        if (i == 0)
            continue;
        found.values += text_is_value(text_at(text, &self->lines[i], cell));
        found.is_constant &= !*previous || strcmp(text, previous) == 0;
        memcpy(previous, text, sizeof text);
    }
    text_at(text, self->lines, trimmed(self->lines, places));
    found.repeats_name = found.is_constant && found.filled && !found.values && strcmp(text, previous) == 0;
    return found;
}

static bool is_taken(const listing *self, size_t spot, size_t dashes) {
    for (size_t i = 0; i < self->count; i++)
        if (!is_blank(&self->lines[i], spot))
            return true;
    return spot < dashes && self->dashes[spot] != ' ';
}

/* strips[width] */
static size_t cut_strips(strip *strips, const listing *self) {
    size_t count = 0, dashes = self->dashes ? strlen(self->dashes) : 0;
    for (span places = {0}; places.start < self->width; places.start = places.end + 1) {
        for (places.end = places.start; is_taken(self, places.end, dashes);)
            places.end++;
        if (!is_empty(places))
            strips[count++] = describe_strip(self, places);
    }
    return count;
}

/* Whether the words on both sides of a space are numbers or dates. */
static bool parts_values(const text_line *line, size_t space) {
    span before = {space, space}, after = {space + 1, space + 1};
    while (before.start && !is_blank(line, before.start - 1))
        before.start--;
    while (!is_blank(line, after.end))
        after.end++;
    return holds_value(line, before) && holds_value(line, after);
}

static bool is_sparse_beside(const strip *sparse, const strip *other, size_t both) {
    return sparse->filled == both && both < other->filled && sparse->values < sparse->filled &&
           other->values < other->filled;
}

/* Two strips may be one column if single spaces part them, other than between numbers. They are one if those
 * lie within dates, before a unit that the name has, between words of which some labels have only one, or in
 * a table whose columns lie further apart. */
static void compare_neighbours(strip *left, const strip *right, const listing *self) {
    size_t both = 0, dates = 0, values = 0, before_dates = 0;
    bool has_both_names = left->is_named && right->is_named, has_unit = false;
    for (const text_line *line = self->lines; line < self->lines + self->count; line++) {
        span before = trimmed(line, left->places), after = trimmed(line, right->places);
        if (is_empty(before) || is_empty(after))
            continue;
        if (after.start > before.end + 1)
            return;
        size_t first = line->offsets[before.start], next = line->offsets[after.start];
        if (line == self->lines) {
            has_unit = strchr("([", line->text[next]);
            continue;
        }
        both++;
        dates += first + spaces_date_length(line->text + first) > next;
        values += parts_values(line, before.end);
        char text[DATE_TEXT_SIZE];
        before_dates += text_is_date(text_at(text, line, after));
    }
    bool is_too_narrow =
        self->has_wide_index || (self->has_wide_gaps && (left->is_constant || right->is_constant));
    bool is_date = both && dates == both;
    left->may_join = !self->dashes && (both ? is_date || values < both : has_both_names);
    left->joins =
        left->may_join &&
        (has_unit || (right->repeats_name && left->is_named && both == right->filled) ||
         (is_date && !has_both_names) || (is_too_narrow && has_both_names && both && !before_dates) ||
         (has_both_names && (is_sparse_beside(left, right, both) || is_sparse_beside(right, left, both))));
}

/* They differ from row to row, and are a count or stand before numbers: "5 mg" and "lot 5" are cells. */
static bool are_row_names(const listing *self, span places, const strip *next) {
    bool counts = true, differ = true;
    char text[DATE_TEXT_SIZE], previous[DATE_TEXT_SIZE] = "";
    double first = 0, number;
    for (size_t row = 1; row < self->count; row++) {
        text_at(text, &self->lines[row], trimmed(&self->lines[row], places));
        differ &= strcmp(text, previous) != 0;
        counts = counts && gpfit_number_parse(text, &number);
        first = counts && row == 1 ? number == 1 : first;
        counts = counts && number == first + (double)(row - 1);
        memcpy(previous, text, sizeof text);
    }
    return counts || (differ && self->count > 2 && next->values == next->filled);
}

/* A strip without a name or without cells belongs to the next if the table is flush right, and else to the
 * last. */
static void join_strips(strip *strips, size_t count, const listing *self) {
    bool is_right = true;
    for (size_t i = 0; i < count; i++) {
        is_right &= strips[i].is_flush_right || (i == 0 && !strips->is_named);
        if (i + 1 < count)
            compare_neighbours(&strips[i], &strips[i + 1], self);
    }
    bool is_named = false, is_filled = false;
    for (strip *first = strips, *last = strips; last < strips + count; last++) {
        is_named |= last->is_named;
        is_filled |= last->filled > 0;
        if (last->joins)
            continue;
        if (first == strips && !is_named && last->may_join)
            last->may_join = !are_row_names(self, (span){0, last->places.end}, last + 1);
        bool is_whole = is_named && is_filled;
        if (!is_whole && first > strips && first[-1].may_join && !(last->may_join && is_right)) {
            first[-1].joins = true;
        } else if (!is_whole && last->may_join) {
            last->joins = true;
            continue;
        }
        first = last + 1;
        is_named = is_filled = false;
    }
}

/* ---- The columns ---- */

/* No cell has a wide gap, or is a list of numbers. */
static bool is_one_cell(const text_line *line, span cell, bool is_name) {
    size_t spaces = 0, between_values = 0;
    for (size_t spot = cell.start; spot < cell.end; spot++) {
        if (!is_blank(line, spot))
            continue;
        if (is_blank(line, spot + 1))
            return false;
        spaces++;
        between_values += parts_values(line, spot);
    }
    char text[DATE_TEXT_SIZE];
    return is_name || !spaces || between_values < spaces || text_is_date(text_at(text, line, cell));
}

/* "2.5 mg" and "lot 7" are labels that people write, but "adam 0.33" is likelier two cells. So are "0.33
 * adam" and "0.21 lion", which is why `unit` keeps what followed a number in the rows before. */
static bool is_odd_label(const text_line *line, span cell, uint64_t *unit) {
    char text[DATE_TEXT_SIZE];
    if (text_is_date(text_at(text, line, cell)))
        return false;
    const char *after = text + strspn(text, "0123456789.,-");
    if (after > text && *after == ' ') {
        uint64_t before = *unit;
        *unit = text_hash(0, after);
        if (before && before != *unit)
            return true;
    }
    bool follows_value = false;
    for (char *rest = text, *word; (word = strsep(&rest, " "));) {
        bool is_value = text_is_value(word);
        if (is_value && word != text && (follows_value || word[strspn(word, "0123456789")]))
            return true;
        follows_value = is_value;
    }
    return false;
}

typedef struct {
    bool is_sound, has_odd_cells, is_empty;
    bool is_flush_left, is_flush_right; /* its name and all its cells */
} column_shape;

static column_shape shape_column(const listing *self, span places, bool is_first) {
    span name = trimmed(self->lines, places);
    bool is_sound = is_one_cell(self->lines, name, true) && (is_first || !is_empty(name));
    bool is_left = true, is_right = true, are_values = true, has_odd_cells = false;
    span first = {0};
    uint64_t unit = 0;
    for (const text_line *line = self->lines + 1; is_sound && line < self->lines + self->count; line++) {
        span cell = trimmed(line, places);
        is_sound = is_one_cell(line, cell, false) && line->width + 1 >= places.start;
        has_odd_cells |= is_odd_label(line, cell, &unit);
        first = is_empty(first) ? cell : first;
        is_left &= is_empty(cell) || cell.start == first.start;
        is_right &= is_empty(cell) || cell.end == first.end;
        are_values &= is_empty(cell) || holds_value(line, cell); /* which may line up at their points */
    }
    return (column_shape){is_sound && (is_left || is_right || are_values || self->dashes), has_odd_cells,
                          is_empty(first),
                          is_left && (is_empty(name) || is_empty(first) || name.start == first.start),
                          is_right && (is_empty(name) || is_empty(first) || name.end == first.end)};
}

static size_t count_spaces(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += *text == ' ';
    return count;
}

/* A CSV writer that splits by spaces doubles them at empty cells, but puts as many in every line. */
static bool is_padded(const listing *self) {
    const char *names = self->lines->text + (self->is_marked ? strspn(self->lines->text, " ") : 0);
    bool has_padding = strstr(names, "  "), is_uneven = has_padding;
    size_t in_header = count_spaces(names);
    for (const text_line *line = self->lines + 1; line < self->lines + self->count; line++) {
        has_padding |= strstr(line->text, "  ") || (*line->text == ' ') != (*self->lines[1].text == ' ');
        is_uneven |= count_spaces(line->text) != in_header;
    }
    return has_padding && is_uneven;
}

static bool has_one_width(const listing *self) {
    for (size_t i = 1; i < self->count; i++)
        if (self->lines[i].width != self->lines[0].width)
            return false;
    return true;
}

static size_t find_index_name(const listing *self, const table_ruler *ruler) {
    if (self->count < 3 || !ruler->count || self->lines[1].number != self->lines[0].number + 1)
        return 0;
    span all = {0, self->width}, name = trimmed(&self->lines[1], all);
    return trimmed(self->lines, all).start > ruler->cuts[0] && name.end <= ruler->cuts[0] &&
                   !holds_value(&self->lines[1], name)
               ? self->lines[1].number
               : 0;
}

/* Fills in the ruler, which has room for a cut after each strip. False unless the columns are sound. */
static bool rule_columns(alignment *found, const listing *self, const strip *strips, size_t count) {
    table_ruler *ruler = found->ruler;
    *ruler = (table_ruler){.counts_width = self->counts_width, .has_quoted_end = self->has_quoted_end};
    bool are_flush = true, are_right = true, are_apart = true, is_odd = self->is_marked;
    for (const strip *first = strips, *last = strips; last < strips + count; last++) {
        if (last->joins)
            continue;
        column_shape shape =
            shape_column(self, (span){first->places.start, last->places.end}, first == strips);
        if (!shape.is_sound)
            return false;
        are_flush &= shape.is_flush_left || shape.is_flush_right;
        is_odd |= shape.has_odd_cells || shape.is_empty;
        are_right &= shape.is_flush_right;
        first = last + 1;
        if (first == strips + count)
            break;
        are_apart &= first->places.start > last->places.end + 1;
        /* Later rows may have wider cells, which grow away from the flush side. */
        ruler->cuts[ruler->count++] = shape.is_flush_right ? last->places.end : first->places.start - 1;
    }
    bool is_block = has_one_width(self), has_padding = is_padded(self);
    bool is_aligned = (are_right && is_block && (ruler->count || has_padding)) ||
                      (ruler->count && has_padding && (are_flush || is_block || are_apart || self->dashes));
    /* Cells of steady widths may end where a name does by chance, but hardly in many columns. */
    bool is_wide = ruler->count > 2 && are_right && self->count > 2 && !self->is_marked;
    is_odd |= !are_right && !are_apart && self->count < 3;
    found->is_certain = is_aligned && has_padding && (is_wide || !is_odd);
    found->is_likely = is_aligned && !self->is_marked && (has_padding || !is_odd);
    found->index_name_line = find_index_name(self, ruler);
    return is_aligned;
}

static bool differ_in_spaces_alone(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* False without memory. */
static bool compare_rival(alignment *found, const listing *self, table_split rival, bool has_row_names) {
    table_split splits[2] = {rival, {.separator = ' ', .spaces = SPACES_TWO, .ruler = found->ruler}};
    byte_buffer cells[2] = {0};
    bool is_compared = found->agrees = true;
    for (size_t i = 0; is_compared && found->agrees && i < self->count; i++) {
        for (size_t k = 0; is_compared && k < 2; k++) {
            cells[k].length = 0;
            is_compared = byte_buffer_add(&cells[k], self->lines[i].text, strlen(self->lines[i].text));
            if (is_compared)
                spaces_to_separators(&cells[k], splits[k], '\t', &(bool){false});
        }
        if (!is_compared)
            break;
        const char *ruled = cells[1].bytes + strspn(cells[1].bytes, " ");
        bool lacks_cell = i == 0 && has_row_names;
        found->agrees =
            (!lacks_cell || *ruled == '\t') && differ_in_spaces_alone(cells[0].bytes, ruled + lacks_cell);
    }
    free(cells[0].bytes);
    free(cells[1].bytes);
    return is_compared;
}

/* False without memory. */
static bool align(alignment *found, listing *self, table_split rival, bool has_row_names) {
    strip *strips = arena_allocate(&self->memory, self->width, sizeof *strips);
    if (!strips || !(found->ruler = malloc(table_ruler_size(self->width))))
        return false;
    do {
        size_t count = cut_strips(strips, self);
        self->has_wide_index =
            count > 1 && !strips->is_named && strips[1].places.start > strips->places.end + 1;
        self->has_wide_gaps = rival.spaces == SPACES_TWO;
        join_strips(strips, count, self);
        if (rule_columns(found, self, strips, count))
            return compare_rival(found, self, rival, has_row_names);
    } while (keep_lines_of_one_width(self));
    free(found->ruler);
    *found = (alignment){0};
    return true;
}

gpfit_status alignment_find(alignment *found, survey_start start, table_split rival, bool has_row_names,
                            gpfit_error *error) {
    *found = (alignment){0};
    int ways = text_is_ascii(start.sample->bytes + start.at) ? 1 : 2;
    bool has_memory = true;
    for (int way = 0; has_memory && !found->ruler && way < ways; way++) {
        listing lines = {.counts_width = way};
        has_memory =
            read_lines(&lines, start) && (lines.count < 2 || align(found, &lines, rival, has_row_names));
        arena_free(&lines.memory);
    }
    if (has_memory)
        return GPFIT_OK;
    free(found->ruler);
    *found = (alignment){0};
    return fail_no_memory(error);
}
