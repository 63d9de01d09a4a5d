#include "core/files/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/files/json_text.h"
#include "gpfit/model.h"

enum { MOST_LINKS = 40 }; /* as Linux allows */

static gpfit_status fail_to_write(file_writer *writer, const char *path, gpfit_error *error) {
    gpfit_status status = errno == ENOMEM ? GPFIT_NO_MEMORY : GPFIT_FAILED;
    error_set(error, status, (place){0}, "cannot write %s: %m", path);
    file_abandon(writer);
    return status;
}

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Unlike realpath, this can end at a file that does not exist. NULL sets errno. */
static char *follow_links(const char *path) {
    char *followed = strdup(path), link[PATH_MAX];
    ssize_t length;
    for (int links = 0; followed && (length = readlink(followed, link, sizeof link)) > 0; links++) {
        char *next = NULL;
        int kept = *link == '/' ? 0 : folder_length(followed);
        errno = ELOOP;
        if (links < MOST_LINKS && asprintf(&next, "%.*s%.*s", kept, followed, (int)length, link) < 0)
            next = NULL;
        free(followed);
        followed = next;
    }
    return followed;
}

gpfit_status gpfit_follow_links(const char *path, char **target, gpfit_error *error) {
    if ((*target = follow_links(path)))
        return GPFIT_OK;
    return errno == ENOMEM ? fail_no_memory(error)
                           : fail_with(error, GPFIT_BAD_INPUT, "cannot write %s: %m", path);
}

/* Unlike mkstemp, this lets the umask decide who may read a new file. */
static int create_temporary(file_writer *writer) {
    for (unsigned attempt = 0;; attempt++) {
        char *name;
        if (asprintf(&name, "%.*s.gpfit-%d-%u.tmp", folder_length(writer->path), writer->path, getpid(),
                     attempt) < 0)
            return -1;
        int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0) {
            writer->temporary = name;
            return descriptor;
        }
        free(name);
        if (errno != EEXIST)
            return -1;
    }
}

gpfit_status file_begin(file_writer *writer, const char *path, gpfit_error *error) {
    *writer = (file_writer){0};
    struct stat old;
    bool exists = stat(path, &old) == 0, replace = !exists || S_ISREG(old.st_mode);
    writer->path = replace ? follow_links(path) : strdup(path);
    if (!writer->path)
        return fail_to_write(writer, path, error);
    int descriptor = replace ? create_temporary(writer) : open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_to_write(writer, path, error);
    if (exists && replace)
        fchmod(descriptor, old.st_mode & 0777); /* some file systems have no modes to keep */
    writer->stream = fdopen(descriptor, "w");
    if (writer->stream)
        return GPFIT_OK;
    close(descriptor);
    return fail_to_write(writer, path, error);
}

gpfit_status file_commit(file_writer *writer, gpfit_error *error) {
    FILE *stream = writer->stream;
    if (fflush(stream) != 0 || ferror(stream) || (writer->temporary && fsync(fileno(stream)) != 0))
        return fail_to_write(writer, writer->path, error);
    writer->stream = NULL;
    if (fclose(stream) != 0 || (writer->temporary && rename(writer->temporary, writer->path) != 0))
        return fail_to_write(writer, writer->path, error);
    free(writer->temporary);
    free(writer->path);
    *writer = (file_writer){0};
    return GPFIT_OK;
}

void file_abandon(file_writer *writer) {
    if (writer->stream)
        fclose(writer->stream);
    if (writer->temporary)
        unlink(writer->temporary);
    free(writer->temporary);
    free(writer->path);
    *writer = (file_writer){0};
}

gpfit_status gpfit_write_file(const char *path, const void *bytes, size_t length, gpfit_error *error) {
    file_writer writer;
    gpfit_status status = file_begin(&writer, path, error);
    if (status)
        return status;
    fwrite(bytes, 1, length, writer.stream);
    return file_commit(&writer, error);
}

gpfit_status file_write_json(const char *path, const json_t *document, gpfit_error *error) {
    file_writer writer;
    gpfit_status status = file_begin(&writer, path, error);
    if (status)
        return status;
    if (!json_write(writer.stream, document, JSON_INDENT(1)))
        return fail_to_write(&writer, path, error);
    fputc('\n', writer.stream);
    return file_commit(&writer, error);
}

gpfit_status file_fail_json(const json_error_t *complaint, const char *name, gpfit_error *error) {
    if (!complaint->text[0] || json_error_code(complaint) == json_error_out_of_memory)
        return fail_no_memory(error); /* Jansson describes few of its failed allocations */
    place where = {name, complaint->line > 0 ? complaint->line : 0,
                   complaint->column > 0 ? complaint->column : 0};
    return fail_at(error, where, "not JSON, or cut short: %s", complaint->text);
}

gpfit_status file_read_json(json_t **document, const char *path, gpfit_error *error) {
    *document = NULL;
    FILE *stream = fopen(path, "re");
    if (!stream)
        return errno == ENOMEM ? fail_no_memory(error)
                               : fail_with(error, GPFIT_BAD_INPUT, "cannot read %s: %m", path);
    json_error_t complaint;
    *document = json_loadf(stream, JSON_REJECT_DUPLICATES, &complaint);
    gpfit_status status = GPFIT_OK;
    if (!*document)
        status = ferror(stream) ? fail_with(error, GPFIT_BAD_INPUT, "cannot read %s: %m", path)
                                : file_fail_json(&complaint, path, error);
    fclose(stream);
    return status;
}

gpfit_status file_check_format(const json_t *document, const char *format, int newest, const char *what,
                               const char *name, gpfit_error *error) {
    const char *found = json_string_value(json_object_get(document, "format"));
    double version = json_number_value(json_object_get(document, "version"));
    place where = {.file = name};
    if (!found || strcmp(found, format) != 0)
        return fail_at(error, where, "this is not %s", what);
    if (version > newest)
        return fail_at(error, where, "it has format version %g, and gpfit %s reads up to %d: upgrade gpfit",
                       version, gpfit_version(), newest);
    return version >= 1 && version == (int)version
               ? GPFIT_OK
               : fail_at(error, where, "it is damaged: its version is missing or impossible");
}
