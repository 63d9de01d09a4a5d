/* A leaf's inputs, and the parameters of any node. */
#include <string.h>

#include "core/config/values.h"
#include "core/definition/source.h"

enum { MOST_TASKS = 1000 };

const doc_node *written_value(const written_node *written, const char *key) {
    const doc_node *value = doc_get(written->mapping, key);
    return written->each && doc_length(value) == written->sibling_count ? doc_at(value, written->sibling)
                                                                        : value;
}

static bool is_per_input(const kernel_node *node, parameter_kind kind) {
    for (size_t i = 0; node->leaf && node->leaf->parameters[i].kind != PARAMETER_SCALE; i++)
        if (node->leaf->parameters[i].kind == kind)
            return node->leaf->parameters[i].per_input && node->ard;
    return false;
}

size_t node_parameter_count(const kernel_node *node, parameter_kind kind) {
    return kind == PARAMETER_WEIGHT    ? node->child_count
           : kind == PARAMETER_LOADING ? node->label_count * node->rank
           : kind == PARAMETER_OWN     ? node->label_count
           : is_per_input(node, kind)  ? node_entry_count(node)
                                       : 1;
}

/* The one input that an entry belongs to, or a place's first axis; otherwise -1. */
static int input_of_entry(const kernel_node *node, parameter_kind kind, size_t entry) {
    if (!node->leaf || kind == PARAMETER_SCALE || kind == PARAMETER_ALPHA || kind == PARAMETER_ANGLE)
        return -1;
    if (!is_per_input(node, kind))
        return node->input_count == (node->entries ? PLACE_AXES : 1) ? node->inputs[0] : -1;
    size_t position = entry;
    while (node_entry(node, position) < entry)
        position++;
    return node->inputs[position];
}

static const char *entry_name(kernel_builder *self, const kernel_node *node, const written_node *written,
                              parameter_kind kind, size_t entry) {
    const definition *owner = self->owner;
    const char *path = owner->nodes[owner->node_count - 1].name, *key = parameter_kind_name(kind);
    if (kind == PARAMETER_WEIGHT)
        return arena_print(self->memory, "%s.%s[%zu]", path, key, entry);
    if (kind == PARAMETER_LOADING || kind == PARAMETER_OWN) {
        char *const *labels;
        size_t count;
        encoder_input_labels(owner->encoder, (size_t)node->inputs[0], &labels, &count);
        return kind == PARAMETER_OWN ? arena_print(self->memory, "%s.%s[%s]", path, key, labels[entry])
                                     : arena_print(self->memory, "%s.%s[%s,%zu]", path, key,
                                                   labels[entry / node->rank], entry % node->rank);
    }
    if (!is_per_input(node, kind))
        return arena_print(self->memory, "%s.%s", path, key);
    const encoder_input *input = encoder_input_at(owner->encoder, (size_t)input_of_entry(node, kind, entry));
    if (input->place_axis)
        return arena_print(self->memory, "%s.%s[%s,%s]", path, key, owner->spec.latitude.text,
                           owner->spec.longitude.text);
    return arena_print(self->memory, "%s.%s[%s]", path, key,
                       node->entries ? input->name : written->columns.items[entry].text);
}

static gpfit_status add_link(kernel_builder *self, kernel_node *node, const written_node *written,
                             parameter_kind kind, const doc_node *layer) {
    const doc_node *name = doc_get(layer, "same_as");
    if (name->kind != DOC_SCALAR)
        return doc_fail_type(name, "same_as", "the name of a node", self->error);
    if (layer->count > 1)
        return fail_at(
            self->error, layer->where,
            "same_as stands alone: the value, bounds and prior of this %s are those that '%s' gives it",
            parameter_kind_name(kind), name->text);
    self->links = arena_grow(self->memory, self->links, self->link_count, sizeof *self->links);
    if (!self->links)
        return fail_no_memory(self->error);
    node->first[kind] = LINKED - (int)self->link_count;
    self->links[self->link_count++] = (parameter_link){
        self->owner->node_count - 1, kind, name, written->each, written->sibling, written->sibling_count};
    return GPFIT_OK;
}

