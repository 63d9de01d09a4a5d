#include "kernels/failure.h"

#include <stdarg.h>
#include <stdio.h>

void failure_describe(failure *cause, failure_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause->message, sizeof cause->message, format, arguments);
    va_end(arguments);
    cause->kind = kind;
}
