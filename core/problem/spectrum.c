/* A least-squares periodogram: the power at a frequency is the sum of squares that a sine and cosine
 * explain beyond a cubic trend. Frequencies count cycles over the input's range. */
#include "core/problem/spectrum.h"

#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/fit/random.h"

enum {
    TREND_TERMS = 4,
    OTHER_TERMS = 12, /* the most other inputs whose linear effect is taken out first */
    MOST_ROWS = 1024, /* a random sample keeps high frequencies, which an even one would not */
    MOST_CYCLES = 5000,
    STEPS_PER_CYCLE = 6,
    BACKGROUND_CYCLES = 12, /* to each side of a peak */
    LEAST_DISTINCT = 8
};

static const double LEAST_CYCLES = 1;

typedef struct {
    size_t rows, steps;
    double *x, *y;   /* [rows]; x is in [-1/2, 1/2] */
    double *basis;   /* [TREND_TERMS + OTHER_TERMS][rows], orthonormal or zero */
    double *phasors; /* [rows][4]: the cosine and sine at the present frequency, and those of one step */
    double *power;   /* [steps] */
} periodogram;

typedef struct {
    double cycles, power;
    bool stands_out; /* from the power around it, as a trend's leakage and noise do not */
} peak;

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Takes the first `terms` basis vectors out of `vector`, and scales what is left to length 1. If only
 * rounding is left, it becomes 0 and the result is false. */
static bool orthonormalize(double *vector, const periodogram *self, size_t terms) {
    size_t rows = self->rows;
    double before = dot(vector, vector, rows);
    for (const double *basis = self->basis; basis < self->basis + terms * rows; basis += rows) {
        double along = dot(vector, basis, rows);
        for (size_t i = 0; i < rows; i++)
            vector[i] -= along * basis[i];
    }
    double after = dot(vector, vector, rows), factor = after > 1e-24 * before ? 1 / sqrt(after) : 0;
    for (size_t i = 0; i < rows; i++)
        vector[i] *= factor;
    return factor > 0;
}

/* Copies the sample, and gives how many basis vectors it has. */
static size_t sample_rows(periodogram *self, const backend_dataset *data, const encoder *coder, size_t input,
                          double middle, double range) {
    size_t width = encoder_input_count(coder), terms = TREND_TERMS, taken = 0;
    random_storage storage;
    gsl_rng *random = random_stream(&storage, 0, 0);
    for (size_t row = 0; row < data->rows && taken < self->rows; row++) {
        if (gsl_rng_uniform(random) * (double)(data->rows - row) >= (double)(self->rows - taken))
            continue;
        const double *point = data->inputs + row * width;
        self->x[taken] = (point[input] - middle) / range;
        self->y[taken] = data->target[row] - data->target[0];
        for (terms = 0; terms < TREND_TERMS; terms++)
            self->basis[terms * self->rows + taken] = pow(self->x[taken], (double)terms);
        for (size_t i = 0; i < width && terms < TREND_TERMS + OTHER_TERMS && 8 * terms < self->rows; i++)
            if (i != input && !encoder_input_at(coder, i)->as_labels)
                self->basis[terms++ * self->rows + taken] = point[i] - data->inputs[i];
        taken++;
    }
    return terms;
}

static double power_and_step(periodogram *self) {
    double cc = 0, ss = 0, cs = 0, cy = 0, sy = 0, c_trend[TREND_TERMS] = {0}, s_trend[TREND_TERMS] = {0};
    for (size_t i = 0; i < self->rows; i++) {
        double *phasor = self->phasors + 4 * i, c = phasor[0], s = phasor[1];
        cc += c * c;
        ss += s * s;
        cs += c * s;
        cy += c * self->y[i];
        sy += s * self->y[i];
        for (size_t k = 0; k < TREND_TERMS; k++) {
            c_trend[k] += c * self->basis[k * self->rows + i];
            s_trend[k] += s * self->basis[k * self->rows + i];
        }
        phasor[0] = c * phasor[2] - s * phasor[3];
        phasor[1] = s * phasor[2] + c * phasor[3];
    }
    double ridge = 1e-3 * (double)self->rows; /* at the Nyquist frequency one of the two vanishes */
    cc += ridge - dot(c_trend, c_trend, TREND_TERMS);
    ss += ridge - dot(s_trend, s_trend, TREND_TERMS);
    cs -= dot(c_trend, s_trend, TREND_TERMS);
    return (ss * cy * cy - 2 * cs * cy * sy + cc * sy * sy) / (cc * ss - cs * cs);
}

static void sweep_frequencies(periodogram *self) {
    for (size_t i = 0; i < self->rows; i++) {
        double *phasor = self->phasors + 4 * i, angle = 2 * M_PI * self->x[i];
        sincos(angle * LEAST_CYCLES, &phasor[1], &phasor[0]);
        sincos(angle / STEPS_PER_CYCLE, &phasor[3], &phasor[2]);
    }
    for (size_t step = 0; step < self->steps; step++)
        self->power[step] = power_and_step(self);
}

