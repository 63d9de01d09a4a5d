/* Results that a trial prints on its way, such as {"epoch": 6, "loss": 0.41}. */
#ifndef GPFIT_CLI_OPTIMIZE_REPORTS_H
#define GPFIT_CLI_OPTIMIZE_REPORTS_H

#include "app/cli/commands/optimize/job.h"

/* Makes jobs[count] pending trials with their curves, unless they have an id. Returns the exit status. */
int reports_tell_running(gpfit_optimizer *optimizer, job *jobs, size_t count);

/* Reports the new lines of the job's output, up to one on which it is to be stopped. The last line counts
 * without its line break once the job `has_ended`. */
void reports_read(gpfit_optimizer *optimizer, job *trial, bool has_ended);

/* For a job that starts again, or is released. */
void reports_forget(job *trial);

#endif
