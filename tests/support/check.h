/* cmocka, with the headers it needs first, and a comparison that NaN cannot pass. */
#ifndef GPFIT_TESTS_CHECK_H
#define GPFIT_TESTS_CHECK_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

static inline void check_close(double actual, double expected, double tolerance, const char *what,
                               const char *file, int line) {
    if (fabs(actual - expected) <= tolerance)
        return;
    print_error("%s is %.17g, expected %.17g within %g\n", what, actual, expected, tolerance);
    _fail(file, line);
}

#define assert_close(actual, expected, tolerance)                                                            \
    check_close(actual, expected, tolerance, #actual, __FILE__, __LINE__)

/* Of arrays of doubles, within a share of the largest that is expected, or of 1. */
static inline void check_all_close(const char *name, const void *found, const void *wanted, size_t bytes,
                                   double tolerance) {
    const double *got = found, *expected = wanted;
    double largest = 1;
    for (size_t i = 0; i < bytes / sizeof(double); i++)
        largest = fmax(largest, fabs(expected[i]));
    for (size_t i = 0; i < bytes / sizeof(double); i++)
        if (!(fabs(got[i] - expected[i]) <= tolerance * largest))
            fail_msg("%s[%zu] is %.12g, and not %.12g", name, i, got[i], expected[i]);
}

/* Like assert_true, for a condition that the rest of the test relies on: the static analyzer does
 * not know that a failed cmocka assertion never returns. */
#define require(condition)                                                                                   \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            fail_msg("%s", #condition);                                                                      \
            abort();                                                                                         \
        }                                                                                                    \
    } while (0)

#endif
