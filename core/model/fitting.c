/* Evaluating and fitting models. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/definition/gaps.h"
#include "core/model/query.h"

static const double LONG_FIT_SECONDS = 120;

fit_task model_fit_task(const gpfit_model *model) {
    const definition *source = model->definition;
    return (fit_task){.parameters = &source->parameters,
                      .data = source->rows.data,
                      .starts = source->fit.starts,
                      .seed = source->fit.seed,
                      .max_iterations = source->fit.max_iterations,
                      .steps = source->fit.steps,
                      .inference = source->fit.inference};
}

static fit_task warm_task(const gpfit_model *model) {
    fit_task task = model_fit_task(model);
    task.starts = 1;
    task.warm = model->fit.values;
    return task;
}

gpfit_status model_adopt_fit(gpfit_model *model, fit_task *task, const gp_engine *engine,
                             gpfit_error *error) {
    if (!fit_has_result(&task->result)) {
        gpfit_status status = fit_fail(&task->result, error);
        fit_result_free(&task->result);
        return status;
    }
    model_set_values(model, task->result.values);
    fit_result_free(&model->fit);
    model->fit = task->result;
    task->result = (fit_result){0};
    model->definition->rows.data.inference = model->fit.inference;
    snprintf(model->backend_name, sizeof model->backend_name, "%s", gp_engine_traits(engine)->name);
    return GPFIT_OK;
}

static gpfit_status run_task(gpfit_model *model, fit_task *task, const gpfit_options *options,
                             gpfit_error *error) {
    gp_engine *engine;
    gpfit_status status = model_engine(model, &engine, error);
    if (status)
        return status;
    model_drop_posterior(model); /* so that there is one matrix at a time */
    const program *compiled = model->definition->program;
    const solver *fallback = solver_for_large_tables();
    bool is_exact = solver_is_exact(&task->data.inference);
    double seconds = gp_engine_seconds(engine, gp_job_of_fits(compiled, &task->data, task->parameters, 1));
    gpfit_options given = options_read(options);
    failure cause;
    if (is_exact && task->max_iterations && seconds > LONG_FIT_SECONDS &&
        gp_check_memory(&task->data, &cause))
        options_note(&given,
                     "an exact fit of %zu rows will take about %.0f minutes; inference: %s is far faster",
                     task->data.rows, seconds / 60, fallback->name);
    status = fit_run(task, 1, engine, compiled, options, error);
    bool is_refused = status == GPFIT_NO_MEMORY && is_exact && task->data.rows > 1000; /* as by a small GPU */
    if (!is_refused || task->inference.is_exact)
        return status;
    fit_result_free(&task->result);
    task->data.inference = fallback->plan(&task->inference, task->seed);
    return fit_run(task, 1, engine, compiled, options, error);
}

static gpfit_status fit_and_adopt(gpfit_model *model, fit_task task, const gpfit_options *options,
                                  gpfit_error *error) {
    gpfit_status status = run_task(model, &task, options, error);
    if (!status)
        status = model_adopt_fit(model, &task, model->engine, error);
    fit_result_free(&task.result);
    return status;
}

gpfit_status model_fit_warm(gpfit_model *model, double tolerance, const gpfit_options *options,
                            gpfit_error *error) {
    fit_task task = warm_task(model);
    task.tolerance = tolerance;
    return fit_and_adopt(model, task, options, error);
}

/* A first fit tells how much each row's gaps matter, and a second takes that into account. */
static gpfit_status refit_for_gaps(gpfit_model *model, const gpfit_options *options, gpfit_error *error) {
    fit_result first = model->fit;
    if (!model_measures_gaps(model) || !fit_stop_converged(first.stop))
        return GPFIT_OK;
    gp_posterior *posterior;
    gpfit_status status = model_posterior(model, &posterior, error);
    if (status || (status = model_fit_warm(model, 0, options, error)))
        return status;
    model->fit.evaluations += first.evaluations;
    model->fit.seconds += first.seconds;
    return GPFIT_OK;
}

