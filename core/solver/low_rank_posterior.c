/* A point has the features f = U' k(pivots, point), the mean f' beta, and the prior's variance less
 * f' (I - M^-1) f. Those are weighted sums of the kernel over the pivots, which the hardware forms, from a
 * posterior that has learned nothing from them. Where too much would be lost, its whole matrix stands in. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/solver/low_rank.h"
#include "core/solver/stand_in.h"

enum { POINTS_AT_ONCE = 512 };

typedef struct {
    const solver_engine *owner;
    const program *compiled;
    backend_dataset data;
    backend_model model;
    low_rank_factor factor; /* without its arithmetic, there is only the matrix */
    backend_posterior *matrix;

    /* Made for the first prediction. */
    size_t rank;
    backend_posterior *pivots;
    double *sets; /* [1 + 2 rank][rank]: U beta, U', and (I - M^-1) U'; then what `pivots` was made from */
} rank_posterior;

static void release(rank_posterior *self) {
    backend_call(self->owner->exact, posterior_free, self->matrix);
    backend_call(self->owner->exact, posterior_free, self->pivots);
    low_rank_release(&self->factor);
    free(self->sets);
}

static bool factor_matrix(rank_posterior *self, failure *cause) {
    backend *exact = self->owner->exact;
    if (!self->matrix)
        self->matrix =
            backend_call(exact, posterior_create, exact, self->compiled, &self->data, &self->model, cause);
    return self->matrix != NULL;
}

bool low_rank_posterior_extend(backend_posterior *posterior, const backend_dataset *data,
                               const backend_model *model, failure *cause) {
    rank_posterior *self = (rank_posterior *)posterior;
    rank_posterior made = {self->owner, self->compiled, *data, *model,
                           .factor = {self->owner, self->compiled, .data = *data}};
    bool may_yield = stand_in_is_allowed(self->owner, data->rows),
         tries = low_rank_most(&self->owner->sizes, data->rows) > 0;
    bool done =
        tries && low_rank_solve(&made.factor, model, may_yield || self->owner->sizes.is_tentative, cause);
    if (!done && may_yield && (!tries || failure_is_the_models(cause))) {
        low_rank_release(&made.factor);
        done = factor_matrix(&made, cause);
    }
    release(done ? self : &made);
    if (done)
        *self = made;
    return done;
}

backend_posterior *low_rank_posterior_create(backend *engine, const program *compiled,
                                             const backend_dataset *data, const backend_model *model,
                                             failure *cause) {
    rank_posterior *self = malloc(sizeof *self);
    if (!self)
        return failure_null(cause);
    *self = (rank_posterior){(solver_engine *)engine, .compiled = compiled};
    if (low_rank_posterior_extend((backend_posterior *)self, data, model, cause))
        return (backend_posterior *)self;
    free(self);
    return NULL;
}

void low_rank_posterior_free(backend_posterior *posterior) {
    if (posterior)
        release((rank_posterior *)posterior);
    free(posterior);
}

bool low_rank_estimate_loss(backend_posterior *posterior, double *loss, failure *cause) {
    rank_posterior *self = (rank_posterior *)posterior;
    *loss = 0;
    bool done = !self->factor.arithmetic || low_rank_measure_loss(&self->factor, &self->model, loss, cause);
    *loss /= (double)self->data.rows;
    return done;
}

/* The rank is not known beforehand, as a factor that recovers from a card's failure may take another. */
static bool write_sets(rank_posterior *self, failure *cause) {
    size_t rank = self->rank = self->factor.arithmetic->rank;
    free(self->sets);
    self->sets = zeros_create(3 + 2 * rank + self->compiled->input_count, rank);
    return self->sets ? RANK_CALL(&self->factor, write_sets, self->sets, cause) : failure_no_memory(cause);
}

static bool prepare_pivots(rank_posterior *self, failure *cause) {
    if (!write_sets(self, cause) &&
        !(low_rank_recover(&self->factor, &self->model, cause) && write_sets(self, cause)))
        return false;
    size_t rank = self->rank, width = self->compiled->input_count;
    double *zeros = self->sets + (1 + 2 * rank) * rank, *silence = zeros + rank, *inputs = silence + rank;
    for (size_t i = 0; i < rank; i++) {
        silence[i] = 1e100;
        memcpy(inputs + i * width, self->data.inputs + self->factor.arithmetic->pivots[i] * width,
               width * sizeof *inputs);
    }
    backend *exact = self->owner->exact;
    self->pivots = backend_call(exact, posterior_create, exact, self->compiled,
                                &(backend_dataset){rank, inputs, self->data.units},
                                &(backend_model){self->model.values, zeros, silence}, cause);
    return self->pivots != NULL;
}

