/* The order of the checks. One fault upsets the statistics of the others, so the search ends at a cause. */
#include <math.h>

#include "core/diagnostics/diagnostics.h"

static void check_residuals(warning_list *list, const residuals *all, target_kind kind) {
    if (warn_about_residual_structure(list, all) ||
        (kind != TARGET_TWO_VALUES && warn_about_outliers(list, all)))
        return;
    if (!warn_about_interpolated_cycle(list, all) && warn_about_skill(list, all))
        return;
    if (kind != TARGET_TWO_VALUES)
        warn_about_uneven_noise(list, all);
}

gpfit_status model_diagnose(gpfit_model *model, gpfit_error *error) {
    warning_list *list = &model->warnings;
    const fit_result *fit = &model->fit;
    warning_list_clear(list);
    bool has_far_cells = warn_about_data(list, model);
    bool is_fitted = fit->stop != FIT_INTERRUPTED &&
                     (fit->stop != FIT_ITERATIONS || fit->starts[fit->best_start].iterations > 0);
    if (fit->stop != FIT_INTERRUPTED)
        list->failed |= model_find_errors(model, NULL) == GPFIT_NO_MEMORY;
    residuals all = {0};
    /* A matrix that cannot be factored again is no reason to lose the fit. */
    if (is_fitted && !has_far_cells && model->definition->spec.likelihood == LIKELIHOOD_GAUSSIAN)
        list->failed |= residuals_create(&all, model, NULL) == GPFIT_NO_MEMORY;
    double squares = 0;
    for (size_t i = 0; i < all.count; i++)
        squares += all.items[i].miss * all.items[i].miss / (double)all.count;
    bool is_held = warn_about_fit(list, model, all.variance > 0 ? sqrt(squares / all.variance) : 0);
    if (all.variance > 0 && !is_held)
        check_residuals(list, &all, target_kind_of(model->definition));
    residuals_release(&all);
    if (is_fitted && !has_far_cells && !is_held)
        warn_about_likelihood(list, model);
    return list->failed ? fail_no_memory(error) : GPFIT_OK;
}

gpfit_status gpfit_model_fit(gpfit_model *model, const gpfit_options *options, gpfit_error *error) {
    gpfit_status status = model_fit(model, options, error);
    return status ? status : model_diagnose(model, error);
}

gpfit_status gpfit_model_refit(gpfit_model *model, const gpfit_options *options, gpfit_error *error) {
    gpfit_status status = model_refit(model, options, error);
    return status ? status : model_diagnose(model, error);
}
