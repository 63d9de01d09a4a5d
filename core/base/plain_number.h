/* Numbers as programs write them, whatever the locale. gpfit/table.h declares how they are parsed and
 * printed. */
#ifndef GPFIT_CORE_PLAIN_NUMBER_H
#define GPFIT_CORE_PLAIN_NUMBER_H

#include "gpfit/table.h"

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

size_t count_digits(const char *text);

/* The length of an exponent such as e-5 at `text`, or 0. */
size_t exponent_length(const char *text);

/* strtod, with a decimal point. */
double plain_value(const char *text);

/* `value` rounded to that many significant digits. */
double number_round(double value, int digits);

#endif
