/* Inducing points: rows picked by a pivoted Cholesky factor, and the posterior of the function's values u
 * there.
 *
 * Given u, compact groups of rows are taken to be independent, each with the mean H u and the covariance S
 * that exact inference from u gives it. So u has the precision K^-1 + sum of H' S^-1 H. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/solver/vecchia.h"
#include "kernels/dense.h"

enum { LEAST_CANDIDATES = 2048, GROUP = 128 };
static const double NUGGET = 1e-9; /* of the largest variance */
static const double UNEXPLAINED =
    0.01; /* of the noise over the rows: a variance that needs no further point */

typedef struct {
    backend *exact;
    const program *compiled;
    const backend_dataset *data;
    const backend_model *model;
    const row_tree *tree;
    failure *cause;
} table_of_rows;

static void copy_inputs(double *to, const table_of_rows *all, size_t position) {
    size_t width = all->compiled->input_count;
    memcpy(to, all->data->inputs + all->tree->row_at[position] * width, width * sizeof *to);
}

/* Among rows spread evenly through the tree: the first, and then those that the earlier ones explain least.
 */
static bool choose_points(inducing_points *points, size_t most, const table_of_rows *all) {
    size_t width = all->compiled->input_count,
           count = 2 * most > LEAST_CANDIDATES ? 2 * most : LEAST_CANDIDATES;
    count = count < all->data->rows ? count : all->data->rows;
    double *covariance = zeros_create(count, count + width + 1),
           noise = all->model->variance[all->tree->row_at[0]];
    if (!covariance)
        return failure_no_memory(all->cause);
    double *inputs = covariance + count * count, largest = 0;
    for (size_t i = 0; i < count; i++)
        copy_inputs(inputs + i * width, all, i * all->data->rows / count);
    backend_dataset first = {1, inputs, all->data->units};
    backend_posterior *seeded =
        backend_call(all->exact, posterior_create, all->exact, all->compiled, &first,
                     &(backend_model){all->model->values, &largest, &noise}, all->cause);
    bool done =
        seeded &&
        backend_call(all->exact, posterior_predict, seeded,
                     &(posterior_query){count, inputs, ALL_COMPONENTS, .covariance = covariance}, all->cause);
    backend_call(all->exact, posterior_free, seeded);
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, covariance[i * count + i]);
    points->nugget = NUGGET * (largest + noise);
    size_t rank = most - 1, *pivots = (size_t *)(inputs + count * width);
    double tolerance = fmax(UNEXPLAINED * noise / (double)all->data->rows, 10 * points->nugget);
    done = done && dense_factor_pivoted(covariance, count, tolerance, pivots, &rank, all->cause);
    for (points->count = 0; done && points->count <= rank; points->count++)
        memcpy(points->inputs + points->count * width,
               inputs + (points->count ? pivots[points->count - 1] : 0) * width, width * sizeof *inputs);
    free(covariance);
    return done;
}

/* Adds H' S^-1 H to the covariance, and H' S^-1 residual to the mean. scratch[GROUP][GROUP + count + inputs +
 * 1] */
static bool add_group(inducing_points *points, backend_posterior *given_u, const table_of_rows *all,
                      size_t first, double *scratch) {
    size_t count = all->data->rows - first < GROUP ? all->data->rows - first : GROUP,
           width = all->compiled->input_count;
    double *spread = scratch, *weights = spread + GROUP * GROUP, *inputs = weights + GROUP * points->count,
           *residual = inputs + GROUP * width;
    for (size_t i = 0; i < count; i++)
        copy_inputs(inputs + i * width, all, first + i);
    posterior_query query = {count, inputs, ALL_COMPONENTS, .covariance = spread, .solved = weights};
    if (!backend_call(all->exact, posterior_predict, given_u, &query, all->cause))
        return false;
    for (size_t i = 0; i < count; i++) {
        residual[i] = all->model->residual[all->tree->row_at[first + i]];
        spread[i * count + i] += all->model->variance[all->tree->row_at[first + i]] + points->nugget;
    }
    return dense_add_information(points->covariance, points->mean, spread, weights, residual, count,
                                 points->count, all->cause);
}

