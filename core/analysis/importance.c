/* Sobol' indices of the posterior mean f. With two independent points A and B, and A_i being A with B's
 * input i,
 *     total_i = E (f(A_i) - f(A))^2 / (2 var f)              (Jansen's estimator)
 *     main_i  = E (f(B) - E f) (f(A_i) - f(A)) / var f       (Saltelli's).
 * Points follow a Halton sequence through each column's sorted training values. Several random scramblings
 * of it are independent and unbiased, and their scatter gives the errors of sampling. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/analysis/halton.h"
#include "core/analysis/importance_doubt.h"
#include "core/analysis/swap_plan.h"
#include "core/base/options.h"
#include "core/base/random.h"
#include "core/definition/definition.h"
#include "core/model/model.h"
#include "gpfit/analysis.h"
#include "kernels/machine.h"

enum {
    DEFAULT_SAMPLES = 4096,
    FEW_SAMPLES = 512, /* where each prediction factors a matrix */
    REPLICATES = 8,
    BLOCK_POINTS = 2048,
    SWAPPED_BLOCK_VALUES = 1 << 20,
    LEAST_SAVING =
        8, /* swaps are slower for each point than the back end's predictions, and never on a GPU */
    MOST_SWAPPED_VALUES = 1 << 18 /* in one sample; each thread holds several */
};

struct gpfit_importance {
    arena memory;
    gpfit_input_importance *inputs;
    size_t count;
};

/* Sums over one replicate's samples. f is taken relative to its first value, so that variances keep digits.
 */
typedef struct {
    double samples, sum, squares;                /* the last two of f(A) and f(B), averaged */
    double *changes, *change_squares, *products; /* [inputs] of d = f(A_i) - f(A), d^2 and f(B) d */
} tally;

/* A sample gives f at A_0, A_1, ..., A, B: from those points, or else from the few that a swap plan needs. */
typedef struct {
    const gpfit_model *model;
    gp_posterior *posterior;
    size_t rows, inputs, width, block; /* width: the kernel's inputs; block: samples predicted at once */
    size_t each;                       /* points in a sample */
    input_swaps plan;
    gp_swaps *swaps;   /* NULL if the plan is not used */
    double *sorted;    /* [inputs][rows] */
    bool *is_held;     /* [inputs] */
    halton_axis *axes; /* [2 inputs] */
    size_t output;
    size_t drawn;           /* from the present scrambling */
    double *raw;            /* [block][each][inputs] */
    double *points, *means; /* [block][each][width] and [block][inputs + 2] */
    double origin;
    tally tallies[REPLICATES];
    size_t skipped;
    gpfit_error refusal; /* why the last skipped sample was */
} estimator;

/* An approximate solver chooses each point's neighbours anew, so its mean is no sum that a swap could update.
 */
static gpfit_status plan_samples(estimator *self, arena *memory, gpfit_error *error) {
    const definition *source = self->model->definition;
    self->each = self->inputs + 2;
    self->block = BLOCK_POINTS / self->each + 1;
    if (!solver_is_exact(&source->rows.data.inference))
        return GPFIT_OK;
    if (!swap_plan_make(&self->plan, source->encoder, source->program, memory))
        return fail_no_memory(error);
    size_t values = self->plan.point_count * (self->width > self->inputs ? self->width : self->inputs);
    if (LEAST_SAVING * self->plan.point_count > self->each || values > MOST_SWAPPED_VALUES)
        return GPFIT_OK;
    self->each = self->plan.point_count;
    for (self->block = FEW_SAMPLES; self->block > 8 && self->block * values > SWAPPED_BLOCK_VALUES;)
        self->block /= 2;
    return gp_swaps_create(&self->swaps, self->posterior, &self->plan, error);
}

static bool is_read_by_kernel_or_mean(const gpfit_model *model, size_t input) {
    gpfit_node node = GPFIT_INIT(gpfit_node);
    for (size_t i = 0; gpfit_model_node(model, i, &node); i++)
        for (size_t k = 0; k < node.input_count; k++)
            if (node.inputs[k] == input)
                return true;
    const parameter_set *set = &model->definition->parameters;
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].kind == PARAMETER_SLOPE && set->items[i].input == (int)input)
            return true;
    return false;
}

