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

/* From node to node, the odds against the outcome and the normal's ratios change by fixed factors, so no node
 * needs an exponential. */
static void walk_one_trial(tilted_sums *sums, const row_density *self, const tilted_walk *walk) {
    static const double MOST_EXPONENT = 300, LEAST_WEIGHT = 1e-10;
    double sign = self->events > 0 ? 1 : -1, f = walk->normal.mean + walk->shift, step = walk->step;
    if (fabs(f) > MOST_EXPONENT) {
        density_walk(sums, self, walk);
        return;
    }
    double against = exp(-sign * f), growth = exp(-sign * step), at_peak = 1 / (1 + against),
           normal = 1 + against;
    double ratio = exp(-step * (walk->shift + step / 2) / walk->normal.variance),
           bend = exp(-step * step / walk->normal.variance), weight = 1;
    tilted_sums own = *sums;
    for (int i = 1; i < QUADRATURE_MOST_NODES && weight > LEAST_WEIGHT; i++) {
        against *= growth;
        normal *= ratio;
        ratio *= bend;
        double chance = 1 / (1 + against);
        weight = normal * chance;
        tilted_sums_add(&own, weight, i * step, sign * (at_peak - chance));
    }
    *sums = own;
}

row_density logistic_trial(bool outcome) {
    row_density density = logistic_density(outcome, !outcome, 0);
    density.walk = walk_one_trial;
    return density;
}

double logistic_chance(latent_belief latent, bool outcome) {
    row_density density = logistic_trial(outcome);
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
    return row->trials == 1 ? logistic_trial(row->y > 0)
                            : logistic_density(row->y * row->trials, (1 - row->y) * row->trials, 0);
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
