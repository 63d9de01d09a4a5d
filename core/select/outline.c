#include "core/select/outline.h"

#include <ctype.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "core/base/sort.h"
#include "core/base/text.h"

enum { LEAST_ROWS = 10 };           /* fewer show neither skew nor an identifier */
static const double DISTINCT = 0.8; /* the share of the rows that have a value of their own */
static const double BEYOND_THE_ROWS =
    3; /* how far a target's transform curves past its values, as a factor */
static const double NEAR_TOP = 0.8, CROWDED_TOP = 0.9;
static const double OFTEN = 0.1; /* of the rows; less than a day in a week */
/* Where zeros lie apart: shares of the least other value. */
static const double APART_KNEE = 1e-3, APART_REACH = 0.05;
static const double DAY = 1 / 365.2425;

typedef struct {
    double *values; /* ascending */
    size_t count, distinct;
} sorted_column;

static sorted_column sort_values(double *values, size_t count) {
    sorted_column sorted = {values, count, 0};
    sort_numbers(values, count);
    for (size_t i = 0; i < count; i++)
        sorted.distinct += i == 0 || values[i] != values[i - 1];
    return sorted;
}

/* In own units, after any logarithm, and without its empty cells. */
static sorted_column read_input(double *scratch, const definition *source, size_t input) {
    const encoder_input *read = encoder_input_at(source->encoder, input);
    size_t count = 0, width = source->rows.data.input_count;
    for (size_t cell = input; cell < source->rows.data.rows * width; cell += width)
        if (!source->rows.is_gap || !source->rows.is_gap[cell])
            scratch[count++] = read->offset + read->span * source->rows.inputs[cell];
    return sort_values(scratch, count);
}

/* The extremes do not count, so that one slip of the decimal point makes no tail. */
static double skewness(sorted_column sorted) {
    return sorted.count >= LEAST_ROWS && sorted.distinct > 3
               ? gsl_stats_skew(sorted.values + 1, 1, sorted.count - 2)
               : 0;
}

/* Short of the last value. */
static size_t count_zeros(sorted_column sorted) {
    size_t zeros = 0;
    while (zeros + 1 < sorted.count && sorted.values[zeros] <= 0)
        zeros++;
    return zeros;
}

/* The least value; or, above zeros, a low one that no single row decides. */
static double low_positive(sorted_column sorted) {
    size_t zeros = count_zeros(sorted);
    return sorted.values[zeros ? zeros + (sorted.count - zeros) / 10 : 0];
}

/* Whether the last word of a name such as patient_id, PatientID or "Row no." is one of these. */
static bool ends_in_word(const char *name, const char *const *words) {
    size_t end = strlen(name);
    while (end > 0 && ispunct((unsigned char)name[end - 1]))
        end--;
    for (; *words; words++) {
        size_t length = strlen(*words);
        const unsigned char *word = (const unsigned char *)name + (length <= end ? end - length : 0);
        if (length <= end && strncasecmp((const char *)word, *words, length) == 0 &&
            (length == end || !isalpha(word[-1]) || (islower(word[-1]) && isupper(*word))))
            return true;
    }
    return false;
}

static bool are_whole(sorted_column sorted) {
    for (size_t i = 0; i < sorted.count; i++)
        if (fabs(sorted.values[i] - round(sorted.values[i])) > 1e-12 * fabs(sorted.values[sorted.count - 1]))
            return false;
    return true;
}

/* A Reynolds number and a refractive index are no identifiers, so such words count only as the whole name of
 * a column that nearly counts the rows. */
static bool is_identifier(const encoder_input *input, sorted_column sorted) {
    static const char *const ENDINGS[] = {"id", "idx", "rowid", "rownames", "serial", NULL},
                             *const NAMES[] = {"index", "no", "nr", "number", "obs", "row", NULL};
    if (sorted.count < LEAST_ROWS || (double)sorted.distinct <= DISTINCT * (double)sorted.count)
        return false;
    bool is_named = ends_in_word(input->name, ENDINGS);
    for (const char *const *name = NAMES; *name; name++)
        is_named |= names_match(input->name, *name) && input->range < 2 * (double)sorted.count;
    return input->as_labels || (is_named && !input->is_date && !input->is_log && are_whole(sorted));
}

/* The median step between different values, and in *is_even whether all are whole multiples of it. It
 * reorders the values. */
static double usual_step(bool *is_even, sorted_column sorted) {
    size_t steps = 0;
    for (size_t i = 1; i < sorted.count; i++)
        if (sorted.values[i] > sorted.values[i - 1])
            sorted.values[steps++] = sorted.values[i] - sorted.values[i - 1];
    double step = gsl_stats_select(sorted.values, 1, steps, (steps - 1) / 2);
    *is_even = true;
    for (size_t i = 0; i < steps; i++)
        *is_even &= fabs(remainder(sorted.values[i], step)) < 0.1 * step;
    return step;
}

