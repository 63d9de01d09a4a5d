/* Suggesting trials. */
#include <math.h>

#include "core/base/random.h"
#include "core/optimizer/design.h"
#include "core/optimizer/surrogate_set.h"

/* Early results can mislead a model for good, as when a network that learns nothing starts out ahead. So with
 * a fidelity the design goes on in every fourth trial, which costs little, since most of those are soon
 * stopped. */
static bool is_turn_of_design(const gpfit_optimizer *self) {
    size_t placed = trials_placed(self);
    return placed < self->spec.initial_trials || (self->spec.space.fidelity.column && placed % 4 == 3);
}

/* Fits on first use. */
static gpfit_status suggest_by_model(double *point, bool *found, surrogate_set *set, gsl_rng *random,
                                     gpfit_error *error) {
    gpfit_status status = set->models ? GPFIT_OK : surrogates_fit(set, set->owner, false, error);
    if (status != GPFIT_OK || !surrogates_can_score(set) ||
        (status = surrogates_prepare(set, random, error)) != GPFIT_OK)
        return status;
    return set->owner->spec.candidates.table ? surrogates_pick_candidate(point, found, set, random, error)
                                             : surrogates_maximize(point, found, set, random, error);
}

static gpfit_status suggest_one(double *point, bool *found, surrogate_set *set, gpfit_error *error) {
    gpfit_optimizer *self = set->owner;
    gsl_rng *random = random_stream(self->spec.fit.seed, SUGGESTION_STREAMS + self->trial_count);
    *found = false;
    gpfit_status status = design_opening(point, found, self, error);
    if (status == GPFIT_OK && !*found && !is_turn_of_design(self))
        status = suggest_by_model(point, found, set, random, error);
    if (status == GPFIT_OK && !*found)
        status = design_next(point, found, self, random, error);
    if (status != GPFIT_OK || !*found)
        return status;
    gpfit_trial trial = {.size = sizeof trial, .state = GPFIT_TRIAL_PENDING, .point = point};
    return trials_add(self, &trial, (place){0}, error);
}

gpfit_status gpfit_optimizer_ask(gpfit_optimizer *optimizer, size_t count, double *points, size_t *ids,
                                 size_t *suggested, gpfit_error *error) {
    size_t before = optimizer->trial_count, made = 0;
    surrogate_set set = {.owner = optimizer};
    gpfit_status status = GPFIT_OK;
    for (bool found = true; status == GPFIT_OK && found && made < count; made += found) {
        if (made > 0)
            status = optimizer_report_progress(optimizer, made, count, error);
        if (status == GPFIT_OK)
            status = suggest_one(points + made * optimizer->spec.space.setting_count, &found, &set, error);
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
            surrogate_keep_fit(i == MODEL_OBJECTIVE && set.with_wild ? set.with_wild : set.models[i],
                               &optimizer->warm[i]);
    surrogates_release(&set);
    for (size_t i = 0; ids && i < made; i++)
        ids[i] = before + i + 1;
    if (suggested)
        *suggested = made;
    return status;
}
