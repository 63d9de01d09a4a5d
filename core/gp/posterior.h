/* A posterior's insides, for the files of this folder alone. */
#ifndef GPFIT_CORE_GP_POSTERIOR_H
#define GPFIT_CORE_GP_POSTERIOR_H

#include "core/base/error.h"
#include "core/gp/gp.h"
#include "kernels/backend.h"

struct gp_posterior {
    gp_engine *engine;
    const program *compiled;
    gp_values at;
    dataset data;
    double *observed; /* [2][rows]: residuals and variances */
    backend_posterior *factor;
    double values[];
};

#endif
