/* Nodes by their names: no two may share one, and same_as points to one. */
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/definition/source.h"

enum { LONGEST_CHAIN = 200 };

typedef struct {
    kernel_builder *builder;
    const definition_node **sorted;
} directory;

static int compare_names(const void *first, const void *second) {
    const definition_node *a = *(const definition_node *const *)first,
                          *b = *(const definition_node *const *)second;
    int order = strcmp(a->name, b->name);
    return order ? order : (a > b) - (a < b);
}

static int compare_with_name(const void *name, const void *entry) {
    return strcmp(name, (*(const definition_node *const *)entry)->name);
}

static const definition_node *node_named(const directory *self, const char *name) {
    const definition_node **found = name ? bsearch(name, self->sorted, self->builder->owner->node_count,
                                                   sizeof(const definition_node *), compare_with_name)
                                         : NULL;
    return found ? *found : NULL;
}

static gpfit_status fail_to_find(const directory *self, const parameter_link *link) {
    const definition *owner = self->builder->owner;
    nearest_name nearest = {.wanted = link->name->text};
    for (size_t i = 0; i < owner->node_count; i++)
        nearest_name_offer(&nearest, owner->nodes[i].name);
    return fail_at(self->builder->error, link->name->where,
                   "same_as names no node: there is no '%s'; the nearest is '%s'", link->name->text,
                   nearest.best);
}

/* Siblings of `each` take the named leaf's entries in turn, or follow the siblings of another `each`. */
static gpfit_status follow(const directory *self, const parameter_link *link, size_t depth) {
    kernel_builder *builder = self->builder;
    const char *name = link->name->text, *key = parameter_kind_name(link->kind);
    kernel_node *node = (kernel_node *)builder->owner->nodes[link->node].node;
    const definition_node *found = node_named(self, name);
    if (!found && link->each)
        found = node_named(self, arena_print(builder->memory, "%s.%zu", name, link->sibling));
    if (!found)
        return fail_to_find(self, link);
    if (depth > LONGEST_CHAIN)
        return fail_at(builder->error, link->name->where,
                       "same_as goes round in a circle through '%s'; one node must have the %s as its own",
                       name, key);
    const int *first = &found->node->first[link->kind];
    gpfit_status status =
        *first <= LINKED ? follow(self, &builder->links[LINKED - *first], depth + 1) : GPFIT_OK;
    if (status)
        return status;
    if (*first == NO_PARAMETER)
        return fail_at(builder->error, link->name->where, "'%s', which is %s, has no %s to share", name,
                       found->type, key);
    size_t wanted = node_parameter_count(node, link->kind),
           offered = node_parameter_count(found->node, link->kind);
    bool is_dealt = link->each && wanted == 1 && offered == link->sibling_count;
    if (wanted != offered && !is_dealt)
        return fail_at(builder->error, link->name->where,
                       "same_as shares entry by entry, but '%s' has %zu of %s and this node %zu%s", name,
                       offered, key, wanted, offered == 1 && node->ard ? "; with ard: false it has one" : "");
    node->first[link->kind] = *first + (is_dealt ? (int)link->sibling : 0);
    return GPFIT_OK;
}

gpfit_status kernel_resolve_names(kernel_builder *self) {
    size_t count = self->owner->node_count;
    directory all = {self, arena_allocate(self->memory, count, sizeof(const definition_node *))};
    if (!all.sorted)
        return fail_no_memory(self->error);
    for (size_t i = 0; i < count; i++)
        all.sorted[i] = &self->owner->nodes[i];
    qsort(all.sorted, count, sizeof(const definition_node *), compare_names);
    for (size_t i = 1; i < count; i++) {
        const definition_node *a = all.sorted[i - 1], *b = all.sorted[i];
        bool aliased = a->named && a->where.line == b->where.line && a->where.column == b->where.column;
        if (strcmp(a->name, b->name) == 0)
            return fail_at(
                self->error, (b->named ? b : a)->where, "two nodes have the name '%s'%s", a->name,
                aliased ? ", since an alias repeats this one; rename the copy, as in {<<: *a, name: b}" : "");
    }
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < self->link_count; i++)
        status = follow(&all, &self->links[i], 0);
    return status;
}
