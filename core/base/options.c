#include "core/base/options.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/error.h"

static void copy_shared_fields(void *destination, const void *source, size_t size, size_t other_size) {
    size_t shared = size < other_size ? size : other_size, lead = sizeof(size_t);
    if (shared > lead)
        memcpy((char *)destination + lead, (const char *)source + lead, shared - lead);
}

void sized_struct_read(void *destination, size_t size, const void *source) {
    memset(destination, 0, size);
    *(size_t *)destination = size;
    if (source)
        copy_shared_fields(destination, source, size, *(const size_t *)source);
}

void sized_struct_write(void *destination, const void *source, size_t size) {
    copy_shared_fields(destination, source, size, *(const size_t *)destination);
}

gpfit_options options_read(const gpfit_options *given) {
    gpfit_options options;
    sized_struct_read(&options, sizeof options, given);
    return options;
}

void options_note(const gpfit_options *options, const char *format, ...) {
    if (!options || !options->note)
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    message_make_valid(text);
    options->note(text, options->context);
}
