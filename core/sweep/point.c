/* From a run's number to its config and its key. */
#include <string.h>

#include "core/base/text.h"
#include "core/config/config.h"
#include "core/sweep/fingerprint.h"
#include "core/sweep/plan.h"

static uint64_t hash_cv(const gpfit_cv_settings *cv) {
    uint64_t hash = fingerprint_join(fingerprint_join(cv->folds, cv->refit), cv->seed);
    hash = fingerprint_join(hash, cv->group ? text_hash(0, cv->group) : 0);
    return fingerprint_join(hash, cv->forward ? text_hash(0, cv->forward) : 0);
}

/* The data's bytes count and its path does not, so a project can be moved with its sweeps. */
static gpfit_status find_key(sweep_point *point, const sweep_plan *plan, gpfit_error *error) {
    const doc_node *content = point->config, *file = doc_get_path(content, "data.file");
    for (size_t i = 0; file && !point->data && i < plan->file_count; i++)
        if (!strcmp(plan->files[i].path, file->text))
            point->data = &plan->files[i];
    if (point->data) {
        arena *memory = &point->memory;
        content = doc_put(memory, doc_without(memory, content, NULL), "data",
                          doc_without(memory, doc_get(content, "data"), "file"));
    }
    if (!content)
        return fail_no_memory(error);
    point->key = fingerprint_join(point->key, fingerprint_document(content));
    point->key = fingerprint_join(point->key, point->data ? point->data->hash : 0);
    point->key = fingerprint_join(point->key, plan->has_cv ? hash_cv(&plan->cv) : 0);
    return GPFIT_OK;
}

gpfit_status sweep_point_make(sweep_point *point, const sweep_plan *plan, size_t run, gpfit_error *error) {
    *point = (sweep_point){.config = plan->base, .clash = GPFIT_INIT(gpfit_error)};
    for (size_t i = 0; i < plan->axis_count; i++) {
        const grid_axis *axis = &plan->axes[plan->order[i]];
        const doc_node *value = grid_alternative_of(axis, run)->value;
        gpfit_status status = doc_set(&point->config, &point->memory, axis->key, value, &point->clash);
        if (status == GPFIT_NO_MEMORY)
            return fail_no_memory(error);
        if (status) /* it must not share a key with the config that lacks this setting */
            point->key += fingerprint_join(text_hash(0, axis->key), fingerprint_document(value));
    }
    /* The column that groups the folds is no input, in the stored model either. */
    const doc_node *group = doc_get_path(plan->source, "cv.group");
    if (group &&
        doc_set(&point->config, &point->memory, "data.group", group, &point->clash) == GPFIT_NO_MEMORY)
        return fail_no_memory(error);
    return find_key(point, plan, error);
}

void sweep_point_release(sweep_point *point) {
    arena_free(&point->memory);
}

gpfit_status sweep_run_key(uint64_t *key, const sweep_plan *plan, size_t run, gpfit_error *error) {
    sweep_point point;
    gpfit_status status = sweep_point_make(&point, plan, run, error);
    *key = point.key;
    sweep_point_release(&point);
    return status;
}

static gpfit_status check_run(const sweep_plan *plan, size_t run, gpfit_error *error) {
    sweep_point point;
    gpfit_config *config = NULL;
    gpfit_status status = sweep_point_make(&point, plan, run, error);
    if (!status && point.clash.status)
        status = fail_with(error, point.clash.status, "%s", point.clash.message);
    if (!status)
        status = config_from_document(&config, point.config, "", error);
    if (!status)
        status = gpfit_config_check(config, error);
    gpfit_config_free(config);
    sweep_point_release(&point);
    return status;
}

gpfit_status sweep_plan_check(const sweep_plan *plan, gpfit_error *error) {
    for (size_t run = plan->run_count - 1; run > 0; run--)
        if (!check_run(plan, run, NULL))
            return GPFIT_OK;
    return check_run(plan, 0, error);
}
