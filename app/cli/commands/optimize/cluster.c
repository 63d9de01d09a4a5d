#include "app/cli/commands/optimize/cluster.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/cli/commands/suggest/trials.h"

/* The command reaches it as arguments, so none is ever read as shell code. A requeued job starts again. */
static const char SCRIPT[] = "#!/bin/sh\n"
                             "# Usage: trial.sh FOLDER COMMAND...\n"
                             "job=$1/$SLURM_JOB_ID\n"
                             "shift\n"
                             "rm -f \"$job.status\"\n"
                             ": >\"$job.began\"\n"
                             "(exec \"$@\") >\"$job.out\"\n"
                             "status=$?\n"
                             "echo $status >\"$job.status\"\n"
                             "exit $status\n";

static const double FIRST_POLL_SECONDS = 0.5, LONGEST_POLL_SECONDS = 30;

static char *job_path(const cluster *self, uint64_t slurm_job, const char *extension) {
    return cli_format("%s/%" PRIu64 ".%s", self->folder, slurm_job, extension);
}

static FILE *open_job_file(const cluster *self, const job *trial, const char *extension) {
    char *path = job_path(self, trial->slurm_job, extension);
    FILE *file = fopen(path, "re");
    free(path);
    return file;
}

static void remove_job_file(const cluster *self, const job *trial, const char *extension) {
    char *path = job_path(self, trial->slurm_job, extension);
    unlink(path);
    free(path);
}

static char *last_line_of(const cluster *self, const job *trial, const char *extension) {
    FILE *file = open_job_file(self, trial, extension);
    char *line = result_last_line(file);
    if (file)
        fclose(file);
    return line;
}

static bool restore(job *trial, json_t *stored, const gpfit_optimizer *optimizer) {
    json_int_t version = 0, number = 0;
    const char *settings;
    json_t *point;
    if (json_unpack(stored, "{sI sI ss so}", "version", &version, "trial", &number, "settings", &settings,
                    "point", &point) != 0 ||
        version != 1 || number < 1)
        return false;
    trial->point = cli_allocate(gpfit_optimizer_setting_count(optimizer), sizeof(double));
    for (size_t i = 0; i < gpfit_optimizer_setting_count(optimizer); i++) {
        const json_t *value = json_array_get(point, i);
        trial->point[i] = json_is_number(value) ? json_number_value(value) : NAN;
    }
    char *meant = trial_settings_line(optimizer, trial->point);
    trial->number = strcmp(meant, settings) == 0 ? (size_t)number : 0;
    free(meant);
    return trial->number;
}

static int take_over(const cluster *self, job *trial, uint64_t slurm_job) {
    char *path = job_path(self, slurm_job, "trial");
    json_t *stored = json_load_file(path, 0, NULL);
    int exit_status = CLI_DONE;
    trial->slurm_job = slurm_job;
    if (restore(trial, stored, self->log->optimizer))
        cli_note(self->log->call, "taking over job %" PRIu64 " from an earlier run", slurm_job);
    else
        exit_status = cli_error(CLI_BAD_USAGE,
                                "%s: an earlier run left this trial, which does not fit the space; put the "
                                "space back, or delete the file and 'scancel %" PRIu64 "'",
                                path, slurm_job);
    json_decref(stored);
    free(path);
    return exit_status;
}

int cluster_open(cluster *self, const trial_log *log, job *jobs, size_t *count) {
    *self = (cluster){.log = log, .last_change = cli_seconds()};
    char *path = realpath(log->path, NULL);
    self->folder = cli_format("%s.slurm", path ? path : log->path);
    free(path);
    DIR *folder = mkdir(self->folder, 0777) == 0 || errno == EEXIST ? opendir(self->folder) : NULL;
    if (!folder)
        return cli_error(CLI_FAILED, "cannot use the folder %s: %s", self->folder, strerror(errno));
    int exit_status = CLI_DONE;
    for (struct dirent *entry; !exit_status && *count < MOST_JOBS && (entry = readdir(folder));) {
        char *extension;
        uint64_t slurm_job = strtoull(entry->d_name, &extension, 10);
        if (slurm_job && strcmp(extension, ".trial") == 0)
            exit_status = take_over(self, &jobs[(*count)++], slurm_job);
    }
    closedir(folder);
    return exit_status;
}

static int remember(const cluster *self, const job *trial) {
    const gpfit_optimizer *optimizer = self->log->optimizer;
    json_t *point = json_array();
    for (size_t i = 0; i < gpfit_optimizer_setting_count(optimizer); i++)
        json_array_append_new(point, cli_json_number(trial->point[i]));
    char *settings = trial_settings_line(optimizer, trial->point);
    char *path = job_path(self, trial->slurm_job, "trial");
    json_t *stored = json_pack("{si sI ss so}", "version", 1, "trial", (json_int_t)trial->number, "settings",
                               settings, "point", point);
    cli_output file;
    int exit_status = cli_output_open(&file, path);
    if (!exit_status && !(stored && cli_write_json(file.stream, stored, 0)))
        exit_status = cli_error(CLI_FAILED, "cannot write %s", path);
    exit_status = cli_output_close(&file, exit_status);
    if (!exit_status)
        cli_note(self->log->call, "submitted job %" PRIu64 ": %s", trial->slurm_job, settings);
    json_decref(stored);
    free(path);
    free(settings);
    return exit_status;
}

