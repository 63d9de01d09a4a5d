/* For frameworks that keep their own model and differentiate it in reverse, as BoTorch does. Include gpfit.h.
 */
#ifndef GPFIT_FRAMEWORK_H
#define GPFIT_FRAMEWORK_H

#include "model.h"

/* ---- Many small joint posteriors ----
 *
 * The points come in blocks of `block_size`, and each block has the posterior that gpfit_model_posterior
 * would give it alone. A point that has the same place in every block is worked out once for many of them.
 * Inference must be exact, and a model that a fit chose must be one untransformed process. */

/* mean[count] and covariance[blocks][block_size][block_size]. */
GPFIT_API gpfit_status gpfit_model_block_posterior(gpfit_model *model, const gpfit_points *points,
                                                   size_t block_size, double *mean, double *covariance,
                                                   const gpfit_options *options, gpfit_error *error);

/* gradient[count][input_count]: that of a function by the raw inputs, given its gradients by the mean and the
 * covariance, which need not be symmetric. It is 0 by labels. */
GPFIT_API gpfit_status gpfit_model_block_pull_back(gpfit_model *model, const gpfit_points *points,
                                                   size_t block_size, const double *by_mean,
                                                   const double *by_covariance, double *gradient,
                                                   const gpfit_options *options, gpfit_error *error);

/* ---- The bare objective. Arrays are [parameter_count], in the order and units of gpfit_parameter.value.
 * ---- */

/* Fits as gpfit_model_fit does a written kernel, but counts rows that are repeated whole, and looks for no
 * warnings or standard errors. */
GPFIT_API gpfit_status gpfit_model_maximize(gpfit_model *model, double *values, const gpfit_options *options,
                                            gpfit_error *error);

/* The log marginal likelihood at any values, even beyond the bounds, and its gradient, which is 0 by fixed
 * parameters. The model keeps its own values. */
GPFIT_API gpfit_status gpfit_model_evaluate_at(gpfit_model *model, const double *values,
                                               double *log_likelihood, double *gradient, gpfit_error *error);

#endif
