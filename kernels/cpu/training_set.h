/* A dataset in the CPU's layout, and the per-row tables that a kernel needs of any rows. */
#ifndef GPFIT_KERNELS_CPU_TRAINING_SET_H
#define GPFIT_KERNELS_CPU_TRAINING_SET_H

#include "kernels/cpu/engine.h"

typedef struct {
    row_set rows; /* without tables, which belong to an evaluation */
    const input_unit *units;
    input_range *ranges; /* [input_count] */
} training_set;

/* Release it even if this fails. */
bool training_set_init(training_set *set, size_t input_count, const backend_dataset *dataset);
void training_set_release(training_set *set);

/* The stride of a row_set that can hold this many rows. */
size_t row_set_stride(size_t capacity);

/* From points[count][input_count]. */
void row_set_load(row_set *rows, const double *points, size_t count, size_t input_count);

/* Works out one of the kernel's pairs of tables. `ranges` are those of the training rows. */
void row_set_tabulate(const row_set *rows, size_t table, const bound_kernel *kernel,
                      const input_range *ranges, const cpu_routines *routines);

#endif