static peak describe_peak(const periodogram *self, size_t step) {
    enum { REACH = BACKGROUND_CYCLES * STEPS_PER_CYCLE };
    const double *power = self->power + step;
    /* A window that is even about the peak, where it can be, cancels the slope of the background. */
    size_t reach = step < REACH / 3 ? REACH / 3 : step < REACH ? step : REACH;
    size_t first = step > reach ? step - reach : 0,
           end = step + reach < self->steps ? step + reach : self->steps;
    double around[2 * REACH];
    memcpy(around, self->power + first, (end - first) * sizeof *around);
    double background = gsl_stats_median(around, 1, end - first);
    double shift =
        (power[-1] - power[1]) / (2 * (power[-1] - 2 * power[0] + power[1])); /* a parabola's vertex */
    /* Noise has exponential power, so its highest of m peaks is about log2(m) times its median. */
    double threshold = 1.5 * log2((double)self->steps);
    return (peak){LEAST_CYCLES + ((double)step + shift) / STEPS_PER_CYCLE, *power,
                  *power > threshold * background};
}

static int compare_peaks(const void *first, const void *second) {
    const peak *a = first, *b = second;
    return a->stands_out != b->stands_out ? b->stands_out - a->stands_out
                                          : (b->power > a->power) - (b->power < a->power);
}

/* A periodic leaf covers the harmonics of its period, so a weaker peak at a whole fraction of the
 * strongest one's frequency is the one to start from. */
static void promote_fundamental(peak *found, size_t count) {
    size_t chosen = 0;
    double cycles = found[0].cycles;
    for (size_t i = 1; i < count && found[i].stands_out && found[i].power > 0.02 * found[0].power; i++) {
        double order = round(found[0].cycles / found[i].cycles);
        if (order >= 2 && order <= 5 && fabs(found[0].cycles / order - found[i].cycles) < 0.2 &&
            found[0].cycles - found[i].cycles > 3 && found[i].cycles < cycles) {
            chosen = i;
            cycles = found[0].cycles / order; /* which the stronger peak tells more exactly */
        }
    }
    memmove(found + 1, found, chosen * sizeof *found);
    found[0].cycles = cycles;
}

static bool is_side_lobe(const spectrum_peaks *peaks, double cycles, double range) {
    for (size_t i = 0; i < peaks->count; i++)
        if (fabs(range / peaks->periods[i] - cycles) < fmin(3, cycles / 4))
            return true;
    return false;
}

static bool choose_peaks(spectrum_peaks *peaks, const periodogram *self, double range) {
    peak *found = calloc(self->steps / 2 + 1, sizeof *found);
    if (!found)
        return false;
    size_t count = 0;
    for (size_t step = 1; step + 1 < self->steps; step++)
        if (self->power[step] > self->power[step - 1] && self->power[step] >= self->power[step + 1])
            found[count++] = describe_peak(self, step);
    qsort(found, count, sizeof *found, compare_peaks);
    promote_fundamental(found, count);
    for (size_t i = 0; i < count && peaks->count < SPECTRUM_PEAKS; i++)
        if (!is_side_lobe(peaks, found[i].cycles, range))
            peaks->periods[peaks->count++] = range / found[i].cycles;
    free(found);
    return true;
}

/* The input's middle, its range, and the Nyquist frequency of its median gap: 0 with few distinct values. */
static bool measure_input(double *middle, double *range, double *cycles, const backend_dataset *data,
                          size_t width, size_t input) {
    double *values = calloc(data->rows, sizeof *values);
    if (!values)
        return false;
    for (size_t row = 0; row < data->rows; row++)
        values[row] = data->inputs[row * width + input];
    gsl_sort(values, 1, data->rows);
    *range = values[data->rows - 1] - values[0];
    *middle = values[0] + *range / 2;
    size_t gaps = 0;
    for (size_t row = 0; row + 1 < data->rows; row++)
        if (values[row + 1] > values[row])
            values[gaps++] = values[row + 1] - values[row];
    bool usable = gaps + 1 >= LEAST_DISTINCT && isfinite(*range);
    *cycles = usable ? fmin(*range / (2 * gsl_stats_median(values, 1, gaps)), MOST_CYCLES) : 0;
    free(values);
    return true;
}

bool spectrum_find(spectrum_peaks *peaks, const backend_dataset *data, const encoder *coder, size_t input) {
    *peaks = (spectrum_peaks){0};
    double middle = 0, range = 0, cycles = 0;
    if (data->rows >= LEAST_DISTINCT &&
        !measure_input(&middle, &range, &cycles, data, encoder_input_count(coder), input))
        return false;
    if (cycles <= LEAST_CYCLES)
        return true;
    periodogram self = {.rows = data->rows < MOST_ROWS ? data->rows : MOST_ROWS,
                        .steps = (size_t)((cycles - LEAST_CYCLES) * STEPS_PER_CYCLE) + 3};
    double *work = calloc((2 + TREND_TERMS + OTHER_TERMS + 4) * self.rows + self.steps, sizeof *work);
    if (!work)
        return false;
    self.x = work;
    self.y = self.x + self.rows;
    self.basis = self.y + self.rows;
    self.phasors = self.basis + (TREND_TERMS + OTHER_TERMS) * self.rows;
    self.power = self.phasors + 4 * self.rows;
    size_t terms = sample_rows(&self, data, coder, input, middle, range);
    for (size_t k = 0; k < terms; k++)
        orthonormalize(self.basis + k * self.rows, &self, k);
    bool ok = true;
    if (orthonormalize(self.y, &self, terms)) {
        sweep_frequencies(&self);
        ok = choose_peaks(peaks, &self, range);
    }
    free(work);
    return ok;
}
