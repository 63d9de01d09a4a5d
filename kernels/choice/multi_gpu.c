#include "kernels/choice/multi_gpu.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernels/threads/pool.h"

typedef struct {
    backend base;
    backend_operations operations; /* the cards' own, but for batches, posterior_create, side and close */
    backend *cards[MOST_GPUS];
    double rates[MOST_GPUS];
    int fastest;
    thread_pool *pool; /* a thread for each card, since each waits for its own */
} multi_gpu;

typedef struct {
    backend_batch *batch;
    backend_evaluation *evaluations;
    size_t count;
    phase_times phases;
    bool failed;
    failure cause;
} share;

struct backend_batch {
    const multi_gpu *owner;
    bool timed;
    share shares[]; /* one for each card */
};

static void batch_free(backend_batch *self) {
    for (int i = 0; self && i < self->owner->base.traits.gpus; i++)
        backend_call(self->owner->cards[i], batch_free, self->shares[i].batch);
    free(self);
}

/* In turn, so that like cards find the first one's kernels in the cache. */
static backend_batch *batch_create(backend *base, const program *compiled, const backend_dataset *datasets,
                                   size_t count, failure *cause) {
    const multi_gpu *owner = (multi_gpu *)base;
    backend_batch *self = calloc(1, sizeof *self + (size_t)base->traits.gpus * sizeof(share));
    if (!self)
        return failure_null(cause);
    self->owner = owner;
    for (int i = 0; i < base->traits.gpus; i++) {
        backend *card = owner->cards[i];
        self->shares[i].batch = backend_call(card, batch_create, card, compiled, datasets, count, cause);
        if (!self->shares[i].batch) {
            batch_free(self);
            return NULL;
        }
    }
    return self;
}

static void evaluate_share(void *context, size_t card, int worker) {
    (void)worker;
    backend_batch *self = context;
    share *own = &self->shares[card];
    own->phases = (phase_times){0};
    own->failed =
        own->count && !backend_call(self->owner->cards[card], batch_evaluate, own->batch, own->evaluations,
                                    own->count, self->timed ? &own->phases : NULL, &own->cause);
}

/* Each evaluation goes to the card that would then be done soonest. */
static void deal(backend_batch *self, backend_evaluation *evaluations, size_t count) {
    const multi_gpu *owner = self->owner;
    share *shares = self->shares;
    for (int i = 0; i < owner->base.traits.gpus; i++)
        shares[i].count = 0;
    for (size_t dealt = 0; dealt < count; dealt++) {
        int soonest = 0;
        for (int i = 1; i < owner->base.traits.gpus; i++)
            if ((double)(shares[i].count + 1) / owner->rates[i] <
                (double)(shares[soonest].count + 1) / owner->rates[soonest])
                soonest = i;
        shares[soonest].count++;
    }
    for (int i = 0; i < owner->base.traits.gpus; evaluations += shares[i++].count)
        shares[i].evaluations = evaluations;
}

/* The cards finish at about the same time, so the phases of the fastest stand for all. */
static bool batch_evaluate(backend_batch *self, backend_evaluation *evaluations, size_t count,
                           phase_times *phases, failure *cause) {
    const multi_gpu *owner = self->owner;
    deal(self, evaluations, count);
    self->timed = phases != NULL;
    pool_run(owner->pool, (size_t)owner->base.traits.gpus, evaluate_share, self);
    for (int i = 0; i < owner->base.traits.gpus; i++)
        if (self->shares[i].failed) {
            *cause = self->shares[i].cause;
            return false;
        }
    for (int phase = 0; phases && phase < PHASE_COUNT; phase++)
        phases->seconds[phase] += self->shares[owner->fastest].phases.seconds[phase];
    return true;
}

static backend_posterior *posterior_create(backend *base, const program *compiled,
                                           const backend_dataset *dataset, const backend_model *model,
                                           failure *cause) {
    const multi_gpu *self = (multi_gpu *)base;
    backend *card = self->cards[self->fastest];
    return backend_call(card, posterior_create, card, compiled, dataset, model, cause);
}

static backend *fastest_card(backend *base, solver_work work) {
    (void)work;
    const multi_gpu *self = (multi_gpu *)base;
    return self->cards[self->fastest];
}

static void close_cards(backend *base) {
    multi_gpu *self = (multi_gpu *)base;
    pool_free(self->pool);
    for (int i = 0; i < MOST_GPUS; i++)
        backend_close(self->cards[i]);
    free(self);
}

static void describe(multi_gpu *self, int count) {
    self->base = *self->cards[self->fastest];
    self->operations = *self->base.operations;
    self->operations.close = close_cards;
    self->operations.batch_create = batch_create;
    self->operations.batch_evaluate = batch_evaluate;
    self->operations.batch_free = batch_free;
    self->operations.posterior_create = posterior_create;
    self->operations.side = fastest_card;
    self->base.operations = &self->operations;
    self->base.traits.gpus = count;
    size_t used = 0, size = sizeof self->base.traits.detail;
    for (int i = 0; i < count && used < size; i++)
        used += (size_t)snprintf(self->base.traits.detail + used, size - used, "%s%s", i ? "; " : "",
                                 self->cards[i]->traits.detail);
}

backend *multi_gpu_open(const cuda_module *module, cuda_request request, const gpu_figures *figures,
                        int count, failure *cause) {
    multi_gpu *self = calloc(1, sizeof *self);
    bool opened = (self && (self->pool = pool_create(count))) || failure_no_memory(cause);
    for (int i = 0; opened && i < count; i++) {
        request.device = i;
        self->cards[i] = module->open(&request, cause);
        opened = self->cards[i] != NULL;
        self->rates[i] = cost_gpu_rate(&figures[i]);
        if (self->rates[i] > self->rates[self->fastest])
            self->fastest = i;
    }
    if (opened && self->cards[self->fastest]) {
        describe(self, count);
        return &self->base;
    }
    if (self)
        close_cards(&self->base);
    return NULL;
}
