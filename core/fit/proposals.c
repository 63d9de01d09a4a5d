#include "core/fit/proposals.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const uint64_t PROPOSAL_STREAM = UINT64_MAX - 2; /* low streams belong to the starts */
static const double IDLE = 4; /* in ranges: the lengthscale of an input that hardly matters */
static const double NEAR_GUESS = 0.25, LEAVING_A_GUESS = 1; /* a log ratio; nats */
static const double BEYOND_CHANCE = 3;                      /* a z score */
static const double SAME_PERIOD = 0.2;                      /* in cycles over the range */

static size_t first_input(const parameter *item) {
    return (size_t)(item->input < 0 && item->leaf ? item->leaf->inputs[0] : item->input);
}

static bool is_distance(const kernel_node *leaf) {
    return leaf && leaf->leaf->role == ROLE_DISTANCE;
}

static bool is_wave(const parameter *period) {
    return period->leaf->leaf->role == ROLE_WAVE;
}

/* Of a periodic leaf; a wave has none. */
static size_t length_beside(const parameter_set *set, size_t period) {
    const kernel_node *leaf = set->items[period].leaf;
    return (size_t)leaf->lengthscale + period - (size_t)leaf->period;
}

static double span_of(const proposer *self, const parameter *period) {
    return dataset_unit(self->data, first_input(period)).span;
}

static bool is_free_length(const parameter *item) {
    return item->kind == PARAMETER_LENGTHSCALE && !item->fixed && is_distance(item->leaf);
}

static bool serves_input(const parameter *item, size_t input) {
    for (size_t k = 0; item->input < 0 && k < item->leaf->input_count; k++)
        if ((size_t)item->leaf->inputs[k] == input)
            return true;
    return item->input == (int)input;
}

bool proposer_init(proposer *self, const parameter_set *set, const dataset *data, uint64_t seed) {
    *self = (proposer){.set = set,
                       .data = data,
                       .inputs = calloc(data->input_count + 1, sizeof *self->inputs),
                       .leaves = calloc(3 * set->count, sizeof *self->leaves)};
    self->generator = (gsl_rng){gsl_rng_taus2, malloc(gsl_rng_taus2->size)};
    self->random = self->generator.state ? random_reseed(&self->generator, seed, PROPOSAL_STREAM) : NULL;
    double *scratch = calloc(data->rows + 1, sizeof *scratch);
    bool done = self->inputs && self->leaves && self->random && scratch;
    for (size_t k = 0; done && k < data->input_count; k++)
        self->inputs[k].spacing = spacing_of(data, k, scratch);
    free(scratch);
    self->periods = done ? self->leaves + set->count : NULL;
    self->switches = done ? self->periods + set->count : NULL;
    for (size_t i = 0; done && i < set->count; i++) {
        const parameter *item = &set->items[i];
        if (item->kind == PARAMETER_AT && !item->fixed) {
            self->switches[self->switch_count++] = i;
            self->inputs[item->input].has_free_step = true;
            done = steps_find(&self->inputs[item->input].steps[OF_TARGET], data, data->target,
                              (size_t)item->input, parameters_task_input(set));
        }
        if (item->leaf && (int)i == item->leaf->lengthscale && item->leaf->leaf->role != ROLE_TREND)
            self->leaves[self->leaf_count++] = i;
        for (size_t k = 0; is_free_length(item) && k < (item->input >= 0 ? 1 : item->leaf->input_count); k++)
            self->inputs[item->input >= 0 ? item->input : item->leaf->inputs[k]].has_free_length = true;
        if (item->kind != PARAMETER_PERIOD || item->fixed)
            continue;
        self->periods[self->period_count++] = i;
        input_scales *input = &self->inputs[first_input(item)];
        done = input->has_free_period || spectrum_find(&input->spectra[OF_TARGET], data, data->target,
                                                       first_input(item), parameters_task_input(set));
        input->has_free_period = true;
    }
    return done;
}

