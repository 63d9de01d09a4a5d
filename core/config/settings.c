#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/config/sections.h"
#include "core/config/values.h"

enum { MOST_DRAWS = 100000 };

static gpfit_status read_fit(fit_settings *fit, const doc_node *node, gpfit_error *error) {
    static const char *const keys[] = {"starts", "seed", "max_iterations", "optimizer", "uncertainty",
                                       "draws",  NULL};
    static const char *const optimizers[] = {"auto", "newton", "lbfgs", NULL}, *const uncertainties[] = {
                                                                                   "auto", "none", NULL};
    *fit = (fit_settings){.max_iterations = FIT_DEFAULT_ITERATIONS};
    size_t seed = 0;
    int steps = STEPS_AUTO, takes_as_known = 0;
    gpfit_status status = doc_check_keys(node, "fit", keys, error);
    if (!status)
        status = doc_count(&fit->starts, doc_get(node, "starts"), "fit.starts", 1, FIT_MAX_STARTS, error);
    if (!status)
        status = doc_count(&seed, doc_get(node, "seed"), "fit.seed", 0, SIZE_MAX, error);
    if (!status)
        status = doc_count(&fit->max_iterations, doc_get(node, "max_iterations"), "fit.max_iterations", 0,
                           SIZE_MAX, error);
    if (!status)
        status = doc_choice(&steps, doc_get(node, "optimizer"), "fit.optimizer", optimizers, error);
    if (!status)
        status = doc_choice(&takes_as_known, doc_get(node, "uncertainty"), "fit.uncertainty", uncertainties,
                            error);
    if (!status)
        status = doc_count(&fit->draws, doc_get(node, "draws"), "fit.draws", 0, MOST_DRAWS, error);
    if (!status && fit->draws > 0 && fit->draws < FIT_LEAST_DRAWS)
        status = fail_at(error, doc_get(node, "draws")->where, "fit.draws must be 0 or at least %d, got %zu",
                         FIT_LEAST_DRAWS, fit->draws);
    fit->takes_as_known = takes_as_known;
    fit->seed = seed;
    fit->steps = (fit_steps)steps;
    return status;
}

gpfit_status config_read_settings(config_settings *settings, arena *memory, const gpfit_config *config,
                                  gpfit_error *error) {
    const char *keys[20 + MOST_FAMILIES] = {"data",        "features",  "defaults",   "kernel",    "noise",
                                            "mean",        "priors",    "fit",        "goal",      "space",
                                            "constraints", "optimizer", "likelihood", "inference", "slurm",
                                            "candidates",  "fidelity",  "cost",       NULL};
    static const char *const prior_sets[] = {"none", "weak", NULL};
    size_t count = 0;
    while (keys[count])
        count++;
    family_list_parameters(keys + count);
    const doc_node *root = config_root(config);
    *settings = (config_settings){0};
    int weak = !doc_get(root, "kernel");
    gpfit_status status = doc_check_keys(root, "the config", keys, error);
    if (!status)
        status = space_read(&settings->space, memory, root, error);
    if (!status)
        status = data_section_read(&settings->data, memory, doc_get(root, "data"), &settings->space, error);
    if (!status)
        status = observation_section_read(&settings->data, memory, root, error);
    if (!status)
        status = features_read(&settings->data, memory, doc_get(root, "features"), error);
    if (!status)
        status = read_fit(&settings->fit, doc_get(root, "fit"), error);
    if (!status)
        status = targets_complete(&settings->data, root, error);
    if (!status)
        status = selection_complete(&settings->data, root, settings->fit.seed, error);
    if (!status)
        status = inference_read(&settings->fit.inference, doc_get(root, "inference"), error);
    if (!status)
        status = doc_choice(&weak, doc_get(root, "priors"), "priors", prior_sets, error);
    if (!status)
        status = doc_expect(doc_get(root, "optimizer"), "optimizer", DOC_MAPPING, error);
    if (!status)
        status = doc_text(&settings->candidates, doc_get(root, "candidates"), "candidates", error);
    settings->data.step = (data_name){settings->space.fidelity.column, settings->space.fidelity.where};
    settings->data.last_step = settings->space.fidelity.last;
    settings->weak_priors = weak;
    for (size_t i = 0; i < settings->space.setting_count; i++) /* a choice may be named sum or mean */
        settings->data.format.may_end_in_summary |= settings->space.settings[i].choices != NULL;
    return status;
}

gpfit_status gpfit_config_check(const gpfit_config *config, gpfit_error *error) {
    arena memory = {0};
    config_settings settings;
    gpfit_status status = config_read_settings(&settings, &memory, config, error);
    arena_free(&memory);
    return status;
}

gpfit_status config_read_table(gpfit_table **table, const gpfit_config *config, gpfit_error *error) {
    *table = NULL;
    arena memory = {0};
    config_settings settings;
    char *path = NULL;
    gpfit_status status = config_read_settings(&settings, &memory, config, error);
    if (!status)
        status = gpfit_config_data_path(config, &path, error);
    if (!status) {
        status = gpfit_table_read(table, path, &settings.data.format, error);
        const doc_node *file = doc_get_path(config_root(config), "data.file");
        if (status == GPFIT_BAD_INPUT && error && file && strcmp(path, "-") != 0 && access(path, R_OK) != 0)
            error_set(error, status, file->where, "%s", error->message);
    }
    free(path);
    arena_free(&memory);
    return status;
}
