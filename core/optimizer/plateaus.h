/* Results that move in steps: rounded readings, an accuracy on few samples, a machine that snaps to its
 * nearest setting. A smooth model takes a step for a summit that it has found, and would stay there.
 *
 * A good trial lies on a plateau if it repeats the very result of the nearest earlier trial, though the two
 * differ in a real setting. Such trials widen the model's uncertainty, and suggestions keep a plateau's width
 * from all trials. With a fidelity their first results are compared, and set only that width. */
#ifndef GPFIT_OPTIMIZER_PLATEAUS_H
#define GPFIT_OPTIMIZER_PLATEAUS_H

#include "core/optimizer/training.h"

typedef struct {
    size_t count; /* of trials on one, since the best result came in */
    double width; /* their mean distance from the trial that they repeat, between positions; 0 without any */
} plateaus;

/* From roles[trial_count]. False without memory. */
bool plateaus_find(plateaus *found, const gpfit_optimizer *owner, const trial_role *roles);

#endif
