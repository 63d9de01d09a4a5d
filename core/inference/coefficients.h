/* The insides of gp_coefficients, for the files of this folder alone. */
#ifndef GPFIT_CORE_GP_COEFFICIENTS_H
#define GPFIT_CORE_GP_COEFFICIENTS_H

#include "core/inference/posterior.h"

enum { MOST_SHADOWED_DIRECTIONS = 16 };

struct gp_coefficients {
    gp_posterior *posterior;
    size_t count;
    double *directions; /* [count][parameter_count] */

    /* Where the solver cannot solve, a direction costs a posterior, and many are merged into fewer. */
    double *merged; /* [MOST_SHADOWED_DIRECTIONS][parameter_count], or NULL */
    gp_posterior *shadows[MOST_SHADOWED_DIRECTIONS]; /* made for the first prediction */

    size_t weight_count; /* under `count` if they are of the merged directions */
    double *weights;     /* [weight_count][rows]: K^-1 H b; NULL until they are needed */
};

gpfit_status coefficients_find_weights(gp_coefficients *self, gpfit_error *error);

#endif