/* Loadings may be written as a list for each label. NULL without memory. */
static const doc_node *flatten_loadings(arena *memory, const doc_node *layer) {
    if (doc_get(layer, "value"))
        return doc_put(memory, doc_without(memory, layer, NULL), "value",
                       flatten_loadings(memory, doc_get(layer, "value")));
    if (layer->kind != DOC_LIST)
        return layer;
    doc_node *flat = doc_new(memory, DOC_LIST);
    for (const doc_item *row = layer->items; row < layer->items + layer->count; row++)
        for (size_t i = 0; i < (row->value->kind == DOC_LIST ? row->value->count : 1); i++)
            flat =
                doc_append(memory, flat, row->value->kind == DOC_LIST ? doc_at(row->value, i) : row->value);
    if (flat)
        flat->where = layer->where;
    return flat;
}

gpfit_status kernel_add_parameters(kernel_builder *self, kernel_node *node, const written_node *written,
                                   parameter_kind kind) {
    definition *owner = self->owner;
    const char *key = parameter_kind_name(kind);
    if (doc_get(written_value(written, key), "same_as"))
        return add_link(self, node, written, kind, written_value(written, key));
    size_t count = node_parameter_count(node, kind), first = owner->parameters.count;
    node->first[kind] = (int)first;
    if (first + count > KERNEL_MAX_PARAMETERS)
        return kernel_fail_too_large(self, written, first + count);
    const doc_node *layer = doc_get(written->mapping, key);
    if (kind == PARAMETER_LOADING && layer && !(layer = flatten_loadings(self->memory, layer)))
        return fail_no_memory(self->error);
    bool is_dealt = written->each && kind != PARAMETER_LOADING && kind != PARAMETER_OWN;
    for (size_t i = 0; i < count; i++) {
        parameter_slot slot = {kind, is_dealt ? written->sibling : i,
                               .count = is_dealt ? written->sibling_count : count};
        gpfit_status status = definition_add_parameter(owner, entry_name(self, node, written, kind, i), layer,
                                                       slot, self->error);
        if (status)
            return status;
        parameter *added = &owner->parameters.items[first + i];
        added->node = (int)owner->node_count - 1;
        added->leaf = written->leaf ? node : NULL;
        added->input = input_of_entry(node, kind, i);
        added->group = kind == PARAMETER_WEIGHT ? first : 0;
        added->group_size = kind == PARAMETER_WEIGHT ? count : 0;
    }
    return GPFIT_OK;
}

/* Records that the present leaf reads an input. */
static gpfit_status claim_input(kernel_builder *self, kernel_node *node, int input, data_name column) {
    while (self->input_count <= (size_t)input) {
        self->last_leaf =
            arena_grow(self->memory, self->last_leaf, self->input_count++, sizeof *self->last_leaf);
        if (!self->last_leaf)
            return fail_no_memory(self->error);
    }
    if (self->last_leaf[input] == self->leaf_count)
        return fail_at(self->error, column.where, "%s lists '%s' twice", node->leaf->name, column.text);
    self->last_leaf[input] = self->leaf_count;
    node->inputs[node->input_count++] = input;
    return GPFIT_OK;
}

/* Whether the leaf lists both the latitude and the longitude. One that lists either twice is refused later.
 */
static bool reads_place(const kernel_builder *self, const written_node *written) {
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; !leaf_reads_labels(written->leaf) && i < written->columns.count; i++) {
        data_name column = written->columns.items[i];
        if (!encoder_is_degrees(self->owner->encoder, column))
            continue;
        if (first && strcmp(first, column.text) == 0)
            return false;
        first = column.text;
        count++;
    }
    return count == 2;
}

