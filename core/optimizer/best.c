/* The answer so far: the best trial seen, and the Pareto front. */
#include <math.h>

#include "core/optimizer/state.h"

/* A fixed choice or step picks one campaign of a log. A fixed real number, such as today's humidity, excludes
 * no trial. */
bool trial_competes(const optimizer_spec *spec, const trial_record *trial) {
    return trial_is_feasible(spec, trial) && region_keeps_fixed(&spec->allowed, trial->point, true);
}

size_t gpfit_optimizer_best_seen(const gpfit_optimizer *optimizer) {
    const optimizer_spec *spec = &optimizer->spec;
    double best = INFINITY;
    size_t id = 0;
    for (size_t i = 0; spec->space.goal_count == 1 && i < optimizer->trial_count; i++) {
        const trial_record *trial = &optimizer->trials[i];
        double loss = spec_goal_loss(spec->goals, trial->values[0]);
        if (loss < best && trial_competes(spec, trial)) {
            best = loss;
            id = i + 1;
        }
    }
    return id;
}

size_t gpfit_optimizer_pareto(const gpfit_optimizer *optimizer, size_t *ids) {
    const optimizer_spec *spec = &optimizer->spec;
    const trial_record *trials = optimizer->trials;
    size_t count = 0;
    for (size_t t = 0; t < optimizer->trial_count; t++) {
        bool joins = trial_competes(spec, &trials[t]);
        for (size_t k = 0; joins && k < count; k++)
            joins = !trial_beats(spec, &trials[ids[k] - 1], &trials[t]);
        if (!joins)
            continue;
        size_t kept = 0;
        for (size_t k = 0; k < count; k++)
            if (!trial_beats(spec, &trials[t], &trials[ids[k] - 1]))
                ids[kept++] = ids[k];
        ids[kept] = t + 1;
        count = kept + 1;
    }
    return count;
}
