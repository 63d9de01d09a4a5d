#include "core/likelihood/counts.h"

/* The least count at which the distribution reaches a normal's at z: a bracket from a guess, then bisection.
 */
static double quantile(count_distribution at_most, const family_row *row, latent_belief latent, double excess,
                       double z) {
    double share = normal_below(z), wider = log1p(excess);
    double guess = floor(exp(latent.mean - wider / 2 + z * sqrt(latent.variance + wider)));
    if (!(guess < 1e14))
        return guess;
    double low = guess - 1, high = guess, stride = ceil(sqrt(guess + 1) + guess * fmin(excess, 1) / 4);
    for (int i = 0; i < QUADRATURE_MOST_STEPS && at_most(row, latent, high) < share; i++) {
        low = high;
        high += ldexp(stride, i);
    }
    for (int i = 0; high <= guess && low >= 0 && at_most(row, latent, low) >= share; i++) {
        high = low;
        low = fmax(low - ldexp(stride, i), -1);
    }
    for (int i = 0; i < QUADRATURE_MOST_STEPS && high - low > 1; i++) {
        double middle = floor((low + high) / 2);
        *(at_most(row, latent, middle) < share ? &low : &high) = middle;
    }
    return high;
}

own_prediction count_summary(count_distribution at_most, const family_row *row, latent_belief latent,
                             double excess, double z) {
    double mean = exp(latent.mean + latent.variance / 2), sd = lognormal_sd(latent.mean, latent.variance);
    return (own_prediction){mean, sqrt(mean + sd * sd + (excess > 0 ? excess * (mean * mean + sd * sd) : 0)),
                            z > 0 ? quantile(at_most, row, latent, excess, -z) : mean,
                            z > 0 ? quantile(at_most, row, latent, excess, z) : mean, sd};
}

double count_normal_score(count_distribution at_most, const family_row *row, latent_belief latent,
                          double within) {
    double below = row->y > 0 ? at_most(row, latent, row->y - 1) : 0;
    return normal_score_of((1 - within) * below + within * at_most(row, latent, row->y));
}
