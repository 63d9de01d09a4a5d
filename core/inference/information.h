/* An evaluation's average information, from the back end's V' K^-1 V. For the files of this folder alone. */
#ifndef GPFIT_CORE_GP_INFORMATION_H
#define GPFIT_CORE_GP_INFORMATION_H

#include "core/inference/sites.h"

/* The length of `slopes` below. */
static inline size_t information_slope_count(const parameter_set *set, size_t rows) {
    return 2 * rows * (set->count - set->noise);
}

void information_ask(backend_evaluation *question, double *slopes, const gp_evaluation *asked,
                     const dataset *data);
void information_take(gp_evaluation *asked, const backend_evaluation *answer);

/* That of a regression on the sites which an evaluation has left, as if they did not move. */
gpfit_status information_of_sites(const site_problem *problem, gp_evaluation *asked, double *slopes,
                                  gpfit_error *error);

#endif
