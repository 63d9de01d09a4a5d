/* From the config's `kernel` to a tree, its nodes' names and its parameters. */
#include <stdlib.h>
#include <string.h>

#include "core/config/values.h"
#include "core/problem/source.h"

enum { MOST_NODE_KEYS = 48 };

/* A node of the config, or one of the siblings that `each` makes of it. */
typedef struct {
    const doc_node *mapping; /* NULL for a bare type, as in `kernel: rbf` */
    const doc_node *operand; /* the value of the type key; NULL for none */
    place where;
    const char *type;
    node_kind kind;
    const leaf_type *leaf;
    data_names columns;
    bool each;
    size_t sibling, sibling_count;
} written_node;

/* Where a node stands in the tree. */
typedef struct {
    const char *path;
    int parent, weight;
    size_t depth;
    bool is_term; /* the root, or a child of a sum */
    double share;
    bool *needs_variance; /* until a scale takes the target's variance */
} position;

typedef struct {
    problem *owner;
    arena *memory;
    size_t leaf_count, lengthscales_listed;
    size_t *last_leaf; /* [input_count] the last leaf, from 1, that read each input */
    size_t input_count;
    gpfit_error *error;
} builder;

static const char *const other_types[] = {
    [NODE_CONSTANT] = "constant", [NODE_SUM] = "sum", [NODE_PRODUCT] = "product", [NODE_MIX] = "mix"};

static bool read_type(written_node *written, const char *name) {
    const leaf_type *leaf = leaf_type_named(name);
    int kind = leaf ? NODE_LEAF : NODE_CONSTANT;
    while (!leaf && kind <= NODE_MIX && strcmp(other_types[kind], name) != 0)
        kind++;
    if (kind > NODE_MIX)
        return false;
    written->kind = (node_kind)kind;
    written->leaf = leaf;
    written->type = leaf ? leaf->name : other_types[kind];
    return true;
}

static size_t list_types(const char **names) {
    size_t count = 0;
    for (; leaf_type_at(count); count++)
        names[count] = leaf_type_at(count)->name;
    for (int kind = NODE_CONSTANT; kind <= NODE_MIX; kind++)
        names[count++] = other_types[kind];
    return count;
}

static bool takes_key(const written_node *written, const char *key) {
    const leaf_type *leaf = written->leaf;
    if (strcmp(key, "weights") == 0)
        return written->kind == NODE_MIX;
    if (strcmp(key, "period") == 0)
        return leaf && leaf->metric == METRIC_SINE;
    if (strcmp(key, "alpha") == 0)
        return leaf && leaf->profile == PROFILE_RATIONAL;
    if (strcmp(key, "each") == 0 || strcmp(key, "ard") == 0)
        return leaf || written->kind == NODE_CONSTANT;
    return leaf || strcmp(key, "name") == 0 || strcmp(key, "scale") == 0 || strcmp(key, written->type) == 0;
}

static gpfit_status read_mapping(written_node *written, const doc_node *node, gpfit_error *error) {
    static const char *const others[] = {"name",  "scale",   "lengthscale", "period",
                                         "alpha", "weights", "ard",         "each"};
    const char *keys[MOST_NODE_KEYS] = {0};
    memcpy(keys + list_types(keys), others, sizeof others);
    gpfit_status status = doc_check_keys(node, "a kernel node", keys, error);
    if (status)
        return status;
    written->mapping = node;
    for (const doc_item *item = node->items; item && item < node->items + node->count; item++) {
        const char *earlier = written->type;
        if (!read_type(written, item->key->text))
            continue;
        if (earlier)
            return fail_at(
                error, item->key->where,
                "a kernel node has one type, but this has both %s and %s; list them under sum or product",
                earlier, written->type);
        written->operand = doc_is_given(item->value) ? item->value : NULL;
    }
    if (!written->type)
        return fail_at(error, node->where, "this kernel node has no type, such as matern52, sum or product");
    for (size_t i = 0; i < node->count; i++)
        if (!takes_key(written, node->items[i].key->text))
            return fail_at(error, node->items[i].key->where, "%s has no '%s'", written->type,
                           node->items[i].key->text);
    return doc_flag(&written->each, doc_get(node, "each"), "each", error);
}

static gpfit_status list_all_inputs(builder *self, written_node *written) {
    const encoder *coder = self->owner->encoder;
    bool wants_text = written->leaf && written->leaf->metric == METRIC_MISMATCH;
    data_names *columns = &written->columns;
    columns->items = arena_allocate(self->memory, encoder_candidate_count(coder), sizeof *columns->items);
    if (!columns->items)
        return fail_no_memory(self->error);
    for (size_t i = 0; i < encoder_candidate_count(coder); i++)
        if (encoder_candidate_at(coder, i).is_text == wants_text)
            columns->items[columns->count++] =
                (data_name){encoder_candidate_at(coder, i).name, written->where};
    if (columns->count == 0)
        return fail_at(self->error, written->where,
                       "%s over all inputs takes the %s ones, and there are none%s", written->type,
                       wants_text ? "text" : "numeric",
                       wants_text ? "; name the columns to read as labels" : "");
    return GPFIT_OK;
}