/* An exposure is how long a row was counted, and no cause of its rate. So the columns that nothing else reads
 * are held still, and not ranked. */
static bool hold_exposure(estimator *self, arena *memory) {
    const definition *source = self->model->definition;
    size_t exposure = source->parameters.observation.exposure, count;
    if (!source->parameters.observation.has_exposure || is_read_by_kernel_or_mean(self->model, exposure))
        return true;
    int *raws = arena_allocate(memory, self->inputs, sizeof *raws);
    for (size_t i = 0, inputs = encoder_input_count(source->encoder); i < inputs; i++) {
        if (!raws || !encoder_input_raws(source->encoder, (exposure + i) % inputs, raws, &count))
            return false;
        for (size_t k = 0; k < count; k++)
            self->is_held[raws[k]] = i == 0;
    }
    for (size_t i = 0; i < self->rows * self->inputs; i++)
        if (self->is_held[i / self->rows])
            self->sorted[i] = self->model->raw.spreads[i / self->rows].median;
    return true;
}

static bool prepare(estimator *self, arena *memory) {
    size_t inputs = self->inputs, points = self->block * self->each;
    double *sums = arena_allocate(memory, 3 * inputs * REPLICATES, sizeof(double));
    self->sorted = arena_allocate(memory, self->rows * inputs, sizeof(double));
    self->axes = arena_allocate(memory, 2 * inputs, sizeof *self->axes);
    self->raw = arena_allocate(memory, points * inputs, sizeof(double));
    self->points = arena_allocate(memory, points * self->width, sizeof(double));
    self->means = arena_allocate(memory, self->block * (inputs + 2), sizeof(double));
    self->is_held = arena_allocate(memory, inputs, sizeof(bool));
    if (!sums || !self->is_held || !self->sorted || !self->axes || !self->raw || !self->points ||
        !self->means)
        return false;
    for (size_t j = 0; j < inputs; j++) /* empty cells come last */
        for (size_t i =
                 sort_column(self->sorted + j * self->rows, self->model->raw.points, self->rows, inputs, j);
             i < self->rows; i++)
            self->sorted[j * self->rows + i] = NAN;
    for (size_t s = 0; s < REPLICATES; s++, sums += 3 * inputs)
        self->tallies[s] =
            (tally){.changes = sums, .change_squares = sums + inputs, .products = sums + 2 * inputs};
    return hold_exposure(self, memory);
}

static double *drawn_point(const estimator *self, size_t sample, bool is_b) {
    size_t point = is_b ? self->each - 1 : self->swaps ? 0 : self->inputs;
    return self->raw + (sample * self->each + point) * self->inputs;
}

/* A column at a time, so that its values stay in the cache however many columns there are. */
static void draw_samples(estimator *self, size_t count) {
    size_t inputs = self->inputs;
    for (size_t j = 0; j < 2 * inputs; j++) {
        bool is_b = j >= inputs;
        size_t column = is_b ? j - inputs : j;
        for (size_t k = 0; k < count; k++) {
            double quantile = halton_at(&self->axes[j], self->drawn + k);
            size_t rank = (size_t)(quantile * (double)self->rows);
            drawn_point(self, k, is_b)[column] =
                self->sorted[column * self->rows + (rank < self->rows ? rank : self->rows - 1)];
        }
    }
    self->drawn += count;
}

/* Fills in the points that lie between a sample's A and B. */
static const double *mix_sample(const estimator *self, size_t sample) {
    size_t inputs = self->inputs;
    double *points = self->raw + sample * self->each * inputs;
    const double *a = drawn_point(self, sample, false), *b = drawn_point(self, sample, true);
    for (double *point = points; point < b; point += inputs)
        if (point != a)
            memcpy(point, a, inputs * sizeof *a);
    for (size_t i = 0; i < inputs; i++)
        points[(self->swaps ? self->plan.items[i].point : i) * inputs + i] = b[i];
    return points;
}

