/* The list of trials: checking what is told, and finding it again. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/domain.h"
#include "core/optimizer/state.h"

static const double TOLD_AS_ASKED = 1e-7;  /* of a range; a round trip through float stays within it */
static const double WEIGHED_OUT = 1e-3;    /* of a mixture, whose parts may be logged to three digits */
static const double LARGEST_VALUE = 1e150; /* its square must be finite */

static gpfit_status check_setting(const optimizer_spec *spec, size_t index, const double *point, place where,
                                  gpfit_error *error) {
    const space_setting *setting = &spec->space.settings[index];
    double value = point[index];
    if (isnan(value)) {
        if (spec->data->empty_inputs == EMPTY_INPUTS_ERROR && setting_is_active(setting, point))
            return fail_at(error, where,
                           "'%s' has no value; give one, or set data.empty_inputs to fill or drop",
                           setting->name);
    } else if (setting->choices) {
        if (value < 0 || value != floor(value) || value > INT32_MAX)
            return fail_at(error, where, "'%s' must be the position of a choice, got %g", setting->name,
                           value);
    } else if (fabs(value) > LARGEST_VALUE) {
        return fail_at(error, where, "'%s' must be a finite number, got %g", setting->name, value);
    } else if (setting->log && value <= 0) {
        return fail_at(error, where, "'%s' is on a log scale, so it must be positive, got %g", setting->name,
                       value);
    }
    return GPFIT_OK;
}

static gpfit_status check_point(const optimizer_spec *spec, const trial_record *record, place where,
                                gpfit_error *error) {
    for (size_t i = 0; record->state != GPFIT_TRIAL_ABANDONED && i < spec->space.setting_count; i++)
        if (check_setting(spec, i, record->point, where, error) != GPFIT_OK)
            return GPFIT_BAD_INPUT;
    return GPFIT_OK;
}

static gpfit_status check_outcomes(const optimizer_spec *spec, const trial_record *record, place where,
                                   gpfit_error *error) {
    for (size_t g = 0; g < spec->space.goal_count; g++)
        if (spec->goals[g].is_log && record->values[g] <= 0)
            return fail_at(error, where, "'%s' is modelled by its logarithm, so it must be positive, got %g",
                           spec->goals[g].column, record->values[g]);
    if (spec->space.goal_count > 1 && record->variance != 0)
        return fail_at(error, where, "a trial's variance cannot be used with several goals");
    if (!(record->variance >= 0 && record->variance <= LARGEST_VALUE))
        return fail_at(error, where, "a variance must be finite and not negative, got %g", record->variance);
    return GPFIT_OK;
}

static double finite_or_nan(double value) {
    return isfinite(value) ? value : NAN;
}

static bool is_result(const trial_record *record) {
    return record->state == GPFIT_TRIAL_DONE || record->state == GPFIT_TRIAL_FAILED;
}

static void record_outcomes(trial_record *record, const optimizer_spec *spec, const gpfit_trial *trial) {
    const search_space *space = &spec->space;
    const double *told = space->goal_count > 1              ? trial->values
                         : trial->state == GPFIT_TRIAL_DONE ? &trial->value
                                                            : NULL;
    bool is_whole = true;
    for (size_t g = 0; g < space->goal_count; g++) {
        const formula *known = spec->goals[g].known;
        record->values[g] = finite_or_nan(!is_result(record) ? NAN
                                          : known ? region_evaluate(&spec->allowed, known, record->point)
                                          : told  ? told[g]
                                                  : NAN);
        is_whole &= !isnan(record->values[g]);
    }
    if (is_whole && trial->state == GPFIT_TRIAL_FAILED) /* or a log could not tell it from a done one */
        for (size_t g = 0; g < space->goal_count; g++)
            record->values[g] = NAN;
    if (!is_whole && is_result(record))
        record->state = GPFIT_TRIAL_FAILED;
    record->variance = record->state == GPFIT_TRIAL_DONE ? trial->variance : 0;
    for (size_t i = 0; i < space->constraint_count; i++) {
        const constraint_source *source = &spec->sources[i];
        record->constraints[i] =
            finite_or_nan(source->known        ? region_evaluate(&spec->allowed, source->known, record->point)
                          : source->goal       ? record->values[source->goal - spec->goals]
                          : trial->constraints ? trial->constraints[i]
                                               : NAN);
    }
}

