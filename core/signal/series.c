#include "core/signal/series.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/signal/periodogram.h"

enum { HARMONICS = 6, COLUMNS = 3 + 2 * HARMONICS, LAGS = 30 };

static const double PROMISING = 4;     /* nats: less is not worth a closer look */
static const double HARMONIC_COST = 3; /* nats that each further sine and cosine must earn */

/* Half a cycle for the median gap. `scratch` holds count numbers. */
static double nyquist(const series *data, double *scratch) {
    size_t count = 0;
    for (size_t i = 1; i < data->count; i++)
        if (data->times[i] > data->times[i - 1])
            scratch[count++] = data->times[i] - data->times[i - 1];
    return count ? fmin(0.5 / gsl_stats_median(scratch, 1, count), 4 * (double)count) : 0;
}

bool series_peak(cycle *found, const series *data, double lowest) {
    double *centred = zeros_create(data->count, 1);
    if (!centred)
        return false;
    *found = (cycle){.frequencies = nyquist(data, centred)};
    size_t steps = (size_t)(found->frequencies * STEPS_PER_CYCLE), size = periodogram_grid_size(steps);
    double *grid = zeros_create(size, 1), mean = gsl_stats_mean(data->values, 1, data->count);
    double squares = gsl_stats_tss_m(data->values, 1, data->count, mean);
    for (size_t i = 0; i < data->count; i++)
        centred[i] = data->values[i] - mean;
    bool is_done = grid;
    if (is_done)
        periodogram_transform(grid, size, data->times, centred, data->count);
    for (size_t k = lround(lowest * STEPS_PER_CYCLE); is_done && k <= steps; k++) {
        double power = periodogram_at(grid, size, k).signal / squares;
        if (power > found->evidence)
            *found = (cycle){(double)k / STEPS_PER_CYCLE, power, found->frequencies};
    }
    free(grid);
    free(centred);
    return is_done;
}

enum { LOG_LENGTHSCALE, LOG_NOISE, FREQUENCY, COORDINATES };

typedef struct {
    double at[COORDINATES];
    size_t harmonics;
    double log_likelihood;
} series_model;

/* With the regression on 1, t and the harmonics, and the overall scale, at their best. A Kalman filter over
 * the process and its slope whitens every column (the state-space form of a Matern). Unless NULL,
 * whitened[COLUMNS][count] is scratch, and ends with the regression's white residuals, its innovations,
 * first. */
static double log_likelihood(const series *data, const series_model *model, double *whitened) {
    size_t n = data->count, last = 2 + 2 * model->harmonics;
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
            if (whitened)
                whitened[(last - c) * n + i] = row[c];
        }
    }
    double total = gram[last][last];
    for (size_t k = 0; k < last; k++) /* an aliased column has no pivot */
        for (size_t c = k + 1; gram[k][k] > 1e-9 * gram[0][0] && c <= last; c++) {
            double ratio = gram[c][k] / gram[k][k];
            for (size_t j = k + 1; j <= c; j++)
                gram[c][j] -= ratio * gram[j][k];
            for (size_t i = 0; whitened && i < n; i++)
                whitened[(last - c) * n + i] -= ratio * whitened[(last - k) * n + i];
        }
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

typedef struct {
    const series *data;
    series_model plain, stiff; /* without a cycle: the best, and one that follows no more than a trend */
    cycle best;
    series_model cyclic; /* with that cycle */
    series innovations;
} cycle_search;

/* Harmonics stop at the Nyquist frequency, beyond which they would stand for slow waves. */
static void try_cycle(cycle_search *self, double frequency, size_t harmonics) {
    series_model starts[2] = {self->plain, self->stiff};
    for (series_model *start = starts; start < starts + 2; start++) {
        start->at[FREQUENCY] = frequency;
        start->harmonics =
            (size_t)fmax(1, fmin((double)harmonics, 1.01 * self->best.frequencies / frequency));
        start->log_likelihood = log_likelihood(self->data, start, NULL);
    }
    series_model *cyclic = &starts[starts[1].log_likelihood > starts[0].log_likelihood];
    maximize(cyclic, self->data);
    double evidence =
        cyclic->log_likelihood - self->plain.log_likelihood - HARMONIC_COST * ((double)cyclic->harmonics - 1);
    if (evidence > self->best.evidence) {
        self->best.frequency = cyclic->at[FREQUENCY];
        self->best.evidence = evidence;
        self->cyclic = *cyclic;
    }
}

