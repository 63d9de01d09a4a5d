/* No list of runs is kept. Each pass walks the grid and does what it can:
 *
 *     on a CPU   small runs side by side, one thread each; then large ones in turn, on all threads
 *     on a GPU   batches of runs, which go in step where they share a program
 *     on several a thread for each card, which takes such batches; or, with fewer runs than cards,
 *                one back end over them all, which shares out the runs' starts and folds
 *
 * The passes repeat while another process holds runs, so those of one that dies are taken over. */
#include "core/sweep/schedule.h"

#include <stdlib.h>
#include <time.h>

#include "core/base/options.h"
#include "core/definition/definition.h"
#include "core/sweep/job.h"
#include "core/sweep/worker.h"
#include "kernels/machine.h"
#include "kernels/threads/pool.h"

enum { LARGE_ROWS = 1000, MOST_IN_STEP = 256 };

typedef struct {
    sweep_queue queue;
    sweep_tuning tuning;
    gp_engine *engine;              /* with all the threads, or the GPUs */
    sweep_worker_settings *workers; /* those that go side by side, each with a back end of its own */
    int worker_count;
    thread_pool *pool;
    atomic_size_t working; /* tasks of the pool */
} sweep_schedule;

static void pause_for(double seconds) {
    nanosleep(&(struct timespec){.tv_nsec = (long)(seconds * 1e9)}, NULL);
}

static sweep_worker_settings thread_settings(const sweep_schedule *schedule) {
    return (sweep_worker_settings){
        .options = {.size = sizeof(gpfit_options), .backend = GPFIT_BACKEND_CPU, .threads = 1},
        .most_rows = schedule->tuning.large_rows,
        .most_in_step = 1};
}

/* If a card fails under `auto`, its share of the threads takes its place, and the other cards go on. */
static sweep_worker_settings card_settings(sweep_schedule *schedule, int card) {
    gpfit_options options = *schedule->queue.options;
    int cards = gp_engine_traits(schedule->engine)->gpus,
        threads = options.threads ? options.threads : machine_cores();
    options.device = card;
    options.threads = threads > cards ? threads / cards : 1;
    options.backend_note = sweep_queue_keep_note;
    options.backend_note_context = &schedule->queue;
    size_t share = (schedule->queue.to_do + cards - 1) / cards;
    return (sweep_worker_settings){options, NULL, SIZE_MAX, share < MOST_IN_STEP ? share : MOST_IN_STEP};
}

static gpfit_status open_workers(sweep_schedule *schedule, job_size workload, gpfit_error *error) {
    int cards = gp_engine_traits(schedule->engine)->gpus,
        count = cards ? cards : gp_engine_traits(schedule->engine)->threads;
    if (schedule->tuning.in_step || cards == 1 || (size_t)cards > schedule->queue.to_do)
        return GPFIT_OK;
    schedule->workers = calloc(count, sizeof *schedule->workers);
    schedule->pool = pool_create(count);
    gpfit_status status = schedule->workers && schedule->pool ? GPFIT_OK : fail_no_memory(error);
    for (; !status && schedule->worker_count < count; schedule->worker_count++) {
        sweep_worker_settings *worker = &schedule->workers[schedule->worker_count];
        *worker = cards ? card_settings(schedule, schedule->worker_count) : thread_settings(schedule);
        status = gp_engine_open(&worker->engine, &worker->options, workload, error);
    }
    return status;
}

/* The first run that loads stands for them all in the choice between CPU and GPU. */
static gpfit_status open_backends(sweep_schedule *schedule, gpfit_error *error) {
    const sweep_queue *queue = &schedule->queue;
    const sweep_plan *plan = queue->plan;
    sweep_job sample = {0};
    gpfit_status status = GPFIT_OK;
    for (size_t run = queue->share.first; !status && !sample.model && run < plan->run_count;
         run += queue->share.step) {
        sweep_job_release(&sample);
        sample = (sweep_job){0};
        if (!(status = sweep_point_make(&sample.point, plan, run, error)))
            status = sweep_job_load(&sample, queue->options, error);
    }
    size_t folds = plan->cv.folds ? plan->cv.folds : sample.record.rows;
    double fits = (double)queue->to_do * (double)(plan->cv.refit ? 1 + folds : 1);
    job_size workload = {0};
    if (sample.model) {
        const definition *source = sample.model->definition;
        workload = gp_job_of_fits(source->program, &source->rows.data, &source->parameters, fits);
    }
    if (!status)
        status = gp_engine_open(&schedule->engine, queue->options, workload, error);
    if (!status)
        status = open_workers(schedule, workload, error);
    sweep_job_release(&sample);
    return status;
}

static void work_side_by_side(void *context, size_t task, int worker) {
    sweep_schedule *schedule = context;
    atomic_fetch_add(&schedule->working, 1);
    sweep_work(&schedule->queue, &schedule->workers[task]);
    atomic_fetch_sub(&schedule->working, 1);

    /* Only the caller's thread can report progress and hear a request to stop, so it stays to the end. */
    for (int naps = 0;
         worker == 0 && atomic_load(&schedule->working) && sweep_queue_goes_on(&schedule->queue);
         naps += naps < 100)
        pause_for(2e-4 * (1 + naps));
}

