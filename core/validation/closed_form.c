/* Folds from one fit of all the rows. */
#include <stdlib.h>
#include <string.h>

#include "core/model/doubt.h"
#include "core/model/forecast.h"
#include "core/validation/validation.h"

static held_out_folds held_out_of(const fold_set *folds) {
    return (held_out_folds){folds->count, folds->order, folds->first};
}

/* joined[rows][functions] is NULL unless the member joins the folds. */
static gpfit_status ask_member(latent_moments *moments, gpfit_model *member, latent_moments *joined,
                               const fold_set *folds, size_t fold, gpfit_error *error) {
    const size_t *rows = fold_rows(folds, fold), size = fold_size(folds, fold),
                 functions = model_function_count(member);
    if (!joined)
        return folds->forward
                   ? member_relearn(moments, member, folds->order, folds->first[fold], rows, size, error)
                   : member_held_out(moments, member, rows, size, error);
    gpfit_status status = fold < MOST_RELEARNED_FOLDS
                              ? member_held_out_joined(joined, member, held_out_of(folds), fold, error)
                              : GPFIT_OK;
    memcpy(moments, joined + folds->first[fold] * functions, size * functions * sizeof *moments);
    return status;
}

static gpfit_status make_room_to_join(latent_moments **joined, gpfit_model *member, const fold_set *folds,
                                      gpfit_error *error) {
    bool joins = false;
    gpfit_status status =
        folds->forward ? GPFIT_OK : member_joins_folds(&joins, member, held_out_of(folds), error);
    if (joins && !(*joined = calloc(folds->rows * model_function_count(member), sizeof **joined)))
        return fail_no_memory(error);
    return status;
}

gpfit_status validate_in_closed_form(validation *run, gpfit_error *error) {
    size_t members = model_member_count(run->model);
    latent_moments *moments = moments_create(run->model, run->folds.rows), *joined[MOST_MEMBERS] = {0};
    gpfit_status status = moments ? GPFIT_OK : fail_no_memory(error);
    for (size_t k = 0; !status && k < members; k++)
        status = make_room_to_join(&joined[k], model_member(run->model, k), &run->folds, error);
    for (size_t fold = 0; !status && fold < run->folds.count; fold++) {
        size_t size = fold_size(&run->folds, fold);
        if (!validation_proceed(run, fold, 0))
            status = validation_interrupted(error);
        for (size_t k = 0; !status && k < members; k++)
            status = ask_member(moments_of(moments, run->model, k, size), model_member(run->model, k),
                                joined[k], &run->folds, fold, error);
        if (!status)
            validation_record(run, fold, run->model, moments);
    }
    for (size_t k = 0; k < members; k++)
        free(joined[k]);
    free(moments);
    return status;
}
