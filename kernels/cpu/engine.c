#include "kernels/cpu/engine.h"

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

#include "kernels/cpu/blas.h"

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

void engine_subtract_product(const cpu_engine *engine, panel_product product) {
    for (size_t end = product.end; product.begin < end; product.begin = product.end) {
        product.end = end - product.begin < DEPTH + DEPTH / 2 ? end : product.begin + DEPTH;
        if (!engine->uses_blas || !blas_subtract_product(&product))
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
