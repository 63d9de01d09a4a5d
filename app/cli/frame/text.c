/* Allocating and laying out text. */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <uniwidth.h>

#include "app/cli/frame/internal.h"

void *cli_allocate(size_t count, size_t size) {
    return cli_checked(calloc(count ? count : 1, size));
}

char *cli_format(const char *format, ...) {
    char *text;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    return cli_checked(length < 0 ? NULL : text);
}

void cli_text_open(cli_text *text) {
    text->stream = cli_checked(open_memstream(&text->text, &text->length));
}

char *cli_text_close(cli_text *text) {
    bool failed = ferror(text->stream);
    failed |= fclose(text->stream) != 0;
    return cli_checked(failed ? NULL : text->text);
}

cli_figure cli_round(double value, int digits) {
    cli_figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*g", digits, value);
    if (strstr(figure.text, "e+") && fabs(value) < 1e10)
        snprintf(figure.text, sizeof figure.text, "%.0f", strtod(figure.text, NULL));
    return figure;
}

int cli_text_width(const char *text) {
    return u8_strwidth((const uint8_t *)text, "UTF-8");
}

void cli_print_padded(const char *text, int width) {
    int padding = width - cli_text_width(text);
    printf("%s%*s", text, padding > 0 ? padding : 0, "");
}

void cli_print_lines(FILE *stream, const char *before, const char *lines, const char *after) {
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        fprintf(stream, "%s%.*s%s", before, (int)length, lines, after);
        lines += length + (lines[length] == '\n');
    }
}
