/* What the models believe, for a caller: the trial to trust, predictions, and scores. No fit here is kept. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "core/optimizer/domain.h"
#include "core/optimizer/surrogate_set.h"

static double own_value(const optimizer_goal *goal, const surrogate *model, double cost) {
    double value = surrogate_value(model, cost);
    return goal->is_log ? exp(value) : value;
}

static gpfit_status predict_values(const surrogate_set *set, size_t goal, const double *points, size_t count,
                                   double *values, double *sd, gpfit_error *error) {
    const optimizer_goal *own = &set->owner->spec.goals[goal];
    surrogate *model = set->models[model_of_goal(&set->owner->spec, goal)];
    gpfit_status status =
        surrogate_predict(model, points, count, &(predicted_cost){.mean = values, .variance = sd}, error);
    for (size_t k = 0; status == GPFIT_OK && k < count; k++) {
        double cost = values[k], spread = sqrt(fmax(sd[k], 0));
        values[k] = own_value(own, model, cost);
        sd[k] = fabs(own_value(own, model, cost + spread) - own_value(own, model, cost - spread)) / 2;
    }
    return status;
}

/* Without noise, the best result is the best trial, whatever the model's last digits say. */
static gpfit_status choose_by_model(gpfit_recommendation *found, const surrogate_set *set,
                                    gpfit_error *error) {
    const gpfit_optimizer *owner = set->owner;
    const ranked_trial *entry = set->ranking, *last = entry + set->ranked_count - 1;
    while (entry < last && owner->trials[entry->trial].state != GPFIT_TRIAL_DONE)
        entry++;
    found->noise_matters = set->is_noisy && !entry->is_moved && entry->feasible &&
                           trial_competes(&owner->spec, &owner->trials[entry->trial]);
    found->id = found->noise_matters ? entry->trial + 1 : found->id;
    return predict_values(set, 0, owner->trials[found->id - 1].point, 1, &found->predicted, &found->sd,
                          error);
}

gpfit_status gpfit_optimizer_recommend(gpfit_optimizer *optimizer, gpfit_recommendation *recommended,
                                       gpfit_error *error) {
    gpfit_recommendation found = {sizeof found, gpfit_optimizer_best_seen(optimizer), NAN, NAN, false};
    gpfit_status status = GPFIT_OK;
    if (found.id) {
        surrogate_set set;
        found.predicted = optimizer->trials[found.id - 1].values[0];
        status = surrogates_fit(&set, optimizer, true, error);
        if (status == GPFIT_OK && set.knows_goals && surrogates_can_score(&set))
            status = choose_by_model(&found, &set, error);
        surrogates_release(&set);
    }
    found.id = status == GPFIT_OK ? found.id : 0;
    sized_struct_write(recommended, &found, sizeof found);
    return status;
}

gpfit_status gpfit_optimizer_best_predicted(gpfit_optimizer *optimizer, size_t *id, double *value, double *sd,
                                            gpfit_error *error) {
    gpfit_recommendation found = {.size = sizeof found};
    gpfit_status status = gpfit_optimizer_recommend(optimizer, &found, error);
    *id = found.id;
    if (value)
        *value = found.predicted;
    if (sd)
        *sd = found.sd;
    return status;
}

static gpfit_status fail_unfitted(gpfit_error *error) {
    return fail_with(error, GPFIT_FAILED,
                     "there is no model yet: that takes two finished trials with different results");
}

/* A copy for the caller to free, whatever the status, without the values of inactive settings. */
static gpfit_status read_points(double **copy, const optimizer_spec *spec, const double *points, size_t count,
                                gpfit_error *error) {
    size_t width = spec->space.setting_count;
    if (!(*copy = zeros_create(count, width)))
        return fail_no_memory(error);
    gpfit_status status = GPFIT_OK;
    for (size_t k = 0; status == GPFIT_OK && k < count; k++) {
        domain_deactivate(&spec->space,
                          memcpy(*copy + k * width, points + k * width, width * sizeof *points));
        status = spec_check_point(spec, *copy + k * width, (place){0}, error);
    }
    return status;
}

gpfit_status gpfit_optimizer_predict(gpfit_optimizer *optimizer, size_t goal, const double *points,
                                     size_t count, double *values, double *sd, gpfit_error *error) {
    if (goal >= optimizer->spec.space.goal_count)
        return fail_with(error, GPFIT_BAD_INPUT, "there is no goal %zu", goal);
    double *copy;
    gpfit_status status = read_points(&copy, &optimizer->spec, points, count, error);
    if (status == GPFIT_OK && count > 0) {
        surrogate_set set;
        if ((status = surrogates_fit(&set, optimizer, true, error)) == GPFIT_OK)
            status = set.models[model_of_goal(&optimizer->spec, goal)]
                         ? predict_values(&set, goal, copy, count, values, sd, error)
                         : fail_unfitted(error);
        surrogates_release(&set);
    }
    free(copy);
    return status;
}

gpfit_status gpfit_optimizer_score(gpfit_optimizer *optimizer, const double *points, size_t count,
                                   double *scores, gpfit_error *error) {
    double *copy;
    surrogate_set set = {.owner = optimizer};
    gpfit_status status = read_points(&copy, &optimizer->spec, points, count, error);
    if (status == GPFIT_OK && (status = surrogates_fit(&set, optimizer, false, error)) == GPFIT_OK)
        status = surrogates_can_score(&set)
                     ? surrogates_prepare(&set,
                                          random_stream(optimizer->spec.fit.seed,
                                                        SUGGESTION_STREAMS + optimizer->trial_count),
                                          error)
                     : fail_unfitted(error);
    if (status == GPFIT_OK)
        status = surrogates_score(&set, copy, count, scores, NULL, error);
    surrogates_release(&set);
    free(copy);
    return status;
}
