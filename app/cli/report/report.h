/* The pages of `gpfit report`, and the sections that they are made of. */
#ifndef GPFIT_REPORT_H
#define GPFIT_REPORT_H

#include <string.h>

#include "app/cli/model/model.h"
#include "app/cli/report/plot.h"

gpfit_status report_model(FILE *page, const cli *call, gpfit_model *model, gpfit_error *error);
gpfit_status report_sweep(FILE *page, const char *folder, gpfit_error *error);
gpfit_status report_trials(FILE *page, const cli *call, const gpfit_config *config, gpfit_error *error);

/* Its multiples, less their whole parts, spread evenly and keep to no period. */
#define GOLDEN_STEP 0.6180339887498949

/* What the sections of a model's page share. */
typedef struct {
    FILE *page;
    const cli *call;
    gpfit_model *model;
    gpfit_summary summary; /* with the name, rows and log_target of the output in hand */
    size_t output;
    size_t inputs;
    double *points; /* [rows][inputs] */
    double *target; /* [rows] */
    size_t *order;  /* [inputs] the most important first, and any of the exposure last */
    size_t varied;  /* the inputs that are not the exposure's */
    /* With a column of exposures, counts are predicted at the usual one, `per`, and drawn as rates. */
    size_t exposure; /* that input, or GPFIT_NONE */
    double per;
    double *shown;        /* [rows] the target or its rate */
    const char *quantity; /* and its name */
} model_report;

static inline axis report_target_axis(const model_report *report, const char *name) {
    return axis_named(name, report->summary.log_target ? AXIS_LOG : AXIS_LINEAR);
}

static inline bool report_is_in_logs(const model_report *report) {
    return report->summary.log_target || !strcmp(report->summary.link, "log");
}

static inline bool report_is_of_classes(const model_report *report) {
    return !strcmp(report->summary.link, "logit");
}

/* Fills the arrays that are asked for, in the units of `shown`, from values[count][inputs]. */
gpfit_status report_predict(const model_report *report, const double *values, size_t count,
                            gpfit_prediction prediction, gpfit_error *error);

/* How many times the shortest period along an input fits in its range; 0 if it has none. */
double report_most_cycles(const model_report *report, size_t input);
gpfit_status report_folds(const model_report *report, gpfit_error *error);
gpfit_status report_curves(const model_report *report, gpfit_error *error);
gpfit_status report_maps(const model_report *report, gpfit_error *error);
gpfit_status report_classes(const model_report *report,
                            gpfit_error *error); /* in place of an output's sections */
void report_subject(const model_report *report);
void report_warnings(const model_report *report);
void report_errors(const model_report *report);
void report_kernel(const model_report *report);
void report_checks(const model_report *report, const gpfit_leave_one_out *scores);
void report_residuals(const model_report *report, const gpfit_leave_one_out *scores);
void report_trace(const model_report *report);

/* values[i] is trial i + 1's result, or NaN. Unless `eligible` is NULL, only those trials can be the best. */
void report_best_so_far(FILE *page, const char *target, bool maximize, const double *values,
                        const bool *eligible, size_t count);

#endif
