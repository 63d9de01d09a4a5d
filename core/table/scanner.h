/* CSV records from text, one at a time, with their lines: libcsv, turned from callbacks into a loop. */
#ifndef GPFIT_CORE_SCANNER_H
#define GPFIT_CORE_SCANNER_H

#include <csv.h>

#include "core/table/cells.h"

typedef struct {
    /* The record, once it is complete. */
    bool is_complete;
    byte_buffer fields; /* each trimmed and followed by a NUL */
    size_t field_count;
    size_t extent; /* the number of the last field that is not empty; 0 in a blank record */
    size_t first_line;
    bool opens_with_quote;
    bool opens_with_hash; /* as a comment does; between spaces, that mark is no field */

    table_split split;
    byte_buffer spaced; /* between spaces, the line so far */
    byte_buffer trial;  /* a copy of it, to split in another way */
    bool in_quotes;
    struct csv_parser parser;
    const char *name;
    size_t line, record_bytes;
    size_t bad_field; /* the number of the first that is not text, or 0 */
    bool is_strict, after_return, is_out_of_memory;
} scanner;

/* A lenient scanner takes any bytes and any quoting. `line` is that of the first byte. */
void scanner_open(scanner *self, const char *name, table_split split, size_t line, bool is_strict);

/* Reads from text[*at] until a record is complete or the text is used up, and advances `at`. With
 * `is_last`, the end of the text completes a record. Blank records count too. */
gpfit_status scanner_feed(scanner *self, const byte_buffer *text, size_t *at, bool is_last,
                          gpfit_error *error);

/* Whether the record is a comment, if it lies among the rows of several columns. */
bool scanner_is_at_comment(const scanner *self);

/* Whether its first cell is a comment's mark and then text. "#" alone is a label, and so is "# of runs". */
bool scanner_is_at_remark(const scanner *self);

void scanner_close(scanner *self);

/* Whether the record is a line across the table, such as ---,--- or |:--|--:|. */
bool scanner_is_at_rule(const scanner *self);
bool text_is_rule(const char *cell);

/* Whether the text, after any apostrophes, begins as a spreadsheet's formula does. */
bool text_begins_formula(const char *text);

/* The offset at which the line after the one at `at` begins, or else the text's length. */
size_t next_line_start(const byte_buffer *text, size_t at);

#endif
