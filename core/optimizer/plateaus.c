#include "core/optimizer/plateaus.h"

#include <math.h>
#include <stdlib.h>

#include "core/optimizer/domain.h"

static const double WIDEST = 0.3;

static bool differ_in_real_setting(const search_space *space, const double *a, const double *b) {
    for (size_t i = 0; i < space->setting_count; i++)
        if (setting_levels(&space->settings[i]) == 0 && fabs(a[i] - b[i]) > SAME_POINT_TOLERANCE)
            return true;
    return false;
}

/* The distance from row k to the nearest earlier one, if they make a plateau; else 0. */
static double plateau_width(const search_space *space, const double *positions, const double *losses,
                            size_t k) {
    size_t width = space->setting_count, nearest = 0;
    while (nearest < k && losses[nearest] != losses[k])
        nearest++;
    if (nearest == k)
        return 0;
    double least = INFINITY;
    for (size_t j = 0; j < k; j++) {
        double apart = domain_squared_distance(space, positions + j * width, positions + k * width);
        nearest = apart < least ? j : nearest;
        least = fmin(least, apart);
    }
    return losses[nearest] == losses[k] &&
                   differ_in_real_setting(space, positions + nearest * width, positions + k * width)
               ? sqrt(least)
               : 0;
}

bool plateaus_find(plateaus *found, const gpfit_optimizer *owner, const trial_role *roles) {
    const optimizer_spec *spec = &owner->spec;
    *found = (plateaus){0};
    if (spec->space.goal_count > 1 || spec->candidates.table || spec_counts_results(spec))
        return true;
    double *losses = zeros_create(owner->trial_count, spec->space.setting_count + 1), mean = 0;
    if (!losses)
        return false;
    double *positions = losses + owner->trial_count;
    size_t count = 0;
    for (size_t t = 0; t < owner->trial_count; t++) {
        if (roles[t] != TRIAL_MEASURED)
            continue;
        domain_encode(&spec->space, positions + count * spec->space.setting_count, owner->trials[t].point);
        losses[count++] =
            spec_goal_loss(spec->goals, spec->space.fidelity.column ? owner->trials[t].curve[1]
                                                                    : owner->trials[t].values[0]);
        mean += (losses[count - 1] - mean) / (double)count;
    }
    for (size_t k = 0, best = 0, repeats = 0; k < count; k++) {
        double width = losses[k] < mean ? plateau_width(&spec->space, positions, losses, k) : 0;
        if (width > 0)
            found->width += (width - found->width) / (double)++repeats;
        best = losses[k] < losses[best] ? k : best;
        found->count = best == k ? 0 : found->count + (width > 0);
    }
    found->width = fmin(found->width, WIDEST);
    found->count = spec->space.fidelity.column ? 0 : found->count;
    free(losses);
    return true;
}
