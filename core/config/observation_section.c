/* The keys that say how the target is observed, and which of them go together. */
#include "core/config/sections.h"
#include "core/config/values.h"

static const char *const LIKELIHOODS[] = {"gaussian", "student_t", "bernoulli", "poisson", NULL};

const char *likelihood_name(likelihood_kind likelihood) {
    return LIKELIHOODS[likelihood];
}

const char *config_observation_key(const gpfit_config *config) {
    static const char *const keys[] = {"likelihood", "noise.by",    "noise.varies_with",
                                       "mean.by",    "mean.linear", "data.noise_sd"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const doc_node *node = doc_get_path(config_root(config), keys[i]);
        if (node && !(i == 0 && doc_is(node, "gaussian")))
            return keys[i];
    }
    return NULL;
}

static gpfit_status check_combination(const data_spec *spec, const doc_node *root, gpfit_error *error) {
    bool is_discrete = likelihood_is_discrete(spec->likelihood);
    const struct {
        const char *key, *reason;
        bool is_refused;
    } rules[] = {{"noise", "which has no noise", is_discrete},
                 {"data.noise_variance", "which has no noise", is_discrete},
                 {"data.noise_sd", "which has no noise", is_discrete},
                 {"data.transform", "which takes the target as it is", is_discrete && spec->log_target},
                 {"data.exposure", "but only with poisson", spec->likelihood != LIKELIHOOD_POISSON},
                 {"degrees_of_freedom", "but only with student_t", spec->likelihood != LIKELIHOOD_STUDENT_T}};
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        const doc_node *node = doc_get_path(root, rules[i].key);
        if (node && rules[i].is_refused)
            return fail_at(error, node->where, "%s cannot be used with likelihood: %s, %s", rules[i].key,
                           likelihood_name(spec->likelihood), rules[i].reason);
    }
    const doc_node *slope = doc_get_path(root, "mean.slope");
    if (slope && spec->mean_linear.count == 0)
        return fail_at(error, slope->where, "mean.slope needs mean.linear, to name its columns");
    return GPFIT_OK;
}

gpfit_status observation_section_read(data_spec *spec, arena *memory, const doc_node *root,
                                      gpfit_error *error) {
    const doc_node *noise = doc_get(root, "noise"), *mean = doc_get(root, "mean"),
                   *deviations = doc_get_path(root, "data.noise_sd");
    if (deviations && spec->noise_variance.text)
        return fail_at(error, deviations->where, "give data.noise_sd or data.noise_variance, not both");
    spec->noise_is_sd = deviations != NULL;
    int likelihood = LIKELIHOOD_GAUSSIAN;
    gpfit_status status;
    if ((status = doc_choice(&likelihood, doc_get(root, "likelihood"), "likelihood", LIKELIHOODS, error)) ||
        (status = read_name(&spec->noise_variance, deviations, "data.noise_sd", error)) ||
        (status = read_name(&spec->exposure, doc_get_path(root, "data.exposure"), "data.exposure", error)) ||
        (status = read_name(&spec->noise_by, doc_get(noise, "by"), "noise.by", error)) ||
        (status = read_name(&spec->mean_by, doc_get(mean, "by"), "mean.by", error)) ||
        (status = read_names(&spec->noise_varies_with, memory, doc_get(noise, "varies_with"),
                             "noise.varies_with", error)) ||
        (status = read_names(&spec->mean_linear, memory, doc_get(mean, "linear"), "mean.linear", error)))
        return status;
    spec->likelihood = (likelihood_kind)likelihood;
    return check_combination(spec, root, error);
}
