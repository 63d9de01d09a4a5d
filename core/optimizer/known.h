/* Constraints that are made of settings alone: whether they hold, and the nearest place where they do.
 * Everything here is in numbers[setting_count], as setting_number gives them. */
#ifndef GPFIT_OPTIMIZER_KNOWN_H
#define GPFIT_OPTIMIZER_KNOWN_H

#include "core/optimizer/formula.h"
#include "core/optimizer/polytope.h"

typedef struct {
    const formula *value;
    const space_constraint *limits;
} known_constraint;

typedef struct {
    const search_space *space;
    known_constraint *items;
    size_t count;
    double *gradient, *moved; /* [setting_count] */
    size_t *moving;           /* [setting_count] */
    polytope linearized;
} known_constraints;

/* Once the items are listed. False without memory. */
bool known_allocate(known_constraints *self, arena *memory);

/* Closely enough for a suggestion; or, if the numbers were logged, equalities to within the digits that they
 * have. A constraint whose feature is empty does not apply. */
bool known_hold(const known_constraints *self, const double *numbers, bool is_logged);
bool known_item_holds(const known_constraints *self, const known_constraint *item, const double *numbers,
                      bool is_logged);

/* Moves the numbers, within their ranges and regardless of steps, until the constraints hold. Distance counts
 * in units of scales[setting_count], and a scale of 0 holds a setting. It counts from
 * `beyond`, in the same units past the numbers, unless that is NULL. On failure nothing changes. */
bool known_project(known_constraints *self, double *numbers, const double *scales, const double *beyond);

#endif
