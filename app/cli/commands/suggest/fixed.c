/* --fix NAME=VALUE */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/commands/suggest/trials.h"

/* Names and labels may both hold an "=", so the longest name that fits is meant. */
static size_t setting_named_in(const gpfit_optimizer *optimizer, const char *assignment) {
    size_t found = SIZE_MAX, longest = 0;
    for (size_t i = 0; i < gpfit_optimizer_setting_count(optimizer); i++) {
        const char *name = gpfit_optimizer_setting_name(optimizer, i);
        size_t length = strlen(name);
        if (length >= longest && strncmp(assignment, name, length) == 0 && assignment[length] == '=') {
            found = i;
            longest = length;
        }
    }
    return found;
}

static int fail_name(const gpfit_optimizer *optimizer, const char *assignment) {
    cli_text names;
    cli_text_open(&names);
    for (size_t i = 0; i < gpfit_optimizer_setting_count(optimizer); i++)
        fprintf(names.stream, "%s%s", i ? ", " : "", gpfit_optimizer_setting_name(optimizer, i));
    char *list = cli_text_close(&names);
    int exit_status = cli_error(CLI_BAD_USAGE, "--fix takes NAME=VALUE, got '%s'; the settings are: %.400s",
                                assignment, list);
    free(list);
    return exit_status;
}

static int read_assignment(double *values, gpfit_optimizer *optimizer, const char *assignment) {
    size_t setting = setting_named_in(optimizer, assignment);
    if (setting == SIZE_MAX)
        return fail_name(optimizer, assignment);
    const char *name = gpfit_optimizer_setting_name(optimizer, setting),
               *text = assignment + strlen(name) + 1;
    if (!isnan(values[setting]))
        return cli_error(CLI_BAD_USAGE, "--fix names '%s' twice", name);
    if (!*text)
        return cli_error(CLI_BAD_USAGE, "--fix %s has no value", assignment);
    gpfit_error error = GPFIT_INIT(gpfit_error);
    return gpfit_optimizer_parse(optimizer, setting, text, &values[setting], &error) == GPFIT_OK
               ? CLI_DONE
               : cli_error(CLI_BAD_USAGE, "--fix: %s", error.message);
}

int trial_fix_settings(gpfit_optimizer *optimizer, cli_list assignments) {
    size_t width = gpfit_optimizer_setting_count(optimizer);
    double *values = cli_allocate(width, sizeof *values);
    for (size_t i = 0; i < width; i++)
        values[i] = NAN;
    int exit_status = CLI_DONE;
    for (size_t k = 0; !exit_status && k < assignments.count; k++)
        exit_status = read_assignment(values, optimizer, assignments.items[k]);
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (!exit_status && assignments.count > 0 && gpfit_optimizer_fix(optimizer, values, &error) != GPFIT_OK)
        exit_status = cli_fail(&error);
    free(values);
    return exit_status;
}

void trial_note_unfixed(const cli *call, gpfit_optimizer *optimizer, cli_list assignments) {
    size_t count, *ids = trial_front(optimizer, &count);
    if (gpfit_optimizer_goal_count(optimizer) == 1 && count > 1)
        count = 1; /* of those that tie */
    for (size_t k = 0; k < assignments.count; k++) {
        const char *assignment = assignments.items[k];
        size_t setting = setting_named_in(optimizer, assignment);
        const char *name = gpfit_optimizer_setting_name(optimizer, setting);
        double value;
        if (!name || gpfit_optimizer_parse(optimizer, setting, assignment + strlen(name) + 1, &value, NULL))
            continue;
        gpfit_trial trial = GPFIT_INIT(gpfit_trial);
        for (size_t i = 0; i < count && gpfit_optimizer_trial(optimizer, ids[i], &trial); i++)
            if (trial.point[setting] != value) {
                cli_note(call,
                         "note: trial %zu counts as best though it did not have %s; to compare only "
                         "trials with that value, give '%s' choices or a step",
                         ids[i], assignment, name);
                break;
            }
    }
    free(ids);
}
