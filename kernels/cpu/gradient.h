/* The gradient of the log likelihood: the sum over pairs of W dK/dparameter, with
 * W = (alpha alpha' - inverse(K)) / 2. Each block of W is used while it is in cache, and never stored. */
#ifndef GPFIT_KERNELS_CPU_GRADIENT_H
#define GPFIT_KERNELS_CPU_GRADIENT_H

#include "kernels/cpu/linear_system.h"

typedef struct gradient_workspace gradient_workspace;

/* For a system of up to `capacity` rows; NULL without memory. */
gradient_workspace *gradient_workspace_create(const linear_system *system, size_t capacity);
void gradient_workspace_free(gradient_workspace *workspace);

/* Fills in the evaluation's gradients from a solved and inverted system. False if one is not finite. */
bool gradient_compute(backend_evaluation *evaluation, gradient_workspace *workspace,
                      const linear_system *system, phase_times *phases);

#endif
