/* What a gpfit_optimizer holds. Models are rebuilt for each ask, so this is all there is to save. */
#ifndef GPFIT_OPTIMIZER_STATE_H
#define GPFIT_OPTIMIZER_STATE_H

#include "core/base/options.h"
#include "core/config/config.h"
#include "core/gp/gp.h"
#include "gpfit/optimizer.h"

/* In the order of their names in spec.c. */
typedef enum {
    ACQUIRE_AUTO,
    ACQUIRE_LOG_EI,
    ACQUIRE_NOISY_EI,
    ACQUIRE_UCB,
    ACQUIRE_THOMPSON
} acquisition_kind;

/* The config, as the optimizer reads it. */
typedef struct {
    arena memory;
    gpfit_config *config;
    const data_spec *data;
    search_space space;
    fit_settings fit;

    const char *target;
    bool log_target; /* transform: log, or a feature that is the logarithm of the column `target` */

    /* The section `optimizer`. */
    acquisition_kind acquisition;
    size_t initial_trials;
    double beta; /* UCB looks sqrt(beta) deviations past the mean */
    bool repeats, warp;

    /* Configs for a table of the settings and MODELLED_COLUMN: the user's model, and the default one. */
    gpfit_config *objective_config, *plain_config;
    bool has_own_model, has_own_noise; /* the user chose them, so the optimizer leaves their priors alone */
} optimizer_spec;

#define MODELLED_COLUMN "(modelled)"

gpfit_status spec_read(optimizer_spec *self, const gpfit_config *config, gpfit_error *error);
void spec_release(optimizer_spec *self);
bool spec_is_feature(const optimizer_spec *self, const char *name);

typedef struct {
    gpfit_trial_state state;
    double value, variance;
    double *point, *constraints; /* one allocation */
} trial_record;

/* Where a model's last fit ended, and so where its next begins. */
typedef struct {
    double *values; /* NULL before the first */
    size_t count;
    int warp_level;
    size_t revision; /* of the results that it saw */
} warm_start;

/* Models are numbered: these two, then the constraints. */
enum { MODEL_OBJECTIVE, MODEL_FAILURE, MODEL_FIRST_CONSTRAINT };

/* Labels that a log holds and the space no longer does. They follow the choices. */
typedef struct {
    const char **items;
    size_t count;
} former_labels;

struct gpfit_optimizer {
    optimizer_spec spec;
    gpfit_options options;
    gp_engine *engine; /* NULL until the first fit */

    trial_record *trials;
    size_t trial_count, trial_capacity;
    size_t revision;       /* counts changes to the done and failed trials */
    warm_start *warm;      /* [optimizer_model_count] */
    former_labels *former; /* [setting_count] */
};

static inline size_t optimizer_model_count(const gpfit_optimizer *self) {
    return MODEL_FIRST_CONSTRAINT + self->spec.space.constraint_count;
}

/* Points closer than this share of every continuous range are, for a suggestion, the same point. */
#define SAME_POINT_TOLERANCE 1e-4

/* Whether a suggestion must avoid the point, because it is done, failed or pending. */
bool trials_exclude(const gpfit_optimizer *self, const double *point, double tolerance);
bool trial_is_feasible(const search_space *space, const trial_record *trial);
void trials_truncate(gpfit_optimizer *self, size_t count);

/* Adds a trial, and settles no pending one. Errors are reported at `where`. */
gpfit_status trials_add(gpfit_optimizer *self, const gpfit_trial *trial, place where, gpfit_error *error);

#endif
