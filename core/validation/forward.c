/* Forecasts at fixed parameters: one posterior predicts each period, and then takes it in. */
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/problem/problem.h"
#include "core/validation/validation.h"

/* The training rows in the order of their periods, in memory[rows * (width + 2)]. */
static backend_dataset in_order(double *memory, const backend_dataset *data, const size_t *order,
                                size_t width) {
    double *target = memory, *known_noise = target + data->rows, *inputs = known_noise + data->rows;
    for (size_t i = 0; i < data->rows; i++) {
        target[i] = data->target[order[i]];
        known_noise[i] = data->known_noise ? data->known_noise[order[i]] : 0;
        memcpy(inputs + i * width, data->inputs + order[i] * width, width * sizeof *inputs);
    }
    return (backend_dataset){data->rows, inputs, target, known_noise, data->spans, width};
}

static backend_dataset slice(const backend_dataset *data, size_t first, size_t count, size_t width) {
    return (backend_dataset){
        count, data->inputs + first * width, data->target + first, data->known_noise + first, data->spans,
        width};
}

static gpfit_status forecast(validation *run, const backend_dataset *sorted, backend *engine,
                             gpfit_error *error) {
    gpfit_model *model = run->model;
    const problem *whole = model->problem;
    size_t width = whole->program->input_count;
    backend_dataset period = slice(sorted, 0, run->folds.first[0], width);
    backend_posterior *posterior = NULL;
    double jitter = model->fit.jitter;
    gpfit_status status = fit_posterior(&posterior, &jitter, engine, whole->program, &whole->parameters,
                                        &period, model->fit.values, error);
    for (size_t fold = 0; !status && fold < run->folds.count; fold++) {
        failure cause;
        if (!validation_proceed(run, fold, 0))
            status = validation_interrupted(error);
        else if (fold > 0 && !engine->operations->posterior_append(posterior, &period, &cause))
            status = fail_from_kernels(error, &cause);
        period = slice(sorted, run->folds.first[fold], fold_size(&run->folds, fold), width);
        if (!status)
            status = validation_predict(run, fold, model, posterior, &period, error);
    }
    engine->operations->posterior_free(posterior);
    return status;
}

gpfit_status validate_forward(validation *run, gpfit_error *error) {
    backend *engine;
    gpfit_status status = model_backend(run->model, 1, &engine, error);
    if (status)
        return status;
    const problem *whole = run->model->problem;
    size_t width = whole->program->input_count;
    double *memory = calloc(run->folds.rows * (width + 2), sizeof *memory);
    if (!memory)
        return fail_no_memory(error);
    backend_dataset sorted = in_order(memory, &whole->rows.dataset, run->folds.order, width);
    status = forecast(run, &sorted, engine, error);
    free(memory);
    return status;
}
