#include "core/model/forecast.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sf_erf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "core/likelihood/quadrature.h"

enum { NODES_EACH_SIDE = 32, MOST_STEPS = 60 };
static const double NODE_STEP = 0.25; /* in deviations */
static const double WIDE = 4;         /* the variance of a log rate whose mean is its 84% quantile */

static const encoder_target *target_of(const gpfit_model *member, size_t output) {
    return encoder_target_at(member->definition->encoder, output);
}

static double weight_of(forecast self, size_t member) {
    return self.weights ? self.weights[member] : model_weight(self.model, member);
}

/* The moments of decode(y) for a normal y, by the trapezoid rule. The function is the observation's expected
 * value, and its deviation is the latent one's times the mean slope, E[z decode(y)] / sd by Stein's lemma. */
static own_prediction decode_summary(const encoder_target *target, own_prediction modelled) {
    double middle = encoder_target_decode(target, modelled.mean), sum = 0, squares = 0, slope = 0;
    for (int node = -NODES_EACH_SIDE; node <= NODES_EACH_SIDE; node++) {
        double z = node * NODE_STEP, weight = NODE_STEP * exp(-z * z / 2) / sqrt(2 * M_PI);
        double step =
            (encoder_target_decode(target, modelled.mean + z * modelled.sd) - middle) / target->spread;
        sum += weight * step;
        squares += weight * step * step;
        slope += weight * step * z;
    }
    return (own_prediction){
        middle + target->spread * sum, target->spread * sqrt(fmax(squares - sum * sum, 0)),
        encoder_target_decode(target, modelled.lower), encoder_target_decode(target, modelled.upper),
        modelled.sd > 0 ? target->spread * slope * modelled.sd_latent / modelled.sd : 0};
}

/* log E min(exp f, exp top), for a normal f. */
static double log_mean_below(double mean, double variance, double top) {
    double sd = sqrt(variance);
    double inside = mean + variance / 2 + gsl_sf_log_erfc((mean + variance - top) / sd * M_SQRT1_2),
           beyond = top + gsl_sf_log_erfc((top - mean) / sd * M_SQRT1_2);
    return fmax(inside, beyond) + log1p(exp(-fabs(inside - beyond))) - M_LN2;
}

/* Where a belief is wide, the moments of exp f come from a far tail, of counts that nothing in the rows
 * suggests. So beyond WIDE they grow only as those of a rate that stops at the greatest row. A log-normal
 * with these moments stands for it. */
static void cut_tail(own_prediction *own, const gpfit_model *member, latent_moments latent) {
    double top = log(fmax(member->greatest_target, 1));
    double first = fmax(latent.mean + WIDE / 2, log_mean_below(latent.mean, latent.variance, top)),
           second =
               fmax(2 * (latent.mean + WIDE), log_mean_below(2 * latent.mean, 4 * latent.variance, 2 * top));
    latent.variance = fmax(second - 2 * first, 0);
    latent.mean = first - latent.variance / 2;
    gp_values at = model_values(member);
    own_prediction cut = predictive_summary(&at, &UNTRANSFORMED, &latent, 0);
    *own = (own_prediction){cut.mean, cut.sd, own->lower, own->upper, cut.sd_latent};
}

static own_prediction summarize(const gpfit_model *member, size_t output, latent_moments latent, double z) {
    const encoder_target *target = target_of(member, output);
    gp_values at = model_values(member);
    z = z > 0 || transform_is_plain(&target->scale) ? z : 1;
    if (!transform_is_plain(&target->scale))
        return decode_summary(target, predictive_summary(&at, &UNTRANSFORMED, &latent, z));
    own_prediction own = predictive_summary(&at, target, &latent, z);
    if (observation_family(&at)->link == LINK_LOG && latent.variance > WIDE)
        cut_tail(&own, member, latent);
    return own;
}

/* A log-normal's deviation grows with exp(variance), and is infinite once that variance is uncertain. So
 * beyond a variance of 1, or the `fitted` one if greater, it grows only in proportion to the logarithm's. */
static void temper_deviations(own_prediction *own, const gpfit_model *member, size_t output,
                              latent_moments latent, double fitted, double z) {
    const encoder_target *target = target_of(member, output);
    double share = fmax(fitted, pow(target->spread, -2)) / (latent.variance + latent.noise);
    if (!(share < 1) || !(target->is_log || member->definition->spec.likelihood->link == LINK_LOG))
        return;
    latent.variance *= share;
    latent.noise *= share;
    own_prediction narrower = summarize(member, output, latent, z);
    own->sd = narrower.sd / sqrt(share);
    own->sd_latent = narrower.sd_latent / sqrt(share);
}