/* Those that the steps resolve, and that the rows repeat. */
static void find_seasons(outline *self, double step, double span) {
    static const struct {
        const char *text;
        double days;
    } CALENDAR[] = {{"24h", 1}, {"7d", 7}, {"1y", 365.2425}};
    for (size_t i = 0, found = 0; i < sizeof CALENDAR / sizeof *CALENDAR && found < MOST_SEASONS; i++)
        if (CALENDAR[i].days * DAY > 1.9 * step && span > 1.5 * CALENDAR[i].days * DAY)
            self->seasons[found++] = CALENDAR[i].text;
}

/* Time is the only column of dates; or else numbers that seldom repeat, and that are named like a time, or
 * are the only input and count in steps of 1. */
static void find_time(outline *self, double *scratch) {
    static const char *const WORDS[] = {"t",     "time", "timestamp", "date", "year", "quarter",
                                        "month", "week", "day",       "hour", NULL};
    outline_column *time = NULL;
    size_t dates = 0, inputs = self->column_count - self->counts[COLUMN_IDENTIFIER];
    for (outline_column *column = self->columns; column < self->columns + self->column_count; column++) {
        if (column->role != COLUMN_NUMBER || column->input < 0)
            continue;
        const encoder_input *input = encoder_input_at(self->start->encoder, (size_t)column->input);
        sorted_column sorted = read_input(scratch, self->start, (size_t)column->input);
        if (sorted.distinct < LEAST_ROWS || input->is_log)
            continue;
        bool is_even, is_named = ends_in_word(column->name, WORDS);
        double step = usual_step(&is_even, sorted);
        if (input->is_date && dates++ == 0)
            find_seasons(self, step, input->range);
        if (input->is_date ||
            (!time && (double)sorted.distinct > DISTINCT * (double)sorted.count &&
             (inputs == 1 ? (is_even && fabs(step - 1) < 1e-9) || is_named : is_even && is_named)))
            time = column;
    }
    if (!time || dates > 1 || self->outputs > 1 || self->start->spec.setting_count)
        return;
    *time = (outline_column){time->name, COLUMN_TIME, time->input, 0};
    self->counts[COLUMN_NUMBER]--;
    self->counts[COLUMN_TIME]++;
    self->time = time;
}

static int find_input(const encoder *coder, encoder_candidate candidate) {
    for (size_t k = 0; k < encoder_input_count(coder); k++)
        if (encoder_input_at(coder, k)->as_labels == candidate.is_text &&
            names_match(encoder_input_at(coder, k)->name, candidate.name))
            return (int)k;
    return -1;
}

static bool is_written(const outline *self, const char *key) {
    return gpfit_config_has(self->asked, key);
}

static bool is_listed(data_names names, const char *name) {
    for (size_t i = 0; i < names.count; i++)
        if (names_match(names.items[i].text, name))
            return true;
    return false;
}

static void outline_columns(outline *self, double *scratch) {
    const definition *source = self->start;
    const data_spec *spec = &source->spec;
    bool may_drop = !spec->has_inputs && !spec->setting_count;
    bool may_log = !is_written(self, "data.log") && !is_written(self, "defaults") && !spec->setting_count &&
                   !spec->keep_input_units;
    for (size_t i = 0; i < encoder_candidate_count(source->encoder); i++) {
        encoder_candidate candidate = encoder_candidate_at(source->encoder, i);
        outline_column column = {candidate.name, candidate.is_text ? COLUMN_LABELS : COLUMN_NUMBER,
                                 find_input(source->encoder, candidate), 0};
        if (column.input >= 0 && column.input == encoder_output_input(source->encoder))
            continue;
        if (column.input >= 0 && !is_listed(spec->coordinates, column.name) &&
            !is_listed(spec->mean_linear, column.name) && !is_listed(spec->labels, column.name)) {
            const encoder_input *input = encoder_input_at(source->encoder, (size_t)column.input);
            sorted_column sorted = read_input(scratch, source, (size_t)column.input);
            if (may_log && !input->as_labels && !input->is_date && !input->is_log && skewness(sorted) > 1 &&
                sorted.values[0] >= 0)
                column.knee = low_positive(sorted);
            sorted.count /= self->outputs; /* a stacked table repeats each row */
            if (may_drop && is_identifier(input, sorted))
                column = (outline_column){column.name, COLUMN_IDENTIFIER, column.input, 0};
        }
        self->counts[column.role]++;
        self->columns[self->column_count++] = column;
    }
    if (self->counts[COLUMN_IDENTIFIER] == self->column_count) { /* one is all there is to go by */
        self->columns->role = encoder_input_at(source->encoder, (size_t)self->columns->input)->as_labels
                                  ? COLUMN_LABELS
                                  : COLUMN_NUMBER;
        self->counts[COLUMN_IDENTIFIER]--;
        self->counts[self->columns->role]++;
    }
    find_time(self, scratch);
    for (size_t i = 0; i < self->column_count; i++)
        self->has_skewed_inputs |= self->columns[i].knee > 0;
}

/* A target that is never negative, and that varies by a factor of 2, is taken to have 0 as its bound. Shares
 * and percentages that crowd against their top have that too. */
