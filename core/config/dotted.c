/* Dotted keys, such as kernel.sum.0.scale or space."weight.decay".range. */
#include <stdlib.h>
#include <string.h>

#include "core/config/values.h"

typedef struct {
    const char *text;
    size_t length;
    const char *rest; /* NULL after the last part */
} key_part;

static bool read_part(key_part *part, const char *path) {
    bool quoted = *path == '"';
    part->text = path + quoted;
    part->length = strcspn(part->text, quoted ? "\"" : ".");
    const char *end = part->text + part->length;
    if (quoted && *end++ != '"')
        return false;
    part->rest = *end == '.' ? end + 1 : NULL;
    return part->length > 0 && (*end == '.' || *end == '\0');
}

/* The node's count if it has no such item. */
static size_t find_part(const doc_node *node, const key_part *part) {
    if (node->kind == DOC_LIST) {
        size_t index = strtoul(part->text, NULL, 10);
        return strspn(part->text, "0123456789") == part->length && index < node->count ? index : node->count;
    }
    for (size_t i = 0; i < node->count; i++) {
        const char *key = node->items[i].key->text;
        if (strncmp(key, part->text, part->length) == 0 && key[part->length] == '\0')
            return i;
    }
    return node->count;
}

const doc_node *doc_get_path(const doc_node *root, const char *path) {
    const doc_node *node = root;
    for (key_part part = {.rest = path}; node && part.rest;) {
        size_t index = read_part(&part, part.rest) ? find_part(node, &part) : node->count;
        node = index < node->count ? node->items[index].value : NULL;
    }
    return doc_is_given(node) ? node : NULL;
}

static bool part_is(const key_part *part, const char *word) {
    return strlen(word) == part->length && strncmp(word, part->text, part->length) == 0;
}

/* A parameter written as `noise: 0.1` keeps its value when `noise.fixed` is set, and a leaf written
 * as `kernel: rbf` keeps its type when `kernel.ard` is. */
static doc_node *long_form(arena *memory, const doc_node *node, const key_part *part) {
    doc_node *mapping = doc_new(memory, DOC_MAPPING);
    if (!mapping)
        return NULL;
    mapping->where = node->where;
    if (node->kind == DOC_NULL || part_is(part, "sd") || doc_is(node, "auto") || doc_is(node, "none"))
        return mapping;
    if (node->kind == DOC_LIST || doc_is_number(node, NULL))
        return doc_put(memory, mapping, "value", node);
    doc_node *nothing = doc_new(memory, DOC_NULL);
    if (nothing)
        nothing->where = node->where;
    return doc_put(memory, mapping, node->text, nothing);
}

static bool is_parameter_key(const key_part *part) {
    return part_is(part, "value") || part_is(part, "fixed") || part_is(part, "bounds") ||
           part_is(part, "prior") || part_is(part, "units");
}

typedef struct {
    arena *memory;
    const char *path;
    const doc_node *value;
    gpfit_error *error;
} setter;

static gpfit_status set_below(const setter *self, const doc_node **node, const char *rest, size_t depth) {
    key_part part;
    if (!read_part(&part, rest) || depth > DOC_MAX_DEPTH)
        return fail_at(self->error, self->value->where, "'%s' is not a dotted key such as fit.starts",
                       self->path);
    const doc_node *old = *node ? *node : &(doc_node){.kind = DOC_NULL, .where = self->value->where};
    bool is_list = old->kind == DOC_LIST && !is_parameter_key(&part);
    doc_node *copy = is_list || old->kind == DOC_MAPPING ? doc_without(self->memory, old, NULL)
                                                         : long_form(self->memory, old, &part);
    if (!copy)
        return fail_no_memory(self->error);
    size_t index = find_part(copy, &part);
    if (is_list && index == copy->count)
        return fail_at(self->error, self->value->where,
                       "cannot set %s: '%.*s' is not an item of a list of %zu, which count from 0",
                       self->path, (int)part.length, part.text, copy->count);
    const doc_node *child = !part.rest ? self->value : index < copy->count ? copy->items[index].value : NULL;
    gpfit_status status = part.rest ? set_below(self, &child, part.rest, depth + 1) : GPFIT_OK;
    if (status)
        return status;
    if (index < copy->count) {
        copy->items[index].value = child;
    } else {
        const char *key = arena_print(self->memory, "%.*s", (int)part.length, part.text);
        if (!key || !doc_put(self->memory, copy, key, child))
            return fail_no_memory(self->error);
    }
    *node = copy;
    return GPFIT_OK;
}

gpfit_status doc_set(const doc_node **root, arena *memory, const char *path, const doc_node *value,
                     gpfit_error *error) {
    return value ? set_below(&(setter){memory, path, value, error}, root, path, 0) : fail_no_memory(error);
}
