/* Predictions by exact inference on a neighbourhood: the inducing points, at their posterior mean, and then
 * the nearest rows. With h a point's weights on the inducing points, and C their covariance, h' C h adds what
 * is still unknown of them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/solver/vecchia.h"

enum { MOST_JOINT_ROWS = 2048, JITTER_TRIES = 9 };

bool vecchia_posterior_prepare(vecchia_posterior *self, failure *cause) {
    if (self->tree.rows ||
        row_tree_build(&self->tree, self->compiled, self->model.values, &self->data,
                       self->owner->target ? self->owner->target : self->model.residual, self->sizes.block,
                       self->sizes.seed, host_threads(self->owner->exact)))
        return true;
    row_tree_release(&self->tree);
    return failure_no_memory(cause);
}

void vecchia_forget_neighbourhood(vecchia_posterior *self) {
    backend_call(self->owner->exact, posterior_free, self->local);
    free(self->local_rows);
    free(self->local_numbers);
    self->local = NULL;
    self->local_rows = NULL;
    self->local_numbers = NULL;
}

/* A neighbourhood is denser than any block of the fit, so it may need jitter that the fit did not. */
static bool factor_neighbourhood(vecchia_posterior *self, failure *cause) {
    size_t width = self->compiled->input_count, m = self->local_inducing, rows = m + self->local_count;
    double *inputs = self->local_numbers = zeros_create(rows, width + 2), largest = 0;
    if (!inputs)
        return failure_no_memory(cause);
    double *residual = inputs + rows * width, *variance = residual + rows;
    for (size_t i = 0; i < rows; i++) {
        size_t row = i < m ? i : self->local_rows[i - m];
        memcpy(inputs + i * width, (i < m ? self->inducing.inputs : self->data.inputs) + row * width,
               width * sizeof *inputs);
        residual[i] = i < m ? self->inducing.mean[i] : self->model.residual[row];
        variance[i] = i < m ? self->inducing.nugget : self->model.variance[row];
        largest = fmax(largest, residual[i] * residual[i] + variance[i]);
    }
    backend *exact = self->owner->exact;
    for (int attempt = 0; attempt < JITTER_TRIES; attempt++) {
        self->local = backend_call(exact, posterior_create, exact, self->compiled,
                                   &(backend_dataset){rows, inputs, self->data.units},
                                   &(backend_model){self->model.values, residual, variance}, cause);
        if (self->local || cause->kind != FAILURE_NOT_FACTORED)
            break;
        for (size_t i = 0; i < rows; i++)
            variance[i] += largest * pow(10, attempt - 12);
    }
    return self->local != NULL;
}

/* Takes the positions over. They are in order, so that equal sets are equal lists. */
static bool use_neighbourhood(vecchia_posterior *self, uint32_t *rows, size_t count, size_t inducing,
                              failure *cause) {
    for (size_t i = 0; i < count; i++)
        rows[i] = self->tree.row_at[rows[i]];
    if (self->local && count == self->local_count && inducing == self->local_inducing &&
        memcmp(rows, self->local_rows, count * sizeof *rows) == 0) {
        free(rows);
        return true;
    }
    vecchia_forget_neighbourhood(self);
    self->local_rows = rows;
    self->local_count = count;
    self->local_inducing = inducing;
    return factor_neighbourhood(self, cause);
}

static int compare_positions(const void *first, const void *second) {
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    return (a > b) - (a < b);
}

/* The nearest `each` rows of every point, or as many for each as keep them all within MOST_JOINT_ROWS. */
static bool gather(vecchia_posterior *self, const double *points, size_t count, size_t each, size_t inducing,
                   failure *cause) {
    row_tree *tree = &self->tree;
    each = each < tree->rows ? each : tree->rows;
    size_t most = each > MOST_JOINT_ROWS ? each : MOST_JOINT_ROWS, kept = 0;
    uint32_t *nearest = calloc(count * each + 1, sizeof *nearest); /* [each][count] */
    bool *is_taken = calloc(tree->rows, sizeof *is_taken), done = nearest && is_taken;
    for (size_t p = 0; done && p < count; p++) {
        size_t found = each;
        done = row_tree_near_point(tree, &found, points + p * self->compiled->input_count, ANY_RANK);
        for (size_t k = 0; done && k < each; k++)
            nearest[k * count + p] = tree->found[k].index;
    }
    for (size_t i = 0; done && i < count * each && kept < most; i++) {
        if (is_taken[nearest[i]])
            continue;
        is_taken[nearest[i]] = true;
        nearest[kept++] = nearest[i];
    }
    free(is_taken);
    if (!done) {
        free(nearest);
        return failure_no_memory(cause);
    }
    qsort(nearest, kept, sizeof *nearest, compare_positions);
    return use_neighbourhood(self, nearest, kept, inducing, cause);
}

