/* The posterior of a table whose replicates are merged, for the files of this folder alone. */
#ifndef GPFIT_CORE_REPLICATES_H
#define GPFIT_CORE_REPLICATES_H

#include "core/solver/engine.h"
#include "core/solver/replicate_groups.h"

backend *replicates_open(merging_engine *engine, backend *inner);

backend_posterior *merged_posterior_create(backend *engine, const program *compiled,
                                           const backend_dataset *data, const backend_model *model,
                                           failure *cause);
bool merged_posterior_extend(backend_posterior *posterior, const backend_dataset *data,
                             const backend_model *model, failure *cause);
bool merged_posterior_predict(backend_posterior *posterior, const posterior_query *query, failure *cause);
bool merged_posterior_weights(backend_posterior *posterior, double *alpha, double *inverse_diagonal,
                              failure *cause);
bool merged_posterior_inverse_block(backend_posterior *posterior, const size_t *rows, size_t count,
                                    double *block, failure *cause);
void merged_posterior_free(backend_posterior *posterior);

/* By the inner solver's own operation, which can leave out only whole groups. */
bool merged_posterior_predict_without(const solver *inner, backend_posterior *posterior, const size_t *rows,
                                      size_t count, const posterior_query *query, failure *cause);

backend_posterior *merged_posterior_inner(backend_posterior *posterior); /* that of the groups */

#endif
