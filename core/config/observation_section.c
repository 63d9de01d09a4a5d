/* The keys that say how the target is observed, and which of them go together. */
#include <stdio.h>
#include <string.h>

#include "core/config/sections.h"
#include "core/config/values.h"

/* A key that belongs to other families: those of a discrete support, or else those whose parameter it is. */
static gpfit_status refuse_foreign(const family *chosen, const doc_node *root, const char *key,
                                   family_support support, gpfit_error *error) {
    const doc_node *node = doc_get_path(root, key);
    char names[200] = "";
    for (size_t i = 0; node && family_at(i); i++) {
        const family *other = family_at(i);
        if (support != SUPPORT_REALS ? other->support != support
                                     : !other->own || strcmp(other->own->name, key) != 0)
            continue;
        if (other == chosen)
            return GPFIT_OK;
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? " or " : "",
                 other->name);
    }
    return node ? fail_at(error, node->where, "%s cannot be used with likelihood: %s, but only with %s", key,
                          chosen->name, names)
                : GPFIT_OK;
}

static gpfit_status check_combination(const data_spec *spec, const doc_node *root, gpfit_error *error) {
    const family *chosen = spec->likelihood;
    bool is_scaled = false;
    for (size_t i = 0; i == 0 || i < spec->outputs.count; i++)
        is_scaled |= spec->transforms[i].kind || !transform_is_plain(&spec->transforms[i]);
    static const char *const of_reals[] = {"noise", "data.noise_variance", "data.noise_sd", "data.transform"};
    for (size_t i = 0; family_is_discrete(chosen) && i < (is_scaled ? 4 : 3); i++) {
        const doc_node *node = doc_get_path(root, of_reals[i]);
        if (node)
            return fail_at(error, node->where, "%s cannot be used with likelihood: %s, which %s", of_reals[i],
                           chosen->name, i < 3 ? "has no noise" : "takes the target as it is");
    }
    const char *own[MOST_FAMILIES];
    gpfit_status status = refuse_foreign(chosen, root, "data.exposure", SUPPORT_COUNTS, error);
    if (!status)
        status = refuse_foreign(chosen, root, "data.trials", SUPPORT_SHARES, error);
    for (size_t i = family_list_parameters(own); !status && i-- > 0;)
        status = refuse_foreign(chosen, root, own[i], SUPPORT_REALS, error);
    if (status)
        return status;
    if (chosen->support == SUPPORT_SHARES && !spec->trials.text)
        return fail_at(
            error, doc_get(root, "likelihood")->where,
            "likelihood: %s needs data.trials, to name the column that the target is counted out of",
            chosen->name);
    if (spec->weights.text && (chosen->support == SUPPORT_COUNTS || chosen->support == SUPPORT_SHARES))
        return fail_at(error, spec->weights.where, "data.weights cannot be used with likelihood: %s",
                       chosen->name);
    if (spec->weights.text && spec->noise_variance.text)
        return fail_at(error, spec->weights.where, "give data.weights or the known noise, not both");
    const doc_node *slope = doc_get_path(root, "mean.slope");
    if (slope && spec->mean_linear.count == 0)
        return fail_at(error, slope->where, "mean.slope needs mean.linear, to name its columns");
    return GPFIT_OK;
}

/* One column, or with several targets one for each. */
static gpfit_status read_companions(data_name *first, data_spec *spec, arena *memory, const doc_node *root,
                                    const char *key, gpfit_error *error) {
    const doc_node *node = doc_get_path(root, key);
    if (!node || node->kind != DOC_LIST || !spec->outputs.count)
        return read_name(first, node, key, error);
    if (node->count != spec->outputs.count)
        return fail_at(error, node->where, "%s needs one column, or one for each of %zu targets; got %zu",
                       key, spec->outputs.count, node->count);
    gpfit_status status = read_names(&spec->companions, memory, node, key, error);
    if (!status)
        *first = spec->companions.items[0];
    return status;
}

static gpfit_status read_family(data_spec *spec, const doc_node *root, gpfit_error *error) {
    const char *names[MOST_FAMILIES + 1] = {0};
    int index = 0;
    for (size_t i = 0; family_at(i); i++) {
        names[i] = family_at(i)->name;
        if (spec->trials.text && family_at(i) == family_for(SUPPORT_SHARES, 0))
            index = (int)i;
    }
    gpfit_status status = doc_choice(&index, doc_get(root, "likelihood"), "likelihood", names, error);
    spec->likelihood = family_at((size_t)index);
    return status;
}

gpfit_status observation_section_read(data_spec *spec, arena *memory, const doc_node *root,
                                      gpfit_error *error) {
    const doc_node *noise = doc_get(root, "noise"), *mean = doc_get(root, "mean"),
                   *deviations = doc_get_path(root, "data.noise_sd");
    if (deviations && doc_get_path(root, "data.noise_variance"))
        return fail_at(error, deviations->where, "give data.noise_sd or data.noise_variance, not both");
    spec->noise_is_sd = deviations != NULL;
    gpfit_status status;
    if ((status = read_companions(&spec->noise_variance, spec, memory, root,
                                  deviations ? "data.noise_sd" : "data.noise_variance", error)) ||
        (status = read_companions(&spec->trials, spec, memory, root, "data.trials", error)) ||
        (status = read_name(&spec->weights, doc_get_path(root, "data.weights"), "data.weights", error)) ||
        (status = read_family(spec, root, error)) ||
        (status = read_name(&spec->exposure, doc_get_path(root, "data.exposure"), "data.exposure", error)) ||
        (status = read_name(&spec->noise_by, doc_get(noise, "by"), "noise.by", error)) ||
        (status = read_name(&spec->mean_by, doc_get(mean, "by"), "mean.by", error)) ||
        (status = read_names(&spec->noise_varies_with, memory, doc_get(noise, "varies_with"),
                             "noise.varies_with", error)) ||
        (status = read_names(&spec->mean_linear, memory, doc_get(mean, "linear"), "mean.linear", error)))
        return status;

    return check_combination(spec, root, error);
}
