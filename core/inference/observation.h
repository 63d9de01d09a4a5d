/* Each row's mean and variance, from the parameters and back, in training and in prediction alike.
 *
 *     mean = (the mean, or its label's) + sum of slope x + log exposure
 *
 *     variance = (the noise, or its label's) exp(sum of variation_k cos(k pi u)) / weight + jitter + known
 * variance
 *
 * x is an input; u runs from 0 to 1 over an input's training range, and stays there beyond it.
 * Each output, and each split of several classes, has its own means, slopes and noises. */
#ifndef GPFIT_CORE_OBSERVATION_H
#define GPFIT_CORE_OBSERVATION_H

#include "core/data/encoder.h"
#include "core/parameters/parameters.h"

/* A model's parameters, at some values. */
typedef struct {
    const parameter_set *parameters;
    const double *values; /* [parameters->count] */
    double jitter;
} gp_values;

static inline const family *observation_family(const gp_values *at) {
    return at->parameters->observation.likelihood;
}

/* The output that a row is for, or else the dataset's split of the classes. */
size_t observation_group(const observation_layout *layout, const dataset *data, size_t row);

/* The `trials` of a row's latent_moments: a class is scored as one observation, whatever its weight. */
double observation_scored_trials(const gp_values *at, const dataset *data, size_t row);

/* What a row of the dataset shows to its function: the `y` and `trials` of a family_row. */
family_row observation_outcome(const observation_layout *layout, const dataset *data, size_t row);

/* Whether the means or the variances depend on the inputs. */
bool observation_varies(const parameter_set *set);

/* These read the dataset's inputs only if they must, and never its target. */
double observation_level(const gp_values *at, const dataset *data, size_t row); /* the mean's first part */
double observation_fitted_mean(const gp_values *at, const dataset *data,
                               size_t row); /* all but the exposure */
parameter_run observation_label_means(const gp_values *at, const dataset *data,
                                      size_t row); /* of its group */
double observation_mean(const gp_values *at, const dataset *data, size_t row);
double observation_variance(const gp_values *at, const dataset *data, size_t row);

double observation_own(const gp_values *at); /* the family's own parameter; 0 if it has none */

/* Adds the derivatives of a row's mean by the inputs to gradient[input_count]. */
void observation_mean_gradient(double *gradient, const gp_values *at, const dataset *data, size_t row);

/* residual[rows] = target - mean, and variance[rows]. */
void observation_rows(double *residual, double *variance, const gp_values *at, const dataset *data);

/* Sets the gradient by the noise and every parameter after it, from that by each row's mean and variance.
 * Either may be NULL, for zeros. */
void observation_pull_back(double *gradient, const gp_values *at, const dataset *data, const double *by_mean,
                           const double *by_variance);

/* The least of 1e-12, 1e-11, ... 1e-4 times the mean diagonal that is above `jitter`; 0 if none is. */
double observation_next_jitter(double jitter, double mean_diagonal);

#endif
