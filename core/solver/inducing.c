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

/* The algebra on each covariance is the host's, so a GPU would be waited for and copied from for each group.
 */
static backend *open_host(const backend *hardware, failure *cause) {
    return backend_open(&(backend_options){BACKEND_CPU, .threads = host_threads(hardware)}, (job_size){0},
                        cause);
}

bool inducing_points_choose(inducing_points *points, size_t most, backend *hardware, const program *compiled,
                            const backend_dataset *data, const backend_model *model, const row_tree *tree,
                            failure *cause) {
    size_t width = compiled->input_count;
    double *storage = zeros_create(most, width + most + 1);
    if (!(points->inputs = storage))
        return failure_no_memory(cause);
    *points = (inducing_points){
        .inputs = storage, .mean = storage + most * width, .covariance = storage + most * (width + 1)};
    backend *exact = open_host(hardware, cause);
    bool done =
        exact && choose_points(points, most, &(table_of_rows){exact, compiled, data, model, tree, cause});
    backend_close(exact);
    return done;
}

bool inducing_points_fit(inducing_points *points, backend *hardware, const program *compiled,
                         const backend_dataset *data, const backend_model *model, const row_tree *tree,
                         failure *cause) {
    backend *exact = open_host(hardware, cause);
    if (!exact)
        return false;
    table_of_rows all = {exact, compiled, data, model, tree, cause};
    size_t width = compiled->input_count, most = points->count;
    double *variances = zeros_create(most + GROUP * (GROUP + most + width + 1), 1);
    size_t *every = calloc(most, sizeof *every);
    bool done = (variances && every) || failure_no_memory(cause);
    backend_posterior *given_u = NULL;
    backend_dataset rows = {points->count, points->inputs, data->units};
    if (done) {
        for (size_t i = 0; i < points->count; i++)
            variances[every[i] = i] = points->nugget;
        given_u = backend_call(exact, posterior_create, exact, compiled, &rows,
                               &(backend_model){model->values, points->mean, variances}, cause);
        done = given_u && backend_call(exact, posterior_inverse_block, given_u, every, points->count,
                                       points->covariance, cause);
    }
    for (size_t first = 0; done && first < data->rows; first += GROUP)
        done = add_group(points, given_u, &all, first, variances + most);
    backend_call(exact, posterior_free, given_u);
    backend_close(exact);
    free(variances);
    free(every);
    done = done && dense_invert(points->covariance, points->mean, points->count, cause);
    if (!done && cause->kind == FAILURE_NOT_FACTORED)
        failure_describe(cause, FAILURE_NOT_FACTORED,
                         "the inducing points' matrix cannot be factored; set inference.inducing: 0");
    points->count = done ? points->count : 0;
    points->is_fitted = done;
    return done;
}
