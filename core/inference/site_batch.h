/* The likelihoods of a family that needs sites. For the files of this folder alone.
 *
 * A solver's likelihood is a signed sum of exact ones, of sets of rows: log p(own | given) = log p(own,
 * given)
 * - log p(given). So is any family's. Each of those terms has sites of its own, at which its value is
 * stationary, so the gradient of the sum is exact. */
#ifndef GPFIT_CORE_GP_SITE_BATCH_H
#define GPFIT_CORE_GP_SITE_BATCH_H

#include "core/inference/gp.h"

typedef struct site_batch site_batch;

/* The values of the first evaluation say which rows are near. */
gpfit_status site_batch_create(site_batch **batch, gp_engine *engine, const program *compiled,
                               const dataset *datasets, size_t count, const gp_values *first,
                               gpfit_error *error);
gpfit_status site_batch_evaluate(site_batch *self, gp_evaluation *evaluations, size_t count,
                                 phase_times *phases, gpfit_error *error);
void site_batch_free(site_batch *self);

#endif
