/* From the config's `kernel` to a tree, its nodes' names and its parameters. */
#include <stdlib.h>
#include <string.h>

#include "core/config/values.h"
#include "core/definition/source.h"

/* Where a node stands in the tree. */
typedef struct {
    const char *path;
    int parent, weight;
    size_t depth;
    bool is_term; /* the root, or a child of a sum */
    double share;
    bool *needs_variance; /* until a scale takes the target's variance */
} position;

/* Adds `count` parameters of one kind to the newest node, and gives the first one's index. */
static gpfit_status add_parameters(kernel_builder *self, int *first, const written_node *written,
                                   parameter_kind kind, size_t count, bool indexed) {
    definition *owner = self->owner;
    const definition_node *node = &owner->nodes[owner->node_count - 1];
    const char *key = parameter_kind_name(kind);
    *first = (int)owner->parameters.count;
    if (owner->parameters.count + count > KERNEL_MAX_PARAMETERS)
        return kernel_fail_too_large(self, written, owner->parameters.count + count);
    for (size_t i = 0; i < count; i++) {
        const char *name =
            !indexed ? arena_print(self->memory, "%s.%s", node->name, key)
            : kind == PARAMETER_WEIGHT
                ? arena_print(self->memory, "%s.%s[%zu]", node->name, key, i)
                : arena_print(self->memory, "%s.%s[%s]", node->name, key, written->columns.items[i].text);
        parameter_slot slot = {kind, written->each ? written->sibling : i,
                               written->each ? written->sibling_count : count};
        gpfit_status status =
            definition_add_parameter(owner, name, doc_get(written->mapping, key), slot, self->error);
        if (status)
            return status;
        parameter *added = &owner->parameters.items[owner->parameters.count - 1];
        added->node = (int)owner->node_count - 1;
        added->leaf = written->leaf ? node->node : NULL;
        for (int n = added->node; written->leaf && n >= 0 && added->amplitude == NO_PARAMETER;
             n = owner->nodes[n].parent)
            added->amplitude = owner->nodes[n].node->scale != NO_PARAMETER ? owner->nodes[n].node->scale
                                                                           : owner->nodes[n].weight;
        if (kind == PARAMETER_WEIGHT) {
            added->group = (size_t)*first;
            added->group_size = count;
        } else if ((kind == PARAMETER_LENGTHSCALE || kind == PARAMETER_PERIOD) &&
                   count == node->node->input_count) {
            added->input = node->node->inputs[i];
        }
    }
    return GPFIT_OK;
}

/* A key's value, or this sibling's item of it. */
static const doc_node *dealt(const written_node *written, const char *key) {
    const doc_node *value = doc_get(written->mapping, key);
    return written->each && doc_length(value) == written->sibling_count ? doc_at(value, written->sibling)
                                                                        : value;
}

static gpfit_status add_scale(kernel_builder *self, kernel_node *node, const written_node *written,
                              position *at) {
    const doc_node *scale = dealt(written, "scale");
    if (scale ? doc_is(scale, "none") : !at->is_term || written->kind == NODE_SUM)
        return GPFIT_OK;
    gpfit_status status = add_parameters(self, &node->scale, written, PARAMETER_SCALE, 1, false);
    if (status)
        return status;
    self->owner->sources[node->scale].carries_variance = *at->needs_variance;
    self->owner->sources[node->scale].share = at->share;
    *at->needs_variance = false;
    at->share = 1;
    return GPFIT_OK;
}

static gpfit_status add_input(kernel_builder *self, int *input, data_name column, const leaf_type *leaf) {
    gpfit_status status =
        encoder_add_input(self->owner->encoder, column, leaf->role == ROLE_LABELS, input, self->error);
    if (status)
        return status;
    while (self->input_count <= (size_t)*input) {
        self->last_leaf =
            arena_grow(self->memory, self->last_leaf, self->input_count++, sizeof *self->last_leaf);
        if (!self->last_leaf)
            return fail_no_memory(self->error);
    }
    if (self->last_leaf[*input] == self->leaf_count)
        return fail_at(self->error, column.where, "%s lists '%s' twice", leaf->name, column.text);
    self->last_leaf[*input] = self->leaf_count;
    return GPFIT_OK;
}

