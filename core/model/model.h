/* What a gpfit_model holds. The rest of the library may read it, and changes it only through functions. */
#ifndef GPFIT_CORE_MODEL_H
#define GPFIT_CORE_MODEL_H

#include "core/base/memory.h"
#include "core/definition/definition.h"
#include "core/fit/fit.h"
#include "core/model/raw_rows.h"
#include "core/uncertainty/uncertainty.h"
#include "gpfit/model.h"

/* What a warning calls for. Those from FINDING_CYCLE on are terms to add to the kernel. */
typedef enum {
    FINDING_NONE,  /* only the user can act on it */
    FINDING_SCALE, /* another transform or family, of the target or an input */
    FINDING_ROW_NUMBER,
    FINDING_NO_SIGNAL,
    FINDING_WILD_ROWS,
    FINDING_UNEVEN_NOISE,
    FINDING_CYCLE,
    FINDING_JUMP,
    FINDING_PATTERN,
    FINDING_KINDS
} finding_kind;

typedef struct {
    finding_kind kind;
    const char *column, *partner; /* the model's own names of the inputs that it is along, or NULL */
    bool is_label;
    double value, width; /* a period; or a jump's place and width, in own units */
    int evidence_length; /* of its warning, short of any advice that was appended */
} finding;

typedef struct {
    char **items;
    size_t count;
    finding *findings; /* [count] */
    bool failed;       /* one was lost for want of memory */
} warning_list;

enum { MOST_MEMBERS = 12 };

/* What a fit chose. The model itself is the first member. All have the same rows and the same raw inputs. */
typedef struct {
    gpfit_config
        *asked; /* the config as it was given; NULL if nothing was chosen, and then the rest is zeros */
    bool chose_family; /* of classes or counts, for a target that was given as numbers */
    size_t count;
    struct {
        gpfit_model *model; /* NULL for the first */
        double weight;
        char *yaml;
        warning_list reasons;
    } members[MOST_MEMBERS];
} model_choice;

/* What is made from a posterior to allow for the parameters' uncertainty, and goes with it. See doubt.h. */
typedef struct {
    gp_coefficients **coefficients; /* [functions] */
    gp_posterior *points[MOST_SIGMA_POINTS], *passing;
    double *label_counts;
} model_shadows;

struct gpfit_model {
    definition *definition;
    raw_rows raw;           /* its training rows, as gpfit_model_training_rows gives them */
    double greatest_target; /* among them, in own units */

    /* fit.values always holds the present values, and fit.jitter their jitter. The likelihood and
     * gradient are NaN until it is evaluated or fitted; fit.stop is FIT_NOT_RUN until it is fitted. */
    fit_result fit;
    uncertainty doubt;
    char backend_name[8];
    warning_list warnings;
    model_choice choice;
    bool has_grown;    /* rows were added since its transforms were learned */
    bool is_yes_or_no; /* the target is 0 or 1, and both, in the whole table that its rows may be part of */
    bool holds_counts; /* it is whole and never negative there */

    gpfit_options options; /* without callbacks */
    gp_engine *engine;     /* NULL until it is needed: see model_engine */
    bool borrows_engine;
    gp_posterior *posterior; /* likewise: see model_posterior */
    model_shadows shadows;
    double *leave_one_out; /* the arrays of gpfit_model_leave_one_out, or NULL */

    gpfit_node *nodes;
    size_t *node_inputs;

    size_t last_line_read; /* a table that begins after it continues the same file */
    bool noted_unseen;
};

static inline size_t model_member_count(const gpfit_model *model) {
    return model->choice.count ? model->choice.count : 1;
}

static inline gpfit_model *model_member(const gpfit_model *model, size_t index) {
    return index ? model->choice.members[index].model : (gpfit_model *)model;
}

static inline double model_weight(const gpfit_model *model, size_t index) {
    return model->choice.count ? model->choice.members[index].weight : 1;
}

static inline size_t model_function_count(const gpfit_model *model) {
    return parameters_function_count(&model->definition->parameters);
}

/* Frees the members from that one on. From 0, the model is the first member alone, as if it had been written.
 */
void model_drop_members(gpfit_model *model, size_t first);

/* Gives the handle what `fresh` holds, but for its back end, and frees the rest of both. */
void model_replace(gpfit_model *model, gpfit_model *fresh);

/* gpfit_model_create, for a table of some of `whole`'s rows. */
gpfit_status model_create_for_part(gpfit_model **model, const gpfit_config *config, const gpfit_table *table,
                                   const definition *whole, const gpfit_options *options, gpfit_error *error);

/* A model at the definition's starting values. It takes the definition over, even if it fails. */
gpfit_status model_from_definition(gpfit_model **created, definition *source, const gpfit_options *options,
                                   gpfit_error *error);

/* The model's back end, opened on first use. */
gpfit_status model_engine(gpfit_model *model, gp_engine **engine, gpfit_error *error);

/* With the model's kernel, on any rows, and with the least jitter that works. */
gpfit_status model_evaluate_rows(gp_evaluation *evaluation, gpfit_model *model, const dataset *data,
                                 gpfit_error *error);

