#include "core/diagnostics/series.h"

#include <gsl/gsl_fft_real.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

#include "core/model/query.h"

enum { OVERSAMPLING = 4, CELLS_IN_A_CYCLE = 6, HARMONICS = 3, COLUMNS = 3 + 2 * HARMONICS };

/* Half a cycle for the median gap. `scratch` holds count numbers. */
static double nyquist(const series *data, double *scratch) {
    size_t count = 0;
    for (size_t i = 1; i < data->count; i++)
        if (data->times[i] > data->times[i - 1])
            scratch[count++] = data->times[i] - data->times[i - 1];
    return count ? fmin(0.5 / gsl_stats_median(scratch, 1, count), 4 * (double)count) : 0;
}

bool series_peak(cycle *found, const series *data, double lowest) {
    double *grid = zeros_create(data->count, 1);
    if (!grid)
        return false;
    *found = (cycle){.frequencies = nyquist(data, grid)};
    free(grid);
    size_t cells = 2;
    while ((double)cells < CELLS_IN_A_CYCLE * found->frequencies)
        cells *= 2;
    size_t size = OVERSAMPLING * cells;
    if (!(grid = zeros_create(size, 1)))
        return false;
    double mean = gsl_stats_mean(data->values, 1, data->count);
    double squares = gsl_stats_tss_m(data->values, 1, data->count, mean);
    for (size_t i = 0; i < data->count; i++)
        grid[lround(data->times[i] * (double)cells)] += data->values[i] - mean;
    gsl_fft_real_radix2_transform(grid, 1, size);
    for (size_t k = lround(lowest * OVERSAMPLING); (double)k <= found->frequencies * OVERSAMPLING; k++) {
        double power = (grid[k] * grid[k] + grid[size - k] * grid[size - k]) / squares;
        if (power > found->evidence)
            *found = (cycle){(double)k / OVERSAMPLING, power, found->frequencies};
    }
    free(grid);
    return true;
}

enum { LOG_LENGTHSCALE, LOG_NOISE, FREQUENCY, COORDINATES };

typedef struct {
    double at[COORDINATES];
    size_t harmonics;
    double log_likelihood;
} series_model;

/* With the regression on 1, t and the harmonics, and the overall scale, at their best. A Kalman filter over the
 * process and its slope whitens every column (Hartikainen and Sarkka's state-space form of a Matern). */
static double log_likelihood(const series *data, const series_model *model, double *innovations) {
    size_t last = 2 + 2 * model->harmonics;
    double rate = sqrt(3) * exp(-model->at[LOG_LENGTHSCALE]), noise = exp(model->at[LOG_NOISE]);
    double level[COLUMNS] = {0}, slope[COLUMNS] = {0}, gram[COLUMNS][COLUMNS] = {{0}}, log_determinant = 0;
    double p00 = 0, p01 = 0, p11 = 0; /* the state's covariance less the prior's, which is the identity */
    for (size_t i = 0; i < data->count; i++) {
        double t = data->times[i], step = i ? rate * (t - data->times[i - 1]) : 0, decay = exp(-step);
        double a = decay * (1 + step), b = decay * step, d = decay * (1 - step); /* moves by [a b; -b d] */
        double q00 = a * a * p00 + 2 * a * b * p01 + b * b * p11;
        double q01 = -a * b * p00 + (a * d - b * b) * p01 + b * d * p11;
        double q11 = b * b * p00 - 2 * b * d * p01 + d * d * p11;
        double variance = 1 + q00 + noise, gain0 = (1 + q00) / variance, gain1 = q01 / variance;
        p00 = q00 - gain0 * (1 + q00);
        p01 = q01 - gain0 * q01;
        p11 = q11 - gain1 * q01;
        log_determinant += log(variance);

        double row[COLUMNS] = {1, t}, weight = 1 / sqrt(variance);
        if (model->harmonics)
            sincos(2 * M_PI * model->at[FREQUENCY] * t, &row[3], &row[2]);
        for (size_t c = 4; c < last; c += 2) {
            row[c] = row[c - 2] * row[2] - row[c - 1] * row[3];
            row[c + 1] = row[c - 1] * row[2] + row[c - 2] * row[3];
        }
        row[last] = data->values[i];
        for (size_t c = 0; c <= last; c++) {
            double predicted = a * level[c] + b * slope[c], miss = row[c] - predicted;
            slope[c] = d * slope[c] - b * level[c] + gain1 * miss;
            level[c] = predicted + gain0 * miss;
            row[c] = miss * weight;
            for (size_t k = 0; k <= c; k++)
                gram[c][k] += row[c] * row[k];
        }
        if (innovations)
            innovations[i] = row[last];
    }
    double total = gram[last][last];
    for (size_t k = 0; k < last; k++) /* an aliased column has no pivot */
        for (size_t c = k + 1; gram[k][k] > 1e-9 * gram[0][0] && c <= last; c++)
            for (size_t j = k + 1; j <= c; j++)
                gram[c][j] -= gram[c][k] * gram[j][k] / gram[k][k];
    return -((double)data->count * log(fmax(gram[last][last], 1e-10 * total)) + log_determinant) / 2;
}

