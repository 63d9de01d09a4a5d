/* Fitting and scoring one kernel. Any number may be fitted at once, each on a back end of its own. */
#ifndef GPFIT_CORE_CANDIDATE_H
#define GPFIT_CORE_CANDIDATE_H

#include "core/model/model.h"
#include "core/search/moves.h"
#include "gpfit/kernel_search.h"

/* What all candidates share. */
typedef struct {
    const gpfit_config *config;
    const gpfit_table *table; /* only the rows that every candidate can use, so that scores compare */
    const definition *whole;  /* the default model, of all the rows */
    size_t max_rows;          /* in that table */
    grammar rules;
    const doc_node *outputs; /* the factor that relates several targets, or NULL */
    gpfit_kernel_score score;
} search_ground;

typedef struct {
    expression kernel;  /* its values are the warm start, and then the fit's */
    double noise, mean; /* likewise, or NaN */
    /* The values after the mean's, and then each term's loadings and own variances: those to start from, or
     * NULL, and room for candidate_memory_size of the fit's. */
    const double *remembered;
    double *memory;
    double score; /* the BIC, or the mean leave-one-out negative log density */
    double cost;  /* what the search minimizes, on the BIC's scale; infinite until it is fitted */
    size_t evaluations;
} candidate;

size_t candidate_memory_size(const candidate *self, const search_ground *ground);

/* A rough fit is a few steps from the warm start. A thorough one converges, and also tries
 * the data's own starting values and the config's further starts. */
typedef enum { FIT_ROUGHLY, FIT_THOROUGHLY } candidate_effort;

gpfit_status candidate_fit(candidate *self, const search_ground *ground, candidate_effort effort,
                           gp_engine *engine, const gpfit_options *options, gpfit_error *error);

/* An unfitted model at the candidate's values. `options` may be NULL. */
gpfit_status candidate_model(gpfit_model **model, const candidate *self, const search_ground *ground,
                             const gpfit_options *options, gpfit_error *error);

/* Which of that model's parameters is an atom's value of the given kind; NO_PARAMETER if none is. */
int candidate_parameter(const gpfit_model *model, size_t atom_index, parameter_kind kind);

/* The coregion of a term, in a model of several targets. */
const kernel_node *candidate_outputs_leaf(const gpfit_model *model, size_t term);

size_t model_free_parameters(const gpfit_model *model);
double model_bic(const gpfit_model *model);

#endif
