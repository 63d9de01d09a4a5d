#include "kernels/cpu/cpu_backend.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernels/cpu/batch.h"
#include "kernels/cpu/posterior.h"
#include "kernels/cpu/rank.h"
#include "kernels/machine.h"

enum { MOST_THREADS = 1024 };

static void cpu_backend_close(backend *self) {
    pool_free(((cpu_backend *)self)->engine.pool);
    free(self);
}

static const backend_operations operations = {
    .close = cpu_backend_close,
    .batch_create = cpu_batch_create,
    .batch_evaluate = cpu_batch_evaluate,
    .batch_free = cpu_batch_free,
    .posterior_create = cpu_posterior_create,
    .posterior_extend = cpu_posterior_extend,
    .posterior_predict = cpu_posterior_predict,
    .posterior_weights = cpu_posterior_weights,
    .posterior_solve = cpu_posterior_solve,
    .posterior_inverse_block = cpu_posterior_inverse_block,
    .posterior_free = cpu_posterior_free,
    .rank = &cpu_rank_operations,
};

backend *cpu_backend_open_with(const cpu_routines *routines, int threads, failure *cause) {
    if (threads < 0 || threads > MOST_THREADS) {
        failure_describe(cause, FAILURE_REQUEST, "threads must be between 1 and %d, got %d", MOST_THREADS,
                         threads);
        return NULL;
    }
    threads = threads ? threads : machine_cores();
    cpu_backend *self = calloc(1, sizeof *self);
    thread_pool *pool = self ? pool_create(threads) : NULL;
    if (!pool) {
        free(self);
        return failure_null(cause);
    }
    self->engine = (cpu_engine){routines, pool, threads};
    self->base = (backend){.operations = &operations, .traits = {.name = "cpu", .threads = threads}};
    snprintf(self->base.traits.isa, sizeof self->base.traits.isa, "%s", routines->name);
    return &self->base;
}

backend *cpu_backend_open(int threads, failure *cause) {
    const cpu_routines *routines = cpu_routines_choose(cause);
    return routines ? cpu_backend_open_with(routines, threads, cause) : NULL;
}
