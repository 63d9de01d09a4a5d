/* Weighted sums of a kernel over the training rows, at points that each differ from a common one in a few
 * inputs. Swapping every input in turn costs a few predictions, not one for each. */
#ifndef GPFIT_KERNELS_CPU_SWAPS_H
#define GPFIT_KERNELS_CPU_SWAPS_H

#include "kernels/backend.h"

typedef struct swap_predictor swap_predictor;

/* The program must outlive it; values[parameter_count], weights[rows] and the rest need not. */
swap_predictor *swap_predictor_create(const program *compiled, const double *values,
                                      const backend_dataset *rows, const double *weights,
                                      const input_swaps *swaps, int threads, failure *cause);
void swap_predictor_free(swap_predictor *self);

/* sums[count][swaps] from samples[count][point_count][input_count]. */
void swap_predictor_run(swap_predictor *self, double *sums, const double *samples, size_t count);

#endif
