/* Fitting a surrogate's parameters, and choosing its warp by how probable it makes the results. */
#ifndef GPFIT_OPTIMIZER_WARPED_FIT_H
#define GPFIT_OPTIMIZER_WARPED_FIT_H

#include "core/definition/definition.h"
#include "core/optimizer/surrogate.h"
#include "core/optimizer/warp.h"

/* The definition's target is sign * warp(sign * value), so it rises with the value. */
typedef struct {
    definition *definition;
    int level;
    warp bend;
    dataset data;        /* the definition's rows, with known_noise */
    double *known_noise; /* [rows] */
    double log_jacobian; /* from the values to the standardized target */

    double *values; /* [parameter_count] once fitted */
    double jitter;
    double score; /* a log density of the values as they were told, so levels can be compared */
} warped_fit;

/* Fills in the definition, data and Jacobian for fit->bend. */
gpfit_status warped_model_build(warped_fit *fit, const optimizer_spec *spec, const surrogate_data *data,
                                gpfit_error *error);

/* Release the fit whatever the status. This opens the owner's back end if it is not open yet. */
gpfit_status warped_fit_run(warped_fit *best, gpfit_optimizer *owner, const surrogate_data *data,
                            gpfit_error *error);
void warped_fit_release(warped_fit *fit);

#endif
