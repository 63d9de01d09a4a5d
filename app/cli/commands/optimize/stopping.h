/* When to start no more trials. */
#ifndef GPFIT_CLI_OPTIMIZE_STOPPING_H
#define GPFIT_CLI_OPTIMIZE_STOPPING_H

#include "app/cli/commands/optimize/job.h"

typedef struct {
    size_t trials, patience;       /* 0 for no such rule */
    double until, seconds, budget; /* NaN for none */
} stopping_rules;

/* Neither running nor forgotten. */
size_t stopping_finished_count(const gpfit_optimizer *optimizer);

/* The name of the option whose rule holds, counting jobs[running] towards --trials and --budget; or NULL. */
const char *stopping_rule_met(const stopping_rules *rules, const gpfit_optimizer *optimizer, const job *jobs,
                              size_t running, double seconds);

#endif
