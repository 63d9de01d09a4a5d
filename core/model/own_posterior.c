/* The posterior and its draws, as callers get them. */
#include "core/model/model.h"

gpfit_status gpfit_model_posterior(gpfit_model *model, const gpfit_points *points,
                                   const gpfit_posterior *posterior, const gpfit_options *options,
                                   gpfit_error *error) {
    return member_posterior(model, points, posterior, options, error);
}

gpfit_status gpfit_model_sample(gpfit_model *model, const gpfit_points *points, size_t sample_count,
                                uint64_t seed, double *samples, const gpfit_options *options,
                                gpfit_error *error) {
    return member_sample(model, points, sample_count, seed, samples, options, error);
}
