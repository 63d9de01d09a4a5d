/* The one score that models of a table are compared by. */
#ifndef GPFIT_CORE_SCORE_H
#define GPFIT_CORE_SCORE_H

#include "core/model/model.h"

/* The log marginal likelihood of the target in its own units, less a price for each fitted parameter. Rows at
 * `bounds`, which may be unset, count by their probability: at the lower one, of a value no further from it
 * than `reach_of_zero`. */
gpfit_status score_model(double *score, gpfit_model *fitted, value_range bounds, double reach_of_zero,
                         gpfit_error *error);

/* A model's weight beside that of the best, which scores `lead` more. */
double score_weight(double lead, size_t rows, bool forecasts);

#endif
