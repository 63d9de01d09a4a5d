/* Folds from one fit of all the rows. */
#include <stdlib.h>

#include "core/model/doubt.h"
#include "core/model/forecast.h"
#include "core/validation/validation.h"

static gpfit_status ask_member(latent_moments *moments, gpfit_model *member, const fold_set *folds,
                               size_t fold, gpfit_error *error) {
    const size_t *rows = fold_rows(folds, fold), size = fold_size(folds, fold);
    return folds->forward
               ? member_relearn(moments, member, folds->order, folds->first[fold], rows, size, error)
               : member_held_out(moments, member, rows, size, error);
}

gpfit_status validate_in_closed_form(validation *run, gpfit_error *error) {
    size_t members = model_member_count(run->model);
    latent_moments *moments = moments_create(run->model, run->folds.rows);
    gpfit_status status = moments ? GPFIT_OK : fail_no_memory(error);
    for (size_t fold = 0; !status && fold < run->folds.count; fold++) {
        size_t size = fold_size(&run->folds, fold);
        if (!validation_proceed(run, fold, 0))
            status = validation_interrupted(error);
        for (size_t k = 0; !status && k < members; k++)
            status = ask_member(moments_of(moments, run->model, k, size), model_member(run->model, k),
                                &run->folds, fold, error);
        if (!status)
            validation_record(run, fold, run->model, moments);
    }
    free(moments);
    return status;
}
