/* Suggestions that need no model. */
#ifndef GPFIT_OPTIMIZER_DESIGN_H
#define GPFIT_OPTIMIZER_DESIGN_H

#include <gsl/gsl_rng.h>

#include "core/optimizer/state.h"

/* The first untried of the points that the config names: its defaults, and then the earlier studies' winners.
 * Each is moved into the region, and a setting that it lacks takes its default or the middle. */
gpfit_status design_opening(double *point, bool *found, gpfit_optimizer *self, gpfit_error *error);

/* The next point[setting_count] of a space-filling design around the trials so far. *found is false
 * only if the space has no untried point left. */
gpfit_status design_next(double *point, bool *found, gpfit_optimizer *self, gsl_rng *random,
                         gpfit_error *error);

#endif
