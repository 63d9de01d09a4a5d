/* Changing a file that a person keeps, in its own style, and leaving the rest of it alone. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/files/files.h"
#include "core/table/scanner.h"
#include "core/table/source.h"
#include "core/table/writer.h"

typedef struct {
    const char *path;
    gpfit_table_format format;
    byte_buffer bytes, text;   /* as on disk, and in UTF-8 */
    gpfit_table *table;        /* NULL if the file is missing or blank */
    size_t width;              /* of the header, with any empty cells at its end */
    gpfit_table_writer writer; /* gathers the new text */
    byte_buffer encoded;
    bool is_gzip;
} log_file;

static void log_close(log_file *log) {
    free(log->bytes.bytes);
    free(log->text.bytes);
    free(log->writer.text.bytes);
    free(log->encoded.bytes);
    gpfit_table_free(log->table);
}

static gpfit_status read_bytes(log_file *log, FILE *stream, size_t size, gpfit_error *error) {
    if (!byte_buffer_reserve(&log->bytes, size))
        return fail_no_memory(error);
    log->bytes.length = fread(log->bytes.bytes, 1, size, stream);
    return ferror(stream) ? fail_at(error, (place){.file = log->path}, "cannot read it: %s", strerror(errno))
                          : GPFIT_OK;
}

/* The encoding and compression that the file shows are the ones to write. */
static gpfit_status read_text(log_file *log, FILE *stream, gpfit_error *error) {
    text_source source;
    gpfit_status status = text_source_open(&source, stream, log->path, log->format.encoding, error);
    if (!status)
        status = text_source_fill(&source, SIZE_MAX, error);
    if (source.has_mark)
        snprintf(log->format.encoding, sizeof log->format.encoding, "%s", source.encoding);
    log->is_gzip = source.text.length || source.file.is_gzip ? source.file.is_gzip : log->is_gzip;
    log->text = source.text;
    source.text = (byte_buffer){0};
    text_source_close(&source);
    return status;
}

static gpfit_status read_again(const log_file *log, FILE *stream, gpfit_error *error) {
    if (fseek(stream, 0, SEEK_SET))
        return fail_at(error, (place){.file = log->path}, "cannot read it: %s", strerror(errno));
    return GPFIT_OK;
}

static gpfit_status load(log_file *log, FILE *stream, gpfit_error *error) {
    struct stat facts;
    if (fstat(fileno(stream), &facts) || !S_ISREG(facts.st_mode))
        return fail_at(error, (place){.file = log->path}, "only an ordinary file can be changed");
    gpfit_status status = read_bytes(log, stream, facts.st_size, error);
    if (status || (status = read_again(log, stream, error)) || (status = read_text(log, stream, error)))
        return status;
    if (strspn(log->text.bytes, " \t\r\n\ufeff") == log->text.length)
        return GPFIT_OK;
    status = read_again(log, stream, error);
    return status ? status : gpfit_table_read_stream(&log->table, stream, log->path, &log->format, error);
}

typedef struct {
    size_t line, start, end; /* the end is after its line break */
    size_t width;
} record;

/* Moves on to the record on that line, from an earlier one or from a zeroed one. */
static gpfit_status find_record(record *found, const log_file *log, size_t line, gpfit_error *error) {
    for (found->line += found->line == 0; found->line < line; found->line++)
        found->start = next_line_start(&log->text, found->start);
    size_t *end = &found->end;
    *end = found->start + (line == 1 && strncmp(log->text.bytes, "\ufeff", 3) == 0 ? 3 : 0);
    scanner scan;
    scanner_open(&scan, log->path, table_split_of(log->table), line, false);
    gpfit_status status = scanner_feed(&scan, &log->text, end, true, error);
    found->width = scan.field_count;
    *end += scan.after_return && log->text.bytes[*end] == '\n';
    scanner_close(&scan);
    return status;
}

