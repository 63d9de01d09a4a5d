/* A sweep as a Slurm job array: task I of N is `gpfit sweep --shard I/N` on a frozen copy of the sweep.
 *
 *     slurm/HASH.yaml   that copy        slurm/task.sh          what sbatch runs
 *     slurm/HASH.job    its last job     slurm/JOB_TASK.log     what each task printed */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/base/options.h"
#include "core/base/text.h"
#include "core/files/files.h"
#include "core/sweep/fingerprint.h"
#include "core/sweep/record.h"
#include "core/sweep/slurm.h"
#include "gpfit/model.h"
#include "gpfit/slurm.h"
#include "kernels/machine.h"

/* Paths reach it as arguments, so none is ever read as shell code. Not every cluster confines a task to
 * the cores that it was given, so the task is told how many those are. */
static const char TASK_SCRIPT[] =
    "#!/bin/sh\n"
    "# Usage: task.sh GPFIT SHARDS ARGUMENT...\n"
    "gpfit=$1 shard=$((SLURM_ARRAY_TASK_ID + 1))/$2\n"
    "shift 2\n"
    "set -x\n"
    "exec \"$gpfit\" sweep --shard=\"$shard\" --threads=\"$SLURM_CPUS_ON_NODE\" \"$@\"\n";

static const double FIRST_POLL_SECONDS = 0.25, LONGEST_POLL_SECONDS = 30, SILENCE_SECONDS = 600;

typedef struct {
    sweep_plan plan;
    sweep_folder folder; /* absolute */
    gpfit_slurm_options slurm;
    gpfit_options options;
    slurm_array array;
    command_line sbatch;
    sweep_path copy, job_file, script;
} submission;

static sweep_path slurm_file(const submission *self, uint64_t hash, const char *extension) {
    char name[40];
    snprintf(name, sizeof name, "slurm/%s.%s", fingerprint_format(hash).text, extension);
    return sweep_folder_file(&self->folder, name);
}

static gpfit_status write_task_files(submission *self, gpfit_error *error) {
    char *yaml;
    gpfit_status status = sweep_plan_write(&yaml, &self->plan, error);
    if (status)
        return status;
    uint64_t hash = text_hash(0, yaml), with_data = hash;
    for (size_t i = 0; i < self->plan.file_count; i++)
        with_data = fingerprint_join(with_data, self->plan.files[i].hash);
    self->copy = slurm_file(self, hash, "yaml");
    self->job_file = slurm_file(self, with_data, "job");
    self->script = sweep_folder_file(&self->folder, "slurm/task.sh");
    if (!(status = sweep_make_folder(sweep_folder_file(&self->folder, "slurm").text, error)) &&
        !(status = gpfit_write_file(self->copy.text, yaml, strlen(yaml), error)))
        status = gpfit_write_file(self->script.text, TASK_SCRIPT, strlen(TASK_SCRIPT), error);
    free(yaml);
    return status;
}

/* Leaves *job at 0 unless this sweep's last job is still in the queue. */
static gpfit_status find_queued_job(uint64_t *job, const submission *self, gpfit_error *error) {
    json_t *stored;
    if (file_read_json(&stored, self->job_file.text, NULL))
        return GPFIT_OK;
    uint64_t last = (uint64_t)json_integer_value(json_object_get(stored, "job"));
    json_decref(stored);
    bool queued = false;
    gpfit_status status = gpfit_slurm_queued(&last, 1, &queued, error);
    if (queued)
        *job = last;
    return status;
}

/* Writes the tasks that have a run to do as ranges, such as 0-3,7, and counts them. */
static gpfit_status list_tasks(FILE *list, size_t *count, const submission *self, gpfit_error *error) {
    size_t tasks = self->array.tasks, streak = 0;
    for (size_t task = 0; task <= tasks; task++) {
        gpfit_sweep_counts found = GPFIT_INIT(gpfit_sweep_counts);
        gpfit_status status = task == tasks ? GPFIT_OK
                                            : sweep_count_records(&found, &self->plan, &self->folder,
                                                                  (sweep_share){task, tasks}, error);
        if (status)
            return status;
        if (found.missing && !streak)
            fprintf(list, "%s%zu", *count ? "," : "", task);
        if (!found.missing && streak > 1)
            fprintf(list, "-%zu", task - 1);
        streak = found.missing ? streak + 1 : 0;
        *count += found.missing > 0;
    }
    if (self->array.max_running)
        fprintf(list, "%%%zu", self->array.max_running);
    return GPFIT_OK;
}

