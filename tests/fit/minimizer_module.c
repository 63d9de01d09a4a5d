/* The minimizer as one call, for test_lbfgs.py. */
#include <string.h>

#include "core/fit/minimizer.h"

typedef double (*objective)(const double *x, double *gradient);

__attribute__((visibility("default"))) int minimize(objective f, size_t dimension, size_t memory,
                                                    double tolerance, double *x, const double *lower,
                                                    const double *upper);

/* Leaves the best point in x, and gives the minimizer_state, or -1 without memory. */
int minimize(objective f, size_t dimension, size_t memory, double tolerance, double *x, const double *lower,
             const double *upper) {
    minimizer *search = minimizer_create(
        dimension,
        &(minimizer_settings){.memory = memory, .max_iterations = 10000, .gradient_tolerance = tolerance});
    if (!search)
        return -1;
    minimizer_start(search, x, lower, upper);
    while (minimizer_running(search))
        minimizer_tell(search, f(minimizer_point(search), x), x);
    memcpy(x, minimizer_best(search, NULL), dimension * sizeof *x);
    minimizer_state state = minimizer_status(search);
    minimizer_free(search);
    return (int)state;
}