/* The log needs closing even after a failure. */
static gpfit_status log_open(log_file *log, const char *path, const gpfit_table_format *format,
                             gpfit_error *error) {
    *log = (log_file){.path = path, .writer = writer_make(NULL, NULL)};
    if (!path || strcmp(path, "-") == 0)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "trials can be recorded only in a file; name one as data.file");
    gpfit_status status = format_read(&log->format, format, error);
    if (status)
        return status;
    log->format.may_end_in_summary = true; /* what the rows mean is for their reader to judge */
    log->writer.separator = log->format.separator ? log->format.separator : ',';
    log->writer.decimal = log->format.decimal ? log->format.decimal : '.';
    const char *ending = strrchr(path, '.');
    log->is_gzip = ending && strcmp(ending, ".gz") == 0; /* until the file has contents to go by */
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return errno == ENOENT ? GPFIT_OK
                               : fail_at(error, (place){.file = path}, "cannot open it: %s", strerror(errno));
    status = load(log, stream, error);
    fclose(stream);
    if (status || !log->table)
        return status;
    log->writer = writer_make(NULL, log->table);
    const char *line_break = strpbrk(log->text.bytes, "\r\n");
    if (line_break && *line_break == '\r')
        log->writer.line_end = line_break[1] == '\n' ? "\r\n" : "\r";
    record header = {0};
    status = find_record(&header, log, log->table->format.header_row, error);
    log->width = header.width + log->table->has_row_names;
    return status;
}

static gpfit_status keep_text(log_file *log, size_t start, size_t end, gpfit_error *error) {
    bool is_kept = start == end || byte_buffer_add(&log->writer.text, log->text.bytes + start, end - start);
    return is_kept ? GPFIT_OK : fail_no_memory(error);
}

/* The first `length` bytes of the new text. */
static gpfit_status encode(log_file *log, size_t length, gpfit_error *error) {
    const char *encoding = *log->format.encoding ? log->format.encoding : "UTF-8";
    char *from = log->writer.text.bytes;
    size_t left = length, room = 8 * left + 16;
    if (!byte_buffer_reserve(&log->encoded, room))
        return fail_no_memory(error);
    iconv_t converter;
    gpfit_status status = format_open_converter(&converter, encoding, false, error);
    if (status)
        return status;
    char *to = log->encoded.bytes;
    if (iconv(converter, &from, &left, &to, &room) == (size_t)-1)
        status = fail_at(error, (place){.file = log->path}, "the new text cannot be written in %s", encoding);
    log->encoded.length = to - log->encoded.bytes;
    iconv_close(converter);
    return status;
}

static gpfit_status replace_file(const log_file *log, gpfit_error *error) {
    file_writer file;
    gpfit_status status = file_begin(&file, log->path, error);
    if (status)
        return status;
    fwrite(log->encoded.bytes, 1, log->encoded.length, file.stream);
    return file_commit(&file, error);
}

static bool write_fully(int file, const char *bytes, size_t length) {
    while (length) {
        ssize_t written = write(file, bytes, length);
        if (written < 0 && errno != EINTR)
            return false;
        bytes += written > 0 ? written : 0;
        length -= written > 0 ? written : 0;
    }
    return fsync(file) == 0;
}

/* Appending, unlike a rename, keeps what another program adds to the file meanwhile. */
static gpfit_status extend_file(const log_file *log, size_t skipped, gpfit_error *error) {
    int file = open(log->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file < 0)
        return fail_with(error, GPFIT_FAILED, "%s: cannot add to it: %s", log->path, strerror(errno));
    off_t end = lseek(file, 0, SEEK_END);
    gpfit_status status = GPFIT_OK;
    sigset_t too_large, mask; /* held back, or it could end the program with half a row written */
    sigemptyset(&too_large);
    sigaddset(&too_large, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &too_large, &mask);
    if (!write_fully(file, log->encoded.bytes + skipped, log->encoded.length - skipped)) {
        int cause = errno;
        bool is_restored = ftruncate(file, end) == 0;
        status = fail_with(error, GPFIT_FAILED, "%s: cannot add to it: %s%s", log->path, strerror(cause),
                           is_restored ? "" : "; its last row may be cut short");
    }
    close(file);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return status;
}

/* A gzip file may hold many members, so the new rows become one of their own. */
static gpfit_status extend_gzip(log_file *log, gpfit_error *error) {
    gpfit_status status = encode(log, log->text.length, error);
    size_t kept = log->encoded.length;
    if (status || (status = encode(log, log->writer.text.length, error)) || log->encoded.length == kept)
        return status;
    log->encoded.length -= kept;
    memmove(log->encoded.bytes, log->encoded.bytes + kept, log->encoded.length);
    status = gzip_compress(&log->encoded, error);
    return status ? status : extend_file(log, 0, error);
}

static gpfit_status log_save(log_file *log, bool may_extend, gpfit_error *error) {
    if (may_extend && log->is_gzip && log->bytes.length)
        return extend_gzip(log, error);
    gpfit_status status = encode(log, log->writer.text.length, error);
    if (status || (log->is_gzip && (status = gzip_compress(&log->encoded, error))))
        return status;
    size_t kept = log->bytes.length;
    if (may_extend && kept && log->encoded.length >= kept &&
        memcmp(log->encoded.bytes, log->bytes.bytes, kept) == 0)
        return extend_file(log, kept, error);
    return replace_file(log, error);
}

