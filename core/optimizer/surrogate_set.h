/* What the trials so far say about where to go next: the fitted models, and the score of a point.
 *
 *     score = log acquisition + sum of log P(constraint holds) + weight * log P(the trial works)
 *             + distance penalty + leanings */
#ifndef GPFIT_OPTIMIZER_SURROGATE_SET_H
#define GPFIT_OPTIMIZER_SURROGATE_SET_H

#include <gsl/gsl_rng.h>

#include "core/optimizer/distance_penalty.h"
#include "core/optimizer/front.h"
#include "core/optimizer/leanings.h"
#include "core/optimizer/plateaus.h"

/* A trial as the models see it. One that lies outside the region stands for its nearest point within. */
typedef struct {
    size_t trial;        /* an index */
    const double *point; /* [setting_count] */
    double *costs;       /* [goal_count]; for a goal to match, the distance */
    double violation;    /* of the constraints, in their costs */
    bool feasible, is_moved;
} ranked_trial;

typedef struct {
    gpfit_optimizer *owner;
    arena memory;
    surrogate **models; /* [optimizer_model_count]; NULL where there is nothing to learn from */
    bool knows_goals, knows_constraints; /* whether every goal has a model, and whether any constraint has */
    acquisition_kind acquisition;
    double noise[SPACE_MAX_GOALS]; /* the variance of a result, as a cost */
    trial_role *roles;             /* [trial_count], as of the last assumption */
    bool is_noisy;
    double asked_step; /* see surrogate_ask_at */
    plateaus flat;
    leanings leaning;

    /* If some results are set aside as wild: the roles of the trials so far, and the model that had them all.
     */
    trial_role *sifted_roles;
    size_t sifted_count;
    surrogate *with_wild;

    size_t assumed_count; /* of trials that were looked at for running ones */

    /* The feasible trials first, those that did not move before the others, and then by cost; the rest by
     * violation. The first is the incumbent. */
    ranked_trial *ranking;
    size_t ranked_count;

    /* For the next suggestion. */
    distance_penalty *penalty;
    front *front;
    bool is_graded[SPACE_MAX_GOALS];
    size_t unbeaten_count; /* with a front, its trials lead the ranking */

    /* The candidates that are worth scoring again for the rest of a batch. */
    size_t *shortlist, shortlist_count;
} surrogate_set;

/* Fits the models to the done and failed trials. With a fidelity, the goal's model then speaks of a
 * full trial if `at_last_step`, and otherwise of the furthest step that a few have reached. Release the set
 * whatever the status. */
gpfit_status surrogates_fit(surrogate_set *set, gpfit_optimizer *owner, bool at_last_step,
                            gpfit_error *error);
void surrogates_release(surrogate_set *set);

/* Whether the trials tell good places from bad ones. Nothing below may be called otherwise. */
static inline bool surrogates_can_score(const surrogate_set *set) {
    return set->ranked_count > 0;
}

/* Call this before scoring, and again after each new pending trial. It takes those to come out as
 * predicted. */
gpfit_status surrogates_prepare(surrogate_set *set, gsl_rng *random, gpfit_error *error);

/* Its parts. The first adds trials[count] to the ranking. */
gpfit_status surrogates_rank(surrogate_set *set, const size_t *trials, size_t count, gpfit_error *error);
gpfit_status surrogates_prepare_goals(surrogate_set *set, gsl_rng *random, gpfit_error *error);

/* Once the goal's model is fitted: sets the results aside that are better explained as wild. */
gpfit_status surrogates_set_wild_aside(surrogate_set *set, gpfit_error *error);

/* The costs between which a constraint holds, or a trial works, by that model. */
void surrogates_limits(const surrogate_set *set, size_t model, double *low, double *high);

/* The cost that a goal is to match; NaN for a goal of another kind. */
double surrogates_match(const surrogate_set *set, size_t goal);

/* scores[count], and unless it is NULL gradient[count][setting_count], by own units. */
gpfit_status surrogates_score(const surrogate_set *set, const double *points, size_t count, double *scores,
                              double *gradient, gpfit_error *error);

/* A random position: anywhere, or near one of the best trials. */
void surrogates_draw_position(double *position, const surrogate_set *set, bool near_best, gsl_rng *random);

/* The best-scoring point that may be suggested, of the region or of the candidates. *found is false if the
 * search met none. */
gpfit_status surrogates_maximize(double *point, bool *found, const surrogate_set *set, gsl_rng *random,
                                 gpfit_error *error);
gpfit_status surrogates_pick_candidate(double *point, bool *found, surrogate_set *set, gsl_rng *random,
                                       gpfit_error *error);

#endif
