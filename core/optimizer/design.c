/* A random Latin hypercube that grows one point at a time, so it works at any dimension, needs no state,
 * and fills in around trials that it did not choose. Each range is cut into `initial_trials` strata, and
 * twice as many whenever those are full. A candidate takes a least occupied stratum of every setting,
 * and of a few candidates the one farthest from all trials wins. That favours the faces of the box, so the
 * first point takes the middle strata: with many settings, no other would come near the middle. Of a list,
 * the row nearest to a single draw is taken, since the farthest rows are its oddest. A setting with a default
 * is drawn towards it, less so with each trial. */
#include "core/optimizer/design.h"

#include <math.h>
#include <string.h>

#include "core/base/random.h"
#include "core/optimizer/domain.h"
#include "core/optimizer/leanings.h"

enum { CANDIDATES = 8, MOST_CANDIDATES = 64, MOST_LISTED = 2048 };
static const double FIRST_REACH = 0.3;

typedef struct {
    gpfit_optimizer *owner;
    const search_space *space;
    size_t strata, stride;
    bool is_first;
    double reach;      /* the share of its way from a default that a draw keeps */
    size_t *occupancy; /* [setting_count][stride] */
    double *position, *other, *candidate;
    double *listed; /* [listed_count][setting_count]: the positions of some untried rows of a list */
    size_t *listed_rows, listed_count;
} design;

static size_t strata_of(const design *spec, const space_setting *setting) {
    double levels = setting_levels(setting);
    bool by_level = setting->choices || (levels > 0 && levels <= (double)spec->strata);
    return by_level ? (size_t)levels : spec->strata;
}

/* Which of `strata` a value lies in; none of them if it is inactive or out of range. */
static double stratum_of(const space_setting *setting, double value, size_t strata) {
    if (setting->choices)
        return value;
    double levels = setting_levels(setting);
    if (levels == (double)strata)
        return round((value - setting->low) / setting->step);
    if (levels > 0 && !setting->log && !setting->has_both_scales)
        return floor(((value - setting->low) / setting->step + 0.5) / levels * (double)strata);
    return value == setting->high ? (double)strata - 1
                                  : floor(setting_encode(setting, value) * (double)strata);
}

