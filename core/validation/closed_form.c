/* Folds from one factorization of all the rows. */
#include <stdlib.h>

#include "core/validation/validation.h"

gpfit_status validate_in_closed_form(validation *run, gpfit_error *error) {
    size_t functions = parameters_function_count(&run->model->definition->parameters);
    gp_posterior *posterior = NULL;
    latent_moments *moments = calloc(run->folds.rows * functions, sizeof *moments);
    gpfit_status status = moments ? model_posterior(run->model, &posterior, error) : fail_no_memory(error);

    for (size_t fold = 0; !status && fold < run->folds.count; fold++) {
        const size_t *rows = fold_rows(&run->folds, fold), size = fold_size(&run->folds, fold);
        status = validation_proceed(run, fold, 0) ? gp_held_out(posterior, rows, size, moments, error)
                                                  : validation_interrupted(error);
        for (size_t i = 0; !status && i < size; i++)
            validation_record(run, fold, rows[i], run->model, moments + i * functions);
    }
    free(moments);
    return status;
}