void proposer_release(proposer *self) {
    free(self->generator.state);
    free(self->inputs);
    free(self->leaves);
}

/* A pattern that runs across the axes leaves no likeness along any one of them. Uses scratch[2 * rows +
 * input_count]. */
static residual_likeness likeness_of_neighbours(const proposer *self, const dataset *rows,
                                                const double *alpha, double *scratch) {
    enum { MOST_ROWS = 2000 };
    size_t count = 0;
    for (size_t k = 0; k < rows->input_count; k++) {
        const input_scales *input = &self->inputs[k];
        scratch[k] = input->has_free_length && input->spacing.range > 0 ? 1 / input->spacing.range : 0;
        count += scratch[k] > 0;
    }
    return count > 1 && rows->rows <= MOST_ROWS
               ? variogram_neighbours(rows, alpha, scratch, scratch + rows->input_count)
               : (residual_likeness){0};
}

bool proposer_inspect_residuals(proposer *self, const dataset *rows, const double *alpha) {
    self->tried_count = self->harmonic_turn = self->period_clues = 0;
    double *scratch = calloc(3 * rows->rows + rows->input_count, sizeof *scratch);
    bool done = scratch != NULL;
    if (done)
        self->neighbours = likeness_of_neighbours(self, rows, alpha, scratch);
    int tasks = parameters_task_input(self->set);
    for (size_t k = 0; done && k < rows->input_count; k++) {
        input_scales *input = &self->inputs[k];
        if (input->has_free_length)
            input->likeness = variogram_scan(rows, alpha, k, scratch);
        done = !input->has_free_period || spectrum_find(&input->spectra[OF_RESIDUALS], rows, alpha, k, tasks);
        done &= !input->has_free_step || steps_find(&input->steps[OF_RESIDUALS], rows, alpha, k, tasks);
        if (input->spectra[OF_RESIDUALS].stands_out)
            self->period_clues = self->period_count;
    }
    free(scratch);
    return done;
}

/* The input along which the residuals are most alike, or NULL if chance explains them all. */
static input_scales *strongest_likeness(const proposer *self) {
    input_scales *strongest = self->inputs;
    for (input_scales *input = self->inputs; input < self->inputs + self->data->input_count; input++)
        strongest = input->likeness.z > strongest->likeness.z ? input : strongest;
    return strongest->likeness.z > BEYOND_CHANCE ? strongest : NULL;
}

size_t proposer_clues(const proposer *self) {
    return self->period_clues + (strongest_likeness(self) != NULL) + (self->neighbours.z > BEYOND_CHANCE);
}

void proposer_remember(proposer *self, size_t index, double value) {
    size_t at = self->tried_count++ % PROPOSAL_PERIODS_REMEMBERED;
    self->tried[at].parameter = index;
    self->tried[at].value = value;
}

/* The share of the target's variance that is noise; a little if the noise is not fitted. */
static double noise_share(const proposer *self, const double *values) {
    const parameter *noise = &self->set->items[self->set->noise];
    return noise->fixed ? 0.1 : fmin(values[self->set->noise] / (noise->natural), 1);
}

double proposer_handicap(const proposer *self, const double *values) {
    double handicap = 0;
    for (const size_t *index = self->periods; index < self->periods + self->period_count; index++) {
        const parameter *item = &self->set->items[*index];
        input_spacing spacing = self->inputs[first_input(item)].spacing;
        double period = values[*index], length = is_wave(item) ? 1 : values[length_beside(self->set, *index)];
        /* The best of m peaks gains about log m by chance. Harmonics count, so that a multiple of a period
         * costs what the period does. */
        double cycles = span_of(self, item) * spacing.range / period / fmin(length, 1);
        if (!item->given || fabs(log(period / item->start)) > NEAR_GUESS)
            handicap += log(fmax(cycles, 1)) + (item->given ? LEAVING_A_GUESS : 0);
        if (!is_wave(item))
            handicap += 2 * (double)aliased_phases(self->data, first_input(item), spacing, period, length);
    }
    return handicap;
}

