#include "core/sweep/plan.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/config/config.h"
#include "core/config/values.h"
#include "core/sweep/fingerprint.h"

const char *const SWEEP_METRIC_NAMES[METRICS + 1] = {
    "log_marginal_likelihood", "loo_rmse", "loo_nlpd", "cv_rmse", "cv_nlpd", NULL};

/* ---- Data files ---- */

static gpfit_status add_data_file(sweep_plan *plan, const char *path, gpfit_error *error) {
    for (size_t i = 0; i < plan->file_count; i++)
        if (!strcmp(plan->files[i].path, path))
            return GPFIT_OK;
    data_file *files = arena_grow(&plan->memory, plan->files, plan->file_count, sizeof *files);
    if (!files)
        return fail_no_memory(error);
    data_file file = {.path = path};
    if (!fingerprint_file(&file.hash, path))
        file = (data_file){.path = path, .failure = errno, .hash = text_hash(0, path)};
    files[plan->file_count++] = file;
    plan->files = files;
    return GPFIT_OK;
}

/* Makes `path` the data file of *root, keeping the place of the one that it stands for. */
static gpfit_status replace_data_file(sweep_plan *plan, const doc_node **root, const char *path,
                                      gpfit_error *error) {
    const doc_node *given = doc_get_path(*root, "data.file");
    if (doc_is(given, "-"))
        return fail_at(error, given->where, "a sweep reads its data many times, so it needs a file, not '-'");
    doc_node *file = path ? doc_new_text(&plan->memory, path) : NULL;
    if (!file)
        return fail_no_memory(error);
    if (given)
        file->where = given->where;
    gpfit_status status = doc_set(root, &plan->memory, "data.file", file, error);
    return status ? status : add_data_file(plan, file->text, error);
}

static gpfit_status locate_base_data(sweep_plan *plan, const gpfit_config *base, gpfit_error *error) {
    plan->base = config_root(base);
    if (!gpfit_config_text(base, "data.file"))
        return GPFIT_OK;
    char *path, here[PATH_MAX] = "";
    gpfit_status status = gpfit_config_data_path(base, &path, error);
    if (status)
        return status;
    if (path[0] != '/' && !getcwd(here, sizeof here))
        status = fail_with(error, GPFIT_FAILED, "cannot find the working folder: %m");
    else
        status = replace_data_file(plan, &plan->base, sweep_path_from(&plan->memory, here, path), error);
    gpfit_free(path);
    return status;
}

/* A data file in the grid is looked for beside the sweep file, and then beside the base config. */
static gpfit_status locate_grid_data(sweep_plan *plan, const gpfit_sweep *sweep, const char *key,
                                     const doc_node **value, gpfit_error *error) {
    const doc_node *alone = doc_new(&plan->memory, DOC_MAPPING);
    gpfit_status status = alone ? doc_set(&alone, &plan->memory, key, *value, NULL) : GPFIT_NO_MEMORY;
    if (status == GPFIT_NO_MEMORY)
        return fail_no_memory(error);
    const doc_node *file = status ? NULL : doc_get_path(alone, "data.file");
    if (!file || file->kind != DOC_SCALAR)
        return GPFIT_OK;
    const char *path = sweep_path_from(&plan->memory, sweep->folder, file->text);
    const char *beside_base = sweep_path_from(&plan->memory, sweep->base_folder, file->text);
    if (path && access(path, F_OK) != 0 && (!beside_base || access(beside_base, F_OK) == 0))
        path = beside_base;
    status = replace_data_file(plan, &alone, path, error);
    *value = doc_get_path(alone, key);
    return status;
}

/* ---- The grid ---- */

static gpfit_status label_of(const char **label, arena *memory, const doc_node *value, gpfit_error *error) {
    if (value->kind == DOC_SCALAR || value->kind == DOC_NULL) {
        *label = value->kind == DOC_NULL ? "null" : value->text;
        return GPFIT_OK;
    }
    char *line;
    gpfit_status status = doc_write(&line, value, DOC_LINE, error);
    if (status)
        return status;
    *label = arena_text(memory, line);
    free(line);
    return *label ? GPFIT_OK : fail_no_memory(error);
}

static gpfit_status read_alternative(sweep_plan *plan, const gpfit_sweep *sweep, grid_axis *axis,
                                     size_t index, doc_item item, gpfit_error *error) {
    grid_alternative *alternative = &axis->alternatives[index];
    alternative->value = item.value;
    gpfit_status status =
        label_of(&alternative->label, &plan->memory, item.key ? item.key : item.value, error);
    if (status)
        return status;
    for (size_t i = 0; i < index; i++)
        if (!strcmp(axis->alternatives[i].label, alternative->label))
            return fail_at(error, item.value->where, "the grid lists %s twice for %s", alternative->label,
                           axis->key);
    return locate_grid_data(plan, sweep, axis->key, &alternative->value, error);
}

static gpfit_status read_axis(sweep_plan *plan, const gpfit_sweep *sweep, grid_axis *axis, doc_item item,
                              gpfit_error *error) {
    const doc_node *listed = item.value;
    axis->key = item.key->text;
    axis->count = listed->kind == DOC_SCALAR ? 1 : listed->count;
    if (!axis->count)
        return fail_at(error, item.key->where, "the grid has no alternatives for %s", axis->key);
    if (axis->count > SWEEP_MAX_RUNS / plan->run_count)
        return fail_at(error, item.key->where, "the grid has more than %d runs", SWEEP_MAX_RUNS);
    plan->run_count *= axis->count;
    axis->alternatives = arena_allocate(&plan->memory, axis->count, sizeof *axis->alternatives);
    gpfit_status status = axis->alternatives ? GPFIT_OK : fail_no_memory(error);
    for (size_t i = 0; !status && i < axis->count; i++) {
        doc_item alternative = listed->kind == DOC_SCALAR ? (doc_item){NULL, listed} : listed->items[i];
        status = read_alternative(plan, sweep, axis, i, alternative, error);
    }
    return status;
}

