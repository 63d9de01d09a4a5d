#ifndef GPFIT_CORE_UNCERTAINTY_CONVERGENCE_H
#define GPFIT_CORE_UNCERTAINTY_CONVERGENCE_H

#include "core/uncertainty/uncertainty.h"

/* Of draws[count][stride], where draw i is from chain i % DRAW_CHAINS. False without memory. */
bool summarize_draws(parameter_error *summary, const double *draws, size_t count, size_t stride);

#endif
