/* The list of trials: checking what is told, and finding it again. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/curves.h"
#include "core/optimizer/domain.h"

static const double TOLD_AS_ASKED = 1e-7;  /* of a range; a round trip through float stays within it */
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

gpfit_status spec_check_point(const optimizer_spec *self, const double *point, place where,
                              gpfit_error *error) {
    for (size_t i = 0; i < self->space.setting_count; i++)
        if (check_setting(self, i, point, where, error) != GPFIT_OK)
            return GPFIT_BAD_INPUT;
    return GPFIT_OK;
}

static gpfit_status check_outcomes(const optimizer_spec *spec, const trial_record *record, place where,
                                   gpfit_error *error) {
    for (size_t g = 0; g < spec->space.goal_count; g++)
        if (spec_check_value(spec, &spec->goals[g], record->values[g], where, error) != GPFIT_OK)
            return GPFIT_BAD_INPUT;
    if (spec->space.goal_count > 1 && record->variance != 0)
        return fail_at(error, where, "a trial's variance cannot be used with several goals");
    if (!(record->variance >= 0 && record->variance <= LARGEST_VALUE))
        return fail_at(error, where, "a variance must be finite and not negative, got %g", record->variance);
    if (!(record->cost >= 0 && record->cost <= LARGEST_VALUE))
        return fail_at(error, where, "a cost must be finite and not negative, got %g", record->cost);
    return GPFIT_OK;
}

static double finite_or_nan(double value) {
    return isfinite(value) ? value : NAN;
}

static bool is_result(const trial_record *record) {
    return record->state != GPFIT_TRIAL_ABANDONED &&
           (record->state != GPFIT_TRIAL_PENDING || record->curve_count > 0);
}

static double listed_value(const optimizer_spec *spec, size_t constraint, const double *point) {
    size_t found = candidates_find(&spec->candidates, &spec->space, point);
    double value = NAN;
    if (found != SIZE_MAX)
        (void)table_cell_number(spec->candidates.table, spec->candidates.rows[found],
                                spec->limited[constraint], &value, NULL);
    return value;
}

/* The state that a trial's values bear out. `measured` of the goals need a measurement, and `given` have one.
 */
static gpfit_trial_state settled_state(gpfit_trial_state told, size_t given, size_t measured, bool is_whole) {
    if (told == GPFIT_TRIAL_PARTIAL && given < measured)
        return given ? told : GPFIT_TRIAL_ABANDONED;
    if (told == GPFIT_TRIAL_PENDING || told == GPFIT_TRIAL_ABANDONED)
        return told;
    return !is_whole ? GPFIT_TRIAL_FAILED : told == GPFIT_TRIAL_PARTIAL ? GPFIT_TRIAL_DONE : told;
}

static void record_goals(trial_record *record, const optimizer_spec *spec, const gpfit_trial *trial) {
    size_t goals = spec->space.goal_count, given = 0, measured = 0;
    bool has_ended = trial->state != GPFIT_TRIAL_PENDING, is_whole = true;
    const double *told = goals > 1                                         ? trial->values
                         : has_ended && trial->state != GPFIT_TRIAL_FAILED ? &trial->value
                                                                           : NULL;
    for (size_t g = 0; g < goals; g++) {
        const formula *known = spec->goals[g].known;
        record->values[g] =
            finite_or_nan(known  ? (has_ended ? region_evaluate(&spec->allowed, known, record->point) : NAN)
                          : told ? told[g]
                                 : NAN);
        is_whole &= !isnan(record->values[g]);
        measured += !known;
        given += !known && !isnan(record->values[g]);
    }
    record->state = settled_state(trial->state, given, measured, is_whole);
    /* A log could not tell a failed trial with all its values from a done one. */
    for (size_t g = 0; g < goals; g++)
        if (record->state == GPFIT_TRIAL_ABANDONED || (is_whole && record->state == GPFIT_TRIAL_FAILED))
            record->values[g] = NAN;
    record->variance = record->state == GPFIT_TRIAL_DONE ? trial->variance : 0;
}

static void record_constraints(trial_record *record, const optimizer_spec *spec, const gpfit_trial *trial) {
    for (size_t i = 0; i < spec->space.constraint_count; i++) {
        const constraint_source *source = &spec->sources[i];
        record->constraints[i] =
            finite_or_nan(source->known        ? region_evaluate(&spec->allowed, source->known, record->point)
                          : source->goal       ? record->values[source->goal - spec->goals]
                          : trial->constraints ? trial->constraints[i]
                                               : NAN);
        if (source->is_listed && isnan(record->constraints[i]))
            record->constraints[i] = listed_value(spec, i, record->point);
    }
}

