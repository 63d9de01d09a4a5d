/* What a new result must beat: the incumbent, a drawn function, or the front. And where to look for it. */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/domain.h"
#include "core/optimizer/grades.h"
#include "core/optimizer/surrogate_set.h"

static const double SMALLEST_REACH = 0.01, LARGEST_REACH = 0.4; /* of a move from a good trial */
enum { GOOD_TRIALS = 5, MOVED_SETTINGS = 6, THOMPSON_POINTS = 192 };

/* An untold corner lies past the front's worst cost by a share of its extent, and by some deviations of the
 * results, so that a front of one point can grow. */
static const double CORNER_SHARE = 0.1, CORNER_MARGIN = 0.3;
static const double FLOOR_MARGIN = 1e-3; /* in deviations */

static const double *draw_good_point(const surrogate_set *set, gsl_rng *random) {
    size_t good = set->unbeaten_count > GOOD_TRIALS ? set->unbeaten_count : GOOD_TRIALS;
    return set->ranking[gsl_rng_uniform_int(random, set->ranked_count < good ? set->ranked_count : good)]
        .point;
}

void surrogates_draw_position(double *position, const surrogate_set *set, bool near_best, gsl_rng *random) {
    const search_space *space = &set->owner->spec.space;
    for (size_t i = 0; i < space->setting_count; i++)
        position[i] = setting_draw(&space->settings[i], gsl_rng_uniform(random));
    if (!near_best)
        return;
    const double *centre = draw_good_point(set, random);
    double reach = SMALLEST_REACH * pow(LARGEST_REACH / SMALLEST_REACH, gsl_rng_uniform(random));
    for (size_t i = 0; i < space->setting_count; i++) {
        const space_setting *setting = &space->settings[i];
        if (isnan(centre[i]))
            continue;
        if (setting->choices) {
            if (centre[i] < (double)setting->choice_count && gsl_rng_uniform(random) > reach)
                position[i] = centre[i];
            continue;
        }
        bool moves = gsl_rng_uniform_int(random, space->setting_count) < MOVED_SETTINGS;
        double moved =
            setting_encode(setting, centre[i]) + (moves ? gsl_ran_gaussian_ziggurat(random, reach) : 0);
        position[i] = fmin(fmax(moved, 0), 1);
    }
}

static gpfit_status draw_function(surrogate_set *set, gsl_rng *random, gpfit_error *error) {
    size_t width = set->owner->spec.space.setting_count;
    double *points = malloc((THOMPSON_POINTS + 1) * width * sizeof *points);
    if (!points)
        return fail_no_memory(error);
    double *position = points + THOMPSON_POINTS * width;
    size_t count = 0;
    for (size_t k = 0; k < THOMPSON_POINTS; k++) {
        const candidate_list *listed = &set->owner->spec.candidates;
        surrogates_draw_position(position, set, k % 2, random);
        if (listed->table)
            memcpy(points + count++ * width,
                   listed->points + gsl_rng_uniform_int(random, listed->count) * width,
                   width * sizeof *points);
        else
            count +=
                region_decode(&set->owner->spec.allowed, points + count * width, position, NULL, ROUND_STEPS);
    }
    gpfit_status status =
        count ? surrogate_draw(set->models[MODEL_OBJECTIVE], points, count, random, error) : GPFIT_OK;
    free(points);
    return status;
}

/* Moves those of entries[count] that no other beats to the front, and returns how many they are. */
static size_t put_unbeaten_first(ranked_trial *entries, size_t count, size_t goals) {
    size_t unbeaten = 0;
    for (size_t k = 0; k < count; k++) {
        bool is_beaten = false;
        for (size_t other = 0; !is_beaten && other < count; other++)
            is_beaten = front_dominates(entries[other].costs, entries[k].costs, goals);
        if (is_beaten)
            continue;
        ranked_trial entry = entries[k];
        entries[k] = entries[unbeaten];
        entries[unbeaten++] = entry;
    }
    return unbeaten;
}

