#include "core/likelihood/logistic.h"

#include <gsl/gsl_sf_gamma.h>

density_terms logistic_terms(const row_density *self, double f) {
    double odds = f - self->origin, rare = exp(-fabs(odds)), likelier = 1 / (1 + rare), shared = log1p(rare);
    double p = odds > 0 ? likelier : rare * likelier, q = odds > 0 ? rare * likelier : likelier;
    double log_p = (odds > 0 ? 0 : odds) - shared, log_q = (odds > 0 ? -odds : 0) - shared;
    return (density_terms){self->events * log_p + self->failures * log_q,
                           self->events * q - self->failures * p, (self->events + self->failures) * p * q,
                           log_q};
}

/* One trial has simple poles at f = +- pi i. Many make a cliff like exp(-exp f), which allows half the step.
 */
row_density logistic_density(double events, double failures, double origin) {
    return (row_density){logistic_terms, events, failures, origin,
                         .widest_step = events + failures > 1 ? 0.45 : 0.9};
}

double logistic_chance(latent_belief latent, bool outcome) {
    row_density density = logistic_density(outcome, !outcome, 0);
    return exp(density_tilt(&density, latent).log_mass);
}

/* The sum is over logit B, from its peak outwards, of the chance that f lies above it. With a small b its
 * right tail is long, but that chance ends it. */
double logistic_below_beta(latent_belief latent, double a, double b) {
    row_density density = logistic_density(a, b, 0);
    double peak = log(a / b), width = fmin(sqrt(1 / a + 1 / b), 1),
           sd = fmax(sqrt(latent.variance), width / 50);
    double step = fmin(sd, fmin(0.6 * width, 0.4)), log_weight = log(step) - gsl_sf_lnbeta(a, b), above = 0;
    for (int side = -1; side <= 1; side += 2) {
        for (int i = side > 0; i < QUADRATURE_MOST_NODES; i++) {
            double t = peak + side * i * step, term = log_weight + density.at(&density, t).value,
                   z = (latent.mean - t) / sd;
            above += exp(term) * normal_below(z);
            if (term < -QUADRATURE_NEGLIGIBLE - 5 || (side > 0 && z < -7))
                break;
        }
    }
    return 1 - above;
}

row_density trial_density(const family_row *row) {
    return logistic_density(row->y * row->trials, (1 - row->y) * row->trials, 0);
}

/* From the rarer outcome, whose small probability keeps its digits. */
own_prediction trial_summary(const family_row *row, latent_belief latent, double z) {
    (void)row;
    latent_belief rare = {-fabs(latent.mean), latent.variance};
    row_density twice = logistic_density(2, 0, 0);
    double p = logistic_chance(rare, true), square = z > 0 ? exp(density_tilt(&twice, rare).log_mass) : 0,
           half = z * sqrt(latent.variance);
    return (own_prediction){latent.mean > 0 ? 1 - p : p, sqrt(p * (1 - p)), 1 / (1 + exp(half - latent.mean)),
                            1 / (1 + exp(-half - latent.mean)), sqrt(fmax(square - p * p, 0))};
}

double trial_normal_score(const family_row *row, latent_belief latent, double within) {
    return row->y > 0 ? -normal_score_of((1 - within) * logistic_chance(latent, true))
                      : normal_score_of(within * logistic_chance(latent, false));
}
