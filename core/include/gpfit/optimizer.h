/* Bayesian optimization by ask and tell. Include gpfit.h; docs/optimization.md is the guide.
 *
 * A point is an array with one double for each setting of the config's `space`, in its order: a
 * number in the setting's own units, the position of a choice (from 0), or NaN if it is inactive.
 * The same config, seed (`fit.seed`) and sequence of calls give the same suggestions. */
#ifndef GPFIT_OPTIMIZER_H
#define GPFIT_OPTIMIZER_H

#include "base.h"

typedef struct gpfit_config gpfit_config;
typedef struct gpfit_table gpfit_table;
typedef struct gpfit_optimizer gpfit_optimizer;

/* An optimizer with no trials. The config needs `goal`, and `space` or `candidates`. That file and those
 * of `optimizer.earlier` are the only ones read. Both the config and the options are copied, but the options'
 * context must outlive the optimizer. */
GPFIT_API gpfit_status gpfit_optimizer_create(gpfit_optimizer **created, const gpfit_config *config,
                                              const gpfit_options *options, gpfit_error *error);

/* The same, with a table, which is copied, in place of the config's `candidates`. */
GPFIT_API gpfit_status gpfit_optimizer_from_candidates(gpfit_optimizer **created, const gpfit_config *config,
                                                       const gpfit_table *candidates,
                                                       const gpfit_options *options, gpfit_error *error);

/* The same, from the text of a config (YAML, or JSON). */
GPFIT_API gpfit_status gpfit_optimizer_from_yaml(gpfit_optimizer **created, const char *yaml,
                                                 const gpfit_options *options, gpfit_error *error);

/* An optimizer that has been told every row of the config's `data.file`: row i (from 1) is trial i.
 * A missing or empty file is a log of no trials, with a note.
 * Nothing is fitted until it is needed, so this is also the way to list a log's trials. */
GPFIT_API gpfit_status gpfit_optimizer_from_log(gpfit_optimizer **created, const gpfit_config *config,
                                                const gpfit_options *options, gpfit_error *error);

/* The same for an optimizer that exists: the log replaces its trials and fits, and `options` its own. It
 * keeps its candidates and fixed settings. After a failure it has no trials. */
GPFIT_API gpfit_status gpfit_optimizer_read_log(gpfit_optimizer *optimizer, const gpfit_options *options,
                                                gpfit_error *error);

GPFIT_API void gpfit_optimizer_free(gpfit_optimizer *optimizer);

/* The space. Text belongs to the optimizer; an index out of range gives NULL or 0. */

GPFIT_API size_t gpfit_optimizer_setting_count(const gpfit_optimizer *optimizer);
GPFIT_API const char *gpfit_optimizer_setting_name(const gpfit_optimizer *optimizer, size_t setting);
GPFIT_API bool gpfit_optimizer_setting_is_integer(const gpfit_optimizer *optimizer, size_t setting);
GPFIT_API bool gpfit_optimizer_setting_is_log(const gpfit_optimizer *optimizer, size_t setting);
GPFIT_API size_t gpfit_optimizer_choice_count(const gpfit_optimizer *optimizer, size_t setting);
GPFIT_API const char *gpfit_optimizer_choice(const gpfit_optimizer *optimizer, size_t setting, size_t choice);
GPFIT_API size_t gpfit_optimizer_constraint_count(const gpfit_optimizer *optimizer);
GPFIT_API const char *gpfit_optimizer_constraint_name(const gpfit_optimizer *optimizer, size_t constraint);

/* False for a constraint on a goal, on a feature of the settings, or on a column that the candidates have:
 * the optimizer fills in its value. */
GPFIT_API bool gpfit_optimizer_constraint_is_measured(const gpfit_optimizer *optimizer, size_t constraint);

typedef struct {
    size_t size;
    const char *name; /* the column that its values belong to; "value" if the config names none */
    bool maximizes;
    bool is_measured; /* false for a feature of the settings: the optimizer fills in its value */
    double match;     /* the value to come near to, or NaN */
} gpfit_goal;

GPFIT_API size_t gpfit_optimizer_goal_count(const gpfit_optimizer *optimizer);
GPFIT_API bool gpfit_optimizer_goal(const gpfit_optimizer *optimizer, size_t index, gpfit_goal *goal);

/* Those of the first goal. */
GPFIT_API bool gpfit_optimizer_maximizes(const gpfit_optimizer *optimizer);
GPFIT_API const char *gpfit_optimizer_target(const gpfit_optimizer *optimizer);

/* The config's `fidelity`. Trials are compared with each other as they pass its rungs. */
typedef struct {
    size_t size;
    const char *name;  /* the log's column of the step that each trial reached */
    const char *curve; /* and that of its results on the way */
    double first, last;
} gpfit_fidelity;

/* False if the config has none. `fidelity` may be NULL. */
GPFIT_API bool gpfit_optimizer_fidelity(const gpfit_optimizer *optimizer, gpfit_fidelity *fidelity);

