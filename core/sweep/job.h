/* One run on its way from a config to a record: load, fit (see schedule.c), score, store.
 *
 * What goes wrong with the run itself goes into its record. A function here fails only if the whole
 * sweep should stop. */
#ifndef GPFIT_CORE_SWEEP_JOB_H
#define GPFIT_CORE_SWEEP_JOB_H

#include "core/model/model.h"
#include "core/sweep/record.h"

typedef struct {
    sweep_point point;
    gpfit_model *model; /* NULL once the run has failed */
    sweep_record record;
} sweep_job;

/* Makes the model of the job's point, with the back end and threads of `options`. */
gpfit_status sweep_job_load(sweep_job *job, const gpfit_options *options, gpfit_error *error);

void sweep_job_fail(sweep_job *job, const gpfit_error *cause);

/* Scores the fitted model. If the progress callback stops that, the record is not to be stored. */
void sweep_job_score(sweep_job *job, const sweep_plan *plan, const gpfit_options *options);

gpfit_status sweep_job_store(const sweep_job *job, const sweep_folder *folder, gpfit_error *error);

void sweep_job_release(sweep_job *job);

#endif
