/* Where a table lies in its file: the separator, and the header below any title. */
#ifndef GPFIT_CORE_LAYOUT_H
#define GPFIT_CORE_LAYOUT_H

#include "core/table/survey.h"

/* Of the first rows that do not begin with #. There are none unless those are the most. */
typedef struct {
    uint64_t hashes[SURVEYED_RECORDS];
    size_t count;
    bool are_values;
} first_cells;

typedef struct {
    size_t offset;     /* of the header's line, or of the first row if the names are given here */
    byte_buffer names; /* each followed by a NUL */
    size_t name_count;
    size_t underline, index_name_line; /* lines below the header that are no rows, or 0 */
    size_t extent; /* the most columns that hold anything, in the header and the rows after it */
    table_split split;
    bool has_row_names; /* the header lacks a cell for the first column */
    table_doubt doubt;
    first_cells first_cells;
} table_layout;

/* Fills in the format's separator and header row, where they are not given, from the file's beginning. The
 * layout's names and ruler need freeing even after a failure. */
gpfit_status layout_find(table_layout *layout, gpfit_table_format *format, const byte_buffer *sample,
                         const char *name, gpfit_error *error);

#endif
