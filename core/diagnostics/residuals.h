/* Leave-one-out residuals on the modelled scale. A row that is repeated whole counts once and is left out
 * with its copies, which would otherwise predict it perfectly. */
#ifndef GPFIT_CORE_RESIDUALS_H
#define GPFIT_CORE_RESIDUALS_H

#include "core/model/model.h"

#include "core/base/sort.h"

typedef struct {
    size_t row, copies;      /* among the training rows */
    double y, noise;         /* the target, and its noise variance */
    double alpha, precision; /* K^-1 (y - mean) and the diagonal of K^-1, summed over the copies */
    double miss;             /* y - its prediction */
} residual;

typedef struct {
    gpfit_model *model;
    size_t output; /* whose rows these are */
    const encoder_target *target;
    size_t count;
    residual *items;
    double *z;          /* [count] each miss over its predicted deviation */
    double variance;    /* of y */
    double noise_share; /* the mean share of noise in the predicted variances */
    size_t tuned;       /* free parameters, less the mean and an overall scale, that shape the predictions */
} residuals;

/* Release them whatever the status. */
gpfit_status residuals_create(residuals *all, gpfit_model *model, size_t output, gpfit_error *error);
void residuals_release(residuals *all);

/* Copies are one observation, so they do not average their noise away: this is what the model leaves out. */
static inline double residual_extra_variance(const residual *item) {
    return item->noise * (1 - 1 / (double)item->copies);
}

/* Neighbours predict each other, so their residuals correlate unless noise dominates. This is about how much
 * that inflates a sum of squares over them: 1 + the sum of the squared correlations. */
static inline double residuals_inflation(const residuals *all) {
    return 1 + 2 * (1 - all->noise_share) * (1 - all->noise_share);
}

double residuals_input(const residuals *all, size_t i, size_t input); /* encoded */

void residuals_sort_by_input(sort_entry *entries, const residuals *all, size_t input);

#endif
