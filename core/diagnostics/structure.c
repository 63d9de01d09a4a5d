/* Structure that the kernel leaves unmodelled: a pattern in the residuals, or a cycle that a short
 * lengthscale follows between the rows and cannot continue beyond them. */
#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>

#include "core/diagnostics/diagnostics.h"
#include "core/signal/series.h"
#include "kernels/hash.h"

enum { LEAST_ROWS = 16, MOST_PAIRED_INPUTS = 40, SERIES_ROWS = 20000 };

static const double LEVEL = 0.001;      /* of each of the three tests of residuals, for the whole table */
static const double LEAST_SHARE = 0.1;  /* of the residuals' variance, for a pattern to matter */
static const double LEAST_ERROR = 0.01; /* of the target's deviation, likewise */
static const double LEAST_CYCLES = 3.5; /* fewer make a plain smooth function */
static const double CYCLE_MARGIN = 12;  /* nats, beyond what the choice of a frequency gains */

static const encoder_input *input_at(const residuals *all, size_t input) {
    return encoder_input_at(all->model->definition->encoder, input);
}

static bool is_plain_number(const residuals *all, size_t input) {
    return !input_at(all, input)->as_labels && !input_at(all, input)->place_axis;
}

typedef struct {
    series data;
    sort_entry *entries;
    double range; /* in own units, after any logarithm */
} input_series;

static bool series_open(input_series *self, warning_list *list, const residuals *all) {
    size_t n = all->count;
    *self = (input_series){{n, zeros_create(n, 1), zeros_create(n, 1)}, calloc(n + 1, sizeof(sort_entry)), 0};
    bool opened = self->data.times && self->data.values && self->entries;
    list->failed |= !opened;
    return opened && n >= LEAST_ROWS;
}

static void series_close(input_series *self) {
    free(self->data.times);
    free(self->data.values);
    free(self->entries);
}

/* The residuals, or else the target, along an input. Returns how many different values the input has.
 * A very long series is thinned, at random since even steps would alias. */
static size_t series_fill(input_series *self, const residuals *all, size_t input, bool of_target) {
    residuals_sort_by_input(self->entries, all, input);
    double first = self->entries[0].key, range = self->entries[all->count - 1].key - first;
    double centre = all->items[0].y;
    size_t distinct = 1, step = all->count > SERIES_ROWS ? all->count / SERIES_ROWS : 1, kept = 0;
    for (size_t i = 0; range > 0 && isfinite(range) && i < all->count; i++) {
        size_t index = self->entries[i].index;
        distinct += i > 0 && self->entries[i].key > self->entries[i - 1].key;
        if (hash_scramble(i) % step != 0)
            continue;
        self->data.times[kept] = (self->entries[i].key - first) / range;
        self->data.values[kept++] = of_target ? all->items[index].y - centre : all->z[index];
    }
    self->data.count = kept;
    self->range = range * input_at(all, input)->span;
    return distinct;
}

static void report_cycle(warning_list *list, const residuals *all, size_t input, double cycles,
                         double range) {
    const char *name = input_at(all, input)->name;
    warning_add(list,
                "%s has a cycle along %s, repeated %.0f times, that the kernel does not model and so cannot "
                "forecast: run gpfit find-kernel, or add {periodic: %s, period: %.4g} to a sum in kernel",
                all->target->name, name, cycles, name, range / cycles);
    warning_calls_for(list, (finding){FINDING_CYCLE, name, .value = range / cycles});
}

/* A sum of products over its own standard error, which holds if the noise is uneven too. */
typedef struct {
    double sum, squares;
} score;

static void score_add(score *self, double product) {
    self->sum += product;
    self->squares += product * product;
}

static double score_z(score self) {
    return self.squares > 0 ? self.sum / sqrt(self.squares) : 0;
}

/* The strongest of the patterns that matter, by how many nats its p-value lies below the level. */
typedef struct {
    double margin;
    size_t input, partner; /* the same, unless two inputs act together */
    double cycles, range;
} pattern;

static void offer(pattern *best, pattern found, double log_p, double tests, double share) {
    found.margin = log(LEVEL / tests) - log_p;
    if (share >= LEAST_SHARE && found.margin > best->margin)
        *best = found;
}

static double log_tail(double z) {
    return z < 30 ? log(gsl_cdf_ugaussian_Q(z)) : -z * z / 2;
}

/* A right model's neighbouring residuals have opposite signs more often than not. */
static bool test_along(pattern *best, input_series *along, const residuals *all, size_t input,
                       double squares) {
    size_t distinct = series_fill(along, all, input, false);
    double n = (double)along->data.count, width = (double)all->model->definition->program->input_count;
    if (distinct < 2)
        return true;
    score neighbours = {0};
    squares *= n / (double)all->count;
    for (size_t i = 1; i < along->data.count; i++)
        score_add(&neighbours, along->data.values[i - 1] * along->data.values[i]);
    pattern found = {.input = input, .partner = input, .range = along->range};
    offer(best, found, log_tail(score_z(neighbours)), width, neighbours.sum / squares);
    if (!is_plain_number(all, input))
        return true;
    cycle peak;
    if (!series_peak(&peak, &along->data, 0.5))
        return false;
    /* Fisher's test. The residuals are high-pass, with about 1 / noise_share times their mean power there. */
    double share = fmin(2 * peak.evidence / n, 0.99);
    found.cycles = distinct >= LEAST_ROWS ? peak.frequency : 0;
    offer(best, found, (n - 3) / 2 * log1p(-share * fmax(all->noise_share, 0.25)),
          4 * width * fmax(peak.frequencies, 1), share);
    return true;
}

