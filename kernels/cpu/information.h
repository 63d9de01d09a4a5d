/* The matrix V' K^-1 V of backend_evaluation. Its cost grows as n^2: one backward pass over the whole square,
 * in which each row keeps its own sums, and one triangular solve. */
#ifndef GPFIT_KERNELS_CPU_INFORMATION_H
#define GPFIT_KERNELS_CPU_INFORMATION_H

#include "kernels/cpu/linear_system.h"

typedef struct information_workspace information_workspace;

/* For a system of up to `capacity` rows; NULL without memory. */
information_workspace *information_workspace_create(const linear_system *system, size_t capacity,
                                                    size_t row_parameters);
void information_workspace_free(information_workspace *workspace);

/* From a solved and inverted system. False if it is not finite. */
bool information_compute(const backend_evaluation *evaluation, information_workspace *workspace,
                         const linear_system *system);

#endif
