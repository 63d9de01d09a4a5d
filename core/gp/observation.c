#include "core/gp/observation.h"

#include <math.h>

void observation_rows(double *residual, double *variance, const gp_values *at, const dataset *data) {
    for (size_t row = 0; row < data->rows; row++) {
        residual[row] = data->target[row] - observation_mean(at);
        variance[row] = observation_variance(at, data->known_noise, row);
    }
}

void observation_pull_back(double *gradient, const gp_values *at, double by_means, double by_variances) {
    gradient[at->parameters->mean] = by_means;
    gradient[at->parameters->noise] = by_variances;
}

double observation_next_jitter(double jitter, double mean_diagonal) {
    static const double shares[] = {1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4};
    for (size_t i = 0; isfinite(mean_diagonal) && i < sizeof shares / sizeof *shares; i++)
        if (shares[i] * mean_diagonal > jitter)
            return shares[i] * mean_diagonal;
    return 0;
}

/* Of exp(x), for x normal. */
static double lognormal_sd(double mean, double variance) {
    return exp(mean + variance / 2) * sqrt(expm1(variance));
}

own_prediction observation_predict(const encoder_target *target, double mean, double variance, double noise,
                                   double z) {
    double centre = target->centre + target->spread * mean;
    double sd = target->spread * sqrt(variance + noise), latent = target->spread * sqrt(variance);
    if (!target->is_log)
        return (own_prediction){centre, sd, centre - z * sd, centre + z * sd, latent};
    return (own_prediction){exp(centre + sd * sd / 2), lognormal_sd(centre, sd * sd), exp(centre - z * sd),
                            exp(centre + z * sd), lognormal_sd(centre, latent * latent)};
}

double observation_nlpd(const encoder_target *target, double own_target, double mean, double variance) {
    double miss = encoder_target_encode(target, own_target) - mean;
    double log_jacobian = log(target->spread) + (target->is_log ? log(own_target) : 0);
    return (log(2 * M_PI * variance) + miss * miss / variance) / 2 + log_jacobian;
}