static void expect_change(cluster *self) {
    self->last_change = cli_seconds();
    self->next_poll = fmin(self->next_poll, self->last_change + FIRST_POLL_SECONDS);
}

int cluster_submit(cluster *self, job *trial, char **arguments) {
    size_t count = 0;
    while (arguments[count])
        count++;
    char *script = cli_format("%s/trial.sh", self->folder);
    const char **words = cli_allocate(count + 3, sizeof *words);
    words[0] = script;
    words[1] = self->folder;
    memcpy(words + 2, arguments, count * sizeof *words);
    gpfit_error error = GPFIT_INIT(gpfit_error);
    bool failed = gpfit_write_file(script, SCRIPT, strlen(SCRIPT), &error) ||
                  gpfit_slurm_submit(self->log->config, words, self->folder, &self->log->call->options,
                                     &trial->slurm_job, &error);
    free(words);
    free(script);
    if (failed)
        return cli_fail(&error);
    expect_change(self);
    int exit_status = remember(self, trial);
    if (exit_status)
        cluster_cancel(self, trial, 1);
    return exit_status;
}

/* Polls grow rarer, to spare the controller. Results still come in while it does not answer. */
void cluster_poll(cluster *self, job *jobs, size_t count) {
    double now = cli_seconds();
    if (now < self->next_poll)
        return;
    self->next_poll = now + fmin(FIRST_POLL_SECONDS + (now - self->last_change) / 10, LONGEST_POLL_SECONDS);
    uint64_t numbers[MOST_JOBS];
    bool queued[MOST_JOBS];
    for (size_t i = 0; i < count; i++)
        numbers[i] = jobs[i].slurm_job;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    bool is_silent = gpfit_slurm_queued(numbers, count, queued, &error) != GPFIT_OK;
    if (is_silent && !self->is_silent && !cli_interrupted())
        cli_note(self->log->call, "note: %s; still waiting for the jobs", error.message);
    self->is_silent = is_silent;
    for (size_t i = 0; !is_silent && i < count; i++)
        jobs[i].has_left_queue = !queued[i];
    DIR *folder = opendir(self->folder); /* makes NFS look again for files that it had found missing */
    if (folder)
        closedir(folder);
}

/* By the clock of the files' server; NaN if there is no such file. */
static double changed_at(const cluster *self, const job *trial, const char *extension) {
    char *path = job_path(self, trial->slurm_job, extension);
    struct stat facts;
    bool exists = stat(path, &facts) == 0;
    free(path);
    return exists ? (double)facts.st_mtim.tv_sec + (double)facts.st_mtim.tv_nsec / 1e9 : NAN;
}

/* A job that failed may yet be requeued, as after preemption, so only a success counts at once. */
bool cluster_has_ended(cluster *self, job *trial) {
    char *line = last_line_of(self, trial, "status");
    int status = *line ? (int)strtol(line, NULL, 10) : NO_STATUS;
    free(line);
    if (status != trial->exit_status)
        expect_change(self);
    trial->exit_status = status;
    bool has_ended = status == 0 || trial->has_left_queue;
    double latest = fmax(fmax(changed_at(self, trial, "out"), changed_at(self, trial, "log")),
                         changed_at(self, trial, "status"));
    trial->seconds = fmax(latest - changed_at(self, trial, "began"), 0);
    if (trial->output)
        fclose(trial->output);
    trial->output = has_ended || gpfit_optimizer_fidelity(self->log->optimizer, NULL)
                        ? open_job_file(self, trial, "out")
                        : NULL;
    if (has_ended && status != 0) /* if Slurm cannot tell, the trial has failed */
        (void)gpfit_slurm_was_lost(trial->slurm_job, &trial->is_lost, NULL);
    return has_ended;
}

void cluster_explain(const cluster *self, const job *trial, char **failure) {
    char *line = last_line_of(self, trial, "log"), *path = job_path(self, trial->slurm_job, "log");
    char *longer = *line ? cli_format("%s; %s ends: %.300s", *failure, path, line)
                         : cli_format("%s (job %" PRIu64 ")", *failure, trial->slurm_job);
    free(*failure);
    *failure = longer;
    free(path);
    free(line);
}

void cluster_forget(const cluster *self, const job *trial) {
    remove_job_file(self, trial, "trial");
    remove_job_file(self, trial, "status");
    remove_job_file(self, trial, "began");
}

void cluster_stop(const job *trial) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (gpfit_slurm_cancel(trial->slurm_job, &error) != GPFIT_OK)
        cli_error(CLI_FAILED, "job %" PRIu64 " goes on: %s", trial->slurm_job, error.message);
}

void cluster_cancel(const cluster *self, const job *jobs, size_t count) {
    for (const job *trial = jobs; trial < jobs + count; trial++) {
        gpfit_error error = GPFIT_INIT(gpfit_error);
        if (!trial->slurm_job)
            continue;
        if (gpfit_slurm_cancel(trial->slurm_job, &error) == GPFIT_OK)
            cluster_forget(self, trial);
        else
            cli_error(CLI_FAILED, "job %" PRIu64 " goes on: %s", trial->slurm_job, error.message);
    }
}
