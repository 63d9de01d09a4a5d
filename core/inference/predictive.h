/* The distribution of a new observation, given a normal belief about the latent function. */
#ifndef GPFIT_CORE_PREDICTIVE_H
#define GPFIT_CORE_PREDICTIVE_H

#include "core/inference/observation.h"

/* On the modelled scale. */
typedef struct {
    double mean, variance; /* of the latent function */
    double noise; /* the row's observation_variance; a Gaussian one may be part of `variance` instead */
} latent_moments;

/* In the target's own units. For bernoulli, the interval bounds the probability. */
typedef struct {
    double mean, sd, lower, upper, sd_latent;
} own_prediction;

/* The interval holds what a normal has within `z` deviations. With z = 0, only `mean` is to be read. */
own_prediction predictive_summary(const gp_values *at, const encoder_target *target, latent_moments latent,
                                  double z);

/* The negative log density or probability of a target in its own units, so with the Jacobian. */
double predictive_nlpd(const gp_values *at, const encoder_target *target, latent_moments latent,
                       double own_target);

/* The normal score of a modelled target's place in the distribution; for a class or count, of the middle of
 * its step. */
double predictive_z(const gp_values *at, latent_moments latent, double y);

#endif