static void tally_sample(estimator *self, tally *sums, const double *means) {
    if (isnan(self->origin))
        self->origin = means[0];
    double a = means[self->inputs] - self->origin, b = means[self->inputs + 1] - self->origin;
    sums->samples++;
    sums->sum += (a + b) / 2;
    sums->squares += (a * a + b * b) / 2;
    for (size_t i = 0; i < self->inputs; i++) {
        double change = means[i] - means[self->inputs];
        sums->changes[i] += change;
        sums->change_squares[i] += change * change;
        sums->products[i] += b * change;
    }
}

/* A feature, such as the logarithm of a difference, may not exist for values from different rows. */
static gpfit_status add_samples(estimator *self, tally *sums, size_t count, gpfit_error *error) {
    size_t each = self->each, kept = 0;
    draw_samples(self, count);
    for (size_t k = 0; k < count; k++) {
        gpfit_status status =
            encoder_encode_points(self->points + kept * each * self->width, self->model->definition->encoder,
                                  mix_sample(self, k), each, &self->refusal);
        if (status == GPFIT_NO_MEMORY)
            return fail_no_memory(error);
        kept += status == GPFIT_OK;
    }
    self->skipped += count - kept;
    for (size_t i = 0; i < kept * each; i++)
        model_aim_point(self->model, self->points + i * self->width, self->output);
    posterior_query query = {
        .count = kept * each, .points = self->points, .component = ALL_COMPONENTS, .mean = self->means};
    gpfit_status status = self->swaps ? GPFIT_OK : gp_predict(self->posterior, &query, error);
    if (self->swaps)
        gp_swaps_predict(self->swaps, self->means, self->points, kept);
    for (size_t k = 0; !status && k < kept; k++)
        tally_sample(self, sums, self->means + k * (self->inputs + 2));
    return status;
}

static gpfit_status sample(estimator *self, gpfit_importance_settings settings, const gpfit_options *options,
                           gpfit_error *error) {
    size_t per_replicate = (settings.samples - 1) / REPLICATES + 1;
    double started = machine_seconds();
    gpfit_progress progress = {
        .size = sizeof progress, .stage = "importance", .total = per_replicate * REPLICATES, .best = NAN};
    for (size_t s = 0; s < REPLICATES; s++) {
        halton_scramble(self->axes, 2 * self->inputs, random_stream(settings.seed, s));
        self->drawn = 0;
        for (size_t done = 0; done < per_replicate; done += self->block) {
            size_t count = per_replicate - done < self->block ? per_replicate - done : self->block;
            gpfit_status status = add_samples(self, &self->tallies[s], count, error);
            if (status)
                return status;
            progress.done += count;
            progress.seconds = machine_seconds() - started;
            if (options->progress && !options->progress(&progress, options->context))
                return fail_with(error, GPFIT_INTERRUPTED, "the importance of inputs was interrupted");
        }
    }
    if (self->skipped == progress.total)
        return fail_with(error, GPFIT_FAILED, "the inputs cannot vary independently: %s",
                         self->refusal.message);
    if (self->skipped)
        options_note(options, "left out %zu of %zu samples, whose values cannot go together (%s)",
                     self->skipped, progress.total, self->refusal.message);
    return GPFIT_OK;
}

/* The ratio of two sums over the replicates, within [0, 1], and its standard error to first order. */
static double share(double *se, const double *parts, const double *variances) {
    double part = 0, variance = 0, scatter = 0;
    for (size_t s = 0; s < REPLICATES; s++) {
        part += parts[s];
        variance += variances[s];
    }
    *se = 0;
    if (!(variance > 0))
        return 0;
    for (size_t s = 0; s < REPLICATES; s++)
        scatter += pow(parts[s] - part / variance * variances[s], 2);
    *se = sqrt(scatter * REPLICATES / (REPLICATES - 1)) / variance;
    return fmin(fmax(part / variance, 0), 1);
}

