/* Likelihoods: one fused call of the back end for all the Gaussian models, and an iteration for each other
 * one. */
#include <math.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/inference/information.h"
#include "core/inference/posterior.h"
#include "core/inference/sites.h"

struct gp_batch {
    gp_engine *engine;
    const program *compiled;
    vecchia wrapper;
    backend_batch *matrices;
    const dataset *datasets;
    size_t most_rows, capacity;
    backend_evaluation *evaluations; /* [capacity] */
    double *observed;   /* [capacity][4][most_rows]: residuals, variances, alpha and W's diagonal */
    double *row_slopes; /* [capacity][most_rows][2][row_parameters], made when first needed */
    backend_dataset inputs[];
};

gpfit_status gp_batch_create(gp_batch **batch, gp_engine *engine, const program *compiled,
                             const dataset *datasets, size_t count, gpfit_error *error) {
    gp_batch *self = *batch = calloc(1, sizeof *self + count * sizeof *self->inputs);
    if (!self)
        return fail_no_memory(error);
    *self = (gp_batch){.compiled = compiled, .datasets = datasets};
    engine = self->engine = vecchia_or_exact(&self->wrapper, engine, datasets);
    for (size_t i = 0; i < count; i++) {
        self->inputs[i] = (backend_dataset){datasets[i].rows, datasets[i].inputs, datasets[i].units};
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
    free(batch->row_slopes);
    free(batch);
}

/* The information of Vecchia's blocks, a difference of two, would be indefinite. */
static bool can_inform(const gp_batch *batch, const gp_evaluation *asked) {
    return asked->information && !batch->datasets[asked->dataset].inference.block;
}

static bool make_room_for_slopes(gp_batch *batch, const gp_evaluation *evaluations, size_t count) {
    for (const gp_evaluation *asked = evaluations; !batch->row_slopes && asked < evaluations + count; asked++)
        if (can_inform(batch, asked) &&
            !(batch->row_slopes = zeros_create(
                  batch->capacity, information_slope_count(asked->at.parameters, batch->most_rows))))
            return false;
    return true;
}

static gpfit_status evaluate_sites(gp_batch *batch, gp_evaluation *asked, phase_times *phases,
                                   gpfit_error *error) {
    const dataset *data = &batch->datasets[asked->dataset];
    double *sites = asked->sites ? asked->sites : batch->observed;
    site_problem problem = {batch->engine, batch->compiled,    batch->matrices, data,
                            sites,         sites + data->rows, phases};
    gpfit_status status = observation_likelihood(&asked->at) == LIKELIHOOD_STUDENT_T
                              ? student_evaluate(&problem, asked, error)
                              : laplace_evaluate(&problem, asked, error);
    bool informs = !status && asked->factored && batch->row_slopes && can_inform(batch, asked);
    return informs ? information_of_sites(&problem, asked, batch->row_slopes, error) : status;
}

static void take_answer(gp_evaluation *asked, const backend_evaluation *answer, const dataset *data) {
    asked->factored = answer->factored;
    asked->log_likelihood = answer->log_likelihood;
    asked->mean_diagonal = answer->mean_diagonal;
    information_take(asked, answer);
    if (answer->factored && answer->alpha) {
        observation_pull_back(answer->gradient, &asked->at, data, answer->alpha, answer->w_diagonal);
    } else if (answer->factored && answer->gradient) {
        answer->gradient[asked->at.parameters->mean] = answer->alpha_sum;
        answer->gradient[asked->at.parameters->noise] = answer->w_trace;
    }
}

gpfit_status gp_evaluate(gp_batch *batch, gp_evaluation *evaluations, size_t count, phase_times *phases,
                         gpfit_error *error) {
    if (count > batch->capacity) {
        free(batch->evaluations);
        free(batch->observed);
        free(batch->row_slopes);
        batch->row_slopes = NULL;
        batch->evaluations = calloc(count, sizeof *batch->evaluations);
        batch->observed = zeros_create(count, 4 * batch->most_rows);
        if (!(batch->capacity = batch->evaluations && batch->observed ? count : 0))
            return fail_no_memory(error);
    }
    if (!make_room_for_slopes(batch, evaluations, count))
        return fail_no_memory(error);
    size_t gaussian = 0, rows = batch->most_rows;
    for (const gp_evaluation *asked = evaluations; asked < evaluations + count; asked++) {
        if (observation_likelihood(&asked->at) != LIKELIHOOD_GAUSSIAN)
            continue;
        double *residual = batch->observed + 4 * gaussian * rows, *variance = residual + rows;
        bool by_row = asked->gradient && observation_varies(asked->at.parameters);
        observation_rows(residual, variance, &asked->at, &batch->datasets[asked->dataset]);
        batch->evaluations[gaussian++] =
            (backend_evaluation){.dataset = asked->dataset,
                                 .model = {asked->at.values, residual, variance},
                                 .gradient = asked->gradient,
                                 .alpha = by_row ? variance + rows : NULL,
                                 .w_diagonal = by_row ? variance + 2 * rows : NULL};
        if (can_inform(batch, asked))
            information_ask(&batch->evaluations[gaussian - 1],
                            batch->row_slopes +
                                (gaussian - 1) * information_slope_count(asked->at.parameters, rows),
                            asked, &batch->datasets[asked->dataset]);
    }
    failure cause;
    if (gaussian > 0 && !backend_call(batch->engine, batch_evaluate, batch->matrices, batch->evaluations,
                                      gaussian, phases, &cause))
        return fail_from_kernels(error, &cause);
    const backend_evaluation *answer = batch->evaluations;
    for (gp_evaluation *asked = evaluations; asked < evaluations + count; asked++)
        if (observation_likelihood(&asked->at) == LIKELIHOOD_GAUSSIAN)
            take_answer(asked, answer++, &batch->datasets[asked->dataset]);
    gpfit_status status = GPFIT_OK;
    for (gp_evaluation *asked = evaluations; !status && asked < evaluations + count; asked++)
        if (observation_likelihood(&asked->at) != LIKELIHOOD_GAUSSIAN)
            status = evaluate_sites(batch, asked, phases, error);
    return status;
}

gpfit_status gp_solve(gp_batch *batch, const gp_values *at, const double *residual, const double *variance,
                      double *alpha, gpfit_error *error) {
    size_t rows = batch->datasets->rows;
    double *unwanted = zeros_create(rows + at->parameters->count, 1);
    if (!unwanted)
        return fail_no_memory(error);
    backend_evaluation regression = {
        .model = {at->values, residual, variance}, .gradient = unwanted + rows, .w_diagonal = unwanted};
    regression.alpha = alpha;
    failure cause;
    bool done = backend_call(batch->engine, batch_evaluate, batch->matrices, &regression, 1, NULL, &cause);
    free(unwanted);
    return !done                 ? fail_from_kernels(error, &cause)
           : regression.factored ? GPFIT_OK
                                 : gp_fail_to_factor("the model's values", error);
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
