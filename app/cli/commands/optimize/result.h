/* What a trial's command gave. */
#ifndef GPFIT_CLI_OPTIMIZE_RESULT_H
#define GPFIT_CLI_OPTIMIZE_RESULT_H

#include "app/cli/commands/optimize/job.h"

typedef struct {
    double *values; /* [result_count]; NaN where there is none */
    json_t *object; /* the whole of a JSON result, or NULL */
    char *failure;  /* why the trial failed, or NULL */
    bool is_answer; /* the command worked, even if its answer was that the trial has no result */
} trial_result;

/* The target, and then each constraint. */
size_t result_count(const gpfit_optimizer *optimizer);
const char *result_name(const gpfit_optimizer *optimizer, size_t index);

/* Of a job that has ended. */
trial_result result_read(const job *trial, const gpfit_optimizer *optimizer);
void result_release(trial_result *result);

/* The last line that is not blank, for the caller to free. `file` may be NULL. */
char *result_last_line(FILE *file);

#endif
