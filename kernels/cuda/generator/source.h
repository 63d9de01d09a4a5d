/* The CUDA source of a program's kernels. This part needs no toolkit, and is always in the library. */
#ifndef GPFIT_KERNELS_CUDA_SOURCE_H
#define GPFIT_KERNELS_CUDA_SOURCE_H

#include "kernels/compiler/program.h"

/* One translation unit for NVRTC, to be freed by the caller; NULL without memory. It depends on the
 * program's shape alone: parameters are data, and no text of the user's enters it. */
char *cuda_source_generate(const program *compiled);

#endif
