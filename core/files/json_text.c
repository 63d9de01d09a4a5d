/* JSON whose numbers have no more digits than they need. Jansson prints 17 of each. */
#include "core/files/json_text.h"

#include <stdlib.h>
#include <string.h>

#include "gpfit/model.h"
#include "gpfit/table.h"

static size_t string_length(const char *quoted) {
    size_t length = 1;
    while (quoted[length] && quoted[length] != '"')
        length += 1 + (quoted[length] == '\\' && quoted[length + 1]);
    return length + (quoted[length] == '"');
}

/* A real number keeps a point or an exponent, so that no reader takes it for an integer. */
static bool shorten_real(char shorter[GPFIT_NUMBER_SIZE], const char *number, size_t length) {
    double value;
    if (length >= GPFIT_NUMBER_SIZE)
        return false;
    memcpy(shorter, number, length);
    shorter[length] = '\0';
    return strpbrk(shorter, ".eE") && gpfit_number_parse(shorter, &value) &&
           strpbrk(gpfit_number_format(shorter, value), ".e") && strlen(shorter) < length;
}

void gpfit_json_shorten_numbers(char *text) {
    char *to = text;
    while (*text) {
        char shorter[GPFIT_NUMBER_SIZE];
        size_t digits = strspn(text, "0123456789+-.eE");
        size_t length = *text == '"' ? string_length(text) : digits ? digits : 1;
        bool is_shortened = digits && shorten_real(shorter, text, length);
        size_t kept = is_shortened ? strlen(shorter) : length;
        memmove(to, is_shortened ? shorter : text, kept);
        to += kept;
        text += length;
    }
    *to = '\0';
}

char *json_text(const json_t *value, size_t flags) {
    size_t length = json_dumpb(value, NULL, 0, flags);
    char *text = length ? calloc(length + 1, 1) : NULL;
    if (text && json_dumpb(value, text, length, flags) == length) {
        gpfit_json_shorten_numbers(text);
        return text;
    }
    free(text);
    return NULL;
}

bool json_write(FILE *stream, const json_t *value, size_t flags) {
    char *text = json_text(value, flags);
    bool is_whole = text && fputs(text, stream) >= 0;
    free(text);
    return is_whole;
}