static gpfit_status record_create(trial_record *record, const optimizer_spec *spec, const gpfit_trial *trial,
                                  place where, gpfit_error *error) {
    const search_space *space = &spec->space;
    if ((unsigned)trial->state > GPFIT_TRIAL_ABANDONED)
        return fail_at(error, where, "%d is not a trial's state", (int)trial->state);
    if (!trial->point)
        return fail_at(error, where, "a trial needs a point, or the id of one that has it");
    if (space->goal_count > 1 && trial->state == GPFIT_TRIAL_DONE && !trial->values && isfinite(trial->value))
        return fail_at(error, where, "there are %zu goals, so a trial needs as many values",
                       space->goal_count);
    double *numbers = zeros_create(1, space->setting_count + space->constraint_count + space->goal_count);
    if (!numbers)
        return fail_no_memory(error);
    *record = (trial_record){
        .state = trial->state, .point = numbers, .constraints = numbers + space->setting_count};
    record->values = record->constraints + space->constraint_count;
    memcpy(record->point, trial->point, space->setting_count * sizeof *numbers);
    domain_deactivate(space, record->point);
    gpfit_status status = check_point(spec, record, where, error);
    if (status == GPFIT_OK) {
        record_outcomes(record, spec, trial);
        /* The span of a list of candidates is no limit that the user set. */
        record->is_inside = spec->with_space ? region_meets_constraints(&spec->allowed, numbers, WEIGHED_OUT)
                                             : region_contains(&spec->allowed, numbers, WEIGHED_OUT);
        status = check_outcomes(spec, record, where, error);
    }
    if (status != GPFIT_OK)
        free(numbers);
    return status;
}

gpfit_status trials_add(gpfit_optimizer *self, const gpfit_trial *trial, place where, gpfit_error *error) {
    if (self->trial_count == self->trial_capacity) {
        size_t capacity = 2 * self->trial_capacity + 16;
        trial_record *grown = realloc(self->trials, capacity * sizeof *grown);
        if (!grown)
            return fail_no_memory(error);
        self->trials = grown;
        self->trial_capacity = capacity;
    }
    gpfit_status status = record_create(&self->trials[self->trial_count], &self->spec, trial, where, error);
    if (status == GPFIT_OK)
        self->revision += is_result(&self->trials[self->trial_count++]);
    return status;
}

void trials_truncate(gpfit_optimizer *self, size_t count) {
    while (self->trial_count > count)
        free(self->trials[--self->trial_count].point);
}

static gpfit_status replace_trial(gpfit_optimizer *self, gpfit_trial trial, gpfit_error *error) {
    if (trial.id > self->trial_count)
        return fail_with(error, GPFIT_BAD_INPUT, "there is no trial %zu; the last is %zu", trial.id,
                         self->trial_count);
    trial_record *old = &self->trials[trial.id - 1], record;
    trial.point = trial.point ? trial.point : old->point;
    gpfit_status status = record_create(&record, &self->spec, &trial, (place){0}, error);
    if (status != GPFIT_OK)
        return status;
    self->revision += is_result(old) || is_result(&record);
    free(old->point);
    *old = record;
    return GPFIT_OK;
}

