/* The one-dimensional integrals that families share. The integrands are smooth and fall off fast, so the
 * trapezoid rule converges geometrically, and leaves errors near 1e-10. */
#ifndef GPFIT_CORE_QUADRATURE_H
#define GPFIT_CORE_QUADRATURE_H

#include <math.h>

#include "core/likelihood/family.h"

enum { QUADRATURE_MOST_NODES = 100000, QUADRATURE_MOST_STEPS = 200 };

static const double QUADRATURE_NEGLIGIBLE = 25; /* nats below an integrand's peak */

static inline double normal_below(double z) {
    return erfc(-z * M_SQRT1_2) / 2;
}

/* Its inverse, for shares no nearer to 0 or 1 than these sums resolve. */
double normal_score_of(double share);

static inline double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

/* Of exp(x), for x normal. */
static inline double lognormal_sd(double mean, double variance) {
    return exp(mean + variance / 2) * sqrt(expm1(variance));
}

/* ---- A log-concave density of f, times a normal ---- */

typedef struct {
    double value, slope, curvature; /* log p(y | f), and by f its derivative and minus its second */
    double by_own;
} density_terms;

/* Sums over nodes at the distances d from the product's peak, each weighted by the product over its peak. The
 * slope counts from the peak's. */
typedef struct {
    double mass, first, second, slopes, products, by_own; /* of 1, d, d^2, slope, slope d and by_own */
} tilted_sums;

static inline void tilted_sums_add(tilted_sums *sums, double weight, double d, double slope) {
    sums->mass += weight;
    sums->first += weight * d;
    sums->second += weight * d * d;
    sums->slopes += weight * slope;
    sums->products += weight * slope * d;
}

/* Nodes `step` apart, from the peak outwards. It lies `shift` from the normal's mean. */
typedef struct {
    latent_belief normal;
    double shift, step;
    density_terms peak;
} tilted_walk;

void density_walk(tilted_sums *sums, const row_density *density, const tilted_walk *walk);

/* One row's log p(y | f). The constant is kept apart, so that large counts keep their digits. */
struct row_density {
    density_terms (*at)(const row_density *self, double f);
    double events, failures, origin; /* for `at` */
    double constant, constant_by_own;
    double widest_step; /* in f, that resolves it however wide the normal is */
    void (*walk)(tilted_sums *sums, const row_density *self,
                 const tilted_walk *walk); /* or NULL for density_walk */
};

typedef struct {
    double log_mass, mean;
    double slope, by_own; /* of log_mass, by the normal's mean and by the family's own parameter */
    double precision;     /* its own, less the normal's */
} tilted_moments;

tilted_moments density_tilt(const row_density *density, latent_belief normal);

/* A family's log_predictive, from its density. */
double density_log_predictive(const family *self, const family_row *row, latent_belief latent);

/* ---- Expectations over x = log g, where g is gamma with this shape and mean 1 ---- */

typedef struct {
    double shape, low, high, step, log_weight;
} gamma_grid;

gamma_grid gamma_grid_for(double shape, double widest_step);

static inline int gamma_grid_size(const gamma_grid *grid) {
    return (int)fmin((grid->high - grid->low) / grid->step + 1, QUADRATURE_MOST_NODES);
}

static inline double gamma_log_weight(const gamma_grid *grid, double x) {
    return grid->log_weight + grid->shape * (x - expm1(x));
}

#endif
