/* A stream's bytes, through zlib if it is a gzip file. zlib's own gzread takes no FILE. */
#ifndef GPFIT_CORE_GZIP_H
#define GPFIT_CORE_GZIP_H

#include <zlib.h>

#include "core/table/cells.h"

/* All zeros but for the stream, at first. It may not be moved after that. */
typedef struct {
    FILE *stream;
    byte_buffer packed;
    z_stream inflater;
    bool has_begun, is_gzip;
    bool is_between_members; /* a file may be several that were joined */
} gzip_reader;

/* Adds the next block to `bytes`. Only the last is short. */
gpfit_status gzip_read_block(gzip_reader *reader, const char *name, byte_buffer *bytes, bool *has_ended,
                             gpfit_error *error);
void gzip_close(gzip_reader *reader);

/* Replaces the bytes by a gzip file of them. */
gpfit_status gzip_compress(byte_buffer *bytes, gpfit_error *error);

#endif
