/* A posterior's insides, for the files of this folder alone. */
#ifndef GPFIT_CORE_GP_POSTERIOR_H
#define GPFIT_CORE_GP_POSTERIOR_H

#include "core/base/error.h"
#include "core/inference/gp.h"
#include "core/solver/engine.h"

static const double SILENT_ROW = 1e100; /* the variance of one that tells nothing */

struct gp_posterior {
    gp_engine *engine, *hardware; /* the first is the second, or the solver that stands on it */
    solver_engine solver;
    const program *compiled;
    gp_values at;
    dataset data;
    double *observed; /* [2][rows]: residuals and variances */
    backend_posterior *factor;
    double *weights; /* [2][rows]: alpha and the diagonal of K^-1; NULL until the second is needed */
    gp_accuracy accuracy;
    bool is_prior;
    const gp_posterior *lender; /* of its sites, while it is being made; or NULL */

    gp_posterior **further; /* [functions - 1], in the whole alone */
    size_t *whole_rows;     /* [rows] in each of those: where its rows are in the whole, ascending */
    double values[];
};

/* Of the dataset's function alone, with sites as accurate as that. */
gpfit_status posterior_of_function(gp_posterior **posterior, gp_engine *engine, const program *compiled,
                                   const dataset *data, gp_values at, gp_accuracy accuracy,
                                   gpfit_error *error);

/* gp_shadow, of the whole or of that function alone. */
gpfit_status posterior_shadow(gp_posterior **shadow, const gp_posterior *posterior, const double *values,
                              bool is_whole, gpfit_error *error);

gpfit_status posterior_find_weights(gp_posterior *self, gpfit_error *error);

/* [count + 3][count] zeros, if there is room to factor them too. */
gpfit_status posterior_make_square(double **square, size_t count, const char *purpose, gpfit_error *error);

/* Adds the prior mean to what a solver has predicted. */
void posterior_add_mean(const gp_posterior *self, const posterior_query *query);

/* Passes on a failure to make room for `data`, with the way out if that was the memory for exact inference.
 */
gpfit_status gp_fail_on_rows(const failure *cause, const dataset *data, gpfit_error *error);

#endif