/* The gradient of h' C h is that of a sum of the kernel with the weights 2 K^-1 [C h; 0]. */
static bool add_spread_gradient(vecchia_posterior *self, const posterior_query *query, const double *spread,
                                failure *cause) {
    size_t m = self->local_inducing, rows = m + self->local_count, width = self->compiled->input_count;
    size_t *every = calloc(rows, sizeof *every);
    double *inverse = zeros_create(rows * (rows + 1) + width, 1);
    for (size_t i = 0; every && i < rows; i++)
        every[i] = i;
    bool done =
        ((every && inverse) || failure_no_memory(cause)) &&
        backend_call(self->owner->exact, posterior_inverse_block, self->local, every, rows, inverse, cause);
    for (size_t p = 0; done && p < query->count; p++) {
        double *weights = memset(inverse + rows * rows, 0, rows * sizeof(double)), *gradient = weights + rows;
        for (size_t i = 0; i < rows; i++)
            for (size_t j = 0; j < m; j++)
                weights[i] += 2 * inverse[i * rows + j] * spread[p * m + j];
        posterior_query sum = {1,
                               query->points + p * width,
                               query->component,
                               .mean_gradient = gradient,
                               .weights = weights,
                               .weight_count = 1};
        done = backend_call(self->owner->exact, posterior_predict, self->local, &sum, cause);
        for (size_t k = 0; k < width; k++)
            query->variance_gradient[p * width + k] += gradient[k];
    }
    free(every);
    free(inverse);
    return done;
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static bool predict_locally(vecchia_posterior *self, posterior_query query, failure *cause) {
    size_t m = self->local_inducing, rows = m + self->local_count, count = query.count;
    if (m == 0 || (!query.variance && !query.variance_gradient && !query.covariance))
        return backend_call(self->owner->exact, posterior_predict, self->local, &query, cause);
    if (!(query.solved = zeros_create(count, rows + m)))
        return failure_no_memory(cause);
    double *spread = query.solved + count * rows; /* [count][m]: C h */
    bool done = backend_call(self->owner->exact, posterior_predict, self->local, &query, cause);
    for (size_t p = 0; p < count; p++) {
        for (size_t i = 0; i < m; i++)
            spread[p * m + i] = dot(self->inducing.covariance + i * m, query.solved + p * rows, m);
        if (query.variance)
            query.variance[p] += fmax(dot(spread + p * m, query.solved + p * rows, m), 0);
        for (size_t q = 0; query.covariance && q <= p; q++)
            query.covariance[q * count + p] = query.covariance[p * count + q] +=
                dot(spread + p * m, query.solved + q * rows, m);
    }
    done = done && (!query.variance_gradient || add_spread_gradient(self, &query, spread, cause));
    free(query.solved);
    return done;
}

bool vecchia_predict_from(vecchia_posterior *self, const keyed_index *found, size_t rows, size_t inducing,
                          posterior_query query, failure *cause) {
    uint32_t *positions = calloc(rows + 1, sizeof *positions);
    if (!positions)
        return failure_no_memory(cause);
    for (size_t i = 0; i < rows; i++)
        positions[i] = found[i].index;
    qsort(positions, rows, sizeof *positions, compare_positions);
    return use_neighbourhood(self, positions, rows, inducing, cause) && predict_locally(self, query, cause);
}

bool vecchia_predict_together(vecchia_posterior *self, const posterior_query *query, size_t inducing,
                              failure *cause) {
    return gather(self, query->points, query->count, self->sizes.prediction_neighbours, inducing, cause) &&
           predict_locally(self, *query, cause);
}

/* That of exact inference on these rows and their nearest. */
bool vecchia_inverse_block(backend_posterior *posterior, const size_t *rows, size_t count, double *block,
                           failure *cause) {
    vecchia_posterior *self = (vecchia_posterior *)posterior;
    size_t width = self->compiled->input_count, *places = calloc(count, sizeof *places);
    double *points = zeros_create(count, width);
    for (size_t i = 0; points && i < count; i++)
        memcpy(points + i * width, self->data.inputs + rows[i] * width, width * sizeof *points);
    bool done = ((places && points) || failure_no_memory(cause)) && vecchia_posterior_prepare(self, cause) &&
                gather(self, points, count, self->sizes.block + self->sizes.neighbours, 0, cause);
    for (size_t i = 0; done && i < count; i++) {
        while (places[i] < self->local_count && self->local_rows[places[i]] != rows[i])
            places[i]++;
        if (places[i] == self->local_count) /* among very many rows with its inputs */
            done = failure_set(cause, FAILURE_REQUEST, "a row is not among its own neighbours");
    }
    done = done && backend_call(self->owner->exact, posterior_inverse_block, self->local, places, count,
                                block, cause);
    free(places);
    free(points);
    return done;
}
