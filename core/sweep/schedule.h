/* Getting a plan's missing runs done. */
#ifndef GPFIT_CORE_SWEEP_SCHEDULE_H
#define GPFIT_CORE_SWEEP_SCHEDULE_H

#include "core/sweep/record.h"

typedef struct {
    size_t large_rows; /* on a CPU, a run of more rows takes all the threads, and a smaller one takes one */
    bool in_step;      /* batch the runs even on a CPU, as on a GPU */
} sweep_tuning;

/* gpfit_sweep_run, with its choices laid open for tests. Results do not depend on them. */
gpfit_status sweep_run_tuned(gpfit_sweep *sweep, const char *path, const gpfit_sweep_options *which,
                             const gpfit_options *options, sweep_tuning tuning, gpfit_sweep_counts *counts,
                             gpfit_error *error);

#endif
