/* Whether residuals that lie close in the inputs are alike, as noise would not be. */
#ifndef GPFIT_CORE_VARIOGRAM_H
#define GPFIT_CORE_VARIOGRAM_H

#include "core/data/dataset.h"

typedef struct {
    double z;      /* about standard normal for noise, and below that for a fit's own residuals */
    double length; /* the distance within which the likeness is strongest, in the dataset's units */
} residual_likeness;

/* Uses scratch[3 * rows]. */
residual_likeness variogram_scan(const dataset *data, const double *residuals, size_t input, double *scratch);

/* The same for each row and its nearest one, with the inputs times their weights. The length is their mean
 * distance. Uses scratch[2 * rows], and time in proportion to the square of the rows. */
residual_likeness variogram_neighbours(const dataset *data, const double *residuals, const double *weights,
                                       double *scratch);

#endif
