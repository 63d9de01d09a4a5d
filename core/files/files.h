/* Replacing a file so that readers, and a crash or a full disk, see the old one or the new one whole.
 * gpfit_write_file, in gpfit/model.h, does the same for bytes in memory. */
#ifndef GPFIT_CORE_FILES_H
#define GPFIT_CORE_FILES_H

#include <jansson.h>
#include <stdio.h>

#include "gpfit/base.h"

typedef struct {
    FILE *stream; /* write here; errors are noticed by file_commit */
    char *path, *temporary;
} file_writer;

/* Opens a temporary file beside `path`, or beside the file that it links to. A device or a pipe is
 * written directly. On success, end with file_commit or file_abandon. */
gpfit_status file_begin(file_writer *writer, const char *path, gpfit_error *error);
gpfit_status file_commit(file_writer *writer, gpfit_error *error);
void file_abandon(file_writer *writer);

gpfit_status file_write_json(const char *path, const json_t *document, gpfit_error *error);

/* The caller releases *document. A file that is missing or damaged is bad input, with its place. */
gpfit_status file_read_json(json_t **document, const char *path, gpfit_error *error);

/* Accepts a stored document of this `format`, with a version from 1 to `newest`. `what` is "a saved
 * optimizer". */
gpfit_status file_check_format(const json_t *document, const char *format, int newest, const char *what,
                               const char *name, gpfit_error *error);

/* Reports why Jansson could not read the text called `name`. */
gpfit_status file_fail_json(const json_error_t *complaint, const char *name, gpfit_error *error);

#endif