/* A place's axes stand where the first of its two columns does, and share an entry. */
static gpfit_status add_inputs(kernel_builder *self, kernel_node *node, const written_node *written) {
    encoder *coder = self->owner->encoder;
    bool has_place = reads_place(self, written), is_placed = false;
    if (has_place && (node->rotates || (node->leaf->role != ROLE_DISTANCE && node->leaf->role != ROLE_TREND)))
        return fail_at(self->error, written->where,
                       "%s cannot be used over both the latitude and the longitude of data.coordinates, "
                       "which have only a distance between them",
                       node->rotates ? "rotate" : node->leaf->name);
    node->inputs = arena_allocate(self->memory, 2 * (written->columns.count + 1), sizeof *node->inputs);
    if (!node->inputs)
        return fail_no_memory(self->error);
    node->entries = has_place ? node->inputs + written->columns.count + 1 : NULL;
    gpfit_status status = GPFIT_OK;
    for (int i = 0, entry = 0; !status && (size_t)i < written->columns.count; i++) {
        data_name column = written->columns.items[i];
        bool is_degrees = has_place && encoder_is_degrees(coder, column);
        if (is_degrees && is_placed)
            continue;
        int inputs[PLACE_AXES];
        if (is_degrees)
            encoder_add_place(coder, inputs);
        else
            status = encoder_add_input(coder, column, leaf_reads_labels(node->leaf), inputs, self->error);
        for (int k = 0; !status && k < (is_degrees ? PLACE_AXES : 1); k++) {
            if (has_place)
                node->entries[node->input_count] = entry;
            status = claim_input(self, node, inputs[k], column);
        }
        is_placed |= is_degrees;
        entry++;
    }
    return status;
}

static gpfit_status check_shape(kernel_builder *self, const kernel_node *node, const written_node *written) {
    size_t count = written->columns.count;
    const doc_node *angle = doc_get(written->mapping, "angle");
    if (leaf_has_one_input(node->leaf) && count != 1)
        return fail_at(self->error, written->where, "%s takes one column, got %zu; name it, as in {%s: %s}",
                       node->leaf->name, count, node->leaf->name, written->columns.items[0].text);
    if (node->rotates && count != 2)
        return fail_at(self->error, written->where, "rotate needs a leaf of two inputs, and this has %zu",
                       count);
    if (node->rotates && !node->ard)
        return fail_at(self->error, written->where,
                       "rotate cannot be used with ard: false, since one lengthscale has no direction");
    if (angle && !node->rotates)
        return fail_at(self->error, angle->where, "angle needs rotate: true");
    return GPFIT_OK;
}

static gpfit_status count_labels(kernel_builder *self, kernel_node *node, const written_node *written) {
    data_name column = written->columns.items[0];
    char *const *labels;
    size_t count;
    if (!encoder_input_labels(self->owner->encoder, (size_t)node->inputs[0], &labels, &count))
        return fail_at(self->error, column.where, "%s needs a column, and '%s' is a feature",
                       node->leaf->name, column.text);
    if (self->knows_labels && (count == 0 || count > MOST_TASKS))
        return fail_at(self->error, column.where,
                       "%s takes a column of 1 to %d labels, and '%s' has %zu; hamming takes any number",
                       node->leaf->name, MOST_TASKS, column.text, count);
    self->owner->counts_labels = true;
    node->label_count = self->knows_labels ? count : 0;
    node->rank = 1;
    return doc_count(&node->rank, written_value(written, "rank"), "rank", 1,
                     self->knows_labels ? count : MOST_TASKS, self->error);
}

gpfit_status kernel_build_leaf(kernel_builder *self, kernel_node *node, const written_node *written) {
    if (++self->leaf_count > KERNEL_MAX_LEAVES)
        return fail_at(self->error, written->where, "the kernel has over %d leaves, which is the limit",
                       KERNEL_MAX_LEAVES);
    if (!written->leaf)
        return GPFIT_OK;
    node->ard = true;
    gpfit_status status;
    if ((status = doc_flag(&node->ard, written_value(written, "ard"), "ard", self->error)) ||
        (status = doc_flag(&node->rotates, written_value(written, "rotate"), "rotate", self->error)) ||
        (status = check_shape(self, node, written)) || (status = add_inputs(self, node, written)) ||
        (node->leaf->role == ROLE_TASKS && (status = count_labels(self, node, written))))
        return status;
    for (const leaf_parameter *declared = node->leaf->parameters;
         !status && declared->kind != PARAMETER_SCALE; declared++)
        status = kernel_add_parameters(self, node, written, declared->kind);
    return status || !node->rotates ? status : kernel_add_parameters(self, node, written, PARAMETER_ANGLE);
}
