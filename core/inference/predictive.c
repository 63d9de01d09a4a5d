/* The integrands are smooth and fall off fast, so the trapezoid rule converges geometrically: a step of about
 * half their width leaves errors near 1e-9. */
#include "core/inference/predictive.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

enum { MOST_NODES = 100000, MOST_STEPS = 200 };

static const double NEGLIGIBLE = 25; /* nats below an integrand's peak */

static double normal_below(double z) {
    return erfc(-z * M_SQRT1_2) / 2;
}

static double logistic(double f) {
    return 1 / (1 + exp(-f));
}

static double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

/* Of exp(x), for x normal. */
static double lognormal_sd(double mean, double variance) {
    return exp(mean + variance / 2) * sqrt(expm1(variance));
}

/* ---- Expectations over x = log g, where g is gamma with this shape and mean 1 ---- */

typedef struct {
    double shape, low, high, step, log_weight;
} gamma_grid;

static gamma_grid gamma_grid_for(double shape, double widest_step) {
    double width = sqrt(2 * NEGLIGIBLE / shape), step = fmin(widest_step, 0.6 / sqrt(shape + 1));
    double constant = shape < 1e4 ? shape * (log(shape) - 1) - log_gamma(shape)
                                  : log(shape / (2 * M_PI)) / 2 - 1 / (12 * shape);
    return (gamma_grid){shape, -NEGLIGIBLE / shape - width, log1p(NEGLIGIBLE / shape + width), step,
                        constant + log(step)};
}

static int gamma_grid_size(const gamma_grid *grid) {
    return (int)fmin((grid->high - grid->low) / grid->step + 1, MOST_NODES);
}

static double gamma_log_weight(const gamma_grid *grid, double x) {
    return grid->log_weight + grid->shape * (x - expm1(x));
}

/* ---- Student's t: a normal with the variance noise / g ---- */