/* A rung's *step, and the worst *value there with which a new trial would now go on: NaN while any would.
 * From the second rung on, that is for its value with its gain since the rung before counted twice. False
 * past the last rung. */
GPFIT_API bool gpfit_optimizer_rung(const gpfit_optimizer *optimizer, size_t rung, double *step,
                                    double *value);

/* The column of `cost`, or NULL; and the sum of all trials' costs. */
GPFIT_API const char *gpfit_optimizer_cost_name(const gpfit_optimizer *optimizer);
GPFIT_API double gpfit_optimizer_spent(const gpfit_optimizer *optimizer);

/* A setting's value as a log holds it: a label, a number that reads back exactly, or "" if inactive.
 * Release it with gpfit_free. NULL without memory. */
GPFIT_API char *gpfit_optimizer_format(const gpfit_optimizer *optimizer, size_t setting, double value);

/* The reverse. A label that is no choice, as from an earlier campaign, gets a position past the choices, with
 * a note: trials may have it, and suggestions never do. */
GPFIT_API gpfit_status gpfit_optimizer_parse(gpfit_optimizer *optimizer, size_t setting, const char *text,
                                             double *value, gpfit_error *error);

/* Holds settings at values[setting_count] in later suggestions; NaN leaves one free, and NULL all. While a
 * choice or a step is fixed, only trials with it can be the best. This is not saved. After a failure all are
 * free. */
GPFIT_API gpfit_status gpfit_optimizer_fix(gpfit_optimizer *optimizer, const double *values,
                                           gpfit_error *error);

/* The candidates at points[count][setting_count] as their table has them, with such further columns as their
 * names, but without results. Free *rows with gpfit_table_free; it is NULL if there is no list. */
GPFIT_API gpfit_status gpfit_optimizer_candidate_rows(const gpfit_optimizer *optimizer, const double *points,
                                                      size_t count, gpfit_table **rows, gpfit_error *error);

/* Trials */

typedef enum {
    GPFIT_TRIAL_DONE = 0,
    GPFIT_TRIAL_PENDING = 1,   /* still running: suggestions keep away from it */
    GPFIT_TRIAL_FAILED = 2,    /* gave no result: the optimizer learns where that happens */
    GPFIT_TRIAL_ABANDONED = 3, /* forgotten, as if it had never been asked for */
    GPFIT_TRIAL_STOPPED =
        4, /* ended before the fidelity's last step: it trains the model, and is never the best */
    GPFIT_TRIAL_PARTIAL = 5 /* measured only some of its goals: likewise */
} gpfit_trial_state;

typedef struct {
    size_t size;
    size_t id; /* trials count from 1, in the order they were first asked for or told */
    gpfit_trial_state state;
    const double *point;       /* [setting_count] */
    double value;              /* of a done or stopped trial */
    double variance;           /* of that value, if known, and added to the fitted noise; else 0 */
    const double *constraints; /* [constraint_count] measurements; NULL or NaN where there is none */
    bool feasible;             /* output only: done, inside the space, and with every constraint met */
    const double *values;      /* [goal_count]; with several goals, tell reads these in place of `value` */
    double cost;               /* what it took, in the units of `cost`; 0 if that is unknown */
    double step; /* with `fidelity`, how far it got; 0 for a done trial stands for the last step */
    const double
        *curve; /* [curve_count][2]: rising steps, each with the value there; NULL keeps those reported */
    size_t curve_count;
    bool has_fixed; /* output only: it has the value of every setting that is now fixed */
} gpfit_trial;

/* Suggests up to `count` points[count][setting_count], which become pending trials; ids[count] may be
 * NULL. *suggested is less than `count` only when the space has no untried point left. If `suggested`
 * is NULL, that is GPFIT_FAILED instead. After a failure no trial has been added. */
GPFIT_API gpfit_status gpfit_optimizer_ask(gpfit_optimizer *optimizer, size_t count, double *points,
                                           size_t *ids, size_t *suggested, gpfit_error *error);

/* Records a trial in any state, and sets *id unless it is NULL. It never fits, so replaying is cheap.
 *
 * With trial->id, this replaces that trial; its point may be NULL (as asked) or an adjusted one.
 * With an id of 0, a result settles the oldest pending trial at the same point, and anything else
 * is a new trial: one that was never asked for, a replicate, or one running elsewhere.
 *
 * A point may lie outside the ranges, and a choice at or past choice_count stands for a label that
 * the space no longer has. NaN for an active setting is an error, unless `data.empty_inputs` is
 * `fill` or `drop`. A done trial with a value that is not finite is recorded as failed. A failed trial's
 * constraints, and its values of other goals, still train their models. A done trial with a step before the
 * last is recorded as stopped. */
GPFIT_API gpfit_status gpfit_optimizer_tell(gpfit_optimizer *optimizer, const gpfit_trial *trial, size_t *id,
                                            gpfit_error *error);

