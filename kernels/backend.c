#include "kernels/backend.h"

#include "kernels/choice/fallback.h"
#include "kernels/choice/multi_gpu.h"
#include "kernels/cpu/cpu_backend.h"

typedef struct {
    const cuda_module *module;
    gpu_figures figures[MOST_GPUS];
    int count;
} visible_gpus;

static bool find_gpus(visible_gpus *found, failure *cause) {
    found->module = cuda_module_load(cause);
    found->count = found->module ? found->module->list(found->figures, cause) : 0;
    return found->count > 0;
}

static backend *open_gpus(const visible_gpus *found, const backend_options *options, size_t rows,
                          failure *cause) {
    bool all = options->device == ALL_GPUS;
    cuda_request request = {all ? 0 : options->device, options->spin, rows, cpu_backend_open};
    return all && found->count > 1
               ? multi_gpu_open(found->module, request, found->figures, found->count, cause)
               : found->module->open(&request, cause);
}

/* Looking for a card loads CUDA's libraries, which takes longer than most jobs. No card is needed to
 * know that a job shorter than a GPU's start-up and latency cannot gain. */
bool backend_repays_gpu(job_size workload, int threads) {
    static const gpu_figures unbeatable = {
        .architecture = 90, .multiprocessors = 10000, .kilohertz = 2000000, .float64_ratio = 2};
    return cost_gpu_seconds(workload, &unbeatable, 1) < cost_cpu_seconds(workload, threads);
}

/* A card that is not there counts as worth trying, so that the attempt says what is wrong. */
static bool gpus_are_faster(const visible_gpus *found, int device, job_size workload, int threads,
                            failure *reason) {
    bool all = device == ALL_GPUS;
    if (!all && (device < 0 || device >= found->count))
        return true;
    double on_gpu = cost_gpu_seconds(workload, &found->figures[all ? 0 : device], all ? found->count : 1);
    double on_cpu = cost_cpu_seconds(workload, threads);
    return on_gpu < on_cpu ||
           failure_set(reason, FAILURE_DEVICE,
                       "the job is estimated at %.0f s on the GPU and %.0f s on the CPU", on_gpu, on_cpu);
}

/* Most machines have no GPU, so its absence is no news. One that is there and fails gets a note. */
static backend *choose(backend *cpu, const backend_options *options, job_size workload, failure *cause) {
    cpu->traits.provisional = !backend_repays_gpu(workload, cpu->traits.threads);
    if (cpu->traits.provisional)
        return cpu;
    visible_gpus found;
    failure reason;
    if (!find_gpus(&found, &reason) ||
        !gpus_are_faster(&found, options->device, workload, cpu->traits.threads, &reason)) {
        cpu->traits.provisional = found.count > 0;
        fallback_explain(cpu, &reason, NULL);
        return cpu;
    }
    backend *gpu = open_gpus(&found, options, workload.rows, &reason);
    if (gpu)
        return fallback_open(gpu, cpu, options, cause);
    fallback_explain(cpu, &reason, options);
    return cpu;
}

backend *backend_open(const backend_options *options, job_size workload, failure *cause) {
    if (options->choice == BACKEND_CUDA) {
        visible_gpus found;
        return find_gpus(&found, cause) ? open_gpus(&found, options, 0, cause) : NULL;
    }
    backend *cpu = cpu_backend_open(options->threads, cause);
    return cpu && options->choice == BACKEND_AUTO ? choose(cpu, options, workload, cause) : cpu;
}
