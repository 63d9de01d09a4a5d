/* One run of the user's command, here or on a cluster. */
#ifndef GPFIT_CLI_JOB_H
#define GPFIT_CLI_JOB_H

#include <sys/types.h>

#include "app/cli/frame/cli.h"

enum { MOST_JOBS = 1000, SIGNAL_STATUS = 128, NO_STATUS = -1 };

typedef struct {
    size_t number; /* what {trial} stands for */
    double *point;
    FILE *output;    /* a file and not a pipe, so the command never waits for a reader; may be NULL */
    int exit_status; /* as a shell gives it: SIGNAL_STATUS + N after signal N */
    pid_t process;
    uint64_t slurm_job;
    bool has_left_queue;
} job;

#endif
