/* Which trials train which model, and which trial is the one to beat. */
#include "core/optimizer/outlook.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/domain.h"
#include "core/optimizer/warp.h"

static const double NOISY_ABOVE = 1e-3; /* a noise variance, as a share of the results' */
static const double LARGEST_MEASUREMENT = 1e150;

typedef enum { ROLE_NONE, ROLE_MEASURED, ROLE_BROKEN } trial_role;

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
    rows->points = arena_allocate(memory, count, owner->plan.space.setting_count * sizeof(double));
    rows->values = arena_allocate(memory, count, sizeof(double));
    rows->variances = arena_allocate(memory, count, sizeof(double));
    return rows->roles && rows->trials && rows->points && rows->values && rows->variances;
}

static void training_set(training *rows, size_t row, const gpfit_optimizer *owner, size_t trial) {
    size_t width = owner->plan.space.setting_count;
    rows->trials[row] = trial;
    memcpy(rows->points + row * width, owner->trials[trial].point, width * sizeof(double));
}

static bool is_dropped(const study *plan, const trial_record *trial) {
    for (size_t i = 0; plan->data->empty_inputs == EMPTY_INPUTS_DROP && i < plan->space.setting_count; i++)
        if (isnan(trial->point[i]) && setting_is_active(&plan->space.settings[i], trial->point))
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
        return rows->roles[index] == ROLE_NONE ? NAN : (double)(rows->roles[index] == ROLE_BROKEN);
    if (rows->roles[index] != ROLE_MEASURED)
        return NAN;
    double value =
        model == MODEL_OBJECTIVE ? trial->value : trial->constraints[model - MODEL_FIRST_CONSTRAINT];
    if (model == MODEL_OBJECTIVE && owner->plan.log_target)
        return log(value);
    return fabs(value) > LARGEST_MEASUREMENT ? copysign(LARGEST_MEASUREMENT, value) : value;
}

/* A result absurdly far on the bad side of the others counts as a failure. */
static void mark_diverged(training *rows, const gpfit_optimizer *owner, size_t model) {
    const search_space *space = &owner->plan.space;
    double sign = model_sign(space, model);
    size_t count = 0;
    for (size_t t = 0; t < owner->trial_count; t++) {
        rows->values[count] = sign * measurement(owner, rows, t, model);
        count += !isnan(rows->values[count]);
    }
    sort_ascending(rows->values, count);
    double limit = warp_last_ordinary(rows->values, count);
    if (model >= MODEL_FIRST_CONSTRAINT) {
        const space_constraint *bounds = &space->constraints[model - MODEL_FIRST_CONSTRAINT];
        limit = fmax(limit, sign > 0 ? bounds->max : -bounds->min);
    }
    for (size_t t = 0; t < owner->trial_count; t++) {
        bool alone_feasible = space->constraint_count > 0 && trial_is_feasible(space, &owner->trials[t]) &&
                              t + 1 == gpfit_optimizer_best_seen(owner);
        if (sign * measurement(owner, rows, t, model) > limit && !alone_feasible)
            rows->roles[t] = ROLE_BROKEN;
    }
}

static void assign_roles(training *rows, const gpfit_optimizer *owner) {
    for (size_t t = 0; t < owner->trial_count; t++) {
        const trial_record *trial = &owner->trials[t];
        if (is_dropped(&owner->plan, trial))
            continue;
        if (trial->state == GPFIT_TRIAL_DONE || trial->state == GPFIT_TRIAL_FAILED)
            rows->roles[t] = trial->state == GPFIT_TRIAL_DONE ? ROLE_MEASURED : ROLE_BROKEN;
    }
    for (size_t model = 0; owner->plan.warp && model < optimizer_model_count(owner); model++)
        if (model != MODEL_FAILURE)
            mark_diverged(rows, owner, model);
}

/* Equal results say nothing by themselves, but beside failures or constraints they mark a place to start. */
static bool learns_from_equal_values(const gpfit_optimizer *owner, const training *rows, size_t model) {
    if (model != MODEL_OBJECTIVE)
        return model != MODEL_FAILURE;
    for (size_t t = 0; t < owner->trial_count; t++)
        if (rows->roles[t] == ROLE_BROKEN)
            return true;
    return owner->plan.space.constraint_count > 0;
}

