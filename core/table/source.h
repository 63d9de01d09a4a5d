/* A stream's text in UTF-8, a block at a time: inflated if it is gzip, and then converted. */
#ifndef GPFIT_CORE_SOURCE_H
#define GPFIT_CORE_SOURCE_H

#include "core/table/format.h"
#include "core/table/gzip.h"

typedef struct {
    gzip_reader file;
    const char *name;
    const char *encoding; /* the one given, until a UTF-16 byte-order mark states another */
    iconv_t converter;    /* NULL for UTF-8 */
    byte_buffer pending;  /* read, but not yet converted */
    byte_buffer text;     /* the caller may empty this at any time */
    size_t bytes_converted;
    bool has_mark, has_ended;
} text_source;

/* Reads the first block. The stream and both names must outlive the source, which may not be moved, and
 * needs closing even after a failure. */
gpfit_status text_source_open(text_source *source, FILE *stream, const char *name, const char *encoding,
                              gpfit_error *error);

/* Reads on until `text` has that many bytes, or the stream ends. */
gpfit_status text_source_fill(text_source *source, size_t length, gpfit_error *error);
void text_source_close(text_source *source);

#endif
