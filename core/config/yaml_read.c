/* A document from libyaml's events, so that limits apply before the work that they guard against. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/config/values.h"
#include "core/config/yaml_error.h"

enum { ANCHOR_BUCKETS = 256 };

/* How large a node is with its aliases written out. */
typedef struct {
    size_t nodes, bytes, height;
} extent;

typedef struct anchor {
    struct anchor *earlier;
    const char *name;
    const doc_node *node; /* NULL while it is being read */
    extent size;
} anchor;

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    arena *memory;
    const char *name;
    const char *text;
    size_t length;
    anchor *anchors[ANCHOR_BUCKETS];
    extent total; /* so far; its height is the deepest level reached */
    gpfit_error *error;
} reader;

static place place_of(const reader *self, yaml_mark_t mark) {
    return (place){self->name, mark.line + 1, mark.column + 1};
}

static gpfit_status fail_too_long(const reader *self) {
    return fail_at(self->error, (place){.file = self->name}, "a config may hold at most %d MB of text",
                   DOC_MAX_BYTES >> 20);
}

static gpfit_status next_event(reader *self) {
    yaml_event_delete(&self->event);
    if (yaml_parser_parse(&self->parser, &self->event))
        return GPFIT_OK;
    return yaml_fail(&self->parser, self->text, self->length, self->name, self->error);
}

static gpfit_status count_extent(reader *self, extent added, place where) {
    self->total.nodes += added.nodes;
    self->total.bytes += added.bytes;
    if (added.height > self->total.height)
        self->total.height = added.height;
    if (added.height > DOC_MAX_DEPTH)
        return fail_at(self->error, where, "lists and mappings may be nested at most %d deep", DOC_MAX_DEPTH);
    if (self->total.nodes > DOC_MAX_NODES)
        return fail_at(self->error, where,
                       "with its aliases written out, the config has over %zu values; the limit is %d",
                       self->total.nodes - 1, DOC_MAX_NODES);
    return self->total.bytes > DOC_MAX_BYTES ? fail_too_long(self) : GPFIT_OK;
}

static anchor **bucket_of(reader *self, const char *name) {
    return &self->anchors[text_hash(0, name) % ANCHOR_BUCKETS];
}

static gpfit_status read_alias(reader *self, const doc_node **node, size_t depth) {
    const char *name = (const char *)self->event.data.alias.anchor;
    place where = place_of(self, self->event.start_mark);
    const anchor *found = *bucket_of(self, name);
    while (found && strcmp(found->name, name) != 0)
        found = found->earlier;
    if (!found)
        return fail_at(self->error, where, "the alias *%s has no anchor &%s before it", name, name);
    if (!found->node)
        return fail_at(self->error, where, "the alias *%s is inside the value that it repeats", name);
    *node = found->node;
    return count_extent(self, (extent){found->size.nodes, found->size.bytes, depth + found->size.height},
                        where);
}

static gpfit_status read_scalar(reader *self, doc_node *node) {
    const char *text = (const char *)self->event.data.scalar.value;
    const char *tag = (const char *)self->event.data.scalar.tag;
    if (strlen(text) != self->event.data.scalar.length)
        return fail_at(self->error, node->where, "text cannot hold a NUL character");
    node->quoted =
        self->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE || (tag && strcmp(tag, YAML_STR_TAG) == 0);
    node->kind = !node->quoted && doc_text_is_null(text) ? DOC_NULL : DOC_SCALAR;
    node->text = arena_text(self->memory, text);
    if (!node->text)
        return fail_no_memory(self->error);
    return count_extent(self, (extent){.bytes = strlen(text)}, node->where);
}

static bool is_merge_key(const doc_node *key) {
    return !key->quoted && doc_is(key, "<<");
}

/* The keys of one mapping, so that a long one is checked in linear time. */
typedef struct {
    const doc_node **slots;
    size_t capacity;
} key_set;

