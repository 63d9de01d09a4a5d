/* A sweep file, checked, with every data file found and hashed. Runs are worked out from their
 * numbers and never listed, so a plan is the size of the file. It may be read from several threads. */
#ifndef GPFIT_CORE_SWEEP_PLAN_H
#define GPFIT_CORE_SWEEP_PLAN_H

#include "core/sweep/sweep.h"
#include "gpfit/analysis.h"

enum { SWEEP_MAX_RUNS = 10000000 };

/* In the order of results.csv's columns. */
typedef enum {
    METRIC_LIKELIHOOD,
    METRIC_LOO_RMSE,
    METRIC_LOO_NLPD,
    METRIC_CV_RMSE,
    METRIC_CV_NLPD,
    METRICS
} sweep_metric;

extern const char *const SWEEP_METRIC_NAMES[METRICS + 1]; /* ends with NULL */

typedef struct {
    const char *label;
    const doc_node *value; /* a data file in it has an absolute path */
} grid_alternative;

typedef struct {
    const char *key;
    grid_alternative *alternatives;
    size_t count;
    size_t stride; /* runs from one alternative to the next: the last key varies fastest */
} grid_axis;

typedef struct {
    const char *path;
    uint64_t hash; /* of its bytes; of its path if it cannot be read */
    int failure;   /* errno, or 0 */
} data_file;

typedef struct {
    arena memory;
    const doc_node *source; /* the sweep file */
    const doc_node *base;   /* its data file has an absolute path */
    grid_axis *axes;
    size_t axis_count, run_count;
    size_t *order; /* [axis_count] as they are applied: `kernel` comes before `kernel.scale` */
    data_file *files;
    size_t file_count;
    bool has_cv;
    gpfit_cv_settings cv;
    sweep_metric rank_by;
} sweep_plan;

/* The sweep must outlive the plan. Release it whatever the status. */
gpfit_status sweep_plan_make(sweep_plan *plan, const gpfit_sweep *sweep, gpfit_error *error);
void sweep_plan_release(sweep_plan *plan);

/* A sweep file that gives the same runs from anywhere, whatever becomes of the original and its base. */
gpfit_status sweep_plan_write(char **yaml, const sweep_plan *plan, gpfit_error *error);

/* One combination of the grid. */
typedef struct {
    arena memory;
    const doc_node *config;
    const data_file *data; /* NULL if the config names none */
    uint64_t key;
    gpfit_error clash; /* set if a grid key does not fit this config: the run then fails with it */
} sweep_point;

/* Fails only without memory. Release the point whatever the status. */
gpfit_status sweep_point_make(sweep_point *point, const sweep_plan *plan, size_t run, gpfit_error *error);
void sweep_point_release(sweep_point *point);

gpfit_status sweep_run_key(uint64_t *key, const sweep_plan *plan, size_t run, gpfit_error *error);

/* Fails if no run has a valid config, as with a mistyped grid key. */
gpfit_status sweep_plan_check(const sweep_plan *plan, gpfit_error *error);

static inline const grid_alternative *grid_alternative_of(const grid_axis *axis, size_t run) {
    return &axis->alternatives[run / axis->stride % axis->count];
}

#endif
