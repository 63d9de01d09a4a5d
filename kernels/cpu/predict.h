/* The posterior at new points. With k the covariances of a point with the training rows:
 *
 *     mean = constant + k' alpha            v = inverse(L) k
 *     variance = k(x, x) - v' v             beta = U v = inverse(K) k
 *     d mean = alpha' dk                    d variance = d k(x, x) - 2 beta' dk
 *
 * Each point has a lane of its own, so its result does not depend on the others. */
#ifndef GPFIT_KERNELS_CPU_PREDICT_H
#define GPFIT_KERNELS_CPU_PREDICT_H

#include "kernels/cpu/linear_system.h"

typedef struct predictor predictor;

/* Scratch for predicting from a solved and inverted system; NULL without memory. */
predictor *predictor_create(const linear_system *system);
void predictor_free(predictor *scratch);

bool predictor_run(predictor *scratch, const posterior_query *query, failure *cause);

#endif