/* The usual case of that: a result at a point, or NaN for a failure. */
GPFIT_API gpfit_status gpfit_optimizer_tell_value(gpfit_optimizer *optimizer, const double *point,
                                                  double value, gpfit_error *error);

/* A result on the way: trial->value at trial->step. The trial is found as for tell, and its state is not
 * read. *goes_on says whether to run it further. If not, it has ended and needs no tell: it is stopped, or
 * done at the last step, or failed if the value is not finite. Give its cost so far, and its constraints at
 * the last step. */
GPFIT_API gpfit_status gpfit_optimizer_report(gpfit_optimizer *optimizer, const gpfit_trial *trial,
                                              bool *goes_on, size_t *id, gpfit_error *error);

/* A trial's curve as the log holds it, such as "2=0.9 6=0.41". Release it with gpfit_free. NULL without
 * memory. */
GPFIT_API char *gpfit_optimizer_format_curve(const gpfit_trial *trial);

/* Ids run from 1 to this count. */
GPFIT_API size_t gpfit_optimizer_trial_count(const gpfit_optimizer *optimizer);
GPFIT_API size_t gpfit_optimizer_state_count(const gpfit_optimizer *optimizer, gpfit_trial_state state);

/* Fills in *trial, whose arrays are valid until the next ask or tell. False if there is no such id. */
GPFIT_API bool gpfit_optimizer_trial(const gpfit_optimizer *optimizer, size_t id, gpfit_trial *trial);

/* The id of the feasible trial with the best value, or 0 if there is none or there are several goals. */
GPFIT_API size_t gpfit_optimizer_best_seen(const gpfit_optimizer *optimizer);

/* The Pareto front: the feasible trials that no other beats, by being as good in every goal and better in
 * one. Puts them in ids[trial_count], oldest first, and returns how many there are. */
GPFIT_API size_t gpfit_optimizer_pareto(const gpfit_optimizer *optimizer, size_t *ids);

/* If a trial's result beats the best, or lies beyond the front, and yet does not count: writes why to
 * reason[size], and returns true. best[count] are the ids that gpfit_optimizer_pareto gave. */
GPFIT_API bool gpfit_optimizer_left_out(const gpfit_optimizer *optimizer, size_t id, const size_t *best,
                                        size_t count, char *reason, size_t size);

/* What the model believes. None of these calls changes later suggestions. */

typedef struct {
    size_t size;
    size_t id;            /* the trial, of those that could be the best; 0 as for best_seen */
    double predicted, sd; /* its noise-free value and the uncertainty of that, in the target's units */
    bool noise_matters;   /* the results are noisy, so this is the trial to trust, and not the best seen */
} gpfit_recommendation;

GPFIT_API gpfit_status gpfit_optimizer_recommend(gpfit_optimizer *optimizer,
                                                 gpfit_recommendation *recommended, gpfit_error *error);

/* The same without the struct. `value` and `sd` may be NULL. */
GPFIT_API gpfit_status gpfit_optimizer_best_predicted(gpfit_optimizer *optimizer, size_t *id, double *value,
                                                      double *sd, gpfit_error *error);

/* A goal's noise-free values[count] at points[count][setting_count], and their deviations sd[count], in its
 * own units; with `fidelity`, those of a full trial. GPFIT_FAILED until trials have given different results.
 */
GPFIT_API gpfit_status gpfit_optimizer_predict(gpfit_optimizer *optimizer, size_t goal, const double *points,
                                               size_t count, double *values, double *sd, gpfit_error *error);

/* scores[count]: the logarithm that the model's next suggestion maximizes. It fails likewise. */
GPFIT_API gpfit_status gpfit_optimizer_score(gpfit_optimizer *optimizer, const double *points, size_t count,
                                             double *scores, gpfit_error *error);

/* Adds trials to the end of the config's `data.file`, in its own columns and style: a pending one
 * with an empty target, a failed one as `failed`, an abandoned one as `NA`. A count of 0 checks that
 * results could be added, and gives a missing log its header. A candidate's further cells, such as its name,
 * go to a new log, and to the columns that an existing one has for them. */
GPFIT_API gpfit_status gpfit_optimizer_append_to_log(const gpfit_optimizer *optimizer, const size_t *ids,
                                                     size_t count, gpfit_error *error);

/* Saving, as JSON: the config, every trial, and the state that later suggestions depend on. */

GPFIT_API gpfit_status gpfit_optimizer_save(const gpfit_optimizer *optimizer, const char *path,
                                            gpfit_error *error);
GPFIT_API gpfit_status gpfit_optimizer_load(gpfit_optimizer **loaded, const char *path,
                                            const gpfit_options *options, gpfit_error *error);

/* Release *json with gpfit_free. */
GPFIT_API gpfit_status gpfit_optimizer_to_json(const gpfit_optimizer *optimizer, char **json,
                                               gpfit_error *error);
GPFIT_API gpfit_status gpfit_optimizer_from_json(gpfit_optimizer **loaded, const char *json,
                                                 const gpfit_options *options, gpfit_error *error);

#endif
