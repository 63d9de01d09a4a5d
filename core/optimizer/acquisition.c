#include "core/optimizer/acquisition.h"

#include "core/likelihood/quadrature.h"

#include <math.h>

static const double LEAST_VARIANCE = 1e-14;
static const double TAIL_START = -4; /* below it, phi(z) + z Phi(z) cancels too many digits */
static const double BOUND_SOFTNESS = 0.02;
static const double NARROW_TENT = 1e-3;
enum { TAIL_TERMS = 40 };

static double log_density(double z) {
    return -z * z / 2 - 0.9189385332046727; /* log sqrt(2 pi) */
}

/* Laplace's continued fraction: Phi(-x) / phi(x) = 1 / (x + t), t = 1 / (x + 2 / (x + 3 / ...)). Gives t. */
static double tail_fraction(double x) {
    double rest = 0;
    for (int k = x > 12 ? TAIL_TERMS / 4 : TAIL_TERMS; k > 0; k--)
        rest = k / (x + rest);
    return rest;
}

static double log_cumulative(double z) {
    return z > TAIL_START ? log(normal_below(z)) : log_density(z) - log(tail_fraction(-z) - z);
}

/* The improvement is sd * h(z), with h = phi + z Phi and h' = Phi. In the tail h = Phi * t, which has no
 * difference left in it. */
acquisition_term acquisition_log_improvement(double mean, double variance, double best) {
    double sd = sqrt(fmax(variance, LEAST_VARIANCE)), z = (best - mean) / sd, log_h, slope;
    if (z > TAIL_START) {
        double mass = normal_below(z), h = exp(log_density(z)) + z * mass;
        log_h = log(h);
        slope = mass / h;
    } else {
        double t = tail_fraction(-z);
        log_h = log_density(z) + log(t / (t - z));
        slope = 1 / t;
    }
    double by_variance = variance > LEAST_VARIANCE ? (1 - z * slope) / (2 * variance) : 0;
    return (acquisition_term){log(sd) + log_h, -slope / sd, by_variance};
}

/* The tent is a second difference of the improvement I: I(reach) - 2 I(0) + I(-reach), with the mean mirrored
 * to where those are small. A narrow one would cancel, and is reach^2 times the density. */
acquisition_term acquisition_log_closeness(double mean, double variance, double reach) {
    double sd = sqrt(fmax(variance, LEAST_VARIANCE)), z = mean / sd;
    if (!(reach > 0))
        return (acquisition_term){-INFINITY, 0, 0};
    if (reach * (1 + fabs(z)) < NARROW_TENT * sd)
        return (acquisition_term){2 * log(reach) + log_density(z) - log(sd), -z / sd,
                                  variance > LEAST_VARIANCE ? (z * z - 1) / (2 * variance) : 0};
    acquisition_term first = acquisition_log_improvement(fabs(mean), variance, reach), sum = first;
    sum.value = 1;
    for (int k = 0; k < 2; k++) {
        acquisition_term term = acquisition_log_improvement(fabs(mean), variance, -k * reach);
        double weight = (k ? 1 : -2) * exp(term.value - first.value);
        sum = (acquisition_term){sum.value + weight, sum.by_mean + weight * term.by_mean,
                                 sum.by_variance + weight * term.by_variance};
    }
    return (acquisition_term){first.value + log(sum.value), (mean < 0 ? -1 : 1) * sum.by_mean / sum.value,
                              sum.by_variance / sum.value};
}

/* With r the root, 1 - r = (1 - r^2) / (1 + r), which does not cancel. */
acquisition_term acquisition_log_learning(double variance, double noise) {
    double unknown = fmax(variance, LEAST_VARIANCE), total = unknown + noise, left = sqrt(noise / total);
    double by_variance = variance > LEAST_VARIANCE ? left * (1 + left) / (2 * unknown) : 0;
    return (acquisition_term){log(unknown / (total * (1 + left))), 0, by_variance};
}

/* log(g), with g = (u + sqrt(u^2 + s^2)) / 2 a smooth max(u, 0), is asinh(u / s) and a constant. */
acquisition_term acquisition_log_bound(double mean, double variance, double best, double width) {
    double sd = sqrt(fmax(variance, LEAST_VARIANCE)), gain = best - mean + width * sd;
    double slope = 1 / hypot(gain, BOUND_SOFTNESS);
    double by_variance = variance > LEAST_VARIANCE ? slope * width / (2 * sd) : 0;
    return (acquisition_term){asinh(gain / BOUND_SOFTNESS), -slope, by_variance};
}

acquisition_term acquisition_log_probability(double mean, double variance, double low, double high) {
    double sd = sqrt(fmax(variance, LEAST_VARIANCE)), a = (low - mean) / sd, b = (high - mean) / sd;
    double sign = 1;
    if (a > -b) { /* mirror it, so that Phi(b) - Phi(a) is taken where both are small */
        double upper = -a;
        a = -b;
        b = upper;
        sign = -1;
    }
    double log_upper = log_cumulative(b), log_lower = isfinite(a) ? log_cumulative(a) : -INFINITY;
    double value = log_upper + log(-expm1(log_lower - log_upper));
    if (!isfinite(value)) /* limits that coincide: the density ranks points as a narrow band would */
        return (acquisition_term){log_density(b) - log(sd), sign * b / sd,
                                  variance > LEAST_VARIANCE ? (b * b - 1) / (2 * variance) : 0};
    double at_b = exp(log_density(b) - value), at_a = isfinite(a) ? exp(log_density(a) - value) : 0;
    double by_sd = ((isfinite(a) ? a * at_a : 0) - b * at_b) / sd;
    return (acquisition_term){value, sign * (at_a - at_b) / sd,
                              variance > LEAST_VARIANCE ? by_sd / (2 * sd) : 0};
}
