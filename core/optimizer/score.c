/* The score of a point. */
#include <math.h>
#include <stdlib.h>

#include "core/optimizer/surrogate_set.h"

/* A failure teaches nothing about the objective, and late in a search the improvement to be had where
 * trials work is tiny beside the one imagined where they do not. So the chance of working counts severalfold.
 */
static const double FAILURE_WEIGHT = 4;
static const double NEGLIGIBLE_GAIN = -8; /* the logarithm of an expected improvement, as a cost */

/* A front draws trials to many places by itself. At their full variance they would go to the corners of the
 * box, where one goal or another can always be imagined to be better. A graded goal keeps its own, or the
 * next grade would never seem within reach. */
static const double FRONT_VARIANCE_SHARE = 0.25;
static const double VARIANCE_PER_PLATEAU = 3;

static acquisition_term objective_term(const surrogate_set *set, double mean, double variance) {
    double best = set->ranking[0].costs[0];
    if (set->acquisition == ACQUIRE_THOMPSON)
        return acquisition_log_bound(mean, variance, best, 0);
    if (set->acquisition == ACQUIRE_UCB)
        return acquisition_log_bound(mean, variance, best, sqrt(set->owner->spec.beta));
    return acquisition_log_improvement(mean, variance, best);
}

/* Noise hides the differences between trials that huddle. So a gain counts by the share of the deviation that
 * one more result would remove, in the mean over the goals. Returns its logarithm, and adds to the slopes. */
static double discount_for_noise(const surrogate_set *set, const double *variance, acquisition_term *slopes) {
    size_t goals = set->owner->spec.space.goal_count;
    acquisition_term learning[SPACE_MAX_GOALS];
    double sum = 0;
    for (size_t g = 0; g < goals; g++) {
        learning[g] = acquisition_log_learning(variance[g], set->noise[g]);
        sum += exp(learning[g].value);
    }
    for (size_t g = 0; g < goals; g++)
        slopes[g].by_variance += exp(learning[g].value) / sum * learning[g].by_variance;
    return log(sum / (double)goals);
}

/* Where the model is sure of no gain, the logarithm falls so fast that it would outweigh any risk of
 * failure, and any distance penalty. Below NEGLIGIBLE_GAIN this keeps the order of points, and little else.
 */
static double soften_tail(double gain, double *slope) {
    double depth = fmax(NEGLIGIBLE_GAIN - gain, 0);
    *slope = 1 / (1 + depth);
    return depth > 0 ? NEGLIGIBLE_GAIN - log1p(depth) : gain;
}

static void add_gradient(double *gradient, const predicted_cost *predicted, size_t row, size_t width,
                         acquisition_term term, double weight) {
    for (size_t i = row * width; gradient && i < (row + 1) * width; i++)
        gradient[i] += weight * (term.by_mean * predicted->mean_gradient[i] +
                                 term.by_variance * predicted->variance_gradient[i]);
}

/* From predicted[goal_count]. */
static void add_gains(const surrogate_set *set, const predicted_cost *predicted, size_t count, double *scores,
                      double *gradient) {
    const search_space *space = &set->owner->spec.space;
    double variance_factor =
        space->goal_count > 1 ? FRONT_VARIANCE_SHARE : 1 + VARIANCE_PER_PLATEAU * (double)set->flat.count;
    bool softens = set->models[MODEL_FAILURE] || distance_penalty_applies(set->penalty);
    bool may_huddle = !set->owner->spec.candidates.table || set->owner->spec.repeats;
    for (size_t k = 0; k < count; k++) {
        double mean[SPACE_MAX_GOALS] = {0}, variance[SPACE_MAX_GOALS] = {0}, weight = 1;
        acquisition_term slopes[SPACE_MAX_GOALS];
        for (size_t g = 0; g < space->goal_count; g++) {
            mean[g] = predicted[g].mean[k];
            variance[g] = predicted[g].variance[k] * (set->is_graded[g] ? 1 : variance_factor);
        }
        double gain = set->front ? front_log_improvement(set->front, mean, variance, slopes)
                                 : (slopes[0] = objective_term(set, mean[0], variance[0])).value;
        if (set->acquisition == ACQUIRE_NOISY_EI && may_huddle)
            gain += discount_for_noise(set, variance, slopes);
        scores[k] += softens ? soften_tail(gain, &weight) : gain;
        for (size_t g = 0; g < space->goal_count; g++) {
            slopes[g].by_variance *= set->is_graded[g] ? 1 : variance_factor;
            add_gradient(gradient, &predicted[g], k, space->setting_count, slopes[g], weight);
        }
    }
}

