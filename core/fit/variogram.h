/* Whether residuals that lie close in one input are alike, as noise would not be. */
#ifndef GPFIT_CORE_VARIOGRAM_H
#define GPFIT_CORE_VARIOGRAM_H

#include "core/data/dataset.h"

typedef struct {
    double z;      /* about standard normal for noise, and below that for a fit's own residuals */
    double length; /* the distance within which the likeness is strongest, in the dataset's units */
} residual_likeness;

/* Uses scratch[3 * rows]. */
residual_likeness variogram_scan(const dataset *data, const double *residuals, size_t input, double *scratch);

#endif
