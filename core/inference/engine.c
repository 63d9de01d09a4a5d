#include <string.h>

#include "core/base/error.h"
#include "core/base/options.h"
#include "core/inference/gp.h"
#include "kernels/backend.h"
#include "kernels/choice/cost.h"
#include "kernels/cuda/generator/source.h"
#include "kernels/machine.h"

gpfit_status gp_engine_open(gp_engine **opened, const gpfit_options *options, job_size workload,
                            gpfit_error *error) {
    gpfit_options given = options_read(options);
    backend_options wanted = {.choice = given.backend == GPFIT_BACKEND_CPU    ? BACKEND_CPU
                                        : given.backend == GPFIT_BACKEND_CUDA ? BACKEND_CUDA
                                                                              : BACKEND_AUTO,
                              .threads = given.threads,
                              .device = given.device == GPFIT_ALL_DEVICES ? ALL_GPUS : given.device,
                              .spin = given.gpu_wait == GPFIT_GPU_WAIT_SPIN,
                              .note = given.backend_note ? given.backend_note : given.note,
                              .context = given.backend_note ? given.backend_note_context : given.context};
    failure cause;
    *opened = backend_open(&wanted, workload, &cause);
    return *opened ? GPFIT_OK : fail_from_kernels(error, &cause);
}

void gp_engine_close(gp_engine *engine) {
    backend_close(engine);
}

const backend_traits *gp_engine_traits(const gp_engine *engine) {
    return &engine->traits;
}

gp_engine *gp_engine_upgrade(const gp_engine *engine, const gpfit_options *options, job_size workload) {
    gp_engine *chosen = NULL;
    if (engine->traits.provisional && backend_repays_gpu(workload, engine->traits.threads))
        gp_engine_open(&chosen, options, workload, NULL);
    if (chosen && !chosen->traits.provisional)
        return chosen;
    backend_close(chosen);
    return NULL;
}

bool gp_fits_in_memory(size_t rows) {
    failure cause;
    return machine_check_memory((double)rows * (double)rows * sizeof(double), "", &cause);
}

double gp_engine_seconds(const gp_engine *engine, job_size workload) {
    return engine->traits.gpus ? 0 : cost_cpu_seconds(workload, engine->traits.threads);
}

char *gp_cuda_source(const program *compiled) {
    cuda_source source;
    char *text = cuda_source_build(&source, compiled) ? strdup(source.text) : NULL;
    cuda_source_clear(&source);
    return text;
}
