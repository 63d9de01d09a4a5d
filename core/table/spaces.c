#include "core/table/spaces.h"

#include <string.h>

#include "core/table/date.h"
#include "core/table/number.h"

static bool is_date_before_clock(const char *cell, size_t length, const char *next) {
    char text[DATE_TEXT_SIZE];
    date parsed;
    if (!is_digit(next[0]) || next[1 + is_digit(next[1])] != ':' || length >= sizeof text)
        return false;
    snprintf(text, sizeof text, "%.*s %s", (int)length, cell, "0:00");
    return date_read(&parsed, text, GPFIT_DATES_DMY) || date_read(&parsed, text, GPFIT_DATES_MDY);
}

static bool is_rule(const char *line) {
    return strchr("\r\n", line[strspn(line, "-= \t")]) && (strstr(line, "---") || strstr(line, "==="));
}

void spaces_to_tabs(byte_buffer *line, space_rule rule, bool *in_quotes) {
    const char *from = line->bytes, *end = from + line->length;
    char *to = line->bytes, *cell = to;
    bool is_quoted_cell = *in_quotes;
    if (!*in_quotes)
        from += strspn(from, is_rule(from) ? "-= \t" : " \t");
    while (from < end) {
        size_t blanks = *in_quotes ? 0 : strspn(from, " \t");
        bool is_inner = blanks == 1 && *from == ' ' && !is_quoted_cell && from[1] != '"' &&
                        (rule == SPACES_TWO ||
                         (rule == SPACES_BUT_TIMES && is_date_before_clock(cell, to - cell, from + 1)));
        if (blanks && !is_inner) {
            from += blanks;
            if (from < end && *from != '\r' && *from != '\n')
                *to++ = '\t';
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
