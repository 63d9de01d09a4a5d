#include "core/config/config.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/config/values.h"

struct gpfit_config {
    arena memory;
    const doc_node *root;
    const char *folder;
};

const doc_node *config_root(const gpfit_config *config) {
    return config->root;
}

const char *config_folder(const gpfit_config *config) {
    return config->folder;
}

void gpfit_config_free(gpfit_config *config) {
    if (config)
        arena_free(&config->memory);
    free(config);
}

/* Moves `draft` to the heap if `status` is good and it is whole, and otherwise frees what it holds. */
static gpfit_status finish(gpfit_config **config, gpfit_config *draft, gpfit_status status,
                           gpfit_error *error) {
    *config = NULL;
    if (!status && draft->root && draft->root->kind == DOC_NULL) {
        doc_node *empty = doc_new(&draft->memory, DOC_MAPPING);
        if (empty)
            empty->where = draft->root->where;
        draft->root = empty;
    }
    if (!status && (!draft->root || !draft->folder))
        status = fail_no_memory(error);
    if (!status && draft->root->kind != DOC_MAPPING)
        status = fail_at(error, draft->root->where,
                         "a config must be a YAML mapping, such as data: {file: a.csv, target: y}");
    if (!status) {
        *config = malloc(sizeof **config);
        status = *config ? GPFIT_OK : fail_no_memory(error);
    }
    if (status)
        arena_free(&draft->memory);
    else
        **config = *draft;
    return status;
}

gpfit_status gpfit_config_create(gpfit_config **config, gpfit_error *error) {
    gpfit_config draft = {.folder = ""};
    draft.root = doc_new(&draft.memory, DOC_MAPPING);
    return finish(config, &draft, GPFIT_OK, error);
}

gpfit_status gpfit_config_read(gpfit_config **config, const char *path, gpfit_error *error) {
    gpfit_config draft = {0};
    const char *slash = strrchr(path, '/');
    int length = !slash ? 0 : slash == path ? 1 : (int)(slash - path);
    draft.folder = arena_print(&draft.memory, "%.*s", length, path);
    return finish(config, &draft, doc_read(&draft.root, &draft.memory, path, error), error);
}

gpfit_status gpfit_config_parse(gpfit_config **config, const char *yaml, const char *name,
                                gpfit_error *error) {
    gpfit_config draft = {.folder = ""};
    const char *text = yaml ? yaml : "";
    gpfit_status status =
        doc_parse(&draft.root, &draft.memory, text, strlen(text), name ? name : "config", error);
    return finish(config, &draft, status, error);
}

gpfit_status config_from_document(gpfit_config **config, const doc_node *root, const char *folder,
                                  gpfit_error *error) {
    gpfit_config draft = {0};
    draft.root = doc_copy(&draft.memory, root);
    draft.folder = arena_text(&draft.memory, folder ? folder : "");
    return finish(config, &draft, GPFIT_OK, error);
}

gpfit_status gpfit_config_copy(gpfit_config **copy, const gpfit_config *config, gpfit_error *error) {
    return config_from_document(copy, config->root, config->folder, error);
}

gpfit_status config_set_node(gpfit_config *config, const char *key, const doc_node *value,
                             gpfit_error *error) {
    return doc_set(&config->root, &config->memory, key, doc_copy(&config->memory, value), error);
}

gpfit_status gpfit_config_set(gpfit_config *config, const char *key, const char *yaml, gpfit_error *error) {
    char name[256];
    snprintf(name, sizeof name, "<set %s>", key);
    const doc_node *value = NULL;
    gpfit_status status = doc_parse(&value, &config->memory, yaml, strlen(yaml), name, error);
    return status ? status : doc_set(&config->root, &config->memory, key, value, error);
}

gpfit_status gpfit_config_set_text(gpfit_config *config, const char *key, const char *text,
                                   gpfit_error *error) {
    const doc_node *value = text ? doc_new_text(&config->memory, text) : doc_new(&config->memory, DOC_NULL);
    return doc_set(&config->root, &config->memory, key, value, error);
}

