/* Lines whose cells are set apart by spaces, turned into lines with one separator between cells for libcsv.
 */
#ifndef GPFIT_CORE_SPACES_H
#define GPFIT_CORE_SPACES_H

#include "core/table/cells.h"

/* Rewrites one whole line in place. `in_quotes` carries a quoted cell over from one line to the next. A
 * rule, such as `---- ----` below a header, becomes a blank line. */
void spaces_to_separators(byte_buffer *line, table_split split, char separator, bool *in_quotes);

/* The length of the longest date of several words that begins the text, or 0. */
size_t spaces_date_length(const char *text);

bool spaces_is_rule(const char *line);

/* The length of a comment's mark, with the spaces before it; 0 for a label such as #12. */
size_t spaces_hash_length(const char *line);

/* The bytes of the first character, and the places that it takes in an aligned line. */
size_t character_at(const char *text, bool counts_width, size_t *places);

/* A line that was copied from a web page may have no-break spaces, and no others. */
void spaces_for_no_breaks(byte_buffer *line);

/* NumPy writes a header as it was typed, so commas may stand between its names. Those in f(x,y) stay. */
void spaces_for_marks(char *line);

#endif
