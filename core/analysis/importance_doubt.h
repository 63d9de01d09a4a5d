#ifndef GPFIT_CORE_ANALYSIS_IMPORTANCE_DOUBT_H
#define GPFIT_CORE_ANALYSIS_IMPORTANCE_DOUBT_H

#include "core/model/model.h"
#include "gpfit/analysis.h"

typedef struct {
    gpfit_model *model;
    size_t function, output;
    const double *sorted; /* [raw inputs][rows]: each one's training values */
    uint64_t seed;
} importance_question;

/* Adds to the errors of ranked[count] how far the true function's indices may lie from the posterior mean's.
 */
gpfit_status importance_add_doubt(gpfit_input_importance *ranked, size_t count, importance_question asked,
                                  gpfit_error *error);

#endif
