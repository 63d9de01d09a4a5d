#include "kernels/backend.h"

#include "kernels/cpu/cpu_backend.h"

backend *backend_open(const backend_options *options, backend_workload workload, failure *cause) {
    (void)workload;
    if (options->choice == BACKEND_CUDA) {
        failure_describe(cause, FAILURE_DEVICE, "this build has no CUDA back end");
        return NULL;
    }
    return cpu_backend_open(options->threads, cause);
}

void backend_close(backend *opened) {
    if (opened)
        opened->operations->close(opened);
}
