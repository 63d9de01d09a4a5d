#include <stdlib.h>

#include "core/base/error.h"
#include "core/base/options.h"
#include "core/definition/definition.h"
#include "core/select/select.h"
#include "core/validation/validation.h"
#include "kernels/machine.h"

static gpfit_status fit_all_rows(validation *run, gpfit_error *error) {
    bool is_open = model_is_open(run->model);
    gpfit_status status = (is_open ? model_choose : model_fit)(run->model, &run->options, error);
    if (status || (!is_open && (status = member_find_errors(run->model, error))))
        return status;
    const fit_result *fit = &run->model->fit;
    run->result->summary.evaluations = fit->evaluations;
    run->result->summary.unconverged = fit_fell_short(run->model);
    return fit->stop == FIT_INTERRUPTED ? validation_interrupted(error) : GPFIT_OK;
}

static gpfit_status predict_folds(validation *run, bool refit, bool is_fitted, gpfit_error *error) {
    if (refit)
        return validate_with_refits(run, error);
    gpfit_status status = is_fitted ? GPFIT_OK : fit_all_rows(run, error);
    return status ? status : validate_in_closed_form(run, error);
}

/* *cv is set on success alone. */
static gpfit_status cross_validate(gpfit_cv **cv, gpfit_model *model, bool is_fitted,
                                   gpfit_cv_settings settings, const gpfit_options *options,
                                   gpfit_error *error) {
    const definition *whole = model->definition;
    size_t rows = whole->rows.data.rows;
    validation run = {.model = model,
                      .result = calloc(1, sizeof(gpfit_cv)),
                      .options = options_read(options),
                      .started = machine_seconds()};
    if (!run.result)
        return fail_no_memory(error);
    run.result->predictions = calloc(rows + 1, sizeof(gpfit_cv_prediction));
    if (!settings.group && !settings.forward)
        settings.group = gpfit_config_text(gpfit_model_config(model), "data.group");
    if (!settings.has_seed)
        settings.seed = whole->fit.seed;
    gpfit_status status = run.result->predictions ? GPFIT_OK : fail_no_memory(error);
    if (!status)
        status =
            gpfit_table_select(&run.result->table, whole->table, NULL, gpfit_table_rows(whole->table), error);
    if (!status)
        status = folds_make(&run.folds, &settings, whole->table, whole->table_rows, rows, error);
    if (!status)
        status = predict_folds(&run, settings.refit, is_fitted, error);
    if (!status)
        status = validation_score(&run, error);
    run.result->summary.seconds = machine_seconds() - run.started;
    folds_release(&run.folds);
    if (status)
        gpfit_cv_free(run.result);
    else
        *cv = run.result;
    return status;
}

gpfit_status gpfit_cross_validate(gpfit_cv **cv, const gpfit_config *config, const gpfit_table *table,
                                  const gpfit_cv_settings *settings, const gpfit_options *options,
                                  gpfit_error *error) {
    *cv = NULL;
    gpfit_cv_settings given;
    sized_struct_read(&given, sizeof given, settings);
    gpfit_config *edited = NULL;
    gpfit_model *model = NULL;
    gpfit_status status = gpfit_config_copy(&edited, config, error);
    if (!status && given.group) /* which keeps the column out of "all inputs" */
        status = gpfit_config_set_text(edited, "data.group", given.group, error);
    if (!status)
        status = gpfit_model_create(&model, edited, table, options, error);
    if (!status)
        status = cross_validate(cv, model, false, given, options, error);
    gpfit_model_free(model);
    gpfit_config_free(edited);
    return status;
}

gpfit_status gpfit_model_cross_validate(gpfit_cv **cv, gpfit_model *model, const gpfit_cv_settings *settings,
                                        const gpfit_options *options, gpfit_error *error) {
    *cv = NULL;
    gpfit_cv_settings given;
    sized_struct_read(&given, sizeof given, settings);
    return cross_validate(cv, model, true, given, options, error);
}