/* A few small matrices, whose algebra is the host's. */
static table_of_rows open_on_host(const vecchia_posterior *self, failure *cause) {
    backend *exact = backend_open(
        &(backend_options){BACKEND_CPU, .threads = host_threads(self->owner->exact)}, (job_size){0}, cause);
    return (table_of_rows){exact, self->compiled, &self->data, &self->model, &self->tree, cause};
}

bool inducing_points_choose(vecchia_posterior *self, failure *cause) {
    size_t width = self->compiled->input_count, most = self->sizes.inducing;
    double *storage = zeros_create(most, width + most + 1);
    if (!storage)
        return failure_no_memory(cause);
    free(self->inducing.inputs);
    self->inducing = (inducing_points){
        .inputs = storage, .mean = storage + most * width, .covariance = storage + most * (width + 1)};
    table_of_rows all = open_on_host(self, cause);
    bool done = all.exact && choose_points(&self->inducing, most, &all);
    backend_close(all.exact);
    return done;
}

/* Sets the mean to 0 and the covariance to K^-1. Then, if it `adds_groups`, adds theirs. */
static bool inform_on_host(vecchia_posterior *self, bool adds_groups, failure *cause) {
    inducing_points *points = &self->inducing;
    size_t width = self->compiled->input_count, count = points->count;
    table_of_rows all = open_on_host(self, cause);
    if (!all.exact)
        return false;
    double *variances = zeros_create(count + GROUP * (GROUP + count + width + 1), 1);
    size_t *every = calloc(count, sizeof *every);
    bool done = (variances && every) || failure_no_memory(cause);
    backend_posterior *given_u = NULL;
    if (done) {
        memset(points->mean, 0, count * sizeof(double));
        for (size_t i = 0; i < count; i++)
            variances[every[i] = i] = points->nugget;
        given_u = backend_call(all.exact, posterior_create, all.exact, self->compiled,
                               &(backend_dataset){count, points->inputs, self->data.units},
                               &(backend_model){self->model.values, points->mean, variances}, cause);
        done = given_u && backend_call(all.exact, posterior_inverse_block, given_u, every, count,
                                       points->covariance, cause);
    }
    for (size_t first = 0; done && adds_groups && first < self->data.rows; first += GROUP)
        done = add_group(points, given_u, &all, first, variances + count);
    backend_call(all.exact, posterior_free, given_u);
    backend_close(all.exact);
    free(variances);
    free(every);
    return done;
}

static bool inform_on_card(vecchia_posterior *self, const group_operations *card, size_t groups,
                           failure *cause) {
    long *members = calloc(groups, GROUP * sizeof *members);
    for (size_t at = 0; members && at < groups * GROUP; at++)
        members[at] = at < self->data.rows ? (long)self->tree.row_at[at] : NO_MEMBER;
    bool done = (members || failure_no_memory(cause)) && inform_on_host(self, false, cause) &&
                card->inform(self->table, &(row_groups){self->inducing, groups, GROUP, members},
                             self->inducing.covariance, self->inducing.mean, cause);
    free(members);
    return done || ((cause->kind == FAILURE_NOT_FACTORED ||
                     backend_forgives(self->owner->exact, self->card, cause)) &&
                    inform_on_host(self, true, cause));
}

bool inducing_points_fit(vecchia_posterior *self, failure *cause) {
    inducing_points *points = &self->inducing;
    size_t groups = (self->data.rows + GROUP - 1) / GROUP;
    const group_operations *card;
    bool done = vecchia_find_card(self, &card, groups, points->count + GROUP, self->data.rows, cause) &&
                (card ? inform_on_card(self, card, groups, cause) : inform_on_host(self, true, cause)) &&
                dense_invert(points->covariance, points->mean, points->count, cause);
    if (!done && cause->kind == FAILURE_NOT_FACTORED)
        failure_describe(cause, FAILURE_NOT_FACTORED,
                         "the inducing points' matrix cannot be factored; set inference.inducing: 0");
    points->count = done ? points->count : 0;
    return self->is_fitted = done;
}
