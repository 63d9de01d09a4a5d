/* A trial on this machine. Whatever its command starts is stopped with it, even if gpfit is killed. */
#ifndef GPFIT_CLI_PROCESS_H
#define GPFIT_CLI_PROCESS_H

#include "app/cli/commands/optimize/job.h"

/* `arguments` ends with NULL. The descriptor `lock` is not passed on. Returns the exit status. */
int process_start(job *trial, char **arguments, int lock);

/* This does not wait. Once it is true, the job has its exit status. */
bool process_has_ended(job *trial);

/* Asks the command and all that it started to end, and does not wait. */
void process_stop(const job *trial);

/* Ends those of the jobs that are running, and waits for them. */
void process_cancel(job *jobs, size_t count);

#endif
