#include "core/table/spaces.h"

#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#include "core/table/date.h"

enum { MOST_DATE_WORDS = 5 }; /* as in 1 Mar 2024 2:30 PM */

size_t spaces_date_length(const char *text) {
    size_t longest = 0, length = strcspn(text, " \t\r\n");
    for (int words = 2; words <= MOST_DATE_WORDS && text[length] == ' '; words++) {
        const char *word = text + length + 1;
        size_t letters = strcspn(word, " \t\r\n");
        length += 1 + letters;
        bool is_negative_number = *word == '-' && !memchr(word, ':', letters); /* and no time zone */
        if (!letters || is_negative_number || length >= DATE_TEXT_SIZE)
            break;
        char joined[DATE_TEXT_SIZE] = {0};
        memcpy(joined, text, length);
        longest = text_is_date(joined) ? length : longest;
    }
    return longest;
}

static bool is_word(const char *text, size_t length) {
    char alone[DATE_TEXT_SIZE] = {0};
    return length && (length >= sizeof alone || !text_is_value(memcpy(alone, text, length)));
}

bool spaces_is_rule(const char *line) {
    return strchr("\r\n", line[strspn(line, "-= \t")]) && (strstr(line, "---") || strstr(line, "==="));
}

size_t spaces_hash_length(const char *line) {
    size_t indent = strspn(line, " "), marks = strspn(line + indent, "#");
    return marks && strchr(" \r\n", line[indent + marks]) ? indent + marks : 0;
}

size_t character_at(const char *text, bool counts_width, size_t *places) {
    ucs4_t character;
    int length = u8_strmbtouc(&character, (const uint8_t *)text);
    int width = counts_width && length > 1 ? uc_width(character, "UTF-8") : 1;
    *places = width < 0 ? 1 : (size_t)width;
    return length < 1 ? 1 : (size_t)length;
}

void spaces_for_no_breaks(byte_buffer *line) {
    if (strpbrk(line->bytes + strspn(line->bytes, " "), " \t"))
        return;
    char *to = line->bytes;
    for (const char *from = to; from < line->bytes + line->length; from++) {
        bool is_no_break = strncmp(from, "\u00a0", 2) == 0;
        from += is_no_break;
        *to++ = (char)(is_no_break ? ' ' : *from);
    }
    *to = '\0';
    line->length = to - line->bytes;
}

void spaces_for_marks(char *line) {
    bool in_quotes = false;
    for (int depth = 0; *line; line++) {
        in_quotes ^= *line == '"';
        depth += (strchr("([{", *line) != NULL) - (depth > 0 && strchr(")]}", *line));
        if (!depth && !in_quotes && strchr(",;|", *line))
            *line = '\t';
    }
}

static void split_by_rule(byte_buffer *line, space_rule rule, char separator, bool *in_quotes) {
    const char *from = line->bytes, *end = from + line->length;
    char *to = line->bytes, *cell = to;
    bool is_quoted_cell = *in_quotes;
    if (!*in_quotes && rule != SPACES_EACH)
        from += strspn(from, spaces_is_rule(from) ? "-= \t" : " \t");
    for (const char *date_end = from; from < end;) {
        if ((rule == SPACES_BUT_DATES || rule == SPACES_BUT_WORDS) && to == cell && !*in_quotes)
            date_end = from + spaces_date_length(from);
        size_t blanks = *in_quotes || from < date_end ? 0 : strspn(from, " \t");
        bool is_inner = blanks == 1 && *from == ' ' && !is_quoted_cell && from[1] != '"' &&
                        (rule == SPACES_TWO || (rule == SPACES_BUT_WORDS && is_word(cell, to - cell) &&
                                                is_word(from + 1, strcspn(from + 1, " \t\r\n"))));
        if (blanks && !is_inner) {
            from += rule == SPACES_EACH ? 1 : blanks;
            if (rule == SPACES_EACH || (from < end && *from != '\r' && *from != '\n'))
                *to++ = separator;
            cell = to;
            is_quoted_cell = false;
            continue;
        }
        is_quoted_cell |= to == cell && *from == '"';
        *in_quotes ^= is_quoted_cell && *from == '"';
        *to++ = *from++;
    }
    *to = '\0';
    line->length = to - line->bytes;
}

/* Puts the separator, unless that is 0, at each cut. False unless the line has spaces at all of them, and no
 * wide gap elsewhere between its words. */
static bool cut_line(char *line, const char *end, const table_ruler *ruler, char separator) {
    size_t spot = 0, cut = 0, gap = 0;
    bool is_in_cell = false;
    for (size_t places, length; line < end; line += length, spot += places) {
        length = character_at(line, ruler->counts_width, &places);
        bool is_space = *line == ' ', is_cut = cut < ruler->count && spot + places > ruler->cuts[cut];
        if (!is_space && (is_cut || *line == '\t' || (is_in_cell ? gap > 1 : *line == '"')))
            return false;
        is_in_cell = !is_cut && (is_in_cell || !is_space);
        gap = is_space ? gap + 1 : 0;
        cut += is_cut;
        if (is_cut && separator)
            *line = separator;
    }
    return cut == ruler->count;
}

static bool split_by_ruler(byte_buffer *line, const table_ruler *ruler, char separator, bool *in_quotes) {
    char *quoted = ruler->has_quoted_end ? strstr(line->bytes, " \"") : NULL;
    char *end = quoted ? quoted : line->bytes + strcspn(line->bytes, "\r\n");
    if (spaces_is_rule(line->bytes) || !cut_line(line->bytes, end, ruler, 0))
        return false;
    cut_line(line->bytes, end, ruler, separator);
    if (quoted) {
        *quoted++ = separator;
        size_t before = quoted - line->bytes;
        byte_buffer rest = {.bytes = quoted, .length = line->length - before};
        split_by_rule(&rest, SPACES_TWO, separator, in_quotes);
        line->length = before + rest.length;
    }
    return true;
}

void spaces_to_separators(byte_buffer *line, table_split split, char separator, bool *in_quotes) {
    if (!split.ruler || *in_quotes || !split_by_ruler(line, split.ruler, separator, in_quotes))
        split_by_rule(line, split.spaces, separator, in_quotes);
}
