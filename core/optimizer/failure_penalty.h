/* Backing away from failures while they keep coming.
 *
 * The best results often lie at the very edge of a region where trials fail. A smooth model blurs that
 * edge, and would have the search step over it again and again. So the more of the latest trials have
 * failed, the nearer a suggestion must be to a trial that worked than to any that did not. */
#ifndef GPFIT_OPTIMIZER_FAILURE_PENALTY_H
#define GPFIT_OPTIMIZER_FAILURE_PENALTY_H

#include "core/config/space.h"

typedef struct failure_penalty failure_penalty;

/* From points[count][setting_count], oldest first, and failed[count], each 0 or 1. Both must occur.
 * NULL without memory; release it with free. */
failure_penalty *failure_penalty_create(const search_space *space, const double *points, const double *failed,
                                        size_t count);

/* A term of the point's score: 0 at a safe distance, and falling steeply beyond it. Its gradient by own
 * units is added to gradient[setting_count], unless that is NULL. */
double failure_penalty_score(failure_penalty *self, const double *point, double *gradient);

#endif
