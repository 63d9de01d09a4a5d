/* y = f + a normal noise. A prediction with degrees of freedom is a Student's t of the same variance. */
#include "core/likelihood/catalog.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sf_gamma.h>
#include <math.h>

static const double FAR_OUT = 30; /* deviations; beyond them a normal's tail has no digits */

static double scale_of(const family_row *row, latent_belief latent) {
    return sqrt((latent.variance + row->noise) * (row->freedom > 0 ? 1 - 2 / row->freedom : 1));
}

static own_prediction summary(const family_row *row, latent_belief latent, double z) {
    double half = scale_of(row, latent) *
                  (row->freedom > 0 && z > 0 ? gsl_cdf_tdist_Qinv(gsl_cdf_ugaussian_Q(z), row->freedom) : z);
    return (own_prediction){latent.mean, sqrt(latent.variance + row->noise), latent.mean - half,
                            latent.mean + half, sqrt(latent.variance)};
}

static double log_predictive(const family *self, const family_row *row, latent_belief latent) {
    (void)self;
    double miss = row->y - latent.mean, variance = latent.variance + row->noise, freedom = row->freedom;
    if (freedom > 0)
        return -gsl_sf_lnbeta(freedom / 2, 0.5) - log((freedom - 2) * variance) / 2 -
               (freedom + 1) / 2 * log1p(miss * miss / ((freedom - 2) * variance));
    return -(log(2 * M_PI * variance) + miss * miss / variance) / 2;
}

static double normal_score(const family_row *row, latent_belief latent, double within) {
    (void)within;
    double t = (row->y - latent.mean) / scale_of(row, latent);
    return row->freedom > 0 && isfinite(t)
               ? copysign(fmin(gsl_cdf_ugaussian_Qinv(gsl_cdf_tdist_Q(fabs(t), row->freedom)), FAR_OUT), t)
               : t;
}

const family gaussian_family = {
    .name = "gaussian", .summary = summary, .log_predictive = log_predictive, .normal_score = normal_score};