static gpfit_status build_leaf(kernel_builder *self, kernel_node *node, const written_node *written) {
    if (++self->leaf_count > KERNEL_MAX_LEAVES)
        return fail_at(self->error, written->where, "the kernel has over %d leaves, which is the limit",
                       KERNEL_MAX_LEAVES);
    if (!written->leaf)
        return GPFIT_OK;
    node->ard = true;
    node->input_count = written->columns.count;
    node->inputs = arena_allocate(self->memory, node->input_count, sizeof *node->inputs);
    if (!node->inputs)
        return fail_no_memory(self->error);
    gpfit_status status = doc_flag(&node->ard, dealt(written, "ard"), "ard", self->error);
    for (size_t i = 0; !status && i < node->input_count; i++)
        status = add_input(self, &node->inputs[i], written->columns.items[i], written->leaf);
    for (const leaf_parameter *declared = written->leaf->parameters; !status && declared->key; declared++) {
        parameter_kind kind = parameter_kind_named(declared->key);
        int *first[PARAMETER_KINDS] = {[PARAMETER_LENGTHSCALE] = &node->lengthscale,
                                       [PARAMETER_PERIOD] = &node->period,
                                       [PARAMETER_ALPHA] = &node->alpha};
        bool indexed = declared->per_input && node->ard;
        status = add_parameters(self, first[kind], written, kind, indexed ? node->input_count : 1, indexed);
    }
    return status;
}

static gpfit_status build_node(kernel_builder *self, kernel_node *node, const written_node *written,
                               position at);

static gpfit_status build_children(kernel_builder *self, kernel_node *node, const written_node *written,
                                   position at) {
    int index = (int)self->owner->node_count - 1;
    written_node *children = NULL;
    size_t count = 0;
    gpfit_status status = kernel_list_children(self, &children, &count, written->operand);
    node->child_count = count;
    if (!status && node->kind == NODE_MIX)
        status = add_parameters(self, &node->weights, written, PARAMETER_WEIGHT, node->child_count, true);
    node->children = arena_allocate(self->memory, node->child_count, sizeof *node->children);
    if (!status && !node->children)
        return fail_no_memory(self->error);
    /* Each summand needs the variance anew, while the factors of a product need it once between them. */
    bool needed = *at.needs_variance, still_needed = needed;
    for (size_t i = 0; !status && i < count; i++) {
        bool child_needs = node->kind == NODE_PRODUCT ? still_needed : needed;
        position below = {.path = arena_print(self->memory, "%s.%zu", self->owner->nodes[index].name, i),
                          .parent = index,
                          .weight = node->kind == NODE_MIX ? node->weights + (int)i : NO_PARAMETER,
                          .depth = at.depth + 1,
                          .is_term = node->kind == NODE_SUM,
                          .share = node->kind == NODE_SUM ? at.share / (double)node->child_count : at.share,
                          .needs_variance = &child_needs};
        status = build_node(self, &node->children[i], &children[i], below);
        still_needed &= child_needs;
    }
    *at.needs_variance = still_needed;
    return status;
}

static gpfit_status record_node(kernel_builder *self, const kernel_node *node, const written_node *written,
                                const position *at) {
    const doc_node *given = doc_get(written->mapping, "name");
    if (given && !*given->text)
        return doc_fail_type(given, "a node's name", "text", self->error);
    const char *name = !given          ? at->path
                       : written->each ? arena_print(self->memory, "%s.%zu", given->text, written->sibling)
                                       : given->text;
    if (name && strlen(name) > KERNEL_MAX_NAME)
        return fail_at(self->error, written->where, "a node's name may have at most %d bytes",
                       KERNEL_MAX_NAME);
    definition *owner = self->owner;
    owner->nodes = arena_grow(&owner->memory, owner->nodes, owner->node_count, sizeof *owner->nodes);
    if (!name || !owner->nodes)
        return fail_no_memory(self->error);
    owner->nodes[owner->node_count++] =
        (definition_node){node,       written->type, name,      given != NULL,
                          at->parent, at->weight,    at->depth, given ? given->where : written->where};
    return GPFIT_OK;
}

