/* Factors and inverts, in place, a stack of symmetric matrices of one order. */
#ifndef GPFIT_KERNELS_CUDA_INVERSE_H
#define GPFIT_KERNELS_CUDA_INVERSE_H

#include "kernels/cuda/module/dense.h"

typedef struct {
    const cuda_kernels *kernels;
    long count, order, leading;
    double *matrices; /* [count][order][leading] */
    double *scratch;  /* cuda_stack_scratch doubles */
    int *info;        /* [count] */
    /* On the device, for the batched calls: the address of each matrix, and of the same place in scratch. */
    double **matrix_addresses, **scratch_addresses;
    const cuda_workspace *workspaces; /* one for each branch */
} cuda_stack;

/* The streams that the stack's matrices are dealt out to. Factoring one large matrix is a chain of
 * panels, which leaves much of the card idle, and there is no batched call for that size. */
long cuda_stack_branches(const cuda_device *device, long order, long count);

/* Small matrices need as much again. Large ones share a panel for each branch, so that they can fill the
 * card. */
size_t cuda_stack_scratch(const cuda_device *device, long order, long count);

/* Writes, on the host, what the stack's two lists of addresses must hold. */
void cuda_stack_list_addresses(const cuda_stack *stack, double **matrices, double **scratch);

bool cuda_stack_factor(const cuda_stack *stack);
/* From each factor L to the lower triangle of (L L')^-1. */
bool cuda_stack_invert(const cuda_stack *stack);

#endif
