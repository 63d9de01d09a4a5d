/* The log of trials, as one `optimize` holds it. Each function returns the exit status. */
#ifndef GPFIT_CLI_OPTIMIZE_LOG_H
#define GPFIT_CLI_OPTIMIZE_LOG_H

#include "app/cli/commands/optimize/result.h"

typedef struct {
    const cli *call;
    const gpfit_config *config;
    cli_list fixed;             /* NAME=VALUE */
    gpfit_optimizer *optimizer; /* knows the log as it was last read */
    char *path;
    gpfit_table_format format;
    int lock;
    job *jobs; /* [MOST_JOBS], the first `running` of them in use */
    size_t running;
    bool keeps_numbers; /* whether trial N must be row N, whichever trial ends first */
} trial_log;

/* Reads it, starts it if it is missing, and keeps other runs out. It needs closing even after a failure. */
int log_open(trial_log *log, const cli *call, const gpfit_config *config, cli_list fixed);
void log_close(trial_log *log);

/* The jobs are then no longer among the optimizer's trials. */
int log_read(trial_log *log);

/* Writes the result of one of the jobs, reads the log again, and gives the trial's *row, from 1, or 0 if
 * it was not written. A result that cannot be modelled becomes a failure, and a lost trial is forgotten. */
int log_record(trial_log *log, const job *trial, trial_result *result, size_t *row);

#endif