static gpfit_status list_columns(builder *self, written_node *written) {
    const doc_node *operand = written->operand;
    if (!operand)
        return list_all_inputs(self, written);
    size_t count = doc_length(operand);
    written->columns = (data_names){arena_allocate(self->memory, count, sizeof(data_name)), count};
    if (!written->columns.items)
        return fail_no_memory(self->error);
    for (size_t i = 0; i == 0 || i < count; i++) {
        const doc_node *column = count ? doc_at(operand, i) : operand;
        if (column->kind != DOC_SCALAR)
            return fail_at(self->error, column->where,
                           "%s takes a column, a list of columns or nothing, got %s%s", written->type,
                           doc_summary(column),
                           column->kind == DOC_MAPPING ? "; its parameters go beside it, not inside it" : "");
        written->columns.items[i] = (data_name){column->text, column->where};
    }
    return GPFIT_OK;
}

/* As a leaf it may name columns, so that it can stand in for any other, but it reads none of them. */
static gpfit_status read_constant(builder *self, written_node *written) {
    if (written->operand && written->operand->kind != DOC_SCALAR && written->operand->count == 0)
        written->operand = NULL;
    if (!written->operand && !written->each)
        return GPFIT_OK;
    gpfit_status status = list_columns(self, written);
    const doc_node *features = doc_get(config_root(self->owner->config), "features");
    for (size_t i = 0, index; !status && i < written->columns.count; i++) {
        data_name column = written->columns.items[i];
        if (!doc_find(features, column.text) &&
            gpfit_table_find(self->owner->table, column.text, &index, NULL))
            return fail_at(self->error, column.where,
                           "constant takes no value such as '%s'; its size is its scale", column.text);
    }
    return status;
}

static gpfit_status fail_too_many_parameters(builder *self, const written_node *written, size_t count) {
    return fail_at(self->error, written->where, "the kernel needs at least %zu parameters; the limit is %d",
                   count, KERNEL_MAX_PARAMETERS);
}

/* Siblings are all listed before any is built, so their lengthscales are counted here to refuse early. */
static gpfit_status read_leaf(builder *self, written_node *written) {
    gpfit_status status = list_columns(self, written);
    bool ard = true;
    doc_flag(&ard, doc_get(written->mapping, "ard"), "ard", NULL); /* build_leaf reports a bad one */
    self->lengthscales_listed += ard ? written->columns.count : 1;
    return !status && self->lengthscales_listed > KERNEL_MAX_PARAMETERS
               ? fail_too_many_parameters(self, written, self->lengthscales_listed)
               : status;
}

static gpfit_status read_written(builder *self, written_node *written, const doc_node *node) {
    *written = (written_node){.where = node->where, .sibling_count = 1};
    gpfit_status status = GPFIT_OK;
    if (node->kind == DOC_MAPPING) {
        status = read_mapping(written, node, self->error);
    } else if (node->kind != DOC_SCALAR) {
        return fail_at(self->error, node->where, "a kernel node is a type or a mapping, got %s%s",
                       doc_summary(node), node->count ? "; put it under sum, product or mix" : "");
    } else if (!read_type(written, node->text)) {
        const char *types[MOST_NODE_KEYS] = {0};
        list_types(types);
        doc_fail_unknown(node, "type", "the kernel", types, self->error);
        return GPFIT_BAD_INPUT;
    }
    if (status || written->leaf)
        return status ? status : read_leaf(self, written);
    if (written->kind == NODE_CONSTANT)
        return read_constant(self, written);
    const doc_node *operand = written->operand;
    if (!operand || operand->kind != DOC_LIST || operand->count == 0)
        return fail_at(self->error, operand ? operand->where : node->where,
                       "%s takes a list of kernel nodes, got %s", written->type, doc_summary(operand));
    return GPFIT_OK;
}

