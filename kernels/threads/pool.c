/* The caller never waits for a thread to turn up, only for tasks that one has claimed. So a job
 * finishes at the caller's own pace on a busy machine, or if a thread has just retired. */
#include "kernels/threads/pool.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "kernels/machine.h"

/* A waiter spins, then offers its core to others, then sleeps. The second span covers the
 * optimizer's work between two evaluations; waking a sleeper costs about 50 microseconds. */
static const double SPIN_SECONDS = 5e-6, YIELD_SECONDS = 300e-6;

/* After this long a sleeping worker retires, so that a program can keep many models without their threads. */
static const struct timespec RETIREMENT = {.tv_nsec = 200000000};

typedef enum { WORKER_ABSENT, WORKER_ALIVE, WORKER_RETIRED } worker_state;

/* A counter that threads can sleep on. */
typedef struct {
    atomic_uint value;
    atomic_int sleepers;
} event;

typedef struct {
    thread_pool *pool;
    pthread_t thread;
    int index;
    _Atomic worker_state state;
} pool_worker;

struct thread_pool {
    pool_task task;
    void *context;
    size_t count;
    atomic_size_t unclaimed, unfinished;
    event posted, finished;
    atomic_bool closing;
    pid_t owner; /* the process that started the threads; 0 before then */
    int size;
    pool_worker workers[];
};

/* One step of waiting. False once it is time to sleep instead. */
static bool wait_briefly(double since) {
    double waited = machine_seconds() - since;
    if (waited > SPIN_SECONDS && waited < YIELD_SECONDS)
        sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
    return waited < YIELD_SECONDS;
}

/* False if it slept for the whole of `patience`, which may be NULL. */
static bool event_await(event *awaited, unsigned seen, const struct timespec *patience) {
    for (double since = machine_seconds(); atomic_load(&awaited->value) == seen;)
        if (!wait_briefly(since)) {
            atomic_fetch_add(&awaited->sleepers, 1);
            long result = syscall(SYS_futex, &awaited->value, FUTEX_WAIT_PRIVATE, seen, patience, NULL, 0);
            atomic_fetch_sub(&awaited->sleepers, 1);
            if (result != 0 && errno == ETIMEDOUT)
                return false;
        }
    return true;
}

static void event_raise(event *raised) {
    atomic_fetch_add(&raised->value, 1);
    if (atomic_load(&raised->sleepers) > 0)
        syscall(SYS_futex, &raised->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

/* The job's fields are read only after a claim, which keeps the job from ending. */
static void run_tasks(thread_pool *pool, int worker) {
    size_t left = atomic_load(&pool->unclaimed);
    while (left > 0) {
        if (!atomic_compare_exchange_weak(&pool->unclaimed, &left, left - 1))
            continue;
        pool->task(pool->context, pool->count - left, worker);
        if (atomic_fetch_sub(&pool->unfinished, 1) == 1)
            event_raise(&pool->finished);
        left = atomic_load(&pool->unclaimed);
    }
}

static void *worker_main(void *argument) {
    pool_worker *self = argument;
    thread_pool *pool = self->pool;
    unsigned seen;
    do {
        seen = atomic_load(&pool->posted.value);
        run_tasks(pool, self->index);
    } while (!atomic_load(&pool->closing) && event_await(&pool->posted, seen, &RETIREMENT));
    atomic_store(&self->state, WORKER_RETIRED);
    return NULL;
}

/* Signals stay with the host program's threads. If a thread cannot start, the others do its share. */
static void start_worker(pool_worker *worker) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    atomic_store(&worker->state, WORKER_ALIVE);
    if (pthread_create(&worker->thread, NULL, worker_main, worker) != 0)
        atomic_store(&worker->state, WORKER_ABSENT);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Starts them all in a new process, since a forked child has none; later, only those that retired. */
static void ensure_workers(thread_pool *pool) {
    pid_t process = getpid();
    for (int i = 0; i < pool->size - 1; i++) {
        pool_worker *worker = &pool->workers[i];
        if (pool->owner != process) {
            worker->pool = pool;
            worker->index = i + 1;
            start_worker(worker);
        } else if (atomic_load(&worker->state) == WORKER_RETIRED) {
            pthread_join(worker->thread, NULL);
            start_worker(worker);
        }
    }
    pool->owner = process;
}

thread_pool *pool_create(int threads) {
    int size = machine_affordable_threads(threads);
    thread_pool *pool = calloc(1, sizeof *pool + (size_t)size * sizeof(pool_worker));
    if (pool)
        pool->size = size;
    return pool;
}

void pool_free(thread_pool *pool) {
    if (pool && pool->owner == getpid()) {
        atomic_store(&pool->closing, true);
        event_raise(&pool->posted);
        for (int i = 0; i < pool->size - 1; i++)
            if (atomic_load(&pool->workers[i].state) != WORKER_ABSENT)
                pthread_join(pool->workers[i].thread, NULL);
    }
    free(pool);
}

void pool_run(thread_pool *pool, size_t count, pool_task task, void *context) {
    if (!pool || pool->size == 1 || count <= 1) {
        for (size_t i = 0; i < count; i++)
            task(context, i, 0);
        return;
    }
    ensure_workers(pool);
    unsigned finished = atomic_load(&pool->finished.value);
    pool->task = task;
    pool->context = context;
    pool->count = count;
    atomic_store(&pool->unfinished, count);
    atomic_store(&pool->unclaimed, count);
    event_raise(&pool->posted);
    run_tasks(pool, 0);
    event_await(&pool->finished, finished, NULL);
}

void pool_await(const atomic_size_t *progress, size_t needed) {
    if (atomic_load(progress) >= needed)
        return;
    for (double since = machine_seconds(); atomic_load(progress) < needed;)
        if (!wait_briefly(since))
            nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}
