/* Which trials train which model, and which trial is the one to beat. */
#include "core/optimizer/surrogate_set.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/domain.h"
#include "core/optimizer/warp.h"

static const double NOISY_ABOVE = 1e-3; /* a noise variance, as a share of the results' */
static const double LARGEST_MEASUREMENT = 1e150;

typedef enum { TRIAL_UNUSED, TRIAL_MEASURED, TRIAL_BROKEN } trial_role;

/* Scratch arrays with room for every trial. */
typedef struct {
    trial_role *roles;
    size_t *trials;
    double *points, *values, *variances;
} training;

static bool training_allocate(training *rows, arena *memory, const gpfit_optimizer *owner) {
    size_t count = owner->trial_count;
    rows->roles = arena_allocate(memory, count, sizeof *rows->roles);
    rows->trials = arena_allocate(memory, count, sizeof *rows->trials);
    rows->points = arena_allocate(memory, count, owner->spec.space.setting_count * sizeof(double));
    rows->values = arena_allocate(memory, count, sizeof(double));
    rows->variances = arena_allocate(memory, count, sizeof(double));
    return rows->roles && rows->trials && rows->points && rows->values && rows->variances;
}

static void training_set(training *rows, size_t row, const gpfit_optimizer *owner, size_t trial) {
    size_t width = owner->spec.space.setting_count;
    rows->trials[row] = trial;
    memcpy(rows->points + row * width, owner->trials[trial].point, width * sizeof(double));
}

static bool is_dropped(const optimizer_spec *spec, const trial_record *trial) {
    for (size_t i = 0; spec->data->empty_inputs == EMPTY_INPUTS_DROP && i < spec->space.setting_count; i++)
        if (isnan(trial->point[i]) && setting_is_active(&spec->space.settings[i], trial->point))
            return true;
    return false;
}

static double model_sign(const search_space *space, size_t model) {
    if (model < MODEL_FIRST_CONSTRAINT)
        return model == MODEL_OBJECTIVE && space->goal == GOAL_MAXIMIZE ? -1 : 1;
    return isfinite(space->constraints[model - MODEL_FIRST_CONSTRAINT].max) ? 1 : -1;
}

/* What a trial says to a model; NaN for nothing. */
static double measurement(const gpfit_optimizer *owner, const training *rows, size_t index, size_t model) {
    const trial_record *trial = &owner->trials[index];
    if (model == MODEL_FAILURE)
        return rows->roles[index] == TRIAL_UNUSED ? NAN : (double)(rows->roles[index] == TRIAL_BROKEN);
    if (rows->roles[index] != TRIAL_MEASURED)
        return NAN;
    double value =
        model == MODEL_OBJECTIVE ? trial->value : trial->constraints[model - MODEL_FIRST_CONSTRAINT];
    if (model == MODEL_OBJECTIVE && owner->spec.log_target)
        return log(value);
    return fabs(value) > LARGEST_MEASUREMENT ? copysign(LARGEST_MEASUREMENT, value) : value;
}

/* A result absurdly far on the bad side of the others counts as a failure. */
static void mark_diverged(training *rows, const gpfit_optimizer *owner, size_t model) {
    const search_space *space = &owner->spec.space;
    double sign = model_sign(space, model);
    size_t count = 0;
    for (size_t t = 0; t < owner->trial_count; t++) {
        rows->values[count] = sign * measurement(owner, rows, t, model);
        count += !isnan(rows->values[count]);
    }
    gsl_sort(rows->values, 1, count);
    double limit = warp_last_ordinary(rows->values, count);
    if (model >= MODEL_FIRST_CONSTRAINT) {
        const space_constraint *bounds = &space->constraints[model - MODEL_FIRST_CONSTRAINT];
        limit = fmax(limit, sign > 0 ? bounds->max : -bounds->min);
    }
    for (size_t t = 0; t < owner->trial_count; t++) {
        bool alone_feasible = space->constraint_count > 0 && trial_is_feasible(space, &owner->trials[t]) &&
                              t + 1 == gpfit_optimizer_best_seen(owner);
        if (sign * measurement(owner, rows, t, model) > limit && !alone_feasible)
            rows->roles[t] = TRIAL_BROKEN;
    }
}