/* Adds a key, or returns the one that has its text. */
static const doc_node *key_set_add(key_set *set, const doc_node *key) {
    size_t slot = text_hash(0, key->text) % set->capacity;
    for (; set->slots[slot]; slot = (slot + 1) % set->capacity)
        if (strcmp(set->slots[slot]->text, key->text) == 0)
            return set->slots[slot];
    set->slots[slot] = key;
    return NULL;
}

/* Puts the items of the merged mappings where `<<` stands. A mapping's own keys win, then the first. */
static gpfit_status merge_items(reader *self, doc_node *mapping, key_set *keys) {
    doc_node written = *mapping;
    mapping->items = NULL;
    mapping->count = 0;
    for (const doc_item *item = written.items; item < written.items + written.count; item++) {
        if (!is_merge_key(item->key)) {
            if (!doc_add_item(self->memory, mapping, *item))
                return fail_no_memory(self->error);
            continue;
        }
        for (size_t i = 0; i < doc_length(item->value); i++) {
            const doc_node *source = doc_at(item->value, i);
            if (source->kind != DOC_MAPPING)
                return fail_at(self->error, item->key->where, "<< merges a mapping or a list of them, not %s",
                               doc_summary(source));
            for (size_t k = 0; k < source->count; k++)
                if (!key_set_add(keys, source->items[k].key) &&
                    !doc_add_item(self->memory, mapping, source->items[k]))
                    return fail_no_memory(self->error);
        }
    }
    return GPFIT_OK;
}

static gpfit_status finish_mapping(reader *self, doc_node *mapping) {
    size_t most = mapping->count;
    bool merges = false;
    for (size_t i = 0; i < mapping->count; i++) {
        if (!is_merge_key(mapping->items[i].key))
            continue;
        merges = true;
        for (size_t k = 0; k < doc_length(mapping->items[i].value); k++)
            most += doc_at(mapping->items[i].value, k)->count;
    }
    key_set keys = {calloc(2 * most + 1, sizeof(const doc_node *)), 2 * most + 1};
    gpfit_status status = keys.slots ? GPFIT_OK : fail_no_memory(self->error);
    for (size_t i = 0; !status && i < mapping->count; i++) {
        const doc_node *key = mapping->items[i].key, *earlier = key_set_add(&keys, key);
        if (earlier)
            status = fail_at(self->error, key->where, "the key '%s' is repeated; it is first on line %zu",
                             key->text, earlier->where.line);
    }
    if (!status && merges)
        status = merge_items(self, mapping, &keys);
    free(keys.slots);
    return status;
}

static gpfit_status read_node(reader *self, const doc_node **result, size_t depth);

static gpfit_status read_key(reader *self, const doc_node **key, size_t depth) {
    gpfit_status status = read_node(self, key, depth);
    if (status)
        return status;
    if ((*key)->kind == DOC_LIST || (*key)->kind == DOC_MAPPING)
        return fail_at(self->error, (*key)->where, "a key must be a name, not %s", doc_summary(*key));
    if ((*key)->kind == DOC_NULL) { /* as a key, null is a name like any other */
        doc_node *name = doc_new_text(self->memory, (*key)->text);
        if (!name)
            return fail_no_memory(self->error);
        name->where = (*key)->where;
        *key = name;
    }
    return next_event(self);
}

static gpfit_status read_items(reader *self, doc_node *node, size_t depth) {
    gpfit_status status = next_event(self);
    while (!status && self->event.type != YAML_SEQUENCE_END_EVENT &&
           self->event.type != YAML_MAPPING_END_EVENT) {
        doc_item item = {0};
        if (node->kind == DOC_MAPPING)
            status = read_key(self, &item.key, depth + 1);
        if (!status)
            status = read_node(self, &item.value, depth + 1);
        if (!status)
            status = doc_add_item(self->memory, node, item) ? next_event(self) : fail_no_memory(self->error);
    }
    return !status && node->kind == DOC_MAPPING ? finish_mapping(self, node) : status;
}

