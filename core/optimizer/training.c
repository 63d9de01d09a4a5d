#include "core/optimizer/training.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sort.h"
#include "core/optimizer/curves.h"
#include "core/optimizer/domain.h"
#include "core/optimizer/warp.h"

static const double LARGEST_MEASUREMENT = 1e150;

/* A default model's few parameters are settled by so many rows. It is then conditioned on all, except for
 * the classifier, which would take many factorizations. Trials that may be stopped come often, and take half.
 */
enum { MOST_FITTED_ROWS = 320, MOST_KNOWN_ROWS = 2000 /* that a posterior holds */ };

static bool is_dropped(const optimizer_spec *spec, const trial_record *trial) {
    for (size_t i = 0; spec->data->empty_inputs == EMPTY_INPUTS_DROP && i < spec->space.setting_count; i++)
        if (isnan(trial->point[i]) && setting_is_active(&spec->space.settings[i], trial->point))
            return true;
    return false;
}

static double model_sign(const optimizer_spec *spec, size_t model) {
    const optimizer_goal *goal = goal_of_model(spec, model);
    if (goal || model == MODEL_FAILURE)
        return goal && goal->kind == GOAL_MAXIMIZE ? -1 : 1;
    return isfinite(spec->space.constraints[model - MODEL_FIRST_CONSTRAINT].max) ? 1 : -1;
}

static double bounded(double value) {
    return fabs(value) > LARGEST_MEASUREMENT ? copysign(LARGEST_MEASUREMENT, value) : value;
}

double training_goal_value(const optimizer_goal *goal, double value) {
    return bounded(goal->is_log ? log(value) : value);
}

double training_goal_limit(const optimizer_spec *spec, const optimizer_goal *goal) {
    for (size_t i = 0; goal->kind != GOAL_MATCH && i < spec->space.constraint_count; i++) {
        const space_constraint *limits = &spec->space.constraints[i];
        double limit = goal->kind == GOAL_MAXIMIZE ? limits->min : limits->max;
        if (spec->sources[i].goal == goal && isfinite(limit))
            return training_goal_value(goal, limit);
    }
    return NAN;
}

/* A known constraint needs no model, and nor does one that only sets a corner of the front. */
static bool is_needed(const optimizer_spec *spec, size_t model) {
    if (model == MODEL_FAILURE || goal_of_model(spec, model))
        return true;
    const constraint_source *source = &spec->sources[model - MODEL_FIRST_CONSTRAINT];
    const space_constraint *limits = &spec->space.constraints[model - MODEL_FIRST_CONSTRAINT];
    return !source->known && !source->is_listed &&
           !(source->goal && spec_uses_front(spec) && isinf(limits->max - limits->min) &&
             !isnan(training_goal_limit(spec, source->goal)));
}

/* What a trial says to a model; NaN for nothing. */
static double measurement(const gpfit_optimizer *owner, const trial_role *roles, size_t index, size_t model) {
    const trial_record *trial = &owner->trials[index];
    if (model == MODEL_FAILURE)
        return roles[index] < TRIAL_MEASURED ? NAN : (double)role_is_broken(roles[index]);
    if (roles[index] == TRIAL_UNUSED || roles[index] == TRIAL_DIVERGED)
        return NAN;
    const optimizer_goal *goal = goal_of_model(&owner->spec, model);
    if (goal)
        return training_goal_value(goal, owner->spec.space.fidelity.column
                                             ? curve_latest_value(&owner->spec, trial)
                                             : trial->values[goal - owner->spec.goals]);
    bool is_final = roles[index] != TRIAL_RUNNING && trial->state != GPFIT_TRIAL_STOPPED;
    return is_final ? bounded(trial->constraints[model - MODEL_FIRST_CONSTRAINT]) : NAN;
}

/* The same, turned so that lower is better. */
static double loss(const gpfit_optimizer *owner, const trial_role *roles, size_t index, size_t model) {
    const optimizer_goal *goal = goal_of_model(&owner->spec, model);
    double value = measurement(owner, roles, index, model);
    return goal && goal->kind == GOAL_MATCH ? fabs(value - training_goal_value(goal, goal->match))
                                            : model_sign(&owner->spec, model) * value;
}

