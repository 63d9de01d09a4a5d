/* A worker takes runs from a pass over the grid, claims them, fits them and stores them. */
#ifndef GPFIT_CORE_SWEEP_WORKER_H
#define GPFIT_CORE_SWEEP_WORKER_H

#include <pthread.h>
#include <stdatomic.h>

#include "core/inference/gp.h"
#include "core/sweep/record.h"

/* What the workers of one call share. */
typedef struct {
    const sweep_plan *plan;
    const sweep_folder *folder;
    sweep_share share;
    const gpfit_options *options; /* the caller's */
    pthread_t caller;             /* the one thread that may use its callbacks */
    double started;
    size_t to_do;

    atomic_size_t next;      /* of the share's runs, in this pass */
    atomic_size_t too_large; /* runs that this pass left for one with more threads */
    atomic_size_t claimed;   /* runs that this pass left to another process or thread */
    atomic_size_t computed;
    atomic_bool stopping;
    gpfit_error cause; /* written by whoever set `stopping`, and read once the workers are done */
    atomic_bool note_taken, note_waiting;
    char note[1024]; /* written by whoever set `note_taken` */
} sweep_queue;

typedef struct {
    gpfit_options options; /* the back end and threads of each run */
    gp_engine *engine;     /* opened with those options */
    size_t most_rows;      /* larger runs are left */
    size_t most_in_step;   /* runs fitted together */
} sweep_worker_settings;

/* Works until the pass is over or the queue is stopping. */
void sweep_work(sweep_queue *queue, const sweep_worker_settings *settings);

/* Stops every worker. The first cause is kept. */
void sweep_queue_stop(sweep_queue *queue, const gpfit_error *cause);

/* A backend_note for any thread, whose context is the queue. The first is kept until the caller's thread
 * passes it on. */
void sweep_queue_keep_note(const char *text, void *context);
void sweep_queue_pass_on_note(sweep_queue *queue);

/* Reports progress, if this is the caller's thread. False once the work should stop. */
bool sweep_queue_goes_on(sweep_queue *queue);

#endif