static gpfit_status add_array(submission *self, size_t *task_count, gpfit_error *error) {
    size_t limit = slurm_array_limit(), *tasks = &self->array.tasks;
    *tasks = *tasks < limit ? *tasks : limit;
    *tasks = *tasks < self->plan.run_count ? *tasks : self->plan.run_count;
    char *text = NULL;
    size_t length;
    FILE *list = open_memstream(&text, &length);
    if (!list)
        return fail_no_memory(error);
    gpfit_status status = list_tasks(list, task_count, self, error);
    if ((ferror(list) | fclose(list) || !text) && !status)
        status = fail_no_memory(error);
    if (!status)
        command_add(&self->sbatch, "--array=%s", text);
    free(text);
    return status;
}

static void add_task_command(submission *self) {
    command_line *sbatch = &self->sbatch;
    const gpfit_options *options = &self->options;
    command_add(sbatch, "%s", self->script.text);
    command_add(sbatch, "%s", self->slurm.command ? self->slurm.command : "gpfit");
    command_add(sbatch, "%zu", self->array.tasks);
    command_add(sbatch, "%s", self->copy.text);
    command_add(sbatch, "--output=%s", self->folder.path);
    command_add(sbatch, "--rank-when-complete");
    if (options->backend != GPFIT_BACKEND_AUTO)
        command_add(sbatch, "--backend=%s", options->backend == GPFIT_BACKEND_CPU ? "cpu" : "cuda");
    if (options->threads)
        command_add(sbatch, "--threads=%d", options->threads);
    if (options->device == GPFIT_ALL_DEVICES)
        command_add(sbatch, "--device=all");
    else if (options->device)
        command_add(sbatch, "--device=%d", options->device);
    if (options->gpu_wait == GPFIT_GPU_WAIT_SPIN)
        command_add(sbatch, "--gpu-wait=spin");
}

static gpfit_status call_sbatch(uint64_t *job, submission *self, gpfit_error *error) {
    gpfit_status status = slurm_run_sbatch(job, &self->sbatch, &self->options, error);
    if (status)
        return status;
    json_t *stored = json_pack("{s:I}", "job", (json_int_t)*job);
    status = stored ? file_write_json(self->job_file.text, stored, error) : fail_no_memory(error);
    json_decref(stored);
    return status;
}

static gpfit_status submit_missing(uint64_t *job, submission *self, gpfit_error *error) {
    size_t task_count = 0;
    gpfit_status status;
    if ((status = write_task_files(self, error)) || (status = find_queued_job(job, self, error)))
        return status;
    if (*job) {
        options_note(&self->options, "job %" PRIu64 " is still working on this sweep", *job);
        return GPFIT_OK;
    }
    status = sweep_forget_failures(&self->plan, &self->folder, (sweep_share){0, 1}, self->slurm.retry_failed,
                                   error);
    if (status || (status = add_array(self, &task_count, error)) || !task_count)
        return status;
    add_task_command(self);
    if (!(status = call_sbatch(job, self, error)))
        options_note(&self->options, "submitted job %" PRIu64 ", an array of %zu task%s", *job, task_count,
                     task_count == 1 ? "" : "s");
    return status;
}

/* Later options win, so the sweep file's come after these. */
static gpfit_status begin_sbatch(submission *self, gpfit_error *error) {
    slurm_begin_sbatch(&self->sbatch, "gpfit-sweep", sweep_folder_file(&self->folder, "slurm").text, "%A_%a");
    command_add(&self->sbatch, "--chdir=%s", self->folder.path);
    if (self->options.threads)
        command_add(&self->sbatch, "--cpus-per-task=%d", self->options.threads);
    return slurm_read_settings(&self->array, &self->sbatch, doc_get(self->plan.source, "slurm"), error);
}