static gpfit_status record_create(trial_record *record, const optimizer_spec *spec, const gpfit_trial *trial,
                                  place where, gpfit_error *error) {
    const search_space *space = &spec->space;
    if ((unsigned)trial->state > GPFIT_TRIAL_PARTIAL)
        return fail_at(error, where, "%d is not a trial's state", (int)trial->state);
    if (!trial->point)
        return fail_at(error, where, "a trial needs a point, or the id of one that has it");
    if (space->goal_count > 1 && trial->state == GPFIT_TRIAL_DONE && !trial->values && isfinite(trial->value))
        return fail_at(error, where, "there are %zu goals, so a trial needs as many values",
                       space->goal_count);
    gpfit_status status = curve_check(spec, trial, where, error);
    if (status != GPFIT_OK)
        return status;
    double *numbers = zeros_create(1, space->setting_count + space->constraint_count + space->goal_count +
                                          2 * (trial->curve ? trial->curve_count : 0) + 2);
    if (!numbers)
        return fail_no_memory(error);
    *record = (trial_record){.state = trial->state,
                             .cost = isnan(trial->cost) ? 0 : trial->cost,
                             .point = numbers,
                             .constraints = numbers + space->setting_count};
    record->values = record->constraints + space->constraint_count;
    record->curve = record->values + space->goal_count;
    memcpy(record->point, trial->point, space->setting_count * sizeof *numbers);
    domain_deactivate(space, record->point);
    record_goals(record, spec, trial);
    if (record->state != GPFIT_TRIAL_ABANDONED)
        status = spec_check_point(spec, record->point, where, error);
    if (status == GPFIT_OK) {
        record_constraints(record, spec, trial);
        curve_record(record, spec, trial);
        /* The span of a list of candidates is no limit that the user set. */
        record->is_inside = spec->with_space ? region_meets_constraints(&spec->allowed, numbers, true)
                                             : region_contains(&spec->allowed, numbers, true);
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
    trial.cost = trial.cost == 0 ? old->cost : trial.cost;
    if (!trial.curve) {
        trial.curve = old->curve;
        trial.curve_count = old->curve_count;
    }
    gpfit_status status = record_create(&record, &self->spec, &trial, (place){0}, error);
    if (status != GPFIT_OK)
        return status;
    self->revision += is_result(old) || is_result(&record);
    free(old->point);
    *old = record;
    return GPFIT_OK;
}

/* The caller may have left a value in a setting that is inactive. */
gpfit_status trials_find_pending(size_t *id, const gpfit_optimizer *self, const double *told,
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
    told.values = told.state == GPFIT_TRIAL_PENDING ? NULL : told.values;
    gpfit_status status = GPFIT_OK;
    if (told.id == 0 && told.point && told.state != GPFIT_TRIAL_PENDING)
        status = trials_find_pending(&told.id, optimizer, told.point, error);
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

/* A log may round a candidate's numbers. */
static bool stands_for(const optimizer_spec *spec, const double *logged, const double *listed) {
    if (!spec->candidates.table || !candidates_round_to(&spec->space, listed, logged))
        return false;
    size_t found = candidates_find(&spec->candidates, &spec->space, logged);
    return found != SIZE_MAX &&
           domain_same(&spec->space, spec->candidates.points + found * spec->space.setting_count, listed, 0);
}

bool trials_exclude(const gpfit_optimizer *self, const double *point, double tolerance) {
    for (size_t i = 0; i < self->trial_count && !self->spec.repeats; i++)
        if (self->trials[i].state != GPFIT_TRIAL_ABANDONED &&
            (domain_same(&self->spec.space, self->trials[i].point, point, tolerance) ||
             stands_for(&self->spec, self->trials[i].point, point)))
            return true;
    return false;
}

size_t trials_placed(const gpfit_optimizer *self) {
    return self->trial_count - gpfit_optimizer_state_count(self, GPFIT_TRIAL_ABANDONED);
}

double gpfit_optimizer_spent(const gpfit_optimizer *optimizer) {
    double sum = 0;
    for (size_t i = 0; i < optimizer->trial_count; i++)
        sum += optimizer->trials[i].cost;
    return sum;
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
                         .value = record->state == GPFIT_TRIAL_DONE || record->state == GPFIT_TRIAL_STOPPED
                                      ? record->values[0]
                                      : NAN,
                         .variance = record->variance,
                         .constraints = record->constraints,
                         .feasible = trial_is_feasible(&optimizer->spec, record),
                         .values = record->values,
                         .cost = record->cost,
                         .step = record->step,
                         .curve = record->curve,
                         .curve_count = record->curve_count,
                         .has_fixed = region_keeps_fixed(&optimizer->spec.allowed, record->point, false)};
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
