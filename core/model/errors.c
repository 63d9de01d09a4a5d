/* Finding the uncertainty of a fitted model's parameters, and reading its draws. */
#include <math.h>

#include "core/base/options.h"
#include "core/fit/search.h"
#include "core/model/doubt.h"
#include "core/model/warnings.h"

static const double MOST_R_HAT = 1.05;

/* At least. A search may take samples, and the starts on a large table do. */
static size_t evaluations_on_all_rows(const gpfit_model *model) {
    const dataset *data = &model->definition->rows.data;
    if (!search_takes_samples(data))
        return model->fit.evaluations;
    size_t sum = 0;
    for (size_t i = 0; solver_is_exact(&data->inference) && i < model->fit.start_count; i++)
        sum += model->fit.starts[i].evaluations;
    return sum;
}

static gpfit_status make_task(uncertainty_task *task, gpfit_model *model, gpfit_error *error) {
    const definition *source = model->definition;
    *task = (uncertainty_task){NULL,
                               source->program,
                               &source->rows.data,
                               model_values(model),
                               evaluations_on_all_rows(model),
                               !member_is_fitted(model)     ? FIND_COEFFICIENT_ERRORS
                               : source->fit.takes_as_known ? FIND_ERRORS
                                                            : FIND_ALL};
    model_drop_posterior(model); /* so that there is one matrix at a time */
    return model_engine(model, &task->engine, error);
}

gpfit_status member_find_errors(gpfit_model *member, gpfit_error *error) {
    if (member->fit.stop == FIT_INTERRUPTED || (!member_is_fitted(member) && !model_has_coefficients(member)))
        return GPFIT_OK;
    uncertainty_task task;
    gpfit_status status = make_task(&task, member, error);
    return status ? status : uncertainty_find(&member->doubt, &task, error);
}

static void warn_about_draws(gpfit_model *model) {
    const parameter_set *set = &model->definition->parameters;
    const uncertainty *found = &model->doubt;
    if (found->divergences > 0)
        warning_add(&model->warnings,
                    "%zu of %zu draws diverged, so they may miss a narrow part of the posterior: give the "
                    "parameters that the data do not settle tighter priors, or fix them",
                    found->divergences, found->draws.count);
    size_t worst = 0;
    for (size_t i = 0; i < set->count; i++)
        worst = found->errors[i].r_hat > found->errors[worst].r_hat || isnan(found->errors[worst].r_hat)
                    ? i
                    : worst;
    if (found->errors[worst].r_hat > MOST_R_HAT)
        warning_add(&model->warnings,
                    "the chains disagree about %s (R-hat %.2f): raise fit.draws, or give it a tighter prior",
                    set->items[worst].name, found->errors[worst].r_hat);
}

gpfit_status model_draw_parameters(gpfit_model *model, const gpfit_options *options, gpfit_error *error) {
    const fit_settings *settings = &model->definition->fit;
    if (settings->draws == 0 || model->fit.stop == FIT_INTERRUPTED)
        return GPFIT_OK;
    uncertainty_task task;
    gpfit_status status = make_task(&task, model, error);
    if (!status)
        status = uncertainty_draw(&model->doubt, &task, settings->draws, settings->seed, options, error);
    if (status == GPFIT_INTERRUPTED) {
        model->fit.stop = FIT_INTERRUPTED;
        status = GPFIT_OK;
    }
    if (model->doubt.draws.count > 0 && !settings->takes_as_known)
        model->doubt.rows = task.data->rows;
    warn_about_draws(model);
    return !status && model->warnings.failed ? fail_no_memory(error) : status;
}

void gpfit_model_draws(const gpfit_model *model, gpfit_draws *draws) {
    gpfit_draws found = {sizeof found, model->doubt.draws.count, model->doubt.draws.count ? DRAW_CHAINS : 0,
                         model->doubt.divergences};
    sized_struct_write(draws, &found, sizeof found);
}

bool gpfit_model_parameter_draws(const gpfit_model *model, size_t index, double *values) {
    if (index >= gpfit_model_parameter_count(model))
        return false;
    const parameter_set *set = &model->definition->parameters;
    index = parameters_index_of_shown(set, index);
    for (size_t k = 0; k < model->doubt.draws.count; k++)
        values[k] =
            parameter_in_own_units(&set->items[index], model->doubt.draws.values[k * set->count + index]);
    return true;
}
