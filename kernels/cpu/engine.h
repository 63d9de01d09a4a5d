/* What every part of the CPU back end works with: vector routines and threads. */
#ifndef GPFIT_KERNELS_CPU_ENGINE_H
#define GPFIT_KERNELS_CPU_ENGINE_H

#include "kernels/cpu/routines.h"
#include "kernels/threads/pool.h"

/* Rows and columns are worked in blocks of at most this many; a multiple of every patch and tile. */
enum { LARGEST_BLOCK = 192, MOST_LANES = 8 };

typedef struct {
    const cpu_routines *routines;
    thread_pool *pool; /* NULL: the calling thread alone */
    int threads;
} cpu_engine;

typedef struct {
    backend base;
    cpu_engine engine;
} cpu_backend;

/* Whether a job of about this many arithmetic operations repays handing it to other threads. */
bool engine_shares(const cpu_engine *engine, double operations);

/* pool_run, on threads only if the job repays them, and with subnormal numbers flushed to zero:
 * kernels with short lengthscales are full of them, and they are slow on many processors. */
void engine_run(const cpu_engine *engine, double operations, size_t count, pool_task task, void *context);

/* The same for groups of `size` tasks that wait for no others. A thread takes the same groups in every call,
 * and then helps with the rest, so that what a task wrote last time is still in its core's caches. */
void engine_run_groups(const cpu_engine *engine, double operations, size_t groups, size_t size,
                       pool_task task, void *context);

/* routines->subtract_product, of at most LARGEST_BLOCK rows and columns and any depth. */
void engine_subtract_product(const cpu_engine *engine, panel_product product);

/* routines->solve or routines->factor, after subtracting the columns from system.begin on. */
void engine_solve(const cpu_engine *engine, panel_solve system);
bool engine_factor(const cpu_engine *engine, panel_solve system);

#endif
