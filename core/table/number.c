#include "core/table/number.h"

#include <string.h>

/* The length of the mark at `text`, if exactly three digits follow it; otherwise 0. */
static size_t group_mark_length(const char *text, char decimal) {
    size_t length = 0;
    if (*text == (decimal == '.' ? ',' : '.') || *text == ' ' || *text == '\'')
        length = 1;
    else if (strncmp(text, "\u00a0", 2) == 0)
        length = 2;
    else if (strncmp(text, "\u202f", 3) == 0 || strncmp(text, "\u2019", 3) == 0)
        length = 3;
    return length && count_digits(text + length) == 3 ? length : 0;
}

static void copy_part(char **to, const char **from, size_t length) {
    memcpy(*to, *from, length);
    *to += length;
    *from += length;
}

bool number_read(number_reading *reading, const char *text, char decimal) {
    char plain[400], *end = plain; /* room for the largest double written out in full */
    *reading = (number_reading){0};
    if (strlen(text) + sizeof "e-2" > sizeof plain)
        return false;
    if (strncmp(text, "\u2212", 3) == 0) {
        *end++ = '-';
        text += 3;
    } else if (*text == '+' || *text == '-') {
        *end++ = *text++;
    }
    size_t whole = count_digits(text), fraction = 0, mark;
    bool may_group = whole >= 1 && whole <= 3 && *text != '0';
    copy_part(&end, &text, whole);
    while (may_group && (mark = group_mark_length(text, decimal))) {
        reading->is_grouped |= *text == '.' || *text == ',';
        text += mark;
        copy_part(&end, &text, 3);
    }
    if (*text == decimal) {
        reading->has_decimal_mark = true;
        *end++ = '.';
        fraction = count_digits(++text);
        copy_part(&end, &text, fraction);
    }
    if (whole + fraction == 0)
        return false;
    bool is_percent = strcmp(text, "%") == 0 || strcmp(text, " %") == 0;
    size_t exponent = reading->is_grouped ? 0 : exponent_length(text);
    if (!is_percent && text[exponent])
        return false;
    const char *suffix = is_percent ? "e-2" : text;
    copy_part(&end, &suffix, strlen(suffix) + 1);
    reading->value = plain_value(plain);
    return true;
}

bool number_is_readable(const char *text) {
    number_reading reading;
    return number_read(&reading, text, '.') || number_read(&reading, text, ',');
}
