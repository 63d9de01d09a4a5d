/* Which trial is the one to beat. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/domain.h"
#include "core/optimizer/surrogate_set.h"

static int compare_numbers(double left, double right) {
    return (left > right) - (left < right);
}

static int compare_ranked(const void *a, const void *b) {
    const ranked_trial *left = a, *right = b;
    int order = right->feasible - left->feasible;
    if (!order)
        order = left->feasible ? left->is_moved - right->is_moved
                               : compare_numbers(left->violation, right->violation);
    if (!order)
        order = compare_numbers(left->costs[0], right->costs[0]);
    return order ? order : (left->trial > right->trial) - (left->trial < right->trial);
}

/* A result from outside the region, or with other values of the fixed settings, cannot be had again. What it
 * stands for is the prediction at the nearest point that can. */
static bool move_into_region(double *point, double *position, region *allowed, const double *tried) {
    const search_space *space = allowed->space;
    for (size_t i = 0; i < space->setting_count; i++)
        position[i] =
            setting_encode_within(&space->settings[i], tried[i], setting_draw(&space->settings[i], 0.5));
    if (region_decode(allowed, point, position, NULL, ROUND_STEPS))
        return true;
    memcpy(point, tried, space->setting_count * sizeof *point);
    return false;
}

static bool is_unfinished(const trial_record *trial) {
    return trial->state == GPFIT_TRIAL_PENDING || trial->state == GPFIT_TRIAL_STOPPED;
}

static void place_trial(ranked_trial *entry, double *point, double *position, const surrogate_set *set) {
    optimizer_spec *spec = &set->owner->spec;
    const trial_record *trial = &set->owner->trials[entry->trial];
    entry->point = memcpy(point, trial->point, spec->space.setting_count * sizeof *point);
    entry->is_moved = !trial->is_inside || !region_keeps_fixed(&spec->allowed, point, false);
    entry->feasible = entry->is_moved ? move_into_region(point, position, &spec->allowed, trial->point)
                                      : is_unfinished(trial) || trial_is_feasible(spec, trial);
    entry->feasible &= set->knows_goals && !role_is_broken(set->roles[entry->trial]);
}

/* A measured trial is feasible or not as measured, and any other as predicted. */
static void judge(ranked_trial *entries, size_t count, const surrogate_set *set, size_t model,
                  const double *costs) {
    const optimizer_spec *spec = &set->owner->spec;
    const optimizer_goal *goal = goal_of_model(spec, model);
    double low = 0, high = 0, match = goal ? surrogates_match(set, (size_t)(goal - spec->goals)) : NAN;
    if (!goal)
        surrogates_limits(set, model, &low, &high);
    for (size_t k = 0; k < count; k++) {
        if (goal) {
            entries[k].costs[goal - spec->goals] = isnan(match) ? costs[k] : fabs(costs[k] - match);
            continue;
        }
        double excess = fmax(fmax(low - costs[k], costs[k] - high), 0);
        entries[k].violation += excess;
        if (entries[k].is_moved || is_unfinished(&set->owner->trials[entries[k].trial]))
            entries[k].feasible &= excess == 0;
    }
}

gpfit_status surrogates_rank(surrogate_set *set, const size_t *trials, size_t count, gpfit_error *error) {
    const search_space *space = &set->owner->spec.space;
    size_t width = space->setting_count;
    ranked_trial *grown = realloc(set->ranking, (set->ranked_count + count + 1) * sizeof *grown);
    set->ranking = grown ? grown : set->ranking;
    double *points =
        arena_allocate(&set->memory, count + 1, (width + space->goal_count + 1) * sizeof *points);
    if (!grown || !points)
        return fail_no_memory(error);
    double *position = points + count * width, *predicted = position + width, *costs = predicted + count;
    ranked_trial *entries = grown + set->ranked_count;
    for (size_t k = 0; k < count; k++) {
        entries[k] = (ranked_trial){.trial = trials[k], .costs = costs + k * space->goal_count};
        place_trial(&entries[k], points + k * width, position, set);
    }
    for (size_t model = 0; model < optimizer_model_count(set->owner); model++) {
        if (!set->models[model])
            continue;
        gpfit_status status =
            surrogate_predict(set->models[model], points, count, &(predicted_cost){.mean = predicted}, error);
        if (status != GPFIT_OK)
            return status;
        judge(entries, count, set, model, predicted);
    }
    set->ranked_count += count;
    qsort(set->ranking, set->ranked_count, sizeof *set->ranking, compare_ranked);
    return GPFIT_OK;
}
