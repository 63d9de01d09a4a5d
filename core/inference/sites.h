/* Likelihoods that are not Gaussian, for the files of this folder alone. Each row gets a Gaussian site in its
 * place: a pseudo-observation with a variance of its own, on which the back end does ordinary regression. */
#ifndef GPFIT_CORE_GP_SITES_H
#define GPFIT_CORE_GP_SITES_H

#include "core/base/error.h"
#include "core/inference/gp.h"
#include "kernels/backend.h"

typedef struct {
    gp_engine *engine;
    const program *compiled;
    backend_batch *matrices; /* which has `data` as the evaluation's dataset */
    const dataset *data;
    double *residual, *variance; /* [rows] the sites, filled in if the evaluation factors */
    phase_times *phases;         /* may be NULL */
} site_problem;

/* Each finds the sites, and answers the evaluation. */
gpfit_status laplace_evaluate(const site_problem *problem, gp_evaluation *evaluation, gpfit_error *error);
gpfit_status student_evaluate(const site_problem *problem, gp_evaluation *evaluation, gpfit_error *error);

/* alpha = (K + diag(variance))^-1 residual, on the batch's first dataset. */
gpfit_status gp_solve(gp_batch *batch, const gp_values *at, const double *residual, const double *variance,
                      double *alpha, gpfit_error *error);

/* One regression on the sites, or on another residual with their variances. The outputs are as in
 * backend_evaluation. */
static inline gpfit_status sites_regress(backend_evaluation *regression, const site_problem *problem,
                                         gp_evaluation *evaluation, const double *residual,
                                         gpfit_error *error) {
    regression->dataset = evaluation->dataset;
    regression->model = (backend_model){evaluation->at.values, residual, problem->variance};
    failure cause;
    if (!backend_call(problem->engine, batch_evaluate, problem->matrices, regression, 1, problem->phases,
                      &cause))
        return fail_from_kernels(error, &cause);
    evaluation->mean_diagonal = regression->mean_diagonal;
    return GPFIT_OK;
}

#endif