/* Whether some leaf on its input has that period, or a multiple or divisor of it, which predicts alike. */
static bool has_period(const proposer *self, const double *values, const parameter *item, double period) {
    double range = span_of(self, item) * self->inputs[first_input(item)].spacing.range;
    for (const size_t *index = self->periods; index < self->periods + self->period_count; index++) {
        double fewer = range / fmax(period, values[*index]), more = range / fmin(period, values[*index]);
        /* A wave has no harmonics, and is seldom in step for the whole range. */
        bool is_alike = is_wave(item) ? more - fewer < fmax(0.5, 0.15 * fewer)
                                      : fabs(more - fmin(round(more / fewer), 6) * fewer) < 0.5;
        if (first_input(&self->set->items[*index]) == first_input(item) && is_alike)
            return true;
    }
    return false;
}

static bool has_step(const proposer *self, const double *values, const parameter *item, const double *other) {
    double position = other[item - self->set->items],
           near = 0.05 * item->natural + 2 * other[item->leaf->width];
    for (const size_t *index = self->switches; index < self->switches + self->switch_count; index++) {
        const parameter *candidate = &self->set->items[*index];
        if (candidate->input == item->input &&
            fabs(values[*index] - position) < near + 2 * values[candidate->leaf->width])
            return true;
    }
    return false;
}

int proposer_telling_difference(const proposer *self, const double *a, const double *b) {
    for (const size_t *index = self->periods; index < self->periods + self->period_count; index++)
        if (!has_period(self, b, &self->set->items[*index], a[*index]))
            return (int)*index;
    for (const size_t *index = self->switches; index < self->switches + self->switch_count; index++)
        if (!has_step(self, b, &self->set->items[*index], a))
            return (int)*index;
    size_t noise = self->set->noise;
    bool matters = !self->set->items[noise].fixed && noise_share(self, a[noise] > b[noise] ? a : b) > 0.2;
    return matters && fabs(log(a[noise] / b[noise])) > log(9) ? (int)noise : NO_PARAMETER;
}

/* ---- Single values ---- */

static void put(double *values, const parameter_set *set, size_t index, double value) {
    const parameter *item = &set->items[index];
    if (!item->fixed && isfinite(value) && (value > 0 || parameter_is_signed(item->kind)))
        values[index] = fmin(fmax(value, item->low), item->high);
}

static double between(double low, double high, double share) {
    return low * pow(high / low, share);
}

static double plausible_value(const parameter *item, double share) {
    double low = item->plausible_low, high = item->plausible_high;
    return parameter_is_signed(item->kind) ? low + share * (high - low) : between(low, high, share);
}

static double typical_value(const parameter *item) {
    return plausible_value(item, 0.5);
}

static void normalize_weights(double *values, const parameter *weight) {
    double sum = 0;
    for (size_t i = weight->group; i < weight->group + weight->group_size; i++)
        sum += values[i];
    for (size_t i = weight->group; i < weight->group + weight->group_size; i++)
        values[i] /= sum;
}

/* Every parameter but the periods and change points, which chance seldom finds. */
static void draw_plausible(double *values, const parameter_set *set, gsl_rng *random) {
    /* With many inputs, independent lengthscales always include short ones, which alone decide the
     * distances, so that every start would be alike. Those of one leaf share half of their draw. */
    double shared = 0;
    for (size_t i = 0; i < set->count; i++) {
        const parameter *item = &set->items[i];
        if (i == 0 || item->node != item[-1].node)
            shared = gsl_rng_uniform(random);
        double share = gsl_rng_uniform(random);
        if (item->fixed || item->kind == PARAMETER_PERIOD || item->kind == PARAMETER_AT)
            continue;
        if (item->kind != PARAMETER_WEIGHT)
            put(values, set, i,
                plausible_value(item, item->kind == PARAMETER_LENGTHSCALE ? (share + shared) / 2 : share));
        else
            values[i] = gsl_ran_gamma(random, 2, 1);
        if (item->kind == PARAMETER_WEIGHT && i + 1 == item->group + item->group_size)
            normalize_weights(values, item);
    }
}

