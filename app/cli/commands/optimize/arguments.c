#include "app/cli/commands/optimize/arguments.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/commands/suggest/trials.h"

static const char NUMBER[] = "{trial}";

/* The setting that an argument stands for, as in {lr} or --rate={lr}, or SIZE_MAX. A name elsewhere in an
 * argument is left alone: that may be a script, where a value would become code. */
static size_t placeholder_in(const char *argument, const gpfit_optimizer *optimizer, size_t *prefix) {
    const char *brace = strchr(argument, '{');
    *prefix = brace ? (size_t)(brace - argument) : 0;
    if (!brace || (*prefix > 0 && (brace[-1] != '=' || strcspn(argument, " \t\n;") < *prefix)))
        return SIZE_MAX;
    for (size_t i = 0; i < gpfit_optimizer_setting_count(optimizer); i++) {
        const char *name = gpfit_optimizer_setting_name(optimizer, i);
        if (strncmp(brace + 1, name, strlen(name)) == 0 && strcmp(brace + 1 + strlen(name), "}") == 0)
            return i;
    }
    return SIZE_MAX;
}

/* The next {trial}, or NULL. A number is safe inside a path, but a script may have a variable of that name.
 */
static const char *number_in(const char *argument, const gpfit_optimizer *optimizer) {
    size_t prefix;
    if (strpbrk(argument, " \t\n;") || placeholder_in(NUMBER, optimizer, &prefix) != SIZE_MAX)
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
    for (char *const *argument = command + 1; *argument; argument++) {
        size_t setting = placeholder_in(*argument, optimizer, &prefix);
        char *filled = with_number(*argument, optimizer, 1);
        if (setting != SIZE_MAX)
            has_placeholders = passed[setting] = true;
        else if (looks_like_placeholder(filled))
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
    free(passed);
}

char **arguments_fill(char *const *command, const gpfit_optimizer *optimizer, const job *trial) {
    const double *point = trial->point;
    size_t given = 0, count = 0, width = gpfit_optimizer_setting_count(optimizer);
    while (command[given])
        given++;
    char **arguments = cli_allocate(given + width + 1, sizeof *arguments);
    bool has_placeholders = false;
    for (size_t k = 0; k < given; k++) {
        size_t prefix = 0, setting = k == 0 ? SIZE_MAX : placeholder_in(command[k], optimizer, &prefix);
        if (setting == SIZE_MAX) {
            arguments[count++] =
                k == 0 ? cli_format("%s", command[k]) : with_number(command[k], optimizer, trial->number);
            continue;
        }
        has_placeholders = true;
        char *value = trial_setting_text(optimizer, setting, point[setting]);
        if (prefix == 0 || !isnan(point[setting]))
            arguments[count++] = cli_format("%.*s%s", (int)prefix, command[k], value);
        free(value);
    }
    for (size_t i = 0; !has_placeholders && i < width; i++) {
        char *value = trial_setting_text(optimizer, i, point[i]);
        if (!isnan(point[i]))
            arguments[count++] = cli_format("--%s=%s", gpfit_optimizer_setting_name(optimizer, i), value);
        free(value);
    }
    return arguments;
}

void arguments_free(char **arguments) {
    for (char **argument = arguments; *argument; argument++)
        free(*argument);
    free(arguments);
}