/* The probability of lying more than `distance` above the mean, and the log density there. */
static double student_tail(double *log_density, double freedom, latent_moments latent, double distance) {
    gamma_grid grid = gamma_grid_for(freedom / 2, 1);
    grid.low -= fmin(log1p(distance * distance / (freedom * latent.noise)), 600);
    double tail = 0, peak = -INFINITY, sum = 0;
    for (int i = gamma_grid_size(&grid); i-- > 0;) {
        double x = grid.high - i * grid.step, variance = latent.variance + latent.noise * exp(-x);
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
static double student_half_width(double freedom, latent_moments latent, double z) {
    double distance = z * sqrt(latent.variance + latent.noise), wanted = log(normal_below(-z));
    for (int i = 0; i < MOST_STEPS && distance > 0 && latent.noise > 0; i++) {
        double log_density, log_tail = log(student_tail(&log_density, freedom, latent, distance));
        double step = (log_tail - wanted) * exp(log_tail - log_density) / distance;
        distance *= exp(fmax(fmin(step, 2), -1));
        if (!(fabs(step) > 1e-5))
            break;
    }
    return distance;
}

/* The variance may not exist, nor after a logarithm the mean: the median stands for the mean, and half of the
 * interval that a normal has within one deviation for the sd. */
static own_prediction student_summary(double freedom, const encoder_target *target, latent_moments latent,
                                      double z) {
    double wide = student_half_width(freedom, latent, z), usual = student_half_width(freedom, latent, z > 0);
    double sd = target->spread * usual, sd_latent = target->spread * sqrt(latent.variance),
           median = encoder_target_decode(target, latent.mean);
    return (own_prediction){median, target->is_log ? median * sinh(sd) : sd,
                            encoder_target_decode(target, latent.mean - wide),
                            encoder_target_decode(target, latent.mean + wide),
                            target->is_log ? median * sinh(sd_latent) : sd_latent};
}

/* ---- Classes and counts ---- */

/* y f - b(f), where b is trials * log(1 + exp f), or exp f without trials. */
static double log_kernel(double y, double trials, double f) {
    return y * f - (trials > 0 ? trials * (fmax(f, 0) + log1p(exp(-fabs(f)))) : exp(f));
}

/* log E exp(log_kernel). The integrand is log-concave: bisection finds its peak, and the sum goes outwards.
 */
static double log_expected_kernel(double y, double trials, latent_moments latent) {
    double mean = latent.mean, variance = latent.variance;
    if (!(variance > 1e-20))
        return log_kernel(y, trials, mean);
    double reach = variance * (y - (trials > 0 ? trials * logistic(mean) : exp(fmin(mean, 100))));
    double low = fmin(reach, 0), high = fmax(reach, 0), shift = 0, width = 0;
    for (int i = 0; i < MOST_STEPS && (i == 0 || high - low > fmin(width, 1) / 4); i++) {
        shift = (low + high) / 2;
        double rate = trials > 0 ? trials * logistic(mean + shift) : exp(mean + shift);
        *(y - rate > shift / variance ? &low : &high) = shift;
        width = 1 / sqrt(1 / variance + (trials > 0 ? rate * (1 - rate / trials) : rate));
    }
    double step = fmin(0.6 * width, 0.4), sum = 1,
           peak = log_kernel(y, trials, mean + shift) - shift * shift / (2 * variance);
    for (int side = -1; side <= 1; side += 2) {
        double term = 0;
        for (int i = 1; i < MOST_NODES && term > -NEGLIGIBLE; i++) {
            double d = shift + side * i * step;
            term = log_kernel(y, trials, mean + d) - d * d / (2 * variance) - peak;
            sum += exp(term);
        }
    }
    return peak + log(sum * step / sqrt(2 * M_PI * variance));
}

/* From the rarer class, whose small probability keeps its digits. */
static own_prediction bernoulli_summary(latent_moments latent, double z) {
    latent_moments rare = {-fabs(latent.mean), latent.variance, 0};
    double p = exp(log_expected_kernel(1, 1, rare)),
           square = z > 0 ? exp(log_expected_kernel(2, 2, rare)) : 0, half = z * sqrt(latent.variance);
    return (own_prediction){latent.mean > 0 ? 1 - p : p, sqrt(p * (1 - p)), logistic(latent.mean - half),
                            logistic(latent.mean + half), sqrt(fmax(square - p * p, 0))};
}

/* P(count <= k) = P(exp f < G), where G is gamma with the shape k + 1. */
static double poisson_at_most(latent_moments latent, double k) {
    if (k < 0)
        return 0;
    double sd = fmax(sqrt(latent.variance), 0.005 / sqrt(k + 1)), centre = log(k + 1) - latent.mean, sum = 0;
    gamma_grid grid = gamma_grid_for(k + 1, sd);
    for (int i = 0, size = gamma_grid_size(&grid); i < size; i++) {
        double x = grid.high - i * grid.step, below = normal_below((centre + x) / sd);
        sum += exp(gamma_log_weight(&grid, x)) * below;
        if (below < 1e-12 * sum)
            break;
    }
    return sum;
}

/* The least count at which the distribution reaches a normal's at z: a bracket from a guess, then bisection.
 */
static double poisson_quantile(latent_moments latent, double z) {
    double share = normal_below(z), guess = floor(exp(latent.mean + z * sqrt(latent.variance)));
    if (!(guess < 1e14))
        return guess;
    double low = guess - 1, high = guess, stride = ceil(sqrt(guess + 1));
    for (int i = 0; i < MOST_STEPS && poisson_at_most(latent, high) < share; i++) {
        low = high;
        high += ldexp(stride, i);
    }
    for (int i = 0; high <= guess && i < MOST_STEPS && poisson_at_most(latent, low) >= share; i++) {
        high = low;
        low = fmax(low - ldexp(stride, i), -1);
    }
    for (int i = 0; i < MOST_STEPS && high - low > 1; i++) {
        double middle = floor((low + high) / 2);
        *(poisson_at_most(latent, middle) < share ? &low : &high) = middle;
    }
    return high;
}

static own_prediction poisson_summary(latent_moments latent, double z) {
    double mean = exp(latent.mean + latent.variance / 2), sd = lognormal_sd(latent.mean, latent.variance);
    return (own_prediction){mean, sqrt(mean + sd * sd), z > 0 ? poisson_quantile(latent, -z) : mean,
                            z > 0 ? poisson_quantile(latent, z) : mean, sd};
}

/* ---- Any likelihood ---- */

static own_prediction gaussian_summary(const encoder_target *target, latent_moments moments, double z) {
    double centre = target->centre + target->spread * moments.mean;
    double sd = target->spread * sqrt(moments.variance + moments.noise),
           latent = target->spread * sqrt(moments.variance);
    if (!target->is_log)
        return (own_prediction){centre, sd, centre - z * sd, centre + z * sd, latent};
    return (own_prediction){exp(centre + sd * sd / 2), lognormal_sd(centre, sd * sd), exp(centre - z * sd),
                            exp(centre + z * sd), lognormal_sd(centre, latent * latent)};
}

static double freedom_of(const gp_values *at) {
    return at->values[at->parameters->observation.freedom];
}

own_prediction predictive_summary(const gp_values *at, const encoder_target *target, latent_moments latent,
                                  double z) {
    switch (observation_likelihood(at)) {
    case LIKELIHOOD_STUDENT_T:
        return student_summary(freedom_of(at), target, latent, z);
    case LIKELIHOOD_BERNOULLI:
        return bernoulli_summary(latent, z);
    case LIKELIHOOD_POISSON:
        return poisson_summary(latent, z);
    case LIKELIHOOD_GAUSSIAN:
        break;
    }
    return gaussian_summary(target, latent, z);
}

double predictive_nlpd(const gp_values *at, const encoder_target *target, latent_moments latent,
                       double own_target) {
    double y = encoder_target_encode(target, own_target), miss = y - latent.mean,
           variance = latent.variance + latent.noise, log_density;
    double log_jacobian = log(target->spread) + (target->is_log ? log(own_target) : 0);
    switch (observation_likelihood(at)) {
    case LIKELIHOOD_STUDENT_T:
        student_tail(&log_density, freedom_of(at), latent, fabs(miss));
        return log_jacobian - log_density;
    case LIKELIHOOD_BERNOULLI:
        return -log_expected_kernel(y, 1, latent);
    case LIKELIHOOD_POISSON:
        return log_gamma(y + 1) - log_expected_kernel(y, 0, latent);
    case LIKELIHOOD_GAUSSIAN:
        break;
    }
    return (log(2 * M_PI * variance) + miss * miss / variance) / 2 + log_jacobian;
}

/* The sums above resolve no smaller share. */
static double normal_score(double share) {
    return gsl_cdf_ugaussian_Pinv(fmin(fmax(share, 1e-9), 1 - 1e-9));
}

double predictive_z(const gp_values *at, latent_moments latent, double y) {
    double miss = y - latent.mean, log_density;
    switch (observation_likelihood(at)) {
    case LIKELIHOOD_STUDENT_T:
        return copysign(normal_score(student_tail(&log_density, freedom_of(at), latent, fabs(miss))), miss);
    case LIKELIHOOD_BERNOULLI:
        return copysign(normal_score(exp(log_expected_kernel(y, 1, latent)) / 2), y - 0.5);
    case LIKELIHOOD_POISSON:
        return normal_score((poisson_at_most(latent, y - 1) + poisson_at_most(latent, y)) / 2);
    case LIKELIHOOD_GAUSSIAN:
        break;
    }
    return miss / sqrt(latent.variance + latent.noise);
}
