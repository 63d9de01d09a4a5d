/* The bounds of constraints and the values to match, as costs of the fitted models. */
#include <math.h>

#include "core/optimizer/surrogate_set.h"

void surrogates_limits(const surrogate_set *set, size_t model, double *low, double *high) {
    *low = -INFINITY;
    *high = 0;
    if (model == MODEL_FAILURE) /* its cost is the latent function */
        return;
    const surrogate *fitted = set->models[model];
    space_constraint bounds = set->owner->spec.space.constraints[model - MODEL_FIRST_CONSTRAINT];
    double a = surrogate_cost(fitted, bounds.min), b = surrogate_cost(fitted, bounds.max);
    *low = fmin(a, b);
    *high = fmax(a, b);
}

double surrogates_match(const surrogate_set *set, size_t goal) {
    const optimizer_spec *spec = &set->owner->spec;
    const optimizer_goal *own = &spec->goals[goal];
    return own->kind == GOAL_MATCH
               ? surrogate_cost(set->models[model_of_goal(spec, goal)], training_goal_value(own, own->match))
               : NAN;
}
