/* A series' posterior: the filter after both passes, or the hardware's where that is faster. Queries with a
 * number for each pair of a row and a point go to the hardware too. */
#include <stdlib.h>

#include "core/solver/state_space.h"

bool state_space_take_form(kalman *filter, const solver_engine *owner, const program *compiled,
                           const backend_dataset *data, const double *values, failure *cause) {
    series_form_release(&filter->form);
    if (!series_form_create(&filter->form, compiled, values, data->units, cause))
        return false;
    return !stand_in_is_allowed(owner, data->rows) ||
           series_form_operations(&filter->form) * (double)data->rows <
               job_operations((job_size){compiled, data->rows, 1}) ||
           failure_set(cause, FAILURE_REQUEST, "one matrix is faster");
}

typedef struct {
    const solver_engine *owner;
    const program *compiled;
    backend_dataset data;
    backend_model model;
    series_order order; /* of no rows if the filter is not used */
    kalman filter;
    backend_posterior *matrix;
} series_posterior;

static void release(series_posterior *self) {
    backend_call(self->owner->exact, posterior_free, self->matrix);
    kalman_release(&self->filter);
    series_order_release(&self->order);
}

static bool factor_matrix(series_posterior *self, failure *cause) {
    backend *exact = self->owner->exact;
    if (!self->matrix)
        self->matrix =
            backend_call(exact, posterior_create, exact, self->compiled, &self->data, &self->model, cause);
    return self->matrix != NULL;
}

static bool run_filter(series_posterior *self, failure *cause) {
    if (!series_order_create(&self->order, self->data.inputs + series_time_input(self->compiled),
                             self->data.rows, self->compiled->input_count))
        return failure_no_memory(cause);
    if (!kalman_begin(&self->filter, &self->order, &self->model, KALMAN_EVERYTHING, cause))
        return false;
    backend_evaluation evaluation;
    kalman_forward(&self->filter, &evaluation);
    if (!evaluation.factored)
        return failure_set(cause, FAILURE_NOT_FACTORED, "the covariance matrix is not positive definite");
    kalman_backward(&self->filter, NULL);
    return true;
}

bool series_posterior_extend(backend_posterior *posterior, const backend_dataset *data,
                             const backend_model *model, failure *cause) {
    series_posterior *self = (series_posterior *)posterior;
    series_posterior made = {self->owner, self->compiled, *data, .model = *model};
    bool done = state_space_take_form(&made.filter, self->owner, self->compiled, data, model->values, cause);
    if (done) {
        done = run_filter(&made, cause);
    } else if (cause->kind == FAILURE_REQUEST && stand_in_is_allowed(self->owner, data->rows)) {
        done = self->matrix
                   ? backend_call(self->owner->exact, posterior_extend, self->matrix, data, model, cause)
                   : factor_matrix(&made, cause);
        if (done && self->matrix) {
            made.matrix = self->matrix;
            self->matrix = NULL;
        }
    }
    release(done ? self : &made);
    if (done) {
        *self = made;
        self->filter.order = &self->order;
    }
    return done;
}

backend_posterior *series_posterior_create(backend *engine, const program *compiled,
                                           const backend_dataset *data, const backend_model *model,
                                           failure *cause) {
    series_posterior *self = malloc(sizeof *self);
    if (!self)
        return failure_null(cause);
    *self = (series_posterior){(solver_engine *)engine, .compiled = compiled};
    if (series_posterior_extend((backend_posterior *)self, data, model, cause))
        return (backend_posterior *)self;
    free(self);
    return NULL;
}

void series_posterior_free(backend_posterior *posterior) {
    if (posterior)
        release((series_posterior *)posterior);
    free(posterior);
}

bool series_posterior_predict(backend_posterior *posterior, const posterior_query *query, failure *cause) {
    series_posterior *self = (series_posterior *)posterior;
    if (self->order.rows && !query->solved && !query->weights)
        return series_predict(&self->filter, self->compiled, query) || failure_no_memory(cause);
    return factor_matrix(self, cause) &&
           backend_call(self->owner->exact, posterior_predict, self->matrix, query, cause);
}

bool series_posterior_weights(backend_posterior *posterior, double *alpha, double *inverse_diagonal,
                              failure *cause) {
    series_posterior *self = (series_posterior *)posterior;
    for (size_t i = 0; alpha && i < self->order.rows; i++)
        alpha[self->order.row_at[i]] = self->filter.alpha[i];
    for (size_t i = 0; inverse_diagonal && i < self->order.rows; i++)
        inverse_diagonal[self->order.row_at[i]] = self->filter.precision[i];
    return self->order.rows ||
           backend_call(self->owner->exact, posterior_weights, self->matrix, alpha, inverse_diagonal, cause);
}

bool series_posterior_inverse_block(backend_posterior *posterior, const size_t *rows, size_t count,
                                    double *block, failure *cause) {
    series_posterior *self = (series_posterior *)posterior;
    return self->order.rows
               ? series_inverse_block(&self->filter, rows, count, block) || failure_no_memory(cause)
               : backend_call(self->owner->exact, posterior_inverse_block, self->matrix, rows, count, block,
                              cause);
}
