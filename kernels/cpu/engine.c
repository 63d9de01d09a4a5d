#include "kernels/cpu/engine.h"

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

/* Products go this far along k at a time, so that a patch's rows stay in the first-level cache. */
enum { DEPTH = 192 };

static const double OPERATIONS_WORTH_SHARING = 1.5e6;

typedef struct {
    pool_task task;
    void *context;
} flushed_job;

static void run_flushed(void *context, size_t index, int worker) {
    const flushed_job *job = context;
#if defined(__x86_64__)
    unsigned before = _mm_getcsr();
    _mm_setcsr(before | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    job->task(job->context, index, worker);
    _mm_setcsr(before);
#else
    job->task(job->context, index, worker);
#endif
}

bool engine_shares(const cpu_engine *engine, double operations) {
    return engine->threads > 1 && operations >= OPERATIONS_WORTH_SHARING;
}

void engine_run(const cpu_engine *engine, double operations, size_t count, pool_task task, void *context) {
    flushed_job job = {task, context};
    pool_run(engine_shares(engine, operations) ? engine->pool : NULL, count, run_flushed, &job);
}

enum { MOST_QUEUES = 64 };

/* Queue q holds the groups q, q + queues, and so on. */
typedef struct {
    struct {
        _Alignas(64) atomic_size_t taken;
    } queues[MOST_QUEUES];
    size_t queue_count, groups, size;
    pool_task task;
    void *context;
} grouped_job;

static void drain_queues(void *context, size_t unused, int worker) {
    (void)unused;
    grouped_job *job = context;
    for (size_t turn = 0; turn < job->queue_count;) {
        size_t queue = ((size_t)worker + turn) % job->queue_count,
               place = atomic_fetch_add(&job->queues[queue].taken, 1),
               group = queue + place / job->size * job->queue_count;
        if (group < job->groups)
            job->task(job->context, group * job->size + place % job->size, worker);
        else
            turn++;
    }
}

void engine_run_groups(const cpu_engine *engine, double operations, size_t groups, size_t size,
                       pool_task task, void *context) {
    size_t threads = engine_shares(engine, operations) ? (size_t)engine->threads : 1;
    grouped_job job;
    job.queue_count = smaller(threads, MOST_QUEUES);
    job.groups = groups;
    job.size = size;
    job.task = task;
    job.context = context;
    for (size_t queue = 0; queue < job.queue_count; queue++)
        atomic_init(&job.queues[queue].taken, 0);
    engine_run(engine, operations, threads, drain_queues, &job);
}

void engine_subtract_product(const cpu_engine *engine, panel_product product) {
    for (size_t end = product.end; product.begin < end; product.begin = product.end) {
        product.end = end - product.begin < DEPTH + DEPTH / 2 ? end : product.begin + DEPTH;
        engine->routines->subtract_product(&product);
    }
}

/* Subtracts all but the last stretch of columns, which the solve takes in its stride. */
static void subtract_solved(const cpu_engine *engine, panel_solve *system, ptrdiff_t c_diagonal) {
    if (system->first < system->begin + DEPTH)
        return;
    size_t end = system->first - (system->first - system->begin) % DEPTH;
    engine_subtract_product(engine, (panel_product){.c = panels_from(system->x, 0, system->first),
                                                    .a = system->x,
                                                    .b = panels_from(system->factor, system->first, 0),
                                                    .rows = system->rows,
                                                    .columns = system->last - system->first,
                                                    .begin = system->begin,
                                                    .end = end,
                                                    .a_diagonal = system->x_diagonal,
                                                    .b_diagonal = DENSE,
                                                    .c_diagonal = c_diagonal});
    system->begin = end;
}

void engine_solve(const cpu_engine *engine, panel_solve system) {
    subtract_solved(engine, &system, DENSE);
    engine->routines->solve(&system);
}

bool engine_factor(const cpu_engine *engine, panel_solve system) {
    subtract_solved(engine, &system, 0);
    return engine->routines->factor(&system);
}
