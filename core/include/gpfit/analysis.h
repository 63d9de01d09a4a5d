/* Judging a model: cross-validation, and the importance of its inputs. Include gpfit.h. */
#ifndef GPFIT_ANALYSIS_H
#define GPFIT_ANALYSIS_H

#include "model.h"

/* ---- Cross-validation ---- */

/* NULL, or all zeros, asks for leave-one-out at the parameters fitted to all rows. */
typedef struct {
    size_t size;
    size_t folds;        /* 0: one for each row or group, or 5 with `forward` */
    bool refit;          /* fit transforms and parameters anew, without each fold's rows */
    bool has_seed;       /* false: the config's fit.seed shuffles the rows */
    const char *group;   /* a column: rows with the same label share a fold; NULL for data.group */
    const char *forward; /* a column of numbers or dates: each fold is predicted from earlier rows only */
    uint64_t seed;
} gpfit_cv_settings;

/* Scores over the tested rows, for a new observation (so with noise), in the target's own units.
 * Each *_se is a standard error, and is NaN where only one row, group or period was tested. */
typedef struct {
    size_t size;
    size_t rows, folds;
    double rmse, rmse_se;
    double nlpd, nlpd_se; /* mean negative log predictive density */
    double coverage95, coverage95_se;
    size_t evaluations; /* of the likelihood and its gradient, in all the fits that this call made */
    size_t unconverged; /* how many of those fits stopped before they converged */
    double seconds;
    const char *target; /* lives as long as the gpfit_cv */
} gpfit_cv_summary;

/* What was predicted for one row while it was held out. */
typedef struct {
    size_t size;
    size_t row;  /* in the table, from 0 */
    size_t fold; /* from 0 */
    double observed, mean, sd;
    double lower, upper; /* the central 95% interval */
    double nlpd;
    size_t output; /* in data.target */
} gpfit_cv_prediction;

typedef struct gpfit_cv gpfit_cv;

/* Fits the config and cross-validates it. A NULL table stands for the config's data.file. The folds
 * depend only on the settings, the seed and the rows, never on the model. */
GPFIT_API gpfit_status gpfit_cross_validate(gpfit_cv **cv, const gpfit_config *config,
                                            const gpfit_table *table, const gpfit_cv_settings *settings,
                                            const gpfit_options *options, gpfit_error *error);

/* The same for a model as it stands, which is not fitted again. A `group` or `forward` column must be in
 * gpfit_model_table, and a group column stays an input if the model has it as one. */
GPFIT_API gpfit_status gpfit_model_cross_validate(gpfit_cv **cv, gpfit_model *model,
                                                  const gpfit_cv_settings *settings,
                                                  const gpfit_options *options, gpfit_error *error);

/* Several outputs are held out a whole row at a time. Then `rows` counts their cells, and rmse counts each
 * error in its output's deviations. */
GPFIT_API void gpfit_cv_summarize(const gpfit_cv *cv, gpfit_cv_summary *summary);

/* The scores of one of them. False if data.target is no list, or has no such entry. */
GPFIT_API bool gpfit_cv_summarize_output(const gpfit_cv *cv, size_t output, gpfit_cv_summary *summary);

/* Predictions are in the table's order. False if `index` is not below the summary's `rows`. */
GPFIT_API bool gpfit_cv_prediction_at(const gpfit_cv *cv, size_t index, gpfit_cv_prediction *prediction);

/* The table that the predictions' rows refer to. It lasts as long as `cv`. */
GPFIT_API const gpfit_table *gpfit_cv_table(const gpfit_cv *cv);

/* Of a categorical target, `observed` and `mean` are indices for this; NULL past the last class. */
GPFIT_API const char *gpfit_cv_class(const gpfit_cv *cv, size_t index);
GPFIT_API void gpfit_cv_free(gpfit_cv *cv);

/* ---- Importance ---- */

typedef struct {
    size_t size;
    size_t samples; /* 0: 4096. The model is evaluated at samples * (inputs + 2) points. */
    uint64_t seed;
    size_t output; /* which of several targets */
} gpfit_importance_settings;

/* Sobol' indices of the posterior mean, for one column of the data. The columns vary independently,
 * each over its training values. Every *_se covers the sampling, and the function's own uncertainty. */
typedef struct {
    size_t size;
    const char *name;       /* lives as long as the gpfit_importance */
    double total, total_se; /* the share of the variance that involves this input */
    double main, main_se;   /* the share that it explains alone */
    size_t input;           /* its index for gpfit_model_input */
} gpfit_input_importance;

typedef struct gpfit_importance gpfit_importance;

GPFIT_API gpfit_status gpfit_model_importance(gpfit_importance **importance, gpfit_model *model,
                                              const gpfit_importance_settings *settings,
                                              const gpfit_options *options, gpfit_error *error);

GPFIT_API size_t gpfit_importance_count(const gpfit_importance *importance);

/* Inputs in order of their total share, greatest first, without those that only the exposure reads. False if
 * `index` is not below the count. */
GPFIT_API bool gpfit_importance_at(const gpfit_importance *importance, size_t index,
                                   gpfit_input_importance *input);

GPFIT_API void gpfit_importance_free(gpfit_importance *importance);

#endif
