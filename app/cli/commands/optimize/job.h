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
    bool is_lost;          /* with its node, which says nothing of its settings */
    double began, seconds; /* when it started on this machine; and for how long it has run */

    /* With a fidelity: what it has reported, as of its output's first `bytes_read`. */
    size_t id; /* among the optimizer's trials, while that knows it as running; else 0 */
    off_t bytes_read;
    double *curve; /* as in gpfit_trial */
    size_t curve_count;
    double step;
    char *last_report;
    bool is_stopped; /* by gpfit, on that report */
} job;

#endif
