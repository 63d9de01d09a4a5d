/* The joint posterior within each of many small blocks of points, and its derivative in reverse. */
#ifndef GPFIT_CORE_INFERENCE_BLOCKS_H
#define GPFIT_CORE_INFERENCE_BLOCKS_H

#include "core/inference/gp.h"

typedef struct {
    size_t count, size;
    const double *points; /* [count][size][input_count] */
} point_blocks;

/* mean[count][size] and covariance[count][size][size]. */
gpfit_status gp_block_posterior(gp_posterior *posterior, point_blocks blocks, double *mean,
                                double *covariance, gpfit_error *error);

/* gradient[count][size][input_count], from the gradients by those two. */
gpfit_status gp_block_pull_back(gp_posterior *posterior, point_blocks blocks, const double *by_mean,
                                const double *by_covariance, double *gradient, gpfit_error *error);

#endif
