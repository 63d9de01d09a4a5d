/* The likelihood: one fused call of the back end for all the models. */
#include <math.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/gp/posterior.h"

struct gp_batch {
    gp_engine *engine;
    vecchia wrapper;
    backend_batch *matrices;
    const dataset *datasets;
    size_t most_rows, capacity;
    backend_evaluation *evaluations; /* [capacity] */
    double *observed;                /* [capacity][2][most_rows]: residuals and variances */
    backend_dataset inputs[];
};

gpfit_status gp_batch_create(gp_batch **batch, gp_engine *engine, const program *compiled,
                             const dataset *datasets, size_t count, gpfit_error *error) {
    gp_batch *self = *batch = calloc(1, sizeof *self + count * sizeof *self->inputs);
    if (!self)
        return fail_no_memory(error);
    *self = (gp_batch){.datasets = datasets};
    engine = self->engine = vecchia_or_exact(&self->wrapper, engine, datasets);
    for (size_t i = 0; i < count; i++) {
        self->inputs[i] = (backend_dataset){datasets[i].rows, datasets[i].inputs, datasets[i].spans};
        self->most_rows = datasets[i].rows > self->most_rows ? datasets[i].rows : self->most_rows;
    }
    failure cause;
    if ((self->matrices = backend_call(engine, batch_create, engine, compiled, self->inputs, count, &cause)))
        return GPFIT_OK;
    free(self);
    *batch = NULL;
    return gp_fail_on_rows(&cause, datasets, error);
}

void gp_batch_free(gp_batch *batch) {
    if (!batch)
        return;
    backend_call(batch->engine, batch_free, batch->matrices);
    free(batch->evaluations);
    free(batch->observed);
    free(batch);
}

gpfit_status gp_evaluate(gp_batch *batch, gp_evaluation *evaluations, size_t count, phase_times *phases,
                         gpfit_error *error) {
    if (count > batch->capacity) {
        free(batch->evaluations);
        free(batch->observed);
        batch->evaluations = calloc(count, sizeof *batch->evaluations);
        batch->observed = zeros_create(count, 2 * batch->most_rows);
        if (!(batch->capacity = batch->evaluations && batch->observed ? count : 0))
            return fail_no_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        const gp_evaluation *asked = &evaluations[i];
        double *residual = batch->observed + 2 * i * batch->most_rows,
               *variance = residual + batch->most_rows;
        observation_rows(residual, variance, &asked->at, &batch->datasets[asked->dataset]);
        batch->evaluations[i] = (backend_evaluation){.dataset = asked->dataset,
                                                     .model = {asked->at.values, residual, variance},
                                                     .gradient = asked->gradient};
    }
    failure cause;
    if (!backend_call(batch->engine, batch_evaluate, batch->matrices, batch->evaluations, count, phases,
                      &cause))
        return fail_from_kernels(error, &cause);
    for (size_t i = 0; i < count; i++) {
        const backend_evaluation *answer = &batch->evaluations[i];
        evaluations[i].factored = answer->factored;
        evaluations[i].log_likelihood = answer->log_likelihood;
        evaluations[i].mean_diagonal = answer->mean_diagonal;
        if (answer->factored && answer->gradient)
            observation_pull_back(answer->gradient, &evaluations[i].at, answer->alpha_sum, answer->w_trace);
    }
    return GPFIT_OK;
}

gpfit_status gp_fail_to_factor(const char *where, gpfit_error *error) {
    return fail_with(error, GPFIT_FAILED,
                     "the likelihood is not finite, or the kernel matrix cannot be factored even with jitter "
                     "of 1e-4 times its diagonal, at %s; look for extreme parameters, and leave "
                     "data.normalize and data.standardize on",
                     where);
}

gpfit_status gp_fail_on_rows(const failure *cause, const dataset *data, gpfit_error *error) {
    if (cause->kind == FAILURE_MEMORY && !data->inference.block && data->rows > 1000)
        return fail_with(error, GPFIT_NO_MEMORY, "%s; inference: vecchia needs far less", cause->message);
    return fail_from_kernels(error, cause);
}

double gp_operations(const program *compiled, const dataset *data) {
    const approximation *sizes = &data->inference;
    double rows = (double)data->rows,
           order = sizes->block ? fmin((double)(sizes->block + sizes->neighbours), rows) : rows;
    return (sizes->block ? ceil(rows / (double)sizes->block / fmax((double)sizes->thinning, 1)) : 1) * order *
           order * (order + program_operations(compiled) / 2);
}
