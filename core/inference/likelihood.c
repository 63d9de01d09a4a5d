/* Likelihoods: for a Gaussian family, one fused call of the solver for all the models. */
#include <math.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/inference/information.h"
#include "core/inference/posterior.h"
#include "core/inference/site_batch.h"

struct gp_batch {
    gp_engine *engine, *hardware; /* the first is the second, or the solver that stands on it */
    const program *compiled;
    solver_engine solver;
    backend_batch *matrices; /* these two are made when a family first needs them */
    site_batch *sites;
    const dataset *datasets;
    size_t dataset_count;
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
    *self =
        (gp_batch){.hardware = engine, .compiled = compiled, .datasets = datasets, .dataset_count = count};
    self->engine = solver_open(&self->solver, engine, datasets);
    failure cause;
    for (size_t i = 0; i < count; i++) {
        self->inputs[i] = (backend_dataset){datasets[i].rows, datasets[i].inputs, datasets[i].units};
        self->most_rows = datasets[i].rows > self->most_rows ? datasets[i].rows : self->most_rows;
        if (!gp_check_memory(&datasets[i], &cause)) {
            free(self);
            *batch = NULL;
            return gp_fail_on_rows(&cause, &datasets[i], error);
        }
    }
    return GPFIT_OK;
}

void gp_batch_free(gp_batch *batch) {
    if (!batch)
        return;
    backend_call(batch->engine, batch_free, batch->matrices);
    site_batch_free(batch->sites);
    free(batch->evaluations);
    free(batch->observed);
    free(batch->row_slopes);
    free(batch);
}

/* A back end gives no information of rows given others. */
static bool can_inform(const gp_batch *batch, const gp_evaluation *asked) {
    return asked->information && !solver_of(&batch->datasets[asked->dataset].inference)->is_local;
}

static bool make_room_for_slopes(gp_batch *batch, const gp_evaluation *evaluations, size_t count) {
    for (const gp_evaluation *asked = evaluations; !batch->row_slopes && asked < evaluations + count; asked++)
        if (can_inform(batch, asked) &&
            !(batch->row_slopes = zeros_create(
                  batch->capacity, information_slope_count(asked->at.parameters, batch->most_rows))))
            return false;
    return true;
}

static void take_answer(gp_evaluation *asked, const backend_evaluation *answer, const dataset *data) {
    asked->factored = answer->factored;
    asked->log_likelihood = answer->log_likelihood;
    asked->mean_diagonal = answer->mean_diagonal;
    if ((asked->has_information = answer->has_information))
        information_finish(asked->information, asked->at.parameters);
    if (answer->factored && answer->alpha) {
        observation_pull_back(answer->gradient, &asked->at, data, answer->alpha, answer->w_diagonal);
    } else if (answer->factored && answer->gradient) {
        answer->gradient[asked->at.parameters->mean] = answer->alpha_sum;
        answer->gradient[asked->at.parameters->noise] = answer->w_trace;
    }
}

static gpfit_status regress(gp_batch *batch, gp_evaluation *evaluations, size_t count, phase_times *phases,
                            gpfit_error *error) {
    failure cause;
    if (!batch->matrices &&
        !(batch->matrices = backend_call(batch->engine, batch_create, batch->engine, batch->compiled,
                                         batch->inputs, batch->dataset_count, &cause)))
        return gp_fail_on_rows(&cause, batch->datasets, error);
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
    size_t rows = batch->most_rows;
    for (size_t i = 0; i < count; i++) {
        const gp_evaluation *asked = &evaluations[i];
        double *residual = batch->observed + 4 * i * rows, *variance = residual + rows;
        bool by_row = asked->gradient &&
                      (observation_varies(asked->at.parameters) || batch->datasets[asked->dataset].trials);
        observation_rows(residual, variance, &asked->at, &batch->datasets[asked->dataset]);
        batch->evaluations[i] = (backend_evaluation){.dataset = asked->dataset,
                                                     .model = {asked->at.values, residual, variance},
                                                     .gradient = asked->gradient,
                                                     .alpha = by_row ? variance + rows : NULL,
                                                     .w_diagonal = by_row ? variance + 2 * rows : NULL};
        if (can_inform(batch, asked))
            information_ask(&batch->evaluations[i],
                            batch->row_slopes + i * information_slope_count(asked->at.parameters, rows),
                            asked->information, &asked->at, &batch->datasets[asked->dataset]);
    }
    if (!backend_call(batch->engine, batch_evaluate, batch->matrices, batch->evaluations, count, phases,
                      &cause))
        return fail_from_kernels(error, &cause);
    for (size_t i = 0; i < count; i++)
        take_answer(&evaluations[i], &batch->evaluations[i], &batch->datasets[evaluations[i].dataset]);
    return GPFIT_OK;
}

static gpfit_status find_sites(gp_batch *batch, gp_evaluation *evaluations, size_t count, phase_times *phases,
                               gpfit_error *error) {
    gpfit_status status =
        batch->sites ? GPFIT_OK
                     : site_batch_create(&batch->sites, batch->hardware, batch->compiled, batch->datasets,
                                         batch->dataset_count, &evaluations->at, error);
    return status ? status : site_batch_evaluate(batch->sites, evaluations, count, phases, error);
}

/* The terms of a local solver each have an information, which only a batch of sites adds up. */
static bool iterates(const gp_batch *batch, const gp_evaluation *asked) {
    return observation_family(&asked->at)->sites ||
           (asked->insists_on_information && !can_inform(batch, asked));
}

gpfit_status gp_evaluate(gp_batch *batch, gp_evaluation *evaluations, size_t count, phase_times *phases,
                         gpfit_error *error) {
    gpfit_status status = GPFIT_OK;
    for (gp_evaluation *first = evaluations, *end = first; !status && first < evaluations + count;
         first = end) {
        while (end < evaluations + count && iterates(batch, end) == iterates(batch, first))
            end++;
        status = (iterates(batch, first) ? find_sites : regress)(batch, first, (size_t)(end - first), phases,
                                                                 error);
    }
    return status;
}
