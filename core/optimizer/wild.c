/* Results that are far worse than their settings account for, as when a run now and then diverges.
 *
 * A Gaussian model takes them for noise or for narrow peaks, and loses the detail of the rest. They show as a
 * group beyond a gap in the results, or as a lopsided tail among its leave-one-out errors. Then a second
 * model is fitted without them, and is kept if this makes the results more probable, where a wild one falls
 * anywhere in their range, at a rate that is fitted. Where two are neighbours the place may be to blame, so
 * those count as failures, and the search stays away. */
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

#include "core/base/sort.h"
#include "core/optimizer/domain.h"
#include "core/optimizer/surrogate_set.h"

static const double LOPSIDED = 0.6;   /* the errors' skewness */
static const double WIDE_GAP = 0.15;  /* of the results' range */
static const double UNFORETOLD = 0.5; /* the mean error of the rows beyond it, in deviations */
static const double SUSPECT = 1,
                    WILD = 3;       /* in deviations: by the model that has them, and by the one without */
static const double LEAST_GAIN = 2; /* nats */
static const double HOPELESS = 8;   /* nats behind, after which no other set is tried */
enum { LEAST_ROWS = 8, MOST_ROWS = 320, MOST_ROUNDS = 3 };

typedef struct {
    surrogate_set *set;
    size_t count, *trials;            /* the measured ones */
    double *values, *scores, *errors; /* each [count]; the errors are those of the model that has all */
    double *positions;                /* [count][setting_count] */
    trial_role *roles;                /* [trial_count], with the suspects as diverged */
} inquiry;

/* Marks the rows whose scores are above a limit, and counts them. Returns whether that changed anything. */
static bool mark_above(inquiry *self, double limit, size_t *marked) {
    bool changes = false;
    size_t best = gpfit_optimizer_best_seen(self->set->owner);
    *marked = 0;
    for (size_t k = 0; k < self->count; k++) {
        trial_role role =
            self->scores[k] > limit && self->trials[k] + 1 != best ? TRIAL_DIVERGED : TRIAL_MEASURED;
        changes |= self->roles[self->trials[k]] != role;
        self->roles[self->trials[k]] = role;
        *marked += role == TRIAL_DIVERGED;
    }
    return changes;
}

/* Each row's error by a model that has only the rows that are not marked. */
static gpfit_status score_rows(inquiry *self, surrogate *model, size_t marked, gpfit_error *error) {
    size_t kept = self->count - marked;
    gpfit_status status = surrogate_held_out(model, self->scores, error);
    for (size_t k = self->count; status == GPFIT_OK && k-- > 0;) {
        if (self->roles[self->trials[k]] == TRIAL_MEASURED) {
            self->scores[k] = self->scores[--kept];
            continue;
        }
        double mean = 0, variance = 0;
        status = surrogate_predict(model, self->set->owner->trials[self->trials[k]].point, 1,
                                   &(predicted_cost){.mean = &mean, .variance = &variance}, error);
        self->scores[k] =
            (surrogate_cost(model, self->values[k]) - mean) / sqrt(variance + surrogate_noise(model));
    }
    return status;
}

static double wild_evidence(const inquiry *self, size_t marked) {
    double range = gsl_stats_max(self->values, 1, self->count) - gsl_stats_min(self->values, 1, self->count);
    double rate = (double)marked / (double)self->count;
    return (double)marked * log(rate / range) + (double)(self->count - marked) * log1p(-rate) - LEAST_GAIN;
}

static bool has_wild_neighbour(const inquiry *self, size_t row) {
    const search_space *space = &self->set->owner->spec.space;
    size_t nearest = row;
    double least = INFINITY;
    for (size_t k = 0; k < self->count; k++) {
        double apart = domain_squared_distance(space, self->positions + k * space->setting_count,
                                               self->positions + row * space->setting_count);
        nearest = k != row && apart < least ? k : nearest;
        least = k != row ? fmin(least, apart) : least;
    }
    return self->roles[self->trials[nearest]] == TRIAL_DIVERGED;
}

static void adopt(const inquiry *self, surrogate *model) {
    surrogate_set *set = self->set;
    if (set->with_wild)
        surrogate_free(set->models[MODEL_OBJECTIVE]);
    else
        set->with_wild = set->models[MODEL_OBJECTIVE];
    set->models[MODEL_OBJECTIVE] = model;
    set->sifted_count = set->owner->trial_count;
    for (size_t k = 0; k < self->count; k++) {
        trial_role role = self->roles[self->trials[k]];
        set->roles[self->trials[k]] =
            role == TRIAL_DIVERGED && !has_wild_neighbour(self, k) ? TRIAL_UNUSED : role;
    }
    memcpy(set->sifted_roles, set->roles, set->sifted_count * sizeof *set->roles);
}

