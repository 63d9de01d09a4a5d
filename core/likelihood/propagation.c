/* A row's site is the normal that, times its cavity, has the mean and variance of its density times its
 * cavity. Then log p(y) is about
 *     the regression's likelihood + sum of (log tilted mass - log N(site's mean | cavity, site's variance)).
 */
#include "core/likelihood/propagation.h"

/* Of the cavity's precision, or of 1. A cavity's variance is a difference from the site's, and would be lost
 * in the rounding of a wider one. */
static const double LEAST_WEIGHT = 1e-6;
static const double FIRST_VARIANCE = 1; /* of the cavity, before there is one */

static site match_moments(tilted_moments tilted, latent_belief cavity) {
    double least = LEAST_WEIGHT * fmax(1 / fmax(cavity.variance, 1), 1e-3 * tilted.slope * tilted.slope),
           weight = fmax(tilted.precision, fmin(least, 1));
    return (site){tilted.mean + tilted.slope / weight, weight};
}

static site first_site(const family *self, const family_row *row, double prior_mean) {
    row_density density = self->density(row);
    /* A kernel such as `linear` may carry the function far from its mean, and sites that are fitted to log
     * odds out there are nearly flat, so that the first sweep overshoots beyond recall. */
    latent_belief cavity = {prior_mean,
                            FIRST_VARIANCE + (self->link == LINK_LOGIT ? prior_mean * prior_mean : 0)};
    return match_moments(density_tilt(&density, cavity), cavity);
}

/* The drift is measured as if all the sites moved together, so a site's own weight is all that resists it. */
static site_update update_site(const family *self, const family_row *row, site current,
                               latent_belief cavity) {
    row_density density = self->density(row);
    tilted_moments tilted = density_tilt(&density, cavity);
    site next = match_moments(tilted, cavity);
    double total = cavity.variance + 1 / current.weight, miss = current.mean - cavity.mean;
    double force = miss / total, mean = cavity.mean + cavity.variance * force,
           weight = fmax(current.weight, next.weight);
    return (site_update){
        .next = next,
        .log_term = tilted.log_mass + (log(2 * M_PI * total) + miss * force) / 2,
        .drift = {(tilted.slope + next.weight * (tilted.mean - mean) - force) / sqrt(2 * weight),
                  (next.weight - current.weight) / 2 *
                      sqrt(cavity.variance / (weight * (1 + weight * cavity.variance)))},
        .by_own = tilted.by_own,
        .own_information = tilted.by_own * tilted.by_own};
}

const site_rules expectation_propagation = {.first = first_site, .update = update_site};
