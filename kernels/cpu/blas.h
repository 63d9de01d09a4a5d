/* OpenBLAS, called on one thread and on fixed blocks, since its own results vary with its threads. */
#ifndef GPFIT_KERNELS_CPU_BLAS_H
#define GPFIT_KERNELS_CPU_BLAS_H

#include "kernels/cpu/routines.h"

/* Whether OpenBLAS can be held to the calling thread without touching the host program's settings. */
bool blas_is_usable(void);

/* Its version and kernels, with a warning if those are older than the processor. */
void blas_describe(char *text, size_t size);

/* Does the product with dgemm, if it is dense and large enough to repay changing its layout. */
bool blas_subtract_product(const panel_product *product);

#endif
