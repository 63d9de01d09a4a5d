#include "core/likelihood/quadrature.h"

#include <gsl/gsl_cdf.h>

static const double LEAST_VARIANCE = 1e-16; /* whose nodes are still apart in f */

double normal_score_of(double share) {
    return gsl_cdf_ugaussian_Pinv(fmin(fmax(share, 1e-9), 1 - 1e-9));
}

/* How far from the normal's mean the product peaks, within a part of its width. Newton's method does for most
 * rows. An exponential slows that to a crawl, so later steps double until they pass the peak, and then
 * bisect.
 */
static double find_peak(density_terms *there, const row_density *density, latent_belief normal) {
    enum { NEWTON_STEPS = 5 };
    double low = -INFINITY, high = INFINITY, shift = 0, reach = 2;
    for (int i = 0; i < QUADRATURE_MOST_STEPS; i++) {
        *there = density->at(density, normal.mean + shift);
        double rise = there->slope - shift / normal.variance,
               step = rise / (there->curvature + 1 / normal.variance);
        if (step * rise < 0.1 && fabs(step) < 0.3)
            break;
        *(rise > 0 ? &low : &high) = shift;
        shift += copysign(i < NEWTON_STEPS ? fmin(fabs(step), reach) : reach, rise);
        if (isfinite(high - low) && (i >= NEWTON_STEPS || shift <= low || shift >= high))
            shift = (low + high) / 2;
        reach *= 2;
    }
    return shift;
}

void density_walk(tilted_sums *sums, const row_density *density, const tilted_walk *walk) {
    double term = 0, half_precision = 0.5 / walk->normal.variance;
    for (int i = 1; i < QUADRATURE_MOST_NODES && term > 2 - QUADRATURE_NEGLIGIBLE; i++) {
        double d = i * walk->step;
        density_terms at = density->at(density, walk->normal.mean + walk->shift + d);
        term = at.value - walk->peak.value - d * (2 * walk->shift + d) * half_precision;
        double weight = exp(term);
        tilted_sums_add(sums, weight, d, at.slope - walk->peak.slope);
        sums->by_own += weight * at.by_own;
    }
}

/* The sum goes outwards from the peak, since a large count's is far narrower than the normal. By parts,
 *     d log mass / d mean = E slope,   and   1 / Var f - 1 / variance = -Cov(f, slope) / Var f,
 * and neither cancels, whichever factor is the narrower. */
tilted_moments density_tilt(const row_density *density, latent_belief normal) {
    normal.variance = fmax(normal.variance, LEAST_VARIANCE);
    tilted_walk walk = {.normal = normal};
    walk.shift = find_peak(&walk.peak, density, normal);
    double widest = density->widest_step,
           step = 1 / sqrt((walk.peak.curvature + 1 / normal.variance) / 0.64 + 1 / (widest * widest));
    tilted_sums sums = {.mass = 1, .by_own = walk.peak.by_own};
    for (int side = -1; side <= 1; side += 2) {
        walk.step = side * step;
        (density->walk ? density->walk : density_walk)(&sums, density, &walk);
    }
    double offset = sums.first / sums.mass;
    return (tilted_moments){
        .log_mass = density->constant + walk.peak.value - walk.shift * walk.shift / (2 * normal.variance) +
                    log(sums.mass * step / sqrt(2 * M_PI * normal.variance)),
        .mean = normal.mean + walk.shift + offset,
        .slope = walk.peak.slope + sums.slopes / sums.mass,
        .by_own = density->constant_by_own + sums.by_own / sums.mass,
        .precision = (offset * sums.slopes - sums.products) / (sums.second - offset * sums.first)};
}

double density_log_predictive(const family *self, const family_row *row, latent_belief latent) {
    row_density density = self->density(row);
    return density_tilt(&density, latent).log_mass;
}

gamma_grid gamma_grid_for(double shape, double widest_step) {
    double width = sqrt(2 * QUADRATURE_NEGLIGIBLE / shape), step = fmin(widest_step, 0.6 / sqrt(shape + 1));
    double constant = shape < 1e4 ? shape * (log(shape) - 1) - log_gamma(shape)
                                  : log(shape / (2 * M_PI)) / 2 - 1 / (12 * shape);
    return (gamma_grid){shape, -QUADRATURE_NEGLIGIBLE / shape - width,
                        log1p(QUADRATURE_NEGLIGIBLE / shape + width), step, constant + log(step)};
}