/* Through a logarithm the mean grows with the variance, and would be ruled by the wildest values of the
 * parameters. It stays that at the fitted ones. */
own_prediction member_summary(const gpfit_model *member, size_t output, latent_moments latent, double z) {
    own_prediction own = summarize(member, output, latent, z);
    if (latent.widening != 0 && !family_bounds_probability(member->definition->spec.likelihood)) {
        double before = fmax(latent.variance + latent.noise - latent.widening, 0),
               noise = fmin(latent.noise, before);
        latent_moments plain = {latent.mean, before - noise, noise, .trials = latent.trials};
        own.mean = summarize(member, output, plain, 0).mean;
        temper_deviations(&own, member, output, latent, before, z);
    }
    return own;
}

/* Rows at a bound are fitted as values there, so no row ever shows the function to lie beyond it. A line that
 * runs on through it would otherwise put all the probability on the bound. */
double member_held_mean(const gpfit_model *member, size_t output, latent_moments latent) {
    const encoder_target *target = target_of(member, output);
    value_range bounds = target->scale.bounds;
    if (!bounds.is_set)
        return latent.mean;
    double sd = sqrt(latent.variance + latent.noise);
    return fmin(fmax(latent.mean, encoder_target_encode(target, bounds.low) - sd),
                encoder_target_encode(target, bounds.high) + sd);
}

/* Member k's moments. Only a model of one function has bounds, and it gets a copy in `held`. */
static const latent_moments *belief_of(forecast self, size_t k, latent_moments *held) {
    const gpfit_model *member = model_member(self.model, k);
    if (model_function_count(member) > 1)
        return self.moments + k * self.stride;
    *held = self.moments[k * self.stride];
    held->mean = member_held_mean(member, self.output, *held);
    return held;
}

static own_prediction summary_of(forecast self, size_t k, double z) {
    latent_moments held;
    return member_summary(model_member(self.model, k), self.output, *belief_of(self, k, &held), z);
}

static double member_nlpd(forecast self, size_t k, double own) {
    const gpfit_model *member = model_member(self.model, k);
    const encoder_target *target = target_of(member, self.output);
    latent_moments held;
    const latent_moments *latent = belief_of(self, k, &held);
    gp_values at = model_values(member);
    if (transform_is_plain(&target->scale))
        return predictive_nlpd(&at, target, latent, own);
    return predictive_nlpd(&at, &UNTRANSFORMED, latent, encoder_target_encode(target, own)) +
           log(target->spread / transform_slope(&target->scale, own));
}

double forecast_nlpd(forecast self, double own_target) {
    double each[MOST_MEMBERS], least = INFINITY, sum = 0;
    for (size_t k = 0; k < model_member_count(self.model); k++)
        least = fmin(least, each[k] = member_nlpd(self, k, own_target));
    for (size_t k = 0; k < model_member_count(self.model); k++)
        sum += weight_of(self, k) * exp(least - each[k]);
    return isfinite(least) ? least - log(sum) : least;
}

void forecast_unlearn(forecast *self, double weights[MOST_MEMBERS], double own_target) {
    size_t count = model_member_count(self->model);
    double worst = -INFINITY, sum = 0;
    for (size_t k = 0; count > 1 && k < count; k++)
        worst = fmax(worst, weights[k] = member_nlpd(*self, k, own_target));
    if (!isfinite(worst))
        return;
    for (size_t k = 0; k < count; k++)
        sum += weights[k] = weight_of(*self, k) * exp(weights[k] - worst);
    for (size_t k = 0; k < count; k++)
        weights[k] /= sum;
    self->weights = weights;
}

double forecast_z(forecast self, double own_target) {
    double below = 0, above = 0, nearest = INFINITY;
    for (size_t k = 0; k < model_member_count(self.model); k++) {
        const gpfit_model *member = model_member(self.model, k);
        gp_values at = model_values(member);
        latent_moments held;
        double z = predictive_z(&at, belief_of(self, k, &held),
                                encoder_target_encode(target_of(member, self.output), own_target), 0.5);
        if (model_member_count(self.model) == 1)
            return z;
        below += weight_of(self, k) * normal_below(z);
        above += weight_of(self, k) * normal_below(-z);
        nearest = fabs(z) < fabs(nearest) ? z : nearest;
    }
    return !(fmin(below, above) > 0) ? nearest
           : below < above           ? gsl_cdf_ugaussian_Pinv(below)
                                     : gsl_cdf_ugaussian_Qinv(above);
}