gpfit_status model_fit(gpfit_model *model, const gpfit_options *options, gpfit_error *error) {
    gpfit_status status = gaps_guess_noise(model->definition)
                              ? fit_and_adopt(model, model_fit_task(model), options, error)
                              : fail_no_memory(error);
    return status ? status : refit_for_gaps(model, options, error);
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
        model->definition->rows.data.inference = task.result.inference;
        snprintf(model->backend_name, sizeof model->backend_name, "%s",
                 gp_engine_traits(model->engine)->name);
        if (model->fit.stop == FIT_NOT_RUN)
            status = member_find_errors(model, error);
    }
    fit_result_free(&task.result);
    return status;
}

void model_carry_values(gpfit_model *fresh, const gpfit_model *old) {
    const parameter_set *to = &fresh->definition->parameters, *from = &old->definition->parameters;
    for (size_t i = 0; i < to->count; i++) {
        const parameter *item = &to->items[i];
        int earlier = parameters_find(from, item->name);
        if (earlier < 0 || item->fixed)
            continue;
        double own = parameter_in_own_units(&from->items[earlier], old->fit.values[earlier]);
        fresh->fit.values[i] = fmin(fmax((own - item->offset) / item->unit, item->low), item->high);
    }
}

static gpfit_status refit_member(gpfit_model **fresh, gpfit_model *member, gp_engine *engine,
                                 const gpfit_options *options, gpfit_error *error) {
    gpfit_status status = gpfit_model_create(fresh, member->definition->config, gpfit_model_table(member),
                                             &member->options, error);
    if (status)
        return status;
    model_carry_values(*fresh, member);
    model_drop_posterior(member);
    model_lend_engine(*fresh, engine);
    status = model_fit_warm(*fresh, 0, options, error);
    return status ? status : refit_for_gaps(*fresh, options, error);
}

gpfit_status model_refit(gpfit_model *model, const gpfit_options *options, gpfit_error *error) {
    gpfit_model *fresh[MOST_MEMBERS] = {0};
    size_t count = model_member_count(model);
    gp_engine *engine;
    gpfit_status status = model_engine(model, &engine, error);
    for (size_t k = 0; !status && k < count; k++)
        status = refit_member(&fresh[k], model_member(model, k), engine, options, error);
    for (size_t k = 0; status && k < count; k++)
        gpfit_model_free(fresh[k]);
    if (status)
        return status;
    for (size_t k = 1; k < count; k++)
        model_replace(model_member(model, k), fresh[k]);
    fresh[0]->choice = model->choice;
    model->choice = (model_choice){0};
    model_replace(model, fresh[0]);
    return GPFIT_OK;
}

gpfit_status model_fit_many(gpfit_model *const *models, gpfit_error *errors, size_t count, gp_engine *engine,
                            const gpfit_options *options, gpfit_error *error) {
    bool *taken = calloc(count + 1, sizeof *taken), interrupted = false;
    size_t *members = calloc(count + 1, sizeof *members); /* the models that share one program */
    fit_task *tasks = calloc(count + 1, sizeof *tasks);
    gpfit_status status = taken && members && tasks ? GPFIT_OK : fail_no_memory(error);
    for (size_t first = 0; !status && first < count; first++) {
        const program *compiled = models[first]->definition->program;
        size_t size = 0;
        for (size_t i = first; i < count && (size > 0 || !taken[first]); i++) {
            if (taken[i] || !program_equal(compiled, models[i]->definition->program))
                continue;
            model_drop_posterior(models[i]);
            taken[members[size] = i] = true;
            tasks[size++] = model_fit_task(models[i]);
        }
        gpfit_error shared = GPFIT_INIT(gpfit_error);
        if (interrupted)
            fit_fail(&(fit_result){.stop = FIT_INTERRUPTED}, &shared);
        else
            fit_run(tasks, size, engine, compiled, options, &shared);
        for (size_t k = 0; k < size; k++) {
            interrupted |= tasks[k].result.stop == FIT_INTERRUPTED;
            errors[members[k]] = shared;
            if (!shared.status &&
                !model_adopt_fit(models[members[k]], &tasks[k], engine, &errors[members[k]]))
                refit_for_gaps(models[members[k]], NULL, &errors[members[k]]);
            fit_result_free(&tasks[k].result);
        }
    }
    free(taken);
    free(members);
    free(tasks);
    return status;
}