void draw_start(double *values, const parameter_set *set, uint64_t seed, size_t start) {
    parameters_starting_values(set, values);
    draw_plausible(values, set, random_stream(seed, start));
    for (size_t i = 0; i < set->count; i++) {
        size_t alternative = start % (set->items[i].alternative_count + 1);
        if (alternative > 0)
            put(values, set, i, set->items[i].alternatives[alternative - 1]);
    }
}

/* ---- Moves ---- */

static bool chance(proposer *self, double probability) {
    return gsl_rng_uniform(self->random) < probability;
}

static double *copy_values(const proposer *self, double *draws, size_t index, const double *values) {
    return memcpy(draws + index * self->set->count, values, self->set->count * sizeof *values);
}

/* Gives a leaf's term this share of its usual size, and its shape parameter the usual value. */
static void revive(double *values, const parameter_set *set, const parameter *item, double share) {
    if (item->leaf->alpha != NO_PARAMETER)
        put(values, set, (size_t)item->leaf->alpha, typical_value(&set->items[item->leaf->alpha]));
    if (item->amplitude == NO_PARAMETER || set->items[item->amplitude].fixed)
        return;
    const parameter *amplitude = &set->items[item->amplitude];
    if (amplitude->kind != PARAMETER_WEIGHT) {
        put(values, set, (size_t)item->amplitude, share * typical_value(amplitude));
        return;
    }
    values[item->amplitude] = fmax(share, 1e-6) * (1 - values[item->amplitude] + 1e-3);
    normalize_weights(values, amplitude);
}

/* `level` runs from 0, the spacing of the rows in so many dimensions, to 1, half of the range. */
static double length_at(const proposer *self, const parameter *item, size_t dimensions, double level) {
    if (!is_distance(item->leaf))
        return between(item->plausible_low / 2, item->plausible_high, level);
    input_spacing spacing = self->inputs[first_input(item)].spacing;
    double finest = spacing.range * pow(spacing.median_gap / spacing.range, 1 / (double)dimensions);
    return between(fmin(finest, spacing.range / 4), spacing.range / 2, level);
}

static double idle_length(const proposer *self, const parameter *item) {
    return IDLE *
           (is_distance(item->leaf) ? self->inputs[first_input(item)].spacing.range : item->plausible_high);
}

/* What was taken for noise may be signal: one leaf at a ladder of scales, on a few of its inputs. */
static size_t move_scales(proposer *self, double *draws, const double *incumbent) {
    const parameter_set *set = self->set;
    size_t first = self->leaves[self->leaf_turn++ % self->leaf_count];
    const kernel_node *leaf = set->items[first].leaf;
    size_t width = node_entry_count(leaf), count = width == 1 ? 5 : width < 8 ? 4 + 2 * width : 20;
    size_t turn = gsl_rng_uniform_int(self->random, width);
    bool keeps_others = width > 1 && chance(self, 0.3);
    size_t active = 1 + gsl_rng_uniform_int(self->random, width < 3 ? width : 3);
    double top = chance(self, 0.5) ? 1 : 0.6;
    for (size_t d = 0; d < count; d++) {
        double *values = copy_values(self, draws, d, incumbent);
        double level = top * ((double)d + gsl_rng_uniform(self->random)) / (double)count;
        for (size_t i = first; !keeps_others && i < first + width; i++)
            put(values, set, i, idle_length(self, &set->items[i]));
        for (size_t k = 0; k < active; k++) {
            size_t i = first + (k == 0 ? (turn + d) % width : gsl_rng_uniform_int(self->random, width));
            put(values, set, i,
                length_at(self, &set->items[i], leaf->ard ? active : leaf->input_count, level));
        }
        revive(values, set, &set->items[first],
               self->leaf_count > 1 && chance(self, 0.5) ? fmax(noise_share(self, incumbent), 1e-4) : 1);
        put(values, set, set->noise, fmax(incumbent[set->noise] / 5, set->items[set->noise].plausible_low));
    }
    return count;
}

