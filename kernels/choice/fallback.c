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
    const backend_dataset *datasets;
    size_t count;
};

struct backend_posterior {
    fallback *owner;
    backend *made_by;
    backend_posterior *inner;
    const program *compiled;
    backend_dataset dataset;
    backend_model model;
};

void fallback_explain(backend *cpu, const failure *reason, const backend_options *options) {
    size_t used = strlen(cpu->traits.detail);
    int room = (int)(sizeof cpu->traits.detail - used);
    snprintf(cpu->traits.detail + used, room, "%s%.*s", used ? "; " : "", room, reason->message);
    if (!options || !options->note)
        return;
    char text[sizeof reason->message + 64];
    snprintf(text, sizeof text, "going on with the CPU: %.*s", (int)strcspn(reason->message, "\n"),
             reason->message);
    options->note(text, options->context);
}

static void activate(fallback *self, backend *chosen) {
    self->base.traits = chosen->traits;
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

/* Batches */

static void batch_free(backend_batch *self) {
    if (!self)
        return;
    backend_call(self->made_by, batch_free, self->inner);
    free(self);
}

static bool batch_ready(backend_batch *self, failure *cause) {
    backend *active = self->owner->active;
    if (!self->inner || self->made_by != active) {
        backend_call(self->made_by, batch_free, self->inner);
        self->made_by = active;
        self->inner =
            backend_call(active, batch_create, active, self->compiled, self->datasets, self->count, cause);
    }
    return self->inner != NULL;
}

static backend_batch *batch_create(backend *base, const program *compiled, const backend_dataset *datasets,
                                   size_t count, failure *cause) {
    fallback *owner = (fallback *)base;
    backend_batch *self = malloc(sizeof *self);
    if (self)
        *self = (backend_batch){owner, owner->active, NULL, compiled, datasets, count};
    if (self ? WITH_FALLBACK(self, batch_ready(self, cause)) : failure_no_memory(cause))
        return self;
    batch_free(self);
    return NULL;
}

static bool batch_evaluate(backend_batch *self, backend_evaluation *evaluations, size_t count,
                           phase_times *phases, failure *cause) {
    return WITH_FALLBACK(self,
                         batch_ready(self, cause) && backend_call(self->made_by, batch_evaluate, self->inner,
                                                                  evaluations, count, phases, cause));
}

/* Posteriors */

static void posterior_free(backend_posterior *self) {
    if (!self)
        return;
    backend_call(self->made_by, posterior_free, self->inner);
    free(self);
}

static bool posterior_ready(backend_posterior *self, failure *cause) {
    backend *active = self->owner->active;
    if (!self->inner || self->made_by != active) {
        backend_call(self->made_by, posterior_free, self->inner);
        self->made_by = active;
        self->inner = backend_call(active, posterior_create, active, self->compiled, &self->dataset,
                                   &self->model, cause);
    }
    return self->inner != NULL;
}

#define ON_POSTERIOR(self, operation, ...)                                                                   \
    WITH_FALLBACK(self, posterior_ready(self, cause) &&                                                      \
                            backend_call((self)->made_by, operation, (self)->inner, __VA_ARGS__, cause))

static backend_posterior *posterior_create(backend *base, const program *compiled,
                                           const backend_dataset *dataset, const backend_model *model,
                                           failure *cause) {
    fallback *owner = (fallback *)base;
    backend_posterior *self = malloc(sizeof *self);
    if (self)
        *self = (backend_posterior){owner, owner->active, NULL, compiled, *dataset, *model};
    if (self ? WITH_FALLBACK(self, posterior_ready(self, cause)) : failure_no_memory(cause))
        return self;
    posterior_free(self);
    return NULL;
}

static bool posterior_extend(backend_posterior *self, const backend_dataset *dataset,
                             const backend_model *model, failure *cause) {
    if (!ON_POSTERIOR(self, posterior_extend, dataset, model))
        return false;
    self->dataset = *dataset;
    self->model = *model;
    return true;
}

static bool posterior_predict(backend_posterior *self, const posterior_query *query, failure *cause) {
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

static bool posterior_solve(backend_posterior *self, double *vectors, size_t count, failure *cause) {
    return ON_POSTERIOR(self, posterior_solve, vectors, count);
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
    .posterior_extend = posterior_extend,
    .posterior_predict = posterior_predict,
    .posterior_weights = posterior_weights,
    .posterior_inverse_block = posterior_inverse_block,
    .posterior_solve = posterior_solve,
    .posterior_free = posterior_free,
};

backend *fallback_open(backend *gpu, backend *cpu, const backend_options *options, failure *cause) {
    fallback *self = malloc(sizeof *self);
    if (!self) {
        backend_close(gpu);
        backend_close(cpu);
        return failure_null(cause);
    }
    *self = (fallback){.base.operations = &operations, .gpu = gpu, .cpu = cpu, .options = *options};
    activate(self, gpu);
    return &self->base;
}
