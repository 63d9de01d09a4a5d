/* What needs a small dense matrix of the posterior's: joint draws, and rows held out together. */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/inference/posterior.h"
#include "kernels/dense.h"
#include "kernels/machine.h"

/* [count + 3][count] zeros, if there is room to factor them too. */
static gpfit_status make_square(double **square, size_t count, const char *purpose, gpfit_error *error) {
    failure cause;
    *square = NULL;
    if (!machine_check_memory(2 * (double)count * (double)count * sizeof(double), purpose, &cause))
        return fail_from_kernels(error, &cause);
    return (*square = zeros_create(count + 3, count)) ? GPFIT_OK : fail_no_memory(error);
}

/* A draw is mean + L z, where L L' is the covariance. Close points make that singular. Pivoting stops at its
 * rank, where jitter would add noise. */
gpfit_status gp_sample(gp_posterior *posterior, const double *points, size_t count, double *samples,
                       size_t sample_count, gsl_rng *random, gpfit_error *error) {
    double *factor;
    failure cause;
    gpfit_status status = make_square(&factor, count, "joint samples at these points", error);
    if (status)
        return status;
    double *mean = factor + count * count, *normals = mean + count;
    size_t rank = count, *pivots = (size_t *)(normals + count);
    status = gp_predict(posterior,
                        &(posterior_query){count, points, ALL_COMPONENTS, mean, .covariance = factor}, error);
    if (!status && !dense_factor_pivoted(factor, count, 0, pivots, &rank, &cause))
        status = fail_from_kernels(error, &cause);
    for (double *sample = samples; !status && sample < samples + sample_count * count; sample += count) {
        for (size_t k = 0; k < rank; k++)
            normals[k] = gsl_ran_gaussian_ziggurat(random, 1);
        for (size_t i = 0; i < count; i++) {
            double value = mean[pivots[i]];
            for (size_t k = 0; k <= i && k < rank; k++)
                value += factor[i * count + k] * normals[k];
            sample[pivots[i]] = value;
        }
    }
    free(factor);
    return status;
}

/* From how far the other rows miss a row's site, and the variance of that. */
static latent_moments held_out_row(const gp_posterior *posterior, size_t row, double miss, double variance) {
    const dataset *data = &posterior->data;
    if (observation_likelihood(&posterior->at) == LIKELIHOOD_GAUSSIAN)
        return (latent_moments){data->target[row] - miss, variance, 0};
    return (latent_moments){observation_mean(&posterior->at, data, row) + (posterior->observed[row] - miss),
                            fmax(variance - posterior->observed[data->rows + row], 0),
                            observation_variance(&posterior->at, data, row)};
}

/* By a new posterior, which costs as much as the table is long. */
static gpfit_status predict_without_many(gp_posterior *whole, const size_t *rows,
                                         const posterior_query *query, gpfit_error *error) {
    size_t *others = calloc(whole->data.rows, sizeof *others), kept = 0, count = query->count;
    for (size_t i = 0; others && i < count; i++)
        others[rows[i]] = 1;
    for (size_t row = 0; others && row < whole->data.rows; row++)
        if (others[row] != 1)
            others[kept++] = row;
    dataset training = {0};
    gp_posterior *posterior = NULL;
    gpfit_status status =
        others && dataset_copy(&training, NULL, &whole->data, others, kept)
            ? gp_condition(&posterior, whole->hardware, whole->compiled, &training, whole->at, error)
            : fail_no_memory(error);
    if (!status)
        status = gp_predict(posterior, query, error);
    gp_posterior_free(posterior);
    free(training.storage);
    free(others);
    return status;
}

/* By searches that pass over them, and without the inducing points, which have seen them. */
static gpfit_status predict_without_few(gp_posterior *whole, const size_t *rows, const posterior_query *query,
                                        gpfit_error *error) {
    vecchia_posterior *self = (vecchia_posterior *)whole->factor;
    failure cause;
    if (!vecchia_posterior_prepare(self, &cause))
        return fail_from_kernels(error, &cause);
    bool *is_left_out = calloc(whole->data.rows, sizeof *is_left_out);
    for (size_t i = 0; is_left_out && i < query->count; i++)
        is_left_out[rows[i]] = true;
    self->tree.is_left_out = is_left_out;
    gpfit_status status = is_left_out ? gp_predict(whole, query, error) : fail_no_memory(error);
    self->tree.is_left_out = NULL;
    free(is_left_out);
    return status;
}

/* An approximation has no closed form, so it predicts them from the others. */
static gpfit_status predict_from_others(gp_posterior *whole, const size_t *rows, size_t count,
                                        latent_moments *moments, gpfit_error *error) {
    enum { MOST_NEW_POSTERIORS = 64 };
    size_t all = whole->data.rows;
    bool is_few =
        count * MOST_NEW_POSTERIORS < all && count + whole->data.inference.prediction_neighbours < all;
    double *latent = zeros_create(count, 2);
    dataset held_out = {0};
    if (!latent || !dataset_copy(&held_out, NULL, &whole->data, rows, count)) {
        free(latent);
        return fail_no_memory(error);
    }
    posterior_query query = {count, held_out.inputs, ALL_COMPONENTS, latent, .variance = latent + count};
    gpfit_status status = (is_few ? predict_without_few : predict_without_many)(whole, rows, &query, error);
    for (size_t i = 0; !status && i < count; i++)
        moments[i] = (latent_moments){latent[i], latent[count + i], whole->observed[all + rows[i]]};
    free(held_out.storage);
    free(latent);
    return status;
}

/* With B the block of K^-1 at the rows, they have the covariance B^-1, and miss their mean by B^-1 alpha. */
gpfit_status gp_held_out(gp_posterior *posterior, const double *alpha, const double *precision,
                         const size_t *rows, size_t count, latent_moments *moments, gpfit_error *error) {
    if (count == 1) {
        double variance = 1 / precision[*rows];
        *moments = held_out_row(posterior, *rows, alpha[*rows] * variance, variance);
        return GPFIT_OK;
    }
    if (posterior->data.inference.block)
        return predict_from_others(posterior, rows, count, moments, error);
    double *block;
    failure cause;
    gpfit_status status = make_square(&block, count, "the largest fold", error);
    if (status)
        return status;
    double *miss = block + count * count;
    for (size_t i = 0; i < count; i++)
        miss[i] = alpha[rows[i]];
    if (!(status = gp_precision_block(posterior, rows, count, block, error)) &&
        !dense_invert(block, miss, count, &cause))
        status = cause.kind != FAILURE_NOT_FACTORED
                     ? fail_from_kernels(error, &cause)
                     : fail_with(error, GPFIT_FAILED,
                                 "the matrix is too near singular for a fold's closed form; give the noise a "
                                 "higher lower bound, or refit each fold");
    for (size_t i = 0; i < count; i++)
        moments[i] = held_out_row(posterior, rows[i], miss[i], block[i * count + i]);
    free(block);
    return status;
}
