/* y = f + a normal noise. */
#include "core/likelihood/catalog.h"

#include <math.h>

static own_prediction summary(const family_row *row, latent_belief latent, double z) {
    double sd = sqrt(latent.variance + row->noise);
    return (own_prediction){latent.mean, sd, latent.mean - z * sd, latent.mean + z * sd,
                            sqrt(latent.variance)};
}

static double log_predictive(const family *self, const family_row *row, latent_belief latent) {
    (void)self;
    double miss = row->y - latent.mean, variance = latent.variance + row->noise;
    return -(log(2 * M_PI * variance) + miss * miss / variance) / 2;
}

static double normal_score(const family_row *row, latent_belief latent, double within) {
    (void)within;
    return (row->y - latent.mean) / sqrt(latent.variance + row->noise);
}

const family gaussian_family = {
    .name = "gaussian", .summary = summary, .log_predictive = log_predictive, .normal_score = normal_score};
