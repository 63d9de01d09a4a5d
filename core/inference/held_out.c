/* Training rows given all the others. Under a family with sites, those of the others stay as they are. */
#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/inference/coefficients.h"
#include "kernels/dense.h"

/* Merged directions only estimate a row's leverage, and an estimate near 1 would blow its miss up. This is
 * that of a label with two rows. */
static const double MOST_MERGED_LEVERAGE = 0.5;

/* The moments of some of a function's rows, or of other points. The caller's are [count][stride]. */
typedef struct {
    latent_moments *moments;
    size_t stride;
    const size_t *places;      /* which of the caller's each is; NULL for the first few */
    gp_coefficients *refitted; /* or NULL */
} destination;

static void deliver(destination to, size_t index, double mean, double variance) {
    latent_moments *moments = &to.moments[(to.places ? to.places[index] : index) * to.stride];
    moments->mean = mean;
    moments->variance = variance;
}

/* From how far the other rows miss a row's site, and the variance of that. A Gaussian noise stays in it. */
static void deliver_miss(destination to, size_t index, const gp_posterior *self, size_t row, double miss,
                         double variance) {
    const dataset *data = &self->data;
    if (observation_family(&self->at)->sites) {
        deliver(to, index, observation_mean(&self->at, data, row) + (self->observed[row] - miss),
                fmax(variance - self->observed[data->rows + row], 0));
    } else {
        deliver(to, index, data->target[row] - miss, variance);
        to.moments[index].noise = 0;
    }
}

/* By a new regression, which costs as much as the table is long. */
static bool predict_anew(gp_posterior *self, const size_t *rows, size_t count, const posterior_query *query,
                         failure *cause) {
    size_t all = self->data.rows, *others = calloc(all, sizeof *others), kept = 0;
    double *observed = zeros_create(all, 2);
    for (size_t i = 0; others && i < count; i++)
        others[rows[i]] = 1;
    for (size_t row = 0; others && observed && row < all; row++) {
        if (others[row] == 1)
            continue;
        observed[kept] = self->observed[row];
        observed[all + kept] = self->observed[all + row];
        others[kept++] = row;
    }
    if (observed && kept == 0) /* a regression needs a row */
        observed[all + kept++] = SILENT_ROW;
    dataset training = {0};
    bool done = (others && observed && dataset_copy(&training, NULL, &self->data, others, kept)) ||
                failure_no_memory(cause);
    solver_engine storage;
    backend *engine = solver_open(&storage, self->hardware, &training);
    storage.target = self->solver.target ? training.target : NULL;
    backend_posterior *factor =
        done ? backend_call(engine, posterior_create, engine, self->compiled,
                            &(backend_dataset){kept, training.inputs, training.units},
                            &(backend_model){self->values, observed, observed + all}, cause)
             : NULL;
    done = factor && backend_call(engine, posterior_predict, factor, query, cause);
    backend_call(engine, posterior_free, factor);
    free(training.storage);
    free(observed);
    free(others);
    return done;
}

/* At `points`, from all the function's rows but those listed. */
static gpfit_status predict_without(gp_posterior *self, const size_t *rows, size_t count,
                                    const dataset *points, destination to, gpfit_error *error) {
    double *latent = zeros_create(points->rows, 2);
    if (!latent)
        return fail_no_memory(error);
    posterior_query query = {points->rows, points->inputs, ALL_COMPONENTS, latent,
                             .variance = latent + points->rows};
    failure cause = {.kind = FAILURE_REQUEST};
    bool done =
        count == 0 ? backend_call(self->engine, posterior_predict, self->factor, &query, &cause)
                   : solver_predict_without(&self->data.inference, self->factor, rows, count, &query, &cause);
    if (!done && count > 0 && cause.kind == FAILURE_REQUEST)
        done = predict_anew(self, rows, count, &query, &cause);
    posterior_add_mean(self, &query);
    for (size_t i = 0; i < points->rows; i++)
        deliver(to, i, query.mean[i], query.variance[i]);
    free(latent);
    return done ? GPFIT_OK : fail_from_kernels(error, &cause);
}

/* Integrating the coefficients out takes E E' from K^-1, where E are their weights. Short of all of it, so
 * that a coefficient which these rows alone settle gets a wide belief and not an endless one. */
static double explained_by_coefficients(const gp_coefficients *refitted, size_t first, size_t second) {
    static const double NEARLY_ALL = 1 - 1e-5;
    double sum = 0;
    for (size_t j = 0; refitted && j < refitted->weight_count; j++) {
        const double *weights = refitted->weights + j * refitted->posterior->data.rows;
        sum += weights[first] * weights[second];
    }
    return NEARLY_ALL * sum;
}

/* With B the block of K^-1 at the rows, they have the covariance B^-1, and miss their mean by B^-1 alpha. */
static gpfit_status solve_block(gp_posterior *self, const size_t *rows, size_t count, destination to,
                                gpfit_error *error) {
    double *block;
    failure cause;
    gpfit_status status = posterior_make_square(&block, count, "the largest fold", error);
    if (status)
        return status;
    double *miss = block + count * count;
    for (size_t i = 0; i < count; i++)
        miss[i] = self->weights[rows[i]];
    status = gp_precision_block(self, rows, count, block, error);
    for (size_t i = 0; to.refitted && i < count * count; i++)
        block[i] -= explained_by_coefficients(to.refitted, rows[i / count], rows[i % count]);
    bool is_inverted = status || dense_invert(block, miss, count, &cause);
    if (!is_inverted && to.refitted) { /* the covariance came from sites that were a little different */
        free(block);
        to.refitted = NULL;
        return solve_block(self, rows, count, to, error);
    }
    if (!is_inverted)
        status = cause.kind != FAILURE_NOT_FACTORED
                     ? fail_from_kernels(error, &cause)
                     : fail_with(error, GPFIT_FAILED,
                                 "the matrix is too near singular for a fold's closed form; give the noise a "
                                 "higher lower bound, or refit each fold");
    for (size_t i = 0; i < count; i++)
        deliver_miss(to, i, self, rows[i], miss[i], block[i * count + i]);
    free(block);
    return status;
}