/* sources[width]: for each of the file's columns, 1 + the column of `rows` that fills it, or 0. */
static gpfit_status match_columns(size_t *sources, const log_file *log, const gpfit_table *rows,
                                  gpfit_error *error) {
    for (size_t c = 0; c < rows->column_count; c++) {
        size_t column = c;
        gpfit_status status =
            log->table ? gpfit_table_find(log->table, gpfit_table_column_name(rows, c), &column, error)
                       : GPFIT_OK;
        if (status)
            return status;
        sources[column] = c + 1;
    }
    return GPFIT_OK;
}

static gpfit_status write_rows(log_file *log, const gpfit_table *rows, gpfit_error *error) {
    size_t width = log->table ? log->width : rows->column_count;
    size_t *sources = calloc(width + 1, sizeof *sources);
    gpfit_status status = sources ? match_columns(sources, log, rows, error) : fail_no_memory(error);
    for (size_t row = 0; !status && row < rows->row_count; row++) {
        for (size_t c = 0; c < width; c++) {
            if (sources[c])
                writer_cell(&log->writer, rows, row, sources[c] - 1);
            else
                gpfit_table_writer_text(&log->writer, "");
        }
        status = gpfit_table_writer_end_row(&log->writer, error);
    }
    free(sources);
    return status;
}

static gpfit_status append_rows(log_file *log, const gpfit_table *rows, gpfit_error *error) {
    gpfit_status status = keep_text(log, 0, log->text.length, error);
    if (!status && !log->table)
        gpfit_table_writer_names(&log->writer, rows);
    if (!status && (!log->table || !strchr("\r\n", log->text.bytes[log->text.length - 1])))
        status = gpfit_table_writer_end_row(&log->writer, error);
    if (!status)
        status = write_rows(log, rows, error);
    return status ? status : log_save(log, true, error);
}

gpfit_status gpfit_table_append_to_file(const char *path, const gpfit_table_format *format,
                                        const gpfit_table *rows, gpfit_error *error) {
    log_file log;
    gpfit_status status = log_open(&log, path, format, error);
    if (!status)
        status = append_rows(&log, rows, error);
    log_close(&log);
    return status;
}

static gpfit_status rewrite_row(log_file *log, size_t row, const gpfit_table *cells, gpfit_error *error) {
    record old = {0};
    size_t *sources = calloc(log->width + 1, sizeof *sources);
    gpfit_status status = sources ? match_columns(sources, log, cells, error) : fail_no_memory(error);
    if (!status && !(status = find_record(&old, log, log->table->lines[row], error)))
        status = keep_text(log, 0, old.start, error);
    for (size_t c = 0; !status && c < log->width; c++) {
        if (sources[c])
            writer_cell(&log->writer, cells, 0, sources[c] - 1);
        else if (c < log->table->column_count)
            writer_cell(&log->writer, log->table, row, c);
        else
            gpfit_table_writer_text(&log->writer, "");
    }
    free(sources);
    if (status || (status = gpfit_table_writer_end_row(&log->writer, error)) ||
        (status = keep_text(log, old.end, log->text.length, error)))
        return status;
    return log_save(log, false, error);
}

gpfit_status gpfit_table_set_in_file(const char *path, const gpfit_table_format *format, size_t row,
                                     const char *column, const char *text, gpfit_error *error) {
    log_file log;
    gpfit_table *cell = NULL;
    double number;
    gpfit_status status = log_open(&log, path, format, error);
    if (!status && (!log.table || row >= log.table->row_count))
        status = fail_at(error, (place){.file = path}, "it has no row %zu below its header", row + 1);
    if (!status && !(status = gpfit_table_create(&cell, NULL, 1, error)))
        status = text && gpfit_number_parse(text, &number)
                     ? gpfit_table_add_numbers(cell, column, &number, error)
                     : gpfit_table_add_labels(cell, column, &text, error);
    if (!status)
        status = rewrite_row(&log, row, cell, error);
    gpfit_table_free(cell);
    log_close(&log);
    return status;
}

static bool lacks_column(const log_file *log, const gpfit_table *cells, size_t column) {
    size_t found;
    return log->table && gpfit_table_find(log->table, gpfit_table_column_name(cells, column), &found, NULL);
}

static bool keeps_columns(const gpfit_table *wider, const gpfit_table *table, size_t added) {
    bool is_same = wider->row_count == table->row_count && wider->column_count >= table->column_count + added;
    for (size_t c = 0; is_same && c < table->column_count; c++)
        is_same = strcmp(gpfit_table_column_name(wider, c), gpfit_table_column_name(table, c)) == 0;
    return is_same;
}

