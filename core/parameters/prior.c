#include "core/parameters/prior.h"

#include <math.h>

/* lgamma itself writes to a global. */
static double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

static double log_constant(prior_family family, double a, double b) {
    switch (family) {
    case PRIOR_GAMMA:
        return a * log(b) - log_gamma(a);
    case PRIOR_LOGNORMAL:
    case PRIOR_NORMAL:
        return -log(b) - log(2 * M_PI) / 2;
    case PRIOR_HALF_CAUCHY:
        return log(M_2_PI) - log(a);
    case PRIOR_DIRICHLET:
        return a / b * log_gamma(b) - log_gamma(a);
    default:
        return 0;
    }
}

prior prior_make(prior_family family, double a, double b) {
    return (prior){family, a, b, .unit = 1, .log_constant = log_constant(family, a, b)};
}

/* log(x^power), with 0^0 = 1. */
static double log_power(double x, double power, double *slope) {
    *slope = power == 0 ? 0 : power / x;
    return power == 0 ? 0 : power * log(x);
}

static double log_shape(const prior *belief, double x, double *slope) {
    double a = belief->a, b = belief->b, z;
    switch (belief->family) {
    case PRIOR_GAMMA:
        z = log_power(x, a - 1, slope);
        *slope -= b;
        return z - b * x;
    case PRIOR_LOGNORMAL:
        z = (log(x) - a) / b;
        *slope = -(1 + z / b) / x;
        return -log(x) - z * z / 2;
    case PRIOR_NORMAL:
        z = (x - a) / b;
        *slope = -z / b;
        return -z * z / 2;
    case PRIOR_HALF_CAUCHY:
        z = x / a;
        *slope = -2 * z / (a * (1 + z * z));
        return x >= 0 ? -log1p(z * z) : -INFINITY;
    case PRIOR_DIRICHLET:
        return log_power(x, a - 1, slope);
    default:
        *slope = 0;
        return 0;
    }
}

double prior_log_density(const prior *belief, double value, double *slope) {
    if (belief->shoulder > 0 && value > belief->shoulder) {
        double edge, density = prior_log_density(belief, belief->shoulder, &edge),
                     ratio = belief->shoulder / value;
        if (slope)
            *slope = edge * ratio * ratio * ratio;
        return density + edge * belief->shoulder * (1 - ratio * ratio) / 2;
    }
    double by_own, density = log_shape(belief, belief->offset + belief->unit * value, &by_own);
    if (slope)
        *slope = by_own * belief->unit;
    return density + belief->log_constant;
}

double prior_curvature(const prior *belief, double value, size_t weights) {
    double x = belief->offset + belief->unit * value, a = belief->a, b = belief->b,
           squared_unit = belief->unit * belief->unit;
    switch (belief->family) {
    case PRIOR_GAMMA:
        return squared_unit * b / x;
    case PRIOR_LOGNORMAL:
        return belief->shoulder > 0 && value > belief->shoulder ? 0 : squared_unit / (b * x * b * x);
    case PRIOR_NORMAL:
        return squared_unit / (b * b);
    case PRIOR_HALF_CAUCHY:
        return squared_unit * pow(2 * a / (a * a + x * x), 2);
    case PRIOR_DIRICHLET:
        return fmax(b - (double)weights, 0) / x;
    default:
        return 0;
    }
}

const char *prior_family_name(prior_family family) {
    static const char *const names[] = {"none", "gamma", "lognormal", "normal", "half_cauchy", "dirichlet"};
    return names[family];
}