static void work_on_whole_backend(sweep_schedule *schedule, size_t most_in_step) {
    sweep_worker_settings settings = {*schedule->queue.options, schedule->engine, SIZE_MAX, most_in_step};
    sweep_work(&schedule->queue, &settings);
}

static void begin_pass(sweep_queue *queue) {
    atomic_store(&queue->next, 0);
    atomic_store(&queue->too_large, 0);
    atomic_store(&queue->claimed, 0);
}

static void make_passes(sweep_schedule *schedule) {
    sweep_queue *queue = &schedule->queue;
    begin_pass(queue);
    if (!schedule->worker_count) {
        work_on_whole_backend(schedule, MOST_IN_STEP);
        return;
    }
    pool_run(schedule->pool, (size_t)schedule->worker_count, work_side_by_side, schedule);
    if (atomic_load(&queue->too_large)) {
        begin_pass(queue);
        work_on_whole_backend(schedule, 1);
    }
}

static void work_until_done(sweep_schedule *schedule) {
    sweep_queue *queue = &schedule->queue;
    make_passes(schedule);
    for (int repeats = 0; atomic_load(&queue->claimed) && sweep_queue_goes_on(queue);
         repeats += repeats < 50) {
        if (repeats == 10)
            options_note(queue->options, "waiting for runs that another process is doing");
        pause_for(0.01 * repeats);
        make_passes(schedule);
    }
}

static gpfit_status do_missing_runs(sweep_schedule *schedule, gpfit_error *error) {
    gpfit_status status = open_backends(schedule, error);
    if (!status)
        work_until_done(schedule);
    sweep_queue_pass_on_note(&schedule->queue);
    pool_free(schedule->pool);
    for (int i = 0; i < schedule->worker_count; i++)
        gp_engine_close(schedule->workers[i].engine);
    free(schedule->workers);
    gp_engine_close(schedule->engine);
    const gpfit_error *cause = &schedule->queue.cause;
    if (!status && cause->status)
        status = fail_with(error, cause->status, "%s", cause->message);
    return status;
}

static gpfit_status run_share(sweep_schedule *schedule, bool retry_failed, gpfit_sweep_counts *counts,
                              gpfit_error *error) {
    sweep_queue *queue = &schedule->queue;
    gpfit_status status = sweep_count_records(counts, queue->plan, queue->folder, queue->share, error);
    if (!status && counts->failed &&
        !(status = sweep_forget_failures(queue->plan, queue->folder, queue->share, retry_failed, error)))
        status = sweep_count_records(counts, queue->plan, queue->folder, queue->share, error);
    if (status || !counts->missing)
        return status;
    if (counts->missing < counts->runs)
        options_note(queue->options, "%s already holds %zu of the %zu runs", queue->folder->path,
                     counts->runs - counts->missing, counts->runs);
    queue->to_do = counts->missing;
    queue->started = machine_seconds();
    status = do_missing_runs(schedule, error);
    gpfit_status counted =
        sweep_count_records(counts, queue->plan, queue->folder, queue->share, status ? NULL : error);
    counts->computed = atomic_load(&queue->computed);
    return status ? status : counted;
}

gpfit_status sweep_run_tuned(gpfit_sweep *sweep, const char *path, const gpfit_sweep_options *which,
                             const gpfit_options *options, sweep_tuning tuning, gpfit_sweep_counts *counts,
                             gpfit_error *error) {
    double started = machine_seconds();
    gpfit_options given = options_read(options);
    gpfit_sweep_options chosen;
    sized_struct_read(&chosen, sizeof chosen, which);
    size_t shards = chosen.shards ? chosen.shards : 1;
    if (chosen.shard >= shards)
        return fail_with(error, GPFIT_BAD_INPUT, "there is no shard %zu of %zu", chosen.shard, shards);

    sweep_plan plan;
    sweep_folder folder;
    sweep_share share = {chosen.shard, shards < SWEEP_MAX_RUNS ? shards : SWEEP_MAX_RUNS};
    sweep_schedule schedule = {.queue = {.plan = &plan,
                                         .folder = &folder,
                                         .share = share,
                                         .options = &given,
                                         .caller = pthread_self()},
                               .tuning = tuning};
    gpfit_sweep_counts found = GPFIT_INIT(gpfit_sweep_counts);
    gpfit_status status;
    if (!(status = sweep_plan_make(&plan, sweep, error)) && !(status = sweep_plan_check(&plan, error)) &&
        !(status = sweep_folder_open(&folder, path, true, error)))
        status = run_share(&schedule, chosen.retry_failed, &found, error);
    sweep_plan_release(&plan);
    found.seconds = machine_seconds() - started;
    if (counts)
        sized_struct_write(counts, &found, sizeof found);
    return status;
}

gpfit_status gpfit_sweep_run(gpfit_sweep *sweep, const char *folder, const gpfit_sweep_options *which,
                             const gpfit_options *options, gpfit_sweep_counts *counts, gpfit_error *error) {
    return sweep_run_tuned(sweep, folder, which, options, (sweep_tuning){.large_rows = LARGE_ROWS}, counts,
                           error);
}
