/* Suggesting trials, and judging those that are done. */
#include <math.h>

#include "core/base/random.h"
#include "core/optimizer/design.h"
#include "core/optimizer/surrogate_set.h"

static const uint64_t SUGGESTION_STREAMS = (uint64_t)1 << 40; /* apart from those of a fit's starts */

static bool is_past_design(const gpfit_optimizer *self) {
    return self->trial_count - gpfit_optimizer_state_count(self, GPFIT_TRIAL_ABANDONED) >=
           self->spec.initial_trials;
}

/* Fits on first use, and brings the models up to date with the trials from *assumed on. */
static gpfit_status suggest_by_model(double *point, bool *found, surrogate_set *set, size_t *assumed,
                                     gsl_rng *random, gpfit_error *error) {
    gpfit_status status = set->models ? GPFIT_OK : surrogates_fit(set, set->owner, error);
    if (status != GPFIT_OK || !set->models || !set->models[MODEL_OBJECTIVE])
        return status;
    status = surrogates_assume_pending(set, *assumed, error);
    *assumed = set->owner->trial_count;
    if (status == GPFIT_OK)
        status = surrogates_prepare(set, random, error);
    if (status == GPFIT_OK)
        status = surrogates_maximize(point, found, set, random, error);
    return status == GPFIT_OK && *found ? surrogates_check_neighbours(point, set, random, error) : status;
}

static gpfit_status suggest_one(double *point, bool *found, surrogate_set *set, size_t *assumed,
                                gpfit_error *error) {
    gpfit_optimizer *self = set->owner;
    gsl_rng *random = random_stream(self->spec.fit.seed, SUGGESTION_STREAMS + self->trial_count);
    *found = false;
    gpfit_status status =
        is_past_design(self) ? suggest_by_model(point, found, set, assumed, random, error) : GPFIT_OK;
    if (status == GPFIT_OK && !*found)
        status = design_next(point, found, self, random, error);
    if (status != GPFIT_OK || !*found)
        return status;
    gpfit_trial trial = {.size = sizeof trial, .state = GPFIT_TRIAL_PENDING, .point = point};
    return trials_add(self, &trial, (place){0}, error);
}

static gpfit_status report_progress(const gpfit_optimizer *self, size_t done, size_t total,
                                    gpfit_error *error) {
    gpfit_progress progress = {
        .size = sizeof progress, .stage = "suggest", .done = done, .total = total, .best = NAN};
    if (!self->options.progress || self->options.progress(&progress, self->options.context))
        return GPFIT_OK;
    return fail_with(error, GPFIT_INTERRUPTED, "interrupted");
}

gpfit_status gpfit_optimizer_ask(gpfit_optimizer *optimizer, size_t count, double *points, size_t *ids,
                                 size_t *suggested, gpfit_error *error) {
    size_t before = optimizer->trial_count, assumed = 0, made = 0;
    surrogate_set set = {.owner = optimizer};
    gpfit_status status = GPFIT_OK;
    for (bool found = true; status == GPFIT_OK && found && made < count; made += found) {
        if (made > 0)
            status = report_progress(optimizer, made, count, error);
        if (status == GPFIT_OK)
            status = suggest_one(points + made * optimizer->spec.space.setting_count, &found, &set, &assumed,
                                 error);
    }
    if (status == GPFIT_OK && made < count && !suggested)
        status = fail_with(error, GPFIT_FAILED,
                           "the space is exhausted: %zu untried points are left, and %zu were asked for",
                           made, count);
    if (status != GPFIT_OK) {
        trials_truncate(optimizer, before);
        made = 0;
    }
    for (size_t i = 0; status == GPFIT_OK && set.models && i < optimizer_model_count(optimizer); i++)
        if (set.models[i])
            surrogate_keep_fit(set.models[i], &optimizer->warm[i]);
    surrogates_release(&set);
    for (size_t i = 0; ids && i < made; i++)
        ids[i] = before + i + 1;
    if (suggested)
        *suggested = made;
    return status;
}

static double own_value(const surrogate_set *set, double cost) {
    double value = surrogate_value(set->models[MODEL_OBJECTIVE], cost);
    return set->owner->spec.log_target ? exp(value) : value;
}

static gpfit_status predict_incumbent(const surrogate_set *set, double *value, double *sd,
                                      gpfit_error *error) {
    const double *point = set->owner->trials[set->ranking[0].trial].point;
    double cost = 0, variance = 0;
    predicted_cost predicted = {.mean = &cost, .variance = &variance};
    gpfit_status status = surrogate_predict(set->models[MODEL_OBJECTIVE], point, 1, &predicted, error);
    *value = own_value(set, cost);
    *sd = fabs(own_value(set, cost + sqrt(variance)) - own_value(set, cost - sqrt(variance))) / 2;
    return status;
}

gpfit_status gpfit_optimizer_best_predicted(gpfit_optimizer *optimizer, size_t *id, double *value, double *sd,
                                            gpfit_error *error) {
    size_t best = gpfit_optimizer_best_seen(optimizer);
    double mean = best ? optimizer->trials[best - 1].value : NAN, deviation = NAN;
    surrogate_set set = {.owner = optimizer};
    gpfit_status status = best ? surrogates_fit(&set, optimizer, error) : GPFIT_OK;
    if (status == GPFIT_OK && set.ranked_count > 0 && set.ranking[0].feasible) {
        best = set.ranking[0].trial + 1;
        status = predict_incumbent(&set, &mean, &deviation, error);
    }
    surrogates_release(&set);
    *id = status == GPFIT_OK ? best : 0;
    if (value)
        *value = mean;
    if (sd)
        *sd = deviation;
    return status;
}
