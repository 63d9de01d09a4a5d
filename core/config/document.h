/* A YAML document as a tree whose nodes know their place in the user's file.
 *
 * Nodes live in an arena. `<<` is merged, no mapping repeats a key, and an alias is the same node
 * again, so a node that is part of a tree is never changed: doc_set builds a new root instead. */
#ifndef GPFIT_CORE_DOCUMENT_H
#define GPFIT_CORE_DOCUMENT_H

#include "core/base/error.h"
#include "core/base/memory.h"

enum {
    DOC_MAX_DEPTH = 200,     /* of nested lists and mappings, through aliases too */
    DOC_MAX_NODES = 500000,  /* with every alias written out */
    DOC_MAX_BYTES = 16 << 20 /* of the file, and of its text with every alias written out */
};

typedef enum { DOC_NULL, DOC_SCALAR, DOC_LIST, DOC_MAPPING } doc_kind;

typedef struct doc_node doc_node;

typedef struct {
    const doc_node *key; /* a scalar; NULL in a list */
    const doc_node *value;
} doc_item;

struct doc_node {
    doc_kind kind;
    place where;
    const char *text; /* of a scalar or null, as written; otherwise "" */
    bool quoted;      /* a scalar that is text whatever it looks like */
    doc_item *items;  /* of a list or mapping, in the order written */
    size_t count;
};

/* Reading and writing. An empty text gives a DOC_NULL root. `name` is copied, for places. */
gpfit_status doc_parse(const doc_node **root, arena *memory, const char *yaml, size_t length,
                       const char *name, gpfit_error *error);
gpfit_status doc_read(const doc_node **root, arena *memory, const char *path, gpfit_error *error);

/* DOC_LINE is one line with no final newline, such as {rbf: [a, b]}. DOC_PAGE is for files. */
typedef enum { DOC_PAGE, DOC_LINE } doc_layout;
gpfit_status doc_write(char **yaml, const doc_node *root, doc_layout layout, gpfit_error *error);

/* The value of a key, or NULL if `mapping` is NULL, is no mapping or lacks it. */
const doc_node *doc_find(const doc_node *mapping, const char *key);
/* The same, but NULL for a null value too. */
const doc_node *doc_get(const doc_node *mapping, const char *key);
/* The same for a dotted key; see gpfit_config_set. */
const doc_node *doc_get_path(const doc_node *root, const char *path);

static inline bool doc_is_given(const doc_node *node) {
    return node && node->kind != DOC_NULL;
}

/* Whether a node, which may be NULL, is the scalar `word`. */
bool doc_is(const doc_node *node, const char *word);

/* Building. Each returns NULL without memory or if given a NULL node, so calls can be nested and
 * checked once. Text is copied, and new nodes have no place. */
doc_node *doc_new(arena *memory, doc_kind kind);
doc_node *doc_new_text(arena *memory, const char *text);
doc_node *doc_new_word(arena *memory, const char *text);              /* written unquoted: true, auto, 3 */
doc_node *doc_new_number(arena *memory, double value);                /* reads back exactly */
doc_node *doc_add_item(arena *memory, doc_node *node, doc_item item); /* whose key must be new */
doc_node *doc_append(arena *memory, doc_node *list, const doc_node *value);
doc_node *doc_put(arena *memory, doc_node *mapping, const char *key, const doc_node *value); /* or replace */
doc_node *doc_without(arena *memory, const doc_node *mapping,
                      const char *key);                  /* a shallow copy; key may be NULL */
doc_node *doc_copy(arena *memory, const doc_node *node); /* deep, places included */

/* Makes *root a tree with `value`, which is not copied, at a dotted key. */
gpfit_status doc_set(const doc_node **root, arena *memory, const char *path, const doc_node *value,
                     gpfit_error *error);

#endif
