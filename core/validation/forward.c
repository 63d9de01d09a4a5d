/* Forecasts at fixed parameters: one posterior predicts each period, and then takes it in. */
#include <stdlib.h>

#include "core/model/doubt.h"
#include "core/model/forecast.h"
#include "core/model/moments.h"
#include "core/validation/validation.h"

typedef struct {
    dataset sorted;
    gp_posterior *posterior; /* of the rows before the period in hand */
    double *label_counts;    /* of those rows */
} forecaster;

static gpfit_status predict_period(latent_moments *moments, forecaster *self, const fold_set *folds,
                                   size_t fold, gpfit_model *member, gpfit_error *error) {
    gp_engine *engine;
    gpfit_status status = model_engine(member, &engine, error);
    if (!status && fold == 0 &&
        (!dataset_copy(&self->sorted, NULL, &member->definition->rows.data, folds->order, folds->rows) ||
         !(self->label_counts = zeros_create(member->definition->parameters.count, 1))))
        status = fail_no_memory(error);
    if (status)
        return status;
    size_t first = fold ? folds->first[fold - 1] : 0;
    dataset last = dataset_slice(&self->sorted, first, folds->first[fold] - first),
            period = dataset_slice(&self->sorted, folds->first[fold], fold_size(folds, fold));
    status = fold ? gp_extend(self->posterior, &last, error)
                  : gp_condition(&self->posterior, engine, member->definition->program, &last,
                                 model_values(member), error);
    if (status || (status = member_moments(moments, member, self->posterior, &period, NULL, false, error)))
        return status;
    labels_count(self->label_counts, member, &last, NULL, last.rows, 1);
    labels_doubt(moments, member, &period, NULL, period.rows, self->label_counts);
    return GPFIT_OK;
}

gpfit_status validate_forward(validation *run, gpfit_error *error) {
    size_t members = model_member_count(run->model);
    forecaster forecasters[MOST_MEMBERS] = {0};
    latent_moments *moments = moments_create(run->model, run->folds.rows);
    gpfit_status status = moments ? GPFIT_OK : fail_no_memory(error);
    for (size_t fold = 0; !status && fold < run->folds.count; fold++) {
        if (!validation_proceed(run, fold, 0))
            status = validation_interrupted(error);
        for (size_t k = 0; !status && k < members; k++)
            status = predict_period(moments_of(moments, run->model, k, fold_size(&run->folds, fold)),
                                    &forecasters[k], &run->folds, fold, model_member(run->model, k), error);
        if (!status)
            validation_record(run, fold, run->model, moments);
    }
    for (size_t k = 0; k < members; k++) {
        gp_posterior_free(forecasters[k].posterior);
        free(forecasters[k].sorted.storage);
        free(forecasters[k].label_counts);
    }
    free(moments);
    return status;
}
