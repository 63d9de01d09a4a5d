/* A periodogram: the power at a frequency is the sum of squares that a sine and cosine explain beyond a
 * cubic trend. Frequencies count cycles over the input's range, and step k has k / STEPS_PER_CYCLE. */
#include "core/signal/spectrum.h"

#include <gsl/gsl_statistics.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/signal/periodogram.h"
#include "core/signal/rows.h"

enum {
    TREND_TERMS = 4,
    OTHER_TERMS = 12, /* the most other inputs whose linear effect is taken out first */
    FIRST_STEP = STEPS_PER_CYCLE - 1,
    FITTED_STEPS = 16 * STEPS_PER_CYCLE, /* those at which a wave and the trend overlap */
    MOST_STEPS = 1 << 19,
    BACKGROUND_CYCLES = 12, /* to each side of a peak */
    LEAST_DISTINCT = 8,
    MOST_TASKS = 8 /* that get a periodogram of their own */
};

static const double CYCLES_PER_MEAN_GAP = 10;
static const double LATTICE = 0.97; /* the coherence of the rows' phases at which aliases are alike */

typedef struct {
    size_t rows, steps, grid_size;
    double *x, *y; /* [rows]; x is in [0, 1] */
    double *basis; /* [TREND_TERMS + OTHER_TERMS][rows], orthonormal or zero */
    double *grid;  /* [grid_size] */
    double *power; /* [steps] */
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

/* False if nothing is left of the signal. */
static bool remove_trend(periodogram *self, const dataset *data, const double *signal, size_t input,
                         input_spacing spacing) {
    size_t terms = 0;
    for (size_t row = 0; row < self->rows; row++) {
        const double *point = data->inputs + row * data->input_count;
        self->x[row] = (point[input] - spacing.least) / spacing.range;
        self->y[row] = signal[row] - signal[0];
        double power = 1;
        for (terms = 0; terms < TREND_TERMS; terms++, power *= self->x[row] - 0.5)
            self->basis[terms * self->rows + row] = power;
        for (size_t i = 0; i < data->input_count && terms < TREND_TERMS + OTHER_TERMS; i++)
            if (i != input && 8 * terms < self->rows)
                self->basis[terms++ * self->rows + row] = point[i] - data->inputs[i];
    }
    for (size_t k = 0; k < terms; k++)
        orthonormalize(self->basis + k * self->rows, self, k);
    return orthonormalize(self->y, self, terms);
}

/* By least squares, with the trend projected out of the waves too. */
static double fitted_power(const periodogram *self, size_t step) {
    double cc = 0, ss = 0, cs = 0, cy = 0, sy = 0, c_trend[TREND_TERMS] = {0}, s_trend[TREND_TERMS] = {0};
    for (size_t i = 0; i < self->rows; i++) {
        double c, s;
        sincos(2 * M_PI * self->x[i] * (double)step / STEPS_PER_CYCLE, &s, &c);
        cc += c * c;
        ss += s * s;
        cs += c * s;
        cy += c * self->y[i];
        sy += s * self->y[i];
        for (size_t k = 0; k < TREND_TERMS; k++) {
            c_trend[k] += c * self->basis[k * self->rows + i];
            s_trend[k] += s * self->basis[k * self->rows + i];
        }
    }
    double ridge = 1e-3 * (double)self->rows; /* at the Nyquist frequency one of the two vanishes */
    cc += ridge - dot(c_trend, c_trend, TREND_TERMS);
    ss += ridge - dot(s_trend, s_trend, TREND_TERMS);
    cs -= dot(c_trend, s_trend, TREND_TERMS);
    return (ss * cy * cy - 2 * cs * cy * sy + cc * sy * sy) / (cc * ss - cs * cs);
}

/* Rows on a lattice all have one phase at its frequency, and those above half of it are aliases. */
static void sweep_frequencies(periodogram *self, input_spacing spacing) {
    periodogram_transform(self->grid, self->grid_size, self->x, self->y, self->rows);
    double rows = (double)self->rows,
           first_lattice = 0.9 * STEPS_PER_CYCLE * spacing.range / spacing.median_gap;
    for (size_t step = FIRST_STEP; step < self->steps; step++) {
        periodogram_power sums = periodogram_at(self->grid, self->grid_size, step);
        self->power[step] = step < FITTED_STEPS ? fitted_power(self, step) : 2 * sums.signal / rows;
        /* A step may miss the lattice's frequency by an eighth of a cycle, which costs 5% of the power. */
        if ((double)step >= first_lattice && sums.window / rows > 0.95 * LATTICE * LATTICE * rows)
            self->steps = step / 2 + 3;
    }
}

/* Tasks that are out of phase cancel when pooled, so each adds its own power, by its share of the rows. */
static bool add_tasks(periodogram *self, const dataset *data, const double *signal, size_t input,
                      size_t tasks, input_spacing spacing) {
    size_t *rows = calloc(data->rows, sizeof *rows);
    double *power = calloc(self->steps, sizeof *power);
    dataset all = *data;
    all.target = signal;
    bool done = rows && power;
    for (size_t task = 0; done && task < MOST_TASKS; task++) {
        periodogram own = *self;
        own.rows = 0;
        own.power = power;
        for (size_t row = 0; row < data->rows; row++)
            if (data->inputs[row * data->input_count + tasks] == (double)task)
                rows[own.rows++] = row;
        dataset part = {0};
        if (own.rows < LEAST_DISTINCT || !(done = dataset_copy(&part, NULL, &all, rows, own.rows)))
            continue;
        if (remove_trend(&own, &part, part.target, input, spacing)) {
            sweep_frequencies(&own, spacing);
            for (size_t step = FIRST_STEP; step < own.steps && step < self->steps; step++)
                self->power[step] += power[step] * (double)own.rows / (double)self->rows;
        }
        free(part.storage);
    }
    free(rows);
    free(power);
    return done;
}

static double background_at(const periodogram *self, size_t step) {
    enum { REACH = BACKGROUND_CYCLES * STEPS_PER_CYCLE };
    /* A window that is even about the peak, where it can be, cancels the slope of the background. */
    size_t below = step - FIRST_STEP, reach = below < REACH / 3 ? REACH / 3 : below < REACH ? below : REACH;
    size_t first = below > reach ? step - reach : FIRST_STEP,
           end = step + reach < self->steps ? step + reach : self->steps;
    double around[2 * REACH];
    memcpy(around, self->power + first, (end - first) * sizeof *around);
    return gsl_stats_median(around, 1, end - first);
}

static size_t list_peaks(peak *found, const periodogram *self) {
    /* Noise has exponential power, so its highest of m peaks is about log2(m) times its median. */
    double threshold = 1.5 * log2((double)self->steps), background = 0;
    size_t count = 0, stale = 0;
    for (size_t step = FIRST_STEP + 1; step + 1 < self->steps; step++) {
        const double *power = self->power + step;
        if (power[0] <= power[-1] || power[0] < power[1])
            continue;
        if (step >= stale) {
            background = background_at(self, step);
            stale = step < 4 * FITTED_STEPS ? 0 : step + BACKGROUND_CYCLES * STEPS_PER_CYCLE / 2;
        }
        double vertex = (power[-1] - power[1]) / (2 * (power[-1] - 2 * power[0] + power[1]));
        found[count++] =
            (peak){((double)step + vertex) / STEPS_PER_CYCLE, *power, *power > threshold * background};
    }
    return count;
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

static void take_peaks(spectrum_peaks *peaks, size_t most, const peak *found, size_t count, double range,
                       double cycles_apart, double most_cycles) {
    for (const peak *next = found; next < found + count && peaks->count < most; next++) {
        bool is_new = next->stands_out || next->cycles <= most_cycles;
        for (size_t i = 0; i < peaks->count; i++)
            is_new &= fabs(range / peaks->periods[i] - next->cycles) >= fmin(cycles_apart, next->cycles / 4);
        if (is_new)
            peaks->periods[peaks->count++] = range / next->cycles;
    }
}

static bool choose_peaks(spectrum_peaks *peaks, const periodogram *self, input_spacing spacing) {
    double range = spacing.range;
    peak *found = calloc(self->steps / 2 + 1, sizeof *found);
    if (!found)
        return false;
    size_t count = list_peaks(found, self);
    qsort(found, count, sizeof *found, compare_peaks);
    peaks->stands_out = found[0].stands_out;
    peaks->shortest = range * STEPS_PER_CYCLE / (double)self->steps;
    promote_fundamental(found, count);
    /* Noise has most of its peaks above the Nyquist frequency, for there are most of the frequencies. */
    take_peaks(peaks, SPECTRUM_APART, found, count, range, 3, range / (2 * spacing.median_gap));
    peaks->apart = peaks->count;
    take_peaks(peaks, SPECTRUM_PEAKS, found, count, range, 0.25, INFINITY);
    free(found);
    return true;
}

static bool search_spectrum(spectrum_peaks *peaks, const dataset *data, const double *signal, size_t input,
                            int tasks, input_spacing spacing) {
    /* Bursts of rows resolve their own spacing, however far apart they are. */
    double gaps = (double)spacing.distinct - 1;
    double cycles =
        fmax(CYCLES_PER_MEAN_GAP * gaps, fmin(spacing.range / (2 * spacing.median_gap), 100 * gaps + 4000));
    periodogram self = {.rows = data->rows, .steps = (size_t)fmin(STEPS_PER_CYCLE * cycles + 3, MOST_STEPS)};
    self.grid_size = periodogram_grid_size(self.steps);
    self.x =
        calloc((2 + TREND_TERMS + OTHER_TERMS) * self.rows + self.grid_size + self.steps, sizeof(double));
    if (!self.x)
        return false;
    self.y = self.x + self.rows;
    self.basis = self.y + self.rows;
    self.grid = self.basis + (TREND_TERMS + OTHER_TERMS) * self.rows;
    self.power = self.grid + self.grid_size;
    bool done = true;
    if (remove_trend(&self, data, signal, input, spacing)) {
        sweep_frequencies(&self, spacing);
        done = (tasks < 0 || add_tasks(&self, data, signal, input, (size_t)tasks, spacing)) &&
               choose_peaks(peaks, &self, spacing);
    }
    free(self.x);
    return done;
}

bool spectrum_find(spectrum_peaks *peaks, const dataset *data, const double *signal, size_t input,
                   int tasks) {
    *peaks = (spectrum_peaks){0};
    double *scratch = calloc(data->rows + 1, sizeof *scratch);
    if (!scratch)
        return false;
    input_spacing spacing = spacing_of(data, input, scratch);
    free(scratch);
    return spacing.distinct < LEAST_DISTINCT || !isfinite(spacing.range) ||
           search_spectrum(peaks, data, signal, input, tasks, spacing);
}
