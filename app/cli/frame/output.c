/* Standard output, and files of results. */
#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/cli/frame/internal.h"

static int fail_to_write(const char *what) {
    return cli_error(CLI_FAILED, "cannot write %s: %s", what, strerror(errno));
}

int cli_finish_stdout(int exit_status) {
    if (!fflush(stdout) && !ferror(stdout))
        return exit_status;
    return exit_status ? exit_status : fail_to_write("to standard output");
}

json_t *cli_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

void cli_json_add(json_t *object, const char *format, ...) {
    va_list values;
    va_start(values, format);
    json_t *more = json_vpack_ex(NULL, 0, format, values);
    va_end(values);
    if (json_object_update_new(object, more))
        exit(cli_error(CLI_FAILED, "the results cannot be written as JSON"));
}

bool cli_write_json(FILE *stream, const json_t *value, size_t flags) {
    char short_text[4096]; /* enough for a predicted row, which then is printed only once */
    size_t length = json_dumpb(value, short_text, sizeof short_text, flags);
    char *text = cli_allocate(length + 1, 1);
    if (length <= sizeof short_text)
        memcpy(text, short_text, length);
    else
        length = json_dumpb(value, text, length, flags);
    text[length] = '\0';
    gpfit_json_shorten_numbers(text);
    bool is_written = length && fputs(text, stream) >= 0;
    free(text);
    return is_written;
}

int cli_print_json(json_t *value) {
    cli_progress_clear();
    if (!value)
        return cli_error(CLI_FAILED, "the results cannot be written as JSON");
    bool failed = !cli_write_json(stdout, value, JSON_INDENT(2) | JSON_ENCODE_ANY) || putchar('\n') == EOF;
    int exit_status = failed ? fail_to_write("to standard output") : CLI_DONE;
    json_decref(value);
    return exit_status;
}

bool cli_is_stdout(const char *path) {
    return !path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

int cli_check_output(const char *path, const char *source) {
    if (cli_is_stdout(path))
        return CLI_DONE;
    struct stat output, input;
    bool exists = !stat(path, &output);
    if (exists && S_ISDIR(output.st_mode))
        return cli_error(CLI_BAD_USAGE, "cannot write %s: it is a folder", path);
    if (exists && source && !stat(source, &input) && input.st_dev == output.st_dev &&
        input.st_ino == output.st_ino)
        return cli_error(CLI_BAD_USAGE, "writing %s would replace the input %s; choose another name", path,
                         source);
    char *target;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (gpfit_follow_links(path, &target, &error) != GPFIT_OK)
        return cli_fail(&error);
    int exit_status = CLI_DONE;
    bool is_link = strcmp(target, path) != 0;
    char *name = is_link ? cli_format("%s, a link to %s", path, target) : cli_format("%s", path);
    if (access(exists ? path : dirname(target), W_OK))
        exit_status = cli_error(CLI_BAD_USAGE, "cannot write %s: %s", name, strerror(errno));
    free(name);
    gpfit_free(target);
    return exit_status;
}

int cli_output_open(cli_output *output, const char *path) {
    *output = (cli_output){0};
    if (cli_is_stdout(path)) {
        output->stream = stdout;
        return CLI_DONE;
    }
    /* A link is written through, and a device or pipe is written to rather than replaced. */
    struct stat existing;
    bool exists = !stat(path, &existing), replaces = !exists || S_ISREG(existing.st_mode);
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (gpfit_follow_links(path, &output->path, &error) != GPFIT_OK)
        return cli_fail(&error);
    if (replaces)
        output->temporary = cli_format("%s.%ld.tmp", output->path, (long)getpid());
    output->stream = fopen(replaces ? output->temporary : path, "we");
    if (!output->stream)
        return fail_to_write(path);
    if (exists && replaces)
        fchmod(fileno(output->stream), existing.st_mode & ACCESSPERMS);
    return CLI_DONE;
}

int cli_output_close(cli_output *output, int exit_status) {
    FILE *stream = output->stream;
    if (stream && stream != stdout) {
        bool written = !fflush(stream) && !ferror(stream) && !(output->temporary && fsync(fileno(stream)));
        written = !fclose(stream) && written;
        if (!exit_status && (!written || (output->temporary && rename(output->temporary, output->path))))
            exit_status = fail_to_write(output->path);
        if (exit_status && output->temporary)
            unlink(output->temporary);
    }
    gpfit_free(output->path);
    free(output->temporary);
    *output = (cli_output){0};
    return exit_status;
}
