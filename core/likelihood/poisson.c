/* Counts whose variance is their mean, exp f. */
#include "core/likelihood/catalog.h"
#include "core/likelihood/counts.h"

static const double MOST_EXPONENT = 300; /* so far out, only the sign of the slope is read */

/* About f = log y, where the density peaks. */
static density_terms terms(const row_density *self, double f) {
    double y = self->events, above = fmin(f - self->origin, MOST_EXPONENT);
    if (y == 0) {
        double rate = exp(above);
        return (density_terms){-rate, -rate, rate, 0};
    }
    double excess = expm1(above);
    return (density_terms){y * (above - excess), -y * excess, y * (1 + excess), 0};
}

static row_density density(const family_row *row) {
    double y = row->y, origin = y > 0 ? log(y) : 0;
    double constant = y < 1e4 ? y * (origin - 1) - log_gamma(y + 1) : -log(2 * M_PI * y) / 2 - 1 / (12 * y);
    return (row_density){terms, y, .origin = origin, .constant = constant, .widest_step = 0.45};
}

/* P(count <= k) = P(exp f < G), where G is gamma with the shape k + 1. */
static double at_most(const family_row *row, latent_belief latent, double k) {
    (void)row;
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

static own_prediction summary(const family_row *row, latent_belief latent, double z) {
    return count_summary(at_most, row, latent, 0, z);
}

static double normal_score(const family_row *row, latent_belief latent, double within) {
    return count_normal_score(at_most, row, latent, within);
}

const family poisson_family = {.name = "poisson",
                               .support = SUPPORT_COUNTS,
                               .link = LINK_LOG,
                               .sites = &expectation_propagation,
                               .summary = summary,
                               .log_predictive = density_log_predictive,
                               .normal_score = normal_score,
                               .density = density};
