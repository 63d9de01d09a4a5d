/* R-hat and the bulk's effective draws, from the normal scores of the ranks in half chains (Vehtari, Gelman,
 * Simpson, Carpenter and Buerkner, 2021). */
#include "core/uncertainty/convergence.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/sort.h"

enum { HALVES = 2 * DRAW_CHAINS };

typedef struct {
    double *scores; /* [HALVES][length], each less its mean */
    size_t length;
    double within, pooled; /* variances */
} half_chains;

/* A draw that repeats shares its ranks. */
static void score_ranks(half_chains *self, const double *draws, size_t stride, size_t *order) {
    size_t count = HALVES * self->length;
    gsl_sort_index(order, draws, stride, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && draws[order[end] * stride] == draws[order[first] * stride])
            end++;
        double score =
            gsl_cdf_ugaussian_Pinv(((double)(first + end + 1) / 2 - 0.375) / ((double)count + 0.25));
        for (size_t k = first; k < end; k++)
            self->scores[order[k] % DRAW_CHAINS * 2 * self->length + order[k] / DRAW_CHAINS] = score;
    }
}

static double autocovariance(const half_chains *self, size_t lag) {
    double sum = 0;
    for (const double *half = self->scores; half < self->scores + HALVES * self->length; half += self->length)
        for (size_t i = lag; i < self->length; i++)
            sum += half[i] * half[i - lag];
    return sum / (double)(HALVES * (self->length - 1));
}

static void find_variances(half_chains *self) {
    double means[HALVES], length = (double)self->length;
    for (size_t h = 0; h < HALVES; h++) {
        means[h] = gsl_stats_mean(self->scores + h * self->length, 1, self->length);
        for (size_t i = 0; i < self->length; i++)
            self->scores[h * self->length + i] -= means[h];
    }
    self->within = autocovariance(self, 0);
    self->pooled = self->within * (length - 1) / length + gsl_stats_variance(means, 1, HALVES);
}

/* By Geyer's rule: the sums of pairs of autocorrelations are positive, and fall. */
static double effective_draws(const half_chains *self) {
    double time = -1, pair = INFINITY, count = (double)(HALVES * self->length);
    for (size_t lag = 0; lag + 1 < self->length; lag += 2) {
        pair = fmin(pair, 2 - (2 * self->within - autocovariance(self, lag) - autocovariance(self, lag + 1)) /
                                  self->pooled);
        if (!(pair > 0))
            break;
        time += 2 * pair;
    }
    return count / fmax(time, 1 / log10(count));
}

bool summarize_draws(parameter_error *summary, const double *draws, size_t count, size_t stride) {
    half_chains halves = {zeros_create(count, 1), .length = count / HALVES};
    size_t *order = calloc(count, sizeof *order);
    bool done = halves.scores && order;
    if (done) {
        double *sorted = halves.scores;
        for (size_t i = 0; i < count; i++)
            sorted[i] = draws[i * stride];
        sort_numbers(sorted, count);
        *summary = (parameter_error){ERROR_FOUND, gsl_stats_sd(sorted, 1, count),
                                     gsl_stats_quantile_from_sorted_data(sorted, 1, count, 0.025),
                                     .upper = gsl_stats_quantile_from_sorted_data(sorted, 1, count, 0.975)};
        score_ranks(&halves, draws, stride, order);
        find_variances(&halves);
        summary->r_hat = sqrt(halves.pooled / halves.within);
        summary->effective_draws = halves.within > 0 ? effective_draws(&halves) : NAN;
    }
    free(halves.scores);
    free(order);
    return done;
}
