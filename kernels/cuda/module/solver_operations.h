/* The operations of kernels/rank.h and kernels/groups.h, each inside the card's context. */
#ifndef GPFIT_KERNELS_CUDA_SOLVER_OPERATIONS_H
#define GPFIT_KERNELS_CUDA_SOLVER_OPERATIONS_H

#include "kernels/groups.h"
#include "kernels/rank.h"

extern const rank_operations cuda_rank_operations;
extern const group_operations cuda_group_operations;

#endif
