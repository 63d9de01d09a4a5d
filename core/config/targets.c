/* data.target and data.transform, for one output or several. */
#include "core/config/sections.h"
#include "core/config/values.h"

static gpfit_status read_transform(bool *is_log, const doc_node *node, gpfit_error *error) {
    static const char *const transforms[] = {"none", "log", NULL};
    int transform = 0;
    gpfit_status status = doc_choice(&transform, node, "data.transform", transforms, error);
    *is_log = transform;
    return status;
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
        status = read_transform(&spec->log_outputs[i],
                                kind == DOC_LIST      ? doc_at(node, i)
                                : kind == DOC_MAPPING ? doc_get(node, names[i])
                                                      : node,
                                error);
    return status;
}

gpfit_status targets_read(data_spec *spec, arena *memory, const doc_node *data, gpfit_error *error) {
    const doc_node *target = doc_get(data, "target"), *transform = doc_get(data, "transform");
    if (!target || target->kind != DOC_LIST) {
        gpfit_status status = read_name(&spec->target, target, "data.target", error);
        return status ? status : read_transform(&spec->log_target, transform, error);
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
    spec->log_outputs = arena_allocate(memory, target->count, sizeof *spec->log_outputs);
    return spec->target.text && spec->log_outputs ? read_transforms(spec, transform, error)
                                                  : fail_no_memory(error);
}

gpfit_status targets_complete(data_spec *spec, const doc_node *root, gpfit_error *error) {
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
