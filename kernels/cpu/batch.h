/* The CPU's batch operations; see kernels/backend.h. */
#ifndef GPFIT_KERNELS_CPU_BATCH_H
#define GPFIT_KERNELS_CPU_BATCH_H

#include "kernels/backend.h"

backend_batch *cpu_batch_create(backend *self, const program *compiled, const backend_dataset *datasets,
                                size_t dataset_count, failure *cause);
bool cpu_batch_evaluate(backend_batch *handle, backend_evaluation *evaluations, size_t count,
                        phase_times *phases, failure *cause);
void cpu_batch_free(backend_batch *handle);

#endif