static gpfit_input_importance indices_of(const estimator *self, size_t input) {
    double sum = 0, samples = 0, variances[REPLICATES], totals[REPLICATES], mains[REPLICATES];
    for (size_t s = 0; s < REPLICATES; s++) {
        sum += self->tallies[s].sum;
        samples += self->tallies[s].samples;
    }
    double mean = sum / samples;
    for (size_t s = 0; s < REPLICATES; s++) {
        const tally *sums = &self->tallies[s];
        variances[s] = sums->squares - mean * (2 * sums->sum - mean * sums->samples);
        totals[s] = sums->change_squares[input] / 2;
        mains[s] = sums->products[input] - mean * sums->changes[input];
    }
    gpfit_input_importance found = GPFIT_INIT(gpfit_input_importance);
    found.input = input;
    found.total = share(&found.total_se, totals, variances);
    found.main = fmin(share(&found.main_se, mains, variances), found.total);
    return found;
}

static int compare_ranks(const void *first, const void *second) {
    const gpfit_input_importance *a = first, *b = second;
    return a->total != b->total ? (a->total < b->total) - (a->total > b->total)
                                : (a->input > b->input) - (a->input < b->input);
}

static bool rank_inputs(gpfit_importance *result, const estimator *self) {
    result->inputs = arena_allocate(&result->memory, self->inputs, sizeof *result->inputs);
    if (!result->inputs)
        return false;
    for (size_t i = 0; i < self->inputs; i++) {
        if (self->is_held[i])
            continue;
        gpfit_input_importance found = indices_of(self, i);
        found.name = arena_text(&result->memory, encoder_raw_at(self->model->definition->encoder, i)->name);
        if (!found.name)
            return false;
        result->inputs[result->count++] = found;
    }
    qsort(result->inputs, result->count, sizeof *result->inputs, compare_ranks);
    return true;
}

gpfit_status gpfit_model_importance(gpfit_importance **importance, gpfit_model *model,
                                    const gpfit_importance_settings *settings, const gpfit_options *options,
                                    gpfit_error *error) {
    *importance = NULL;
    gpfit_options callbacks = options_read(options);
    gpfit_importance_settings given;
    sized_struct_read(&given, sizeof given, settings);
    given.samples = given.samples                                               ? given.samples
                    : !solver_is_exact(&model->definition->rows.data.inference) ? FEW_SAMPLES
                                                                                : DEFAULT_SAMPLES;
    size_t function;
    if (model_pick_function(model, given.output, &function, error))
        return GPFIT_BAD_INPUT;
    size_t inputs = gpfit_model_input_count(model);
    estimator self = {.model = model,
                      .rows = model->definition->rows.data.rows,
                      .inputs = inputs,
                      .output = given.output,
                      .width = model->definition->program->input_count,
                      .origin = NAN,
                      .refusal = GPFIT_INIT(gpfit_error)};
    arena scratch = {0};
    gpfit_importance *result = calloc(1, sizeof *result);
    gpfit_status status = result ? model_posterior(model, &self.posterior, error) : fail_no_memory(error);
    if (!status) {
        self.posterior = gp_function(self.posterior, function);
        status = plan_samples(&self, &scratch, error);
    }
    if (!status && !prepare(&self, &scratch))
        status = fail_no_memory(error);
    if (!status)
        status = sample(&self, given, &callbacks, error);
    if (!status && !rank_inputs(result, &self))
        status = fail_no_memory(error);
    if (!status)
        status = importance_add_doubt(
            result->inputs, result->count,
            (importance_question){model, function, given.output, self.sorted, given.seed}, error);
    gp_swaps_free(self.swaps);
    arena_free(&scratch);
    if (status)
        gpfit_importance_free(result);
    else
        *importance = result;
    return status;
}

size_t gpfit_importance_count(const gpfit_importance *importance) {
    return importance->count;
}

bool gpfit_importance_at(const gpfit_importance *importance, size_t index, gpfit_input_importance *input) {
    if (index >= importance->count)
        return false;
    sized_struct_write(input, &importance->inputs[index], sizeof *importance->inputs);
    return true;
}

void gpfit_importance_free(gpfit_importance *importance) {
    if (importance)
        arena_free(&importance->memory);
    free(importance);
}
