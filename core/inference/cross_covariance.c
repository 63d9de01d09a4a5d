/* cov(x, r) = k(x, r) - k(x, X) K^-1 k(X, r): two weighted sums of the kernel, over the references and over
 * the training rows. */
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/inference/posterior.h"

struct gp_references {
    gp_posterior *posterior, *own; /* the second holds the references as its rows */
    double *identity;              /* [count][count] */
    double negated[];              /* [count][rows]: -K^-1 k(X, r) */
};

gpfit_status gp_references_create(gp_references **references, gp_posterior *posterior, const double *points,
                                  size_t count, const double *solved, gpfit_error *error) {
    size_t cells = count * posterior->data.rows;
    gp_references *self = *references = calloc(1, sizeof *self + (cells + count * count) * sizeof(double));
    if (!self)
        return fail_no_memory(error);
    *self = (gp_references){posterior, NULL, self->negated + cells};
    for (size_t i = 0; i < cells; i++)
        self->negated[i] = -solved[i];
    for (size_t i = 0; i < count; i++)
        self->identity[i * count + i] = 1;
    dataset rows = {count, posterior->data.input_count, points, .units = posterior->data.units};
    return gp_prior(&self->own, posterior->hardware, posterior->compiled, &rows, posterior->at, error);
}

gpfit_status gp_cross_covariance(gp_references *references, const double *points, size_t count,
                                 double *covariance, double *gradient, gpfit_error *error) {
    size_t sets = references->own->data.rows, pairs = sets * count, width = references->own->data.input_count;
    double *direct = zeros_create(pairs, 1 + width);
    if (!direct)
        return fail_no_memory(error);
    posterior_query query = {count,
                             points,
                             ALL_COMPONENTS,
                             covariance,
                             .mean_gradient = gradient,
                             .weights = references->negated,
                             .weight_count = sets};
    gpfit_status status = gp_predict(references->posterior, &query, error);
    query.weights = references->identity;
    query.mean = direct;
    query.mean_gradient = gradient ? direct + pairs : NULL;
    if (!status)
        status = gp_predict(references->own, &query, error);
    for (size_t i = 0; covariance && i < pairs; i++)
        covariance[i] += direct[i];
    for (size_t i = 0; gradient && i < pairs * width; i++)
        gradient[i] += direct[pairs + i];
    free(direct);
    return status;
}

void gp_references_free(gp_references *references) {
    if (references)
        gp_posterior_free(references->own);
    free(references);
}
