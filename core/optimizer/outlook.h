/* What the trials so far say about where to go next: the fitted models, and the score of a point.
 *
 *     score = log acquisition + sum of log P(constraint holds) + weight * log P(the trial works) + caution */
#ifndef GPFIT_OPTIMIZER_OUTLOOK_H
#define GPFIT_OPTIMIZER_OUTLOOK_H

#include <gsl/gsl_rng.h>

#include "core/optimizer/caution.h"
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
    surrogate **models; /* [optimizer_model_count]; NULL where there is nothing to learn from */
    caution *wariness;  /* with the failure model */
    acquisition_kind acquisition;
    double noise; /* the variance of a result, as a cost */

    /* Done and assumed trials: the feasible ones first, and then by cost. The first is the incumbent. */
    ranked_trial *ranking;
    size_t ranked_count;
} outlook;

/* Fits the models to the done and failed trials. There is no objective model, and so no scoring, until
 * the trials tell good places from bad ones. Release the outlook whatever the status. */
gpfit_status outlook_fit(outlook *view, gpfit_optimizer *owner, gpfit_error *error);
void outlook_release(outlook *view);

/* Takes trials [first, trial_count) that are pending to come out as predicted. */
gpfit_status outlook_assume_pending(outlook *view, size_t first, gpfit_error *error);

/* The costs between which a constraint holds, or a trial works, by that model. */
void outlook_limits(const outlook *view, size_t model, double *low, double *high);

/* Call this before scoring, and again after each assumption. */
gpfit_status outlook_prepare(outlook *view, gsl_rng *random, gpfit_error *error);

/* scores[count], and unless it is NULL gradient[count][setting_count], by own units. */
gpfit_status outlook_score(const outlook *view, const double *points, size_t count, double *scores,
                           double *gradient, gpfit_error *error);

/* A random position: anywhere, or near one of the best trials. */
void outlook_draw_position(double *position, const outlook *view, bool near_best, gsl_rng *random);

/* The best-scoring point that may be suggested. *found is false if the search met none. */
gpfit_status outlook_maximize(double *point, bool *found, const outlook *view, gsl_rng *random,
                              gpfit_error *error);

/* If `point` promises next to nothing, replaces it by an untried discrete neighbour of the incumbent. */
gpfit_status outlook_check_neighbours(double *point, const outlook *view, gsl_rng *random,
                                      gpfit_error *error);

#endif
