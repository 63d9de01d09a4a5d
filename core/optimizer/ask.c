/* Suggesting trials, and judging those that are done. */
#include <math.h>
#include <string.h>

#include "core/fit/random.h"
#include "core/optimizer/design.h"
#include "core/optimizer/outlook.h"

static const uint64_t SUGGESTION_STREAMS = (uint64_t)1 << 40; /* apart from those of a fit's starts */

static bool is_past_design(const gpfit_optimizer *self) {
    return self->trial_count - gpfit_optimizer_state_count(self, GPFIT_TRIAL_ABANDONED) >=
           self->plan.initial_trials;
}

/* Fits on first use, and brings the models up to date with the trials from *assumed on. */
static gpfit_status suggest_by_model(double *point, bool *found, outlook *view, size_t *assumed,
                                     gsl_rng *random, gpfit_error *error) {
    gpfit_status status = view->models ? GPFIT_OK : outlook_fit(view, view->owner, error);
    if (status != GPFIT_OK || !view->models || !view->models[MODEL_OBJECTIVE])
        return status;
    status = outlook_assume_pending(view, *assumed, error);
    *assumed = view->owner->trial_count;
    if (status == GPFIT_OK)
        status = outlook_prepare(view, random, error);
    if (status == GPFIT_OK)
        status = outlook_maximize(point, found, view, random, error);
    return status == GPFIT_OK && *found ? outlook_check_neighbours(point, view, random, error) : status;
}

static gpfit_status suggest_one(double *point, bool *found, outlook *view, size_t *assumed,
                                gpfit_error *error) {
    gpfit_optimizer *self = view->owner;
    random_storage storage;
    gsl_rng *random = random_stream(&storage, self->plan.fit.seed, SUGGESTION_STREAMS + self->trial_count);
    *found = false;
    gpfit_status status =
        is_past_design(self) ? suggest_by_model(point, found, view, assumed, random, error) : GPFIT_OK;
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
    outlook view = {.owner = optimizer};
    gpfit_status status = GPFIT_OK;
    for (bool found = true; status == GPFIT_OK && found && made < count; made += found) {
        if (made > 0)
            status = report_progress(optimizer, made, count, error);
        if (status == GPFIT_OK)
            status = suggest_one(points + made * optimizer->plan.space.setting_count, &found, &view, &assumed,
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
    for (size_t i = 0; status == GPFIT_OK && view.models && i < optimizer_model_count(optimizer); i++)
        if (view.models[i])
            surrogate_keep_fit(view.models[i], &optimizer->warm[i]);
    outlook_release(&view);
    for (size_t i = 0; ids && i < made; i++)
        ids[i] = before + i + 1;
    if (suggested)
        *suggested = made;
    return status;
}

static double own_value(const outlook *view, double cost) {
    double value = surrogate_value(view->models[MODEL_OBJECTIVE], cost);
    return view->owner->plan.log_target ? exp(value) : value;
}

static gpfit_status predict_incumbent(const outlook *view, double *value, double *sd, gpfit_error *error) {
    const double *point = view->owner->trials[view->ranking[0].trial].point;
    double cost = 0, variance = 0;
    belief predicted = {.mean = &cost, .variance = &variance};
    gpfit_status status = surrogate_predict(view->models[MODEL_OBJECTIVE], point, 1, &predicted, error);
    *value = own_value(view, cost);
    *sd = fabs(own_value(view, cost + sqrt(variance)) - own_value(view, cost - sqrt(variance))) / 2;
    return status;
}

gpfit_status gpfit_optimizer_best_predicted(gpfit_optimizer *optimizer, size_t *id, double *value, double *sd,
                                            gpfit_error *error) {
    size_t best = gpfit_optimizer_best_seen(optimizer);
    double mean = best ? optimizer->trials[best - 1].value : NAN, deviation = NAN;
    outlook view = {.owner = optimizer};
    gpfit_status status = best ? outlook_fit(&view, optimizer, error) : GPFIT_OK;
    if (status == GPFIT_OK && view.ranked_count > 0 && view.ranking[0].feasible) {
        best = view.ranking[0].trial + 1;
        status = predict_incumbent(&view, &mean, &deviation, error);
    }
    outlook_release(&view);
    *id = status == GPFIT_OK ? best : 0;
    if (value)
        *value = mean;
    if (sd)
        *sd = deviation;
    return status;
}
