/* Counts of mean m = exp f and variance m + m^2 / shape: the events before so many failures, where an event
 * has the odds m / shape. */
#include <gsl/gsl_sf_gamma.h>
#include <gsl/gsl_sf_psi.h>

#include "core/likelihood/catalog.h"
#include "core/likelihood/counts.h"
#include "core/likelihood/logistic.h"

/* The shape is the failures, and its logarithm the origin. */
static density_terms terms(const row_density *self, double f) {
    density_terms found = logistic_terms(self, f);
    found.by_own -= found.slope / self->failures;
    return found;
}

static row_density density(const family_row *row) {
    double y = row->y, shape = row->own;
    row_density made = logistic_density(y, shape, log(shape));
    made.at = terms;
    made.constant = -gsl_sf_lnbeta(y + 1, shape) - log(y + shape);
    made.constant_by_own = gsl_sf_psi(y + shape) - gsl_sf_psi(shape);
    return made;
}

static double at_most(const family_row *row, latent_belief latent, double k) {
    return logistic_below_beta((latent_belief){latent.mean - log(row->own), latent.variance}, k + 1,
                               row->own);
}

static own_prediction summary(const family_row *row, latent_belief latent, double z) {
    return count_summary(at_most, row, latent, 1 / row->own, z);
}

static double normal_score(const family_row *row, latent_belief latent, double within) {
    return count_normal_score(at_most, row, latent, within);
}

/* Towards its upper bound the family is Poisson's, for counts of up to thousands. */
static const family_parameter SHAPE = {"shape",          .start = 3,       .low = 1e-3,
                                       .high = 1e8,      .below = 10,      .above = 10,
                                       .prior_mode = 10, .prior_sigma = 3, .has_units = true};

const family negative_binomial_family = {.name = "negative_binomial",
                                         .support = SUPPORT_COUNTS,
                                         .link = LINK_LOG,
                                         .own = &SHAPE,
                                         .sites = &expectation_propagation,
                                         .summary = summary,
                                         .log_predictive = density_log_predictive,
                                         .normal_score = normal_score,
                                         .density = density};
