/* The score of a point, and the random positions that the search for the best one begins from. */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>

#include "core/optimizer/acquisition.h"
#include "core/optimizer/domain.h"
#include "core/optimizer/surrogate_set.h"

/* A failure teaches nothing about the objective, and late in a search the improvement to be had where
 * trials work is tiny beside the one imagined where they do not. So the chance of working counts severalfold.
 */
static const double FAILURE_WEIGHT = 4;

static const double SMALLEST_REACH = 0.01, LARGEST_REACH = 0.4; /* of a move from a good trial */
enum { GOOD_TRIALS = 5, MOVED_SETTINGS = 6, THOMPSON_POINTS = 192 };

void surrogates_draw_position(double *position, const surrogate_set *set, bool near_best, gsl_rng *random) {
    const search_space *space = &set->owner->spec.space;
    for (size_t i = 0; i < space->setting_count; i++)
        position[i] = setting_draw(&space->settings[i], gsl_rng_uniform(random));
    if (!near_best)
        return;
    size_t rank =
        gsl_rng_uniform_int(random, set->ranked_count < GOOD_TRIALS ? set->ranked_count : GOOD_TRIALS);
    const double *centre = set->owner->trials[set->ranking[rank].trial].point;
    double reach = SMALLEST_REACH * pow(LARGEST_REACH / SMALLEST_REACH, gsl_rng_uniform(random));
    for (size_t i = 0; i < space->setting_count; i++) {
        const space_setting *setting = &space->settings[i];
        if (isnan(centre[i]))
            continue;
        if (setting->choices) {
            if (centre[i] < (double)setting->choice_count && gsl_rng_uniform(random) > reach)
                position[i] = centre[i];
            continue;
        }
        bool moves = gsl_rng_uniform_int(random, space->setting_count) < MOVED_SETTINGS;
        double moved =
            setting_encode(setting, centre[i]) + (moves ? gsl_ran_gaussian_ziggurat(random, reach) : 0);
        position[i] = fmin(fmax(moved, 0), 1);
    }
}

static gpfit_status draw_function(surrogate_set *set, gsl_rng *random, gpfit_error *error) {
    size_t width = set->owner->spec.space.setting_count;
    double *points = malloc((THOMPSON_POINTS + 1) * width * sizeof *points);
    if (!points)
        return fail_no_memory(error);
    double *position = points + THOMPSON_POINTS * width;
    for (size_t k = 0; k < THOMPSON_POINTS; k++) {
        surrogates_draw_position(position, set, k % 2, random);
        domain_decode(&set->owner->spec.space, points + k * width, position);
    }
    gpfit_status status =
        surrogate_draw(set->models[MODEL_OBJECTIVE], points, THOMPSON_POINTS, random, error);
    free(points);
    return status;
}

gpfit_status surrogates_prepare(surrogate_set *set, gsl_rng *random, gpfit_error *error) {
    if (set->acquisition == ACQUIRE_THOMPSON)
        return draw_function(set, random, error);
    if (set->acquisition != ACQUIRE_NOISY_EI)
        return GPFIT_OK;
    /* The incumbent's true cost is uncertain too, so the improvement is a difference of two uncertain costs.
     */
    const double *incumbent = set->owner->trials[set->ranking[0].trial].point;
    return surrogate_compare_with(set->models[MODEL_OBJECTIVE], incumbent, error);
}

static acquisition_term objective_term(const surrogate_set *set, double mean, double variance) {
    double best = set->ranking[0].cost;
    if (set->acquisition == ACQUIRE_THOMPSON)
        return acquisition_log_bound(mean, variance, best, 0);
    if (set->acquisition == ACQUIRE_UCB)
        return acquisition_log_bound(mean, variance, best, sqrt(set->owner->spec.beta));
    acquisition_term term = acquisition_log_improvement(mean, variance, best);
    if (set->acquisition ==
        ACQUIRE_NOISY_EI) { /* or trials would huddle where noise hides their differences */
        acquisition_term learning = acquisition_log_learning(variance, set->noise);
        term.value += learning.value;
        term.by_variance += learning.by_variance;
    }
    return term;
}

/* Where the model is sure of no gain, the logarithm falls so fast that it would outweigh any risk of
 * failure. Below NEGLIGIBLE_GAIN this keeps the order of points, and little else. */
static acquisition_term soften_tail(acquisition_term term) {
    double depth = NEGLIGIBLE_GAIN - term.value;
    if (depth <= 0)
        return term;
    return (acquisition_term){NEGLIGIBLE_GAIN - log1p(depth), term.by_mean / (1 + depth),
                              term.by_variance / (1 + depth)};
}

static void add_terms(const surrogate_set *set, size_t model, const predicted_cost *predicted, size_t count,
                      double *scores, double *gradient) {
    size_t width = set->owner->spec.space.setting_count;
    double weight = model == MODEL_FAILURE ? FAILURE_WEIGHT : 1, low = 0, high = 0;
    double noise = model == MODEL_FAILURE ? surrogate_noise(set->models[model]) : 0;
    if (model != MODEL_OBJECTIVE)
        surrogates_limits(set, model, &low, &high);
    for (size_t k = 0; k < count; k++) {
        double mean = predicted->mean[k], variance = predicted->variance[k] + noise;
        acquisition_term term = model == MODEL_OBJECTIVE
                                    ? objective_term(set, mean, variance)
                                    : acquisition_log_probability(mean, variance, low, high);
        if (model == MODEL_OBJECTIVE && set->models[MODEL_FAILURE])
            term = soften_tail(term);
        scores[k] += weight * term.value;
        for (size_t i = k * width; gradient && i < (k + 1) * width; i++)
            gradient[i] += weight * (term.by_mean * predicted->mean_gradient[i] +
                                     term.by_variance * predicted->variance_gradient[i]);
    }
}

/* Until some trial is feasible there is nothing to improve on, and the search is for feasibility alone. */
static bool model_counts(const surrogate_set *set, size_t model) {
    if (model != MODEL_OBJECTIVE || set->ranking[0].feasible)
        return set->models[model] != NULL;
    for (size_t other = MODEL_FIRST_CONSTRAINT; other < optimizer_model_count(set->owner); other++)
        if (set->models[other])
            return false;
    return true;
}

gpfit_status surrogates_score(const surrogate_set *set, const double *points, size_t count, double *scores,
                              double *gradient, gpfit_error *error) {
    size_t width = set->owner->spec.space.setting_count, slopes = gradient ? count * width : 0;
    double *block = malloc((2 * (count + slopes) + 1) * sizeof *block);
    if (!block)
        return fail_no_memory(error);
    predicted_cost predicted = {block, block + count, gradient ? block + 2 * count : NULL,
                                gradient ? block + 2 * count + slopes : NULL};
    for (size_t k = 0; k < count; k++)
        scores[k] = 0;
    for (size_t i = 0; i < slopes; i++)
        gradient[i] = 0;
    gpfit_status status = GPFIT_OK;
    for (size_t model = 0; status == GPFIT_OK && model < optimizer_model_count(set->owner); model++) {
        if (!model_counts(set, model))
            continue;
        status = surrogate_predict(set->models[model], points, count, &predicted, error);
        if (status == GPFIT_OK)
            add_terms(set, model, &predicted, count, scores, gradient);
    }
    for (size_t k = 0; set->penalty && k < count; k++)
        scores[k] +=
            failure_penalty_score(set->penalty, points + k * width, gradient ? gradient + k * width : NULL);
    free(block);
    return status;
}
