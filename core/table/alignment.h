/* Tables whose columns show in how their lines are lined up, whatever spaces the names and cells hold. */
#ifndef GPFIT_CORE_ALIGNMENT_H
#define GPFIT_CORE_ALIGNMENT_H

#include "core/table/survey.h"

typedef struct {
    table_ruler *ruler; /* for the caller to free; NULL unless the lines are aligned */
    /* Whether it outweighs a rival that fits every row too, and else whether it at least casts doubt on one.
     */
    bool is_certain, is_likely;
    bool agrees; /* the rival splits them into the same cells */
    /* The line below the header on which pandas puts the name of the first column, and nothing else; or 0. */
    size_t index_name_line;
} alignment;

/* `start` is at the header. With `has_row_names`, the rival takes it to have no cell for the first column. */
gpfit_status alignment_find(alignment *found, survey_start start, table_split rival, bool has_row_names,
                            gpfit_error *error);

#endif