/* Each lengthscale of an input in turn, at the distance within which the residuals are alike. */
static size_t move_to_likeness(proposer *self, double *draws, const double *incumbent, input_scales *input) {
    enum { MOST_DRAWS = 12 };
    const parameter_set *set = self->set;
    size_t count = 0, offset = gsl_rng_uniform_int(self->random, set->count);
    for (size_t k = 0; k < set->count && count < MOST_DRAWS; k++) {
        size_t index = (k + offset) % set->count;
        const parameter *item = &set->items[index];
        if (!is_free_length(item) || !serves_input(item, (size_t)(input - self->inputs)))
            continue;
        for (size_t variant = 0; variant < 2; variant++) {
            double *values = copy_values(self, draws, count++, incumbent);
            for (size_t i = 0; variant && i < node_entry_count(item->leaf); i++)
                put(values, set, (size_t)item->leaf->lengthscale + i,
                    idle_length(self, &set->items[item->leaf->lengthscale + i]));
            put(values, set, index, (variant ? 2 : 4) * input->likeness.length);
            revive(values, set, item,
                   self->leaf_count > 1 && variant ? fmax(noise_share(self, incumbent), 1e-4) : 1);
            put(values, set, set->noise, incumbent[set->noise] / 3);
        }
    }
    input->likeness.z = 0;
    return count;
}

/* Each leaf in turn, with all its lengthscales at a few times the distance between neighbours. */
static size_t move_to_neighbours(proposer *self, double *draws, const double *incumbent) {
    enum { MOST_DRAWS = 12, LEVELS = 3 };
    const parameter_set *set = self->set;
    size_t count = 0;
    for (size_t k = 0; k < self->leaf_count && count < MOST_DRAWS; k++) {
        size_t first = self->leaves[k];
        const parameter *item = &set->items[first];
        for (int level = 0; is_distance(item->leaf) && level < LEVELS; level++) {
            double *values = copy_values(self, draws, count++, incumbent);
            for (size_t i = first; i < first + node_entry_count(item->leaf); i++)
                put(values, set, i,
                    ldexp(self->neighbours.length, level) *
                        self->inputs[first_input(&set->items[i])].spacing.range);
            revive(values, set, item, self->leaf_count > 1 ? fmax(noise_share(self, incumbent), 1e-4) : 1);
            put(values, set, set->noise, incumbent[set->noise] / 3);
        }
    }
    self->neighbours.z = 0;
    return count;
}

static size_t move_afresh(proposer *self, double *draws, const double *incumbent) {
    enum { DRAWS = 2 };
    for (size_t d = 0; d < DRAWS; d++)
        draw_plausible(copy_values(self, draws, d, incumbent), self->set, self->random);
    return DRAWS;
}

/* The other leaves of a new period or change point start smooth, so that they do not hide it, as they may
 * have done. */
static void make_room(proposer *self, double *values, const parameter *period) {
    const parameter_set *set = self->set;
    for (size_t i = 0; i < set->count; i++) {
        const parameter *item = &set->items[i];
        if (item->kind == PARAMETER_LENGTHSCALE && is_distance(item->leaf)) {
            put(values, set, i, fmax(values[i], typical_value(item)));
            if (item->amplitude != period->amplitude)
                revive(values, set, item, 1);
        }
    }
    put(values, set, set->noise, fmax(values[set->noise], set->items[set->noise].natural / 10));
}