/* A key is longer than any key that encloses it. */
static void order_axes(sweep_plan *plan) {
    size_t stride = plan->run_count;
    for (size_t i = 0; i < plan->axis_count; i++) {
        stride /= plan->axes[i].count;
        plan->axes[i].stride = stride;
        size_t slot = i;
        for (; slot && strlen(plan->axes[plan->order[slot - 1]].key) > strlen(plan->axes[i].key); slot--)
            plan->order[slot] = plan->order[slot - 1];
        plan->order[slot] = i;
    }
}

static gpfit_status read_grid(sweep_plan *plan, const gpfit_sweep *sweep, gpfit_error *error) {
    const doc_node *grid = doc_get(sweep->root, "grid");
    gpfit_status status = doc_expect(grid, "grid", DOC_MAPPING, error);
    if (status || !grid)
        return status;
    plan->axis_count = grid->count;
    plan->axes = arena_allocate(&plan->memory, grid->count, sizeof *plan->axes);
    plan->order = arena_allocate(&plan->memory, grid->count, sizeof *plan->order);
    if (!plan->axes || !plan->order)
        return fail_no_memory(error);
    for (size_t i = 0; !status && i < grid->count; i++)
        status = read_axis(plan, sweep, &plan->axes[i], grid->items[i], error);
    if (!status)
        order_axes(plan);
    return status;
}

/* ---- Scoring ---- */

static gpfit_status read_cv(sweep_plan *plan, gpfit_error *error) {
    static const char *const keys[] = {"folds", "refit", "group", "forward", "seed", NULL};
    const doc_node *cv = doc_get(plan->source, "cv");
    if (!cv)
        return GPFIT_OK;
    gpfit_cv_settings *settings = &plan->cv;
    *settings = (gpfit_cv_settings){.size = sizeof *settings, .has_seed = true};
    size_t seed = 0;
    gpfit_status status;
    if ((status = doc_check_keys(cv, "cv", keys, error)) ||
        (status = doc_count(&settings->folds, doc_get(cv, "folds"), "cv.folds", 2, SIZE_MAX, error)) ||
        (status = doc_flag(&settings->refit, doc_get(cv, "refit"), "cv.refit", error)) ||
        (status = doc_text(&settings->group, doc_get(cv, "group"), "cv.group", error)) ||
        (status = doc_text(&settings->forward, doc_get(cv, "forward"), "cv.forward", error)) ||
        (status = doc_count(&seed, doc_get_path(plan->base, "fit.seed"), "fit.seed", 0, SIZE_MAX, error)) ||
        (status = doc_count(&seed, doc_get(cv, "seed"), "cv.seed", 0, SIZE_MAX, error)))
        return status;
    settings->seed = seed;
    plan->has_cv = true;
    return GPFIT_OK;
}

static gpfit_status read_rank_by(sweep_plan *plan, gpfit_error *error) {
    const doc_node *node = doc_get(plan->source, "rank_by");
    int metric = plan->has_cv ? METRIC_CV_NLPD : METRIC_LOO_NLPD;
    gpfit_status status = doc_choice(&metric, node, "rank_by", SWEEP_METRIC_NAMES, error);
    plan->rank_by = (sweep_metric)metric;
    if (!status && node && metric >= METRIC_CV_RMSE && !plan->has_cv)
        return fail_at(error, node->where, "rank_by: %s needs a cv section, such as cv: {folds: 5}",
                       node->text);
    return status;
}

gpfit_status sweep_plan_make(sweep_plan *plan, const gpfit_sweep *sweep, gpfit_error *error) {
    *plan = (sweep_plan){.source = sweep->root, .run_count = 1};
    gpfit_status status;
    if ((status = locate_base_data(plan, sweep->base, error)) || (status = read_grid(plan, sweep, error)) ||
        (status = read_cv(plan, error)))
        return status;
    return read_rank_by(plan, error);
}

void sweep_plan_release(sweep_plan *plan) {
    arena_free(&plan->memory);
}

gpfit_status sweep_plan_write(char **yaml, const sweep_plan *plan, gpfit_error *error) {
    arena memory = {0};
    doc_node *grid = doc_new(&memory, DOC_MAPPING);
    for (const grid_axis *axis = plan->axes; grid && axis != plan->axes + plan->axis_count; axis++) {
        doc_node *labelled = doc_new(&memory, DOC_MAPPING);
        for (size_t i = 0; i < axis->count; i++)
            labelled = doc_put(&memory, labelled, axis->alternatives[i].label, axis->alternatives[i].value);
        grid = doc_put(&memory, grid, axis->key, labelled);
    }
    doc_node *root = doc_put(&memory, doc_without(&memory, plan->source, "slurm"), "base", plan->base);
    root = doc_put(&memory, root, "grid", grid);
    gpfit_status status = root ? doc_write(yaml, root, DOC_PAGE, error) : fail_no_memory(error);
    arena_free(&memory);
    return status;
}
