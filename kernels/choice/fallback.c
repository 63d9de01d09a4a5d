#include "kernels/choice/fallback.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    backend base;
    backend *gpu, *cpu, *active;
    backend_options options;
} fallback;

/* An inner batch or posterior belongs to `made_by`. It moves when it is next used. */
struct backend_batch {
    fallback *owner;
    backend *made_by;
    backend_batch *inner;
    const program *compiled;
    size_t count;
    double **blocks; /* [count]: what each dataset points into */
    backend_dataset datasets[];
};

struct backend_posterior {
    fallback *owner;
    backend *made_by;
    backend_posterior *inner;
    const program *compiled;
    backend_dataset dataset;
    double *block;
    backend_parameters parameters;
    double values[];
};

void fallback_explain(backend *cpu, const failure *reason, const backend_options *options) {
    size_t used = strlen(cpu->detail);
    int room = (int)(sizeof cpu->detail - used);
    snprintf(cpu->detail + used, room, "%s%.*s", used ? "; " : "", room, reason->message);
    if (!options || !options->note)
        return;
    char text[sizeof reason->message + 64];
    snprintf(text, sizeof text, "going on with the CPU: %.*s", (int)strcspn(reason->message, "\n"),
             reason->message);
    options->note(text, options->context);
}

static void activate(fallback *self, backend *chosen) {
    const backend_operations *operations = self->base.operations;
    self->base = *chosen;
    self->base.operations = operations;
    self->active = chosen;
}

/* After a failure: whether it was the GPU's, so that the operation is worth another try. */
static bool fall_back(fallback *self, const failure *cause) {
    if (self->active == self->cpu || (cause->kind != FAILURE_DEVICE && cause->kind != FAILURE_MEMORY))
        return false;
    fallback_explain(self->cpu, cause, &self->options);
    activate(self, self->cpu);
    return true;
}

#define WITH_FALLBACK(object, attempt) ((attempt) || (fall_back((object)->owner, cause) && (attempt)))

/* Writes `first` and then `second` at *cursor, where NULL stands for zeros, and moves it past them. */
static const double *join(double **cursor, const double *first, size_t first_count, const double *second,
                          size_t second_count) {
    double *start = *cursor;
    if (first)
        memcpy(start, first, first_count * sizeof *first);
    if (second)
        memcpy(start + first_count, second, second_count * sizeof *second);
    *cursor += first_count + second_count;
    return start;
}

/* Makes `copy` the rows of `old` and then those of `added`. Returns the block that holds them, or NULL. */
static double *copy_rows(backend_dataset *copy, const backend_dataset *old, const backend_dataset *added,
                         size_t width) {
    size_t rows = old->rows + added->rows;
    double *block = calloc(rows * (width + 2) + width + 1, sizeof *block), *cursor = block;
    if (!block)
        return NULL;
    copy->rows = rows;
    copy->inputs = join(&cursor, old->inputs, old->rows * width, added->inputs, added->rows * width);
    copy->target = join(&cursor, old->target, old->rows, added->target, added->rows);
    copy->known_noise = join(&cursor, old->known_noise, old->rows, added->known_noise, added->rows);
    copy->spans = old->spans ? join(&cursor, old->spans, width, NULL, 0) : NULL;
    return block;
}

/* Batches */

static void batch_free(backend_batch *self) {
    if (!self)
        return;
    self->made_by->operations->batch_free(self->inner);
    for (size_t i = 0; i < self->count; i++)
        free(self->blocks[i]);
    free(self->blocks);
    free(self);
}

static bool batch_ready(backend_batch *self, failure *cause) {
    backend *active = self->owner->active;
    if (!self->inner || self->made_by != active) {
        self->made_by->operations->batch_free(self->inner);
        self->made_by = active;
        self->inner =
            active->operations->batch_create(active, self->compiled, self->datasets, self->count, cause);
    }
    return self->inner != NULL;
}

static backend_batch *batch_create(backend *base, const program *compiled, const backend_dataset *datasets,
                                   size_t count, failure *cause) {
    fallback *owner = (fallback *)base;
    backend_batch *self = calloc(1, sizeof *self + count * sizeof *datasets);
    if (self)
        *self = (backend_batch){owner, owner->active, NULL, compiled, 0, calloc(count + 1, sizeof(double *))};
    bool kept = self && self->blocks;
    for (size_t i = 0; kept && i < count; i++, self->count++) {
        self->blocks[i] =
            copy_rows(&self->datasets[i], &datasets[i], &(backend_dataset){0}, compiled->input_count);
        kept = self->blocks[i] != NULL;
    }
    if (kept ? WITH_FALLBACK(self, batch_ready(self, cause)) : failure_no_memory(cause))
        return self;
    batch_free(self);
    return NULL;
}

