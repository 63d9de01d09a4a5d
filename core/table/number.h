/* Numbers as spreadsheets and people write them. */
#ifndef GPFIT_CORE_NUMBER_H
#define GPFIT_CORE_NUMBER_H

#include "core/base/plain_number.h"

typedef struct {
    double value; /* infinite if it overflows */
    bool has_decimal_mark;
    bool is_grouped; /* by the other mark, as in 1,234.5 */
} number_reading;

/* Whether the whole of `text` is a number with this decimal mark. Thousands may be grouped by the other
 * mark, a space or an apostrophe; the sign may be a typographic minus; and 12% is 0.12. */
bool number_read(number_reading *reading, const char *text, char decimal);

/* Whether it is one with either mark. */
bool number_is_readable(const char *text);

#endif
