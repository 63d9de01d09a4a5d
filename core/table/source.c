#include "core/table/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/table/foreign.h"

enum { MOST_GROWTH = 12 }; /* bytes of UTF-8 from one byte of any encoding */

static gpfit_status convert_pending(text_source *source, gpfit_error *error) {
    byte_buffer *pending = &source->pending, *text = &source->text;
    size_t left = pending->length, room = MOST_GROWTH * left;
    if (!byte_buffer_reserve(text, room))
        return fail_no_memory(error);
    char *from = pending->bytes, *to = text->bytes + text->length;
    bool is_invalid = iconv(source->converter, &from, &left, &to, &room) == (size_t)-1 &&
                      (errno != EINVAL || source->has_ended);
    text->length = to - text->bytes;
    *to = '\0';
    source->bytes_converted += pending->length - left;
    memmove(pending->bytes, from, left);
    pending->length = left;
    if (is_invalid)
        return fail_at(error, (place){.file = source->name}, "byte %zu is not %s, which %s names",
                       source->bytes_converted + 1, source->encoding,
                       source->has_mark ? "the file's byte-order mark" : "data.encoding");
    return GPFIT_OK;
}

/* These names keep the mark as a character, so a file that is written back keeps its byte order. */
static const char *marked_encoding(const byte_buffer *start) {
    if (start->length >= 4 && memcmp(start->bytes, "\xff\xfe\0\0", 4) == 0)
        return NULL; /* UTF-32 */
    if (strncmp(start->bytes, "\xff\xfe", 2) == 0)
        return "UTF-16LE";
    return strncmp(start->bytes, "\xfe\xff", 2) == 0 ? "UTF-16BE" : NULL;
}

gpfit_status text_source_open(text_source *source, FILE *stream, const char *name, const char *encoding,
                              gpfit_error *error) {
    *source = (text_source){.file = {.stream = stream}, .name = name, .encoding = encoding};
    gpfit_status status = gzip_read_block(&source->file, name, &source->pending, &source->has_ended, error);
    if (status || (status = foreign_refuse(&source->pending, name, error)))
        return status;
    const char *marked = marked_encoding(&source->pending);
    source->has_mark = marked;
    source->encoding = marked ? marked : encoding;
    if (!*source->encoding) {
        source->text = source->pending;
        source->pending = (byte_buffer){0};
        return GPFIT_OK;
    }
    status = format_open_converter(&source->converter, source->encoding, true, error);
    return status ? status : convert_pending(source, error);
}

gpfit_status text_source_fill(text_source *source, size_t length, gpfit_error *error) {
    byte_buffer *buffer = source->converter ? &source->pending : &source->text;
    gpfit_status status = GPFIT_OK;
    while (!status && !source->has_ended && source->text.length < length) {
        size_t capacity = source->text.capacity;
        status = gzip_read_block(&source->file, source->name, buffer, &source->has_ended, error);
        if (!status && source->converter)
            status = convert_pending(source, error);
        if (!status && source->text.capacity > capacity)
            status = table_check_memory((double)source->text.capacity, error);
    }
    return status;
}

void text_source_close(text_source *source) {
    if (source->converter)
        iconv_close(source->converter);
    gzip_close(&source->file);
    free(source->pending.bytes);
    free(source->text.bytes);
}
