/* What this process may use of the machine, its container's and scheduler's limits included. */
#ifndef GPFIT_KERNELS_MACHINE_H
#define GPFIT_KERNELS_MACHINE_H

#include "kernels/failure.h"

int machine_cores(void);

/* From 1 to `wanted`: as many threads as leave half of a limited address space to the work. */
int machine_affordable_threads(int wanted);

/* False, with what `purpose` needs and what there is, if `bytes` is more than the process may have. */
bool machine_check_memory(double bytes, const char *purpose, failure *cause);

/* A monotonic clock. */
double machine_seconds(void);

#endif