static void count_occupancy(design *spec) {
    for (size_t t = 0; t < spec->owner->trial_count; t++) {
        const trial_record *trial = &spec->owner->trials[t];
        for (size_t i = 0; i < spec->space->setting_count && trial->state != GPFIT_TRIAL_ABANDONED; i++) {
            size_t strata = strata_of(spec, &spec->space->settings[i]);
            double stratum = stratum_of(&spec->space->settings[i], trial->point[i], strata);
            if (stratum >= 0 && stratum < (double)strata)
                spec->occupancy[i * spec->stride + (size_t)stratum]++;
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

static bool is_tried(const void *owner, const double *point) {
    return trials_exclude(owner, point, 0);
}

/* From a random row on, in steps that visit each once. */
static void sample_list(design *spec, gsl_rng *random) {
    enum { PRIME_ABOVE_ROWS = 15485863 };
    const optimizer_spec *own = &spec->owner->spec;
    size_t width = spec->space->setting_count, count = own->candidates.count;
    for (size_t k = 0, row = gsl_rng_uniform_int(random, count);
         k < count && spec->listed_count < MOST_LISTED; k++, row = (row + PRIME_ABOVE_ROWS) % count) {
        const double *point = own->candidates.points + row * width;
        if (!region_keeps_fixed(&own->allowed, point, false) || is_tried(spec->owner, point))
            continue;
        domain_encode(spec->space, spec->listed + spec->listed_count * width, point);
        spec->listed_rows[spec->listed_count++] = row;
    }
}

static bool take_nearest_listed(design *spec) {
    size_t width = spec->space->setting_count;
    double nearest = INFINITY;
    for (size_t k = 0; k < spec->listed_count; k++) {
        double apart = domain_squared_distance(spec->space, spec->position, spec->listed + k * width);
        if (apart < nearest) {
            nearest = apart;
            memcpy(spec->candidate, spec->owner->spec.candidates.points + spec->listed_rows[k] * width,
                   width * sizeof(double));
        }
    }
    return spec->listed_count > 0;
}

static double lean_to_default(const design *spec, const space_setting *setting, double position,
                              gsl_rng *random) {
    double usual = setting_encode(setting, setting->usual);
    if (setting->choices)
        return gsl_rng_uniform(random) < spec->reach ? position : usual;
    return usual + spec->reach * (position - usual);
}

/* False if it leads to no point that may be suggested. */
static bool draw_candidate(design *spec, bool stratified, gsl_rng *random) {
    for (size_t i = 0; i < spec->space->setting_count; i++) {
        const space_setting *setting = &spec->space->settings[i];
        size_t strata = stratified ? strata_of(spec, setting) : 1;
        size_t stratum = draw_emptiest(spec->occupancy + i * spec->stride, strata, random);
        if (stratified && !setting->choices && spec->is_first)
            stratum = (strata - 1 + gsl_rng_uniform_int(random, 2)) / 2;
        if (stratified && !setting->choices && setting_levels(setting) == (double)strata)
            spec->position[i] = setting_move(setting, 0, (double)stratum);
        else
            spec->position[i] =
                setting_draw(setting, ((double)stratum + gsl_rng_uniform(random)) / (double)strata);
        if (stratified && spec->reach < 1 && !isnan(setting->usual))
            spec->position[i] = lean_to_default(spec, setting, spec->position[i], random);
    }
    if (spec->listed)
        return take_nearest_listed(spec);
    return region_decode_inward(&spec->owner->spec.allowed, spec->candidate, spec->position, random) &&
           !trials_exclude(spec->owner, spec->candidate, SAME_POINT_TOLERANCE);
}

static double clearance(design *spec) {
    double nearest = INFINITY;
    domain_encode(spec->space, spec->position, spec->candidate);
    for (size_t t = 0; t < spec->owner->trial_count; t++) {
        if (spec->owner->trials[t].state == GPFIT_TRIAL_ABANDONED)
            continue;
        domain_encode(spec->space, spec->other, spec->owner->trials[t].point);
        nearest = fmin(nearest, domain_squared_distance(spec->space, spec->position, spec->other));
    }
    return nearest;
}

static bool choose_candidate(double *point, design *spec, gsl_rng *random) {
    double widest = -1;
    for (size_t k = 0; k < (widest < 0 ? MOST_CANDIDATES : spec->listed ? 1 : CANDIDATES); k++) {
        double room = draw_candidate(spec, k < CANDIDATES, random) ? clearance(spec) : -1;
        if (room > widest) {
            widest = room;
            memcpy(point, spec->candidate, spec->space->setting_count * sizeof *point);
        }
    }
    return widest >= 0;
}

gpfit_status design_next(double *point, bool *found, gpfit_optimizer *self, gsl_rng *random,
                         gpfit_error *error) {
    size_t width = self->spec.space.setting_count;
    design spec = {.owner = self, .space = &self->spec.space, .strata = self->spec.initial_trials};
    size_t placed = trials_placed(self);
    spec.reach = FIRST_REACH + (1 - FIRST_REACH) * (double)placed / (double)self->spec.initial_trials;
    spec.reach = spec.reach < 1 && leanings_trust_defaults(self) ? spec.reach : 1;
    spec.is_first = placed == 0;
    while (spec.strata <= placed)
        spec.strata *= 2;
    spec.stride = spec.strata;
    for (size_t i = 0; i < width; i++)
        if (spec.space->settings[i].choice_count > spec.stride)
            spec.stride = spec.space->settings[i].choice_count;

    arena memory = {0};
    spec.occupancy = arena_allocate(&memory, width * spec.stride, sizeof *spec.occupancy);
    spec.position = arena_allocate(&memory, width, sizeof(double));
    spec.other = arena_allocate(&memory, width, sizeof(double));
    spec.candidate = arena_allocate(&memory, width, sizeof(double));
    bool has_list = self->spec.candidates.table;
    spec.listed = has_list ? arena_allocate(&memory, MOST_LISTED, width * sizeof(double)) : NULL;
    spec.listed_rows = has_list ? arena_allocate(&memory, MOST_LISTED, sizeof(size_t)) : NULL;
    bool allocated = spec.occupancy && spec.position && spec.other && spec.candidate &&
                     (!has_list || (spec.listed && spec.listed_rows));
    if (allocated) {
        count_occupancy(&spec);
        if (has_list)
            sample_list(&spec, random);
        *found = choose_candidate(point, &spec, random);
    }
    arena_free(&memory);
    if (!allocated)
        return fail_no_memory(error);
    if (*found || has_list)
        return GPFIT_OK;
    region *allowed = &self->spec.allowed;
    gpfit_status status = region_find(allowed, point, found, is_tried, self, random, error);
    if (status != GPFIT_OK || *found || allowed->known.count == 0)
        return status;
    /* With these draws, region_check found a point. */
    return region_find(allowed, point, found, is_tried, self, random_stream(0, 0), error);
}
