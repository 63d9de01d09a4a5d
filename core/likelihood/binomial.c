/* Successes out of a row's trials. f is the log odds of one. */
#include <gsl/gsl_sf_gamma.h>

#include "core/likelihood/catalog.h"
#include "core/likelihood/logistic.h"

static double successes_of(const family_row *row) {
    return round(row->y * row->trials);
}

static row_density density(const family_row *row) {
    double successes = successes_of(row), failures = row->trials - successes;
    row_density made = logistic_density(successes, failures, 0);
    made.constant = -gsl_sf_lnbeta(successes + 1, failures + 1) - log1p(row->trials);
    return made;
}

/* There are at most k successes if p lies below the (k + 1)th of so many uniform numbers. */
static double at_most(const family_row *row, latent_belief latent, double k) {
    return k < 0 ? 0 : k >= row->trials ? 1 : logistic_below_beta(latent, k + 1, row->trials - k);
}

static double normal_score(const family_row *row, latent_belief latent, double within) {
    double k = successes_of(row);
    return normal_score_of((1 - within) * at_most(row, latent, k - 1) + within * at_most(row, latent, k));
}

const family binomial_family = {.name = "binomial",
                                .support = SUPPORT_SHARES,
                                .link = LINK_LOGIT,
                                .sites = &expectation_propagation,
                                .summary = trial_summary,
                                .log_predictive = density_log_predictive,
                                .normal_score = normal_score,
                                .density = density};
