/* bench_peak THREADS: the best rate of gpfit's own matrix product on operands that stay in the
 * first-level cache, in flops a second. No part of an evaluation multiplies and adds any faster. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/cpu/routines.h"
#include "kernels/machine.h"
#include "kernels/threads/pool.h"

enum { SIDE = 24, DEPTH = 128, REPEATS = 5000, ROUNDS = 200 };

static void multiply(void *context, size_t index, int worker) {
    (void)index, (void)worker;
    const cpu_routines *routines = context;
    panels a = panels_create(SIDE, DEPTH, routines->lanes), c = panels_create(SIDE, SIDE, routines->lanes);
    if (!a.data || !c.data)
        abort();
    panel_product product = {c, a, a, SIDE, SIDE, 0, DEPTH, DENSE, DENSE, DENSE};
    for (int repeat = 0; repeat < REPEATS; repeat++)
        routines->subtract_product(&product);
    free(a.data);
    free(c.data);
}

int main(int argc, char **argv) {
    int threads = argc > 1 ? (int)strtol(argv[1], NULL, 10) : machine_cores();
    failure cause;
    const cpu_routines *routines = cpu_routines_choose(&cause);
    thread_pool *pool = routines ? pool_create(threads) : NULL;
    if (!pool)
        return 1;
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double start = machine_seconds();
        pool_run(pool, (size_t)threads, multiply, (void *)routines);
        best = fmin(best, machine_seconds() - start);
    }
    pool_free(pool);
    printf("%.4g\n", 2.0 * SIDE * SIDE * DEPTH * REPEATS * threads / best);
    return 0;
}
