/* The insides of gp_coefficients, for the files of this folder alone. */
#ifndef GPFIT_CORE_GP_COEFFICIENTS_H
#define GPFIT_CORE_GP_COEFFICIENTS_H

#include "core/inference/posterior.h"

enum { MOST_SHADOWED_DIRECTIONS = 16 };

struct gp_coefficients {
    gp_posterior *posterior;
    size_t count;
    double *directions; /* [count][parameter_count] */
    double *weights;    /* [count][rows]: K^-1 H b, if the solver is exact and no directions were merged */
    gp_posterior
        *shadows[MOST_SHADOWED_DIRECTIONS]; /* one for each direction, where the solver cannot solve */
};

#endif
