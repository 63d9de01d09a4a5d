#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistr.h>

void message_make_valid(char *text) {
    size_t length = strlen(text);
    for (const uint8_t *bad; (bad = u8_check((const uint8_t *)text, length));)
        text[bad - (const uint8_t *)text] = '?';
}

void error_set(gpfit_error *error, gpfit_status status, place where, const char *format, ...) {
    if (!error)
        return;
    char text[sizeof error->message] = ""; /* an argument may be the error's own earlier message */
    if (where.file && where.line && where.column)
        snprintf(text, sizeof text, "%s:%zu:%zu: ", where.file, where.line, where.column);
    else if (where.file && where.line)
        snprintf(text, sizeof text, "%s:%zu: ", where.file, where.line);
    else if (where.file)
        snprintf(text, sizeof text, "%s: ", where.file);
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, sizeof text - used, format, arguments);
    va_end(arguments);
    message_make_valid(text);
    memcpy(error->message, text, sizeof text);
    error->status = status;
}
