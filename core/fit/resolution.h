/* The finest scales that the rows can tell apart. */
#ifndef GPFIT_CORE_RESOLUTION_H
#define GPFIT_CORE_RESOLUTION_H

#include "core/data/dataset.h"
#include "core/parameters/parameters.h"
#include "core/signal/rows.h"

/* The lower bound of a parameter at `values`: its own, except for a periodic lengthscale. It uses
 * scratch[rows]. */
double resolved_lower_bound(const parameter_set *set, size_t index, const dataset *data, const double *values,
                            double *scratch);

/* Monthly rows have 12 phases in a year, and the same 12, shuffled, in a fifth of one. A rough periodic leaf
 * fits them as well at either period, and only the longer is right between the rows. For such a shorter
 * period this gives the number of phases, and otherwise 0. */
size_t aliased_phases(const dataset *data, size_t input, input_spacing spacing, double period,
                      double lengthscale);

#endif