/* A result absurdly far on the bad side of the others counts as a failure. Results near a value to match can
 * be ever so close together, which makes no other absurd. scratch[trial_count] */
static void mark_diverged(trial_role *roles, const gpfit_optimizer *owner, size_t model, double *scratch) {
    const optimizer_spec *spec = &owner->spec;
    const optimizer_goal *goal = goal_of_model(spec, model);
    size_t count = 0, best = spec->space.constraint_count > 0 ? gpfit_optimizer_best_seen(owner) : 0;
    for (size_t t = 0; t < owner->trial_count; t++) {
        scratch[count] = loss(owner, roles, t, model);
        count += !isnan(scratch[count]);
    }
    sort_numbers(scratch, count);
    double limit = warp_last_ordinary(scratch, count);
    if (!goal) {
        const space_constraint *bounds = &spec->space.constraints[model - MODEL_FIRST_CONSTRAINT];
        limit = fmax(limit, model_sign(spec, model) > 0 ? bounds->max : -bounds->min);
    } else if (spec_uses_front(spec) && count > 0) { /* the first design is ordinary, unless it holds a gap */
        size_t early = 0;
        for (size_t t = 0; t < owner->trial_count && early < spec->initial_trials; t++) {
            scratch[early] = loss(owner, roles, t, model);
            early += !isnan(scratch[early]);
        }
        sort_numbers(scratch, early);
        limit = fmax(limit, warp_last_ordinary(scratch, early));
    }
    for (size_t t = 0; t < owner->trial_count; t++)
        if (loss(owner, roles, t, model) > limit && t + 1 != best && roles[t] != TRIAL_RUNNING)
            roles[t] = TRIAL_DIVERGED;
}

bool training_assign_roles(trial_role *roles, const gpfit_optimizer *owner) {
    static const trial_role by_state[] = {
        [GPFIT_TRIAL_DONE] = TRIAL_MEASURED,    [GPFIT_TRIAL_PENDING] = TRIAL_RUNNING,
        [GPFIT_TRIAL_FAILED] = TRIAL_FAILED,    [GPFIT_TRIAL_ABANDONED] = TRIAL_UNUSED,
        [GPFIT_TRIAL_STOPPED] = TRIAL_MEASURED, [GPFIT_TRIAL_PARTIAL] = TRIAL_PARTIAL};
    const optimizer_spec *spec = &owner->spec;
    double *scratch = zeros_create(1, owner->trial_count);
    if (!scratch)
        return false;
    for (size_t t = 0; t < owner->trial_count; t++)
        roles[t] = is_dropped(spec, &owner->trials[t]) ? TRIAL_UNUSED : by_state[owner->trials[t].state];
    for (size_t model = 0; spec->warp && model < optimizer_model_count(owner); model++)
        if (model != MODEL_FAILURE && is_needed(spec, model) &&
            !(goal_of_model(spec, model) && (spec->space.fidelity.column || spec_counts_results(spec))))
            mark_diverged(roles, owner, model, scratch);
    free(scratch);
    return true;
}

/* Equal results say nothing by themselves, but beside failures, constraints or other goals they mark a place
 * to start. */
static bool learns_from_equal_values(const gpfit_optimizer *owner, const trial_role *roles, size_t model) {
    const optimizer_spec *spec = &owner->spec;
    if (!goal_of_model(spec, model))
        return model != MODEL_FAILURE;
    for (size_t t = 0; t < owner->trial_count; t++)
        if (role_is_broken(roles[t]))
            return true;
    return spec->space.constraint_count > spec->allowed.known.count || spec->space.goal_count > 1;
}

/* Moves `most` of trials[count] to the front: the best quarter, where the model must be right in
 * detail, and the others at even steps through the ranks. For the classifier, the latest count as the best.
 */
