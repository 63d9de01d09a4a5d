/* The posteriors at other values than the fitted ones. */
#include <stdlib.h>

#include "core/model/doubt.h"

void model_drop_shadows(gpfit_model *model) {
    model_shadows *kept = &model->shadows;
    for (size_t f = 0; kept->coefficients && f < model_function_count(model); f++)
        gp_coefficients_free(kept->coefficients[f]);
    for (size_t k = 0; k < MOST_SIGMA_POINTS; k++)
        gp_posterior_free(kept->points[k]);
    gp_posterior_free(kept->passing);
    free(kept->coefficients);
    free(kept->label_counts);
    *kept = (model_shadows){0};
}

/* Under an approximate solver each direction costs a whole prediction, and with so many rows a constant mean
 * is known well enough. */
gpfit_status member_coefficients(gp_coefficients **coefficients, gpfit_model *member, size_t function,
                                 gpfit_error *error) {
    const value_sets *directions = &member->doubt.directions;
    model_shadows *kept = &member->shadows;
    *coefficients = NULL;
    if (directions->count == 0 ||
        (!model_has_coefficients(member) && !solver_is_exact(&member->definition->rows.data.inference)))
        return GPFIT_OK;
    if (!kept->coefficients &&
        !(kept->coefficients = calloc(model_function_count(member), sizeof(gp_coefficients *))))
        return fail_no_memory(error);
    gpfit_status status =
        kept->coefficients[function]
            ? GPFIT_OK
            : gp_coefficients_create(&kept->coefficients[function], gp_function(member->posterior, function),
                                     directions->values, directions->count, error);
    if (status)
        model_drop_shadows(member);
    else
        *coefficients = kept->coefficients[function];
    return status;
}

/* Draws may lie far from the optimum, so they find sites of their own. */
gpfit_status member_shadow(gp_posterior **shadow, gpfit_model *member, const value_sets *sets, size_t index,
                           gpfit_error *error) {
    const definition *source = member->definition;
    bool is_point = sets == &member->doubt.points;
    gp_values at = {&source->parameters, sets->values + index * source->parameters.count, member->fit.jitter};
    gp_posterior_free(member->shadows.passing);
    member->shadows.passing = NULL;
    gp_posterior **home = is_point && source->rows.data.rows <= MOST_ROWS_OF_KEPT_SHADOWS
                              ? &member->shadows.points[index]
                              : &member->shadows.passing;
    gpfit_status status =
        *home      ? GPFIT_OK
        : is_point ? gp_shadow(home, member->posterior, at.values, error)
                   : gp_condition(home, member->engine, source->program, &source->rows.data, at, error);
    *shadow = *home ? *home : member->posterior;
    return status == GPFIT_FAILED ? GPFIT_OK : status;
}
