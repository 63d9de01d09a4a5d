/* Evaluating and fitting models. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/model/query.h"

fit_task model_fit_task(const gpfit_model *model) {
    const problem *source = model->problem;
    return (fit_task){.parameters = &source->parameters,
                      .data = source->rows.dataset,
                      .starts = source->fit.starts,
                      .seed = source->fit.seed,
                      .max_iterations = source->fit.max_iterations};
}

static fit_task warm_task(const gpfit_model *model) {
    fit_task task = model_fit_task(model);
    task.starts = 1;
    task.warm = model->fit.values;
    return task;
}

gpfit_status model_adopt_fit(gpfit_model *model, fit_task *task, const backend *engine, gpfit_error *error) {
    if (!fit_has_result(&task->result)) {
        gpfit_status status = fit_fail(&task->result, error);
        fit_result_free(&task->result);
        return status;
    }
    model_set_values(model, task->result.values);
    fit_result_free(&model->fit);
    model->fit = task->result;
    task->result = (fit_result){0};
    snprintf(model->backend_name, sizeof model->backend_name, "%s", engine->name);
    return GPFIT_OK;
}

static gpfit_status run_task(gpfit_model *model, fit_task *task, const gpfit_options *options,
                             gpfit_error *error) {
    double evaluations = task->max_iterations ? fit_typical_evaluations(task->starts) : 1;
    backend *engine;
    gpfit_status status = model_backend(model, evaluations, &engine, error);
    if (status)
        return status;
    model_drop_posterior(model); /* so that there is one matrix at a time */
    return fit_run(task, 1, engine, model->problem->program, options, error);
}

static gpfit_status fit_and_adopt(gpfit_model *model, fit_task task, const gpfit_options *options,
                                  gpfit_error *error) {
    gpfit_status status = run_task(model, &task, options, error);
    if (!status)
        status = model_adopt_fit(model, &task, model->engine, error);
    fit_result_free(&task.result);
    return status ? status : model_diagnose(model, error);
}

gpfit_status gpfit_model_fit(gpfit_model *model, const gpfit_options *options, gpfit_error *error) {
    return fit_and_adopt(model, model_fit_task(model), options, error);
}

gpfit_status gpfit_model_evaluate(gpfit_model *model, gpfit_error *error) {
    if (!isnan(model->fit.log_likelihood))
        return GPFIT_OK;
    fit_task task = warm_task(model);
    task.max_iterations = 0;
    gpfit_status status = run_task(model, &task, NULL, error);
    if (!status && !fit_has_result(&task.result))
        status = fit_fail(&task.result, error);
    if (!status) {
        model_forget_scores(model);
        memcpy(model->fit.gradient, task.result.gradient, task.parameters->count * sizeof(double));
        model->fit.log_likelihood = task.result.log_likelihood;
        model->fit.log_prior = task.result.log_prior;
        model->fit.jitter = task.result.jitter;
        snprintf(model->backend_name, sizeof model->backend_name, "%s", model->engine->name);
    }
    fit_result_free(&task.result);
    return status;
}

/* A free parameter keeps its value in the data's own units, whatever the new transforms are. */
static void carry_values(gpfit_model *fresh, const gpfit_model *old) {
    const parameter_set *to = &fresh->problem->parameters, *from = &old->problem->parameters;
    for (size_t i = 0; i < to->count; i++) {
        const parameter *item = &to->items[i];
        int earlier = parameters_find(from, item->name);
        if (earlier < 0 || item->fixed)
            continue;
        double own = parameter_in_own_units(&from->items[earlier], old->fit.values[earlier]);
        fresh->fit.values[i] = fmin(fmax((own - item->offset) / item->unit, item->low), item->high);
    }
}

gpfit_status gpfit_model_refit(gpfit_model *model, const gpfit_options *options, gpfit_error *error) {
    gpfit_model *fresh;
    backend *engine;
    gpfit_status status = model_backend(model, fit_typical_evaluations(1), &engine, error);
    if (!status)
        status = gpfit_model_create(&fresh, gpfit_model_config(model), gpfit_model_table(model),
                                    &model->options, error);
    if (status)
        return status;
    carry_values(fresh, model);
    model_drop_posterior(model);
    model_lend_backend(fresh, engine);
    status = fit_and_adopt(fresh, warm_task(fresh), options, error);
    if (!status) { /* the two change places, but the handle goes on owning the back end */
        gpfit_model old = *model;
        *model = *fresh;
        *fresh = old;
        model->borrows_engine = old.borrows_engine;
        fresh->borrows_engine = true;
    }
    gpfit_model_free(fresh);
    return status;
}

typedef struct {
    gpfit_model *const *models;
    gpfit_error *errors;
    size_t count;
    bool warm;
    backend *engine;
    const gpfit_options *options;
    bool *taken;     /* [count] */
    size_t *members; /* [count] the models of one group */
    fit_task *tasks; /* [count] and their tasks */
} model_batch;

/* Fits the model `first` with all the later ones that share its program. False if it was interrupted. */
static bool fit_group(model_batch *batch, size_t first) {
    const program *compiled = batch->models[first]->problem->program;
    size_t size = 0;
    for (size_t i = first; i < batch->count; i++) {
        gpfit_model *model = batch->models[i];
        if (batch->taken[i] || !program_equal(compiled, model->problem->program))
            continue;
        model_drop_posterior(model);
        batch->taken[i] = true;
        batch->members[size] = i;
        batch->tasks[size++] = batch->warm ? warm_task(model) : model_fit_task(model);
    }
    gpfit_error shared = GPFIT_INIT(gpfit_error);
    fit_run(batch->tasks, size, batch->engine, compiled, batch->options, &shared);
    bool interrupted = false;
    for (size_t k = 0; k < size; k++) {
        gpfit_error *error = &batch->errors[batch->members[k]];
        interrupted |= batch->tasks[k].result.stop == FIT_INTERRUPTED;
        *error = shared;
        if (!shared.status)
            model_adopt_fit(batch->models[batch->members[k]], &batch->tasks[k], batch->engine, error);
        fit_result_free(&batch->tasks[k].result);
    }
    return !interrupted;
}

gpfit_status model_fit_many(gpfit_model *const *models, gpfit_error *errors, size_t count, bool warm,
                            backend *engine, const gpfit_options *options, gpfit_error *error) {
    model_batch batch = {models,
                         errors,
                         count,
                         warm,
                         engine,
                         options,
                         calloc(count + 1, sizeof(bool)),
                         calloc(count + 1, sizeof(size_t)),
                         calloc(count + 1, sizeof(fit_task))};
    gpfit_status status = batch.taken && batch.members && batch.tasks ? GPFIT_OK : fail_no_memory(error);
    bool going = true;
    for (size_t i = 0; !status && i < count; i++) {
        if (batch.taken[i])
            continue;
        if (going)
            going = fit_group(&batch, i);
        else
            fit_fail(&(fit_result){.stop = FIT_INTERRUPTED}, &errors[i]);
    }
    free(batch.taken);
    free(batch.members);
    free(batch.tasks);
    return status;
}
