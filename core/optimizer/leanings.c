#include "core/optimizer/leanings.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/curves.h"
#include "core/optimizer/domain.h"

static const double DEFAULT_WIDTH = 0.3; /* a deviation, as a share of each range */
static const double AT_DEFAULT = -0.002; /* the term of a point within 2% of a range from them */
enum { DEFAULT_DESIGNS = 3 }; /* after so many times the initial trials, the defaults count no more */

static gpfit_status fit_earlier(gpfit_optimizer *owner, gpfit_error *error) {
    const earlier_rows *rows = &owner->spec.earlier;
    surrogate_data data = {.count = rows->count,
                           .fitted_count = rows->count,
                           .points = rows->points,
                           .values = rows->scores,
                           .sign = 1,
                           .is_plain = true,
                           .warm = &(warm_start){0}};
    return surrogate_fit(&owner->earlier_model, owner, &data, error);
}

/* The correlation of the trials' normal scores with those that the earlier studies foretell; 0 if there is
 * none. */
static gpfit_status measure_agreement(double *agreement, gpfit_optimizer *owner, gpfit_error *error) {
    size_t width = owner->spec.space.setting_count, count = 0;
    double *scores = zeros_create(owner->trial_count, width + 2);
    if (!scores)
        return fail_no_memory(error);
    double *foretold = scores + owner->trial_count, *points = foretold + owner->trial_count;
    curves_score(owner);
    for (const trial_record *trial = owner->trials; trial < owner->trials + owner->trial_count; trial++) {
        memcpy(points + count * width, trial->point, width * sizeof *points);
        scores[count] = trial->score;
        count += !isnan(trial->score);
    }
    gpfit_status status = count > 2 ? surrogate_predict(owner->earlier_model, points, count,
                                                        &(predicted_cost){.mean = foretold}, error)
                                    : GPFIT_OK;
    double found = count > 2 && status == GPFIT_OK ? gsl_stats_correlation(scores, 1, foretold, 1, count) : 0;
    *agreement = isfinite(found) ? found : 0;
    free(scores);
    return status;
}

static double default_term(const search_space *space, const double *point, double weight, double *gradient) {
    double sum = 0, steepness = weight / (DEFAULT_WIDTH * DEFAULT_WIDTH);
    for (size_t i = 0; i < space->setting_count; i++) {
        const space_setting *setting = &space->settings[i];
        double position = setting_encode(setting, point[i]), stretch;
        double apart = setting_distance(setting, position, setting_encode(setting, setting->usual));
        if (isnan(apart))
            continue;
        sum -= steepness * apart * apart / 2;
        if (gradient && !setting->choices) {
            setting_decode_relaxed(setting, position, &stretch);
            gradient[i] -= steepness * apart / stretch;
        }
    }
    return sum;
}

bool leanings_trust_defaults(gpfit_optimizer *owner) {
    const search_space *space = &owner->spec.space;
    bool has_defaults = false;
    for (size_t i = 0; i < space->setting_count; i++)
        has_defaults |= !isnan(space->settings[i].usual);
    if (!has_defaults)
        return false;
    curves_score(owner);
    for (const trial_record *trial = owner->trials; trial < owner->trials + owner->trial_count; trial++)
        if (default_term(space, trial->point, 1, NULL) > AT_DEFAULT &&
            (trial->score > 0 || trial->state == GPFIT_TRIAL_FAILED))
            return false;
    return true;
}

gpfit_status leanings_weigh(leanings *weights, gpfit_optimizer *owner, gpfit_error *error) {
    const optimizer_spec *spec = &owner->spec;
    double designs = fmax((double)trials_placed(owner) / (double)spec->initial_trials, 1), agreement = 0;
    *weights = (leanings){0};
    if (designs < DEFAULT_DESIGNS && leanings_trust_defaults(owner))
        weights->to_default = (DEFAULT_DESIGNS - designs) / DEFAULT_DESIGNS;
    if (spec->earlier.count < 3)
        return GPFIT_OK;
    gpfit_status status = owner->earlier_model ? GPFIT_OK : fit_earlier(owner, error);
    if (status == GPFIT_OK)
        status = measure_agreement(&agreement, owner, error);
    weights->to_earlier = fmin(fmax(0.5 + agreement, 0), 1) / designs;
    return status;
}

gpfit_status leanings_add(const leanings *weights, const gpfit_optimizer *owner, const double *points,
                          size_t count, double *scores, double *gradient, const predicted_cost *scratch,
                          gpfit_error *error) {
    const search_space *space = &owner->spec.space;
    size_t width = space->setting_count;
    for (size_t k = 0; weights->to_default > 0 && k < count; k++)
        scores[k] += default_term(space, points + k * width, weights->to_default,
                                  gradient ? gradient + k * width : NULL);
    if (weights->to_earlier == 0)
        return GPFIT_OK;
    predicted_cost foretold = {.mean = scratch->mean, .mean_gradient = scratch->mean_gradient};
    gpfit_status status = surrogate_predict(owner->earlier_model, points, count, &foretold, error);
    for (size_t k = 0; status == GPFIT_OK && k < count; k++)
        scores[k] -= weights->to_earlier * foretold.mean[k];
    for (size_t i = 0; status == GPFIT_OK && gradient && i < count * width; i++)
        gradient[i] -= weights->to_earlier * foretold.mean_gradient[i];
    return status;
}