/* One grade of a goal, as a cost. */
static double grade_cost(const surrogate_set *set, size_t goal, const grades *found) {
    const optimizer_goal *own = &set->owner->spec.goals[goal];
    const surrogate *model = set->models[model_of_goal(&set->owner->spec, goal)];
    return found->grade > 0
               ? fabs(surrogate_cost(model, training_goal_value(own, found->best + found->grade)) -
                      surrogate_cost(model, training_goal_value(own, found->best)))
               : 0;
}

/* Past a tie for the best result, a gain counts only up to two grades. A result there lifts that floor. */
static front_goal describe_goal(const surrogate_set *set, size_t goal, const grades *found,
                                const ranked_trial *unbeaten, size_t count) {
    const optimizer_spec *spec = &set->owner->spec;
    double best = INFINITY, worst = -INFINITY, limit = training_goal_limit(spec, &spec->goals[goal]);
    for (size_t k = 0; k < count; k++) {
        best = fmin(best, unbeaten[k].costs[goal]);
        worst = fmax(worst, unbeaten[k].costs[goal]);
    }
    double corner = isnan(limit) ? worst + CORNER_SHARE * (worst - best) + CORNER_MARGIN
                                 : surrogate_cost(set->models[model_of_goal(spec, goal)], limit);
    double floor = found->ties_at_best
                       ? fmin(best, corner) - fmax(2 * grade_cost(set, goal, found), FLOOR_MARGIN)
                       : -INFINITY;
    return (front_goal){floor, corner, surrogates_match(set, goal)};
}

/* The front is that of the predicted costs, so a result that was lucky does not hold it. The corner heeds
 * every feasible trial, or all while there is none. */
static gpfit_status build_front(surrogate_set *set, gpfit_error *error) {
    size_t goals = set->owner->spec.space.goal_count, feasible = 0, own = 0;
    for (; feasible < set->ranked_count && set->ranking[feasible].feasible; feasible++)
        own += !set->ranking[feasible].is_moved;
    size_t heeded = feasible ? feasible : set->ranked_count;
    ranked_trial *copy = malloc((heeded + 1) * sizeof *copy);
    double *costs = zeros_create(feasible, goals);
    front_free(set->front);
    set->front = NULL;
    grades found[SPACE_MAX_GOALS] = {0};
    bool is_made = copy && costs;
    for (size_t g = 0; is_made && g < goals; g++) {
        is_made = grades_find(&found[g], set->owner, g);
        set->is_graded[g] = found[g].grade > 0;
    }
    if (is_made) {
        front_goal described[SPACE_MAX_GOALS];
        size_t count = put_unbeaten_first(memcpy(copy, set->ranking, heeded * sizeof *copy), heeded, goals);
        for (size_t g = 0; g < goals; g++)
            described[g] = describe_goal(set, g, &found[g], copy, feasible ? count : heeded);
        set->unbeaten_count = put_unbeaten_first(set->ranking, own ? own : feasible, goals);
        for (size_t k = 0; k < set->unbeaten_count; k++)
            memcpy(costs + k * goals, set->ranking[k].costs, goals * sizeof *costs);
        for (size_t g = 0; g < goals; g++) /* less than half a grade is no gain */
            for (size_t k = 0; isnan(described[g].match) && k < set->unbeaten_count; k++)
                costs[k * goals + g] -= grade_cost(set, g, &found[g]) / 2;
        set->front = front_create(described, goals, costs, set->unbeaten_count);
    }
    free(copy);
    free(costs);
    return set->front ? GPFIT_OK : fail_no_memory(error);
}

gpfit_status surrogates_prepare_goals(surrogate_set *set, gsl_rng *random, gpfit_error *error) {
    if (spec_uses_front(&set->owner->spec))
        return build_front(set, error);
    if (set->acquisition == ACQUIRE_THOMPSON)
        return draw_function(set, random, error);
    if (set->acquisition != ACQUIRE_NOISY_EI)
        return GPFIT_OK;
    /* The incumbent's true cost is uncertain too, so the improvement is a difference of two. */
    return surrogate_compare_with(set->models[MODEL_OBJECTIVE], set->ranking[0].point, error);
}
