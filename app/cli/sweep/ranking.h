/* Printing the best runs of a sweep that has just been collected. */
#ifndef GPFIT_CLI_SWEEP_RANKING_H
#define GPFIT_CLI_SWEEP_RANKING_H

#include "app/cli/frame/cli.h"

typedef struct {
    const char *folder;
    gpfit_sweep_counts counts;
    uint64_t job; /* Slurm's, or 0 */
} sweep_outcome;

json_t *sweep_counts_json(const gpfit_sweep_counts *counts);

/* Both print the first `top` runs of each group, and as many of those that failed. They return the
 * exit status. */
int sweep_print_table(const sweep_outcome *outcome, size_t top);
int sweep_print_json(const sweep_outcome *outcome, size_t top);

#endif