/* The caller may have left a value in a setting that is inactive. */
static gpfit_status find_pending(size_t *id, const gpfit_optimizer *self, const double *told,
                                 gpfit_error *error) {
    const search_space *space = &self->spec.space;
    double *point = malloc(space->setting_count * sizeof *point);
    if (!point)
        return fail_no_memory(error);
    memcpy(point, told, space->setting_count * sizeof *point);
    domain_deactivate(space, point);
    for (size_t i = 0; i < self->trial_count && *id == 0; i++)
        if (self->trials[i].state == GPFIT_TRIAL_PENDING &&
            domain_same(space, self->trials[i].point, point, TOLD_AS_ASKED))
            *id = i + 1;
    free(point);
    return GPFIT_OK;
}

gpfit_status gpfit_optimizer_tell(gpfit_optimizer *optimizer, const gpfit_trial *trial, size_t *id,
                                  gpfit_error *error) {
    gpfit_trial told;
    sized_struct_read(&told, sizeof told, trial);
    gpfit_status status = GPFIT_OK;
    if (told.id == 0 && told.point && told.state != GPFIT_TRIAL_PENDING)
        status = find_pending(&told.id, optimizer, told.point, error);
    if (status == GPFIT_OK)
        status =
            told.id ? replace_trial(optimizer, told, error) : trials_add(optimizer, &told, (place){0}, error);
    if (status == GPFIT_OK && id)
        *id = told.id ? told.id : optimizer->trial_count;
    return status;
}

gpfit_status gpfit_optimizer_tell_value(gpfit_optimizer *optimizer, const double *point, double value,
                                        gpfit_error *error) {
    gpfit_trial trial = {.size = sizeof trial, .point = point, .value = value};
    return gpfit_optimizer_tell(optimizer, &trial, NULL, error);
}

bool trials_exclude(const gpfit_optimizer *self, const double *point, double tolerance) {
    for (size_t i = 0; i < self->trial_count && !self->spec.repeats; i++)
        if (self->trials[i].state != GPFIT_TRIAL_ABANDONED &&
            domain_same(&self->spec.space, self->trials[i].point, point, tolerance))
            return true;
    return false;
}

bool trial_is_feasible(const optimizer_spec *spec, const trial_record *trial) {
    for (size_t i = 0; i < spec->space.constraint_count; i++) {
        const space_constraint *limits = &spec->space.constraints[i];
        if (!spec->sources[i].known &&
            !(trial->constraints[i] >= limits->min && trial->constraints[i] <= limits->max))
            return false;
    }
    return trial->state == GPFIT_TRIAL_DONE && trial->is_inside;
}

size_t gpfit_optimizer_trial_count(const gpfit_optimizer *optimizer) {
    return optimizer->trial_count;
}

size_t gpfit_optimizer_state_count(const gpfit_optimizer *optimizer, gpfit_trial_state state) {
    size_t count = 0;
    for (size_t i = 0; i < optimizer->trial_count; i++)
        count += optimizer->trials[i].state == state;
    return count;
}

bool gpfit_optimizer_trial(const gpfit_optimizer *optimizer, size_t id, gpfit_trial *trial) {
    if (id == 0 || id > optimizer->trial_count)
        return false;
    const trial_record *record = &optimizer->trials[id - 1];
    gpfit_trial found = {.size = sizeof found,
                         .id = id,
                         .state = record->state,
                         .point = record->point,
                         .value = record->state == GPFIT_TRIAL_DONE ? record->values[0] : NAN,
                         .variance = record->variance,
                         .constraints = record->constraints,
                         .feasible = trial_is_feasible(&optimizer->spec, record),
                         .values = record->values};
    sized_struct_write(trial, &found, sizeof found);
    return true;
}

gpfit_status optimizer_report_progress(const gpfit_optimizer *self, size_t done, size_t total,
                                       gpfit_error *error) {
    gpfit_progress progress = {
        .size = sizeof progress, .stage = "suggest", .done = done, .total = total, .best = NAN};
    if (!self->options.progress || self->options.progress(&progress, self->options.context))
        return GPFIT_OK;
    return fail_with(error, GPFIT_INTERRUPTED, "interrupted");
}
