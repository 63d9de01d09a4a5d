/* What a gpfit_optimizer holds. Models are rebuilt for each ask, so this is all there is to save. */
#ifndef GPFIT_OPTIMIZER_STATE_H
#define GPFIT_OPTIMIZER_STATE_H

#include "core/base/options.h"
#include "core/config/config.h"
#include "core/inference/gp.h"
#include "core/optimizer/candidates.h"
#include "gpfit/optimizer.h"

/* In the order of their names in spec.c. */
typedef enum {
    ACQUIRE_AUTO,
    ACQUIRE_LOG_EI,
    ACQUIRE_NOISY_EI,
    ACQUIRE_UCB,
    ACQUIRE_THOMPSON
} acquisition_kind;

typedef struct {
    const char *column;
    place where;
    goal_kind kind;
    double match;
    bool is_log;          /* transform: log, or a feature that is the logarithm of `column` */
    const formula *known; /* if it is made of settings alone */
} optimizer_goal;

/* With none of these, the constraint is on a measurement of its own. */
typedef struct {
    const formula *known;
    const optimizer_goal *goal;
    bool is_listed; /* every candidate has its value */
} constraint_source;

/* A sample of the rows of `optimizer.earlier`. Each study's results are ranked among themselves, so their
 * scale is lost. */
typedef struct {
    size_t count;
    double *points; /* [count][setting_count]; NaN where a study lacks a setting, or has another label */
    double *scores; /* [count]: normal scores, of which lower is better */
    size_t winner_count;
    double *winners; /* [winner_count][setting_count]: the best row of each study that has one */
} earlier_rows;

/* The config, as the optimizer reads it. */
typedef struct {
    arena memory;
    gpfit_config *config;
    gpfit_config *with_space; /* the same with the space of its candidates, if it has none of its own */
    const config_settings *settings;
    const data_spec *data;
    search_space space;
    fit_settings fit;

    optimizer_goal goals[SPACE_MAX_GOALS];
    constraint_source *sources; /* [constraint_count] */
    size_t *limited; /* [constraint_count]: the column of the candidates that each limits, or SIZE_MAX */
    const char *curve_column; /* with a fidelity */
    region allowed;
    candidate_list candidates;

    /* The section `optimizer`. */
    acquisition_kind acquisition;
    size_t initial_trials;
    double beta; /* UCB looks sqrt(beta) deviations past the mean */
    bool repeats, warp;
    const doc_node *earlier_files;
    earlier_rows earlier;

    /* Configs for a table of the settings and MODELLED_COLUMN: the user's model, the default one, and
     * that as a classifier. With a fidelity, the first has MODELLED_STEP as one more setting. */
    gpfit_config *objective_config, *plain_config, *failure_config;
    bool has_own_model, has_own_noise; /* the user chose them, so the optimizer leaves their priors alone */
    bool has_own_inputs;               /* and what the model reads */
} optimizer_spec;

#define MODELLED_COLUMN "(modelled)"
#define MODELLED_STEP "(step)"

/* `candidates`, unless it is NULL, is copied, and stands in for the config's file of them. */
gpfit_status spec_read(optimizer_spec *self, const gpfit_config *config, const gpfit_table *candidates,
                       const gpfit_options *options, gpfit_error *error);
void spec_release(optimizer_spec *self);
bool spec_is_feature(const optimizer_spec *self, const char *name);
bool spec_add_former_label(optimizer_spec *self, size_t setting,
                           const char *label); /* false without memory */

/* The steps of spec_read. Where the config does not say `log`, the default model reads choices with even
 * ratios by their logarithms, and a wide range on both scales. spec_choose_scales gives the config with the
 * former written in, or NULL without memory. */
gpfit_status spec_read_outcomes(optimizer_spec *self, const doc_node *root, gpfit_error *error);
const doc_node *spec_choose_scales(optimizer_spec *self, const doc_node *root, const gpfit_options *options);
gpfit_status spec_derive_configs(optimizer_spec *self, const doc_node *root, gpfit_error *error);

gpfit_status spec_check_value(const optimizer_spec *self, const optimizer_goal *goal, double value,
                              place where, gpfit_error *error);
gpfit_status spec_check_point(const optimizer_spec *self, const double *point, place where,
                              gpfit_error *error);

/* A goal's value, turned so that lower is better. */
double spec_goal_loss(const optimizer_goal *goal, double value);

/* Whether results are classes or counts. Their model is then of a latent value, and needs no warp. */
static inline bool spec_counts_results(const optimizer_spec *self) {
    return family_is_discrete(self->data->likelihood);
}

/* Whether trials are judged by what they add to a front, and not by one signed value. */
static inline bool spec_uses_front(const optimizer_spec *self) {
    return self->space.goal_count > 1 || self->goals->kind == GOAL_MATCH;
}

