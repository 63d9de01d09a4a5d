/* The CPU back end. Its results do not depend on the number of threads, or on a model's batch. */
#ifndef GPFIT_KERNELS_CPU_BACKEND_H
#define GPFIT_KERNELS_CPU_BACKEND_H

#include "kernels/cpu/routines.h"

/* Takes the best instruction set that the processor has, or the one that GPFIT_ISA names.
 * Opening is cheap: threads start when a job first needs them. */
backend *cpu_backend_open(int threads, failure *cause);

backend *cpu_backend_open_with(const cpu_routines *routines, int threads, failure *cause);

#endif
