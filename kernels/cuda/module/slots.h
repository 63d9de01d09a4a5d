/* From the sums that the backward pass leaves in its slots to an evaluation's results, on the host. */
#ifndef GPFIT_KERNELS_CUDA_SLOTS_H
#define GPFIT_KERNELS_CUDA_SLOTS_H

#include "kernels/backend.h"
#include "kernels/cuda/generator/source.h"

typedef struct {
    const cuda_slots *slots;
    const program *compiled;
    const input_unit *units;
} cuda_slot_reader;

/* Returns whether the totals are finite. scratch[constant_count] is 0 for the fixed ones, and stays so. */
bool cuda_read_gradient(backend_evaluation *evaluation, cuda_slot_reader reader, const double *totals,
                        double *scratch);

/* products[slots + row_parameters]^2 is V' K^-1 V. */
size_t cuda_information_scratch(const program *compiled, size_t row_parameters);
void cuda_read_information(backend_evaluation *evaluation, cuda_slot_reader reader, const double *products,
                           double *scratch);

#endif