typedef struct {
    gpfit_trial_state state;
    double variance, cost, step;
    double score; /* as curves_score last left it */
    double *point, *constraints, *values,
        *curve;         /* one allocation; a trial that is not done may have some values */
    size_t curve_count; /* the curve is [curve_count][2], as in gpfit_trial */
    bool is_inside;     /* the ranges, choices and known constraints */
} trial_record;

/* Where a model's last fit ended, and so where its next begins. */
typedef struct {
    double *values; /* NULL before the first */
    size_t count;
    int warp_level;
    size_t revision; /* of the results that it saw */
} warm_start;

/* Models are numbered: the first goal, failure, the constraints, and the further goals. */
enum { MODEL_OBJECTIVE, MODEL_FAILURE, MODEL_FIRST_CONSTRAINT };

/* As gpfit_optimizer_from_candidates, but without reading `optimizer.earlier`. */
gpfit_status optimizer_create(gpfit_optimizer **created, const gpfit_config *config,
                              const gpfit_table *candidates, const gpfit_options *options,
                              gpfit_error *error);

struct gpfit_optimizer {
    optimizer_spec spec;
    gpfit_options options;
    gp_engine *engine; /* NULL until the first fit */

    trial_record *trials;
    size_t trial_count, trial_capacity;
    struct surrogate *earlier_model; /* NULL until it is needed; see leanings.h */
    size_t revision;                 /* counts changes to the results */
    warm_start *warm;                /* [optimizer_model_count] */
};

static inline size_t optimizer_model_count(const gpfit_optimizer *self) {
    return MODEL_FIRST_CONSTRAINT + self->spec.space.constraint_count + self->spec.space.goal_count - 1;
}

static inline size_t model_of_goal(const optimizer_spec *spec, size_t goal) {
    return goal ? MODEL_FIRST_CONSTRAINT + spec->space.constraint_count + goal - 1 : MODEL_OBJECTIVE;
}

/* NULL for the model of failure or of a constraint. */
static inline const optimizer_goal *goal_of_model(const optimizer_spec *spec, size_t model) {
    size_t second = model_of_goal(spec, 1);
    return model == MODEL_OBJECTIVE ? spec->goals : model >= second ? &spec->goals[model - second + 1] : NULL;
}

/* Drops the trials, the fits and the engine. */
void optimizer_forget(gpfit_optimizer *self);

/* Reads the logs of `optimizer.earlier`. */
gpfit_status optimizer_read_earlier(gpfit_optimizer *self, gpfit_error *error);

/* A label's position among the choices. One that is new joins the former labels, with a note. */
gpfit_status optimizer_read_label(double *value, gpfit_optimizer *self, size_t index, const char *label,
                                  place where, gpfit_error *error);

/* Of the stage "suggest". GPFIT_INTERRUPTED if the caller wants it to stop. */
gpfit_status optimizer_report_progress(const gpfit_optimizer *self, size_t done, size_t total,
                                       gpfit_error *error);

/* Suggestion k draws from this stream plus k, apart from those of a fit's starts. */
#define SUGGESTION_STREAMS ((uint64_t)1 << 40)

/* Points closer than this share of every continuous range are, for a suggestion, the same point. */
#define SAME_POINT_TOLERANCE 1e-4

/* Whether a suggestion must avoid the point, because it is done, failed or pending. */
bool trials_exclude(const gpfit_optimizer *self, const double *point, double tolerance);
bool trial_is_feasible(const optimizer_spec *spec, const trial_record *trial);
void trials_truncate(gpfit_optimizer *self, size_t count);

/* The trials that are not forgotten. */
size_t trials_placed(const gpfit_optimizer *self);

/* The oldest pending trial at a point, or 0. */
gpfit_status trials_find_pending(size_t *id, const gpfit_optimizer *self, const double *told,
                                 gpfit_error *error);

/* Adds a trial for each row of a log. That of an earlier study may lack columns, and have other labels. */
gpfit_status trials_read_table(gpfit_optimizer *self, const gpfit_table *table, bool is_earlier,
                               gpfit_error *error);
gpfit_status trials_open_log(gpfit_table **table, const optimizer_spec *spec, const char *path,
                             gpfit_error *error);
bool trials_log_is_unwritten(const char *path);

/* Whether a trial may be the best; and whether its losses are nowhere worse than another's, and somewhere
 * better. */
bool trial_competes(const optimizer_spec *spec, const trial_record *trial);
bool trial_beats(const optimizer_spec *spec, const trial_record *a, const trial_record *b);

/* Adds a trial, and settles no pending one. Errors are reported at `where`. */
gpfit_status trials_add(gpfit_optimizer *self, const gpfit_trial *trial, place where, gpfit_error *error);

#endif
