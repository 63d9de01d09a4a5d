/* The seam between the library and the CUDA module, which it loads on demand: linking CUDA's
 * libraries would slow every start, and linking the driver would prevent one without it. */
#ifndef GPFIT_KERNELS_CUDA_ENTRY_H
#define GPFIT_KERNELS_CUDA_ENTRY_H

#include "kernels/choice/cost.h"

typedef struct {
    int device;
    bool spin;
    size_t rows; /* refuse a card that cannot hold a model of this many; 0 takes any */
    backend *(*open_reference)(int threads, failure *cause); /* what new kernels are compared with */
} cuda_request;

typedef struct {
    const char *version; /* which must be the library's; this field stays first */
    /* The visible cards, without opening any. Returns how many, or 0 with the reason. */
    int (*list)(gpu_figures figures[MOST_GPUS], failure *cause);
    backend *(*open)(const cuda_request *request, failure *cause);
} cuda_module;

/* The module's only export. */
__attribute__((visibility("default"))) extern const cuda_module gpfit_cuda_module;

/* In the library: loads the module that lies beside it, for good. */
const cuda_module *cuda_module_load(failure *cause);

#endif