/* Sets aside the rows whose scores are above a limit, and then again those that the model without them finds
 * wild. */
static gpfit_status try_without(inquiry *self, double limit, gpfit_error *error) {
    surrogate_set *set = self->set;
    double best = surrogate_evidence(set->models[MODEL_OBJECTIVE]);
    gpfit_status status = GPFIT_OK;
    size_t marked;
    for (size_t round = 0; status == GPFIT_OK && round < MOST_ROUNDS && mark_above(self, limit, &marked) &&
                           marked > 0 && 2 * marked < self->count;
         round++) {
        surrogate *model;
        warm_start warm = surrogate_warm_start(set->models[MODEL_OBJECTIVE]);
        warm.warp_level /= set->with_wild ? 1 : 2; /* it was bent by the wild ones */
        if ((status = training_fit(&model, set->owner, self->roles, MODEL_OBJECTIVE, &warm, error)) || !model)
            break;
        double evidence = surrogate_evidence(model) + wild_evidence(self, marked);
        status = score_rows(self, model, marked, error);
        if (evidence > best)
            adopt(self, model);
        else
            surrogate_free(model);
        if (evidence < best - HOPELESS)
            break;
        best = fmax(best, evidence);
        limit = WILD;
    }
    return status;
}

/* Makes the losses the scores, and gives the one below the first wide gap in their worse half. Infinite if
 * there is none, or if the model foretold the rows beyond it. */
static double find_gap(inquiry *self) {
    for (size_t k = 0; k < self->count; k++)
        self->scores[k] = spec_goal_loss(self->set->owner->spec.goals, self->values[k]);
    sort_numbers(self->scores, self->count);
    double wide = WIDE_GAP * (self->scores[self->count - 1] - self->scores[0]), below = INFINITY, sum = 0,
           beyond = 0;
    for (size_t k = self->count / 2; isinf(below) && k + 1 < self->count; k++)
        below = self->scores[k + 1] - self->scores[k] > wide ? self->scores[k] : below;
    for (size_t k = 0; k < self->count; k++) {
        self->scores[k] = spec_goal_loss(self->set->owner->spec.goals, self->values[k]);
        sum += self->scores[k] > below ? self->errors[k] : 0;
        beyond += self->scores[k] > below;
    }
    return sum > UNFORETOLD * beyond ? below : INFINITY;
}

static gpfit_status inquire(inquiry *self, gpfit_error *error) {
    gpfit_status status = surrogate_held_out(self->set->models[MODEL_OBJECTIVE], self->errors, error);
    if (status != GPFIT_OK || (status = try_without(self, find_gap(self), error)) != GPFIT_OK ||
        self->set->with_wild || !(gsl_stats_skew(self->errors, 1, self->count) > LOPSIDED))
        return status;
    memcpy(self->scores, self->errors, self->count * sizeof *self->scores);
    return try_without(self, SUSPECT * gsl_stats_sd(self->errors, 1, self->count), error);
}

gpfit_status surrogates_set_wild_aside(surrogate_set *set, gpfit_error *error) {
    const gpfit_optimizer *owner = set->owner;
    const optimizer_spec *spec = &owner->spec;
    size_t total = owner->trial_count;
    if (!set->models[MODEL_OBJECTIVE] || !spec->warp || spec->has_own_model || spec->space.fidelity.column ||
        spec->data->likelihood->sites || spec_uses_front(spec))
        return GPFIT_OK;
    inquiry self = {set,
                    .trials = arena_allocate(&set->memory, total, sizeof *self.trials),
                    .values = arena_allocate(&set->memory, total, sizeof(double)),
                    .scores = arena_allocate(&set->memory, total, sizeof(double)),
                    .errors = arena_allocate(&set->memory, total, sizeof(double)),
                    .positions =
                        arena_allocate(&set->memory, total, spec->space.setting_count * sizeof(double)),
                    .roles = arena_allocate(&set->memory, total, sizeof *self.roles)};
    set->sifted_roles = arena_allocate(&set->memory, total, sizeof *set->sifted_roles);
    if (!self.trials || !self.values || !self.scores || !self.errors || !self.positions || !self.roles ||
        !set->sifted_roles)
        return fail_no_memory(error);
    memcpy(self.roles, set->roles, total * sizeof *self.roles);
    for (size_t t = 0; t < total; t++) {
        self.trials[self.count] = t;
        domain_encode(&spec->space, self.positions + self.count * spec->space.setting_count,
                      owner->trials[t].point);
        self.values[self.count] = training_goal_value(spec->goals, owner->trials[t].values[0]);
        self.count += set->roles[t] == TRIAL_MEASURED;
    }
    return self.count >= LEAST_ROWS && self.count <= MOST_ROWS ? inquire(&self, error) : GPFIT_OK;
}