static void assign_roles(training *rows, const gpfit_optimizer *owner) {
    for (size_t t = 0; t < owner->trial_count; t++) {
        const trial_record *trial = &owner->trials[t];
        if (is_dropped(&owner->spec, trial))
            continue;
        if (trial->state == GPFIT_TRIAL_DONE || trial->state == GPFIT_TRIAL_FAILED)
            rows->roles[t] = trial->state == GPFIT_TRIAL_DONE ? TRIAL_MEASURED : TRIAL_BROKEN;
    }
    for (size_t model = 0; owner->spec.warp && model < optimizer_model_count(owner); model++)
        if (model != MODEL_FAILURE)
            mark_diverged(rows, owner, model);
}

/* Equal results say nothing by themselves, but beside failures or constraints they mark a place to start. */
static bool learns_from_equal_values(const gpfit_optimizer *owner, const training *rows, size_t model) {
    if (model != MODEL_OBJECTIVE)
        return model != MODEL_FAILURE;
    for (size_t t = 0; t < owner->trial_count; t++)
        if (rows->roles[t] == TRIAL_BROKEN)
            return true;
    return owner->spec.space.constraint_count > 0;
}

static gpfit_status fit_model(surrogate_set *set, training *rows, size_t model, gpfit_error *error) {
    gpfit_optimizer *owner = set->owner;
    surrogate_data data = {.model = model,
                           .points = rows->points,
                           .values = rows->values,
                           .sign = model_sign(&owner->spec.space, model),
                           .may_warp = owner->spec.warp && model != MODEL_FAILURE};
    bool differ = false;
    for (size_t t = 0; t < owner->trial_count; t++) {
        const trial_record *trial = &owner->trials[t];
        double value = measurement(owner, rows, t, model);
        if (isnan(value))
            continue;
        if (model == MODEL_OBJECTIVE && trial->variance > 0)
            data.variances = rows->variances;
        rows->variances[data.count] =
            trial->variance / (owner->spec.log_target ? trial->value * trial->value : 1);
        rows->values[data.count] = value;
        differ |= value != rows->values[0];
        training_set(rows, data.count++, owner, t);
    }
    if (!differ && (data.count == 0 || !learns_from_equal_values(owner, rows, model)))
        return GPFIT_OK;
    if (model == MODEL_FAILURE) {
        set->penalty = failure_penalty_create(&owner->spec.space, data.points, data.values, data.count);
        if (!set->penalty)
            return fail_no_memory(error);
    }
    return surrogate_fit(&set->models[model], owner, &data, error);
}

static int compare_ranked(const void *a, const void *b) {
    const ranked_trial *left = a, *right = b;
    if (left->feasible != right->feasible)
        return left->feasible ? -1 : 1;
    if (left->cost != right->cost)
        return left->cost < right->cost ? -1 : 1;
    return (left->trial > right->trial) - (left->trial < right->trial);
}

/* Adds the first `count` rows to the ranking, with rows->values set to their predicted costs. */
static gpfit_status rank_rows(surrogate_set *set, training *rows, size_t count, gpfit_error *error) {
    ranked_trial *grown = realloc(set->ranking, (set->ranked_count + count + 1) * sizeof *grown);
    if (!grown)
        return fail_no_memory(error);
    set->ranking = grown;
    predicted_cost predicted = {.mean = rows->values};
    gpfit_status status =
        surrogate_predict(set->models[MODEL_OBJECTIVE], rows->points, count, &predicted, error);
    for (size_t i = 0; status == GPFIT_OK && i < count; i++) {
        const trial_record *trial = &set->owner->trials[rows->trials[i]];
        bool feasible =
            trial->state == GPFIT_TRIAL_PENDING || trial_is_feasible(&set->owner->spec.space, trial);
        set->ranking[set->ranked_count++] = (ranked_trial){rows->trials[i], rows->values[i], feasible};
    }
    return status;
}

/* An assumption that agrees with the prediction moves no mean, and takes away the uncertainty that would
 * otherwise draw the search back. Leaves the predicted costs in rows->values. */
static gpfit_status assume_as_predicted(surrogate *model, training *rows, size_t count, gpfit_error *error) {
    gpfit_status status =
        surrogate_predict(model, rows->points, count, &(predicted_cost){.mean = rows->values}, error);
    return status == GPFIT_OK ? surrogate_assume(model, rows->points, rows->values, count, error) : status;
}

static size_t gather_role(training *rows, const gpfit_optimizer *owner, trial_role role) {
    size_t count = 0;
    for (size_t t = 0; t < owner->trial_count; t++)
        if (rows->roles[t] == role)
            training_set(rows, count++, owner, t);
    return count;
}

