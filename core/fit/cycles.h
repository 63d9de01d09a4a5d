#ifndef GPFIT_CORE_FIT_CYCLES_H
#define GPFIT_CORE_FIT_CYCLES_H

#include "core/inference/gp.h"

/* Whether the kernel, at these values, still has the cycle of that period several periods on. */
gpfit_status cycle_persists(bool *persists, size_t period, gp_engine *engine, const program *compiled,
                            const dataset *data, gp_values at, gpfit_error *error);

#endif
