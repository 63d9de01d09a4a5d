/* The CPU's posterior operations; see kernels/backend.h. */
#ifndef GPFIT_KERNELS_CPU_POSTERIOR_H
#define GPFIT_KERNELS_CPU_POSTERIOR_H

#include "kernels/cpu/predict.h"

backend_posterior *cpu_posterior_create(backend *self, const program *compiled,
                                        const backend_dataset *dataset, const backend_model *model,
                                        failure *cause);
bool cpu_posterior_extend(backend_posterior *handle, const backend_dataset *dataset,
                          const backend_model *model, failure *cause);
bool cpu_posterior_predict(backend_posterior *handle, const posterior_query *query, failure *cause);
bool cpu_posterior_weights(backend_posterior *handle, double *alpha, double *inverse_diagonal,
                           failure *cause);
bool cpu_posterior_solve(backend_posterior *handle, double *vectors, size_t count, failure *cause);
bool cpu_posterior_inverse_block(backend_posterior *handle, const size_t *rows, size_t count, double *block,
                                 failure *cause);
void cpu_posterior_free(backend_posterior *handle);

#endif
