/* Reading one node of the config's `kernel`: its type, its keys and its columns. */
#include <string.h>

#include "core/config/values.h"
#include "core/definition/source.h"

enum { MOST_NODE_KEYS = 48 };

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
    for (parameter_kind kind = PARAMETER_LENGTHSCALE; kind < PARAMETER_WEIGHT; kind++)
        if (leaf && leaf_has_parameter(leaf, kind) && strcmp(key, parameter_kind_name(kind)) == 0)
            return true;
    if (strcmp(key, "weights") == 0)
        return written->kind == NODE_MIX;
    if (strcmp(key, "each") == 0 || strcmp(key, "ard") == 0)
        return leaf || written->kind == NODE_CONSTANT;
    if (strcmp(key, "rotate") == 0 || strcmp(key, "angle") == 0)
        return leaf && leaf->role == ROLE_DISTANCE;
    if (strcmp(key, "rank") == 0)
        return leaf && leaf->role == ROLE_TASKS;
    return strcmp(key, "name") == 0 || strcmp(key, "scale") == 0 || strcmp(key, written->type) == 0;
}

static gpfit_status read_mapping(written_node *written, const doc_node *node, gpfit_error *error) {
    static const char *const others[] = {"name", "ard", "each", "rotate", "rank"};
    const char *keys[MOST_NODE_KEYS] = {0};
    size_t count = list_types(keys);
    for (parameter_kind kind = 0; kind <= PARAMETER_WEIGHT; kind++)
        keys[count++] = parameter_kind_name(kind);
    memcpy(keys + count, others, sizeof others);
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

static gpfit_status list_all_inputs(kernel_builder *self, written_node *written) {
    const encoder *coder = self->owner->encoder;
    bool wants_text = written->leaf && leaf_reads_labels(written->leaf);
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

static gpfit_status list_columns(kernel_builder *self, written_node *written) {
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
static gpfit_status read_constant(kernel_builder *self, written_node *written) {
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

gpfit_status kernel_fail_too_large(kernel_builder *self, const written_node *written, size_t count) {
    return fail_at(self->error, written->where, "the kernel needs at least %zu parameters; the limit is %d",
                   count, KERNEL_MAX_PARAMETERS);
}

/* Siblings are all listed before any is built, so their lengthscales are counted here to refuse early. */
static gpfit_status read_leaf(kernel_builder *self, written_node *written) {
    gpfit_status status = list_columns(self, written);
    bool ard = true;
    doc_flag(&ard, doc_get(written->mapping, "ard"), "ard", NULL); /* kernel_build_leaf reports a bad one */
    self->lengthscales_listed += ard ? written->columns.count : 1;
    return !status && self->lengthscales_listed > KERNEL_MAX_PARAMETERS
               ? kernel_fail_too_large(self, written, self->lengthscales_listed)
               : status;
}

gpfit_status kernel_read_node(kernel_builder *self, written_node *written, const doc_node *node) {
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

gpfit_status kernel_list_children(kernel_builder *self, written_node **children, size_t *count,
                                  const doc_node *list) {
    for (size_t i = 0; i < list->count; i++) {
        written_node child;
        gpfit_status status = kernel_read_node(self, &child, doc_at(list, i));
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
