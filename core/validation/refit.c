/* A model for each fold, made from a table that lacks the fold's rows, so that nothing can leak: not
 * through the transforms, nor through starting values. Folds are fitted in step, a wave at a time. */
#include <stdlib.h>

#include "core/base/error.h"
#include "core/definition/definition.h"
#include "core/model/forecast.h"
#include "core/model/moments.h"
#include "core/select/select.h"
#include "core/validation/validation.h"

/* A wave is wide enough to fill a GPU, and its models' copies of the table hold so many cells at most. */
enum { WAVE_FOLDS = 128, WAVE_CELLS = 2000000 };

typedef struct {
    validation *run;
    gp_engine *engine;
    size_t first, count; /* folds */
    gpfit_model *models[WAVE_FOLDS];
    gpfit_error errors[WAVE_FOLDS];
    size_t *rows; /* [rows] scratch */
    bool stopped;
} wave;

static gpfit_status fail_in_fold(gpfit_error *error, size_t fold, const gpfit_error *cause) {
    return fail_with(error, cause->status, "fold %zu: %s", fold + 1, cause->message);
}

static gpfit_status create_fold_model(wave *self, size_t member) {
    const gpfit_model *whole = self->run->model;
    gpfit_error *error = &self->errors[member];
    size_t count = fold_training_rows(&self->run->folds, self->first + member, self->rows);
    for (size_t i = 0; i < count; i++)
        self->rows[i] = whole->definition->table_rows[self->rows[i]];
    gpfit_table *training = NULL;
    gpfit_status status = gpfit_table_select(&training, gpfit_model_table(whole), self->rows, count, error);
    if (!status)
        status = model_create_for_part(&self->models[member], gpfit_model_config(whole), training,
                                       whole->definition, NULL, error);
    if (!status)
        model_lend_engine(self->models[member], self->engine);
    gpfit_table_free(training);
    return status;
}

/* Of the table's rows in self->rows, which are those of the fold. */
static gpfit_status ask_member(latent_moments *moments, wave *self, size_t fold, gpfit_model *member,
                               gpfit_error *error) {
    const validation *run = self->run;
    size_t count = fold_size(&run->folds, fold);
    encoded_rows held_out = {0};
    gp_posterior *posterior;
    gpfit_status status = encoder_encode(&held_out, member->definition->encoder,
                                         gpfit_model_table(run->model), self->rows, count, true, error);
    if (!status)
        status = model_posterior(member, &posterior, error);
    if (!status)
        status = member_moments(moments, member, posterior, &held_out.data, &held_out, false, error);
    model_drop_posterior(member);
    encoded_rows_release(&held_out);
    return status;
}

static gpfit_status predict_fold(wave *self, size_t index) {
    validation *run = self->run;
    gpfit_model *model = self->models[index];
    gpfit_error *error = &self->errors[index];
    size_t fold = self->first + index, count = fold_size(&run->folds, fold);
    for (size_t i = 0; i < count; i++)
        self->rows[i] = run->model->definition->table_rows[fold_rows(&run->folds, fold)[i]];
    latent_moments *moments = moments_create(model, count);
    gpfit_status status = moments ? GPFIT_OK : fail_no_memory(error);
    for (size_t k = 0; !status && k < model_member_count(model); k++)
        status = ask_member(moments_of(moments, model, k, count), self, fold, model_member(model, k), error);
    if (!status)
        validation_record(run, fold, model, moments);
    free(moments);
    run->result->summary.evaluations += model->fit.evaluations;
    run->result->summary.unconverged += fit_fell_short(model);
    return status;
}

/* The fit counts starts; the caller hears of folds. */
static bool relay_progress(const gpfit_progress *progress, void *context) {
    wave *self = context;
    size_t done = self->first + (progress->total ? self->count * progress->done / progress->total : 0);
    self->stopped = self->stopped || !validation_proceed(self->run, done, progress->evaluations);
    return !self->stopped;
}

static gpfit_status run_wave(wave *self, gpfit_error *error) {
    for (size_t i = 0; i < self->count; i++) {
        self->errors[i] = (gpfit_error)GPFIT_INIT(gpfit_error);
        if (create_fold_model(self, i))
            return fail_in_fold(error, self->first + i, &self->errors[i]);
    }
    gpfit_options relay = {.size = sizeof relay, .progress = relay_progress, .context = self};
    gpfit_status status =
        model_choose_many(self->models, self->errors, self->count, self->engine, &relay, error);
    if (!status && self->stopped)
        status = validation_interrupted(error);
    for (size_t i = 0; !status && i < self->count; i++)
        if (self->errors[i].status || predict_fold(self, i))
            status = fail_in_fold(error, self->first + i, &self->errors[i]);
    return status;
}

static size_t wave_width(const validation *run) {
    size_t fitting = WAVE_CELLS / (run->folds.rows * gpfit_table_columns(gpfit_model_table(run->model)));
    return fitting < 1 ? 1 : fitting < WAVE_FOLDS ? fitting : WAVE_FOLDS;
}

gpfit_status validate_with_refits(validation *run, gpfit_error *error) {
    size_t folds = run->folds.count, width = wave_width(run), *rows = calloc(run->folds.rows, sizeof *rows);
    wave *self = calloc(1, sizeof *self);
    gpfit_status status =
        self && rows ? model_engine(run->model, &self->engine, error) : fail_no_memory(error);
    for (size_t first = 0; !status && first < folds; first += width) {
        self->run = run;
        self->rows = rows;
        self->first = first;
        self->count = folds - first < width ? folds - first : width;
        status = run_wave(self, error);
        for (size_t i = 0; i < self->count; i++) {
            gpfit_model_free(self->models[i]);
            self->models[i] = NULL;
        }
    }
    free(rows);
    free(self);
    return status;
}
