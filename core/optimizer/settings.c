/* The settings of an optimizer's space: describing them, their values as text, and fixing some. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/optimizer/domain.h"
#include "core/optimizer/state.h"

static const space_setting *setting_at(const gpfit_optimizer *optimizer, size_t setting) {
    static const space_setting none;
    return setting < optimizer->spec.space.setting_count ? &optimizer->spec.space.settings[setting] : &none;
}

size_t gpfit_optimizer_setting_count(const gpfit_optimizer *optimizer) {
    return optimizer->spec.space.setting_count;
}

const char *gpfit_optimizer_setting_name(const gpfit_optimizer *optimizer, size_t setting) {
    return setting_at(optimizer, setting)->name;
}

bool gpfit_optimizer_setting_is_integer(const gpfit_optimizer *optimizer, size_t setting) {
    return setting_at(optimizer, setting)->integer;
}

bool gpfit_optimizer_setting_is_log(const gpfit_optimizer *optimizer, size_t setting) {
    return setting_at(optimizer, setting)->log;
}

size_t gpfit_optimizer_choice_count(const gpfit_optimizer *optimizer, size_t setting) {
    return setting_at(optimizer, setting)->choice_count;
}

const char *gpfit_optimizer_choice(const gpfit_optimizer *optimizer, size_t setting, size_t choice) {
    const space_setting *found = setting_at(optimizer, setting);
    return choice < found->choice_count ? found->choices[choice] : NULL;
}

char *gpfit_optimizer_format(const gpfit_optimizer *optimizer, size_t setting, double value) {
    const space_setting *found = setting_at(optimizer, setting);
    char text[GPFIT_NUMBER_SIZE];
    if (isnan(value))
        return strdup("");
    if (found->choices)
        return strdup(value >= 0 && value < (double)(found->choice_count + found->former_count)
                          ? found->choices[(size_t)value]
                          : "(other)");
    if (found->integer && value == floor(value) && fabs(value) < 1e18) /* never 1e+06 */
        snprintf(text, sizeof text, "%lld", (long long)value);
    else
        gpfit_number_format(text, value);
    return strdup(text);
}

static bool make_room_for_label(space_setting *setting, arena *memory) {
    size_t count = setting->choice_count + setting->former_count;
    if (count < setting->capacity)
        return true;
    const char **choices = arena_allocate(memory, 2 * count, sizeof *choices);
    double *numbers = arena_allocate(memory, 2 * count, sizeof *numbers);
    if (!choices || !numbers)
        return false;
    setting->choices = memcpy(choices, setting->choices, count * sizeof *choices);
    if (setting->numbers)
        setting->numbers = memcpy(numbers, setting->numbers, count * sizeof *numbers);
    setting->capacity = 2 * count;
    return true;
}

bool spec_add_former_label(optimizer_spec *self, size_t index, const char *label) {
    space_setting *setting = &self->space.settings[index];
    size_t at = setting->choice_count + setting->former_count;
    if (!make_room_for_label(setting, &self->memory) ||
        !(setting->choices[at] = arena_text(&self->memory, label)))
        return false;
    double number;
    if (setting->numbers)
        setting->numbers[at] =
            gpfit_number_parse(label, &number) && (number > 0 || !setting->log) ? number : NAN;
    setting->former_count++;
    return true;
}

gpfit_status optimizer_read_label(double *value, gpfit_optimizer *self, size_t index, const char *label,
                                  place where, gpfit_error *error) {
    const space_setting *setting = &self->spec.space.settings[index];
    size_t choice = setting_find_label(setting, label);
    *value = (double)choice;
    if (choice < setting->choice_count + setting->former_count)
        return GPFIT_OK;
    if (!spec_add_former_label(&self->spec, index, label))
        return fail_no_memory(error);
    gpfit_error note = GPFIT_INIT(gpfit_error);
    (void)fail_at(&note, where, "'%s' is not among the choices of '%s', and will not be suggested", label,
                  setting->name);
    if (!self->spec.with_space)
        options_note(&self->options, "%s", note.message);
    return GPFIT_OK;
}

gpfit_status gpfit_optimizer_parse(gpfit_optimizer *optimizer, size_t setting, const char *text,
                                   double *value, gpfit_error *error) {
    const space_setting *found = setting_at(optimizer, setting);
    *value = NAN;
    if (!found->name)
        return fail_with(error, GPFIT_BAD_INPUT, "there is no setting %zu", setting);
    if (!*text)
        return GPFIT_OK;
    if (found->choices)
        return optimizer_read_label(value, optimizer, setting, text, (place){0}, error);
    return gpfit_number_parse(text, value)
               ? GPFIT_OK
               : fail_with(error, GPFIT_BAD_INPUT, "'%s' must be a number, got '%s'", found->name, text);
}

static gpfit_status check_fixed(const space_setting *setting, double value, gpfit_error *error) {
    if (setting->choices && !(value >= 0 && value == floor(value) && setting_contains(setting, value)))
        return fail_with(error, GPFIT_BAD_INPUT, "'%s' can be fixed only at one of its choices, such as '%s'",
                         setting->name, setting->choices[0]);
    if (!setting_contains(setting, value))
        return fail_with(error, GPFIT_BAD_INPUT, "'%s' cannot be fixed at %g, outside its range of %g to %g",
                         setting->name, value, setting->low, setting->high);
    if (setting->integer && value != floor(value))
        return fail_with(error, GPFIT_BAD_INPUT, "'%s' is an integer, so it cannot be fixed at %g",
                         setting->name, value);
    return GPFIT_OK;
}

gpfit_status gpfit_optimizer_fix(gpfit_optimizer *optimizer, const double *values, gpfit_error *error) {
    optimizer_spec *spec = &optimizer->spec;
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; values && status == GPFIT_OK && i < spec->space.setting_count; i++) {
        space_setting *setting = &spec->space.settings[i];
        setting->fixed = values[i];
        setting->is_fixed = !isnan(values[i]);
        status = setting->is_fixed ? check_fixed(setting, values[i], error) : GPFIT_OK;
    }
    if (values && status == GPFIT_OK)
        status = spec->candidates.table ? candidates_check_fixed(&spec->candidates, &spec->allowed, error)
                                        : region_check(&spec->allowed, error);
    for (size_t i = 0; (!values || status != GPFIT_OK) && i < spec->space.setting_count; i++)
        spec->space.settings[i].is_fixed = false;
    return status;
}
