/* Terms of the score that rest on distances to other trials, and on no model.
 *
 * The best results often lie at the very edge of a region where trials fail. A smooth model blurs that
 * edge, and would have the search step over it again and again. So the more of the latest trials have
 * failed, the nearer a suggestion must be to a trial that worked than to any that did not.
 *
 * A model that is sure of itself would also spend most of a batch on near-copies of its favourite, which are
 * all wasted if it is wrong. So a suggestion keeps some room from those that are running, and
 * the width of any plateau from those that are done. */
#ifndef GPFIT_OPTIMIZER_DISTANCE_PENALTY_H
#define GPFIT_OPTIMIZER_DISTANCE_PENALTY_H

#include "core/optimizer/training.h"

typedef struct distance_penalty distance_penalty;

/* From the owner's trials, and roles[trial_count]. NULL without memory; release it with free. */
distance_penalty *distance_penalty_create(const gpfit_optimizer *owner, const trial_role *roles,
                                          double plateau_width);

/* 0 at a safe distance, and falling steeply beyond it. Its gradient by own units is added to
 * gradient[setting_count], unless that is NULL. */
double distance_penalty_score(distance_penalty *self, const double *point, double *gradient);

/* Whether it can be other than 0. */
bool distance_penalty_applies(const distance_penalty *self);

#endif
