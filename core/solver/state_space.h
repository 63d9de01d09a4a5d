/* The state-space solver's parts, for the files of this folder alone. */
#ifndef GPFIT_CORE_STATE_SPACE_H
#define GPFIT_CORE_STATE_SPACE_H

#include "core/solver/kalman.h"
#include "core/solver/stand_in.h"

/* The states that `periodic` needs depend on its lengthscale. So each set of values takes the filter or the
 * hardware, whichever is faster. This makes the filter's form, and is false with FAILURE_REQUEST for the
 * hardware. */
bool state_space_take_form(kalman *filter, const solver_engine *owner, const program *compiled,
                           const backend_dataset *data, const double *values, failure *cause);

backend_posterior *series_posterior_create(backend *engine, const program *compiled,
                                           const backend_dataset *data, const backend_model *model,
                                           failure *cause);
bool series_posterior_extend(backend_posterior *posterior, const backend_dataset *data,
                             const backend_model *model, failure *cause);
bool series_posterior_predict(backend_posterior *posterior, const posterior_query *query, failure *cause);
bool series_posterior_weights(backend_posterior *posterior, double *alpha, double *inverse_diagonal,
                              failure *cause);
bool series_posterior_inverse_block(backend_posterior *posterior, const size_t *rows, size_t count,
                                    double *block, failure *cause);
void series_posterior_free(backend_posterior *posterior);

/* After both passes. The query has no `solved` and no `weights`. Both are false without memory. */
bool series_predict(kalman *filter, const program *compiled, const posterior_query *query);
bool series_inverse_block(kalman *filter, const size_t *rows, size_t count, double *block);

#endif