/* It lies between the members' own. The normal score is nearly linear there, which suits the Illinois rule.
 */
static double mixed_quantile(forecast self, double z, double low, double high) {
    double ends[2] = {low, high}, misses[2] = {forecast_z(self, low) - z, forecast_z(self, high) - z},
           value = low;
    if (!(misses[0] < 0 && misses[1] > 0))
        return misses[0] < 0 ? high : low; /* as where a bound holds that much of the probability */
    for (int step = 0, last = -1; step < MOST_STEPS; step++) {
        value = ends[0] + (ends[1] - ends[0]) * misses[0] / (misses[0] - misses[1]);
        double miss = forecast_z(self, value) - z;
        if (!(fabs(miss) > 1e-9))
            break;
        int side = miss > 0;
        misses[!side] /= side == last ? 2 : 1;
        misses[last = side] = miss;
        ends[side] = value;
    }
    return value;
}

/* Members of classes or counts share one family and one scale, where a normal stands for their mixture. */
static latent_moments pooled_moments(forecast self) {
    latent_moments pooled = {.trials = self.moments->trials};
    for (size_t k = 0; k < model_member_count(self.model); k++)
        pooled.mean += weight_of(self, k) * self.moments[k * self.stride].mean;
    for (size_t k = 0; k < model_member_count(self.model); k++) {
        latent_moments own = self.moments[k * self.stride];
        pooled.variance += weight_of(self, k) * (own.variance + pow(own.mean - pooled.mean, 2));
    }
    return pooled;
}

void forecast_classes(double *probabilities, forecast self) {
    for (size_t k = 0; k < model_member_count(self.model); k++) {
        double own[MOST_CLASSES];
        gp_values at = model_values(model_member(self.model, k));
        predictive_classes(own, &at, self.moments + k * self.stride);
        for (size_t c = 0; c < at.parameters->observation.splits.classes; c++)
            probabilities[c] = (k ? probabilities[c] : 0) + weight_of(self, k) * own[c];
    }
}

static own_prediction likeliest_class(forecast self, size_t classes) {
    double probabilities[MOST_CLASSES] = {0};
    forecast_classes(probabilities, self);
    return (own_prediction){(double)gsl_stats_max_index(probabilities, 1, classes), NAN, NAN, NAN, NAN};
}

own_prediction forecast_summary(forecast self, double z) {
    size_t classes = self.model->definition->parameters.observation.splits.classes;
    if (classes)
        return likeliest_class(self, classes);
    size_t count = model_member_count(self.model);
    if (count == 1)
        return summary_of(self, 0, z);
    own_prediction each[MOST_MEMBERS], mixed = {0};
    double lowers[2] = {INFINITY, -INFINITY}, uppers[2] = {INFINITY, -INFINITY};
    for (size_t k = 0; k < count; k++) {
        each[k] = summary_of(self, k, z);
        mixed.mean += weight_of(self, k) * each[k].mean;
    }
    for (size_t k = 0; z > 0 && k < count; k++) {
        double root = sqrt(weight_of(self, k)), apart = each[k].mean - mixed.mean;
        mixed.sd = hypot(mixed.sd, root * hypot(each[k].sd, apart));
        mixed.sd_latent = hypot(mixed.sd_latent, root * hypot(each[k].sd_latent, apart));
        lowers[0] = fmin(lowers[0], each[k].lower);
        lowers[1] = fmax(lowers[1], each[k].lower);
        uppers[0] = fmin(uppers[0], each[k].upper);
        uppers[1] = fmax(uppers[1], each[k].upper);
    }
    if (z > 0 && family_is_discrete(self.model->definition->spec.likelihood)) {
        own_prediction pooled = member_summary(self.model, self.output, pooled_moments(self), z);
        mixed.lower = pooled.lower;
        mixed.upper = pooled.upper;
    } else if (z > 0) {
        mixed.lower = mixed_quantile(self, -z, lowers[0], lowers[1]);
        mixed.upper = mixed_quantile(self, z, uppers[0], uppers[1]);
    }
    return mixed;
}
