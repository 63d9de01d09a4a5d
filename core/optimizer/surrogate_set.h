/* What the trials so far say about where to go next: the fitted models, and the score of a point.
 *
 *     score = log acquisition + sum of log P(constraint holds) + weight * log P(the trial works) +
 * failure_penalty */
#ifndef GPFIT_OPTIMIZER_SURROGATE_SET_H
#define GPFIT_OPTIMIZER_SURROGATE_SET_H

#include <gsl/gsl_rng.h>

#include "core/optimizer/failure_penalty.h"
#include "core/optimizer/surrogate.h"

#define NEGLIGIBLE_GAIN (-8.0) /* the logarithm of an expected improvement, as a cost */

/* A point and the cost that the objective's model gives it. */
typedef struct {
    size_t trial; /* an index */
    double cost;
    bool feasible;
} ranked_trial;

typedef struct {
    gpfit_optimizer *owner;
    surrogate **models;       /* [optimizer_model_count]; NULL where there is nothing to learn from */
    failure_penalty *penalty; /* with the failure model */
    acquisition_kind acquisition;
    double noise; /* the variance of a result, as a cost */

    /* Done and assumed trials: the feasible ones first, and then by cost. The first is the incumbent. */
    ranked_trial *ranking;
    size_t ranked_count;
} surrogate_set;

/* Fits the models to the done and failed trials. There is no objective model, and so no scoring, until
 * the trials tell good places from bad ones. Release the surrogate_set whatever the status. */
gpfit_status surrogates_fit(surrogate_set *set, gpfit_optimizer *owner, gpfit_error *error);
void surrogates_release(surrogate_set *set);

/* Takes trials [first, trial_count) that are pending to come out as predicted. */
gpfit_status surrogates_assume_pending(surrogate_set *set, size_t first, gpfit_error *error);

/* The costs between which a constraint holds, or a trial works, by that model. */
void surrogates_limits(const surrogate_set *set, size_t model, double *low, double *high);

/* Call this before scoring, and again after each assumption. */
gpfit_status surrogates_prepare(surrogate_set *set, gsl_rng *random, gpfit_error *error);

/* scores[count], and unless it is NULL gradient[count][setting_count], by own units. */
gpfit_status surrogates_score(const surrogate_set *set, const double *points, size_t count, double *scores,
                              double *gradient, gpfit_error *error);

/* A random position: anywhere, or near one of the best trials. */
void surrogates_draw_position(double *position, const surrogate_set *set, bool near_best, gsl_rng *random);

/* The best-scoring point that may be suggested. *found is false if the search met none. */
gpfit_status surrogates_maximize(double *point, bool *found, const surrogate_set *set, gsl_rng *random,
                                 gpfit_error *error);

/* If `point` promises next to nothing, replaces it by an untried discrete neighbour of the incumbent. */
gpfit_status surrogates_check_neighbours(double *point, const surrogate_set *set, gsl_rng *random,
                                         gpfit_error *error);

#endif
