/* The config that a command line describes. */
#include <stdlib.h>
#include <string.h>

#include "app/cli/frame/internal.h"

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot, extension);
}

static bool is_yaml(const char *path) {
    return has_extension(path, ".yaml") || has_extension(path, ".yml");
}

static bool is_csv(const char *path) {
    return has_extension(path, ".csv") || has_extension(path, ".tsv");
}

int cli_check_model_path(const char *path) {
    if (!is_csv(path) && !is_yaml(path))
        return CLI_DONE;
    return cli_error(CLI_BAD_USAGE,
                     "the saved model comes first, and %s is a %s; 'gpfit fit -o model.json' makes one", path,
                     is_csv(path) ? "table" : "config");
}

static bool is_table(const cli *call, const char *path) {
    if (is_csv(path))
        return true;
    return call->target && !call->data && !is_yaml(path) && !has_extension(path, ".json");
}

bool cli_describes_config(const cli *call, const char *path) {
    return is_yaml(path) || is_table(call, path) || call->data || call->target || call->sets.count ||
           call->inputs.count || call->ignore.count;
}

/* Each item holds names separated by commas; "\," is a comma inside a name. */
static gpfit_status set_names(gpfit_config *config, const char *key, cli_list list, gpfit_error *error) {
    if (!list.count)
        return GPFIT_OK;
    size_t room = 0, count = 0;
    for (size_t i = 0; i < list.count; i++)
        room += strlen(list.items[i]) + 1;
    char *texts = cli_allocate(room, 1), *end = texts;
    const char **names = cli_allocate(room, sizeof *names);
    for (size_t i = 0; i < list.count; i++)
        for (const char *next = list.items[i]; *(next += strspn(next, ", ")); end++) {
            names[count++] = end;
            for (; *next && *next != ','; next++) {
                next += next[0] == '\\' && next[1] == ',';
                *end++ = *next;
            }
            while (end[-1] == ' ')
                *--end = '\0';
        }
    gpfit_status status = gpfit_config_set_texts(config, key, names, count, error);
    free(names);
    free(texts);
    return status;
}

static gpfit_status apply_set(gpfit_config *config, const char *assignment, gpfit_error *error) {
    int key_length = (int)strcspn(assignment, "=");
    char *key = cli_format("%.*s", key_length, assignment);
    gpfit_status status = gpfit_config_set(config, key, assignment + key_length + 1, error);
    free(key);
    return status;
}

static gpfit_status apply_edits(const cli *call, gpfit_config *config, gpfit_error *error) {
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < call->sets.count; i++)
        status = apply_set(config, call->sets.items[i], error);
    if (!status && call->data)
        status = gpfit_config_set_data_file(config, call->data, error);
    if (!status && call->target)
        status = gpfit_config_set_text(config, "data.target", call->target, error);
    if (!status)
        status = set_names(config, "data.inputs", call->inputs, error);
    if (!status)
        status = set_names(config, "data.ignore", call->ignore, error);
    if (!status && call->has_seed) {
        char *seed = cli_format("%zu", call->seed);
        status = gpfit_config_set(config, "fit.seed", seed, error);
        free(seed);
    }
    return status;
}

int cli_edit_config(const cli *call, gpfit_config *config) {
    for (size_t i = 0; i < call->sets.count; i++)
        if (!strchr(call->sets.items[i], '='))
            return cli_error(CLI_BAD_USAGE, "--set takes KEY=VALUE, such as fit.starts=1, not '%s'",
                             call->sets.items[i]);
    gpfit_error error = GPFIT_INIT(gpfit_error);
    return apply_edits(call, config, &error) ? cli_fail(&error) : CLI_DONE;
}

/* Models and sweep files are YAML too, and would otherwise be refused for their first key. */
static int check_kind(const char *path, const gpfit_config *config) {
    const char *format = gpfit_config_text(config, "format");
    if (format && !strcmp(format, "gpfit-model"))
        return cli_error(CLI_BAD_USAGE, "%s is a saved model, and this needs a config or a table", path);
    if (gpfit_config_has(config, "grid"))
        return cli_error(CLI_BAD_USAGE,
                         "%s is a sweep file: run it with 'gpfit sweep %s -o DIR', and then report on DIR",
                         path, path);
    return CLI_DONE;
}

int cli_load_config(const cli *call, const char *path, gpfit_config **config) {
    *config = NULL;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    bool table = is_table(call, path);
    gpfit_status status =
        table ? gpfit_config_create(config, &error) : gpfit_config_read(config, path, &error);
    if (!status && table)
        status = gpfit_config_set_data_file(*config, path, &error);

    int exit_status = status ? cli_fail(&error) : check_kind(path, *config);
    if (!exit_status)
        exit_status = cli_edit_config(call, *config);
    if (!exit_status && table && !gpfit_config_has(*config, "data.target"))
        exit_status =
            cli_error(CLI_BAD_USAGE, "%s is a table: name the column to model with --target COLUMN", path);
    if (exit_status) {
        gpfit_config_free(*config);
        *config = NULL;
    }
    return exit_status;
}

static const char *column_at(const gpfit_config *config, size_t index) {
    char key[48];
    snprintf(key, sizeof key, "data.columns.%zu", index);
    const char *only = gpfit_config_text(config, "data.columns");
    return only ? index ? NULL : only : gpfit_config_text(config, key);
}

const char **cli_config_columns(const gpfit_config *config) {
    size_t count = 0;
    while (column_at(config, count))
        count++;
    const char **names = count ? cli_allocate(count + 1, sizeof *names) : NULL;
    for (size_t i = 0; i < count; i++)
        names[i] = column_at(config, i);
    return names;
}
