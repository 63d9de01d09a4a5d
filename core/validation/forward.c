/* Forecasts at fixed parameters: one posterior predicts each period, and then takes it in. */
#include <stdlib.h>

#include "core/validation/validation.h"

gpfit_status validate_forward(validation *run, gpfit_error *error) {
    const definition *whole = run->model->definition;
    dataset sorted;
    if (!dataset_copy(&sorted, NULL, &whole->rows.data, run->folds.order, run->folds.rows))
        return fail_no_memory(error);
    gp_engine *engine;
    gp_posterior *posterior = NULL;
    dataset period = dataset_slice(&sorted, 0, run->folds.first[0]);
    gpfit_status status = model_engine(run->model, 1, &engine, error);
    if (!status)
        status = gp_condition(&posterior, engine, whole->program, &period, model_values(run->model), error);
    for (size_t fold = 0; !status && fold < run->folds.count; fold++) {
        if (!validation_proceed(run, fold, 0))
            status = validation_interrupted(error);
        else if (fold > 0)
            status = gp_extend(posterior, &period, error);
        period = dataset_slice(&sorted, run->folds.first[fold], fold_size(&run->folds, fold));
        if (!status)
            status = validation_predict(run, fold, run->model, posterior, &period, error);
    }
    gp_posterior_free(posterior);
    free(sorted.storage);
    return status;
}
