/* Lines whose cells are set apart by spaces, turned into lines with one tab between cells for libcsv. */
#ifndef GPFIT_CORE_SPACES_H
#define GPFIT_CORE_SPACES_H

#include "core/table/cells.h"

/* Rewrites one whole line in place. `in_quotes` carries a quoted cell over from one line to the next. A
 * rule, such as `---- ----` below a header, becomes a blank line. */
void spaces_to_tabs(byte_buffer *line, space_rule rule, bool *in_quotes);

#endif
