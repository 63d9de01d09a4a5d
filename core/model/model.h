/* What a gpfit_model holds. The rest of the library may read it, and changes it only through functions. */
#ifndef GPFIT_CORE_MODEL_H
#define GPFIT_CORE_MODEL_H

#include <jansson.h>

#include "core/fit/fit.h"
#include "core/model/raw_rows.h"
#include "core/problem/problem.h"
#include "gpfit/model.h"

typedef struct {
    char **items;
    size_t count;
    bool failed; /* one was lost for want of memory */
} warning_list;

struct gpfit_model {
    problem *problem;
    raw_rows raw; /* its training rows, as gpfit_model_training_rows gives them */

    /* fit.values always holds the present values, and fit.jitter their jitter. The likelihood and
     * gradient are NaN until it is evaluated or fitted; fit.stop is FIT_NOT_RUN until it is fitted. */
    fit_result fit;
    char backend_name[8];
    warning_list warnings;

    gpfit_options options; /* without callbacks */
    backend *engine;       /* NULL until it is needed: see model_backend */
    bool borrows_engine;
    backend_posterior *posterior; /* likewise: see model_posterior */
    double *leave_one_out;        /* the arrays of gpfit_model_leave_one_out, or NULL */

    gpfit_node *nodes;
    size_t *node_inputs;

    size_t last_line_read; /* a table that begins after it continues the same file */
    bool noted_unseen;
};

/* A model at the problem's starting values. It takes the problem over, even if it fails. */
gpfit_status model_from_problem(gpfit_model **created, problem *source, const gpfit_options *options,
                                gpfit_error *error);

/* The model's back end, opened on first use. `evaluations` is roughly how many are about to be made. */
gpfit_status model_backend(gpfit_model *model, double evaluations, backend **engine, gpfit_error *error);

/* Makes the model use a back end that the caller owns, and that outlives it. NULL takes it back. */
void model_lend_backend(gpfit_model *model, backend *engine);

/* The posterior at the present values, factored on first use and owned by the model. Its operations
 * are model->engine->operations. */
gpfit_status model_posterior(gpfit_model *model, backend_posterior **posterior, gpfit_error *error);

/* Frees the posterior's matrix until it is needed again. */
void model_drop_posterior(gpfit_model *model);

/* Sets values[parameter_count], as for a warm start, and forgets any fit. */
void model_set_values(gpfit_model *model, const double *values);

/* The task that gpfit_model_fit would run. Change it at will, pass it to fit_run, and then to
 * model_adopt_fit, which takes over its result, and fails if no start worked. */
fit_task model_fit_task(const gpfit_model *model);
gpfit_status model_adopt_fit(gpfit_model *model, fit_task *task, const backend *engine, gpfit_error *error);

/* Does that for many models on one back end, in step wherever their programs are equal. Each gets its
 * own errors[i].status; the result is GPFIT_OK unless the whole call failed. With `warm`, each starts
 * once from its present values. `options` supplies the progress callback, and may be NULL. */
gpfit_status model_fit_many(gpfit_model *const *models, gpfit_error *errors, size_t count, bool warm,
                            backend *engine, const gpfit_options *options, gpfit_error *error);

/* Finds a fitted model's warnings, at the cost of its posterior. gpfit_model_fit and gpfit_model_refit do so;
 * the functions above do not. */
gpfit_status model_diagnose(gpfit_model *model, gpfit_error *error);

/* alpha = K^-1 (y - mean) and the diagonal of K^-1, each [rows], found once and owned by the model. */
gpfit_status model_weights(gpfit_model *model, const double **alpha, const double **precision,
                           gpfit_error *error);

/* A prediction in the target's own units, from the latent mean and variance on the modelled scale. */
typedef struct {
    double mean, sd, lower, upper, sd_latent;
} own_prediction;

/* `noise` is a variance on the modelled scale, and `z` the interval's half width in deviations. */
own_prediction model_to_own_units(const gpfit_model *model, double mean, double variance, double noise,
                                  double z);

/* The negative log density of a target, in its own units (so with the Jacobian), under a normal
 * distribution on the modelled scale. */
double model_own_nlpd(const gpfit_model *model, double own_target, double mean, double variance);

/* From the saved form. `file` names it in messages. */
gpfit_status model_from_json(gpfit_model **model, const json_t *json, const char *file,
                             const gpfit_options *options, gpfit_error *error);

/* ---- For the files of this folder ---- */

bool model_list_nodes(gpfit_model *model);    /* false without memory */
void model_forget_scores(gpfit_model *model); /* the likelihood, its gradient, and leave-one-out */
bool model_value_is_possible(const parameter *item, double value);
gpfit_status model_read_arrays(gpfit_arrays *arrays, const gpfit_arrays *given, gpfit_error *error);

#endif
