/* Trials as Slurm jobs. They report through a folder beside the log:
 *
 *     trial.sh      what sbatch runs                JOB.out, JOB.log   the command's output and errors
 *     JOB.trial     its settings, until recorded    JOB.status         its exit status, written last
 *     JOB.began     empty, and as old as the job's run */
#ifndef GPFIT_CLI_OPTIMIZE_CLUSTER_H
#define GPFIT_CLI_OPTIMIZE_CLUSTER_H

#include "app/cli/commands/optimize/log.h"

typedef struct {
    const trial_log *log;
    char *folder;
    double last_change, next_poll;
    bool is_silent;
} cluster;

/* Puts the trials that a killed run left into jobs[MOST_JOBS], and counts them. Free the folder's name
 * even after a failure. Both return the exit status. */
int cluster_open(cluster *self, const trial_log *log, job *jobs, size_t *count);
int cluster_submit(cluster *self, job *trial, char **arguments);

/* Asks Slurm about jobs[count], if it is time to. */
void cluster_poll(cluster *self, job *jobs, size_t count);

/* This does not wait, and opens the job's output as it is now. Once it is true, the job has its exit status.
 */
bool cluster_has_ended(cluster *self, job *trial);

/* Adds the job's last error to the reason why it failed. */
void cluster_explain(const cluster *self, const job *trial, char **failure);

/* For a trial that is recorded or given up, so that no later run takes it over. */
void cluster_forget(const cluster *self, const job *trial);

/* Asks a job to end, and does not wait. */
void cluster_stop(const job *trial);

void cluster_cancel(const cluster *self, const job *jobs, size_t count);

#endif