static void test_pairs(pattern *best, const residuals *all, size_t width, double squares) {
    double means[MOST_PAIRED_INPUTS] = {0};
    for (size_t k = 0; k < width; k++)
        for (size_t i = 0; i < all->count; i++)
            means[k] += residuals_input(all, i, k) / (double)all->count;
    for (size_t a = 0; a < width; a++)
        for (size_t b = a + 1; is_plain_number(all, a) && b < width; b++) {
            score together = {0};
            double size = 0;
            for (size_t i = 0; is_plain_number(all, b) && i < all->count; i++) {
                double product =
                    (residuals_input(all, i, a) - means[a]) * (residuals_input(all, i, b) - means[b]);
                score_add(&together, product * all->z[i]);
                size += product * product;
            }
            offer(best, (pattern){.input = a, .partner = b}, log_tail(fabs(score_z(together))),
                  (double)(width * (width - 1)),
                  size > 0 ? together.sum * together.sum / (size * squares) : 0);
        }
}

bool warn_about_residual_structure(warning_list *list, const residuals *all) {
    size_t width = all->model->definition->program->input_count;
    double squares = 0, errors = 0;
    for (size_t i = 0; i < all->count; i++) {
        squares += all->z[i] * all->z[i];
        errors += all->items[i].miss * all->items[i].miss / (double)all->count;
    }
    pattern best = {0};
    input_series along;
    if (series_open(&along, list, all) && errors >= LEAST_ERROR * LEAST_ERROR * all->variance) {
        for (size_t k = 0; k < width; k++)
            list->failed |= !test_along(&best, &along, all, k, squares);
        if (width <= MOST_PAIRED_INPUTS)
            test_pairs(&best, all, width, squares);
    }
    series_close(&along);
    if (best.margin == 0)
        return false;
    if (warn_about_interpolated_cycle(list,
                                      all)) /* it knows the period, where the residuals keep a harmonic */
        return true;
    const char *target = all->target->name;
    const char *name = input_at(all, best.input)->name, *partner = input_at(all, best.partner)->name;
    if (best.cycles >= LEAST_CYCLES)
        report_cycle(list, all, best.input, best.cycles, best.range);
    else if (input_at(all, best.input)->place_axis)
        warning_add(list,
                    "the errors in %s follow a pattern from place to place, so the kernel leaves structure "
                    "unmodelled: run "
                    "gpfit find-kernel, or add {matern32: [%s, %s]} to a sum in kernel",
                    target, all->model->definition->spec.latitude.text,
                    all->model->definition->spec.longitude.text);
    else if (best.partner != best.input)
        warning_add(
            list,
            "the errors in %s follow %s and %s together, so the kernel leaves structure unmodelled: run "
            "gpfit find-kernel, or add {matern52: [%s, %s]} to a sum in kernel",
            target, name, partner, name, partner);
    else
        warning_add(
            list,
            "the errors in %s follow a pattern along %s, so the kernel leaves structure unmodelled: run "
            "gpfit find-kernel, or add {%s: %s} to a sum in kernel",
            target, name, input_at(all, best.input)->as_labels ? "hamming" : "matern32", name);
    if (best.cycles < LEAST_CYCLES && !input_at(all, best.input)->place_axis)
        warning_calls_for(list, (finding){FINDING_PATTERN, name, best.partner != best.input ? partner : NULL,
                                          .is_label = input_at(all, best.input)->as_labels});
    return true;
}

/* The shortest lengthscale on an input, in own units: infinite if it has none, or has a period. */
static double shortest_lengthscale(const gpfit_model *model, size_t input) {
    const definition *source = model->definition;
    double shortest = INFINITY;
    for (size_t i = 0; i < source->node_count; i++) {
        const kernel_node *node = source->nodes[i].node;
        for (size_t k = 0; node->kind == NODE_LEAF && k < node->input_count; k++) {
            if ((size_t)node->inputs[k] == input && leaf_has_parameter(node->leaf, PARAMETER_PERIOD))
                return INFINITY;
            if ((size_t)node->inputs[k] == input && node->leaf->role == ROLE_DISTANCE)
                shortest = fmin(shortest, model->fit.values[node->lengthscale + node_entry(node, k)]);
        }
    }
    return shortest * encoder_input_at(source->encoder, input)->span;
}

bool warn_about_interpolated_cycle(warning_list *list, const residuals *all) {
    size_t inputs = all->model->definition->program->input_count,
           width = inputs - (all->model->definition->rows.outputs != NULL);
    input_series along;
    bool opened = series_open(&along, list, all), found = false;
    for (size_t k = 0; opened && !found && k < inputs; k++) {
        /* Along an input with a long lengthscale, a cycle of the target is another input's doing. */
        double lengthscale = shortest_lengthscale(all->model, k);
        if (!is_plain_number(all, k) || !(lengthscale < (width > 1 ? input_at(all, k)->range : INFINITY)) ||
            series_fill(&along, all, k, true) < LEAST_ROWS)
            continue;
        cycle best = {0};
        list->failed |= !series_cycle(&best, &along.data, LEAST_CYCLES - 1);
        found = best.frequency >= LEAST_CYCLES &&
                best.evidence > CYCLE_MARGIN + log(best.frequencies * (double)width) &&
                (width == 1 || lengthscale < 4 * along.range / best.frequency);
        if (found)
            report_cycle(list, all, k, best.frequency, along.range);
    }
    series_close(&along);
    return found;
}
