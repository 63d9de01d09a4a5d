/* The CSV writer, open to the code that edits files in place. */
#ifndef GPFIT_CORE_WRITER_H
#define GPFIT_CORE_WRITER_H

#include "core/table/cells.h"

struct gpfit_table_writer {
    FILE *stream; /* NULL to gather every row in `text` */
    byte_buffer text;
    char separator, decimal;
    bool doubles_spaces; /* for a file in which a single space is part of a cell */
    bool quotes_all;
    bool quotes_first; /* which shows that a row among aligned ones is not aligned itself */
    const char *line_end;
    size_t cells_in_row;
    bool is_out_of_memory;
};

/* A writer in the style of `like`, which may be NULL. Its text is the caller's to free. */
gpfit_table_writer writer_make(FILE *stream, const gpfit_table *like);

/* Adds one cell: as it was written, unless it is a number with the other decimal mark. */
void writer_cell(gpfit_table_writer *writer, const gpfit_table *table, size_t row, size_t column);

#endif
