#include "kernels/choice/multi_gpu.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernels/threads/pool.h"

typedef struct {
    backend base;
    backend_operations operations; /* the cards' own, but for batches, posterior_create and close */
    backend *cards[MOST_GPUS];
    double rates[MOST_GPUS];
    int fastest;
    thread_pool *pool; /* a thread for each card, since each waits for its own */
} multi_gpu;

typedef struct {
    backend_batch *batch;
    backend_evaluation *evaluations;
    size_t count;
    backend_phases phases;
    bool failed;
    failure cause;
} share;

struct backend_batch {
    const multi_gpu *owner;
    bool timed;
    share shares[]; /* one for each card */
};

static void batch_free(backend_batch *self) {
    for (int i = 0; self && i < self->owner->base.gpus; i++)
        self->owner->cards[i]->operations->batch_free(self->shares[i].batch);
    free(self);
}

/* In turn, so that like cards find the first one's kernels in the cache. */
static backend_batch *batch_create(backend *base, const program *compiled, const backend_dataset *datasets,
                                   size_t count, failure *cause) {
    const multi_gpu *owner = (multi_gpu *)base;
    backend_batch *self = calloc(1, sizeof *self + (size_t)base->gpus * sizeof(share));
    if (!self) {
        failure_describe(cause, FAILURE_MEMORY, "out of memory");
        return NULL;
    }
    self->owner = owner;
    for (int i = 0; i < base->gpus; i++) {
        backend *card = owner->cards[i];
        self->shares[i].batch = card->operations->batch_create(card, compiled, datasets, count, cause);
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
    own->phases = (backend_phases){0};
    own->failed = own->count && !self->owner->cards[card]->operations->batch_evaluate(
                                    own->batch, own->evaluations, own->count,
                                    self->timed ? &own->phases : NULL, &own->cause);
}

/* Each evaluation goes to the card that would then be done soonest. */
static void deal(backend_batch *self, backend_evaluation *evaluations, size_t count) {
    const multi_gpu *owner = self->owner;
    share *shares = self->shares;
    for (int i = 0; i < owner->base.gpus; i++)
        shares[i].count = 0;
    for (size_t dealt = 0; dealt < count; dealt++) {
        int soonest = 0;
        for (int i = 1; i < owner->base.gpus; i++)
            if ((double)(shares[i].count + 1) / owner->rates[i] <
                (double)(shares[soonest].count + 1) / owner->rates[soonest])
                soonest = i;
        shares[soonest].count++;
    }
    for (int i = 0; i < owner->base.gpus; evaluations += shares[i++].count)
        shares[i].evaluations = evaluations;
}

/* The cards finish at about the same time, so the phases of the fastest stand for all. */
static bool batch_evaluate(backend_batch *self, backend_evaluation *evaluations, size_t count,
                           backend_phases *phases, failure *cause) {
    const multi_gpu *owner = self->owner;
    deal(self, evaluations, count);
    self->timed = phases != NULL;
    pool_run(owner->pool, (size_t)owner->base.gpus, evaluate_share, self);
    for (int i = 0; i < owner->base.gpus; i++)
        if (self->shares[i].failed) {
            *cause = self->shares[i].cause;
            return false;
        }
    const backend_phases *spent = &self->shares[owner->fastest].phases;
    if (phases)
        *phases = (backend_phases){phases->prepare + spent->prepare, phases->forward + spent->forward,
                                   phases->factor + spent->factor, phases->inverse + spent->inverse,
                                   phases->backward + spent->backward};
    return true;
}

static backend_posterior *posterior_create(backend *base, const program *compiled,
                                           const backend_dataset *dataset,
                                           const backend_parameters *parameters, failure *cause) {
    const multi_gpu *self = (multi_gpu *)base;
    backend *card = self->cards[self->fastest];
    return card->operations->posterior_create(card, compiled, dataset, parameters, cause);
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
    self->base.operations = &self->operations;
    self->base.gpus = count;
    size_t used = 0, size = sizeof self->base.detail;
    for (int i = 0; i < count && used < size; i++)
        used += (size_t)snprintf(self->base.detail + used, size - used, "%s%s", i ? "; " : "",
                                 self->cards[i]->detail);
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
