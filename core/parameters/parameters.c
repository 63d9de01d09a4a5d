#include "core/parameters/parameters.h"

#include <math.h>
#include <string.h>

double parameters_log_prior(const parameter_set *set, const double *values, double *gradient) {
    double total = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (set->items[i].fixed || set->items[i].belief.family == PRIOR_NONE)
            continue;
        double slope;
        total += prior_log_density(&set->items[i].belief, values[i], &slope);
        if (gradient)
            gradient[i] += slope;
    }
    return total;
}

void parameters_starting_values(const parameter_set *set, double *values) {
    for (size_t i = 0; i < set->count; i++)
        values[i] = set->items[i].start;
}

int parameters_find(const parameter_set *set, const char *name) {
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->items[i].name, name) == 0)
            return (int)i;
    return -1;
}

size_t parameters_index_of_shown(const parameter_set *set, size_t index) {
    index += index >= set->noise && set->items[set->noise].is_absent;
    return index + (index >= set->mean && set->items[set->mean].is_absent);
}

bool parameter_is_possible(const parameter *item, double value) {
    if (!isfinite(value))
        return false;
    return parameter_is_signed(item->kind) || value > 0 || (parameter_may_be_zero(item->kind) && value == 0);
}

const char *parameter_kind_name(parameter_kind kind) {
    static const char *const names[PARAMETER_KINDS] = {
        "scale",    "lengthscale", "period",  "alpha", "decay", "at",    "width",     "angle",
        "loadings", "own",         "weights", "noise", "mean",  "slope", "variation", "likelihood"};
    return names[kind];
}

int parameters_task_input(const parameter_set *set) {
    if (set->observation.output_input >= 0)
        return set->observation.output_input;
    if (set->observation.label_means.count)
        return set->items[set->observation.label_means.first].input;
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].kind == PARAMETER_LOADING)
            return set->items[i].input;
    return -1;
}
