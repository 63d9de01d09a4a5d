#include <math.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/fit/fit.h"

static const struct {
    const char *name, *reason;
    bool converged;
} STOPS[FIT_STOPS] = {
    [FIT_NOT_RUN] = {"not_run", "", false},
    [FIT_FLAT] = {"flat", "the gradient vanished", true},
    [FIT_SETTLED] = {"settled", "the log posterior stopped rising", true},
    [FIT_ROUNDING] = {"rounding", "any further gain is lost in rounding", true},
    [FIT_NOTHING_FREE] = {"nothing_free", "every parameter is fixed", true},
    [FIT_ITERATIONS] = {"iterations", "it reached fit.max_iterations", false},
    [FIT_BLOCKED] = {"blocked", "further steps give a matrix that cannot be factored", false},
    [FIT_INTERRUPTED] = {"interrupted", "it was interrupted", false},
    [FIT_FAILED] = {"failed", "the starting matrix cannot be factored", false},
};

bool fit_stop_converged(fit_stop stop) {
    return STOPS[stop].converged;
}

const char *fit_stop_name(fit_stop stop) {
    return STOPS[stop].name;
}

const char *fit_stop_reason(fit_stop stop) {
    return STOPS[stop].reason;
}

bool fit_has_result(const fit_result *result) {
    return result->values && isfinite(result->log_likelihood);
}

gpfit_status fit_fail(const fit_result *result, gpfit_error *error) {
    if (result->stop == FIT_INTERRUPTED)
        return fail_with(error, GPFIT_INTERRUPTED, "interrupted before the first result");
    return gp_fail_to_factor(result->start_count > 1 ? "any start" : "the starting values", error);
}

void fit_result_free(fit_result *result) {
    for (size_t i = 0; result->starts && i < result->start_count; i++) {
        free(result->starts[i].trace);
        free(result->starts[i].values);
    }
    free(result->starts);
    free(result->values);
    free(result->gradient);
    *result = (fit_result){0};
}
