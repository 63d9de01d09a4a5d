#include "core/sweep/job.h"
#include "core/diagnostics/diagnostics.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/config/config.h"
#include "core/config/values.h"
#include "core/sweep/fingerprint.h"
#include "kernels/machine.h"

void sweep_job_fail(sweep_job *job, const gpfit_error *cause) {
    sweep_record failed = sweep_record_empty();
    failed.failed = true;
    failed.try_again = cause->status == GPFIT_NO_MEMORY;
    failed.rows = job->record.rows;
    failed.seconds = job->record.seconds;
    sweep_record_say(&failed, cause->message);
    job->record = failed;
    gpfit_model_free(job->model);
    job->model = NULL;
}

void sweep_job_release(sweep_job *job) {
    gpfit_model_free(job->model);
    sweep_point_release(&job->point);
}

/* ---- Loading ---- */

static void keep_note(const char *text, void *record) {
    sweep_record_say(record, text);
}

static gpfit_status create_model(sweep_job *job, const gpfit_options *options, gpfit_error *error) {
    const sweep_point *point = &job->point;
    if (point->clash.status)
        return fail_with(error, point->clash.status, "%s", point->clash.message);
    if (point->data && point->data->failure) {
        errno = point->data->failure;
        return fail_with(error, GPFIT_BAD_INPUT, "cannot read %s: %m", point->data->path);
    }
    gpfit_options noting = *options;
    noting.progress = NULL;
    noting.note = keep_note;
    noting.context = &job->record;
    gpfit_config *config = NULL;
    gpfit_status status = config_from_document(&config, point->config, "", error);
    if (!status)
        status = gpfit_model_create(&job->model, config, NULL, &noting, error);
    gpfit_config_free(config);
    return status;
}

gpfit_status sweep_job_load(sweep_job *job, const gpfit_options *options, gpfit_error *error) {
    double started = machine_seconds();
    gpfit_error cause = GPFIT_INIT(gpfit_error);
    job->record = sweep_record_empty();
    if (create_model(job, options, &cause))
        sweep_job_fail(job, &cause);
    if (job->model) {
        gpfit_summary summary = GPFIT_INIT(gpfit_summary);
        gpfit_model_summary(job->model, &summary);
        job->record.rows = summary.rows;
    }
    job->record.seconds = machine_seconds() - started;

    /* The key stands for the bytes that the plan saw, so nothing from other bytes may be stored under it. */
    const data_file *data = job->point.data;
    uint64_t hash;
    if (data && !data->failure && !(fingerprint_file(&hash, data->path) && hash == data->hash))
        return fail_with(error, GPFIT_FAILED, "%s changed while the sweep was running; start it again",
                         data->path);
    return GPFIT_OK;
}

/* ---- Scoring ---- */

/* A probability does not compare with a density. */
static uint64_t measure_of(const sweep_job *job) {
    return family_is_discrete(job->model->definition->spec.likelihood);
}

/* Leave-one-out scores are in the target's own units, so they compare wherever the same values were
 * predicted, in any order. A likelihood also depends on the scale on which they were modelled. */
