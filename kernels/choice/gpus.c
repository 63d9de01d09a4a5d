#include "kernels/choice/gpus.h"

#include "kernels/choice/multi_gpu.h"
#include "kernels/cpu/cpu_backend.h"

bool gpus_find(visible_gpus *found, failure *cause) {
    found->module = cuda_module_load(cause);
    found->count = found->module ? found->module->list(found->figures, cause) : 0;
    return found->count > 0;
}

backend *gpus_open(const visible_gpus *found, const backend_options *options, size_t rows, int threads,
                   failure *cause) {
    bool all = options->device == ALL_GPUS;
    cuda_request request = {all ? 0 : options->device, options->spin, rows, cpu_backend_open};
    backend *opened = all && found->count > 1
                          ? multi_gpu_open(found->module, request, found->figures, found->count, cause)
                          : found->module->open(&request, cause);
    if (opened)
        opened->traits.threads = threads;
    return opened;
}
