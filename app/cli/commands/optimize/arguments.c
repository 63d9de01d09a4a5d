#include "app/cli/commands/optimize/arguments.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/commands/suggest/trials.h"

static const char NUMBER[] = "{trial}";

/* What can fill a placeholder is numbered: the settings, the fidelity, and a list's columns. A name may be
 * NULL. */
static size_t filler_count(const gpfit_optimizer *optimizer, const gpfit_table *listed) {
    return gpfit_optimizer_setting_count(optimizer) + 1 + (listed ? gpfit_table_columns(listed) : 0);
}

static const char *filler_name(const gpfit_optimizer *optimizer, const gpfit_table *listed, size_t index) {
    size_t width = gpfit_optimizer_setting_count(optimizer);
    gpfit_fidelity fidelity = GPFIT_INIT(gpfit_fidelity);
    gpfit_optimizer_fidelity(optimizer, &fidelity);
    return index < width    ? gpfit_optimizer_setting_name(optimizer, index)
           : index == width ? fidelity.name
                            : gpfit_table_column_name(listed, index - width - 1);
}

static char *filler_text(const gpfit_optimizer *optimizer, const gpfit_table *listed, size_t index,
                         const double *point) {
    size_t width = gpfit_optimizer_setting_count(optimizer);
    gpfit_fidelity fidelity = GPFIT_INIT(gpfit_fidelity);
    char scratch[GPFIT_NUMBER_SIZE];
    if (index < width)
        return trial_setting_text(optimizer, index, point[index]);
    if (index > width || !gpfit_optimizer_fidelity(optimizer, &fidelity))
        return cli_format("%s", gpfit_table_text(listed, 0, index - width - 1, scratch));
    return cli_format("%.15g", fidelity.last);
}

/* The candidate at a point, or for NULL just the columns; NULL without a list. */
static gpfit_table *listed_row(const gpfit_optimizer *optimizer, const double *point) {
    gpfit_table *listed = NULL;
    (void)gpfit_optimizer_candidate_rows(optimizer, point, point != NULL, &listed, NULL);
    return listed;
}

/* The filler that an argument stands for, as in {lr} or --rate={lr}, or SIZE_MAX. A name elsewhere in an
 * argument is left alone: that may be a script, where a value would become code. */
static size_t placeholder_in(const char *argument, const gpfit_optimizer *optimizer,
                             const gpfit_table *listed, size_t *prefix) {
    const char *brace = strchr(argument, '{');
    *prefix = brace ? (size_t)(brace - argument) : 0;
    if (!brace || (*prefix > 0 && (brace[-1] != '=' || strcspn(argument, " \t\n;") < *prefix)))
        return SIZE_MAX;
    for (size_t i = 0; i < filler_count(optimizer, listed); i++) {
        const char *name = filler_name(optimizer, listed, i);
        if (name && strncmp(brace + 1, name, strlen(name)) == 0 && strcmp(brace + 1 + strlen(name), "}") == 0)
            return i;
    }
    return SIZE_MAX;
}

/* The next {trial}, or NULL. A number is safe inside a path, but a script may have a variable of that name.
 */
static const char *number_in(const char *argument, const gpfit_optimizer *optimizer) {
    size_t prefix;
    if (strpbrk(argument, " \t\n;") || placeholder_in(NUMBER, optimizer, NULL, &prefix) != SIZE_MAX)
        return NULL;
    const char *found = strstr(argument, NUMBER);
    return found && found > argument && found[-1] == '$' ? NULL : found;
}

bool arguments_hold_number(char *const *command, const gpfit_optimizer *optimizer) {
    for (char *const *argument = command + 1; *argument; argument++)
        if (number_in(*argument, optimizer))
            return true;
    return false;
}

static char *with_number(const char *argument, const gpfit_optimizer *optimizer, size_t number) {
    cli_text filled;
    cli_text_open(&filled);
    for (const char *found; (found = number_in(argument, optimizer)); argument = found + strlen(NUMBER))
        fprintf(filled.stream, "%.*s%zu", (int)(found - argument), argument, number);
    fputs(argument, filled.stream);
    return cli_text_close(&filled);
}

static bool looks_like_placeholder(const char *argument) {
    const char *brace = strchr(argument, '{');
    size_t length = brace ? strcspn(brace + 1, "{}\"' \t\n;:,") : 0;
    return length > 0 && brace[1 + length] == '}' && (brace == argument || brace[-1] != '$');
}

void arguments_check(const cli *call, char *const *command, const gpfit_optimizer *optimizer) {
    size_t width = gpfit_optimizer_setting_count(optimizer), prefix;
    bool *passed = cli_allocate(width, sizeof *passed), has_placeholders = false;
    gpfit_table *listed = listed_row(optimizer, NULL);
    for (char *const *argument = command + 1; *argument; argument++) {
        size_t setting = placeholder_in(*argument, optimizer, listed, &prefix);
        char *filled = with_number(*argument, optimizer, 1);
        if (setting < width)
            has_placeholders = passed[setting] = true;
        else if (setting == SIZE_MAX && looks_like_placeholder(filled))
            cli_note(call,
                     "note: '%.80s' is passed as it is; only a whole {SETTING} or KEY={SETTING} is filled "
                     "in, and {trial} in a single word",
                     filled);
        free(filled);
    }
    for (size_t i = 0; has_placeholders && i < width; i++)
        if (!passed[i])
            cli_note(call, "note: no argument is {%s}, so the command never sees that setting",
                     gpfit_optimizer_setting_name(optimizer, i));
    gpfit_table_free(listed);
    free(passed);
}

char **arguments_fill(char *const *command, const gpfit_optimizer *optimizer, const job *trial) {
    const double *point = trial->point;
    size_t given = 0, count = 0, width = gpfit_optimizer_setting_count(optimizer);
    while (command[given])
        given++;
    char **arguments = cli_allocate(given + width + 1, sizeof *arguments);
    bool has_placeholders = false;
    gpfit_table *listed = listed_row(optimizer, point);
    for (size_t k = 0; k < given; k++) {
        size_t prefix = 0,
               setting = k == 0 ? SIZE_MAX : placeholder_in(command[k], optimizer, listed, &prefix);
        if (setting == SIZE_MAX) {
            arguments[count++] =
                k == 0 ? cli_format("%s", command[k]) : with_number(command[k], optimizer, trial->number);
            continue;
        }
        has_placeholders |= setting != width; /* the last step stands for no setting */
        char *value = filler_text(optimizer, listed, setting, point);
        if (prefix == 0 || *value)
            arguments[count++] = cli_format("%.*s%s", (int)prefix, command[k], value);
        free(value);
    }
    for (size_t i = 0; !has_placeholders && i < width; i++) {
        char *value = trial_setting_text(optimizer, i, point[i]);
        if (!isnan(point[i]))
            arguments[count++] = cli_format("--%s=%s", gpfit_optimizer_setting_name(optimizer, i), value);
        free(value);
    }
    gpfit_table_free(listed);
    return arguments;
}

void arguments_free(char **arguments) {
    for (char **argument = arguments; *argument; argument++)
        free(*argument);
    free(arguments);
}