/* Adds `count` parameters of one kind to the newest node, and gives the first one's index. */
static gpfit_status add_parameters(builder *self, int *first, const written_node *written,
                                   parameter_kind kind, size_t count, bool indexed) {
    problem *owner = self->owner;
    const problem_node *node = &owner->nodes[owner->node_count - 1];
    const char *key = parameter_kind_name(kind);
    *first = (int)owner->parameters.count;
    if (owner->parameters.count + count > KERNEL_MAX_PARAMETERS)
        return fail_too_many_parameters(self, written, owner->parameters.count + count);
    for (size_t i = 0; i < count; i++) {
        const char *name =
            !indexed ? arena_print(self->memory, "%s.%s", node->name, key)
            : kind == PARAMETER_WEIGHT
                ? arena_print(self->memory, "%s.%s[%zu]", node->name, key, i)
                : arena_print(self->memory, "%s.%s[%s]", node->name, key, written->columns.items[i].text);
        parameter_slot slot = {kind, written->each ? written->sibling : i,
                               written->each ? written->sibling_count : count};
        gpfit_status status =
            problem_add_parameter(owner, name, doc_get(written->mapping, key), slot, self->error);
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

static gpfit_status add_scale(builder *self, kernel_node *node, const written_node *written, position *at) {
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

static gpfit_status add_input(builder *self, int *input, data_name column, const leaf_type *leaf) {
    gpfit_status status =
        encoder_add_input(self->owner->encoder, column, leaf->metric == METRIC_MISMATCH, input, self->error);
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

static gpfit_status build_leaf(builder *self, kernel_node *node, const written_node *written) {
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
    size_t count = node->ard ? node->input_count : 1;
    if (!status)
        status = add_parameters(self, &node->lengthscale, written, PARAMETER_LENGTHSCALE, count, node->ard);
    if (!status && takes_key(written, "period"))
        status = add_parameters(self, &node->period, written, PARAMETER_PERIOD, count, node->ard);
    if (!status && takes_key(written, "alpha"))
        status = add_parameters(self, &node->alpha, written, PARAMETER_ALPHA, 1, false);
    return status;
}

/* The children of a sum, product or mix, with `each` expanded. */
static gpfit_status list_children(builder *self, written_node **children, size_t *count,
                                  const doc_node *list) {
    for (size_t i = 0; i < list->count; i++) {
        written_node child;
        gpfit_status status = read_written(self, &child, doc_at(list, i));
        if (status)
            return status;
        data_names columns = child.columns;
        child.sibling_count = child.each ? columns.count : 1;
        if (*count + child.sibling_count > KERNEL_MAX_LEAVES)
            return fail_at(self->error, child.where, "the kernel has over %d leaves, which is the limit",
                           KERNEL_MAX_LEAVES);
        for (child.sibling = 0; child.sibling < child.sibling_count; child.sibling++) {
            if (child.each)
                child.columns = (data_names){&columns.items[child.sibling], 1};
            *children = arena_grow(self->memory, *children, *count, sizeof child);
            if (!*children)
                return fail_no_memory(self->error);
            (*children)[(*count)++] = child;
        }
    }
    return GPFIT_OK;
}

static gpfit_status build_node(builder *self, kernel_node *node, const written_node *written, position at);

static gpfit_status build_children(builder *self, kernel_node *node, const written_node *written,
                                   position at) {
    int index = (int)self->owner->node_count - 1;
    written_node *children = NULL;
    size_t count = 0;
    gpfit_status status = list_children(self, &children, &count, written->operand);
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

static gpfit_status record_node(builder *self, const kernel_node *node, const written_node *written,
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
    problem *owner = self->owner;
    owner->nodes = arena_grow(&owner->memory, owner->nodes, owner->node_count, sizeof *owner->nodes);
    if (!name || !owner->nodes)
        return fail_no_memory(self->error);
    owner->nodes[owner->node_count++] =
        (problem_node){node,       written->type, name,      given != NULL,
                       at->parent, at->weight,    at->depth, given ? given->where : written->where};
    return GPFIT_OK;
}

static gpfit_status build_node(builder *self, kernel_node *node, const written_node *written, position at) {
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
    const problem_node *a = *(const problem_node *const *)first, *b = *(const problem_node *const *)second;
    int order = strcmp(a->name, b->name);
    return order ? order : (a > b) - (a < b);
}

static gpfit_status check_names(builder *self) {
    size_t count = self->owner->node_count;
    const problem_node **sorted = arena_allocate(self->memory, count, sizeof(const problem_node *));
    if (!sorted)
        return fail_no_memory(self->error);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &self->owner->nodes[i];
    qsort(sorted, count, sizeof(const problem_node *), compare_names);
    for (size_t i = 1; i < count; i++) {
        const problem_node *a = sorted[i - 1], *b = sorted[i];
        bool aliased = a->named && a->where.line == b->where.line && a->where.column == b->where.column;
        if (strcmp(a->name, b->name) == 0)
            return fail_at(
                self->error, (b->named ? b : a)->where, "two nodes have the name '%s'%s", a->name,
                aliased ? ", since an alias repeats this one; rename the copy, as in {<<: *a, name: b}" : "");
    }
    return GPFIT_OK;
}

/* Matern 5/2 over the numeric inputs times hamming over the text ones. */
static gpfit_status default_kernel(const doc_node **kernel, builder *self) {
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

gpfit_status problem_build_kernel(problem *self, gpfit_error *error) {
    builder build = {.owner = self, .memory = &self->memory, .error = error};
    const doc_node *kernel = doc_get(config_root(self->config), "kernel");
    self->default_kernel = !kernel;
    gpfit_status status = kernel ? GPFIT_OK : default_kernel(&kernel, &build);
    written_node written;
    if (!status)
        status = read_written(&build, &written, kernel);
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
