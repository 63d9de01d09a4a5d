/* The kernel tree, as callers see it. */
#include <stdlib.h>

#include "core/base/options.h"
#include "core/model/model.h"

static size_t index_or_none(int index) {
    return index >= 0 ? (size_t)index : GPFIT_NONE;
}

static gpfit_node describe_node(const definition_node *source, size_t *inputs) {
    const kernel_node *node = source->node;
    bool is_leaf = node->kind == NODE_LEAF;
    size_t count = 0;
    for (size_t i = 0; is_leaf && i < node->input_count; i++)
        if (i == 0 || !node->entries || node->entries[i] != node->entries[i - 1])
            inputs[count++] = (size_t)node->inputs[i];
    return (gpfit_node){.size = sizeof(gpfit_node),
                        .type = source->type,
                        .name = source->name,
                        .named = source->named,
                        .depth = source->depth,
                        .parent = index_or_none(source->parent),
                        .child_count = node->child_count,
                        .scale = index_or_none(node->scale),
                        .weight = index_or_none(source->weight),
                        .lengthscale = index_or_none(node->lengthscale),
                        .period = index_or_none(node->period),
                        .alpha = index_or_none(node->alpha),
                        .ard = is_leaf && node->ard,
                        .input_count = count,
                        .inputs = inputs,
                        .decay = index_or_none(node->decay),
                        .at = index_or_none(node->at),
                        .width = index_or_none(node->width),
                        .angle = index_or_none(node->angle),
                        .loadings = index_or_none(node->loadings),
                        .own = index_or_none(node->own),
                        .label_count = node->label_count,
                        .rank = node->rank};
}

bool model_list_nodes(gpfit_model *model) {
    const definition *source = model->definition;
    size_t total = 0;
    for (size_t i = 0; i < source->node_count; i++)
        total += source->nodes[i].node->input_count;
    model->nodes = calloc(source->node_count + 1, sizeof *model->nodes);
    model->node_inputs = calloc(total + 1, sizeof *model->node_inputs);
    if (!model->nodes || !model->node_inputs)
        return false;
    for (size_t i = 0, used = 0; i < source->node_count; i++) {
        model->nodes[i] = describe_node(&source->nodes[i], model->node_inputs + used);
        used += model->nodes[i].input_count;
    }
    return true;
}

size_t gpfit_model_node_count(const gpfit_model *model) {
    return model->definition->node_count;
}

bool gpfit_model_node(const gpfit_model *model, size_t index, gpfit_node *node) {
    if (index >= gpfit_model_node_count(model))
        return false;
    sized_struct_write(node, &model->nodes[index], sizeof(gpfit_node));
    return true;
}

size_t gpfit_model_component_count(const gpfit_model *model) {
    return model->definition->program->component_count;
}

const char *gpfit_model_component_name(const gpfit_model *model, size_t index) {
    const definition *source = model->definition;
    if (source->root.kind != NODE_SUM && source->root.kind != NODE_MIX)
        return index == 0 ? source->nodes[0].name : NULL;
    for (size_t i = 1, child = 0; i < source->node_count; i++)
        if (source->nodes[i].parent == 0 && child++ == index)
            return source->nodes[i].name;
    return NULL;
}
