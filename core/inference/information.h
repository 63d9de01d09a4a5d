/* An evaluation's average information, from the back end's V' K^-1 V. For the files of this folder alone. */
#ifndef GPFIT_CORE_GP_INFORMATION_H
#define GPFIT_CORE_GP_INFORMATION_H

#include "core/inference/gp.h"
#include "kernels/backend.h"

/* The length of `slopes` below. */
static inline size_t information_slope_count(const parameter_set *set, size_t rows) {
    return 2 * rows * (set->count - set->noise);
}

void information_ask(backend_evaluation *question, double *slopes, double *information, const gp_values *at,
                     const dataset *data);
void information_finish(double *information, const parameter_set *set);

#endif
