#include "core/table/scanner.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/table/spaces.h"

bool text_begins_formula(const char *text) {
    char first = text[strspn(text, "'")];
    return first && strchr("=+-@\t\r\n", first);
}

/* The length of the space, tab or no-break space at `text`, or 0. */
static size_t padding_length(const char *text, size_t length) {
    if (length >= 1 && (*text == ' ' || *text == '\t'))
        return 1;
    return length >= 2 && memcmp(text, "\u00a0", 2) == 0 ? 2 : 0;
}

static void trim(const char **text, size_t *length) {
    size_t padding;
    while ((padding = padding_length(*text, *length))) {
        *text += padding;
        *length -= padding;
    }
    while (*length) {
        if (padding_length(*text + *length - 1, 1))
            *length -= 1;
        else if (*length >= 2 && padding_length(*text + *length - 2, 2) == 2)
            *length -= 2;
        else
            break;
    }
}

static void on_field(void *field, size_t length, void *context) {
    scanner *self = context;
    const char *text = field ? field : "";
    trim(&text, &length);
    self->field_count++;
    if (length)
        self->extent = self->field_count;
    if (memchr(text, 0, length) || !text_is_utf8(text, length)) {
        self->bad_field = self->bad_field ? self->bad_field : self->field_count;
        text = "?";
        length = 1;
    }
    bool is_guarded = length > 1 && *text == '\'' && text_begins_formula(text);
    if (byte_buffer_reserve(&self->fields, length + 1) &&
        byte_buffer_add(&self->fields, text + is_guarded, length - is_guarded))
        self->fields.length++; /* keeps the NUL */
    else
        self->is_out_of_memory = true;
}

static void on_record(int terminator, void *context) {
    (void)terminator;
    ((scanner *)context)->is_complete = true;
}

void scanner_open(scanner *self, const char *name, table_split split, size_t line, bool is_strict) {
    *self = (scanner){.name = name, .split = split, .line = line, .first_line = line, .is_strict = is_strict};
    csv_init(&self->parser, CSV_REPALL_NL | CSV_APPEND_NULL | (is_strict ? CSV_STRICT | CSV_STRICT_FINI : 0));
    csv_set_delim(&self->parser, split.separator == ' ' ? '\t' : split.separator);
    csv_set_blk_size(&self->parser, 1 << 14);
}

void scanner_close(scanner *self) {
    csv_free(&self->parser);
    free(self->fields.bytes);
    free(self->spaced.bytes);
    free(self->trial.bytes);
}

/* Whether the line in hand is split at spaces. */
static bool is_spaced(const scanner *self) {
    return self->split.separator == ' ' || (self->split.has_spaced_header && self->opens_with_hash);
}

bool scanner_is_at_remark(const scanner *self) {
    const char *first = self->fields.bytes, *rest = first + strspn(first, "#");
    return self->opens_with_hash && *rest == ' ' && strncmp(first, "# of ", 5) != 0;
}

bool scanner_is_at_comment(const scanner *self) {
    return self->opens_with_hash && self->line <= self->first_line + 1 && /* a quote may have run on */
           (is_spaced(self) || self->field_count == 1 || scanner_is_at_remark(self));
}

bool text_is_rule(const char *cell) {
    return strlen(cell) > 2 && !cell[strspn(cell, "-=:+| ")] && (strstr(cell, "--") || strstr(cell, "=="));
}

/* With a plus, it is all one cell: a design of experiments has labels such as +--. */
bool scanner_is_at_rule(const scanner *self) {
    const char *cell = self->fields.bytes;
    for (size_t c = 0; c < self->extent; c++, cell += strlen(cell) + 1)
        if (*cell && (!text_is_rule(cell) || (self->field_count > 1 && strchr(cell, '+'))))
            return false;
    return self->extent && !self->opens_with_quote;
}

/* The offset just past the next \r or \n, or else the text's length. */
static size_t past_line_break(const byte_buffer *text, size_t at) {
    while (at < text->length && text->bytes[at] != '\n' && text->bytes[at] != '\r')
        at++;
    return at + (at < text->length);
}

size_t next_line_start(const byte_buffer *text, size_t at) {
    at = past_line_break(text, at);
    return at + (at < text->length && text->bytes[at - 1] == '\r' && text->bytes[at] == '\n');
}

static gpfit_status refuse(scanner *self, const char *definition, gpfit_error *error) {
    if (csv_error(&self->parser) != CSV_EPARSE)
        return fail_no_memory(error);
    return fail_at(error, ((place){self->name, self->first_line, self->field_count + 1}), "%s", definition);
}