/* What takes the likelihood of own_targets[rows] to their own units. */
double model_log_jacobian(const definition *source, const double *own_targets);

/* Makes the model use a back end that the caller owns, and that outlives it. NULL takes it back. */
void model_lend_engine(gpfit_model *model, gp_engine *engine);

/* The posterior at the present values, factored on first use and owned by the model. */
gpfit_status model_posterior(gpfit_model *model, gp_posterior **posterior, gpfit_error *error);

/* Answers the query from one of that posterior's functions. */
gpfit_status model_predict(gpfit_model *model, size_t function, const posterior_query *query,
                           gpfit_error *error);

static inline gp_values model_values(const gpfit_model *model) {
    return (gp_values){&model->definition->parameters, model->fit.values, model->fit.jitter};
}

/* Frees the posterior's matrix until it is needed again. */
void model_drop_posterior(gpfit_model *model);

/* Sets values[parameter_count], as for a warm start, and forgets any fit. */
void model_set_values(gpfit_model *model, const double *values);

/* The task that gpfit_model_fit would run. Change it at will, pass it to fit_run, and then to
 * model_adopt_fit, which takes over its result, and fails if no start worked. */
fit_task model_fit_task(const gpfit_model *model);
gpfit_status model_adopt_fit(gpfit_model *model, fit_task *task, const gp_engine *engine, gpfit_error *error);

/* Does that for many models on one back end, in step wherever their programs are equal. Each gets its
 * own errors[i].status; the result is GPFIT_OK unless the whole call failed. `options` supplies the progress
 * callback, and may be NULL. */
gpfit_status model_fit_many(gpfit_model *const *models, gpfit_error *errors, size_t count, gp_engine *engine,
                            const gpfit_options *options, gpfit_error *error);

/* gpfit_model_fit and gpfit_model_refit, short of finding the warnings. */
gpfit_status model_fit(gpfit_model *model, const gpfit_options *options, gpfit_error *error);
gpfit_status model_refit(gpfit_model *model, const gpfit_options *options, gpfit_error *error);

/* Sets the free parameters to the other model's of the same names, in the data's own units. */
void model_carry_values(gpfit_model *fresh, const gpfit_model *old);

/* One start from the present values. See fit_task for the tolerance. */
gpfit_status model_fit_warm(gpfit_model *model, double tolerance, const gpfit_options *options,
                            gpfit_error *error);

/* moments[rows][functions]: each training row's, from all the others, by this member alone. */
gpfit_status member_left_out(latent_moments *moments, gpfit_model *member, gpfit_error *error);

/* Whether its mean is more than a constant. */
static inline bool model_has_coefficients(const gpfit_model *model) {
    return model->definition->spec.mean_linear.count || model->definition->spec.mean_by.text;
}

/* The uncertainty of a member that has just been fitted, at the price of about one evaluation. At values that
 * are no optimum, only such a mean gets errors. */
gpfit_status member_find_errors(gpfit_model *member, gpfit_error *error);

/* The draws that its config asks for, with their warnings. An interruption ends them, and is no error. */
gpfit_status model_draw_parameters(gpfit_model *model, const gpfit_options *options, gpfit_error *error);

/* alpha = K^-1 (y - mean) and the diagonal of K^-1, each [rows], found once and owned by the model. */
gpfit_status model_weights(gpfit_model *model, const double **alpha, const double **precision,
                           gpfit_error *error);

gpfit_status model_check_output(const gpfit_model *model, size_t output, gpfit_error *error);

/* Where a caller's `output` picks a latent function: with several classes it is a split, and otherwise an
 * output of the one function. */
gpfit_status model_pick_function(const gpfit_model *model, size_t output, size_t *function,
                                 gpfit_error *error);

/* Makes an encoded point one of that output. */
void model_aim_point(const gpfit_model *model, double *point, size_t output);

/* What each output's errors are divided by where they are pooled: its deviation, or 1 if it is the only one.
 */
void model_error_units(double units[MOST_OUTPUTS], const gpfit_model *model);

/* ---- For the files of this folder ---- */

/* gpfit_model_posterior and gpfit_model_sample of one member, on the scale that it models. */
gpfit_status member_posterior(gpfit_model *model, const gpfit_points *points,
                              const gpfit_posterior *posterior, const gpfit_options *options,
                              gpfit_error *error);
gpfit_status member_sample(gpfit_model *model, const gpfit_points *points, size_t sample_count, uint64_t seed,
                           double *samples, const gpfit_options *options, gpfit_error *error);

/* Whether conditioning it finds what its rows' gaps add to their variances. Otherwise the first guess stays.
 */
static inline bool model_measures_gaps(const gpfit_model *model) {
    enum { MOST_ROWS = 20000 };
    return model->definition->rows.noise_with_gaps && model->definition->rows.data.rows <= MOST_ROWS;
}

bool model_list_nodes(gpfit_model *model);    /* false without memory */
void model_forget_scores(gpfit_model *model); /* the likelihood, its gradient, and leave-one-out */
void model_drop_shadows(gpfit_model *model);
gpfit_status model_read_arrays(gpfit_arrays *arrays, const gpfit_arrays *given, gpfit_error *error);

#endif