static gpfit_status fit_models(surrogate_set *set, training *rows, gpfit_error *error) {
    const gpfit_optimizer *owner = set->owner;
    assign_roles(rows, owner);
    gpfit_status status = fit_model(set, rows, MODEL_OBJECTIVE, error);
    surrogate *objective = set->models[MODEL_OBJECTIVE];
    if (!objective)
        return status;
    for (size_t model = MODEL_FAILURE; status == GPFIT_OK && model < optimizer_model_count(owner); model++)
        status = fit_model(set, rows, model, error);
    if (status == GPFIT_OK)
        status = rank_rows(set, rows, gather_role(rows, owner, TRIAL_MEASURED), error);
    if (status != GPFIT_OK)
        return status;
    qsort(set->ranking, set->ranked_count, sizeof *set->ranking, compare_ranked);
    set->noise = surrogate_noise(objective);
    if (set->acquisition == ACQUIRE_AUTO)
        set->acquisition = set->noise > NOISY_ABOVE ? ACQUIRE_NOISY_EI : ACQUIRE_LOG_EI;
    size_t broken = gather_role(rows, owner, TRIAL_BROKEN);
    return broken ? assume_as_predicted(objective, rows, broken, error) : GPFIT_OK;
}

gpfit_status surrogates_fit(surrogate_set *set, gpfit_optimizer *owner, gpfit_error *error) {
    *set = (surrogate_set){.owner = owner, .acquisition = owner->spec.acquisition};
    set->models = calloc(optimizer_model_count(owner), sizeof(surrogate *));
    arena memory = {0};
    training rows;
    gpfit_status status = set->models && training_allocate(&rows, &memory, owner)
                              ? fit_models(set, &rows, error)
                              : fail_no_memory(error);
    arena_free(&memory);
    return status;
}

void surrogates_release(surrogate_set *set) {
    for (size_t i = 0; set->models && i < optimizer_model_count(set->owner); i++)
        surrogate_free(set->models[i]);
    free(set->models);
    free(set->penalty);
    free(set->ranking);
}

void surrogates_limits(const surrogate_set *set, size_t model, double *low, double *high) {
    const surrogate *fitted = set->models[model];
    space_constraint bounds = {.min = -INFINITY, .max = 0.5}; /* between working, 0, and failing, 1 */
    if (model >= MODEL_FIRST_CONSTRAINT)
        bounds = set->owner->spec.space.constraints[model - MODEL_FIRST_CONSTRAINT];
    double a = surrogate_cost(fitted, bounds.min), b = surrogate_cost(fitted, bounds.max);
    *low = fmin(a, b);
    *high = fmax(a, b);
}

static gpfit_status assume_rows(surrogate_set *set, training *rows, size_t count, gpfit_error *error) {
    gpfit_status status = rank_rows(set, rows, count, error);
    if (status == GPFIT_OK)
        status = surrogate_assume(set->models[MODEL_OBJECTIVE], rows->points, rows->values, count, error);
    for (size_t model = MODEL_FAILURE; status == GPFIT_OK && model < optimizer_model_count(set->owner);
         model++) {
        if (!set->models[model])
            continue;
        double low, high;
        surrogates_limits(set, model, &low, &high);
        status = assume_as_predicted(set->models[model], rows, count, error);
        for (size_t i = 0; i < count; i++)
            set->ranking[set->ranked_count - count + i].feasible &=
                rows->values[i] >= low && rows->values[i] <= high;
    }
    qsort(set->ranking, set->ranked_count, sizeof *set->ranking, compare_ranked);
    return status;
}

gpfit_status surrogates_assume_pending(surrogate_set *set, size_t first, gpfit_error *error) {
    const gpfit_optimizer *owner = set->owner;
    arena memory = {0};
    training rows;
    gpfit_status status = training_allocate(&rows, &memory, owner) ? GPFIT_OK : fail_no_memory(error);
    size_t count = 0;
    for (size_t t = first; status == GPFIT_OK && t < owner->trial_count; t++)
        if (owner->trials[t].state == GPFIT_TRIAL_PENDING && !is_dropped(&owner->spec, &owner->trials[t]))
            training_set(&rows, count++, owner, t);
    if (count > 0)
        status = assume_rows(set, &rows, count, error);
    arena_free(&memory);
    return status;
}