static gpfit_status parse(scanner *self, const char *text, size_t length, gpfit_error *error) {
    int others = csv_get_opts(&self->parser) & ~CSV_STRICT;
    bool is_prose = self->opens_with_hash && self->line == self->first_line;
    csv_set_opts(&self->parser, others | (self->is_strict && !is_prose ? CSV_STRICT : 0));
    if (csv_parse(&self->parser, text, length, on_field, on_record, self) == length)
        return GPFIT_OK;
    return refuse(self, "misplaced quote: put a cell that holds \" in quotes, and double the one inside",
                  error);
}

/* Whether the line in hand, which begins with a comment's mark, is a row that has the mark as its label. */
static bool is_hash_row(scanner *self) {
    if (!self->split.hash_row_cells)
        return false;
    self->trial.length = 0;
    if (!byte_buffer_add(&self->trial, self->spaced.bytes, strcspn(self->spaced.bytes, "\r\n"))) {
        self->is_out_of_memory = true;
        return false;
    }
    spaces_to_separators(&self->trial, self->split, '\t', &(bool){false});
    size_t cells = 0, values = 0;
    for (char *rest = self->trial.bytes, *cell; (cell = strsep(&rest, "\t")); cells++) {
        const char *text = cell;
        size_t length = strlen(cell);
        trim(&text, &length);
        cell[text - cell + length] = '\0';
        if (!cells && text[strspn(text, "#")])
            return false;
        values += text_is_value(text);
    }
    return cells == self->split.hash_row_cells && values >= self->split.hash_row_values;
}

static gpfit_status parse_spaced(scanner *self, gpfit_error *error) {
    byte_buffer *line = &self->spaced;
    if (!self->in_quotes)
        spaces_for_no_breaks(line);
    size_t mark = self->in_quotes ? 0 : spaces_hash_length(line->bytes);
    if (mark && is_hash_row(self))
        mark = 0;
    self->opens_with_hash |= mark > 0;
    memset(line->bytes, ' ', mark);
    if (mark)
        spaces_for_marks(line->bytes);
    table_split split = self->split;
    split.spaces = mark && split.spaces == SPACES_EACH ? SPACES_ANY : split.spaces;
    spaces_to_separators(line, split, (char)csv_get_delim(&self->parser), &self->in_quotes);
    size_t length = line->length;
    line->length = 0;
    return parse(self, line->bytes, length, error);
}

static gpfit_status feed_line(scanner *self, const byte_buffer *text, size_t *at, gpfit_error *error) {
    const char *start = text->bytes + *at;
    size_t length = past_line_break(text, *at) - *at;
    char last = start[length - 1];
    if (!self->record_bytes) {
        self->opens_with_quote = start[strspn(start, " ")] == '"';
        self->opens_with_hash = self->split.separator != ' ' && spaces_hash_length(start);
    }
    *at += length;
    self->record_bytes += length;
    if (self->record_bytes > TABLE_MAX_ROW_BYTES)
        return fail_at(error, ((place){self->name, self->first_line, 0}),
                       "this row is longer than the limit of %d MB; is a quote left open?",
                       TABLE_MAX_ROW_BYTES >> 20);
    gpfit_status status = GPFIT_OK;
    if (!is_spaced(self))
        status = parse(self, start, length, error);
    else if (!byte_buffer_add(&self->spaced, start, length))
        status = fail_no_memory(error);
    else if (last == '\r' || last == '\n')
        status = parse_spaced(self, error);
    self->line += last == '\r' || (last == '\n' && !(length == 1 && self->after_return));
    self->after_return = last == '\r';
    return status;
}

gpfit_status scanner_feed(scanner *self, const byte_buffer *text, size_t *at, bool is_last,
                          gpfit_error *error) {
    if (self->is_complete) {
        self->is_complete = false;
        self->fields.length = self->field_count = self->extent = self->record_bytes = self->bad_field = 0;
        self->first_line = self->line;
    }
    gpfit_status status = GPFIT_OK;
    while (!status && !self->is_complete && *at < text->length)
        status = feed_line(self, text, at, error);
    if (!status && is_last && self->spaced.length)
        status = parse_spaced(self, error);
    if (!status && !self->is_complete && is_last && csv_fini(&self->parser, on_field, on_record, self))
        status = refuse(self, "the quote that opens this cell is never closed", error);
    if (self->is_out_of_memory)
        return fail_no_memory(error);
    if (self->bad_field && self->is_strict)
        return fail_at(error, ((place){self->name, self->first_line, self->bad_field}),
                       "this is not UTF-8 text; save the file as CSV in UTF-8, or set data.encoding to its "
                       "encoding, such as windows-1252 or utf-16");
    return status;
}
