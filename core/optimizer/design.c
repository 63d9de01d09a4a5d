/* A random Latin hypercube that grows one point at a time, so it works at any dimension, needs no state,
 * and fills in around trials that it did not choose. Each range is cut into `initial_trials` strata, and
 * twice as many whenever those are full. A candidate takes a least occupied stratum of every setting,
 * and of a few candidates the one farthest from all trials wins. That favours the faces of the box, so the
 * first point takes the middle strata: with many settings, no other would come near the middle. */
#include "core/optimizer/design.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/domain.h"

enum { CANDIDATES = 8, MOST_CANDIDATES = 64 };

typedef struct {
    const gpfit_optimizer *owner;
    const search_space *space;
    size_t strata, stride;
    bool is_first;
    size_t *occupancy; /* [setting_count][stride] */
    double *position, *other, *candidate, *counter;
} design;

static size_t strata_of(const design *plan, const space_setting *setting) {
    double levels = setting_levels(setting);
    bool by_level = setting->choices || (levels > 0 && levels <= (double)plan->strata);
    return by_level ? (size_t)levels : plan->strata;
}

/* Which of `strata` a value lies in; none of them if it is inactive or out of range. */
static double stratum_of(const space_setting *setting, double value, size_t strata) {
    if (setting->choices)
        return value;
    double levels = setting_levels(setting);
    if (levels == (double)strata)
        return round((value - setting->low) / setting->step);
    if (levels > 0 && !setting->log)
        return floor(((value - setting->low) / setting->step + 0.5) / levels * (double)strata);
    return value == setting->high ? (double)strata - 1
                                  : floor(setting_encode(setting, value) * (double)strata);
}

static void count_occupancy(design *plan) {
    for (size_t t = 0; t < plan->owner->trial_count; t++) {
        const trial_record *trial = &plan->owner->trials[t];
        for (size_t i = 0; i < plan->space->setting_count && trial->state != GPFIT_TRIAL_ABANDONED; i++) {
            size_t strata = strata_of(plan, &plan->space->settings[i]);
            double stratum = stratum_of(&plan->space->settings[i], trial->point[i], strata);
            if (stratum >= 0 && stratum < (double)strata)
                plan->occupancy[i * plan->stride + (size_t)stratum]++;
        }
    }
}

static size_t draw_emptiest(const size_t *occupancy, size_t strata, gsl_rng *random) {
    size_t least = SIZE_MAX, ties = 0, chosen = 0;
    for (size_t k = 0; k < strata; k++) {
        if (occupancy[k] > least)
            continue;
        ties = occupancy[k] < least ? 1 : ties + 1;
        least = occupancy[k];
        if (gsl_rng_uniform(random) * (double)ties < 1)
            chosen = k;
    }
    return chosen;
}

static void draw_candidate(design *plan, bool stratified, gsl_rng *random) {
    for (size_t i = 0; i < plan->space->setting_count; i++) {
        const space_setting *setting = &plan->space->settings[i];
        size_t strata = stratified ? strata_of(plan, setting) : 1;
        size_t stratum = draw_emptiest(plan->occupancy + i * plan->stride, strata, random);
        if (stratified && !setting->choices && plan->is_first)
            stratum = (strata - 1 + gsl_rng_uniform_int(random, 2)) / 2;
        if (stratified && !setting->choices && setting_levels(setting) == (double)strata)
            plan->position[i] = setting_move(setting, 0, (double)stratum);
        else
            plan->position[i] =
                setting_draw(setting, ((double)stratum + gsl_rng_uniform(random)) / (double)strata);
    }
    domain_decode(plan->space, plan->candidate, plan->position);
}

static double clearance(design *plan) {
    double nearest = INFINITY;
    domain_encode(plan->space, plan->position, plan->candidate);
    for (size_t t = 0; t < plan->owner->trial_count; t++) {
        if (plan->owner->trials[t].state == GPFIT_TRIAL_ABANDONED)
            continue;
        domain_encode(plan->space, plan->other, plan->owner->trials[t].point);
        nearest = fmin(nearest, domain_squared_distance(plan->space, plan->position, plan->other));
    }
    return nearest;
}

static bool choose_candidate(double *point, design *plan, gsl_rng *random) {
    double widest = -1;
    for (size_t k = 0; k < (widest < 0 ? MOST_CANDIDATES : CANDIDATES); k++) {
        draw_candidate(plan, k < CANDIDATES, random);
        double room = clearance(plan);
        if (room > widest && !trials_exclude(plan->owner, plan->candidate, SAME_POINT_TOLERANCE)) {
            widest = room;
            memcpy(point, plan->candidate, plan->space->setting_count * sizeof *point);
        }
    }
    return widest >= 0;
}

/* Every point passed over is a trial, so this ends within trial_count steps. */
static bool first_untried(double *point, design *plan) {
    for (bool more = true; more;) {
        more = domain_enumerate(plan->space, plan->counter, plan->position, point);
        if (!trials_exclude(plan->owner, point, 0))
            return true;
    }
    return false;
}

gpfit_status design_next(double *point, bool *found, const gpfit_optimizer *self, gsl_rng *random,
                         gpfit_error *error) {
    size_t width = self->plan.space.setting_count;
    design plan = {.owner = self, .space = &self->plan.space, .strata = self->plan.initial_trials};
    size_t placed = self->trial_count - gpfit_optimizer_state_count(self, GPFIT_TRIAL_ABANDONED);
    plan.is_first = placed == 0;
    while (plan.strata <= placed)
        plan.strata *= 2;
    plan.stride = plan.strata;
    for (size_t i = 0; i < width; i++)
        if (plan.space->settings[i].choice_count > plan.stride)
            plan.stride = plan.space->settings[i].choice_count;

    arena memory = {0};
    plan.occupancy = arena_allocate(&memory, width * plan.stride, sizeof *plan.occupancy);
    plan.position = arena_allocate(&memory, width, sizeof(double));
    plan.other = arena_allocate(&memory, width, sizeof(double));
    plan.candidate = arena_allocate(&memory, width, sizeof(double));
    plan.counter = arena_allocate(&memory, width, sizeof(double));
    bool allocated = plan.occupancy && plan.position && plan.other && plan.candidate && plan.counter;
    if (allocated) {
        count_occupancy(&plan);
        *found = choose_candidate(point, &plan, random) || first_untried(point, &plan);
    }
    arena_free(&memory);
    return allocated ? GPFIT_OK : fail_no_memory(error);
}
