/* Block Vecchia inference, as a back end that stands on another. For the files of this folder alone.
 *
 * The rows are cut into compact blocks, in a random order, and each block is conditioned on its nearest
 * earlier rows in place of all of them. So the likelihood is a sum over many small exact ones. A prediction
 * is exact inference from its nearest rows, and from inducing points that sum up all the others. */
#ifndef GPFIT_CORE_VECCHIA_H
#define GPFIT_CORE_VECCHIA_H

#include "core/solver/engine.h"
#include "core/solver/row_sets.h"
#include "kernels/groups.h"

typedef struct {
    const solver_engine *owner;
    solver_plan sizes;
    const program *compiled;
    backend_dataset data;
    backend_model model;
    row_tree tree;            /* these two are made when they are needed */
    inducing_points inducing; /* `inputs` holds its other arrays too */
    bool is_fitted;           /* or else the inducing points are as if known to be 0 */
    bool is_judged;           /* predictions are at training rows, and skip the nearest */
    bool is_hopeful;          /* and they take the inducing points as known, if those are not fitted yet */
    double spacing;           /* of the lattice; 0 if there is none, and NaN until that is known */

    /* The latest neighbourhood, which the next point often shares. */
    backend_posterior *local;
    uint32_t *local_rows;
    size_t local_count, local_inducing;
    double *local_numbers;

    backend *card; /* that holds the table, once some work has gone there */
    group_table *table;
} vecchia_posterior;

bool vecchia_posterior_prepare(vecchia_posterior *self, failure *cause); /* builds the tree */
bool vecchia_predict(backend_posterior *posterior, const posterior_query *query, failure *cause);
bool vecchia_inverse_block(backend_posterior *posterior, const size_t *rows, size_t count, double *block,
                           failure *cause);
void vecchia_forget_neighbourhood(vecchia_posterior *self);

/* Up to sizes.inducing; and then their mean and covariance, in a pass over all the rows. */
bool inducing_points_choose(vecchia_posterior *self, failure *cause);
bool inducing_points_fit(vecchia_posterior *self, failure *cause);

/* The card that should do so many groups of so many rows, each with so many points, now holding the table; or
 * else NULL in *card. */
bool vecchia_find_card(vecchia_posterior *self, const group_operations **card, size_t groups, size_t rows,
                       size_t points, failure *cause);
void vecchia_leave_card(vecchia_posterior *self);

/* From so many rows that a search has found. */
bool vecchia_predict_from(vecchia_posterior *self, const keyed_index *found, size_t rows, size_t inducing,
                          posterior_query query, failure *cause);
/* From one neighbourhood, of the rows nearest to all the points. */
bool vecchia_predict_together(vecchia_posterior *self, const posterior_query *query, size_t inducing,
                              failure *cause);

/* Runs of a query's points, each predicted from its own neighbourhood. */
typedef struct {
    const posterior_query *query;
    size_t inducing, count;
    const point_run *runs; /* [count], or NULL for each point alone */
    /* Searches the view's tree for a run, on any thread, and gives the rows found; or none, if the run is to
     * be passed over. False without memory. */
    bool (*find)(const void *context, size_t run, vecchia_posterior *view, const keyed_index **found,
                 size_t *rows);
    const void *context;
} point_errands;

bool vecchia_run_errands(vecchia_posterior *self, const point_errands *errands, failure *cause);

/* Each point from its own nearest rows, of all the query's or of those in `points`, which are runs of one. */
bool vecchia_predict_alone(vecchia_posterior *self, const posterior_query *query, const point_run *points,
                           size_t count, size_t inducing, failure *cause);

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
