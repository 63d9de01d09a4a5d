/* What a trial's command gave. */
#ifndef GPFIT_CLI_OPTIMIZE_RESULT_H
#define GPFIT_CLI_OPTIMIZE_RESULT_H

#include "app/cli/commands/optimize/job.h"

typedef struct {
    double *values; /* [result_count]; NaN where there is none */
    json_t *object; /* the whole of a JSON result, or NULL */
    char *failure;  /* why the trial failed, or NULL */
    bool is_answer; /* the command worked, even if its answer was that the trial has no result */
    double cost;    /* NaN if it is unknown */
    double step;    /* with a fidelity, the one that it reached */
    double *curve;  /* as in gpfit_trial */
    size_t curve_count;
} trial_result;

/* The goals, and then the constraints. Those that are no measurement of their own have no name. */
size_t result_count(const gpfit_optimizer *optimizer);
const char *result_name(const gpfit_optimizer *optimizer, size_t index);

/* The names in order, each with its one of values[result_count] unless that is NULL. For the caller to free.
 */
char *result_names(const gpfit_optimizer *optimizer, const double *values);

/* Whether a line gives the fidelity's step and the goal's value, which is NaN if it says there is none. */
bool result_parse_report(double *step, double *value, const char *line, const gpfit_optimizer *optimizer);

/* Of a job that is running: what it has last reported, or else the seconds if they are the cost, or else 0.
 */
double result_cost_so_far(const job *trial, const gpfit_optimizer *optimizer);

/* Of a job that has ended. */
trial_result result_read(const job *trial, const gpfit_optimizer *optimizer);
void result_release(trial_result *result);

/* The last line that is not blank, for the caller to free. `file` may be NULL. */
char *result_last_line(FILE *file);

#endif
