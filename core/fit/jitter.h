/* What is added to the diagonal of a matrix that cannot be factored without it. */
#ifndef GPFIT_CORE_JITTER_H
#define GPFIT_CORE_JITTER_H

#include <math.h>

/* The least of 1e-12, 1e-11, ... 1e-4 times the mean diagonal that is above `jitter`; 0 if none is. */
static inline double jitter_after(double jitter, double mean_diagonal) {
    static const double shares[] = {1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4};
    for (size_t i = 0; isfinite(mean_diagonal) && i < sizeof shares / sizeof *shares; i++)
        if (shares[i] * mean_diagonal > jitter)
            return shares[i] * mean_diagonal;
    return 0;
}

#endif
