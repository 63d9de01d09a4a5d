/* data.target and data.transform, for one output or several. */
#include <math.h>

#include "core/config/sections.h"
#include "core/config/values.h"

static gpfit_status read_range(value_range *range, const doc_node *node, const char *what,
                               gpfit_error *error) {
    range->is_set = node != NULL;
    if (node && !(doc_length(node) == 2 && doc_is_number(doc_at(node, 0), &range->low) &&
                  doc_is_number(doc_at(node, 1), &range->high) && range->low < range->high))
        return fail_at(error, node->where, "%s must be [low, high], with low below high and .inf for none",
                       what);
    return GPFIT_OK;
}

/* A word, or {by: WORD, within: [low, high], bounds: [low, high]}. */
static gpfit_status read_transform(transform *read, const doc_node *node, gpfit_error *error) {
    static const char *const keys[] = {"by", "within", "bounds", NULL};
    bool is_long = node && node->kind == DOC_MAPPING;
    int kind = 0;
    gpfit_status status;
    if ((status = doc_check_keys(is_long ? node : NULL, "data.transform", keys, error)) ||
        (status = doc_choice(&kind, is_long ? doc_get(node, "by") : node, "data.transform", TRANSFORM_NAMES,
                             error)) ||
        (status = read_range(&read->within, doc_get(node, "within"), "data.transform.within", error)) ||
        (status = read_range(&read->bounds, doc_get(node, "bounds"), "data.transform.bounds", error)) ||
        !node)
        return status;
    read->kind = (transform_kind)kind;
    if (kind == TRANSFORM_LOGIT && !read->bounds.is_set)
        read->bounds = (value_range){true, 0, 1};
    if (kind == TRANSFORM_LOGIT && isinf(read->bounds.high - read->bounds.low))
        return fail_at(error, node->where, "data.transform: logit needs two finite bounds");
    for (int end = 0; read->within.is_set && end < 2; end++) {
        double value = end ? read->within.high : read->within.low;
        if (isfinite(value) && !isfinite(transform_apply(read, value) + transform_slope(read, value)))
            return fail_at(error, node->where,
                           "data.transform.within cannot reach %g, where %s has no tangent", value,
                           TRANSFORM_NAMES[kind]);
    }
    return GPFIT_OK;
}

/* One word for all the outputs, a list of one for each, or a mapping from some of their names. */
static gpfit_status read_transforms(data_spec *spec, const doc_node *node, gpfit_error *error) {
    size_t count = spec->outputs.count;
    const char *names[MOST_OUTPUTS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        names[i] = spec->outputs.items[i].text;
    doc_kind kind = node ? node->kind : DOC_SCALAR;
    if (kind == DOC_LIST && node->count != count)
        return fail_at(error, node->where, "data.transform needs one word for each of %zu targets, got %zu",
                       count, node->count);
    gpfit_status status =
        kind == DOC_MAPPING ? doc_check_keys(node, "data.transform", names, error) : GPFIT_OK;
    for (size_t i = 0; !status && i < count; i++)
        status = read_transform(&spec->transforms[i],
                                kind == DOC_LIST      ? doc_at(node, i)
                                : kind == DOC_MAPPING ? doc_get(node, names[i])
                                                      : node,
                                error);
    return status;
}

gpfit_status targets_read(data_spec *spec, arena *memory, const doc_node *data, gpfit_error *error) {
    const doc_node *target = doc_get(data, "target"), *scales = doc_get(data, "transform");
    if (!(spec->transforms = arena_allocate(memory, doc_length(target) + 1, sizeof *spec->transforms)))
        return fail_no_memory(error);
    if (!target || target->kind != DOC_LIST) {
        gpfit_status status = read_name(&spec->target, target, "data.target", error);
        if (!status)
            status = read_transform(spec->transforms, scales, error);
        spec->log_target = spec->transforms->kind == TRANSFORM_LOG && transform_is_plain(spec->transforms);
        return status;
    }
    if (target->count == 0 || target->count > MOST_OUTPUTS)
        return fail_at(error, target->where, "data.target may list from 1 to %d columns, got %zu",
                       MOST_OUTPUTS, target->count);
    gpfit_status status = read_names(&spec->outputs, memory, target, "data.target", error);
    if (status)
        return status;
    spec->target = (data_name){"", target->where};
    for (size_t i = 0; spec->target.text && i < target->count; i++)
        spec->target.text =
            arena_print(memory, "%s%s%s", spec->target.text, i ? ", " : "", spec->outputs.items[i].text);
    return spec->target.text ? read_transforms(spec, scales, error) : fail_no_memory(error);
}

gpfit_status targets_complete(data_spec *spec, const doc_node *root, gpfit_error *error) {
    if (spec->setting_count && !transform_is_plain(spec->transforms))
        return fail_at(error, doc_get_path(root, "data.transform")->where,
                       "with a space, data.transform must be none or log");
    if (spec->outputs.count == 0)
        return GPFIT_OK;
    const doc_node *space = doc_get(root, "space");
    if (space)
        return fail_at(
            error, space->where,
            "space cannot be used with a list in data.target; to seek several results, list them under goal");
    if (spec->likelihood->most_classes > 2)
        return fail_at(
            error, doc_get(root, "likelihood")->where,
            "likelihood: %s cannot be used with a list in data.target: each target would have several "
            "functions, and none answers to another target's; fit them one at a time",
            spec->likelihood->name);
    /* Each output has its own levels in any case. */
    if (doc_is(doc_get_path(root, "noise.by"), OUTPUT_NAME))
        spec->noise_by.text = NULL;
    if (doc_is(doc_get_path(root, "mean.by"), OUTPUT_NAME))
        spec->mean_by.text = NULL;
    return GPFIT_OK;
}
