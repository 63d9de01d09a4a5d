/* Which record of a survey is the header, and how the rows below it fit. */
#ifndef GPFIT_CORE_HEADER_H
#define GPFIT_CORE_HEADER_H

#include "core/table/survey.h"

typedef struct {
    size_t index;         /* in the survey */
    bool has_row_names;   /* the header has no cell above the first of each row, as R writes it */
    size_t rows, fitting; /* the surveyed rows below it, and those with a cell for each name and no more */
    table_doubt doubt;
} table_header;

/* With `is_first`, the survey begins at the header. It must have a record. */
table_header header_find(const survey *found, bool is_first);

static inline bool header_fits_all(table_header header) {
    return header.fitting == header.rows;
}

#endif