static anchor *add_anchor(reader *self, const char *name) {
    anchor *added = arena_allocate(self->memory, 1, sizeof *added), **bucket = bucket_of(self, name);
    if (!added)
        return NULL;
    *added = (anchor){.earlier = *bucket, .name = arena_text(self->memory, name)};
    return added->name ? (*bucket = added) : NULL;
}

/* Reads the node that begins at the present event, and stops at its last one. */
static gpfit_status read_node(reader *self, const doc_node **result, size_t depth) {
    const yaml_event_t *event = &self->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(self, result, depth);
    bool is_scalar = event->type == YAML_SCALAR_EVENT, is_list = event->type == YAML_SEQUENCE_START_EVENT;
    const yaml_char_t *name = is_scalar ? event->data.scalar.anchor
                              : is_list ? event->data.sequence_start.anchor
                                        : event->data.mapping_start.anchor;
    anchor *named = name ? add_anchor(self, (const char *)name) : NULL;
    doc_node *node = doc_new(self->memory, is_list ? DOC_LIST : DOC_MAPPING);
    if (!node || (name && !named))
        return fail_no_memory(self->error);
    node->where = place_of(self, event->start_mark);
    *result = node;

    extent before = self->total;
    self->total.height = 0;
    gpfit_status status = count_extent(self, (extent){1, 0, depth}, node->where);
    if (!status)
        status = is_scalar ? read_scalar(self, node) : read_items(self, node, depth);
    if (named) {
        named->node = node;
        named->size = (extent){self->total.nodes - before.nodes, self->total.bytes - before.bytes,
                               self->total.height - depth};
    }
    if (before.height > self->total.height)
        self->total.height = before.height;
    return status;
}

static gpfit_status skip_events(reader *self, int count) {
    gpfit_status status = GPFIT_OK;
    while (!status && count-- > 0)
        status = next_event(self);
    return status;
}

static gpfit_status read_stream(reader *self, const doc_node **root) {
    gpfit_status status = skip_events(self, 2); /* to the document's start */
    if (status)
        return status;
    if (self->event.type == YAML_STREAM_END_EVENT) {
        doc_node *nothing = doc_new(self->memory, DOC_NULL);
        if (!nothing)
            return fail_no_memory(self->error);
        nothing->where.file = self->name;
        *root = nothing;
        return GPFIT_OK;
    }
    status = next_event(self);
    if (!status)
        status = read_node(self, root, 0);
    if (!status)
        status = skip_events(self, 2); /* past the document's end */
    if (!status && self->event.type != YAML_STREAM_END_EVENT)
        return fail_at(self->error, place_of(self, self->event.start_mark),
                       "a second YAML document begins here; a config is one document");
    return status;
}

gpfit_status doc_parse(const doc_node **root, arena *memory, const char *yaml, size_t length,
                       const char *name, gpfit_error *error) {
    reader self = {.memory = memory, .text = yaml, .length = length, .error = error};
    self.name = name ? arena_text(memory, name) : NULL;
    if ((name && !self.name) || !yaml_parser_initialize(&self.parser))
        return fail_no_memory(error);
    yaml_parser_set_input_string(&self.parser, (const unsigned char *)yaml, length);
    gpfit_status status = length > DOC_MAX_BYTES ? fail_too_long(&self) : read_stream(&self, root);
    yaml_event_delete(&self.event);
    yaml_parser_delete(&self.parser);
    return status;
}

static gpfit_status fail_to_read(const char *path, gpfit_error *error) {
    return errno == ENOMEM ? fail_no_memory(error)
                           : fail_with(error, GPFIT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
}

gpfit_status doc_read(const doc_node **root, arena *memory, const char *path, gpfit_error *error) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return fail_to_read(path, error);
    char *text = malloc(DOC_MAX_BYTES + 1); /* of which only the pages that are filled take memory */
    size_t length = text ? fread(text, 1, DOC_MAX_BYTES + 1, stream) : 0;
    gpfit_status status = !text            ? fail_no_memory(error)
                          : ferror(stream) ? fail_to_read(path, error)
                                           : doc_parse(root, memory, text, length, path, error);
    free(text);
    fclose(stream);
    return status;
}
