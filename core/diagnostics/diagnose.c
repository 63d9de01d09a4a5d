/* The order of the checks. One fault upsets the statistics of the others, so the search ends at a cause. */
#include <math.h>

#include "core/diagnostics/diagnostics.h"

static void check_residuals(warning_list *list, const residuals *all, target_kind kind) {
    if (warn_about_jump(list, all) || warn_about_residual_structure(list, all) ||
        (kind != TARGET_TWO_VALUES && warn_about_outliers(list, all)))
        return;
    if (!warn_about_interpolated_cycle(list, all) && warn_about_skill(list, all))
        return;
    if (kind != TARGET_TWO_VALUES)
        warn_about_uneven_noise(list, all);
}

/* Normal scores show patterns under any family. Jumps, wild rows and skill need a Gaussian target's own
 * misses. */
static void check_scores(warning_list *list, const residuals *all, const family *likelihood) {
    if ((likelihood->has_heavy_tails && warn_about_discounted_feature(list, all)) ||
        warn_about_residual_structure(list, all) || warn_about_interpolated_cycle(list, all))
        return;
    if (!family_is_discrete(likelihood))
        warn_about_uneven_noise(list, all);
}

gpfit_status model_diagnose(gpfit_model *model, gpfit_error *error) {
    warning_list *list = &model->warnings;
    const fit_result *fit = &model->fit;
    warning_list_clear(list);
    bool has_far_cells = warn_about_data(list, model);
    bool is_fitted = fit->stop != FIT_INTERRUPTED &&
                     (fit->stop != FIT_ITERATIONS || fit->starts[fit->best_start].iterations > 0);

    const family *likelihood = model->definition->spec.likelihood;
    size_t outputs = gpfit_model_output_count(model);
    residuals all[MOST_OUTPUTS] = {0};
    double relative_error = 0;
    /* A matrix that cannot be factored again is no reason to lose the fit. */
    for (size_t o = 0; o < outputs && is_fitted && !has_far_cells; o++) {
        list->failed |= residuals_create(&all[o], model, o, NULL) == GPFIT_NO_MEMORY;
        double squares = 0;
        for (size_t i = 0; i < all[o].count; i++)
            squares += all[o].items[i].miss * all[o].items[i].miss / (double)all[o].count;
        relative_error = fmax(relative_error, all[o].variance > 0 ? sqrt(squares / all[o].variance) : 0);
    }
    bool is_held = warn_about_fit(list, model, likelihood->sites ? 0 : relative_error);
    for (size_t o = 0; o < outputs; o++) {
        if (all[o].variance > 0 && !is_held && likelihood->sites)
            check_scores(list, &all[o], likelihood);
        else if (all[o].variance > 0 && !is_held)
            check_residuals(list, &all[o], target_kind_of(model->definition, o));
        residuals_release(&all[o]);
    }
    if (is_fitted && !has_far_cells && !is_held)
        warn_about_likelihood(list, model);
    return list->failed ? fail_no_memory(error) : GPFIT_OK;
}
