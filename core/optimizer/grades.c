#include "core/optimizer/grades.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/sort.h"
#include "core/optimizer/domain.h"

static const double TIED = 1e-9;     /* of the spread of the results */
static const double OFF_GRID = 0.02; /* of a grade, which a log may have rounded */

static double grade_of(const double *sorted, size_t count, double tied) {
    double grade = INFINITY;
    bool ties = false, ties_midway = false, is_on_grid = true;
    for (size_t k = 1; k < count; k++) {
        bool is_tie = sorted[k] - sorted[k - 1] <= tied;
        grade = is_tie ? grade : fmin(grade, sorted[k] - sorted[k - 1]);
        ties |= is_tie;
        ties_midway |= is_tie && sorted[k] > sorted[0] + tied && sorted[k] < sorted[count - 1] - tied;
    }
    for (size_t k = 1; k < count; k++)
        is_on_grid &= fabs(remainder(sorted[k] - sorted[0], grade)) <= OFF_GRID * grade;
    return isfinite(grade) && (ties_midway || (ties && is_on_grid)) ? grade : 0;
}

bool grades_find(grades *found, const gpfit_optimizer *owner, size_t goal) {
    const optimizer_spec *spec = &owner->spec;
    const trial_record *best = NULL, *end = owner->trials + owner->trial_count;
    double *losses = zeros_create(1, owner->trial_count), least = INFINITY;
    size_t count = 0;
    *found = (grades){0};
    if (!losses)
        return false;
    for (const trial_record *trial = owner->trials; spec->space.goal_count > 1 && trial < end; trial++) {
        losses[count] = spec_goal_loss(&spec->goals[goal], trial->values[goal]);
        best = losses[count] < least ? trial : best;
        least = fmin(least, losses[count]);
        count += !isnan(losses[count]);
    }
    sort_numbers(losses, count);
    double tied = best ? TIED * (losses[count - 1] - least) : 0;
    for (const trial_record *trial = owner->trials; best && tied > 0 && trial < end; trial++)
        found->ties_at_best |= spec_goal_loss(&spec->goals[goal], trial->values[goal]) <= least + tied &&
                               !domain_same(&spec->space, trial->point, best->point, SAME_POINT_TOLERANCE);
    found->best = best ? best->values[goal] : NAN;
    found->grade = grade_of(losses, count, tied);
    free(losses);
    return true;
}
