#include "core/sweep/worker.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/select/select.h"
#include "core/sweep/job.h"
#include "kernels/machine.h"

/* A batch closes when its matrices hold this many elements, which bounds what a kill can lose. */
static const double MOST_ELEMENTS_IN_STEP = 1 << 27;

typedef struct {
    sweep_queue *queue;
    const sweep_worker_settings *settings;
    gpfit_options options; /* with a progress callback that answers for the queue */
    int claims;
    sweep_job *jobs; /* [most_in_step], as are the next two */
    gpfit_model **models;
    gpfit_error *errors;
    size_t job_count;
} sweep_worker;

void sweep_queue_stop(sweep_queue *queue, const gpfit_error *cause) {
    if (!atomic_exchange(&queue->stopping, true))
        queue->cause = *cause;
}

void sweep_queue_keep_note(const char *text, void *context) {
    sweep_queue *queue = context;
    if (atomic_exchange(&queue->note_taken, true))
        return;
    snprintf(queue->note, sizeof queue->note, "%s", text);
    atomic_store(&queue->note_waiting, true);
}

void sweep_queue_pass_on_note(sweep_queue *queue) {
    if (!pthread_equal(pthread_self(), queue->caller) || !atomic_exchange(&queue->note_waiting, false))
        return;
    const gpfit_options *options = queue->options;
    if (options->backend_note)
        options->backend_note(queue->note, options->backend_note_context);
    else
        options_note(options, "%s", queue->note);
}

bool sweep_queue_goes_on(sweep_queue *queue) {
    const gpfit_options *options = queue->options;
    sweep_queue_pass_on_note(queue);
    if (options->progress && pthread_equal(pthread_self(), queue->caller) && !atomic_load(&queue->stopping)) {
        size_t computed = atomic_load(&queue->computed);
        gpfit_progress progress = {.size = sizeof progress,
                                   .stage = "sweep",
                                   .done = computed < queue->to_do ? computed : queue->to_do,
                                   .total = queue->to_do,
                                   .best = NAN,
                                   .seconds = machine_seconds() - queue->started};
        if (!options->progress(&progress, options->context))
            sweep_queue_stop(queue, &(gpfit_error){sizeof(gpfit_error), GPFIT_INTERRUPTED,
                                                   "interrupted; the runs that had finished are kept"});
    }
    return !atomic_load(&queue->stopping);
}

static bool on_fit_progress(const gpfit_progress *progress, void *queue) {
    (void)progress;
    return sweep_queue_goes_on(queue);
}

/* Whether the run is missing and now this worker's. Its last owner may finish between look and claim. */
static bool claim_if_missing(sweep_worker *worker, uint64_t key) {
    sweep_record record;
    const sweep_folder *folder = worker->queue->folder;
    for (size_t i = 0; i < worker->job_count; i++)
        if (worker->jobs[i].point.key == key)
            return false;
    if (sweep_record_read(&record, folder, key))
        return false;
    if (!sweep_claim(worker->claims, key)) {
        atomic_fetch_add(&worker->queue->claimed, 1);
        return false;
    }
    if (!sweep_record_read(&record, folder, key))
        return true;
    sweep_unclaim(worker->claims, key);
    return false;
}

/* Adds the run to the worker's jobs if it is this worker's to do. */
static gpfit_status take_run(sweep_worker *worker, size_t run, gpfit_error *error) {
    sweep_queue *queue = worker->queue;
    sweep_job *job = &worker->jobs[worker->job_count];
    *job = (sweep_job){0};
    gpfit_status status = sweep_point_make(&job->point, queue->plan, run, error);
    if (!status && claim_if_missing(worker, job->point.key)) {
        status = sweep_job_load(job, &worker->options, error);
        if (!status && job->record.rows <= worker->settings->most_rows) {
            worker->job_count++;
            return GPFIT_OK;
        }
        atomic_fetch_add(&queue->too_large, 1);
        sweep_unclaim(worker->claims, job->point.key);
    }
    sweep_job_release(job);
    return status;
}