static void add_probabilities(const surrogate_set *set, size_t model, const predicted_cost *predicted,
                              size_t count, double *scores, double *gradient) {
    double weight = model == MODEL_FAILURE ? FAILURE_WEIGHT : 1, low, high;
    double noise = model == MODEL_FAILURE ? 8 / M_PI : 0; /* logistic(f) is near Phi(f / sqrt(8 / pi)) */
    surrogates_limits(set, model, &low, &high);
    for (size_t k = 0; k < count; k++) {
        acquisition_term term =
            acquisition_log_probability(predicted->mean[k], predicted->variance[k] + noise, low, high);
        scores[k] += weight * term.value;
        add_gradient(gradient, predicted, k, set->owner->spec.space.setting_count, term, weight);
    }
}

/* Until some trial is feasible there is nothing to improve on, and the search is for feasibility alone. The
 * corner of a front is a constraint too. */
static bool goals_count(const surrogate_set *set) {
    return set->knows_goals &&
           (set->ranking[0].feasible || !set->knows_constraints || set->owner->spec.space.goal_count > 1);
}

gpfit_status surrogates_score(const surrogate_set *set, const double *points, size_t count, double *scores,
                              double *gradient, gpfit_error *error) {
    const optimizer_spec *spec = &set->owner->spec;
    size_t width = spec->space.setting_count, slopes = gradient ? count * width : 0;
    if (count == 0)
        return GPFIT_OK;
    double *block = malloc(2 * (count + slopes) * spec->space.goal_count * sizeof *block);
    if (!block)
        return fail_no_memory(error);
    for (size_t k = 0; k < count; k++)
        scores[k] = 0;
    for (size_t i = 0; i < slopes; i++)
        gradient[i] = 0;
    predicted_cost predicted[SPACE_MAX_GOALS] = {0};
    gpfit_status status = GPFIT_OK;
    for (size_t g = 0; status == GPFIT_OK && g < spec->space.goal_count; g++) {
        double *own = block + 2 * (count + slopes) * g;
        predicted[g] = (predicted_cost){own, own + count, gradient ? own + 2 * count : NULL,
                                        gradient ? own + 2 * count + slopes : NULL};
        if (goals_count(set))
            status =
                surrogate_predict(set->models[model_of_goal(spec, g)], points, count, &predicted[g], error);
    }
    if (status == GPFIT_OK && goals_count(set))
        add_gains(set, predicted, count, scores, gradient);
    for (size_t model = MODEL_FAILURE; status == GPFIT_OK && model < model_of_goal(spec, 1); model++) {
        if (set->models[model] &&
            (status = surrogate_predict(set->models[model], points, count, predicted, error)) == GPFIT_OK)
            add_probabilities(set, model, predicted, count, scores, gradient);
    }
    if (status == GPFIT_OK)
        status = leanings_add(&set->leaning, set->owner, points, count, scores, gradient, predicted, error);
    for (size_t k = 0; distance_penalty_applies(set->penalty) && k < count; k++)
        scores[k] +=
            distance_penalty_score(set->penalty, points + k * width, gradient ? gradient + k * width : NULL);
    free(block);
    return status;
}
