#include "core/table/spaces.h"

#include <string.h>

#include "core/table/date.h"

enum { MOST_DATE_WORDS = 5 }; /* as in 1 Mar 2024 2:30 PM */

/* The length of the longest date of several words that begins the text, or 0. */
static size_t spaced_date_length(const char *text) {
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

static bool is_rule(const char *line) {
    return strchr("\r\n", line[strspn(line, "-= \t")]) && (strstr(line, "---") || strstr(line, "==="));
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

void spaces_to_separators(byte_buffer *line, space_rule rule, char separator, bool *in_quotes) {
    const char *from = line->bytes, *end = from + line->length;
    char *to = line->bytes, *cell = to;
    bool is_quoted_cell = *in_quotes;
    if (!*in_quotes && rule != SPACES_EACH)
        from += strspn(from, is_rule(from) ? "-= \t" : " \t");
    for (const char *date_end = from; from < end;) {
        if ((rule == SPACES_BUT_DATES || rule == SPACES_BUT_WORDS) && to == cell && !*in_quotes)
            date_end = from + spaced_date_length(from);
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