static size_t list_periods(double *periods, const input_scales *input, double present, double shift) {
    size_t count = 0;
    periods[count++] = present;
    for (size_t i = 0; i < PROPOSAL_SLOW_PERIODS; i++) /* which a spectrum hardly tells from a trend */
        periods[count++] =
            input->spacing.range / between(1.15, 6, ((double)i + shift) / PROPOSAL_SLOW_PERIODS);
    for (const spectrum_peaks *peaks = input->spectra; peaks < input->spectra + SPECTRA; peaks++) {
        for (size_t i = 0; i < peaks->count; i++)
            periods[count++] = peaks->periods[i];
        for (size_t harmonic = 2; peaks->count > 0 && harmonic <= 3; harmonic++)
            periods[count++] = peaks->periods[0] * (double)harmonic;
    }
    return count;
}

static bool are_same_period(double a, double b, double range) {
    return fabs(range / a - range / b) < SAME_PERIOD;
}

/* One period at each peak of the target's and the residuals' spectra. */
static size_t move_period(proposer *self, double *draws, int *scanned, const double *incumbent) {
    const parameter_set *set = self->set;
    size_t index = self->periods[self->period_turn++ % self->period_count], count = 0;
    const parameter *item = &set->items[index];
    const input_scales *input = &self->inputs[first_input(item)];
    double span = span_of(self, item), range = span * input->spacing.range;
    double *base = copy_values(self, draws, 0, incumbent), share = fmax(noise_share(self, incumbent), 1e-4);
    bool afresh = self->period_turn / self->period_count % 2 == 1;
    if (afresh)
        make_room(self, base, item);
    revive(base, set, item, afresh || self->leaf_count == 1 || chance(self, 0.5) ? 1 : share);
    if (!is_wave(item)) {
        size_t length = length_beside(set, index);
        put(base, set, length,
            typical_value(&set->items[length]) * between(0.5, 1.5, gsl_rng_uniform(self->random)));
    }
    for (size_t i = 0; afresh && !is_wave(item) && i < node_entry_count(item->leaf); i++) {
        size_t other = (size_t)item->leaf->lengthscale + i;
        put(base, set, other, fmax(base[other], typical_value(&set->items[other]) / 2));
    }
    put(base, set, set->noise, fmax(base[set->noise], set->items[set->noise].plausible_low));
    double periods[PROPOSAL_MOST_DRAWS];
    size_t listed = list_periods(periods, input, incumbent[index] / span, gsl_rng_uniform(self->random));
    for (size_t k = 0; k < listed; k++) {
        double period = span * periods[k];
        bool is_new = 1.1 * period < range && periods[k] >= input->spectra[OF_TARGET].shortest &&
                      period >= item->low && period <= item->high;
        for (size_t d = 0; d < count; d++)
            is_new &= !are_same_period(period, draws[d * set->count + index], range);
        for (size_t t = 0; t < self->tried_count && t < PROPOSAL_PERIODS_REMEMBERED; t++)
            is_new &=
                self->tried[t].parameter != index || !are_same_period(period, self->tried[t].value, range);
        if (is_new)
            (count ? copy_values(self, draws, count, base) : base)[index] = period;
        if (is_new && item->leaf->decay != NO_PARAMETER)
            put(draws + count * set->count, set, (size_t)item->leaf->decay,
                fmin((afresh ? 6 : 1.5) * period, range));
        count += is_new;
    }
    *scanned = count ? (int)index : NO_PARAMETER;
    return count;
}

