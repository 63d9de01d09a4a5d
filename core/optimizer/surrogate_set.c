/* Fitting the models, and keeping them up to date with the trials that are running. */
#include "core/optimizer/surrogate_set.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/curves.h"

static const double NOISY_ABOVE = 1e-3; /* a noise variance, as a share of the results' */

/* An assumption that agrees with the prediction moves no mean, and takes away the uncertainty that would
 * otherwise draw the search back. */
static gpfit_status assume_as_predicted(const surrogate_set *set, size_t model, const size_t *trials,
                                        size_t count, gpfit_error *error) {
    if (!set->models[model] || count == 0 || model == MODEL_FAILURE)
        return GPFIT_OK;
    size_t width = set->owner->spec.space.setting_count;
    double *costs = zeros_create(count, width + 1);
    if (!costs)
        return fail_no_memory(error);
    double *points = costs + count;
    for (size_t k = 0; k < count; k++)
        memcpy(points + k * width, set->owner->trials[trials[k]].point, width * sizeof *points);
    gpfit_status status =
        surrogate_predict(set->models[model], points, count, &(predicted_cost){.mean = costs}, error);
    if (status == GPFIT_OK)
        status = surrogate_assume(set->models[model], points, costs, count, error);
    free(costs);
    return status;
}

static gpfit_status fit_models(surrogate_set *set, gpfit_error *error) {
    gpfit_optimizer *owner = set->owner;
    gpfit_status status = GPFIT_OK;
    set->knows_goals = true;
    for (size_t model = 0; status == GPFIT_OK && model < optimizer_model_count(owner); model++) {
        status = training_fit(&set->models[model], owner, set->roles, model, &owner->warm[model], error);
        if (status == GPFIT_OK && model == MODEL_OBJECTIVE)
            status = surrogates_set_wild_aside(set, error);
        if (goal_of_model(&owner->spec, model))
            set->knows_goals &= set->models[model] != NULL;
        else if (model != MODEL_FAILURE)
            set->knows_constraints |= set->models[model] != NULL;
    }
    for (size_t g = 0; status == GPFIT_OK && set->knows_goals && g < owner->spec.space.goal_count; g++) {
        set->noise[g] = surrogate_noise(set->models[model_of_goal(&owner->spec, g)]);
        set->is_noisy |= set->noise[g] > NOISY_ABOVE;
    }
    if (set->models[MODEL_OBJECTIVE])
        surrogate_ask_at(set->models[MODEL_OBJECTIVE], set->asked_step);
    if (set->acquisition == ACQUIRE_AUTO)
        set->acquisition = set->is_noisy ? ACQUIRE_NOISY_EI : ACQUIRE_LOG_EI;
    return status;
}

/* trials[trial_count] is scratch. Until a trial has worked in full, the others are all there is to rank. */
static gpfit_status learn_from_results(surrogate_set *set, size_t *trials, gpfit_error *error) {
    gpfit_status status = fit_models(set, error);
    if (status != GPFIT_OK || !(set->knows_goals || set->knows_constraints))
        return status;
    size_t count = 0;
    for (int takes_any = 0; takes_any < 2 && count == 0; takes_any++)
        for (size_t t = 0; t < set->owner->trial_count; t++)
            if (takes_any ? set->roles[t] > TRIAL_MEASURED : set->roles[t] == TRIAL_MEASURED)
                trials[count++] = t;
    return surrogates_rank(set, trials, count, error);
}

static bool assign_roles(surrogate_set *set) {
    free(set->roles);
    set->roles = calloc(set->owner->trial_count + 1, sizeof *set->roles);
    if (!set->roles || !training_assign_roles(set->roles, set->owner))
        return false;
    for (size_t t = 0; t < set->sifted_count; t++)
        set->roles[t] = set->sifted_roles[t];
    return true;
}

gpfit_status surrogates_fit(surrogate_set *set, gpfit_optimizer *owner, bool at_last_step,
                            gpfit_error *error) {
    *set = (surrogate_set){.owner = owner,
                           .asked_step = at_last_step ? 1 : curves_known_step(owner),
                           .acquisition = owner->spec.acquisition};
    set->models = arena_allocate(&set->memory, optimizer_model_count(owner), sizeof(surrogate *));
    size_t *trials = arena_allocate(&set->memory, owner->trial_count, sizeof *trials);
    return set->models && trials && assign_roles(set) && plateaus_find(&set->flat, owner, set->roles)
               ? learn_from_results(set, trials, error)
               : fail_no_memory(error);
}

void surrogates_release(surrogate_set *set) {
    for (size_t i = 0; set->models && i < optimizer_model_count(set->owner); i++)
        surrogate_free(set->models[i]);
    surrogate_free(set->with_wild);
    free(set->roles);
    free(set->ranking);
    free(set->penalty);
    front_free(set->front);
    arena_free(&set->memory);
}

static gpfit_status assume_running(surrogate_set *set, gpfit_error *error) {
    const gpfit_optimizer *owner = set->owner;
    size_t *trials = arena_allocate(&set->memory, owner->trial_count - set->assumed_count, sizeof *trials);
    if (!trials)
        return fail_no_memory(error);
    size_t count = 0;
    for (; set->assumed_count < owner->trial_count; set->assumed_count++)
        if (set->roles[set->assumed_count] == TRIAL_RUNNING)
            trials[count++] = set->assumed_count;
    gpfit_status status = count ? surrogates_rank(set, trials, count, error) : GPFIT_OK;
    for (size_t model = 0; status == GPFIT_OK && model < optimizer_model_count(owner); model++)
        status = assume_as_predicted(set, model, trials, count, error);
    return status;
}

gpfit_status surrogates_prepare(surrogate_set *set, gsl_rng *random, gpfit_error *error) {
    free(set->penalty);
    set->penalty =
        assign_roles(set) ? distance_penalty_create(set->owner, set->roles, set->flat.width) : NULL;
    gpfit_status status = set->penalty ? assume_running(set, error) : fail_no_memory(error);
    if (status == GPFIT_OK)
        status = leanings_weigh(&set->leaning, set->owner, error);
    return status == GPFIT_OK && set->knows_goals ? surrogates_prepare_goals(set, random, error) : status;
}
