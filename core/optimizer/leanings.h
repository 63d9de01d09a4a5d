/* What was believed before the first trial: the defaults, and the earlier studies.
 *
 * Both add to a point's score, as the logarithm of a prior on where the optimum lies (Hvarfner et al., 2022).
 * Their weights fall as results come in, so a wrong belief costs only some early trials. The studies speak
 * through one model of all their rows' ranks, which counts the less, the worse it foretells this study's. */
#ifndef GPFIT_OPTIMIZER_LEANINGS_H
#define GPFIT_OPTIMIZER_LEANINGS_H

#include "core/optimizer/surrogate.h"

typedef struct {
    double to_default, to_earlier; /* weights */
} leanings;

/* Whether the config has defaults, and no trial near them has been beaten by most others. */
bool leanings_trust_defaults(gpfit_optimizer *owner);

/* Fits the owner's earlier_model if need be. */
gpfit_status leanings_weigh(leanings *weights, gpfit_optimizer *owner, gpfit_error *error);

/* Adds to scores[count], and unless it is NULL to gradient[count][setting_count]. `scratch` has room for as
 * much. */
gpfit_status leanings_add(const leanings *weights, const gpfit_optimizer *owner, const double *points,
                          size_t count, double *scores, double *gradient, const predicted_cost *scratch,
                          gpfit_error *error);

#endif
