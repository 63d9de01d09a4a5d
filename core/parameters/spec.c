#include "core/parameters/spec.h"

#include <math.h>

#include "core/config/values.h"

static gpfit_status pick_item(const doc_node **node, const char *what, parameter_slot slot,
                              gpfit_error *error) {
    const doc_node *list = *node;
    if (!list || list->kind != DOC_LIST)
        return GPFIT_OK;
    if (list->count != slot.count && slot.count == 1)
        return fail_at(error, list->where, "%s takes one value here, got a list of %zu", what, list->count);
    if (list->count != slot.count)
        return fail_at(error, list->where, "%s needs one value for each of %zu %s, got %zu", what, slot.count,
                       slot.kind == PARAMETER_WEIGHT    ? "children"
                       : slot.kind == PARAMETER_OWN     ? "labels"
                       : slot.kind == PARAMETER_LOADING ? "places (labels times rank)"
                                                        : "inputs",
                       list->count);
    *node = doc_at(list, slot.index);
    return GPFIT_OK;
}

static bool read_time(double *years, parameter_spec *spec, const doc_node *node, parameter_kind kind) {
    bool is_time =
        parameter_is_in_column_units(kind) && !doc_is_number(node, NULL) &&
        (kind == PARAMETER_AT ? doc_is_date(node, years) : doc_is_duration(node, years) && *years > 0);
    spec->time_node = is_time ? node : spec->time_node;
    return is_time;
}

static gpfit_status read_value(parameter_spec *spec, const doc_node *node, parameter_slot slot,
                               gpfit_error *error) {
    const char *what = parameter_slot_key(slot);
    gpfit_status status = pick_item(&node, what, slot, error);
    if (status || !doc_is_given(node) || doc_is(node, "auto"))
        return status;
    spec->value_node = node;
    if (read_time(&spec->value, spec, node, slot.kind))
        return GPFIT_OK;
    if (parameter_is_in_column_units(slot.kind) && !doc_is_number(node, NULL))
        return doc_fail_type(node, what,
                             slot.kind == PARAMETER_AT ? "a number, or a date such as 2024-03-01"
                                                       : "a number, or a time such as 90min, 24h, 7d or 1y",
                             error);
    if (!parameter_is_signed(slot.kind) && !parameter_may_be_zero(slot.kind))
        return doc_positive(&spec->value, node, what, error);
    status = doc_number(&spec->value, node, what, error);
    if (!status && parameter_may_be_zero(slot.kind) && spec->value < 0)
        return doc_fail_type(node, what, "positive", error);
    return status;
}

static gpfit_status read_deviation(parameter_spec *spec, const doc_node *layer, gpfit_error *error) {
    const doc_node *node = doc_get(layer, "sd");
    if (!node)
        return GPFIT_OK;
    if (doc_get(layer, "value"))
        return fail_at(error, node->where, "noise takes either a value, which is a variance, or an sd");
    double deviation = 0;
    gpfit_status status = doc_number(&deviation, node, "noise.sd", error);
    if (!status && deviation < 0)
        return doc_fail_type(node, "noise.sd", "positive", error);
    spec->value_node = node;
    spec->value = deviation * deviation;
    spec->value_is_deviation = true;
    return status;
}

static gpfit_status read_bounds(parameter_spec *spec, const doc_node *node, parameter_slot slot,
                                gpfit_error *error) {
    parameter_kind kind = slot.kind;
    if (!node)
        return GPFIT_OK;
    if (kind == PARAMETER_WEIGHT)
        return fail_at(error, node->where, "weights take no bounds; a dirichlet prior keeps them from 0");
    double ends[2] = {NAN, NAN};
    bool ok = doc_length(node) == 2;
    for (size_t i = 0; ok && i < 2; i++)
        ok = !doc_is_given(doc_at(node, i)) || doc_is_number(doc_at(node, i), &ends[i]) ||
             read_time(&ends[i], spec, doc_at(node, i), kind);
    if (!ok)
        return fail_at(error, node->where, "bounds must be two numbers, [low, high]; .inf is no bound");
    if (ends[0] > ends[1] || ends[0] == INFINITY || ends[1] == -INFINITY)
        return fail_at(error, node->where, "bounds must be [low, high] with low below high, got [%g, %g]",
                       ends[0], ends[1]);
    if (!parameter_is_signed(kind) && (ends[0] < 0 || ends[1] <= 0))
        return fail_at(error, node->where, "%s is positive, so its bounds cannot be [%g, %g]",
                       parameter_slot_key(slot), ends[0], ends[1]);
    spec->bounds_node = node;
    spec->low = ends[0];
    spec->high = ends[1];
    return GPFIT_OK;
}

