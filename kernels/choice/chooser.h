/* The back end of BACKEND_AUTO. Each batch and posterior starts on the CPU, unless its first work repays a
 * GPU, and moves there when the ledger says so. If the GPU fails, the operation is done again on the CPU,
 * where all then stays, and its caller sees no failure. */
#ifndef GPFIT_KERNELS_CHOICE_CHOOSER_H
#define GPFIT_KERNELS_CHOICE_CHOOSER_H

#include "kernels/backend.h"

/* Owns the CPU, even if it fails. If the promised work repays a GPU, that is opened at once. */
backend *chooser_open(backend *cpu, const backend_options *options, job_size promised, failure *cause);

/* Hands an open GPU to a chooser that has none. All the work of this program goes there. */
void chooser_adopt(backend *base, backend *gpu, const program *promised);

#endif