/* A multiple of the true period fits nearly as well, with a lengthscale that is as many times shorter. */
static size_t move_harmonic(proposer *self, double *draws, const double *incumbent) {
    static const double longer[] = {3.0 / 2, 2, 3, 2.0 / 3};
    size_t index = self->periods[self->harmonic_turn / 2 % self->period_count], count = 0;
    const parameter *item = &self->set->items[index];
    bool shortens = self->harmonic_turn++ % 2 == 0;
    if (is_wave(item))
        return 0;
    size_t length = length_beside(self->set, index);
    double span = span_of(self, item);
    double divisors = fmin(fmax(2 / incumbent[length], 3), PROPOSAL_MOST_DRAWS);
    for (size_t k = 0; k < (shortens ? (size_t)divisors : sizeof longer / sizeof *longer); k++) {
        double factor = shortens ? 1 / (double)(k + 2) : longer[k], period = incumbent[index] * factor;
        if (period < span * self->inputs[first_input(item)].spectra[OF_TARGET].shortest)
            continue;
        double *values = copy_values(self, draws, count++, incumbent);
        put(values, self->set, index, period);
        put(values, self->set, length, fmin(incumbent[length], 3) / factor);
    }
    return count;
}

/* One change point on a grid, and at the steps of the target and the residuals. On alternate turns, the
 * leaves that switch the other way go with it. */
static size_t move_switch(proposer *self, double *draws, const double *incumbent) {
    enum { GRID = 24 };
    const parameter_set *set = self->set;
    bool afresh = self->switch_turn / self->switch_count % 2 == 0;
    const parameter *item = &set->items[self->switches[self->switch_turn++ % self->switch_count]];
    double positions[GRID + SPECTRA * MOST_STEPS], shift = gsl_rng_uniform(self->random);
    size_t count = 0;
    for (; count < GRID; count++)
        positions[count] = item->low + (item->high - item->low) * ((double)count + shift) / GRID;
    for (const signal_steps *steps = self->inputs[item->input].steps;
         steps < self->inputs[item->input].steps + SPECTRA; steps++)
        for (size_t i = 0; i < steps->count; i++)
            positions[count++] = steps->positions[i];
    for (size_t d = 0; d < count; d++) {
        double *values = copy_values(self, draws, d, incumbent);
        if (afresh && self->switch_turn % 4 < 2)
            make_room(self, values, item);
        for (const size_t *index = self->switches; index < self->switches + self->switch_count; index++) {
            const parameter *other = &set->items[*index];
            if (other != item &&
                !(afresh && other->input == item->input && other->leaf->leaf != item->leaf->leaf))
                continue;
            put(values, set, *index, positions[d]);
            put(values, set, (size_t)other->leaf->width, other->natural / (d < GRID ? 2 * GRID : 200));
            if (other->amplitude != NO_PARAMETER &&
                values[other->amplitude] < typical_value(&set->items[other->amplitude]) / 10)
                revive(values, set, other, 1);
        }
    }
    return count;
}

size_t proposer_draw(proposer *self, double *draws, int *period, const double *incumbent) {
    size_t count = 0;
    *period = NO_PARAMETER;
    if (self->period_clues > 0) {
        self->period_clues--;
        count = move_period(self, draws, period, incumbent);
    } else if (strongest_likeness(self)) {
        count = move_to_likeness(self, draws, incumbent, strongest_likeness(self));
    } else if (self->neighbours.z > BEYOND_CHANCE) {
        count = move_to_neighbours(self, draws, incumbent);
    }
    if (count)
        return count;
    size_t turn = self->moves++;
    if (self->switch_count > 0 && turn % (self->period_count ? 4 : 2) == (self->period_count ? 3 : 0))
        count = move_switch(self, draws, incumbent);
    else if (self->period_count > 0 && turn % 2 == 0)
        count = move_period(self, draws, period, incumbent);
    else if (turn % 4 == 1 && self->harmonic_turn < 2 * self->period_count)
        count = move_harmonic(self, draws, incumbent);
    if (!count && self->leaf_count > 0 && self->scale_moves++ % 2 == 0)
        count = move_scales(self, draws, incumbent);
    return count ? count : move_afresh(self, draws, incumbent);
}
