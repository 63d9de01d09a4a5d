/* gpfit's own threads. They start on first use, spin briefly between jobs, and then sleep. */
#ifndef GPFIT_KERNELS_POOL_H
#define GPFIT_KERNELS_POOL_H

#include <stdatomic.h>
#include <stddef.h>

typedef struct thread_pool thread_pool;

/* `worker` is below the pool's size, and no two running tasks share one. The caller is worker 0. */
typedef void (*pool_task)(void *context, size_t index, int worker);

/* `threads` counts the caller; a limited address space may allow fewer. NULL without memory. */
thread_pool *pool_create(int threads);
void pool_free(thread_pool *pool);

/* Runs tasks 0 to count - 1, and returns when all are done. They start in order, so a task may wait
 * for an earlier one. A NULL pool runs them on the caller. A task may not use its own pool. */
void pool_run(thread_pool *pool, size_t count, pool_task task, void *context);

/* Waits, inside a task, until an earlier task has raised `progress` to at least `needed`. */
void pool_await(const atomic_size_t *progress, size_t needed);

#endif
