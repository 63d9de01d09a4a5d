#include "core/config/document.h"

#include <math.h>
#include <string.h>

#include "gpfit/table.h"

static size_t index_of(const doc_node *mapping, const char *key) {
    size_t i = 0;
    while (i < mapping->count && strcmp(mapping->items[i].key->text, key) != 0)
        i++;
    return i;
}

const doc_node *doc_find(const doc_node *mapping, const char *key) {
    if (!mapping || mapping->kind != DOC_MAPPING)
        return NULL;
    size_t i = index_of(mapping, key);
    return i < mapping->count ? mapping->items[i].value : NULL;
}

const doc_node *doc_get(const doc_node *mapping, const char *key) {
    const doc_node *value = doc_find(mapping, key);
    return doc_is_given(value) ? value : NULL;
}

bool doc_is(const doc_node *node, const char *word) {
    return node && node->kind == DOC_SCALAR && strcmp(node->text, word) == 0;
}

doc_node *doc_new(arena *memory, doc_kind kind) {
    doc_node *node = arena_allocate(memory, 1, sizeof *node);
    if (node)
        *node = (doc_node){.kind = kind, .text = ""};
    return node;
}

doc_node *doc_new_word(arena *memory, const char *text) {
    doc_node *node = text ? doc_new(memory, DOC_SCALAR) : NULL;
    if (node)
        node->text = arena_text(memory, text);
    return node && node->text ? node : NULL;
}

doc_node *doc_new_text(arena *memory, const char *text) {
    doc_node *node = doc_new_word(memory, text);
    if (node)
        node->quoted = true;
    return node;
}

doc_node *doc_new_number(arena *memory, double value) {
    if (isinf(value))
        return doc_new_word(memory, value > 0 ? ".inf" : "-.inf");
    char text[GPFIT_NUMBER_SIZE];
    const char *exponent = strchr(gpfit_number_format(text, value), 'e');
    if (!exponent || strchr(text, '.'))
        return doc_new_word(memory, text);
    /* Readers of YAML 1.1 take 1e-06 for text, and 1.0e-06 for a number. */
    return doc_new_word(memory, arena_print(memory, "%.*s.0%s", (int)(exponent - text), text, exponent));
}

doc_node *doc_add_item(arena *memory, doc_node *node, doc_item item) {
    doc_item *items = node && item.value ? arena_grow(memory, node->items, node->count, sizeof item) : NULL;
    if (!items)
        return NULL;
    items[node->count++] = item;
    node->items = items;
    return node;
}

doc_node *doc_append(arena *memory, doc_node *list, const doc_node *value) {
    return doc_add_item(memory, list, (doc_item){NULL, value});
}

doc_node *doc_put(arena *memory, doc_node *mapping, const char *key, const doc_node *value) {
    if (!mapping || !value)
        return NULL;
    size_t i = index_of(mapping, key);
    if (i < mapping->count) {
        mapping->items[i].value = value;
        return mapping;
    }
    doc_node *name = doc_new_text(memory, key);
    if (!name)
        return NULL;
    name->where = value->where;
    return doc_add_item(memory, mapping, (doc_item){name, value});
}

doc_node *doc_without(arena *memory, const doc_node *mapping, const char *key) {
    doc_node *copy = mapping ? doc_new(memory, mapping->kind) : NULL;
    if (!copy)
        return NULL;
    *copy = (doc_node){mapping->kind, mapping->where, mapping->text, mapping->quoted, NULL, 0};
    for (size_t i = 0; copy && i < mapping->count; i++)
        if (!key || !doc_is(mapping->items[i].key, key))
            copy = doc_add_item(memory, copy, mapping->items[i]);
    return copy;
}

/* Neighbouring nodes nearly always come from one file, whose name is then copied once. */
typedef struct {
    arena *memory;
    const char *file, *copied_file;
} copier;

static doc_node *copy_node(copier *self, const doc_node *node) {
    doc_node *copy = *node->text ? doc_new_word(self->memory, node->text) : doc_new(self->memory, node->kind);
    if (!copy)
        return NULL;
    copy->kind = node->kind;
    copy->quoted = node->quoted;
    copy->where = node->where;
    if (node->where.file) {
        if (node->where.file != self->file)
            self->copied_file = arena_text(self->memory, self->file = node->where.file);
        if (!self->copied_file)
            return NULL;
        copy->where.file = self->copied_file;
    }
    for (size_t i = 0; copy && i < node->count; i++) {
        const doc_item *item = &node->items[i];
        const doc_node *key = item->key ? copy_node(self, item->key) : NULL;
        if (item->key && !key)
            return NULL;
        copy = doc_add_item(self->memory, copy, (doc_item){key, copy_node(self, item->value)});
    }
    return copy;
}

doc_node *doc_copy(arena *memory, const doc_node *node) {
    return node ? copy_node(&(copier){.memory = memory}, node) : NULL;
}