static gpfit_status score_fit(sweep_job *job, gpfit_error *error) {
    gpfit_summary summary = GPFIT_INIT(gpfit_summary);
    gpfit_leave_one_out held_out = GPFIT_INIT(gpfit_leave_one_out);
    gpfit_model_summary(job->model, &summary);
    gpfit_status status = gpfit_model_leave_one_out(job->model, &held_out, error);
    if (!status && !gpfit_model_member_count(job->model)) /* a choice comes with its warnings */
        status = model_diagnose(job->model, error);
    if (!status)
        status = model_draw_parameters(job->model, NULL, error);
    if (status)
        return status;
    sweep_record *record = &job->record;
    record->metrics[METRIC_LIKELIHOOD] = summary.log_marginal_likelihood;
    record->metrics[METRIC_LOO_RMSE] = held_out.rmse;
    record->metrics[METRIC_LOO_NLPD] = held_out.nlpd;
    for (size_t row = 0; row < held_out.rows; row++)
        record->bases[BASIS_LOO] += fingerprint_join(0, fingerprint_number(held_out.actual[row]));
    record->bases[BASIS_LOO] += measure_of(job);
    bool standardized = true;
    status =
        doc_flag(&standardized, doc_get_path(job->point.config, "data.standardize"), "standardize", error);
    record->bases[BASIS_LIKELIHOOD] = fingerprint_join(
        record->bases[BASIS_LOO], 2 * summary.log_target + (standardized || measure_of(job)));
    gpfit_output output = GPFIT_INIT(gpfit_output);
    for (size_t i = 0; gpfit_model_output(job->model, i, &output); i++)
        if (!output.log_target && strcmp(output.transform, "none") != 0)
            record->bases[BASIS_LIKELIHOOD] = text_hash(record->bases[BASIS_LIKELIHOOD], output.transform);
    for (size_t i = 1; gpfit_model_output(job->model, i, &output); i++)
        record->bases[BASIS_LIKELIHOOD] =
            fingerprint_join(record->bases[BASIS_LIKELIHOOD], output.log_target);
    for (size_t i = 0; i < gpfit_model_warning_count(job->model); i++)
        sweep_record_say(record, gpfit_model_warning(job->model, i));
    return status;
}

static gpfit_status score_folds(sweep_job *job, const gpfit_cv_settings *settings,
                                const gpfit_options *options, gpfit_error *error) {
    gpfit_cv *cv;
    gpfit_status status = gpfit_model_cross_validate(&cv, job->model, settings, options, error);
    if (status)
        return status;
    gpfit_cv_summary summary = GPFIT_INIT(gpfit_cv_summary);
    gpfit_cv_summarize(cv, &summary);
    job->record.metrics[METRIC_CV_RMSE] = summary.rmse;
    job->record.metrics[METRIC_CV_NLPD] = summary.nlpd;
    gpfit_cv_prediction tested = GPFIT_INIT(gpfit_cv_prediction);
    for (size_t i = 0; gpfit_cv_prediction_at(cv, i, &tested); i++)
        job->record.bases[BASIS_CV] += fingerprint_join(tested.fold, fingerprint_number(tested.observed));
    job->record.bases[BASIS_CV] += measure_of(job);
    gpfit_cv_free(cv);
    return GPFIT_OK;
}

void sweep_job_score(sweep_job *job, const sweep_plan *plan, const gpfit_options *options) {
    double started = machine_seconds();
    gpfit_error cause = GPFIT_INIT(gpfit_error);
    gpfit_status status = score_fit(job, &cause);
    if (!status && plan->has_cv)
        status = score_folds(job, &plan->cv, options, &cause);
    job->record.seconds += machine_seconds() - started;
    if (status)
        sweep_job_fail(job, &cause);
}

/* ---- Storing ---- */

/* What a killed process left half written. Called once the run is stored. */
static void remove_leftovers(const char *path) {
    DIR *listing = opendir(path);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fnmatch(".gpfit-*.tmp", entry->d_name, 0) == 0)
            unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
}

static gpfit_status store_files(const sweep_job *job, const sweep_folder *folder, gpfit_error *error) {
    uint64_t key = job->point.key;
    char *yaml;
    gpfit_status status = doc_write(&yaml, job->point.config, DOC_PAGE, error);
    if (status)
        return status;
    status = gpfit_write_file(sweep_run_file(folder, key, "config.yaml").text, yaml, strlen(yaml), error);
    free(yaml);
    if (!status && job->model)
        status = gpfit_model_save(job->model, sweep_run_file(folder, key, "model.json").text, error);
    return status ? status : sweep_record_write(&job->record, folder, key, error);
}

gpfit_status sweep_job_store(const sweep_job *job, const sweep_folder *folder, gpfit_error *error) {
    sweep_path path = sweep_run_file(folder, job->point.key, "");
    gpfit_status status = sweep_make_folder(path.text, error);
    if (status)
        return status;
    status = store_files(job, folder, error);
    if (!status)
        remove_leftovers(path.text);
    /* Where there are no locks, another process may have finished first and removed this one's files. */
    sweep_record stored;
    return status && sweep_record_read(&stored, folder, job->point.key) ? GPFIT_OK : status;
}
