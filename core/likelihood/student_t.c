/* Student's t: a row's noise is normal with the variance s / g, where g is gamma with the shape and rate
 * h = freedom / 2.
 *
 * That is not log-concave, so its sites come from variational Bayes (Tipping and Lawrence 2005). For
 * independent beliefs about f and each g, with the weights w = E g,
 *     log p(y) >= log N(y | m, K + diag(s / w)) + sum of (c(h) + h (log w - w + 1)),
 *     c(h) = log Gamma(h + 1/2) - log Gamma(h) + h log h - (h + 1/2) log(h + 1/2) + 1/2. */
#include <gsl/gsl_sf_psi.h>

#include "core/likelihood/catalog.h"
#include "core/likelihood/quadrature.h"

enum { ROW_STEPS = 30 };

/* w = (freedom + 1) / (freedom + E (y - f)^2 / s). */
static double reweigh(const family_row *row, double weight, latent_belief cavity) {
    double miss = row->y - cavity.mean, total = row->noise + weight * cavity.variance;
    return (row->own + 1) / (row->own + (row->noise * miss * miss / total + cavity.variance) / total);
}

/* It trusts a row no more than the mean alone would, so that the function has not yet bent to an outlier when
 * that is first judged. */
static site first_site(const family *self, const family_row *row, double prior_mean) {
    (void)self;
    return (site){row->y, fmax(reweigh(row, 1, (latent_belief){prior_mean, 0}), 1e-300)};
}

/* Fisher's, of one draw (Lange, Little and Taylor, 1989). */
static double freedom_information(double v) {
    return (gsl_sf_psi_1(v / 2) - gsl_sf_psi_1((v + 1) / 2)) / 4 - (v + 5) / (2 * v * (v + 1) * (v + 3));
}

/* One update of every weight is a step of EM, and so is safe. Repeating it for each row, with the others held
 * still, goes much further for no more algebra. */
static site_update update_site(const family *self, const family_row *row, site current,
                               latent_belief cavity) {
    (void)self;
    double h = row->own / 2, safe = reweigh(row, current.weight, cavity), next = safe;
    for (int step = 0; step < ROW_STEPS; step++)
        next = reweigh(row, next, cavity);
    double constant = log_gamma(h + 0.5) - log_gamma(h) - h * log1p(0.5 / h) - log(h + 0.5) / 2 + 0.5,
           misfit = log(current.weight) - current.weight + 1;
    return (site_update){.next = {row->y, next},
                         .safe = {row->y, safe},
                         .log_term = constant + h * misfit,
                         .drift = {sqrt(row->own + 1) / 2 * log(safe / current.weight)},
                         .by_own = (gsl_sf_psi(h + 0.5) - gsl_sf_psi(h) - log1p(0.5 / h) + misfit) / 2,
                         .own_information = fmax(freedom_information(row->own), 0)};
}

/* The probability of lying more than `distance` above the mean, and the log density there. */
static double tail_beyond(double *log_density, const family_row *row, latent_belief latent, double distance) {
    gamma_grid grid = gamma_grid_for(row->own / 2, 1);
    grid.low -= fmin(log1p(distance * distance / (row->own * row->noise)), 600);
    double tail = 0, peak = -INFINITY, sum = 0;
    for (int i = gamma_grid_size(&grid); i-- > 0;) {
        double x = grid.high - i * grid.step, variance = latent.variance + row->noise * exp(-x);
        double log_weight = gamma_log_weight(&grid, x), z = distance / sqrt(variance);
        double term = log_weight - (log(2 * M_PI * variance) + z * z) / 2;
        tail += exp(log_weight) * normal_below(-z);
        if (term > peak)
            sum = sum * exp(peak - term) + 1;
        else if (isfinite(term))
            sum += exp(term - peak);
        peak = fmax(peak, term);
    }
    *log_density = peak + log(sum);
    return tail;
}

/* Newton's method on the logarithms of the distance and the tail, between which a power law is a line. */
static double half_width(const family_row *row, latent_belief latent, double z) {
    double distance = z * sqrt(latent.variance + row->noise), wanted = log(normal_below(-z));
    for (int i = 0; i < QUADRATURE_MOST_STEPS && distance > 0 && row->noise > 0; i++) {
        double log_density, log_tail = log(tail_beyond(&log_density, row, latent, distance));
        double step = (log_tail - wanted) * exp(log_tail - log_density) / distance;
        distance *= exp(fmax(fmin(step, 2), -1));
        if (!(fabs(step) > 1e-5))
            break;
    }
    return distance;
}

/* The variance may not exist. For the sd stands half of the interval that a normal has within one deviation.
 */
static own_prediction summary(const family_row *row, latent_belief latent, double z) {
    double wide = half_width(row, latent, z);
    return (own_prediction){latent.mean, half_width(row, latent, z > 0), latent.mean - wide,
                            latent.mean + wide, sqrt(latent.variance)};
}

static double log_predictive(const family *self, const family_row *row, latent_belief latent) {
    (void)self;
    double log_density;
    tail_beyond(&log_density, row, latent, fabs(row->y - latent.mean));
    return log_density;
}

static double normal_score(const family_row *row, latent_belief latent, double within) {
    (void)within;
    double miss = row->y - latent.mean, log_density;
    return copysign(normal_score_of(tail_beyond(&log_density, row, latent, fabs(miss))), miss);
}

/* A share of up to 1 / (1 + freedom) of the rows may be wild without inflating the scale. */
static const family_parameter FREEDOM = {"degrees_of_freedom", .start = 4, .low = 0.5,      .high = 1000,
                                         .below = 4,           .above = 2, .prior_mode = 8, .prior_sigma = 2};

static const site_rules VARIATIONAL_BAYES = {.is_bound = true, .first = first_site, .update = update_site};

const family student_t_family = {.name = "student_t",
                                 .own = &FREEDOM,
                                 .has_heavy_tails = true,
                                 .sites = &VARIATIONAL_BAYES,
                                 .summary = summary,
                                 .log_predictive = log_predictive,
                                 .normal_score = normal_score};
