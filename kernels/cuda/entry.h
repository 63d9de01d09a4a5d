/* The seam between the library and the CUDA module, which it loads on demand: linking CUDA's
 * libraries would slow every start, and linking the driver would prevent one without it. */
#ifndef GPFIT_KERNELS_CUDA_ENTRY_H
#define GPFIT_KERNELS_CUDA_ENTRY_H

#include "kernels/backend.h"

typedef struct {
    const char *version; /* the library's, which must be the module's; this field stays first */
    int device;
    bool spin;
    size_t rows; /* refuse a card that cannot hold a model of this many; 0 takes any */
    backend *(*open_reference)(int threads, failure *cause); /* what new kernels are compared with */
} cuda_request;

/* The module's only export. */
__attribute__((visibility("default"))) backend *gpfit_cuda_open(const cuda_request *request, failure *cause);

/* In the library: loads the module that lies beside it, and opens a card. */
backend *cuda_backend_open(const backend_options *options, size_t rows, failure *cause);

#endif
