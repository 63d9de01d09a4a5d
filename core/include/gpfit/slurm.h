/* Single Slurm jobs, such as an optimizer's trials, shaped by a config's `slurm` section. Include gpfit.h.
 * Each call runs Slurm's commands, except the first. */
#ifndef GPFIT_SLURM_H
#define GPFIT_SLURM_H

#include "base.h"
#include "config.h"

/* Checks the section, and gives its `max_running`, or 0. Keeping to that is up to the caller. */
GPFIT_API gpfit_status gpfit_slurm_check(const gpfit_config *config, size_t *max_running, gpfit_error *error);

/* `words` are a batch script's path and its arguments, and end with NULL. The job runs in the working
 * directory, and logs to JOB.log in `folder`. sbatch's warnings become notes. */
GPFIT_API gpfit_status gpfit_slurm_submit(const gpfit_config *config, const char *const *words,
                                          const char *folder, const gpfit_options *options, uint64_t *job,
                                          gpfit_error *error);

/* queued[count]: whether each of this user's jobs[count], or any task of it, is pending or running. */
GPFIT_API gpfit_status gpfit_slurm_queued(const uint64_t *jobs, size_t count, bool *queued,
                                          gpfit_error *error);

/* Whether a job that has left the queue ended through no fault of its own: its node failed, or it was
 * preempted. This asks sacct, and on a cluster that keeps no accounts scontrol, which remembers a job for
 * some minutes. */
GPFIT_API gpfit_status gpfit_slurm_was_lost(uint64_t job, bool *was_lost, gpfit_error *error);

GPFIT_API gpfit_status gpfit_slurm_cancel(uint64_t job, gpfit_error *error);

#endif
