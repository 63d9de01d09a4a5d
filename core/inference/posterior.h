/* A posterior's insides, for the files of this folder alone. */
#ifndef GPFIT_CORE_GP_POSTERIOR_H
#define GPFIT_CORE_GP_POSTERIOR_H

#include "core/base/error.h"
#include "core/inference/gp.h"
#include "core/inference/vecchia.h"

struct gp_posterior {
    gp_engine *engine, *hardware; /* the first is the second, or the wrapper around it */
    vecchia wrapper;
    const program *compiled;
    gp_values at;
    dataset data;
    double *observed; /* [2][rows]: residuals and variances */
    backend_posterior *factor;
    double values[];
};

/* Passes on a failure to make room for `data`, with the way out if that was the memory for exact inference.
 */
gpfit_status gp_fail_on_rows(const failure *cause, const dataset *data, gpfit_error *error);

#endif
