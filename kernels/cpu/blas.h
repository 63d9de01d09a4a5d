/* OpenBLAS, called on one thread and on fixed blocks, since its own results vary with its threads. */
#ifndef GPFIT_KERNELS_CPU_BLAS_H
#define GPFIT_KERNELS_CPU_BLAS_H

#include "kernels/cpu/routines.h"

/* Does the product with dgemm, if it is dense and large enough to repay changing its layout. */
bool blas_subtract_product(const panel_product *product);

#endif