static void try_harmonics(cycle_search *self, double frequency) {
    try_cycle(self, frequency, HARMONICS / 2);
    if (self->best.evidence > 2 * PROMISING)
        try_cycle(self, frequency, HARMONICS);
}

static bool innovations_peak(cycle *peak, cycle_search *self, const series_model *model, double lowest) {
    log_likelihood(self->data, model, self->innovations.values);
    return series_peak(peak, &self->innovations, lowest);
}

/* A function that is smoother than a Matern 3/2 leaves correlated innovations, and so has fewer independent
 * ones than the likelihood counts, by 1 + 2 * the sum of their autocorrelations, up to the first negative
 * one. */
static double overcounting(cycle_search *self) {
    const double *values = self->innovations.values;
    size_t n = self->data->count;
    log_likelihood(self->data, &self->cyclic, self->innovations.values);
    double factor = 1, squares = gsl_stats_tss_m(values, 1, n, 0);
    for (size_t lag = 1; lag <= LAGS && squares > 0; lag++) {
        double correlation = 0;
        for (size_t i = lag; i < n; i++)
            correlation += values[i] * values[i - lag] / squares;
        if (correlation <= 0)
            break;
        factor += 2 * correlation;
    }
    return factor;
}

bool series_cycle(cycle *found, const series *data, double lowest) {
    /* At this noise, the spectra of process and noise cross at two cycles. */
    cycle_search self = {.data = data,
                         .plain = {.log_likelihood = -INFINITY},
                         .stiff = {.at = {0, log(8e-4 * (double)data->count)}},
                         .innovations = {data->count, data->times, zeros_create(COLUMNS, data->count)}};
    if (!self.innovations.values)
        return false;
    for (int k = 0; ldexp(1, 2 * k) < 2 * (double)data->count; k++)
        for (int noise = -6; noise <= 0; noise += 6)
            improve(&self.plain, (series_model){.at = {-2 * M_LN2 * k, noise}}, data);
    maximize(&self.plain, data);

    /* The strongest wave about a trend, and the one that stands highest above the continuum. */
    cycle peaks[2] = {0};
    bool done = innovations_peak(&peaks[0], &self, &self.stiff, lowest) &&
                innovations_peak(&peaks[1], &self, &self.plain, lowest);
    self.best.frequencies = peaks[0].frequencies;
    double by_chance = log1p(self.best.frequencies) + 2;
    for (size_t k = 0; k < 2; k++) {
        bool is_new =
            k == 0 || peaks[0].evidence <= by_chance || fabs(peaks[1].frequency - peaks[0].frequency) > 0.5;
        if (is_new && peaks[k].evidence > by_chance && peaks[k].frequency > lowest)
            try_cycle(&self, peaks[k].frequency, 1);
    }
    /* The strongest wave may have harmonics; the best so far may too, or be one, of a wave that shows itself.
     */
    if (fmax(self.best.evidence, peaks[0].evidence - 5 * PROMISING) > PROMISING &&
        peaks[0].frequency > lowest)
        try_harmonics(&self, peaks[0].frequency);
    double frequency = self.best.evidence > PROMISING ? self.best.frequency : 0;
    for (int order = 1; order <= HARMONICS && frequency > lowest * order; order++) {
        series_model wave = self.plain;
        wave.harmonics = 1;
        wave.at[FREQUENCY] = frequency / order;
        if (order == 1 ? fabs(frequency - peaks[0].frequency) > 0.5
                       : log_likelihood(data, &wave, NULL) > self.plain.log_likelihood + HARMONIC_COST / 2)
            try_harmonics(&self, frequency / order);
    }
    *found = self.best;
    if (found->evidence > 0)
        found->evidence /= overcounting(&self);
    free(self.innovations.values);
    return done;
}
