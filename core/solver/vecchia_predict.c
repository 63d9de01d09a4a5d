/* Which neighbourhoods a query's points get: a lattice's, their own, or one for all. */
#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/solver/vecchia.h"

/* Either way, a point's prediction depends on no other. */
static bool predict_each(vecchia_posterior *self, const posterior_query *query, size_t inducing,
                         failure *cause) {
    bool may_share =
        !self->is_judged && !self->tree.is_left_out && self->sizes.prediction_neighbours < self->data.rows;
    if (may_share && isnan(self->spacing) && !lattice_find_spacing(self))
        return failure_no_memory(cause);
    return may_share && self->spacing > 0
               ? lattice_predict(self, query, inducing, cause)
               : vecchia_predict_alone(self, query, NULL, query->count, inducing, cause);
}

/* One neighbourhood for all the points has few rows for each, so only the correlations are taken from it. */
static bool predict_jointly(vecchia_posterior *self, const posterior_query *query, size_t inducing,
                            failure *cause) {
    size_t count = query->count;
    double *scales = zeros_create(count, 1), *covariance = query->covariance;
    posterior_query each = *query, joint = {count, query->points, query->component, .covariance = covariance};
    each.covariance = NULL;
    each.variance = query->variance ? query->variance : scales;
    bool done = (scales || failure_no_memory(cause)) && predict_each(self, &each, inducing, cause) &&
                vecchia_predict_together(self, &joint, inducing, cause);
    for (size_t p = 0; done && p < count; p++)
        scales[p] =
            covariance[p * count + p] > 0 ? sqrt(fmax(each.variance[p], 0) / covariance[p * count + p]) : 0;
    for (size_t i = 0; done && i < count * count; i++)
        covariance[i] *= scales[i / count] * scales[i % count];
    free(scales);
    return done;
}

bool vecchia_predict(backend_posterior *posterior, const posterior_query *query, failure *cause) {
    vecchia_posterior *self = (vecchia_posterior *)posterior;
    if (query->solved || query->weights)
        return failure_set(cause, FAILURE_REQUEST,
                           "covariance_gradient is not supported with inference: vecchia");
    bool induces = self->sizes.inducing > 0 && self->sizes.prediction_neighbours < self->data.rows &&
                   !self->tree.is_left_out;
    bool done = vecchia_posterior_prepare(self, cause);
    if (done && induces && !self->inducing.count)
        done = inducing_points_choose(self, cause);
    if (done && induces && !self->is_fitted && !self->is_hopeful) {
        vecchia_forget_neighbourhood(self);
        done = inducing_points_fit(self, cause);
    }
    size_t inducing = induces ? self->inducing.count : 0;
    return done &&
           (query->covariance && query->count ? predict_jointly : predict_each)(self, query, inducing, cause);
}

/* By searches that pass over them, and without the inducing points, which have seen them. */
bool vecchia_predict_without(backend_posterior *posterior, const size_t *rows, size_t count,
                             const posterior_query *query, failure *cause) {
    enum { MOST_NEW_POSTERIORS = 64 };
    vecchia_posterior *self = (vecchia_posterior *)posterior;
    size_t all = self->data.rows;
    if (count * MOST_NEW_POSTERIORS >= all || count + self->sizes.prediction_neighbours >= all)
        return failure_set(cause, FAILURE_REQUEST, "too many rows are left out");
    if (!vecchia_posterior_prepare(self, cause))
        return false;
    bool *is_left_out = calloc(all, sizeof *is_left_out);
    for (size_t i = 0; is_left_out && i < count; i++)
        is_left_out[rows[i]] = true;
    self->tree.is_left_out = is_left_out;
    bool done = is_left_out ? vecchia_predict(posterior, query, cause) : failure_no_memory(cause);
    self->tree.is_left_out = NULL;
    free(is_left_out);
    return done;
}
