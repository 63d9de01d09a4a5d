/* The distribution of a new observation in the target's own units, given normal beliefs about the latent
 * functions. There is one function, or with several classes one for each split. */
#ifndef GPFIT_CORE_PREDICTIVE_H
#define GPFIT_CORE_PREDICTIVE_H

#include "core/inference/observation.h"

enum { MOST_FUNCTIONS = MOST_CLASSES - 1 };

/* On the modelled scale. Each `latent` below has one for each function. */
typedef struct {
    double mean, variance; /* of the latent function */
    double noise;  /* the row's observation_variance; a Gaussian one may be part of `variance` instead */
    double trials; /* of the observation that is scored; 0 stands for 1 */
    /* From the parameters' uncertainty: what it has added to those variances without a say in the mean, and
     * the degrees of freedom that it leaves a Gaussian observation, or 0. */
    double widening, freedom;
} latent_moments;

/* As the `target` below, it leaves everything on the modelled scale. */
static const encoder_target UNTRANSFORMED = {.spread = 1, .deviation = 1};

/* The interval holds what a normal has within `z` deviations. With z = 0, only `mean` is to be read. Of
 * several classes, that is the index of the likeliest, and the rest are NaN. */
own_prediction predictive_summary(const gp_values *at, const encoder_target *target,
                                  const latent_moments *latent, double z);

/* probabilities[classes], where the model has splits. */
void predictive_classes(double *probabilities, const gp_values *at, const latent_moments *latent);

/* The negative log density or probability of a target in its own units, so with the Jacobian. */
double predictive_nlpd(const gp_values *at, const encoder_target *target, const latent_moments *latent,
                       double own_target);

/* What an RMSE is made of. For several classes, as for two, it is the probability given to the wrong ones. */
double predictive_miss(const gp_values *at, double own_target, double mean, double nlpd);

/* The normal score of a modelled target's place in the distribution; with several classes, of the first
 * split. For a class or count, `within` says how far up its step: at random, the score is standard normal. */
double predictive_z(const gp_values *at, const latent_moments *latent, double y, double within);

#endif
