/* Why a trial whose result looks better is not the answer. */
#include <math.h>
#include <stdio.h>

#include "core/optimizer/domain.h"
#include "core/optimizer/state.h"

typedef struct {
    const gpfit_optimizer *optimizer;
    const trial_record *trial;
    char *text;
    size_t size;
} reason;

/* With no best at all, every result is worth explaining. */
static bool looks_better(const gpfit_optimizer *self, const trial_record *trial, const size_t *best,
                         size_t count) {
    const optimizer_spec *spec = &self->spec;
    for (size_t k = 0; k < count; k++) {
        bool is_matched = best[k] > 0 && best[k] <= self->trial_count;
        for (size_t g = 0; is_matched && g < spec->space.goal_count; g++)
            is_matched = spec_goal_loss(&spec->goals[g], self->trials[best[k] - 1].values[g]) <=
                         spec_goal_loss(&spec->goals[g], trial->values[g]);
        if (is_matched)
            return false;
    }
    return true;
}

static bool blame_setting(const reason *why, size_t index) {
    const optimizer_spec *spec = &why->optimizer->spec;
    const space_setting *setting = &spec->space.settings[index];
    double value = why->trial->point[index];
    bool is_outside = !spec->with_space && !isnan(value) && !setting_contains(setting, value);
    if (!is_outside && !(setting->is_fixed && setting_levels(setting) > 0 && value != setting->fixed))
        return false;
    char *own = gpfit_optimizer_format(why->optimizer, index, value);
    char *fixed = gpfit_optimizer_format(why->optimizer, index, setting->is_fixed ? setting->fixed : NAN);
    const char *shown = own && *own ? own : "empty";
    if (!is_outside)
        snprintf(why->text, why->size, "its %s is %s, and is fixed at %s", setting->name, shown,
                 fixed ? fixed : "");
    else if (setting->choices)
        snprintf(why->text, why->size, "its %s is %s, which is not among the choices", setting->name, shown);
    else
        snprintf(why->text, why->size, "its %s is %s, outside the range of %.9g to %.9g", setting->name,
                 shown, setting->low, setting->high);
    gpfit_free(own);
    gpfit_free(fixed);
    return true;
}

static bool blame_constraint(const reason *why, size_t index) {
    const optimizer_spec *spec = &why->optimizer->spec;
    const space_constraint *limits = &spec->space.constraints[index];
    const known_constraint *broken = region_broken_constraint(&spec->allowed, why->trial->point);
    double value = why->trial->constraints[index];
    if (spec->sources[index].known ? !broken || broken->limits != limits
                                   : value >= limits->min && value <= limits->max)
        return false;
    if (isnan(value))
        snprintf(why->text, why->size, "it has no value for the constraint on %s", limits->column);
    else
        snprintf(why->text, why->size, "its %s is %.9g, and must be %s%.9g", limits->column, value,
                 limits->min == limits->max ? ""
                 : value < limits->min      ? "at least "
                                            : "at most ",
                 value < limits->min ? limits->min : limits->max);
    return true;
}

bool gpfit_optimizer_left_out(const gpfit_optimizer *optimizer, size_t id, const size_t *best, size_t count,
                              char *text, size_t size) {
    const optimizer_spec *spec = &optimizer->spec;
    if (id == 0 || id > optimizer->trial_count)
        return false;
    const trial_record *trial = &optimizer->trials[id - 1];
    bool is_stopped = trial->state == GPFIT_TRIAL_STOPPED;
    if (!(is_stopped ? count > 0 : trial->state == GPFIT_TRIAL_DONE) || trial_competes(spec, trial) ||
        !looks_better(optimizer, trial, best, count))
        return false;
    if (is_stopped) {
        snprintf(text, size, "it was stopped at %s %g of %g", spec->space.fidelity.column, trial->step,
                 spec->space.fidelity.last);
        return true;
    }
    reason why = {optimizer, trial, text, size};
    for (size_t i = 0; i < spec->space.setting_count; i++)
        if (blame_setting(&why, i))
            return true;
    for (size_t i = 0; i < spec->space.constraint_count; i++)
        if (blame_constraint(&why, i))
            return true;
    return false;
}
