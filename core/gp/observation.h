/* How a target arises from the latent function: around a constant mean, with Gaussian noise. A row's variance
 * is the fitted noise, the jitter and its own known variance, in training and in prediction alike. */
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

static inline double observation_mean(const gp_values *at) {
    return at->values[at->parameters->mean];
}

static inline double observation_variance(const gp_values *at, const double *known_noise, size_t row) {
    return at->values[at->parameters->noise] + at->jitter + (known_noise ? known_noise[row] : 0);
}

/* residual[rows] = target - mean, and variance[rows]. */
void observation_rows(double *residual, double *variance, const gp_values *at, const dataset *data);

/* Sets the gradient by the mean and the noise, from the sums of that by each row's mean and variance. */
void observation_pull_back(double *gradient, const gp_values *at, double by_means, double by_variances);

/* The least of 1e-12, 1e-11, ... 1e-4 times the mean diagonal that is above `jitter`; 0 if none is. */
double observation_next_jitter(double jitter, double mean_diagonal);

/* A new observation, in the target's own units. */
typedef struct {
    double mean, sd, lower, upper, sd_latent;
} own_prediction;

/* From moments on the modelled scale. `z` is the interval's half width in deviations. */
own_prediction observation_predict(const encoder_target *target, double mean, double variance, double noise,
                                   double z);

/* The negative log density of a target in its own units, so with the Jacobian. `variance` includes noise. */
double observation_nlpd(const encoder_target *target, double own_target, double mean, double variance);

#endif
