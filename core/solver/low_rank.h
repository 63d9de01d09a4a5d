/* k(X, X) as F F', from a pivoted Cholesky factor. For the files of this folder alone. kernels/rank.h has the
 * algebra. What F leaves out is positive semidefinite, and its diagonal is known. So the factor checks
 * itself. */
#ifndef GPFIT_CORE_LOW_RANK_H
#define GPFIT_CORE_LOW_RANK_H

#include "core/solver/engine.h"
#include "kernels/cpu/panels.h"
#include "kernels/rank.h"

/* An evaluation takes five products of rows * rank^2, so at a quarter of the rows it is a third of a dense
 * one. */
enum { RANK_PRODUCTS = 5, ROWS_FOR_A_COLUMN = 4, LEAST_RANK_TRIED = 240 };

typedef struct {
    const solver_engine *owner;
    const program *compiled;
    backend_dataset data;
    backend *side; /* these two are chosen and made by a solve */
    rank_factor *arithmetic;
    double mean_diagonal, log_likelihood;
    double deviation,
        loss; /* of the likelihood, in nats: by chance; with the misfit, going by that diagonal */
} low_rank_factor;

void low_rank_release(low_rank_factor *self);

/* The most columns that the plan allows so many rows. */
size_t low_rank_most(const solver_plan *plan, size_t rows);

/* Adds columns until next to nothing is left or there is no more room, and solves. If it `must_hold`, it
 * gives up with FAILURE_REQUEST as soon as it sees that too much would be lost. */
bool low_rank_solve(low_rank_factor *self, const backend_model *model, bool must_hold, failure *cause);

/* After a failure: whether it was a card's, under `auto`, and the factor has been solved anew on the CPU. */
bool low_rank_recover(low_rank_factor *self, const backend_model *model, failure *cause);

#define RANK_CALL(factor, operation, ...)                                                                    \
    (factor)->side->operations->rank->operation((factor)->arithmetic, __VA_ARGS__)

/* An operation of a solved factor. */
#define ON_FACTOR(factor, model, operation, ...)                                                             \
    (RANK_CALL(factor, operation, __VA_ARGS__, cause) ||                                                     \
     (low_rank_recover(factor, model, cause) && RANK_CALL(factor, operation, __VA_ARGS__, cause)))

/* Whether a solve failed for the model's values, and not for the machine. */
static inline bool failure_is_the_models(const failure *cause) {
    return cause->kind != FAILURE_MEMORY && cause->kind != FAILURE_DEVICE;
}

/* The loss, from all of what is left if that is small and a pass over all pairs of rows is cheap. */
bool low_rank_measure_loss(low_rank_factor *self, const backend_model *model, double *loss, failure *cause);

backend_posterior *low_rank_posterior_create(backend *engine, const program *compiled,
                                             const backend_dataset *data, const backend_model *model,
                                             failure *cause);
bool low_rank_posterior_extend(backend_posterior *posterior, const backend_dataset *data,
                               const backend_model *model, failure *cause);
bool low_rank_posterior_predict(backend_posterior *posterior, const posterior_query *query, failure *cause);
bool low_rank_posterior_weights(backend_posterior *posterior, double *alpha, double *inverse_diagonal,
                                failure *cause);
bool low_rank_posterior_inverse_block(backend_posterior *posterior, const size_t *rows, size_t count,
                                      double *block, failure *cause);
void low_rank_posterior_free(backend_posterior *posterior);
bool low_rank_estimate_loss(backend_posterior *posterior, double *loss, failure *cause);

#endif
