/* The distribution of a new observation in its own units: the members' mixed by their weights. */
#ifndef GPFIT_CORE_FORECAST_H
#define GPFIT_CORE_FORECAST_H

#include "core/model/model.h"
#include <stdlib.h>

typedef struct {
    const gpfit_model *model;
    size_t output;
    const latent_moments *moments; /* member k's begin at moments[k * stride] */
    size_t stride;
    const double *weights; /* [members], or NULL for the model's own */
} forecast;

/* moments[members][rows][functions], for the caller to free; NULL without memory. */
static inline latent_moments *moments_create(const gpfit_model *model, size_t rows) {
    return calloc(model_member_count(model) * rows * model_function_count(model) + 1, sizeof(latent_moments));
}

static inline latent_moments *moments_of(latent_moments *moments, const gpfit_model *model, size_t member,
                                         size_t rows) {
    return moments + member * rows * model_function_count(model);
}

static inline forecast forecast_of(const gpfit_model *model, size_t output, const latent_moments *moments,
                                   size_t row, size_t rows) {
    return (forecast){model, output, moments + row * model_function_count(model),
                      rows * model_function_count(model), NULL};
}

/* For a training row that was held out: the members' weights as they would be without it, which are theirs
 * over their densities of it. That is not tempered as the weights are, since the row also helped to pick the
 * members. */
void forecast_unlearn(forecast *self, double weights[MOST_MEMBERS], double own_target);

/* These are the functions of core/inference/predictive.h, under any transform and for any members. */
void forecast_classes(double *probabilities, forecast self);
own_prediction forecast_summary(forecast self, double z);
double forecast_nlpd(forecast self, double own_target);
double forecast_z(forecast self, double own_target);

/* A belief's mean, held to within one deviation of the target's bounds. Forecasts go by it. */
double member_held_mean(const gpfit_model *member, size_t output, latent_moments latent);

/* The summary of one member that has one function. With z = 0, only `mean` and `sd_latent` are to be read. */
own_prediction member_summary(const gpfit_model *member, size_t output, latent_moments latent, double z);

#endif