static gpfit_status read_dirichlet(prior *belief, const doc_node *node, parameter_slot slot,
                                   gpfit_error *error) {
    if (slot.kind != PARAMETER_WEIGHT)
        return fail_at(error, node->where, "a dirichlet prior is for weights, not for %s",
                       parameter_slot_key(slot));
    const doc_node *own = node;
    gpfit_status status = pick_item(&own, "dirichlet", slot, error);
    double concentration = 0, sum = 0;
    for (size_t i = 0; !status && i < node->count; i++) {
        status = doc_positive(&concentration, node->items[i].value, "a concentration", error);
        sum += concentration;
    }
    if (!status && !doc_is_given(own))
        return doc_fail_type(own, "a concentration", "a number", error);
    if (!status)
        status = doc_positive(&concentration, own, "a concentration", error);
    *belief =
        prior_make(PRIOR_DIRICHLET, concentration, node->count ? sum : concentration * (double)slot.count);
    return status;
}

static gpfit_status read_arguments(prior *belief, prior_family density, const doc_node *node,
                                   gpfit_error *error) {
    static const struct {
        const char *form, *first, *second;
    } usage[] = {[PRIOR_GAMMA] = {"[shape, rate]", "a gamma prior's shape", "a gamma prior's rate"},
                 [PRIOR_LOGNORMAL] = {"[mu, sigma]", "a lognormal prior's mu", "a lognormal prior's sigma"},
                 [PRIOR_NORMAL] = {"[mean, sd]", "a normal prior's mean", "a normal prior's sd"},
                 [PRIOR_HALF_CAUCHY] = {"one scale", "a half_cauchy prior's scale", NULL}};
    size_t count = usage[density].second ? 2 : 1;
    if (doc_length(node) != count || !doc_is_given(doc_at(node, 0)) || !doc_is_given(doc_at(node, count - 1)))
        return fail_at(error, node->where, "%s takes %s", prior_family_name(density), usage[density].form);
    double a = 0, b = 0;
    bool is_location = density == PRIOR_LOGNORMAL || density == PRIOR_NORMAL;
    gpfit_status status =
        (is_location ? doc_number : doc_positive)(&a, doc_at(node, 0), usage[density].first, error);
    if (!status && count == 2)
        status = doc_positive(&b, doc_at(node, 1), usage[density].second, error);
    *belief = prior_make(density, a, b);
    return status;
}

static gpfit_status read_prior(parameter_spec *spec, const doc_node *node, parameter_slot slot,
                               gpfit_error *error) {
    if (!node)
        return GPFIT_OK;
    spec->prior_node = node;
    spec->belief = prior_make(PRIOR_NONE, 0, 0);
    if (!doc_is_given(node) || doc_is(node, "none"))
        return GPFIT_OK;
    if (node->kind != DOC_MAPPING || node->count != 1)
        return fail_at(error, node->where, "a prior is one family, such as {gamma: [3, 6]}, or none");
    const char *families[PRIOR_DIRICHLET + 1] = {0};
    for (int density = PRIOR_GAMMA; density <= PRIOR_DIRICHLET; density++)
        families[density - PRIOR_GAMMA] = prior_family_name((prior_family)density);
    const doc_item *item = &node->items[0];
    int index = 0;
    if (doc_choice(&index, item->key, "a prior", families, NULL))
        return doc_fail_unknown(item->key, "family", "a prior", families, error);
    prior_family density = (prior_family)(PRIOR_GAMMA + index);
    return density == PRIOR_DIRICHLET ? read_dirichlet(&spec->belief, item->value, slot, error)
                                      : read_arguments(&spec->belief, density, item->value, error);
}