static gpfit_status take_jobs(sweep_worker *worker, gpfit_error *error) {
    sweep_queue *queue = worker->queue;
    gpfit_status status = GPFIT_OK;
    double elements = 0;
    while (!status && worker->job_count < worker->settings->most_in_step &&
           elements < MOST_ELEMENTS_IN_STEP && sweep_queue_goes_on(queue)) {
        size_t run = queue->share.first + atomic_fetch_add(&queue->next, 1) * queue->share.step;
        if (run >= queue->plan->run_count)
            break;
        size_t slot = worker->job_count;
        status = take_run(worker, run, error);
        if (worker->job_count > slot)
            elements += pow((double)worker->jobs[slot].record.rows, 2);
    }
    return status;
}

/* Runs in step share their time equally. */
static gpfit_status fit_jobs(sweep_worker *worker, gpfit_error *error) {
    sweep_job *jobs = worker->jobs;
    size_t job_count = worker->job_count, count = 0;
    for (size_t i = 0; i < job_count; i++)
        if (jobs[i].model) {
            model_lend_engine(jobs[i].model, worker->settings->engine);
            worker->errors[count] = (gpfit_error)GPFIT_INIT(gpfit_error);
            worker->models[count++] = jobs[i].model;
        }
    if (!count)
        return GPFIT_OK;
    double started = machine_seconds();
    gpfit_status status = model_choose_many(worker->models, worker->errors, count, worker->settings->engine,
                                            &worker->options, error);
    double seconds = (machine_seconds() - started) / (double)count;
    for (size_t i = 0, slot = 0; !status && i < job_count; i++) {
        if (!jobs[i].model)
            continue;
        gpfit_error outcome = worker->errors[slot++];
        jobs[i].record.seconds += seconds;
        if (outcome.status == GPFIT_NO_MEMORY && count > 1) /* one large run fails its whole batch */
            outcome.status = gpfit_model_fit(jobs[i].model, &worker->options, &outcome);
        if (outcome.status)
            sweep_job_fail(&jobs[i], &outcome);
    }
    return status;
}

/* Once the queue is stopping, a fit may have been cut short, so nothing more is stored. */
static gpfit_status finish_job(sweep_worker *worker, sweep_job *job, gpfit_error *error) {
    sweep_queue *queue = worker->queue;
    if (job->model && !atomic_load(&queue->stopping))
        sweep_job_score(job, queue->plan, &worker->options);
    if (atomic_load(&queue->stopping))
        return GPFIT_OK;
    gpfit_status status = sweep_job_store(job, queue->folder, error);
    if (!status)
        atomic_fetch_add(&queue->computed, 1);
    return status;
}

static gpfit_status work_in_batches(sweep_worker *worker, gpfit_error *error) {
    gpfit_status status;
    do {
        worker->job_count = 0;
        status = take_jobs(worker, error);
        if (!status)
            status = fit_jobs(worker, error);
        for (sweep_job *job = worker->jobs; job != worker->jobs + worker->job_count; job++) {
            if (!status)
                status = finish_job(worker, job, error);
            sweep_unclaim(worker->claims, job->point.key);
            sweep_job_release(job);
        }
    } while (!status && worker->job_count);
    return status;
}

void sweep_work(sweep_queue *queue, const sweep_worker_settings *settings) {
    sweep_worker worker = {.queue = queue,
                           .settings = settings,
                           .options = settings->options,
                           .claims = -1,
                           .jobs = calloc(settings->most_in_step, sizeof(sweep_job)),
                           .models = calloc(settings->most_in_step, sizeof(gpfit_model *)),
                           .errors = calloc(settings->most_in_step, sizeof(gpfit_error))};
    worker.options.progress = on_fit_progress;
    worker.options.note = NULL;
    worker.options.context = queue;
    gpfit_error cause = GPFIT_INIT(gpfit_error);
    gpfit_status status = worker.jobs && worker.models && worker.errors
                              ? sweep_claims_open(&worker.claims, queue->folder, &cause)
                              : fail_no_memory(&cause);
    if (status || work_in_batches(&worker, &cause))
        sweep_queue_stop(queue, &cause);
    sweep_claims_close(worker.claims);
    free(worker.jobs);
    free(worker.models);
    free(worker.errors);
}
