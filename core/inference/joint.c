/* Joint draws of the latent function. */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/inference/posterior.h"
#include "kernels/dense.h"
#include "kernels/machine.h"

gpfit_status posterior_make_square(double **square, size_t count, const char *purpose, gpfit_error *error) {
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
    gpfit_status status = posterior_make_square(&factor, count, "joint samples at these points", error);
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
