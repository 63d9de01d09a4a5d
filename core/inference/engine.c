#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/options.h"
#include "core/inference/posterior.h"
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

/* The rows that reach a function. */
static dataset function_size(const dataset *data, size_t function) {
    dataset part = *data;
    for (size_t row = 0; function > 0 && row < data->rows; row++)
        part.rows -= !dataset_row_reaches(data, row, function);
    return part;
}

/* A posterior holds the factors of all the functions at once. */
bool gp_check_memory(const dataset *data, failure *cause) {
    double bytes = 0;
    for (size_t function = 0; function < dataset_function_count(data); function++) {
        dataset part = function_size(data, function);
        bytes += solver_of(&data->inference)->bytes(&part);
    }
    char purpose[64];
    snprintf(purpose, sizeof purpose, "a model of %zu rows", data->rows);
    return machine_check_memory(bytes, purpose, cause);
}

double gp_regressions(const dataset *data, const parameter_set *set) {
    static const double SWEEPS_OF_AN_EVALUATION = 3;
    double sum = 0;
    for (size_t function = 0; function < parameters_function_count(set); function++)
        sum += pow((double)function_size(data, function).rows / fmax((double)data->rows, 1), 3);
    return set->observation.likelihood->sites ? SWEEPS_OF_AN_EVALUATION * sum : 1;
}

job_size gp_job_of_fits(const program *compiled, const dataset *data, const parameter_set *set, double fits) {
    job_size job = solver_job_of_fit(compiled, data->rows, &data->inference);
    job.evaluations *= fits * gp_regressions(data, set);
    return job;
}

/* The model's own engine will say what is wrong with a card. */
static bool gets_gpu(const gpfit_options *options, job_size fit) {
    gpfit_options silent = options_read(options);
    silent.note = silent.backend_note = NULL;

    gp_engine *engine = NULL;
    bool has_gpu = !gp_engine_open(&engine, &silent, fit, NULL) && engine->traits.gpus > 0;
    gp_engine_close(engine);
    return has_gpu;
}

solver_plan gp_choose_solver(const inference_settings *wanted, uint64_t seed, const program *compiled,
                             const dataset *data, const parameter_set *set, const gpfit_options *options) {
    static const double CORES_OF_A_GPU = 100;
    double *values = calloc(set->count, sizeof *values);
    if (!values)
        return (solver_plan){.seed = seed};
    for (size_t i = 0; i < set->count; i++)
        values[i] = set->items[i].start;
    solver_task task = {wanted,
                        seed,
                        compiled,
                        data,
                        values,
                        set->observation.likelihood->sites != NULL,
                        gp_regressions(data, set),
                        .speed = 1};
    for (size_t function = 0; function < dataset_function_count(data); function++)
        task.factors += pow((double)function_size(data, function).rows / fmax((double)data->rows, 1), 2);
    solver_plan plan = solver_choose(&task);
    if (!wanted->solver && !solver_is_exact(&plan)) {
        task.speed = CORES_OF_A_GPU;
        dataset hoped = *data;
        hoped.inference = solver_choose(&task);
        if (solver_is_exact(&hoped.inference) && gets_gpu(options, gp_job_of_fits(compiled, &hoped, set, 1)))
            plan = hoped.inference;
    }
    free(values);
    return plan;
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

gpfit_status gp_fail_to_factor(const char *where, gpfit_error *error) {
    return fail_with(error, GPFIT_FAILED,
                     "the likelihood is not finite, or the kernel matrix cannot be factored even with jitter "
                     "of 1e-4 times its diagonal, at %s; look for extreme parameters, and leave "
                     "data.normalize and data.standardize on",
                     where);
}

gpfit_status gp_fail_on_rows(const failure *cause, const dataset *data, gpfit_error *error) {
    if (cause->kind == FAILURE_MEMORY && solver_is_exact(&data->inference) && data->rows > 1000)
        return fail_with(error, GPFIT_NO_MEMORY, "%s; inference: %s needs far less", cause->message,
                         solver_for_large_tables()->name);
    return fail_from_kernels(error, cause);
}