static bool improve(series_model *best, series_model trial, const series *data) {
    if (trial.at[LOG_LENGTHSCALE] > 1 || trial.at[LOG_LENGTHSCALE] < -14 || fabs(trial.at[LOG_NOISE]) > 18)
        return false;
    trial.log_likelihood = log_likelihood(data, &trial, NULL);
    if (!(trial.log_likelihood > best->log_likelihood + 0.05))
        return false;
    *best = trial;
    return true;
}

/* A compass search. */
static void maximize(series_model *model, const series *data) {
    static const double STEPS[COORDINATES] = {1, 2, 0.1};
    for (int halvings = 0, rounds = 0; halvings < 3 && rounds < 30; rounds++) {
        bool moved = false;
        for (int k = 0; k < (model->harmonics ? COORDINATES : FREQUENCY); k++)
            for (int sign = -1, found = 0; !found && sign <= 1; sign += 2) {
                series_model trial = *model;
                trial.at[k] += sign * ldexp(STEPS[k], -halvings);
                moved |= found = improve(model, trial, data);
            }
        halvings += !moved;
    }
}

bool series_cycle(cycle *found, const series *data, double lowest) {
    series_model plain = {.log_likelihood = -INFINITY};
    for (int k = 0; ldexp(1, 2 * k) < 2 * (double)data->count; k++)
        for (int noise = -6; noise <= 0; noise += 6)
            improve(&plain, (series_model){.at = {-2 * M_LN2 * k, noise}}, data);
    maximize(&plain, data);

    series whitened = {data->count, data->times, zeros_create(data->count, 1)};
    if (!whitened.values)
        return false;
    log_likelihood(data, &plain, whitened.values);
    bool done = series_peak(found, &whitened, lowest);
    free(whitened.values);
    if (!done || found->evidence < 3) {
        found->evidence = 0;
        return done;
    }
    /* Whitening favours harmonics, so the peak may be one. A further sine and cosine must earn 3 nats. */
    double peak = found->frequency;
    found->evidence = 0;
    for (int order = 0; order <= HARMONICS && peak >= lowest * order; order++) {
        series_model cyclic = plain;
        cyclic.harmonics = order ? HARMONICS : 1;
        cyclic.at[FREQUENCY] = order ? peak / order : peak;
        cyclic.log_likelihood = log_likelihood(data, &cyclic, NULL);
        maximize(&cyclic, data);
        double evidence = cyclic.log_likelihood - plain.log_likelihood - 3 * ((double)cyclic.harmonics - 1);
        if (evidence > found->evidence + (order > 1 ? 3 : 0))
            *found = (cycle){cyclic.at[FREQUENCY], evidence, found->frequencies};
        if (found->evidence < 4)
            break;
    }
    return true;
}
