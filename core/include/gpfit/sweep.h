/* A grid of fits, kept in a folder and ranked. docs/sweeps.md describes the file and the folder.
 * Include gpfit.h. */
#ifndef GPFIT_SWEEP_H
#define GPFIT_SWEEP_H

#include "base.h"
#include "config.h"

/* ---- Running ---- */

typedef struct gpfit_sweep gpfit_sweep;

typedef struct {
    size_t size;
    size_t shard, shards; /* only every `shards`th run, from run `shard` (from 0); 0 shards: all runs */
    bool retry_failed;    /* run again what the folder records as failed */
} gpfit_sweep_options;

/* The state of the runs that a call was asked for: runs = ok + failed + missing. */
typedef struct {
    size_t size;
    size_t runs, ok, failed, missing;
    size_t computed; /* by this call; the others were in the folder, or another process did them */
    double seconds;
} gpfit_sweep_counts;

/* Reads a sweep file and its base config. */
GPFIT_API gpfit_status gpfit_sweep_open(gpfit_sweep **sweep, const char *path, gpfit_error *error);
GPFIT_API void gpfit_sweep_free(gpfit_sweep *sweep);

/* The base config, which belongs to the sweep. Edits to it reach every run; the grid comes after them. */
GPFIT_API gpfit_config *gpfit_sweep_base(gpfit_sweep *sweep);

/* Sets a dotted key of the sweep file, such as "cv.folds" or "slurm.time", to a YAML value. */
GPFIT_API gpfit_status gpfit_sweep_set(gpfit_sweep *sweep, const char *key, const char *yaml,
                                       gpfit_error *error);

/* Does the runs that `folder` lacks. A run that fails is recorded, and is no failure of the call.
 * Any number of processes may work on one folder. `which` and `counts` may be NULL. If the progress
 * callback stops it, the result is GPFIT_INTERRUPTED, and the runs that had finished are kept. */
GPFIT_API gpfit_status gpfit_sweep_run(gpfit_sweep *sweep, const char *folder,
                                       const gpfit_sweep_options *which, const gpfit_options *options,
                                       gpfit_sweep_counts *counts, gpfit_error *error);

/* Counts the runs that `folder` holds. Changes nothing. */
GPFIT_API gpfit_status gpfit_sweep_count(gpfit_sweep *sweep, const char *folder, gpfit_sweep_counts *counts,
                                         gpfit_error *error);

/* Whether `folder` holds every run. It stops looking at the first that is missing. */
GPFIT_API bool gpfit_sweep_is_complete(gpfit_sweep *sweep, const char *folder);

/* Ranks the runs that `folder` holds so far, and writes its results.csv. Fits nothing. */
GPFIT_API gpfit_status gpfit_sweep_collect(gpfit_sweep *sweep, const char *folder, gpfit_sweep_counts *counts,
                                           gpfit_error *error);

/* ---- Slurm ---- */

typedef struct {
    size_t size;
    const char *command; /* the gpfit command, as the nodes see it; NULL: "gpfit", found on their PATH */
    bool retry_failed;
} gpfit_slurm_options;

/* Submits the runs that `folder` lacks as a job array, by running sbatch. *job is its number, or 0 if
 * no run is missing. If this sweep's last job is still in the queue, that one is given instead. The
 * tasks take their back end and threads from `options`. The last to finish writes results.csv. */
GPFIT_API gpfit_status gpfit_sweep_submit(gpfit_sweep *sweep, const char *folder,
                                          const gpfit_slurm_options *slurm, const gpfit_options *options,
                                          uint64_t *job, gpfit_error *error);

/* Waits until the job has left the queue, however its tasks ended. If the progress callback stops the
 * wait, the result is GPFIT_INTERRUPTED, and the job goes on. */
GPFIT_API gpfit_status gpfit_sweep_wait(gpfit_sweep *sweep, const char *folder, uint64_t job,
                                        const gpfit_options *options, gpfit_error *error);

/* ---- Reading a folder's ranking ---- */

typedef struct gpfit_ranking gpfit_ranking;

typedef enum { GPFIT_RUN_OK = 0, GPFIT_RUN_FAILED = 1 } gpfit_run_status;

/* One finished run. Its text lasts until the ranking's next read. A figure that it lacks is NaN. */
typedef struct {
    size_t size;
    const char *run;           /* the key of its content and data */
    const char *const *labels; /* its alternative for each grid key */
    gpfit_run_status status;
    size_t group; /* from 1: runs scored on the same values of the same target; 0 if it failed */
    size_t rank;  /* from 1, within its group; 0 if it failed */
    size_t rows;
    double score; /* the figure that gpfit_ranking_metric names */
    double log_marginal_likelihood, loo_rmse, loo_nlpd, cv_rmse, cv_nlpd, seconds;
    const char *message;     /* why it failed, or its warnings; may be empty */
    const char *config_path; /* the run's whole config */
    const char *model_path;  /* NULL if it failed */
} gpfit_ranked_run;

/* Opens the ranking that gpfit_sweep_collect last wrote. */
GPFIT_API gpfit_status gpfit_ranking_open(gpfit_ranking **ranking, const char *folder, gpfit_error *error);
GPFIT_API void gpfit_ranking_free(gpfit_ranking *ranking);

GPFIT_API size_t gpfit_ranking_run_count(const gpfit_ranking *ranking);
GPFIT_API size_t gpfit_ranking_group_count(const gpfit_ranking *ranking);
GPFIT_API size_t gpfit_ranking_key_count(const gpfit_ranking *ranking);
GPFIT_API const char *gpfit_ranking_key(const gpfit_ranking *ranking, size_t index);
GPFIT_API const char *gpfit_ranking_metric(const gpfit_ranking *ranking); /* such as "loo_nlpd" */

/* Runs come group by group, best first, and then those that failed. They are read from the folder
 * as they are asked for, which is fastest in order. */
GPFIT_API gpfit_status gpfit_ranking_read(gpfit_ranking *ranking, size_t index, gpfit_ranked_run *run,
                                          gpfit_error *error);

#endif