static outline_target outline_amounts(sorted_column sorted, bool is_series) {
    double least = sorted.values[0], greatest = sorted.values[sorted.count - 1];
    outline_target found = {.is_skewed = fabs(skewness(sorted)) > 1};
    if (least < 0 || sorted.distinct < 3 || greatest < 1.3 * least)
        return found;
    bool is_percentage = greatest == 100 && sorted.values[sorted.count - 2] == 100;
    double top = is_percentage ? 100 : 1, low = low_positive(sorted), below_top = greatest;
    for (size_t i = sorted.count; below_top >= top && i-- > 0;)
        below_top = sorted.values[i];
    size_t crowd = 1 + (sorted.count < LEAST_ROWS ? 1 : sorted.count / 10);
    bool crowds_top = greatest <= top && sorted.values[sorted.count - crowd] > CROWDED_TOP * top;
    value_range bounds = {true, 0, crowds_top || is_percentage ? top : INFINITY};
    if (greatest >= 2 * least)
        found.scales[TRANSFORM_NONE].bounds = bounds;
    /* A series that has grown by a great factor may go on for half as long again. */
    double beyond = fmax(BEYOND_THE_ROWS, is_series && least > 0 ? sqrt(greatest / least) : 0);
    found.scales[TRANSFORM_LOG] =
        (transform){TRANSFORM_LOG, {true, least > 0 ? least / beyond : low, beyond * greatest}, bounds};
    if (greatest >= 2 * least)
        found.scales[TRANSFORM_SQRT] =
            (transform){TRANSFORM_SQRT, {true, low / BEYOND_THE_ROWS, BEYOND_THE_ROWS * greatest}, bounds};
    size_t zeros = count_zeros(sorted);
    found.is_often_zero = (double)zeros >= OFTEN * (double)sorted.count;
    if (found.is_often_zero && sorted.distinct >= LEAST_ROWS &&
        4 * sorted.values[zeros] > sorted.values[(zeros + sorted.count) / 2]) {
        found.steep = found.scales[TRANSFORM_SQRT];
        found.steep.within.low = APART_KNEE * sorted.values[zeros];
    }
    if (greatest <= top && greatest > NEAR_TOP * top && low < top)
        found.scales[TRANSFORM_LOGIT] =
            (transform){TRANSFORM_LOGIT, {true, low / 2, (top + below_top) / 2}, {true, 0, top}};
    return found;
}

static void outline_targets(outline *self, double *scratch) {
    const encoded_rows *rows = &self->start->rows;
    for (size_t o = 0; o < self->outputs; o++) {
        size_t count = 0;
        for (size_t row = 0; row < rows->data.rows; row++)
            if (encoded_output(rows, row) == o)
                scratch[count++] = rows->own_target[row];
        sorted_column sorted = sort_values(scratch, count);
        /* One of several may be measured only where it happens to be positive, while the others show it
         * falling. */
        if (self->may_scale_target && (self->outputs == 1 || fabs(skewness(sorted)) > 1))
            self->targets[o] = outline_amounts(sorted, self->time);
    }
}

/* Values that the config gives the noise, the mean or a scale would mean something else on another scale. */
static bool fixes_units(const outline *self) {
    static const char *const KEYS[] = {
        "data.transform", "data.noise_variance", "data.noise_sd",  "noise", "mean",
        "defaults.noise", "defaults.mean",       "defaults.scale", "space"};
    for (size_t i = 0; i < sizeof KEYS / sizeof *KEYS; i++)
        if (is_written(self, KEYS[i]))
            return true;
    return self->start->spec.keep_target_units;
}

bool outline_make(outline *self, arena *memory, const gpfit_model *start) {
    const definition *source = start->definition;
    *self =
        (outline){.asked = source->config, .start = source, .outputs = encoder_output_count(source->encoder)};
    self->columns = arena_allocate(memory, encoder_candidate_count(source->encoder), sizeof *self->columns);
    self->targets = arena_allocate(memory, self->outputs, sizeof *self->targets);
    double *scratch = arena_allocate(memory, source->rows.data.rows, sizeof *scratch);
    if (!self->columns || !self->targets || !scratch)
        return false;
    self->may_scale_target = !family_is_discrete(source->spec.likelihood) && !fixes_units(self);
    self->may_set_priors = !is_written(self, "priors") && !is_written(self, "defaults.lengthscale") &&
                           !source->spec.keep_input_units;
    bool may_set_family =
        self->may_scale_target && !source->spec.outputs.count && !is_written(self, "likelihood");
    self->is_yes_or_no = start->is_yes_or_no && may_set_family;
    outline_columns(self, scratch);
    outline_targets(self, scratch);
    self->may_count = may_set_family && self->time && start->holds_counts && !self->is_yes_or_no &&
                      self->targets->is_often_zero;
    const transform *steep = &self->targets->steep;
    self->reach_of_zero = self->may_count
                              ? 0.5 /* so that a density compares with the probability of a count */
                          : steep->kind ? APART_REACH / APART_KNEE * steep->within.low
                                        : INFINITY;
    return true;
}
