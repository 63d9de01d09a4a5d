/* A back end that works on a GPU until that fails, and from then on on the CPU. It keeps a copy of each
 * batch's and posterior's rows, so the operation that failed is done again and its caller sees no failure. */
#ifndef GPFIT_KERNELS_CHOICE_FALLBACK_H
#define GPFIT_KERNELS_CHOICE_FALLBACK_H

#include "kernels/backend.h"

/* Owns both back ends, even if it fails. */
backend *fallback_open(backend *gpu, backend *cpu, const backend_options *options, failure *cause);

/* Adds to the CPU's detail why it is used, and with `options` gives their note too. */
void fallback_explain(backend *cpu, const failure *reason, const backend_options *options);

#endif
