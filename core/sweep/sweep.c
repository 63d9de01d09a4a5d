#include "core/sweep/sweep.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/config/config.h"
#include "core/config/values.h"

static const char *const SWEEP_KEYS[] = {"base", "grid", "cv", "rank_by", "slurm", NULL};

const char *sweep_path_from(arena *memory, const char *folder, const char *path) {
    return path[0] == '/' ? arena_text(memory, path) : arena_print(memory, "%s/%s", folder, path);
}

static gpfit_status folder_of(const char **folder, arena *memory, const char *path, gpfit_error *error) {
    char *copy = arena_text(memory, path), absolute[PATH_MAX];
    if (!copy)
        return fail_no_memory(error);
    if (!realpath(dirname(copy), absolute))
        return fail_with(error, GPFIT_BAD_INPUT, "cannot find the folder of %s: %m", path);
    *folder = arena_text(memory, absolute);
    return *folder ? GPFIT_OK : fail_no_memory(error);
}

/* `base` names a config beside the sweep file, or is one itself. Without it the grid says everything. */
static gpfit_status read_base(gpfit_sweep *sweep, gpfit_error *error) {
    const doc_node *base = doc_get(sweep->root, "base");
    sweep->base_folder = sweep->folder;
    if (!base)
        base = doc_new(&sweep->memory, DOC_MAPPING);
    if (!base)
        return fail_no_memory(error);
    if (base->kind == DOC_LIST)
        return fail_at(error, base->where, "base must be the path of a config, or a config, not a list");
    if (base->kind == DOC_MAPPING)
        return config_from_document(&sweep->base, base, sweep->folder, error);

    const char *path = sweep_path_from(&sweep->memory, sweep->folder, base->text);
    if (!path)
        return fail_no_memory(error);
    gpfit_status status = gpfit_config_read(&sweep->base, path, error);
    return status ? status : folder_of(&sweep->base_folder, &sweep->memory, path, error);
}

static gpfit_status read_sweep(gpfit_sweep *sweep, const char *path, gpfit_error *error) {
    gpfit_status status = doc_read(&sweep->root, &sweep->memory, path, error);
    if (status)
        return status;
    if (!doc_find(sweep->root, "base") && !doc_find(sweep->root, "grid"))
        return fail_at(error, (place){.file = path},
                       "not a sweep file, which names a config in 'base' and lists alternatives in 'grid'");
    if ((status = doc_check_keys(sweep->root, "a sweep file", SWEEP_KEYS, error)) ||
        (status = folder_of(&sweep->folder, &sweep->memory, path, error)))
        return status;
    return read_base(sweep, error);
}

gpfit_status gpfit_sweep_open(gpfit_sweep **sweep, const char *path, gpfit_error *error) {
    *sweep = calloc(1, sizeof **sweep);
    gpfit_status status = *sweep ? read_sweep(*sweep, path, error) : fail_no_memory(error);
    if (status) {
        gpfit_sweep_free(*sweep);
        *sweep = NULL;
    }
    return status;
}

void gpfit_sweep_free(gpfit_sweep *sweep) {
    if (!sweep)
        return;
    gpfit_config_free(sweep->base);
    arena_free(&sweep->memory);
    free(sweep);
}

gpfit_config *gpfit_sweep_base(gpfit_sweep *sweep) {
    return sweep->base;
}

gpfit_status gpfit_sweep_set(gpfit_sweep *sweep, const char *key, const char *yaml, gpfit_error *error) {
    const doc_node *value, *root = sweep->root;
    gpfit_status status;
    if ((status = doc_parse(&value, &sweep->memory, yaml, strlen(yaml), key, error)) ||
        (status = doc_set(&root, &sweep->memory, key, value, error)) ||
        (status = doc_check_keys(root, "a sweep file", SWEEP_KEYS, error)))
        return status;
    if (doc_find(root, "base") != doc_find(sweep->root, "base"))
        return fail_with(error, GPFIT_BAD_INPUT, "cannot set %s: set the base config's own keys instead",
                         key);
    sweep->root = root;
    return GPFIT_OK;
}
