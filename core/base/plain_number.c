#include "core/base/plain_number.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The C library hands out one static object for this locale, so there is nothing to check or free. */
static locale_t c_locale(void) {
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

double plain_value(const char *text) {
    return strtod_l(text, NULL, c_locale());
}

size_t count_digits(const char *text) {
    size_t count = 0;
    while (is_digit(text[count]))
        count++;
    return count;
}

size_t exponent_length(const char *text) {
    if (*text != 'e' && *text != 'E')
        return 0;
    size_t sign = text[1] == '+' || text[1] == '-', digits = count_digits(text + 1 + sign);
    return digits ? 1 + sign + digits : 0;
}

bool gpfit_number_parse(const char *text, double *value) {
    const char *at = text + (*text == '+' || *text == '-');
    size_t whole = count_digits(at), fraction = 0;
    at += whole;
    if (*at == '.') {
        fraction = count_digits(at + 1);
        at += 1 + fraction;
    }
    if (whole + fraction == 0 || at[exponent_length(at)])
        return false;
    *value = plain_value(text);
    return isfinite(*value);
}

static void print_with_library(char text[GPFIT_NUMBER_SIZE], double value, int digits) {
    locale_t previous = uselocale(c_locale());
    snprintf(text, GPFIT_NUMBER_SIZE, "%.*g", digits, value);
    uselocale(previous);
}

double number_round(double value, int digits) {
    char text[GPFIT_NUMBER_SIZE];
    print_with_library(text, value, digits);
    return plain_value(text);
}

/* Writes digits / 10^places without an exponent or trailing zeros. */
static void print_fixed(char *text, uint64_t digits, int places) {
    char reversed[GPFIT_NUMBER_SIZE];
    int length = 0;
    for (; places > 0 && digits % 10 == 0; places--)
        digits /= 10;
    for (int i = 0; digits || i <= places; i++, digits /= 10) {
        if (i == places && i)
            reversed[length++] = '.';
        reversed[length++] = (char)('0' + digits % 10);
    }
    while (length)
        *text++ = reversed[--length];
    *text = '\0';
}

/* The common case, 1e-4 <= value < 1e15, in exact integer arithmetic: printing is most of the work of a
 * large prediction. With value = m 2^e, value 10^p is m 5^p / 2^s where s = -(e + p), and a candidate
 * reads back as the value if it lies within half of the doubles' spacing, which is 5^p / 2^s. */
static void print_ordinary(char *text, double value) {
    typedef unsigned __int128 wide;
    int exponent, places = 0;
    uint64_t mantissa = (uint64_t)ldexp(frexp(value, &exponent), 53);
    int shift = 53 - exponent;
    wide spacing = 1;
    for (;; places++, shift--, spacing *= 5) {
        wide exact = mantissa * spacing;
        if (exact >> shift < 100000000000000)
            continue; /* 15 digits always suffice for a number that has no more */
        wide nearest = (exact + (((wide)1 << shift) >> 1)) >> shift, candidate = nearest << shift;
        bool is_closer_below = candidate < exact && mantissa == 1ULL << 52;
        wide distance = candidate > exact ? candidate - exact : exact - candidate;
        if (distance * (is_closer_below ? 4 : 2) < spacing) {
            print_fixed(text, (uint64_t)nearest, places);
            return;
        }
    }
}

const char *gpfit_number_format(char text[GPFIT_NUMBER_SIZE], double value) {
    double magnitude = fabs(value);
    if (isnan(value)) {
        memcpy(text, "nan", sizeof "nan");
    } else if (magnitude >= 1e-4 && magnitude < 1e15) {
        text[0] = '-';
        print_ordinary(text + (value < 0), magnitude);
    } else {
        int digits = fpclassify(value) == FP_SUBNORMAL ? 1 : 15;
        do
            print_with_library(text, value, digits);
        while (plain_value(text) != value && ++digits <= 17);
    }
    return text;
}
