#include <math.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/fit/fit.h"
#include "core/fit/jitter.h"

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

static gpfit_status fail_to_factor(const char *where, gpfit_error *error) {
    return fail_with(error, GPFIT_FAILED,
                     "the likelihood is not finite, or the kernel matrix cannot be factored even with jitter "
                     "of 1e-4 times its diagonal, at %s; look for extreme parameters, and leave "
                     "data.normalize and data.standardize on",
                     where);
}

gpfit_status fit_fail(const fit_result *result, gpfit_error *error) {
    if (result->stop == FIT_INTERRUPTED)
        return fail_with(error, GPFIT_INTERRUPTED, "interrupted before the first result");
    return fail_to_factor(result->start_count > 1 ? "any start" : "the starting values", error);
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

static bool find_mean_diagonal(double *mean_diagonal, backend *engine, const program *compiled,
                               const backend_dataset *data, backend_parameters parameters, failure *cause) {
    backend_evaluation evaluation = {.parameters = parameters};
    backend_batch *batch = engine->operations->batch_create(engine, compiled, data, 1, cause);
    bool done = batch && engine->operations->batch_evaluate(batch, &evaluation, 1, NULL, cause);
    engine->operations->batch_free(batch);
    *mean_diagonal = evaluation.mean_diagonal;
    return done;
}

gpfit_status fit_posterior(backend_posterior **posterior, double *jitter, backend *engine,
                           const program *compiled, const parameter_set *parameters,
                           const backend_dataset *data, const double *values, gpfit_error *error) {
    double tried = *jitter, mean_diagonal = 0;
    failure cause;
    do {
        backend_parameters given = fit_backend_parameters(parameters, values, tried);
        *posterior = engine->operations->posterior_create(engine, compiled, data, &given, &cause);
        if (*posterior) {
            *jitter = tried;
            return GPFIT_OK;
        }
        if (cause.kind != FAILURE_NOT_FACTORED)
            return fail_from_kernels(error, &cause);
        given = fit_backend_parameters(parameters, values, 0);
        if (tried == *jitter && !find_mean_diagonal(&mean_diagonal, engine, compiled, data, given, &cause))
            return fail_from_kernels(error, &cause);
        tried = jitter_after(tried, mean_diagonal);
    } while (tried > 0);
    return fail_to_factor("the model's values", error);
}
