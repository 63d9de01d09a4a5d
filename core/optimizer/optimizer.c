/* Creating an optimizer, and describing its space. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/surrogate.h"

gpfit_status gpfit_optimizer_create(gpfit_optimizer **created, const gpfit_config *config,
                                    const gpfit_options *options, gpfit_error *error) {
    *created = NULL;
    gpfit_optimizer *self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(error);
    self->options = options_read(options);
    gpfit_status status = spec_read(&self->spec, config, error);
    if (status == GPFIT_OK) {
        self->warm = arena_allocate(&self->spec.memory, optimizer_model_count(self), sizeof *self->warm);
        self->former =
            arena_allocate(&self->spec.memory, self->spec.space.setting_count, sizeof *self->former);
        status = self->warm && self->former ? surrogate_check_config(self, error) : fail_no_memory(error);
    }
    if (status == GPFIT_OK)
        *created = self;
    else
        gpfit_optimizer_free(self);
    return status;
}

gpfit_status gpfit_optimizer_from_yaml(gpfit_optimizer **created, const char *yaml,
                                       const gpfit_options *options, gpfit_error *error) {
    *created = NULL;
    gpfit_config *config = NULL;
    gpfit_status status = gpfit_config_parse(&config, yaml, NULL, error);
    if (status == GPFIT_OK)
        status = gpfit_optimizer_create(created, config, options, error);
    gpfit_config_free(config);
    return status;
}

void gpfit_optimizer_free(gpfit_optimizer *optimizer) {
    if (!optimizer)
        return;
    for (size_t i = 0; optimizer->warm && i < optimizer_model_count(optimizer); i++)
        free(optimizer->warm[i].values);
    trials_truncate(optimizer, 0);
    free(optimizer->trials);
    gp_engine_close(optimizer->engine);
    spec_release(&optimizer->spec);
    free(optimizer);
}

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

size_t gpfit_optimizer_choice_count(const gpfit_optimizer *optimizer, size_t setting) {
    return setting_at(optimizer, setting)->choice_count;
}

const char *gpfit_optimizer_choice(const gpfit_optimizer *optimizer, size_t setting, size_t choice) {
    const space_setting *found = setting_at(optimizer, setting);
    return choice < found->choice_count ? found->choices[choice] : NULL;
}

size_t gpfit_optimizer_constraint_count(const gpfit_optimizer *optimizer) {
    return optimizer->spec.space.constraint_count;
}

const char *gpfit_optimizer_constraint_name(const gpfit_optimizer *optimizer, size_t constraint) {
    const search_space *space = &optimizer->spec.space;
    return constraint < space->constraint_count ? space->constraints[constraint].column : NULL;
}

bool gpfit_optimizer_maximizes(const gpfit_optimizer *optimizer) {
    return optimizer->spec.space.goal == GOAL_MAXIMIZE;
}

const char *gpfit_optimizer_target(const gpfit_optimizer *optimizer) {
    return optimizer->spec.target;
}

char *gpfit_optimizer_format(const gpfit_optimizer *optimizer, size_t setting, double value) {
    const space_setting *found = setting_at(optimizer, setting);
    char text[GPFIT_NUMBER_SIZE];
    if (isnan(value))
        return strdup("");
    if (found->choices) {
        const former_labels *former = &optimizer->former[setting];
        if (!(value >= 0 && value < (double)(found->choice_count + former->count)))
            return strdup("(other)");
        size_t choice = (size_t)value;
        return strdup(choice < found->choice_count ? found->choices[choice]
                                                   : former->items[choice - found->choice_count]);
    }
    if (found->integer && value == floor(value) && fabs(value) < 1e18) /* never 1e+06 */
        snprintf(text, sizeof text, "%lld", (long long)value);
    else
        gpfit_number_format(text, value);
    return strdup(text);
}
