/* Block Vecchia inference, as a back end that stands on another. For the files of this folder alone.
 *
 * The rows are cut into compact blocks, in a random order, and each block is conditioned on its nearest
 * earlier rows in place of all of them. So the likelihood is a sum over many small exact ones. A prediction
 * is exact inference from its nearest rows, and from inducing points that sum up all the others. */
#ifndef GPFIT_CORE_VECCHIA_H
#define GPFIT_CORE_VECCHIA_H

#include "core/solver/engine.h"
#include "core/solver/row_sets.h"

/* Values u of the function at a few rows, and what all the rows say of them. */
typedef struct {
    size_t count;
    bool is_fitted;
    double nugget;      /* their noise variance */
    double *inputs;     /* [count][input_count] */
    double *mean;       /* [count] */
    double *covariance; /* [count][count] */
} inducing_points;

/* Up to `most`, as if they were known to be 0. The caller frees `inputs`, which holds the others too,
 * whatever the result. */
bool inducing_points_choose(inducing_points *points, size_t most, backend *hardware, const program *compiled,
                            const backend_dataset *data, const backend_model *model, const row_tree *tree,
                            failure *cause);
/* Gives the chosen ones their mean and covariance, in a pass over all the rows. */
bool inducing_points_fit(inducing_points *points, backend *hardware, const program *compiled,
                         const backend_dataset *data, const backend_model *model, const row_tree *tree,
                         failure *cause);

typedef struct {
    const solver_engine *owner;
    solver_plan sizes;
    const program *compiled;
    backend_dataset data;
    backend_model model;
    row_tree tree; /* these two are made when they are needed */
    inducing_points inducing;
    bool is_judged;  /* predictions are at training rows, and skip the nearest */
    bool is_hopeful; /* and they take the inducing points as known, if those are not fitted yet */
    double spacing;  /* of the lattice; 0 if there is none, and NaN until that is known */

    /* The latest neighbourhood, which the next point often shares. */
    backend_posterior *local;
    uint32_t *local_rows;
    size_t local_count, local_inducing;
    double *local_numbers;
} vecchia_posterior;

bool vecchia_posterior_prepare(vecchia_posterior *self, failure *cause); /* builds the tree */
bool vecchia_predict(backend_posterior *posterior, const posterior_query *query, failure *cause);
bool vecchia_inverse_block(backend_posterior *posterior, const size_t *rows, size_t count, double *block,
                           failure *cause);
void vecchia_forget_neighbourhood(vecchia_posterior *self);

/* From the first `rows` of the tree's latest search; and some of a query's points from their nearest. */
bool vecchia_predict_from_found(vecchia_posterior *self, size_t rows, size_t inducing, posterior_query query,
                                failure *cause);
bool vecchia_predict_part(vecchia_posterior *self, const posterior_query *query, size_t first, size_t count,
                          size_t inducing, failure *cause);

/* Runs tasks on threads, each of which has its own view of the posterior. */
typedef bool (*vecchia_task)(void *context, size_t index, vecchia_posterior *view, failure *cause);
bool vecchia_side_by_side(vecchia_posterior *self, size_t count, vecchia_task task, void *context,
                          failure *cause);

bool lattice_find_spacing(vecchia_posterior *self); /* false without memory */
bool lattice_predict(vecchia_posterior *self, const posterior_query *query, size_t inducing, failure *cause);

/* The solver's operations. */
backend *vecchia_open(solver_engine *engine);
bool vecchia_cover(row_cover *cover, const solver_engine *engine, const program *compiled,
                   const double *values, cover_purpose purpose, failure *cause);
bool vecchia_estimate_loss(backend_posterior *posterior, double *loss, failure *cause);
bool vecchia_size_predictions(backend_posterior *posterior, solver_plan *sizes,
                              const inference_settings *wanted, failure *cause);
bool vecchia_predict_without(backend_posterior *posterior, const size_t *rows, size_t count,
                             const posterior_query *query, failure *cause);

#endif
