/* Noise that varies with an input or with the prediction, by Fligner and Killeen's test: the normal scores of
 * the ranks of |z| are compared between groups of rows. Ranks keep a few outliers from passing for it. */
#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/text.h"
#include "core/diagnostics/diagnostics.h"

enum { LEAST_GROUP = 10, NUMERIC_GROUPS = 5 };

static const double LEVEL = 0.004;      /* for the whole table */
static const double SIGN = 0.05;        /* the level at which an outlier gets the benefit of the allowance */
static const double LEAST_RATIO = 2;    /* of two groups' deviations */
static const double LEAST_NOISE = 0.02; /* of the target's deviation */
static const double LEAST_SHARE =
    0.25; /* of noise in the residuals; the rest is the function's own roughness */

/* A label, or a range of a number: entries [begin, end) of the sorted rows. */
typedef struct {
    size_t begin, end;
    double count, score, z_squares, miss_squares; /* the last three are means */
} group;

typedef struct {
    const residuals *all;
    const double *z;
    size_t width;        /* the inputs; the one after them stands for the prediction */
    double *scores;      /* [count], with mean 0 and variance 1 */
    sort_entry *entries; /* [count] */
    group *groups;       /* [count] */
    size_t group_count;
} noise_study;

static bool study_open(noise_study *self, const residuals *all, const double *z) {
    size_t n = all->count, kept = 0;
    *self = (noise_study){all,
                          z,
                          all->model->definition->program->input_count,
                          zeros_create(n, 1),
                          calloc(n, sizeof(sort_entry)),
                          calloc(n, sizeof(group)),
                          0};
    if (!self->scores || !self->entries || !self->groups)
        return false;
    for (size_t i = 0; i < n; i++)
        if (!isnan(z[i]))
            self->entries[kept++] = (sort_entry){fabs(z[i]), i};
    sort_entries(self->entries, kept);
    for (size_t rank = 0; rank < kept; rank++) /* the moments are the half-normal's */
        self->scores[self->entries[rank].index] =
            (gsl_cdf_ugaussian_Pinv(0.5 + ((double)rank + 0.5) / (double)(2 * kept)) - sqrt(M_2_PI)) /
            sqrt(1 - M_2_PI);
    return true;
}

static void study_close(noise_study *self) {
    free(self->scores);
    free(self->entries);
    free(self->groups);
}

static bool is_label(const noise_study *self, size_t input) {
    return input < self->width && encoder_input_at(self->all->model->definition->encoder, input)->as_labels;
}

static void form_groups(noise_study *self, size_t input) {
    const residuals *all = self->all;
    size_t n = all->count;
    for (size_t i = 0; i < n; i++)
        self->entries[i] = (sort_entry){
            input < self->width ? residuals_input(all, i, input) : all->items[i].y - all->items[i].miss, i};
    sort_entries(self->entries, n);
    size_t size = is_label(self, input)              ? 1
                  : n / NUMERIC_GROUPS > LEAST_GROUP ? n / NUMERIC_GROUPS
                                                     : LEAST_GROUP;
    self->group_count = 0;
    for (size_t begin = 0, end; begin < n; begin = end) {
        end = n - begin < 2 * size ? n : begin + size;
        while (end < n && self->entries[end].key == self->entries[end - 1].key)
            end++;
        group part = {.begin = begin, .end = end};
        for (const sort_entry *entry = self->entries + begin; entry < self->entries + end; entry++) {
            double z = self->z[entry->index], miss = all->items[entry->index].miss;
            if (isnan(z))
                continue;
            part.count++;
            part.score += (self->scores[entry->index] - part.score) / part.count;
            part.z_squares += (z * z - part.z_squares) / part.count;
            part.miss_squares += (miss * miss - part.miss_squares) / part.count;
        }
        if (2 * part.count >= LEAST_GROUP)
            self->groups[self->group_count++] = part;
    }
}

/* The p-value over all inputs, for any difference between this one's groups or for a trend across them. */
static double test_input(noise_study *self, size_t input) {
    form_groups(self, input);
    if (self->group_count < 2)
        return 1;
    double between = 0, trend = 0, spread = 0, inflation = residuals_inflation(self->all);
    for (const group *part = self->groups; part < self->groups + self->group_count; part++) {
        double position = (double)(part->begin + part->end) - (double)self->all->count;
        between += part->count * part->score * part->score;
        trend += part->count * part->score * position;
        spread += part->count * position * position;
    }
    /* Wilson and Hilferty's cube root makes chi-squared normal, and cannot fail as GSL's series can. */
    double freedom = (double)self->group_count - 1, variance = 2 / (9 * freedom);
    double p = gsl_cdf_ugaussian_Q((cbrt(between / inflation / freedom) - 1 + variance) / sqrt(variance));
    if (!is_label(self, input))
        p = 2 * fmin(p, 2 * gsl_cdf_ugaussian_Q(fabs(trend) / sqrt(spread * inflation)));
    return p * (double)(self->width + 1);
}