static gpfit_status fit_model(outlook *view, training *rows, size_t model, gpfit_error *error) {
    gpfit_optimizer *owner = view->owner;
    surrogate_data data = {.model = model,
                           .points = rows->points,
                           .values = rows->values,
                           .sign = model_sign(&owner->plan.space, model),
                           .may_warp = owner->plan.warp && model != MODEL_FAILURE};
    bool differ = false;
    for (size_t t = 0; t < owner->trial_count; t++) {
        const trial_record *trial = &owner->trials[t];
        double value = measurement(owner, rows, t, model);
        if (isnan(value))
            continue;
        if (model == MODEL_OBJECTIVE && trial->variance > 0)
            data.variances = rows->variances;
        rows->variances[data.count] =
            trial->variance / (owner->plan.log_target ? trial->value * trial->value : 1);
        rows->values[data.count] = value;
        differ |= value != rows->values[0];
        training_set(rows, data.count++, owner, t);
    }
    if (!differ && (data.count == 0 || !learns_from_equal_values(owner, rows, model)))
        return GPFIT_OK;
    if (model == MODEL_FAILURE) {
        view->wariness = caution_create(&owner->plan.space, data.points, data.values, data.count);
        if (!view->wariness)
            return fail_no_memory(error);
    }
    return surrogate_fit(&view->models[model], owner, &data, error);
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
static gpfit_status rank_rows(outlook *view, training *rows, size_t count, gpfit_error *error) {
    ranked_trial *grown = realloc(view->ranking, (view->ranked_count + count + 1) * sizeof *grown);
    if (!grown)
        return fail_no_memory(error);
    view->ranking = grown;
    belief predicted = {.mean = rows->values};
    gpfit_status status =
        surrogate_predict(view->models[MODEL_OBJECTIVE], rows->points, count, &predicted, error);
    for (size_t i = 0; status == GPFIT_OK && i < count; i++) {
        const trial_record *trial = &view->owner->trials[rows->trials[i]];
        bool feasible =
            trial->state == GPFIT_TRIAL_PENDING || trial_is_feasible(&view->owner->plan.space, trial);
        view->ranking[view->ranked_count++] = (ranked_trial){rows->trials[i], rows->values[i], feasible};
    }
    return status;
}

/* An assumption that agrees with the prediction moves no mean, and takes away the uncertainty that would
 * otherwise draw the search back. Leaves the predicted costs in rows->values. */
static gpfit_status assume_as_predicted(surrogate *model, training *rows, size_t count, gpfit_error *error) {
    gpfit_status status =
        surrogate_predict(model, rows->points, count, &(belief){.mean = rows->values}, error);
    return status == GPFIT_OK ? surrogate_assume(model, rows->points, rows->values, count, error) : status;
}

static size_t gather_role(training *rows, const gpfit_optimizer *owner, trial_role role) {
    size_t count = 0;
    for (size_t t = 0; t < owner->trial_count; t++)
        if (rows->roles[t] == role)
            training_set(rows, count++, owner, t);
    return count;
}

static gpfit_status fit_models(outlook *view, training *rows, gpfit_error *error) {
    const gpfit_optimizer *owner = view->owner;
    assign_roles(rows, owner);
    gpfit_status status = fit_model(view, rows, MODEL_OBJECTIVE, error);
    surrogate *objective = view->models[MODEL_OBJECTIVE];
    if (!objective)
        return status;
    for (size_t model = MODEL_FAILURE; status == GPFIT_OK && model < optimizer_model_count(owner); model++)
        status = fit_model(view, rows, model, error);
    if (status == GPFIT_OK)
        status = rank_rows(view, rows, gather_role(rows, owner, ROLE_MEASURED), error);
    if (status != GPFIT_OK)
        return status;
    qsort(view->ranking, view->ranked_count, sizeof *view->ranking, compare_ranked);
    view->noise = surrogate_noise(objective);
    if (view->acquisition == ACQUIRE_AUTO)
        view->acquisition = view->noise > NOISY_ABOVE ? ACQUIRE_NOISY_EI : ACQUIRE_LOG_EI;
    size_t broken = gather_role(rows, owner, ROLE_BROKEN);
    return broken ? assume_as_predicted(objective, rows, broken, error) : GPFIT_OK;
}

gpfit_status outlook_fit(outlook *view, gpfit_optimizer *owner, gpfit_error *error) {
    *view = (outlook){.owner = owner, .acquisition = owner->plan.acquisition};
    view->models = calloc(optimizer_model_count(owner), sizeof(surrogate *));
    arena memory = {0};
    training rows;
    gpfit_status status = view->models && training_allocate(&rows, &memory, owner)
                              ? fit_models(view, &rows, error)
                              : fail_no_memory(error);
    arena_free(&memory);
    return status;
}

void outlook_release(outlook *view) {
    for (size_t i = 0; view->models && i < optimizer_model_count(view->owner); i++)
        surrogate_free(view->models[i]);
    free(view->models);
    free(view->wariness);
    free(view->ranking);
}

void outlook_limits(const outlook *view, size_t model, double *low, double *high) {
    const surrogate *fitted = view->models[model];
    space_constraint bounds = {.min = -INFINITY, .max = 0.5}; /* between working, 0, and failing, 1 */
    if (model >= MODEL_FIRST_CONSTRAINT)
        bounds = view->owner->plan.space.constraints[model - MODEL_FIRST_CONSTRAINT];
    double a = surrogate_cost(fitted, bounds.min), b = surrogate_cost(fitted, bounds.max);
    *low = fmin(a, b);
    *high = fmax(a, b);
}

static gpfit_status assume_rows(outlook *view, training *rows, size_t count, gpfit_error *error) {
    gpfit_status status = rank_rows(view, rows, count, error);
    if (status == GPFIT_OK)
        status = surrogate_assume(view->models[MODEL_OBJECTIVE], rows->points, rows->values, count, error);
    for (size_t model = MODEL_FAILURE; status == GPFIT_OK && model < optimizer_model_count(view->owner);
         model++) {
        if (!view->models[model])
            continue;
        double low, high;
        outlook_limits(view, model, &low, &high);
        status = assume_as_predicted(view->models[model], rows, count, error);
        for (size_t i = 0; i < count; i++)
            view->ranking[view->ranked_count - count + i].feasible &=
                rows->values[i] >= low && rows->values[i] <= high;
    }
    qsort(view->ranking, view->ranked_count, sizeof *view->ranking, compare_ranked);
    return status;
}

gpfit_status outlook_assume_pending(outlook *view, size_t first, gpfit_error *error) {
    const gpfit_optimizer *owner = view->owner;
    arena memory = {0};
    training rows;
    gpfit_status status = training_allocate(&rows, &memory, owner) ? GPFIT_OK : fail_no_memory(error);
    size_t count = 0;
    for (size_t t = first; status == GPFIT_OK && t < owner->trial_count; t++)
        if (owner->trials[t].state == GPFIT_TRIAL_PENDING && !is_dropped(&owner->plan, &owner->trials[t]))
            training_set(&rows, count++, owner, t);
    if (count > 0)
        status = assume_rows(view, &rows, count, error);
    arena_free(&memory);
    return status;
}
