/* From the config's `kernel` to a tree, its nodes' names and its parameters. */
#include <string.h>

#include "core/config/values.h"
#include "core/definition/source.h"

enum { MOST_DEFAULT_TERMS = 3 };

/* Where a node stands in the tree. */
typedef struct {
    const char *path;
    int parent;
    size_t depth;
    bool is_term; /* the root, or a child of a sum */
    double share;
    bool *needs_variance; /* until a scale takes the target's variance */
} position;

static gpfit_status add_scale(kernel_builder *self, kernel_node *node, const written_node *written,
                              position *at) {
    const doc_node *scale = written_value(written, "scale");
    if (scale ? doc_is(scale, "none") : !at->is_term || written->kind == NODE_SUM)
        return GPFIT_OK;
    gpfit_status status = kernel_add_parameters(self, node, written, PARAMETER_SCALE);
    if (status)
        return status;
    if (node->scale > LINKED) {
        self->owner->sources[node->scale].carries_variance = *at->needs_variance;
        self->owner->sources[node->scale].share = at->share;
    }
    *at->needs_variance = false;
    at->share = 1;
    return GPFIT_OK;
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
        status = kernel_add_parameters(self, node, written, PARAMETER_WEIGHT);
    node->children = arena_allocate(self->memory, node->child_count, sizeof *node->children);
    if (!status && !node->children)
        return fail_no_memory(self->error);
    /* Each summand needs the variance anew, while the factors of a product need it once between them. */
    bool needed = *at.needs_variance, still_needed = needed;
    for (size_t i = 0; !status && i < count; i++) {
        bool child_needs = node->kind == NODE_PRODUCT ? still_needed : needed;
        position below = {.path = arena_print(self->memory, "%s.%zu", self->owner->nodes[index].name, i),
                          .parent = index,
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
                          at->parent, NO_PARAMETER,  at->depth, given ? given->where : written->where};
    return GPFIT_OK;
}

static gpfit_status build_node(kernel_builder *self, kernel_node *node, const written_node *written,
                               position at) {
    if (at.depth > KERNEL_MAX_DEPTH)
        return fail_at(self->error, written->where, "kernel nodes may be nested at most %d deep",
                       KERNEL_MAX_DEPTH);
    *node = (kernel_node){.kind = written->kind, .leaf = written->leaf};
    for (int kind = 0; kind <= PARAMETER_WEIGHT; kind++)
        node->first[kind] = NO_PARAMETER;
    gpfit_status status = record_node(self, node, written, &at);
    if (!status)
        status = add_scale(self, node, written, &at);
    if (status)
        return status;
    return written->kind == NODE_LEAF || written->kind == NODE_CONSTANT
               ? kernel_build_leaf(self, node, written)
               : build_children(self, node, written, at);
}

static void find_amplitudes(definition *self) {
    for (parameter *item = self->parameters.items; item < self->parameters.items + self->parameters.count;
         item++) {
        for (int n = item->node; item->leaf && n >= 0 && item->amplitude == NO_PARAMETER;
             n = self->nodes[n].parent) {
            const definition_node *at = &self->nodes[n];
            item->amplitude = at->node->scale != NO_PARAMETER ? at->node->scale : at->weight;
        }
    }
}

/* A mix's weights may be another's, so its children learn theirs last. */
static void deal_weights(definition *self) {
    for (definition_node *at = self->nodes; at < self->nodes + self->node_count; at++) {
        const kernel_node *parent = at->parent < 0 ? NULL : self->nodes[at->parent].node;
        at->weight = parent && parent->kind == NODE_MIX ? parent->weights + (int)(at->node - parent->children)
                                                        : NO_PARAMETER;
    }
}

/* A linear model of coregionalization: each term has its own lengthscales, so that outputs may share one
 * scale and differ at another. */
static doc_node *outputs_kernel(arena *memory, bool has_numbers, const doc_node *labels, size_t outputs) {
    doc_node *factors = doc_new(memory, DOC_LIST), *terms = doc_new(memory, DOC_LIST);
    if (has_numbers)
        factors = doc_append(memory, factors, doc_new_text(memory, "matern52"));
    if (labels)
        factors =
            doc_append(memory, factors, doc_put(memory, doc_new(memory, DOC_MAPPING), "hamming", labels));
    factors = doc_append(memory, factors, outputs_leaf(memory));
    const doc_node *term = doc_put(memory, doc_new(memory, DOC_MAPPING), "product", factors);
    for (size_t i = 0; i < outputs && i < MOST_DEFAULT_TERMS; i++)
        terms = doc_append(memory, terms, term);
    return doc_put(memory, doc_new(memory, DOC_MAPPING), "sum", terms);
}

doc_node *outputs_leaf(arena *memory) {
    return doc_put(memory, doc_new(memory, DOC_MAPPING), "coregion", doc_new_text(memory, OUTPUT_NAME));
}

/* Matern 5/2 over the numeric inputs, times hamming over the text ones, times coregion over the outputs. */
static gpfit_status default_kernel(const doc_node **kernel, kernel_builder *self) {
    const encoder *coder = self->owner->encoder;
    bool has_numbers = false, has_text = false;
    size_t outputs = self->owner->spec.outputs.count;
    doc_node *labels = doc_new(self->memory, DOC_LIST);
    for (size_t i = 0; i < encoder_candidate_count(coder); i++) {
        encoder_candidate input = encoder_candidate_at(coder, i);
        if (outputs && strcmp(input.name, OUTPUT_NAME) == 0)
            continue;
        *(input.is_text ? &has_text : &has_numbers) = true;
        labels =
            input.is_text ? doc_append(self->memory, labels, doc_new_text(self->memory, input.name)) : labels;
    }
    if (!has_numbers && !has_text)
        return fail_at(self->error, self->owner->spec.target.where, "there is no input to model '%s' by",
                       self->owner->spec.target.text);
    if (outputs)
        return (*kernel = outputs_kernel(self->memory, has_numbers, has_text ? labels : NULL, outputs)) &&
                       labels
                   ? GPFIT_OK
                   : fail_no_memory(self->error);
    const char *yaml = !has_text ? "matern52" : !has_numbers ? "hamming" : "product: [matern52, hamming]";
    return doc_parse(kernel, self->memory, yaml, strlen(yaml), NULL, self->error);
}

gpfit_status definition_build_kernel(definition *self, bool knows_labels, gpfit_error *error) {
    self->parameters = (parameter_set){0};
    self->sources = NULL;
    self->nodes = NULL;
    self->node_count = 0;
    kernel_builder build = {
        .owner = self, .knows_labels = knows_labels, .memory = &self->memory, .error = error};
    const doc_node *kernel = doc_get(config_root(self->config), "kernel");
    self->default_kernel = !kernel;
    gpfit_status status = kernel ? GPFIT_OK : default_kernel(&kernel, &build);
    self->kernel = kernel;
    written_node written;
    if (!status)
        status = kernel_read_node(&build, &written, kernel);
    if (status)
        return status;
    if (written.each)
        return fail_at(error, written.where,
                       "`each` makes siblings, so this leaf must be listed under sum, product or mix");
    bool needs_variance = true;
    position root = {"kernel", -1, .is_term = true, .share = 1, .needs_variance = &needs_variance};
    status = build_node(&build, &self->root, &written, root);
    if (status || (status = kernel_resolve_names(&build)))
        return status;
    deal_weights(self);
    find_amplitudes(self);
    return GPFIT_OK;
}
