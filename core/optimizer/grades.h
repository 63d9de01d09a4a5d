/* Results of one of several goals that come in grades, or that meet a bound. A smooth model knows of neither,
 * and would spend the trials on gains between two grades, or beyond a cost of 0 or a yield of 100%. */
#ifndef GPFIT_OPTIMIZER_GRADES_H
#define GPFIT_OPTIMIZER_GRADES_H

#include "core/optimizer/state.h"

typedef struct {
    double best; /* the best result, in the goal's units */
    double
        grade; /* the least gap between results, if some tie and they lie on a grid or tie midway; else 0 */
    bool ties_at_best; /* among different points, with other results beside them */
} grades;

/* False without memory. */
bool grades_find(grades *found, const gpfit_optimizer *owner, size_t goal);

#endif
