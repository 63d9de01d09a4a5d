/* One back end over several cards. Each holds every batch's rows and takes a share of its evaluations,
 * in proportion to its speed. A posterior lives on the fastest card. */
#ifndef GPFIT_KERNELS_CHOICE_MULTI_GPU_H
#define GPFIT_KERNELS_CHOICE_MULTI_GPU_H

#include "kernels/cuda/entry.h"

/* Opens cards 0 to count - 1, at least one, each with the rest of `request`. */
backend *multi_gpu_open(const cuda_module *module, cuda_request request, const gpu_figures *figures,
                        int count, failure *cause);

#endif