/* A file's layout is worked out from its cells, which new ones must not change. */
static gpfit_status check_wider_text(const log_file *log, size_t added, gpfit_error *error) {
    FILE *stream = fmemopen(log->writer.text.bytes, log->writer.text.length, "r");
    if (!stream)
        return fail_no_memory(error);
    gpfit_table_format format = log->format;
    *format.encoding = '\0';
    gpfit_table *wider;
    gpfit_status status = gpfit_table_read_stream(&wider, stream, log->path, &format, error);
    fclose(stream);
    if (status != GPFIT_NO_MEMORY && (status || !keeps_columns(wider, log->table, added)))
        status =
            fail_at(error, (place){.file = log->path},
                    "with more columns it would be misread; save it as CSV, with a name for each column");
    gpfit_table_free(wider);
    return status;
}

/* Row names cannot be told from a column once the rows end in empty cells, so they get a cell in the header.
 */
static gpfit_status name_row_names(log_file *log, size_t *kept, size_t header_start, gpfit_error *error) {
    const char *header = log->text.bytes + header_start;
    header += strncmp(header, "\ufeff", 3) == 0 ? 3 : 0;
    header += strncmp(header, "# ", 2) == 0 ? 2 : 0;
    *kept = header - log->text.bytes;
    gpfit_status status = keep_text(log, 0, *kept, error);
    const char cell[] = {'"', '"', log->writer.separator};
    return status || byte_buffer_add(&log->writer.text, cell, sizeof cell) ? status : fail_no_memory(error);
}

/* Between spaces, quotes keep a new name from joining the one before it. */
static void write_new_names(log_file *log, const gpfit_table *cells) {
    char separator = log->writer.separator;
    if (log->table->has_spaced_header)
        log->writer.separator = ' ';
    log->writer.quotes_all = log->writer.separator == ' ';
    for (size_t c = 0; c < cells->column_count; c++)
        if (lacks_column(log, cells, c))
            gpfit_table_writer_text(&log->writer, gpfit_table_column_name(cells, c));
    log->writer.quotes_all = false;
    log->writer.separator = separator;
}

/* Each record keeps its text, and gains cells at its end. */
static gpfit_status add_columns(log_file *log, const gpfit_table *cells, size_t added, gpfit_error *error) {
    if (log->width + added > TABLE_MAX_COLUMNS)
        return fail_at(error, (place){.file = log->path}, "it may have at most %d columns",
                       TABLE_MAX_COLUMNS);
    record at = {0};
    size_t kept = 0;
    for (size_t row = 0; row <= log->table->row_count; row++) {
        gpfit_status status =
            find_record(&at, log, row ? log->table->lines[row - 1] : log->table->format.header_row, error);
        while (at.end > at.start && strchr("\r\n", log->text.bytes[at.end - 1]))
            at.end--;
        if (!status && row == 0 && log->table->has_row_names)
            status = name_row_names(log, &kept, at.start, error);
        if (status || (status = keep_text(log, kept, at.end, error)))
            return status;
        kept = at.end;
        log->writer.cells_in_row = at.width + (row == 0 && log->table->has_row_names);
        if (row == 0)
            write_new_names(log, cells);
        while (log->writer.cells_in_row < log->width + added)
            gpfit_table_writer_text(&log->writer, "");
    }
    gpfit_status status =
        log->writer.is_out_of_memory ? fail_no_memory(error) : keep_text(log, kept, log->text.length, error);
    return status || (status = check_wider_text(log, added, error)) ? status : log_save(log, false, error);
}

gpfit_status gpfit_table_put_in_file(const char *path, const gpfit_table_format *format, size_t row,
                                     const gpfit_table *cells, gpfit_error *error) {
    if (cells->row_count != 1)
        return fail_with(error, GPFIT_BAD_INPUT, "expected a table of one row, got %zu", cells->row_count);
    log_file log;
    gpfit_status status = log_open(&log, path, format, error);
    size_t added = 0;
    for (size_t c = 0; !status && c < cells->column_count; c++)
        added += lacks_column(&log, cells, c);
    if (added && !(status = add_columns(&log, cells, added, error))) {
        log_close(&log);
        status = log_open(&log, path, format, error);
    }
    if (!status)
        status = log.table && row < log.table->row_count ? rewrite_row(&log, row, cells, error)
                                                         : append_rows(&log, cells, error);
    log_close(&log);
    return status;
}
