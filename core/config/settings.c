#include "core/config/sections.h"
#include "core/config/values.h"

static gpfit_status read_fit(fit_settings *fit, const doc_node *node, gpfit_error *error) {
    static const char *const keys[] = {"starts", "seed", "max_iterations", NULL};
    *fit = (fit_settings){.max_iterations = FIT_DEFAULT_ITERATIONS};
    size_t seed = 0;
    gpfit_status status = doc_check_keys(node, "fit", keys, error);
    if (!status)
        status = doc_count(&fit->starts, doc_get(node, "starts"), "fit.starts", 1, FIT_MAX_STARTS, error);
    if (!status)
        status = doc_count(&seed, doc_get(node, "seed"), "fit.seed", 0, SIZE_MAX, error);
    if (!status)
        status = doc_count(&fit->max_iterations, doc_get(node, "max_iterations"), "fit.max_iterations", 0,
                           SIZE_MAX, error);
    fit->seed = seed;
    return status;
}

gpfit_status config_read_settings(config_settings *settings, arena *memory, const gpfit_config *config,
                                  gpfit_error *error) {
    static const char *const keys[] = {"data",        "features",  "defaults", "kernel", "noise",
                                       "mean",        "priors",    "fit",      "goal",   "space",
                                       "constraints", "optimizer", NULL};
    static const char *const prior_sets[] = {"none", "weak", NULL};
    const doc_node *root = config_root(config);
    *settings = (config_settings){0};
    int weak = !doc_get(root, "kernel");
    gpfit_status status = doc_check_keys(root, "the config", keys, error);
    if (!status)
        status = space_read(&settings->space, memory, root, error);
    if (!status)
        status = data_section_read(&settings->data, memory, doc_get(root, "data"), &settings->space, error);
    if (!status)
        status = features_read(&settings->data, memory, doc_get(root, "features"), error);
    if (!status)
        status = read_fit(&settings->fit, doc_get(root, "fit"), error);
    if (!status)
        status = doc_choice(&weak, doc_get(root, "priors"), "priors", prior_sets, error);
    if (!status)
        status = doc_expect(doc_get(root, "optimizer"), "optimizer", DOC_MAPPING, error);
    settings->weak_priors = weak;
    return status;
}
