#include "kernels/cuda/module/slots.h"

#include <math.h>
#include <string.h>

#include "kernels/cuda/device/launch.h"

bool cuda_read_gradient(backend_evaluation *evaluation, cuda_slot_reader reader, const double *totals,
                        double *scratch) {
    for (size_t slot = 0; slot < reader.slots->count; slot++) {
        if (!isfinite(totals[slot]))
            return false;
        if (reader.slots->targets[slot] >= 0)
            scratch[reader.slots->targets[slot]] = totals[slot];
    }
    evaluation->w_trace = totals[SLOT_W_TRACE];
    evaluation->alpha_sum = totals[SLOT_ALPHA_SUM];
    program_pull_back(evaluation->gradient, reader.compiled, evaluation->model.values, reader.units, scratch);
    return true;
}

/* A constant, or after those a row parameter; negative for a slot that has neither. */
static long target_of(cuda_slot_reader reader, size_t slot) {
    size_t slots = reader.slots->count;
    return slot < slots ? reader.slots->targets[slot]
                        : (long)(reader.compiled->constant_count + slot - slots);
}

size_t cuda_information_scratch(const program *compiled, size_t row_parameters) {
    size_t count = compiled->constant_count + row_parameters;
    return count * (count + compiled->parameter_count);
}

void cuda_read_information(backend_evaluation *evaluation, cuda_slot_reader reader, const double *products,
                           double *scratch) {
    size_t extra = evaluation->row_parameters, count = reader.compiled->constant_count + extra,
           width = reader.slots->count + extra;
    memset(scratch, 0, count * count * sizeof *scratch);
    for (size_t i = 0; i < width; i++)
        for (size_t j = 0; j < width && target_of(reader, i) >= 0; j++)
            if (target_of(reader, j) >= 0)
                scratch[target_of(reader, i) * count + target_of(reader, j)] =
                    (products[i * width + j] + products[j * width + i]) / 2;
    evaluation->has_information =
        program_pull_back_matrix(evaluation->information, reader.compiled, evaluation->model.values,
                                 reader.units, scratch, extra, scratch + count * count);
}
