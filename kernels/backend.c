#include "kernels/backend.h"

#include "kernels/choice/chooser.h"
#include "kernels/choice/gpus.h"
#include "kernels/cpu/cpu_backend.h"

bool backend_repays_gpu(job_size workload, int threads) {
    return cost_gpu_seconds(workload, &UNBEATABLE_GPU, 1) < cost_cpu_seconds(workload, threads);
}

backend *backend_open(const backend_options *options, job_size workload, failure *cause) {
    backend *cpu = cpu_backend_open(options->threads, cause);
    if (!cpu || options->choice == BACKEND_CPU)
        return cpu;
    if (options->choice == BACKEND_AUTO)
        return chooser_open(cpu, options, workload, cause);
    int threads = cpu->traits.threads;
    backend_close(cpu);
    visible_gpus found;
    return gpus_find(&found, cause) ? gpus_open(&found, options, 0, threads, cause) : NULL;
}
