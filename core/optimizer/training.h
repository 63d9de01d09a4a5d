/* Which trials train which model. */
#ifndef GPFIT_OPTIMIZER_TRAINING_H
#define GPFIT_OPTIMIZER_TRAINING_H

#include "core/optimizer/surrogate.h"

typedef enum {
    TRIAL_UNUSED,
    TRIAL_RUNNING,
    TRIAL_MEASURED,
    TRIAL_PARTIAL, /* it has only some of its goals */
    TRIAL_FAILED,  /* what it did measure counts */
    TRIAL_DIVERGED /* a failure whose measurements are absurd */
} trial_role;

static inline bool role_is_broken(trial_role role) {
    return role == TRIAL_FAILED || role == TRIAL_DIVERGED;
}

/* Fills in roles[trial_count]. False without memory. */
bool training_assign_roles(trial_role *roles, const gpfit_optimizer *owner);

/* *fitted is NULL if the model is not needed, or has nothing to learn from. A warm start other than the
 * owner's is only continued, which is quick. */
gpfit_status training_fit(surrogate **fitted, gpfit_optimizer *owner, const trial_role *roles, size_t model,
                          const warm_start *warm, gpfit_error *error);

/* The value of a goal on the scale that is modelled, before any warp. */
double training_goal_value(const optimizer_goal *goal, double value);

/* The limit on a goal's bad side that a constraint sets, or NaN. */
double training_goal_limit(const optimizer_spec *spec, const optimizer_goal *goal);

#endif
