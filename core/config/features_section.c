#include "core/config/sections.h"
#include "core/config/values.h"

/* In the order of feature_operation, after FEATURE_NAME. */
static const char *const operations[] = {"log",     "sum",   "mean", "difference", "fill", "equals",
                                         "product", "ratio", "sqrt", "abs",        NULL};

static gpfit_status read_expression(feature_expression *expression, arena *memory, const doc_node *node,
                                    gpfit_error *error);

static gpfit_status read_operands(feature_expression *expression, arena *memory, const doc_node *list,
                                  size_t count, gpfit_error *error) {
    expression->operand_count = count;
    expression->operands = arena_allocate(memory, count, sizeof *expression->operands);
    gpfit_status status = expression->operands ? GPFIT_OK : fail_no_memory(error);
    for (size_t i = 0; !status && i < count; i++)
        status = read_expression(&expression->operands[i], memory, doc_at(list, i), error);
    return status;
}

static bool is_name(const doc_node *node) {
    return node->kind == DOC_SCALAR || (node->kind == DOC_NULL && *node->text);
}

static gpfit_status read_operation(feature_expression *expression, arena *memory, const doc_item *item,
                                   gpfit_error *error) {
    const doc_node *list = item->value;
    const char *name = item->key->text;
    size_t count = doc_length(list);
    switch (expression->operation) {
    case FEATURE_LOG:
    case FEATURE_SQRT:
    case FEATURE_ABS:
        if (count != 1)
            return fail_at(error, list->where, "%s takes one operand, as in {%s: a}", name, name);
        return read_operands(expression, memory, list, 1, error);
    case FEATURE_DIFFERENCE:
    case FEATURE_RATIO:
        if (count != 2)
            return fail_at(error, list->where, "%s takes two operands, as in {%s: [a, b]}", name, name);
        return read_operands(expression, memory, list, 2, error);
    case FEATURE_FILL:
        if (count != 2 || !doc_is_given(doc_at(list, 1)))
            return fail_at(error, list->where, "fill takes an operand and a number, as in {fill: [a, 0]}");
        if (doc_number(&expression->number, doc_at(list, 1), "the second operand of fill", error))
            return GPFIT_BAD_INPUT;
        return read_operands(expression, memory, list, 1, error);
    case FEATURE_EQUALS:
        if (count != 2 || !is_name(doc_at(list, 0)) || !is_name(doc_at(list, 1)))
            return fail_at(error, list->where,
                           "equals takes a column and a label, as in {equals: [method, adam]}");
        expression->where = doc_at(list, 0)->where;
        expression->name = doc_at(list, 0)->text;
        expression->label = doc_at(list, 1)->text;
        return GPFIT_OK;
    default:
        if (count == 0)
            return fail_at(error, list->where, "%s takes a list of operands", name);
        return read_operands(expression, memory, list, count, error);
    }
}

static gpfit_status read_expression(feature_expression *expression, arena *memory, const doc_node *node,
                                    gpfit_error *error) {
    *expression = (feature_expression){.operation = FEATURE_NAME, .where = node->where};
    if (node->kind == DOC_SCALAR) {
        expression->name = node->text;
        return GPFIT_OK;
    }
    if (node->kind != DOC_MAPPING || node->count != 1)
        return fail_at(error, node->where, "a feature is a column or one operation, such as {log: a}");
    int index = 0;
    gpfit_status status = doc_choice(&index, node->items[0].key, "a feature", operations, error);
    if (status)
        return doc_fail_unknown(node->items[0].key, "operation", "a feature", operations, error);
    expression->operation = (feature_operation)(FEATURE_LOG + index);
    return read_operation(expression, memory, &node->items[0], error);
}

gpfit_status features_read(data_spec *spec, arena *memory, const doc_node *features, gpfit_error *error) {
    gpfit_status status = doc_expect(features, "features", DOC_MAPPING, error);
    if (status || !features)
        return status;
    spec->feature_count = features->count;
    spec->features = arena_allocate(memory, features->count, sizeof *spec->features);
    if (!spec->features)
        return fail_no_memory(error);
    for (size_t i = 0; !status && i < features->count; i++) {
        const doc_item *item = &features->items[i];
        spec->features[i].name = (data_name){item->key->text, item->key->where};
        status = read_expression(&spec->features[i].expression, memory, item->value, error);
    }
    return status;
}