/* Reads a number, list, `auto` or mapping, which may be NULL, for whatever the spec still lacks. A default
 * that is overridden is not looked at, so its lists need not suit this parameter. */
static gpfit_status fill_from(parameter_spec *spec, const doc_node *layer, parameter_slot slot,
                              gpfit_error *error) {
    static const char *const keys[] = {"sd", "value", "fixed", "bounds", "prior", "units", NULL};
    const char *what = parameter_slot_key(slot);
    if (!layer || layer->kind != DOC_MAPPING)
        return spec->value_node ? GPFIT_OK : read_value(spec, layer, slot, error);
    gpfit_status status = doc_check_keys(layer, what, keys + (slot.kind != PARAMETER_NOISE), error);
    if (!status && !spec->value_node) {
        status = read_value(spec, doc_get(layer, "value"), slot, error);
        status = status ? status : read_deviation(spec, layer, error);
    }
    if (!status && !spec->fixed_node) {
        spec->fixed_node = doc_get(layer, "fixed");
        status = doc_flag(&spec->fixed, spec->fixed_node, "fixed", error);
    }
    if (!status && !spec->bounds_node)
        status = read_bounds(spec, doc_get(layer, "bounds"), slot, error);
    return status || spec->prior_node ? status : read_prior(spec, doc_find(layer, "prior"), slot, error);
}

/* A list gives each parameter a layer of its own; but weights are fixed together, so they share theirs. */
static gpfit_status pick_layer(const doc_node **layer, parameter_slot slot, gpfit_error *error) {
    return slot.kind == PARAMETER_WEIGHT ? GPFIT_OK : pick_item(layer, parameter_slot_key(slot), slot, error);
}

gpfit_status parameter_spec_read(parameter_spec *spec, const doc_node *own, const doc_node *defaults,
                                 parameter_slot slot, gpfit_error *error) {
    static const char *const units[] = {"normalized", "own", NULL};
    *spec = (parameter_spec){0};
    gpfit_status status = pick_layer(&own, slot, error);
    if (!status)
        status = fill_from(spec, own, slot, error);
    bool has_bounds = spec->bounds_node, has_prior = spec->prior_node;
    if (!status && (!spec->value_node || doc_length(defaults) == slot.count))
        status = pick_layer(&defaults, slot, error);
    if (!status)
        status = fill_from(spec, defaults, slot, error);

    int default_is_own = 0;
    if (!status)
        status = doc_choice(&default_is_own, doc_get(defaults, "units"), "units", units, error);
    int is_own = default_is_own;
    if (!status)
        status = doc_choice(&is_own, doc_get(own, "units"), "units", units, error);
    spec->value_is_own = spec->value_node && (is_own || spec->value_is_deviation);
    spec->bounds_are_own = spec->bounds_node && (has_bounds ? is_own : default_is_own);
    spec->prior_is_own = spec->prior_node && (has_prior ? is_own : default_is_own);
    return status;
}

/* The length of the first list in a layer that is dealt among parameters. */
static size_t list_length(const doc_node *layer) {
    const doc_node *lists[] = {layer, doc_get(layer, "value"), doc_get_path(layer, "prior.dirichlet")};
    for (size_t i = 0; i < sizeof lists / sizeof(const doc_node *); i++)
        if (doc_length(lists[i]) > 1)
            return lists[i]->count;
    return 1;
}

gpfit_status parameter_defaults_check(const doc_node *defaults, gpfit_error *error) {
    const char *kinds[PARAMETER_KINDS + MOST_FAMILIES] = {0};
    size_t count = 0;
    for (; count < PARAMETER_FAMILY; count++)
        kinds[count] = parameter_kind_name((parameter_kind)count);
    count += family_list_parameters(kinds + count);
    gpfit_status status = doc_check_keys(defaults, "defaults", kinds, error);
    for (size_t i = 0; !status && i < count; i++) {
        const doc_node *layer = doc_get(defaults, kinds[i]);
        parameter_slot slot = {i < PARAMETER_FAMILY ? (parameter_kind)i : PARAMETER_FAMILY, 0,
                               list_length(layer), kinds[i]};
        status = parameter_spec_read(&(parameter_spec){0}, layer, NULL, slot, error);
    }
    return status;
}