static bool batch_evaluate(backend_batch *self, backend_evaluation *evaluations, size_t count,
                           backend_phases *phases, failure *cause) {
    return WITH_FALLBACK(
        self, batch_ready(self, cause) &&
                  self->made_by->operations->batch_evaluate(self->inner, evaluations, count, phases, cause));
}

/* Posteriors */

static void posterior_free(backend_posterior *self) {
    if (!self)
        return;
    self->made_by->operations->posterior_free(self->inner);
    free(self->block);
    free(self);
}

static bool posterior_ready(backend_posterior *self, failure *cause) {
    backend *active = self->owner->active;
    if (!self->inner || self->made_by != active) {
        self->made_by->operations->posterior_free(self->inner);
        self->made_by = active;
        self->inner = active->operations->posterior_create(active, self->compiled, &self->dataset,
                                                           &self->parameters, cause);
    }
    return self->inner != NULL;
}

#define ON_POSTERIOR(self, operation, ...)                                                                   \
    WITH_FALLBACK(self, posterior_ready(self, cause) &&                                                      \
                            (self)->made_by->operations->operation((self)->inner, __VA_ARGS__, cause))

static backend_posterior *posterior_create(backend *base, const program *compiled,
                                           const backend_dataset *dataset,
                                           const backend_parameters *parameters, failure *cause) {
    fallback *owner = (fallback *)base;
    backend_posterior *self = calloc(1, sizeof *self + compiled->parameter_count * sizeof(double));
    if (self) {
        *self = (backend_posterior){
            .owner = owner, .made_by = owner->active, .compiled = compiled, .parameters = *parameters};
        self->parameters.values =
            join(&(double *){self->values}, parameters->values, compiled->parameter_count, NULL, 0);
        self->block = copy_rows(&self->dataset, dataset, &(backend_dataset){0}, compiled->input_count);
    }
    if (self && self->block ? WITH_FALLBACK(self, posterior_ready(self, cause)) : failure_no_memory(cause))
        return self;
    posterior_free(self);
    return NULL;
}

static bool posterior_append(backend_posterior *self, const backend_dataset *added, failure *cause) {
    backend_dataset longer;
    double *block = copy_rows(&longer, &self->dataset, added, self->compiled->input_count);
    if (!(block ? ON_POSTERIOR(self, posterior_append, added) : failure_no_memory(cause))) {
        free(block);
        return false;
    }
    free(self->block);
    self->block = block;
    self->dataset = longer;
    return true;
}

static bool posterior_predict(backend_posterior *self, const backend_query *query, failure *cause) {
    return ON_POSTERIOR(self, posterior_predict, query);
}

static bool posterior_weights(backend_posterior *self, double *alpha, double *inverse_diagonal,
                              failure *cause) {
    return ON_POSTERIOR(self, posterior_weights, alpha, inverse_diagonal);
}

static bool posterior_inverse_block(backend_posterior *self, const size_t *rows, size_t count, double *block,
                                    failure *cause) {
    return ON_POSTERIOR(self, posterior_inverse_block, rows, count, block);
}

static void close_both(backend *base) {
    fallback *self = (fallback *)base;
    backend_close(self->gpu);
    backend_close(self->cpu);
    free(self);
}

static const backend_operations operations = {
    .close = close_both,
    .batch_create = batch_create,
    .batch_evaluate = batch_evaluate,
    .batch_free = batch_free,
    .posterior_create = posterior_create,
    .posterior_append = posterior_append,
    .posterior_predict = posterior_predict,
    .posterior_weights = posterior_weights,
    .posterior_inverse_block = posterior_inverse_block,
    .posterior_free = posterior_free,
};

backend *fallback_open(backend *gpu, backend *cpu, const backend_options *options, failure *cause) {
    fallback *self = malloc(sizeof *self);
    if (!self) {
        backend_close(gpu);
        backend_close(cpu);
        failure_describe(cause, FAILURE_MEMORY, "out of memory");
        return NULL;
    }
    *self = (fallback){.base.operations = &operations, .gpu = gpu, .cpu = cpu, .options = *options};
    activate(self, gpu);
    return &self->base;
}
