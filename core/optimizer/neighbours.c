/* A check on the models, for when they have nothing left to offer.
 *
 * They can be sure, and wrong, about a step or a choice that they have seen only elsewhere: one failure
 * there may be blamed on it, and never tested again. The search then refines the incumbent for ever. So once
 * the gain to be expected is negligible, each untried discrete neighbour of the incumbent gets a trial. */
#include <math.h>
#include <string.h>

#include "core/optimizer/domain.h"
#include "core/optimizer/surrogate_set.h"

/* A trial this near, as a share of the ranges, speaks for a neighbour. For finer steps the incumbent does. */
static const double NEAR_ENOUGH = 0.07;
enum { BAD_RECORD_FAILURES = 3 }; /* two can fall on one value by chance, in the first design alone */

typedef struct {
    const surrogate_set *set;
    const search_space *space;
    double *tried; /* [tried_count][setting_count], as positions */
    size_t tried_count;
    double *centre;           /* the incumbent's position, with NaN for what it lacks */
    double *filled;           /* the same, with those drawn at random */
    double *position, *point; /* of one neighbour */
    double *mobility;
    double *best, best_score;
    gpfit_error *error;
} neighbourhood;

static bool is_tried(const neighbourhood *near) {
    size_t width = near->space->setting_count;
    domain_encode(near->space, near->position, near->point);
    for (size_t i = 0; i < width; i++)
        near->position[i] = isnan(near->centre[i]) ? NAN : near->position[i];
    for (size_t t = 0; t < near->tried_count; t++)
        if (domain_squared_distance(near->space, near->position, near->tried + t * width) <
            NEAR_ENOUGH * NEAR_ENOUGH)
            return true;
    return trials_exclude(near->set->owner, near->point, SAME_POINT_TOLERANCE);
}

/* Whether the neighbour's value of this setting has failed repeatedly, and more often than it has worked. */
static bool has_bad_record(const neighbourhood *near, size_t setting) {
    const gpfit_optimizer *owner = near->set->owner;
    size_t failed = 0, worked = 0;
    for (const trial_record *trial = owner->trials; trial < owner->trials + owner->trial_count; trial++) {
        failed += trial->point[setting] == near->point[setting] && trial->state == GPFIT_TRIAL_FAILED;
        worked += trial->point[setting] == near->point[setting] && trial->state == GPFIT_TRIAL_DONE;
    }
    return failed >= BAD_RECORD_FAILURES && failed > worked;
}

/* Whether the point is predicted to meet the constraints, and to work if its new setting has a bad record. */
static gpfit_status predict_feasible(bool *feasible, const neighbourhood *near, size_t setting) {
    const surrogate_set *set = near->set;
    gpfit_status status = GPFIT_OK;
    *feasible = true;
    for (size_t model = MODEL_FAILURE; status == GPFIT_OK && model < model_of_goal(&set->owner->spec, 1);
         model++) {
        if (!set->models[model] || (model == MODEL_FAILURE && (TUNE("RECORD", 1) == 0 || (TUNE("RECORD", 1) == 1 && !has_bad_record(near, setting)))))
            continue;
        double mean = 0, low, high;
        surrogates_limits(set, model, &low, &high);
        status = surrogate_predict(set->models[model], near->point, 1, &(predicted_cost){.mean = &mean},
                                   near->error);
        *feasible &= mean >= low && mean <= high;
    }
    return status;
}

static gpfit_status consider(neighbourhood *near, size_t setting, double moved) {
    size_t row = near->space->setting_count * sizeof(double);
    if (isnan(moved))
        return GPFIT_OK;
    memcpy(near->position, near->filled, row);
    near->position[setting] = moved;
    near->mobility[setting] = 0;
    bool exists = region_decode(&near->set->owner->spec.allowed, near->point, near->position, near->mobility,
                                ROUND_DIGITS);
    near->mobility[setting] = 1;
    if (!exists || is_tried(near))
        return GPFIT_OK;
    bool feasible;
    double score = -INFINITY;
    gpfit_status status = predict_feasible(&feasible, near, setting);
    if (status == GPFIT_OK && feasible)
        status = surrogates_score(near->set, near->point, 1, &score, NULL, near->error);
    if (status == GPFIT_OK && score > near->best_score) {
        near->best_score = score;
        memcpy(near->best, near->point, row);
    }
    return status;
}

static gpfit_status consider_setting(neighbourhood *near, size_t index) {
    const space_setting *setting = &near->space->settings[index];
    size_t count = setting->choices ? setting->choice_count : setting->step > 0 ? 2 : 0;
    gpfit_status status = GPFIT_OK;
    for (size_t k = 0; status == GPFIT_OK && k < count && !setting->is_fixed && !isnan(near->centre[index]); k++)
        status =
            consider(near, index,
                     setting->choices ? (double)k : setting_move(setting, near->filled[index], k ? 1 : -1));
    return status;
}

static bool locate_trials(neighbourhood *near, arena *memory, gsl_rng *random) {
    const gpfit_optimizer *owner = near->set->owner;
    size_t width = near->space->setting_count;
    near->tried = arena_allocate(memory, owner->trial_count, width * sizeof(double));
    near->centre = arena_allocate(memory, 5, width * sizeof(double));
    if (!near->tried || !near->centre)
        return false;
    near->filled = near->centre + width;
    near->position = near->filled + width;
    near->point = near->position + width;
    near->mobility = near->point + width;
    for (size_t t = 0; t < owner->trial_count; t++)
        if (owner->trials[t].state != GPFIT_TRIAL_ABANDONED)
            domain_encode(near->space, near->tried + near->tried_count++ * width, owner->trials[t].point);
    domain_encode(near->space, near->centre, near->set->ranking[0].point);
    for (size_t i = 0; i < width; i++) {
        const space_setting *setting = &near->space->settings[i];
        if (setting->choices && near->centre[i] >= (double)setting->choice_count) /* no longer offered */
            near->centre[i] = NAN;
        near->mobility[i] = 1;
        near->filled[i] =
            isnan(near->centre[i]) ? setting_draw(setting, gsl_rng_uniform(random)) : near->centre[i];
    }
    return true;
}

gpfit_status surrogates_check_neighbours(double *point, const surrogate_set *set, gsl_rng *random,
                                         gpfit_error *error) {
    if (!TUNE("NEIGH", 1) || !set->ranking[0].feasible || set->owner->spec.space.goal_count > 1 || set->acquisition == ACQUIRE_UCB || set->acquisition == ACQUIRE_THOMPSON)
        return GPFIT_OK;
    double score;
    gpfit_status status = surrogates_score(set, point, 1, &score, NULL, error);
    if (status != GPFIT_OK || score >= NEGLIGIBLE_GAIN)
        return status;
    neighbourhood near = {
        .set = set, .space = &set->owner->spec.space, .best = point, .best_score = -INFINITY, .error = error};
    arena memory = {0};
    if (!locate_trials(&near, &memory, random))
        status = fail_no_memory(error);
    for (size_t i = 0; status == GPFIT_OK && i < near.space->setting_count; i++)
        status = consider_setting(&near, i);
    arena_free(&memory);
    return status;
}
