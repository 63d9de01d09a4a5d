/* The shapes of a file's first records, when they are split in one way. */
#ifndef GPFIT_CORE_SURVEY_H
#define GPFIT_CORE_SURVEY_H

#include "core/table/cells.h"

enum { SURVEY_SAMPLE_BYTES = 1 << 20, SURVEYED_RECORDS = 100 };

/* A record that is not blank. */
typedef struct {
    size_t line, width, extent;
    size_t filled, values; /* cells that hold anything, and those among them that are numbers or dates */
    size_t numbers, units; /* the second counts cells in brackets */
    size_t indent, first_length; /* in bytes: the spaces before the first cell, and that cell */
    uint64_t first_hash, second_hash;
    double first_number; /* NaN unless the first cell is a plain number */
    bool begins_with_value, begins_with_date, begins_with_hash, is_second_a_word;
    bool has_index; /* only its first cell is empty, as in the header of a data frame */
    bool has_point; /* some number has a decimal point */
    bool has_split_time;
    bool is_aligned;     /* a tab, or several spaces, follow a cell */
    bool has_narrow_gap; /* a single space follows a cell */
    bool is_underline;   /* every cell is dashes, or a column's type in an RDB file, such as 5s or 10n */
    bool follows_gap, is_quoted, is_comment;
    bool is_spaced; /* a space follows its first separator, as in prose */
} record_shape;

typedef struct {
    table_split split;
    record_shape records[SURVEYED_RECORDS];
    size_t count;
    size_t usual_width, votes; /* the commonest width above 1, and how many records have it */
} survey;

/* Where a survey begins. */
typedef struct {
    const byte_buffer *sample;
    size_t at, line;
    const char *name;
} survey_start;

void survey_skip_to(survey_start *start, size_t line);

gpfit_status survey_take(survey *found, survey_start start, table_split split, gpfit_error *error);

#endif
