/* A periodogram on a grid of frequencies, whose first input varies fastest. */
#include "core/signal/plane_waves.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/signal/rows.h"

enum { MOST_ROWS = 512, MOST_CELLS = 16384, PEAK_REACH = 3, MOST_TASKS = 8, POOLED = -1 };
static const double CYCLES_PER_STEP = 0.4; /* over an input's range */
static const double FEWEST_CYCLES = 0.1;   /* stand for none */
static const double BEYOND_CHANCE = 4;     /* noise has exponential power, so m cells reach about log m */

typedef struct {
    const dataset *data;
    const int *inputs;
    size_t count, sides[WAVE_MOST_INPUTS], cells;
    input_spacing spacings[WAVE_MOST_INPUTS];
    double complex *sums, *phases; /* [cells] */
    double *power;                 /* [cells] */
    size_t *order;                 /* [rows], shuffled */
} wave_grid;

static void add_row(wave_grid *self, size_t row, double signal) {
    const double *point = self->data->inputs + row * self->data->input_count;
    self->phases[0] = signal;
    for (size_t k = 0, filled = 1; k < self->count; filled *= self->sides[k++]) {
        input_spacing spacing = self->spacings[k];
        double complex turn =
            cexp(2 * M_PI * I * CYCLES_PER_STEP * (point[self->inputs[k]] - spacing.least) / spacing.range);
        for (size_t cell = filled; cell < filled * self->sides[k]; cell++)
            self->phases[cell] = self->phases[cell - filled] * turn;
    }
    for (size_t cell = 0; cell < self->cells; cell++)
        self->sums[cell] += self->phases[cell];
}

/* Each cell keeps the greatest power that any task, or all together, gives it. */
static void scan_task(wave_grid *self, int tasks, int task) {
    const dataset *data = self->data;
    size_t rows[MOST_ROWS], count = 0;
    double mean = 0, squares = 0;
    for (size_t i = 0; i < data->rows && count < MOST_ROWS; i++) {
        size_t row = self->order[i];
        if (task != POOLED && data->inputs[row * data->input_count + (size_t)tasks] != task)
            continue;
        rows[count++] = row;
        mean += (data->target[row] - mean) / (double)count;
    }
    memset(self->sums, 0, self->cells * sizeof *self->sums);
    for (size_t i = 0; i < count; i++) {
        add_row(self, rows[i], data->target[rows[i]] - mean);
        squares += pow(data->target[rows[i]] - mean, 2);
    }
    for (size_t cell = 0; squares > 0 && cell < self->cells; cell++)
        self->power[cell] =
            fmax(self->power[cell], creal(self->sums[cell] * conj(self->sums[cell])) / squares);
}

static void clear_around(wave_grid *self, size_t peak, long reach) {
    for (size_t cell = 0; cell < self->cells; cell++) {
        bool is_near = true;
        for (size_t k = 0, a = cell, b = peak; k < self->count; a /= self->sides[k], b /= self->sides[k], k++)
            is_near &= labs((long)(a % self->sides[k]) - (long)(b % self->sides[k])) <= reach;
        self->power[cell] = is_near ? 0 : self->power[cell];
    }
}

static void take_peaks(plane_waves *waves, wave_grid *self) {
    clear_around(self, 0, PEAK_REACH - 1); /* less than a cycle is a trend */
    for (; waves->count < MOST_WAVES; waves->count++) {
        size_t peak = 0;
        for (size_t cell = 0; cell < self->cells; cell++)
            peak = self->power[cell] > self->power[peak] ? cell : peak;
        if (!(self->power[peak] > log((double)self->cells) + BEYOND_CHANCE))
            return;
        for (size_t k = 0, rest = peak; k < self->count; rest /= self->sides[k++])
            waves->periods[waves->count][k] =
                self->spacings[k].range /
                fmax(CYCLES_PER_STEP * (double)(rest % self->sides[k]), FEWEST_CYCLES);
        clear_around(self, peak, PEAK_REACH);
    }
}

bool plane_waves_find(plane_waves *waves, const dataset *data, const int *inputs, size_t count, int tasks) {
    *waves = (plane_waves){0};
    wave_grid self = {data, inputs, count, .cells = 1};
    double *scratch = self.power = calloc(MOST_CELLS + data->rows, sizeof *scratch);
    self.sums = calloc(MOST_CELLS, 2 * sizeof *self.sums);
    self.order = rows_shuffle(data, 0);
    bool done = scratch && self.sums && self.order, all_vary = data->rows > 0;
    for (size_t k = 0; done && all_vary && k < count; k++) {
        self.spacings[k] = spacing_of(data, (size_t)inputs[k], scratch + MOST_CELLS);
        all_vary = self.spacings[k].distinct > 1;
        double resolved = ((double)self.spacings[k].distinct - 1) / 2 / CYCLES_PER_STEP +
                          1; /* above lie a lattice's aliases */
        self.sides[k] = (size_t)fmin(resolved, pow(MOST_CELLS, 1 / (double)count));
        self.cells *= self.sides[k];
    }
    if (done && all_vary) {
        self.phases = self.sums + MOST_CELLS;
        for (int task = POOLED; task < (tasks < 0 ? 0 : MOST_TASKS); task++)
            scan_task(&self, tasks, task);
        take_peaks(waves, &self);
    }
    free(scratch);
    free(self.sums);
    free(self.order);
    return done;
}