gpfit_status gpfit_config_set_texts(gpfit_config *config, const char *key, const char *const *texts,
                                    size_t count, gpfit_error *error) {
    doc_node *list = doc_new(&config->memory, DOC_LIST);
    for (size_t i = 0; i < count; i++)
        list = doc_append(&config->memory, list, doc_new_text(&config->memory, texts[i]));
    return doc_set(&config->root, &config->memory, key, list, error);
}

static bool follows_folder(const gpfit_config *config, const char *path) {
    return *config->folder && *path != '/' && strcmp(path, "-") != 0;
}

const char *config_resolve_path(arena *memory, const gpfit_config *config, const char *path) {
    const char *folder = follows_folder(config, path) ? config->folder : "";
    return arena_print(memory, "%s%s%s", folder, *folder && folder[strlen(folder) - 1] != '/' ? "/" : "",
                       path);
}

static gpfit_status resolve_paths(gpfit_config *config, const char *key, gpfit_error *error) {
    const doc_node *written = doc_get_path(config->root, key), *resolved = NULL;
    doc_node *list = doc_new(&config->memory, DOC_LIST);
    for (size_t i = 0; i < doc_length(written); i++) {
        if (doc_at(written, i)->kind != DOC_SCALAR)
            return GPFIT_OK; /* its reader refuses it */
        const char *path = config_resolve_path(&config->memory, config, doc_at(written, i)->text);
        resolved = path ? doc_new_text(&config->memory, path) : NULL;
        list = doc_append(&config->memory, list, resolved);
    }
    return written ? doc_set(&config->root, &config->memory, key, written->kind == DOC_LIST ? list : resolved,
                             error)
                   : GPFIT_OK;
}

/* The folder changes along with data.file, so the other paths are resolved first. */
gpfit_status gpfit_config_set_data_file(gpfit_config *config, const char *path, gpfit_error *error) {
    gpfit_status status;
    if ((status = resolve_paths(config, "candidates", error)) ||
        (status = resolve_paths(config, "optimizer.earlier", error)) ||
        (status = gpfit_config_set_text(config, "data.file", path, error)))
        return status;
    config->folder = "";
    return GPFIT_OK;
}

gpfit_status config_unorder_choices(gpfit_config *config, gpfit_error *error) {
    const doc_node *written = doc_get(config->root, "space");
    if (!written || written->kind != DOC_MAPPING)
        return GPFIT_OK;
    arena *memory = &config->memory;
    doc_node *space = doc_without(memory, written, NULL);
    for (const doc_item *item = written->items; item < written->items + written->count; item++) {
        const doc_node *choices = doc_get(item->value, "choices");
        double number;
        if (doc_length(choices) > 0 && gpfit_number_parse(doc_at(choices, 0)->text, &number))
            space = doc_put(memory, space, item->key->text,
                            doc_put(memory, doc_without(memory, item->value, NULL), "ordered",
                                    doc_new_word(memory, "false")));
    }
    return space ? doc_set(&config->root, memory, "space", space, error) : fail_no_memory(error);
}

bool gpfit_config_has(const gpfit_config *config, const char *key) {
    return doc_get_path(config->root, key) != NULL;
}

const char *gpfit_config_text(const gpfit_config *config, const char *key) {
    const doc_node *node = doc_get_path(config->root, key);
    return node && node->kind == DOC_SCALAR ? node->text : NULL;
}

gpfit_status gpfit_config_data_path(const gpfit_config *config, char **path, gpfit_error *error) {
    *path = NULL;
    const char *file = NULL;
    const doc_node *data = doc_get(config->root, "data");
    gpfit_status status = doc_text(&file, doc_get(data, "file"), "data.file", error);
    if (status)
        return status;
    if (!file)
        return fail_at(error, (data ? data : config->root)->where,
                       "data.file is missing: name the CSV file, as in data: {file: a.csv, target: y}");
    arena memory = {0};
    const char *resolved = config_resolve_path(&memory, config, file);
    *path = resolved ? strdup(resolved) : NULL;
    arena_free(&memory);
    return *path ? GPFIT_OK : fail_no_memory(error);
}

gpfit_status gpfit_config_to_yaml(const gpfit_config *config, char **yaml, gpfit_error *error) {
    return doc_write(yaml, config->root, DOC_PAGE, error);
}
