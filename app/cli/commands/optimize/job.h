/* One run of the user's command. */
#ifndef GPFIT_CLI_JOB_H
#define GPFIT_CLI_JOB_H

#include <sys/types.h>

#include "app/cli/frame/cli.h"

typedef struct {
    pid_t process; /* 0 when idle */
    FILE *output;  /* a file and not a pipe, so the command never waits for a reader */
    double *point; /* the caller's */
    int wait_status;
} job;

/* Starts `command` (ending with NULL) with the settings of the job's point. Returns the exit status. */
int job_start(job *trial, char *const *command, const gpfit_optimizer *optimizer);

/* Whether a started job has ended; this does not wait. */
bool job_has_ended(job *trial);

/* Reads results[1 + constraint_count] of an ended job, and makes it idle. If the trial failed, gives the
 * reason, for the caller to free; otherwise NULL. */
char *job_finish(job *trial, double *results, const gpfit_optimizer *optimizer);

/* Ends a job that may be running, and waits for it. */
void job_cancel(job *trial);

/* Says so if a placeholder seems misspelt, or a setting has none. */
void job_check_placeholders(const cli *call, char *const *command, const gpfit_optimizer *optimizer);

#endif
