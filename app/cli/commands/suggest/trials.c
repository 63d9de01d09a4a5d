#include "app/cli/commands/suggest/trials.h"

#include <math.h>
#include <stdlib.h>

char *trial_setting_text(const gpfit_optimizer *optimizer, size_t setting, double value) {
    char *formatted = gpfit_optimizer_format(optimizer, setting, value);
    if (!formatted)
        exit(cli_error(CLI_FAILED, "out of memory"));
    char *text = cli_format("%s", formatted);
    gpfit_free(formatted);
    return text;
}

char *trial_settings_line(const gpfit_optimizer *optimizer, const double *point) {
    char *line = cli_format("%s", "");
    for (size_t i = 0; i < gpfit_optimizer_setting_count(optimizer); i++) {
        if (isnan(point[i]))
            continue;
        char *value = trial_setting_text(optimizer, i, point[i]);
        char *longer = cli_format("%s%s%s=%s", line, *line ? " " : "",
                                  gpfit_optimizer_setting_name(optimizer, i), value);
        free(value);
        free(line);
        line = longer;
    }
    return line;
}

static json_t *setting_json(const gpfit_optimizer *optimizer, size_t setting, double value) {
    if (gpfit_optimizer_setting_is_integer(optimizer, setting) && value == floor(value) && fabs(value) < 1e18)
        return json_integer((json_int_t)value);
    if (isnan(value) || gpfit_optimizer_choice_count(optimizer, setting) == 0)
        return cli_json_number(value);
    char *label = trial_setting_text(optimizer, setting, value);
    json_t *json = json_string(label);
    free(label);
    return json;
}

json_t *trial_settings_json(const gpfit_optimizer *optimizer, const double *point) {
    json_t *settings = json_object();
    for (size_t i = 0; i < gpfit_optimizer_setting_count(optimizer); i++)
        json_object_set_new(settings, gpfit_optimizer_setting_name(optimizer, i),
                            setting_json(optimizer, i, point[i]));
    return settings;
}

json_t *trial_counts_json(const gpfit_optimizer *optimizer) {
    static const struct {
        const char *name;
        gpfit_trial_state state;
    } states[] = {{"done", GPFIT_TRIAL_DONE},       {"stopped", GPFIT_TRIAL_STOPPED},
                  {"partial", GPFIT_TRIAL_PARTIAL}, {"failed", GPFIT_TRIAL_FAILED},
                  {"running", GPFIT_TRIAL_PENDING}, {"forgotten", GPFIT_TRIAL_ABANDONED}};
    json_t *counts = json_object();
    for (size_t i = 0; i < sizeof states / sizeof *states; i++) {
        size_t count = gpfit_optimizer_state_count(optimizer, states[i].state);
        if (states[i].state == GPFIT_TRIAL_STOPPED ? gpfit_optimizer_fidelity(optimizer, NULL)
                                                   : states[i].state != GPFIT_TRIAL_PARTIAL || count > 0)
            json_object_set_new(counts, states[i].name, json_integer((json_int_t)count));
    }
    return counts;
}

void trial_counts_note(const cli *call, const gpfit_optimizer *optimizer) {
    json_t *counts = trial_counts_json(optimizer);
    cli_text line;
    cli_text_open(&line);
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at))
        fprintf(line.stream, "%s %" JSON_INTEGER_FORMAT " %s", at == json_object_iter(counts) ? "" : ",",
                json_integer_value(json_object_iter_value(at)), json_object_iter_key(at));
    if (gpfit_optimizer_cost_name(optimizer))
        fprintf(line.stream, "; %s %g in all", gpfit_optimizer_cost_name(optimizer),
                gpfit_optimizer_spent(optimizer));
    char *text = cli_text_close(&line);
    cli_note(call, "trials:%s", text);
    free(text);
    json_decref(counts);
}

json_t *trial_json(const gpfit_optimizer *optimizer, size_t id) {
    gpfit_trial trial = GPFIT_INIT(gpfit_trial);
    if (!gpfit_optimizer_trial(optimizer, id, &trial))
        return json_null();
    json_t *constraints = json_object();
    for (size_t i = 0; i < gpfit_optimizer_constraint_count(optimizer); i++)
        json_object_set_new(constraints, gpfit_optimizer_constraint_name(optimizer, i),
                            cli_json_number(trial.constraints[i]));
    return json_pack("{sI so so so}", "trial", (json_int_t)id, "value", cli_json_number(trial.value),
                     "settings", trial_settings_json(optimizer, trial.point), "constraints", constraints);
}

gpfit_goal trial_goal(const gpfit_optimizer *optimizer, size_t index) {
    gpfit_goal goal = GPFIT_INIT(gpfit_goal);
    gpfit_optimizer_goal(optimizer, index, &goal);
    return goal;
}

char *trial_values_line(const gpfit_optimizer *optimizer, size_t id) {
    gpfit_trial trial = GPFIT_INIT(gpfit_trial);
    cli_text line;
    cli_text_open(&line);
    for (size_t g = 0;
         g < gpfit_optimizer_goal_count(optimizer) && gpfit_optimizer_trial(optimizer, id, &trial); g++)
        fprintf(line.stream, "%s%s %g", g ? ", " : "", trial_goal(optimizer, g).name, trial.values[g]);
    gpfit_fidelity fidelity = GPFIT_INIT(gpfit_fidelity);
    if (trial.state == GPFIT_TRIAL_STOPPED && gpfit_optimizer_fidelity(optimizer, &fidelity))
        fprintf(line.stream, ", stopped at %s %g", fidelity.name, trial.step);
    return cli_text_close(&line);
}

char *trial_predicted_line(const gpfit_optimizer *optimizer, const gpfit_recommendation *recommended) {
    const char *name = gpfit_optimizer_target(optimizer);
    return isnan(recommended->sd)
               ? cli_format("%s %g", name, recommended->predicted)
               : cli_format("%s %g (predicted, sd %.2g)", name, recommended->predicted, recommended->sd);
}

size_t *trial_front(const gpfit_optimizer *optimizer, size_t *count) {
    size_t *ids = cli_allocate(gpfit_optimizer_trial_count(optimizer), sizeof *ids);
    *count = gpfit_optimizer_pareto(optimizer, ids);
    return ids;
}
