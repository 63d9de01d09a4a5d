/* Lines whose cells are set apart by spaces, turned into lines with one separator between cells for libcsv.
 */
#ifndef GPFIT_CORE_SPACES_H
#define GPFIT_CORE_SPACES_H

#include "core/table/cells.h"

/* Rewrites one whole line in place. `in_quotes` carries a quoted cell over from one line to the next. A
 * rule, such as `---- ----` below a header, becomes a blank line. */
void spaces_to_separators(byte_buffer *line, space_rule rule, char separator, bool *in_quotes);

/* A line that was copied from a web page may have no-break spaces, and no others. */
void spaces_for_no_breaks(byte_buffer *line);

/* NumPy writes a header as it was typed, so commas may stand between its names. Those in f(x,y) stay. */
void spaces_for_marks(char *line);

#endif