static bool put_sample_first(size_t *trials, size_t count, size_t most, const gpfit_optimizer *owner,
                             const trial_role *roles, size_t model) {
    size_t *order = calloc(2 * count, sizeof *order), best = most / 4;
    double *losses = zeros_create(1, count);
    bool is_made = order && losses;
    for (size_t k = 0; is_made && k < count; k++) {
        order[count + k] = trials[k];
        losses[k] = model == MODEL_FAILURE ? -(double)k : loss(owner, roles, trials[k], model);
    }
    if (is_made)
        gsl_sort_index(order, losses, 1, count);
    for (size_t rank = 0, taken = 0, left = count; is_made && rank < count; rank++) {
        bool is_taken = rank < best || (taken - best) * (count - best) <= (rank - best) * (most - best);
        trials[is_taken ? taken++ : --left] = order[count + order[rank]];
    }
    free(order);
    free(losses);
    return is_made;
}

static gpfit_status fit_rows(surrogate **fitted, arena *memory, gpfit_optimizer *owner,
                             const trial_role *roles, size_t model, const warm_start *warm,
                             gpfit_error *error) {
    const optimizer_spec *spec = &owner->spec;
    const optimizer_goal *goal = goal_of_model(spec, model);
    size_t width = spec->space.setting_count, count = 0;
    size_t *trials = arena_allocate(memory, owner->trial_count, sizeof *trials);
    double *values = arena_allocate(memory, owner->trial_count, (width + 3) * sizeof(double));
    if (!trials || !values)
        return fail_no_memory(error);
    for (size_t t = 0; t < owner->trial_count; t++)
        if (!isnan(measurement(owner, roles, t, model)))
            trials[count++] = t;
    bool has_steps = goal && spec->space.fidelity.column;
    size_t most = has_steps ? MOST_FITTED_ROWS / 2 : MOST_FITTED_ROWS;
    bool is_sampled = count > most && !(goal && spec->has_own_model), differ = false;
    if (count > MOST_KNOWN_ROWS && !put_sample_first(trials, count, MOST_KNOWN_ROWS, owner, roles, model))
        return fail_no_memory(error);
    count = count < MOST_KNOWN_ROWS ? count : MOST_KNOWN_ROWS;
    if (is_sampled && !put_sample_first(trials, count, most, owner, roles, model))
        return fail_no_memory(error);
    count = is_sampled && model == MODEL_FAILURE ? most : count;
    double *variances = values + count, *steps = variances + count, *points = steps + count;
    surrogate_data data = {.model = model,
                           .count = count,
                           .fitted_count = is_sampled ? most : count,
                           .points = points,
                           .values = values,
                           .sign = model_sign(spec, model),
                           .may_warp = spec->warp && model != MODEL_FAILURE &&
                                       !(goal && (spec_uses_front(spec) || spec_counts_results(spec))),
                           .only_continues = warm != &owner->warm[model],
                           .warm = warm,
                           .revision = owner->revision};
    for (size_t k = 0; k < count; k++) {
        const trial_record *trial = &owner->trials[trials[k]];
        if (goal && trial->variance > 0) {
            data.variances = variances;
            variances[k] = trial->variance / (goal->is_log ? trial->values[0] * trial->values[0] : 1);
        }
        values[k] = measurement(owner, roles, trials[k], model);
        differ |= values[k] != values[0];
        memcpy(points + k * width, trial->point, width * sizeof(double));
    }
    if (has_steps) {
        curves_place_steps(steps, owner, trials, count);
        data.steps = steps;
    }
    bool learns = differ || (count > 0 && learns_from_equal_values(owner, roles, model));
    return learns ? surrogate_fit(fitted, owner, &data, error) : GPFIT_OK;
}

gpfit_status training_fit(surrogate **fitted, gpfit_optimizer *owner, const trial_role *roles, size_t model,
                          const warm_start *warm, gpfit_error *error) {
    arena memory = {0};
    *fitted = NULL;
    gpfit_status status = is_needed(&owner->spec, model)
                              ? fit_rows(fitted, &memory, owner, roles, model, warm, error)
                              : GPFIT_OK;
    arena_free(&memory);
    return status;
}
