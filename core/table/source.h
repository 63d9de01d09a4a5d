/* A stream's text in UTF-8, a block at a time. */
#ifndef GPFIT_CORE_SOURCE_H
#define GPFIT_CORE_SOURCE_H

#include "core/table/cells.h"
#include "core/table/format.h"

typedef struct {
    FILE *stream;
    const char *name, *encoding;
    iconv_t converter;   /* NULL for UTF-8 */
    byte_buffer pending; /* read, but not yet converted */
    byte_buffer text;    /* the caller may empty this at any time */
    size_t bytes_converted;
    bool has_ended;
} text_source;

/* The stream and both names must outlive the source, which needs closing even after a failure. */
gpfit_status text_source_open(text_source *source, FILE *stream, const char *name, const char *encoding,
                              gpfit_error *error);

/* Reads on until `text` has that many bytes, or the stream ends. */
gpfit_status text_source_fill(text_source *source, size_t length, gpfit_error *error);
void text_source_close(text_source *source);

#endif
