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
