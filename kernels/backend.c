#include "kernels/backend.h"

#include <stdio.h>
#include <string.h>

#include "kernels/cpu/cpu_backend.h"
#include "kernels/cuda/entry.h"

/* Round figures for choosing a back end. Those of the GPU are estimates, and lean towards the CPU. */
static const double CORE_PAIR_OPERATIONS = 1.5e10, CORE_DENSE_FLOPS = 3e10; /* a second */
static const double GPU_START_SECONDS = 3, GPU_EVALUATION_SECONDS = 1e-3, GPU_SPEED_IN_CORES = 100;
static const double PLAIN_LEAF_OPERATIONS = 100;

bool backend_repays_gpu(backend_workload workload, int threads) {
    double rows = (double)workload.rows;
    double operations = workload.compiled ? program_operations(workload.compiled) : PLAIN_LEAF_OPERATIONS;
    double core_seconds =
        rows * rows / 2 * operations / CORE_PAIR_OPERATIONS + rows * rows * rows / CORE_DENSE_FLOPS;
    double saving = core_seconds / threads - core_seconds / GPU_SPEED_IN_CORES - GPU_EVALUATION_SECONDS;
    return workload.evaluations * saving > GPU_START_SECONDS;
}

backend *backend_open(const backend_options *options, backend_workload workload, failure *cause) {
    if (options->choice == BACKEND_CUDA)
        return cuda_backend_open(options, 0, cause);
    backend *cpu = cpu_backend_open(options->threads, cause);
    if (!cpu || options->choice == BACKEND_CPU || !backend_repays_gpu(workload, cpu->threads))
        return cpu;
    failure refusal;
    backend *gpu = cuda_backend_open(options, workload.rows, &refusal);
    if (gpu) {
        backend_close(cpu);
        return gpu;
    }
    size_t used = strlen(cpu->detail);
    int room = (int)(sizeof cpu->detail - used);
    snprintf(cpu->detail + used, room, "%s%.*s", used ? "; " : "", room, refusal.message);
    return cpu;
}

void backend_close(backend *opened) {
    if (opened)
        opened->operations->close(opened);
}
