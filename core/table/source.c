#include "core/table/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 1 << 15, MOST_GROWTH = 12 /* bytes of UTF-8 from one byte of any encoding */ };

gpfit_status text_source_open(text_source *source, FILE *stream, const char *name, const char *encoding,
                              gpfit_error *error) {
    *source = (text_source){.stream = stream, .name = name, .encoding = encoding};
    return *encoding ? format_open_converter(&source->converter, encoding, true, error) : GPFIT_OK;
}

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
        return fail_at(error, (place){.file = source->name}, "byte %zu is not %s, which data.encoding names",
                       source->bytes_converted + 1, source->encoding);
    return GPFIT_OK;
}

gpfit_status text_source_fill(text_source *source, size_t length, gpfit_error *error) {
    byte_buffer *buffer = source->converter ? &source->pending : &source->text;
    gpfit_status status = GPFIT_OK;
    while (!status && !source->has_ended && source->text.length < length) {
        if (!byte_buffer_reserve(buffer, BLOCK_BYTES))
            return fail_no_memory(error);
        size_t count = fread(buffer->bytes + buffer->length, 1, BLOCK_BYTES, source->stream);
        if (ferror(source->stream))
            return fail_at(error, (place){.file = source->name}, "cannot read it: %s", strerror(errno));
        buffer->length += count;
        buffer->bytes[buffer->length] = '\0';
        source->has_ended = count < BLOCK_BYTES;
        if (source->converter)
            status = convert_pending(source, error);
    }
    return status;
}

void text_source_close(text_source *source) {
    if (source->converter)
        iconv_close(source->converter);
    free(source->pending.bytes);
    free(source->text.bytes);
}