static gpfit_status build_node(kernel_builder *self, kernel_node *node, const written_node *written,
                               position at) {
    if (at.depth > KERNEL_MAX_DEPTH)
        return fail_at(self->error, written->where, "kernel nodes may be nested at most %d deep",
                       KERNEL_MAX_DEPTH);
    *node = (kernel_node){.kind = written->kind, .leaf = written->leaf};
    node->scale = node->lengthscale = node->period = node->alpha = node->weights = NO_PARAMETER;
    gpfit_status status = record_node(self, node, written, &at);
    if (!status)
        status = add_scale(self, node, written, &at);
    if (status)
        return status;
    return written->kind == NODE_LEAF || written->kind == NODE_CONSTANT
               ? build_leaf(self, node, written)
               : build_children(self, node, written, at);
}

static int compare_names(const void *first, const void *second) {
    const definition_node *a = *(const definition_node *const *)first,
                          *b = *(const definition_node *const *)second;
    int order = strcmp(a->name, b->name);
    return order ? order : (a > b) - (a < b);
}

static gpfit_status check_names(kernel_builder *self) {
    size_t count = self->owner->node_count;
    const definition_node **sorted = arena_allocate(self->memory, count, sizeof(const definition_node *));
    if (!sorted)
        return fail_no_memory(self->error);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &self->owner->nodes[i];
    qsort(sorted, count, sizeof(const definition_node *), compare_names);
    for (size_t i = 1; i < count; i++) {
        const definition_node *a = sorted[i - 1], *b = sorted[i];
        bool aliased = a->named && a->where.line == b->where.line && a->where.column == b->where.column;
        if (strcmp(a->name, b->name) == 0)
            return fail_at(
                self->error, (b->named ? b : a)->where, "two nodes have the name '%s'%s", a->name,
                aliased ? ", since an alias repeats this one; rename the copy, as in {<<: *a, name: b}" : "");
    }
    return GPFIT_OK;
}

/* Matern 5/2 over the numeric inputs times hamming over the text ones. */
static gpfit_status default_kernel(const doc_node **kernel, kernel_builder *self) {
    const encoder *coder = self->owner->encoder;
    bool has_numbers = false, has_text = false;
    for (size_t i = 0; i < encoder_candidate_count(coder); i++)
        *(encoder_candidate_at(coder, i).is_text ? &has_text : &has_numbers) = true;
    if (!has_numbers && !has_text)
        return fail_at(self->error, self->owner->spec.target.where, "there is no input to model '%s' by",
                       self->owner->spec.target.text);
    const char *yaml = !has_text ? "matern52" : !has_numbers ? "hamming" : "product: [matern52, hamming]";
    return doc_parse(kernel, self->memory, yaml, strlen(yaml), NULL, self->error);
}

gpfit_status definition_build_kernel(definition *self, gpfit_error *error) {
    kernel_builder build = {.owner = self, .memory = &self->memory, .error = error};
    const doc_node *kernel = doc_get(config_root(self->config), "kernel");
    self->default_kernel = !kernel;
    gpfit_status status = kernel ? GPFIT_OK : default_kernel(&kernel, &build);
    written_node written;
    if (!status)
        status = kernel_read_node(&build, &written, kernel);
    if (status)
        return status;
    if (written.each)
        return fail_at(error, written.where,
                       "`each` makes siblings, so this leaf must be listed under sum, product or mix");
    bool needs_variance = true;
    position root = {"kernel",        -1,         NO_PARAMETER,
                     .is_term = true, .share = 1, .needs_variance = &needs_variance};
    status = build_node(&build, &self->root, &written, root);
    return status ? status : check_names(&build);
}