/* A local solver has a closed form only for one row, and a fast solver's may cost more than a new fit. */
bool gp_holds_out_in_closed_form(const gp_posterior *posterior, size_t count) {
    return count <= 1 || (!solver_of(&posterior->data.inference)->is_local &&
                          pow((double)count, 3) <= gp_operations(posterior->compiled, &posterior->data));
}

static gpfit_status hold_out(gp_posterior *self, const size_t *rows, size_t count, destination to,
                             gpfit_error *error) {
    if (!gp_holds_out_in_closed_form(self, count)) {
        dataset points = {0};
        gpfit_status status = dataset_copy(&points, NULL, &self->data, rows, count)
                                  ? predict_without(self, rows, count, &points, to, error)
                                  : fail_no_memory(error);
        free(points.storage);
        return status;
    }
    gpfit_status status = posterior_find_weights(self, error);
    if (!status && to.refitted)
        status = coefficients_find_weights(to.refitted, error);
    if (status || count != 1)
        return status ? status : solve_block(self, rows, count, to, error);
    double precision = self->weights[self->data.rows + *rows],
           left = precision - explained_by_coefficients(to.refitted, *rows, *rows);
    if (to.refitted && to.refitted->weight_count < to.refitted->count)
        left = fmax(left, (1 - MOST_MERGED_LEVERAGE) * precision);
    double variance = 1 / (left > 0 ? left : precision);
    deliver_miss(to, 0, self, *rows, self->weights[*rows] * variance, variance);
    return GPFIT_OK;
}

static int compare_rows(const void *first, const void *second) {
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    return (a > b) - (a < b);
}

/* Of the held-out rows, those that a split has go to `own`, as it counts them, and their places to `places`.
 */
static size_t find_members(size_t *own, size_t *places, const gp_posterior *part, const size_t *rows,
                           size_t count) {
    size_t members = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t *found =
            bsearch(&rows[i], part->whole_rows, part->data.rows, sizeof *rows, compare_rows);
        if (found) {
            own[members] = (size_t)(found - part->whole_rows);
            places[members++] = i;
        }
    }
    return members;
}

/* First each row's own path. The other splits cost a prediction each, and matter only to a row in doubt.
 * scratch[4][count] */
static gpfit_status hold_out_splits(gp_posterior *whole, gp_coefficients *const *refitted, const size_t *rows,
                                    size_t count, latent_moments *moments, size_t *scratch,
                                    gpfit_error *error) {
    const class_splits *splits = &whole->at.parameters->observation.splits;
    size_t functions = splits->classes - 1, *own = scratch, *places = own + count, *doubted = places + count,
           *other_rows = doubted + count, doubts = 0;
    gpfit_status status = GPFIT_OK;
    for (size_t function = 1; !status && function < functions; function++) {
        gp_posterior *part = gp_function(whole, function);
        size_t members = find_members(own, places, part, rows, count);
        if (members > 0)
            status = hold_out(
                part, own, members,
                (destination){moments + function, functions, places, refitted ? refitted[function] : NULL},
                error);
    }
    for (size_t i = 0; !status && i < count; i++)
        if (predictive_nlpd(&whole->at, NULL, moments + i * functions, whole->data.target[rows[i]]) >= M_LN2)
            doubted[doubts++] = i;
    for (size_t function = 1; !status && doubts > 0 && function < functions; function++) {
        gp_posterior *part = gp_function(whole, function);
        size_t members = find_members(own, places, part, rows, count), others = 0;
        for (const size_t *i = doubted; i < doubted + doubts; i++) {
            places[others] = *i;
            other_rows[others] = rows[*i];
            others += !splits_side(splits, function, (size_t)whole->data.target[rows[*i]]);
        }
        dataset points = {0};
        if (others > 0)
            status = dataset_copy(&points, NULL, &whole->data, other_rows, others)
                         ? predict_without(part, own, members, &points,
                                           (destination){moments + function, functions, places, NULL}, error)
                         : fail_no_memory(error);
        free(points.storage);
    }
    return status;
}

gpfit_status gp_held_out(gp_posterior *posterior, gp_coefficients *const *refitted, const size_t *rows,
                         size_t count, latent_moments *moments, gpfit_error *error) {
    const dataset *data = &posterior->data;
    size_t functions = parameters_function_count(posterior->at.parameters);
    for (size_t i = 0; i < count * functions; i++)
        moments[i] =
            (latent_moments){.noise = observation_variance(&posterior->at, data, rows[i / functions]),
                             .trials = observation_scored_trials(&posterior->at, data, rows[i / functions])};
    gpfit_status status = hold_out(
        posterior, rows, count, (destination){moments, functions, NULL, refitted ? *refitted : NULL}, error);
    if (status || functions == 1)
        return status;
    size_t *scratch = calloc(count, 4 * sizeof *scratch);
    status = scratch ? hold_out_splits(posterior, refitted, rows, count, moments, scratch, error)
                     : fail_no_memory(error);
    free(scratch);
    return status;
}

gpfit_status gp_held_out_of_function(gp_posterior *posterior, size_t row, latent_moments *moments,
                                     gpfit_error *error) {
    *moments = (latent_moments){.noise = observation_variance(&posterior->at, &posterior->data, row),
                                .trials = observation_scored_trials(&posterior->at, &posterior->data, row)};
    return hold_out(posterior, &row, 1, (destination){moments, .stride = 1}, error);
}