/* features[2][rank][count]: f and (I - M^-1) f, at the query's points from `first` on. */
static bool subtract_explained(const rank_posterior *self, const posterior_query *query, size_t first,
                               size_t count, double *features, failure *cause) {
    size_t rank = self->rank, width = self->compiled->input_count;
    backend *exact = self->owner->exact;
    const double *points = query->points + first * width, *explained = features + rank * count;
    posterior_query sums = {
        count, points, query->component, features, .weights = self->sets + rank, .weight_count = 2 * rank};
    bool done = backend_call(exact, posterior_predict, self->pivots, &sums, cause);
    for (size_t j = 0; done && j < rank; j++)
        for (size_t p = 0; p < count; p++) {
            if (query->variance)
                query->variance[first + p] -= features[j * count + p] * explained[j * count + p];
            for (size_t q = 0; query->covariance && q <= p; q++)
                query->covariance[p * count + q] -= features[j * count + p] * explained[j * count + q];
        }
    double *weights = features + 2 * rank * count, *slope = weights + rank;
    for (size_t p = 0; done && query->variance_gradient && p < count; p++) {
        memset(weights, 0, rank * sizeof *weights);
        for (size_t j = 0; j < rank; j++)
            for (size_t i = 0; i <= j; i++)
                weights[i] += self->sets[(1 + j) * rank + i] * explained[j * count + p];
        sums = (posterior_query){1,
                                 points + p * width,
                                 query->component,
                                 .mean_gradient = slope,
                                 .weights = weights,
                                 .weight_count = 1};
        done = backend_call(exact, posterior_predict, self->pivots, &sums, cause);
        for (size_t k = 0; k < width; k++)
            query->variance_gradient[(first + p) * width + k] -= 2 * slope[k];
    }
    return done;
}

static bool predict_spread(const rank_posterior *self, const posterior_query *query, failure *cause) {
    size_t count = query->count, rank = self->rank,
           most = query->covariance ? count : smaller(count, POINTS_AT_ONCE);
    double *features = zeros_create((2 * most + 1) * rank + self->compiled->input_count, 1);
    posterior_query prior = *query;
    prior.mean = prior.mean_gradient = NULL;
    bool done = (features || failure_no_memory(cause)) &&
                backend_call(self->owner->exact, posterior_predict, self->pivots, &prior, cause);
    for (size_t first = 0; done && first < count; first += most)
        done = subtract_explained(self, query, first, smaller(most, count - first), features, cause);
    for (size_t p = 0; done && p < count; p++) {
        if (query->variance)
            query->variance[p] = fmax(query->variance[p], 0);
        for (size_t q = 0; query->covariance && q <= p; q++)
            query->covariance[q * count + p] =
                q < p ? query->covariance[p * count + q] : fmax(query->covariance[p * count + p], 0);
    }
    free(features);
    return done;
}

bool low_rank_posterior_predict(backend_posterior *posterior, const posterior_query *query, failure *cause) {
    rank_posterior *self = (rank_posterior *)posterior;
    backend *exact = self->owner->exact;
    if (!self->factor.arithmetic || query->solved || query->weights)
        return factor_matrix(self, cause) &&
               backend_call(exact, posterior_predict, self->matrix, query, cause);
    if (!self->pivots && !prepare_pivots(self, cause))
        return false;
    posterior_query means = {query->count,
                             query->points,
                             query->component,
                             query->mean,
                             .mean_gradient = query->mean_gradient,
                             .weights = self->sets,
                             .weight_count = 1};
    posterior_query variances = {query->count,
                                 query->points,
                                 query->component,
                                 .variance = query->variance,
                                 .weights = self->sets + self->rank,
                                 .weight_count = 2 * self->rank};
    if (!backend_call(exact, posterior_predict, self->pivots, &means, cause))
        return false;
    if (query->variance_gradient || query->covariance)
        return predict_spread(self, query, cause);
    return !query->variance || backend_call(exact, posterior_predict, self->pivots, &variances, cause);
}

bool low_rank_posterior_weights(backend_posterior *posterior, double *alpha, double *inverse_diagonal,
                                failure *cause) {
    rank_posterior *self = (rank_posterior *)posterior;
    if (!self->factor.arithmetic)
        return backend_call(self->owner->exact, posterior_weights, self->matrix, alpha, inverse_diagonal,
                            cause);
    if (inverse_diagonal && !ON_FACTOR(&self->factor, &self->model, differentiate, &(backend_evaluation){0}))
        return false;
    if (alpha)
        memcpy(alpha, self->factor.arithmetic->alpha, self->data.rows * sizeof *alpha);
    if (inverse_diagonal)
        memcpy(inverse_diagonal, self->factor.arithmetic->precision, self->data.rows * sizeof *alpha);
    return true;
}

bool low_rank_posterior_inverse_block(backend_posterior *posterior, const size_t *rows, size_t count,
                                      double *block, failure *cause) {
    rank_posterior *self = (rank_posterior *)posterior;
    if (!self->factor.arithmetic)
        return backend_call(self->owner->exact, posterior_inverse_block, self->matrix, rows, count, block,
                            cause);
    if (!ON_FACTOR(&self->factor, &self->model, explain, rows, count, block))
        return false;
    const double *weights = self->factor.arithmetic->weights;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < count; k++)
            block[i * count + k] = (rows[i] == rows[k] ? weights[rows[i]] : 0) -
                                   weights[rows[i]] * weights[rows[k]] * block[i * count + k];
    return true;
}
