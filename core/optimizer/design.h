/* Suggestions that need no model. */
#ifndef GPFIT_OPTIMIZER_DESIGN_H
#define GPFIT_OPTIMIZER_DESIGN_H

#include <gsl/gsl_rng.h>

#include "core/optimizer/state.h"

/* The next point[setting_count] of a space-filling design around the trials so far. *found is false
 * only if the space has no untried point left. */
gpfit_status design_next(double *point, bool *found, gpfit_optimizer *self, gsl_rng *random,
                         gpfit_error *error);

#endif
