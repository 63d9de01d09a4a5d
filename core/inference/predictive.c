#include "core/inference/predictive.h"

#include "core/likelihood/quadrature.h"

static family_row row_of(const gp_values *at, const latent_moments *latent, double y) {
    return (family_row){y, latent->trials > 0 ? latent->trials : 1, latent->noise, observation_own(at),
                        latent->freedom};
}

static latent_belief belief_of(const latent_moments *latent) {
    return (latent_belief){latent->mean, latent->variance};
}

static void list_beliefs(latent_belief *beliefs, const class_splits *splits, const latent_moments *latent) {
    for (size_t split = 0; split + 1 < splits->classes; split++)
        beliefs[split] = belief_of(&latent[split]);
}

void predictive_classes(double *probabilities, const gp_values *at, const latent_moments *latent) {
    latent_belief beliefs[MOST_FUNCTIONS];
    list_beliefs(beliefs, &at->parameters->observation.splits, latent);
    splits_probabilities(probabilities, &at->parameters->observation.splits, beliefs);
}

static own_prediction likeliest_class(const gp_values *at, const latent_moments *latent) {
    double probabilities[MOST_CLASSES];
    predictive_classes(probabilities, at, latent);
    size_t best = 0;
    for (size_t k = 1; k < at->parameters->observation.splits.classes; k++)
        best = probabilities[k] > probabilities[best] ? k : best;
    return (own_prediction){(double)best, NAN, NAN, NAN, NAN};
}

/* After a logarithm, heavy tails leave no mean. The median stands for it. */
static own_prediction in_own_units(own_prediction modelled, const encoder_target *target, bool has_moments) {
    double centre = target->centre + target->spread * modelled.mean, sd = target->spread * modelled.sd,
           latent = target->spread * modelled.sd_latent;
    double lower = encoder_target_decode(target, modelled.lower),
           upper = encoder_target_decode(target, modelled.upper);
    if (!target->is_log)
        return (own_prediction){centre, sd, lower, upper, latent};
    if (!has_moments)
        return (own_prediction){exp(centre), exp(centre) * sinh(sd), lower, upper,
                                exp(centre) * sinh(latent)};
    return (own_prediction){exp(centre + sd * sd / 2), lognormal_sd(centre, sd * sd), lower, upper,
                            lognormal_sd(centre, latent * latent)};
}

own_prediction predictive_summary(const gp_values *at, const encoder_target *target,
                                  const latent_moments *latent, double z) {
    if (at->parameters->observation.splits.classes)
        return likeliest_class(at, latent);
    const family *likelihood = observation_family(at);
    family_row row = row_of(at, latent, 0);
    return in_own_units(likelihood->summary(&row, belief_of(latent), z), target,
                        !likelihood->has_heavy_tails);
}

double predictive_nlpd(const gp_values *at, const encoder_target *target, const latent_moments *latent,
                       double own_target) {
    const class_splits *splits = &at->parameters->observation.splits;
    if (splits->classes) {
        latent_belief beliefs[MOST_FUNCTIONS];
        list_beliefs(beliefs, splits, latent);
        return -splits_log_probability(splits, (size_t)own_target, beliefs);
    }
    const family *likelihood = observation_family(at);
    family_row row = row_of(at, latent, encoder_target_encode(target, own_target));
    return log(target->spread) + (target->is_log ? log(own_target) : 0) -
           likelihood->log_predictive(likelihood, &row, belief_of(latent));
}

double predictive_miss(const gp_values *at, double own_target, double mean, double nlpd) {
    return at->parameters->observation.splits.classes ? -expm1(-nlpd) : own_target - mean;
}

double predictive_z(const gp_values *at, const latent_moments *latent, double y, double within) {
    const class_splits *splits = &at->parameters->observation.splits;
    family_row row = row_of(at, latent, splits->classes ? splits_side(splits, 0, (size_t)y) > 0 : y);
    return observation_family(at)->normal_score(&row, belief_of(latent), within);
}