static gpfit_status open_absolute_folder(sweep_folder *folder, const char *path, gpfit_error *error) {
    sweep_path absolute;
    gpfit_status status = sweep_folder_open(folder, path, true, error);
    if (!status && !realpath(path, absolute.text))
        return fail_with(error, GPFIT_FAILED, "cannot find %s: %m", path);
    return status ? status : sweep_folder_open(folder, absolute.text, false, error);
}

gpfit_status gpfit_sweep_submit(gpfit_sweep *sweep, const char *folder, const gpfit_slurm_options *slurm,
                                const gpfit_options *options, uint64_t *job, gpfit_error *error) {
    submission self = {.options = options_read(options)};
    sized_struct_read(&self.slurm, sizeof self.slurm, slurm);
    *job = 0;
    int claims = -1;
    gpfit_status status;
    if (!(status = sweep_plan_make(&self.plan, sweep, error)) &&
        !(status = sweep_plan_check(&self.plan, error)) &&
        !(status = open_absolute_folder(&self.folder, folder, error)) &&
        !(status = begin_sbatch(&self, error)) &&
        !(status = sweep_claims_open(&claims, &self.folder, error))) {
        sweep_claim_folder(claims); /* so that two commands at once submit one job */
        status = submit_missing(job, &self, error);
    }
    sweep_claims_close(claims);
    arena_free(&self.sbatch.memory);
    sweep_plan_release(&self.plan);
    return status;
}

/* ---- Waiting ---- */

/* Sleeps in short steps, each of which the callback may end. */
static bool report_for(double seconds, gpfit_progress *progress, double started,
                       const gpfit_options *options) {
    for (double until = machine_seconds() + seconds; machine_seconds() < until;) {
        progress->seconds = machine_seconds() - started;
        if (options->progress && !options->progress(progress, options->context))
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    }
    return true;
}

/* Polls grow rarer, to spare the controller. One that does not answer may be restarting. */
static gpfit_status wait_for_job(const sweep_plan *plan, const sweep_folder *folder, uint64_t job,
                                 const gpfit_options *options, gpfit_error *error) {
    gpfit_progress progress = {.size = sizeof progress, .stage = "slurm", .best = NAN};
    double started = machine_seconds(), answered = started;
    for (;;) {
        bool queued = true;
        gpfit_status status = gpfit_slurm_queued(&job, 1, &queued, error);
        if (!status)
            answered = machine_seconds();
        if (!queued || (status && (status != GPFIT_FAILED || machine_seconds() - answered > SILENCE_SECONDS)))
            return status;
        gpfit_sweep_counts found;
        if ((status = sweep_count_records(&found, plan, folder, (sweep_share){0, 1}, error)))
            return status;
        if (found.missing > progress.total)
            progress.total = found.missing;
        progress.done = progress.total - found.missing;
        double pause = fmin(FIRST_POLL_SECONDS + (machine_seconds() - started) / 10, LONGEST_POLL_SECONDS);
        if (!report_for(pause, &progress, started, options))
            return fail_with(error, GPFIT_INTERRUPTED,
                             "stopped waiting; the job goes on, and 'scancel %" PRIu64 "' ends it", job);
    }
}

gpfit_status gpfit_sweep_wait(gpfit_sweep *sweep, const char *path, uint64_t job,
                              const gpfit_options *options, gpfit_error *error) {
    gpfit_options given = options_read(options);
    sweep_plan plan;
    sweep_folder folder;
    gpfit_status status;
    if (!(status = sweep_plan_make(&plan, sweep, error)) &&
        !(status = sweep_folder_open(&folder, path, false, error)) && job)
        status = wait_for_job(&plan, &folder, job, &given, error);
    sweep_plan_release(&plan);
    return status;
}