bool find_local_noise(double *factors, const residuals *rows, const double *z) {
    noise_study self;
    bool opened = study_open(&self, rows, z);
    for (size_t input = 0; opened && input <= self.width; input++) {
        if (test_input(&self, input) > SIGN)
            continue;
        double squares = 0, count = 0;
        for (const group *part = self.groups; part < self.groups + self.group_count; part++) {
            squares += part->count * part->z_squares;
            count += part->count;
        }
        for (const group *part = self.groups; part < self.groups + self.group_count; part++)
            for (const sort_entry *entry = self.entries + part->begin; entry < self.entries + part->end;
                 entry++)
                /* The group has lost its largest residuals, and the noise varies within it too. */
                factors[entry->index] =
                    fmax(factors[entry->index], 1.25 * sqrt(part->z_squares * count / squares));
    }
    study_close(&self);
    return opened;
}

/* "adam", or "between 2.4 and 14.6". */
static phrase describe_group(const noise_study *self, size_t input, const group *part) {
    const gpfit_model *model = self->all->model;
    const sort_entry *ends[2] = {&self->entries[part->begin], &self->entries[part->end - 1]};
    phrase text, limits[2];
    for (size_t end = 0; end < 2; end++)
        if (input < self->width)
            limits[end] = describe_input(model, input, self->all->items[ends[end]->index].row);
        else
            snprintf(limits[end].text, sizeof limits[end].text, "%.4g",
                     encoder_target_decode(self->all->target, ends[end]->key));
    if (ends[0]->key == ends[1]->key)
        return limits[0];
    snprintf(text.text, sizeof text.text, "between %.60s and %.60s", limits[0].text, limits[1].text);
    return text;
}

static bool report(warning_list *list, noise_study *self, size_t input, bool grows_with_target) {
    const definition *source = self->all->model->definition;
    const encoder_target *target = self->all->target;
    form_groups(self, input);
    const group *quiet = self->groups, *noisy = quiet;
    for (const group *part = self->groups; part < self->groups + self->group_count; part++) {
        quiet = part->score < quiet->score ? part : quiet;
        noisy = part->score > noisy->score ? part : noisy;
    }
    if (noisy->z_squares < LEAST_RATIO * LEAST_RATIO * quiet->z_squares ||
        noisy->miss_squares < LEAST_NOISE * LEAST_NOISE * self->all->variance)
        return false;
    const char *name =
        input < self->width ? encoder_input_at(source->encoder, input)->name : "the prediction";
    grows_with_target &= !some_input_spans_decades(source); /* whose logarithm the target's would need too */
    phrase remedy = {""};
    if (input < self->width && !encoder_input_at(source->encoder, input)->place_axis &&
        !(is_label(self, input) ? source->spec.noise_by.text != NULL
                                : source->spec.noise_varies_with.count > 0))
        snprintf(remedy.text, sizeof remedy.text, "set noise: {%s: %.*s}, or ",
                 is_label(self, input) ? "by" : "varies_with", text_cut(name, 100), name);
    warning_add(
        list,
        "the noise varies with %s: errors in %s%s%s have an sd of %.2g where %s is %s, and of %.2g where "
        "it is %s, so intervals are too wide in one place and too narrow in the other; %s%s%s",
        name, target->scale.kind ? TRANSFORM_NAMES[target->scale.kind] : "", target->scale.kind ? " " : "",
        target->name, target->spread * sqrt(quiet->miss_squares), name,
        describe_group(self, input, quiet).text, target->spread * sqrt(noisy->miss_squares),
        describe_group(self, input, noisy).text,
        grows_with_target && target_could_be_log(source, self->all->output) ? "try data.transform: log, or "
                                                                            : "",
        remedy.text,
        source->rows.outputs ? "fit it alone, with each row's variance in data.noise_variance"
        : source->rows.known_noise
            ? "correct the variances in the column of data.noise_variance"
            : "put each row's variance in a column, and name it in data.noise_variance");
    warning_calls_for(
        list, (finding){FINDING_UNEVEN_NOISE, *remedy.text ? name : NULL, .is_label = is_label(self, input)});
    return true;
}

bool warn_about_uneven_noise(warning_list *list, const residuals *all) {
    if (all->noise_share < LEAST_SHARE)
        return false;
    noise_study self;
    bool opened = study_open(&self, all, all->z), grows = false;
    list->failed |= !opened;
    size_t best = 0;
    double least = INFINITY;
    for (size_t input = 0; opened && input <= self.width; input++) {
        double p = test_input(&self, input);
        if (input == self.width && p < SIGN)
            grows = self.groups[self.group_count - 1].z_squares > LEAST_RATIO * self.groups[0].z_squares &&
                    self.groups[self.group_count - 1].score > 0;
        /* A column says more than the prediction, which has a remedy only if the noise grows with it. */
        if (p < least && (input < self.width || (grows && least > LEVEL))) {
            least = p;
            best = input;
        }
    }
    bool found = least <= LEVEL && report(list, &self, best, grows);
    study_close(&self);
    return found;
}
