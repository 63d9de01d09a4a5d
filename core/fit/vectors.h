/* What Newton's steps and L-BFGS both do to vectors. */
#ifndef GPFIT_CORE_FIT_VECTORS_H
#define GPFIT_CORE_FIT_VECTORS_H

#include <stddef.h>

/* Eight sums, which the compiler keeps in vectors. */
static inline double dot(const double *a, const double *b, size_t count) {
    double sums[8] = {0}, rest = 0;
    size_t i = 0;
    for (; i + 8 <= count; i += 8)
        _Pragma("GCC unroll 8") for (size_t k = 0; k < 8; k++) sums[k] += a[i + k] * b[i + k];
    for (; i < count; i++)
        rest += a[i] * b[i];
    return rest + (((sums[0] + sums[2]) + (sums[4] + sums[6])) + ((sums[1] + sums[3]) + (sums[5] + sums[7])));
}

/* point = origin + share * direction. What reaches a bound lies exactly on it, whatever the rounding. */
static inline void step_within(double *point, const double *origin, double share, const double *direction,
                               const double *lower, const double *upper, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double step = share * direction[i];
        point[i] = step <= lower[i] - origin[i]   ? lower[i]
                   : step >= upper[i] - origin[i] ? upper[i]
                                                  : origin[i] + step;
    }
}

#endif
