#include "core/table/gzip.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 1 << 15, GZIP_WINDOW = 16 + MAX_WBITS /* 16 asks for gzip's wrapping */ };

static gpfit_status read_raw(FILE *stream, const char *name, byte_buffer *bytes, gpfit_error *error) {
    if (!byte_buffer_reserve(bytes, BLOCK_BYTES))
        return fail_no_memory(error);
    bytes->length += fread(bytes->bytes + bytes->length, 1, BLOCK_BYTES, stream);
    bytes->bytes[bytes->length] = '\0';
    if (ferror(stream))
        return fail_at(error, (place){.file = name}, "cannot read it: %s", strerror(errno));
    return GPFIT_OK;
}

static void offer_packed(gzip_reader *reader) {
    reader->inflater.next_in = (Bytef *)reader->packed.bytes;
    reader->inflater.avail_in = (uInt)reader->packed.length;
}

static gpfit_status read_inflated(gzip_reader *reader, const char *name, byte_buffer *bytes,
                                  gpfit_error *error) {
    z_stream *inflater = &reader->inflater;
    if (!byte_buffer_reserve(bytes, BLOCK_BYTES))
        return fail_no_memory(error);
    inflater->next_out = (Bytef *)bytes->bytes + bytes->length;
    inflater->avail_out = BLOCK_BYTES;
    while (inflater->avail_out) {
        if (!inflater->avail_in) {
            reader->packed.length = 0;
            gpfit_status status = read_raw(reader->stream, name, &reader->packed, error);
            if (status)
                return status;
            offer_packed(reader);
        }
        if (!inflater->avail_in && reader->is_between_members)
            break;
        if (reader->is_between_members &&
            !*inflater->next_in) { /* tapes and archives pad a file with zeros */
            inflater->next_in++;
            inflater->avail_in--;
            continue;
        }
        int outcome = inflate(inflater, Z_NO_FLUSH);
        reader->is_between_members = outcome == Z_STREAM_END;
        if (outcome == Z_STREAM_END)
            inflateReset(inflater);
        else if (outcome == Z_MEM_ERROR)
            return fail_no_memory(error);
        else if (outcome != Z_OK)
            return fail_at(error, (place){.file = name}, "this gzip file is damaged: %s",
                           inflater->msg ? inflater->msg : "it is cut short");
    }
    bytes->length += BLOCK_BYTES - inflater->avail_out;
    bytes->bytes[bytes->length] = '\0';
    return GPFIT_OK;
}

gpfit_status gzip_read_block(gzip_reader *reader, const char *name, byte_buffer *bytes, bool *has_ended,
                             gpfit_error *error) {
    size_t start = bytes->length;
    gpfit_status status = reader->is_gzip ? GPFIT_OK : read_raw(reader->stream, name, bytes, error);
    if (!status && !reader->has_begun && strncmp(bytes->bytes + start, "\x1f\x8b", 2) == 0) {
        if (!byte_buffer_add(&reader->packed, bytes->bytes + start, bytes->length - start) ||
            inflateInit2(&reader->inflater, GZIP_WINDOW) != Z_OK)
            return fail_no_memory(error);
        reader->is_gzip = true;
        bytes->length = start;
        offer_packed(reader);
    }
    reader->has_begun = true;
    if (reader->is_gzip)
        status = read_inflated(reader, name, bytes, error);
    *has_ended = bytes->length - start < BLOCK_BYTES;
    return status;
}

void gzip_close(gzip_reader *reader) {
    if (reader->is_gzip)
        inflateEnd(&reader->inflater);
    free(reader->packed.bytes);
}

gpfit_status gzip_compress(byte_buffer *bytes, gpfit_error *error) {
    enum { USUAL_MEMORY_LEVEL = 8 };
    if (bytes->length > INT_MAX)
        return fail_with(error, GPFIT_BAD_INPUT, "a gzip file of more than 2 GB of text cannot be changed");
    z_stream deflater = {.next_in = (Bytef *)bytes->bytes, .avail_in = (uInt)bytes->length};
    if (deflateInit2(&deflater, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, USUAL_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return fail_no_memory(error);
    byte_buffer packed = {0};
    deflater.avail_out = (uInt)deflateBound(&deflater, bytes->length);
    bool is_packed = byte_buffer_reserve(&packed, deflater.avail_out);
    deflater.next_out = (Bytef *)packed.bytes;
    is_packed = is_packed && deflate(&deflater, Z_FINISH) == Z_STREAM_END;
    packed.length = deflater.total_out;
    deflateEnd(&deflater);
    free(bytes->bytes);
    *bytes = packed;
    return is_packed ? GPFIT_OK : fail_no_memory(error);
}
