/* Warnings about where a fit ended. */
#include <math.h>

#include "core/diagnostics/diagnostics.h"

static const double NEAR_BOUND = 0.01; /* relative */
static const double LARGE_LOSS = 0.05; /* in nats for a row */
static const double HELD_BACK = 0.5;   /* the log posterior that moving a bound by a factor of e would gain */
static const double NO_NOISE = 1e-5;   /* of the target's variance */
static const double IDLE =
    1e5; /* ranges: exact data gain from a longer lengthscale still, but predict the same */
static const double EXACT = 0.1; /* of the target's deviation: an error that hides little noise */

static bool is_at(const parameter *item, double value, double bound) {
    return isfinite(bound) &&
           fabs(value - bound) <=
               NEAR_BOUND * (item->kind == PARAMETER_AT ? item->natural / 10 : fabs(bound));
}

bool parameter_is_at_bound(const parameter *item, double value) {
    return item->kind != PARAMETER_WEIGHT &&
           (is_at(item, value, item->low) || is_at(item, value, item->high));
}

typedef enum { NOISELESS, COLLAPSED, HELD_UP, HELD_DOWN, BOUND_CASES } bound_case;

static const struct {
    const char *one, *several;
} BOUND_ADVICE[BOUND_CASES] = {
    [NOISELESS] =
        {"is at its lower bound: that is right for exact data, such as a simulation's; otherwise the "
         "fit may be chasing noise, so give noise a prior, or set it with noise: {sd: ..., fixed: true}",
         ""},
    [COLLAPSED] =
        {"is at its lower bound, where rows may tell nothing about each other: lower the bound if it "
         "is your own, or else try priors: weak",
         "are at their lower bounds, where rows may tell nothing about each other: lower the bounds "
         "if they are your own, or else try priors: weak"},
    [HELD_UP] = {"is at its lower bound, which holds the fit back: widen its bounds",
                 "are at their lower bounds, which hold the fit back: widen their bounds"},
    [HELD_DOWN] = {"is at its upper bound, which holds the fit back: widen its bounds",
                   "are at their upper bounds, which hold the fit back: widen their bounds"},
};

/* An input with no effect, or a term that adds nothing, ends at a bound where the log posterior is flat.
 * Exact data take the noise to its floor, and an exact polynomial takes the scale to its ceiling. */
static bound_case bound_case_of(const gpfit_model *model, size_t i, double relative_error) {
    const parameter *item = &model->definition->parameters.items[i];
    double value = model->fit.values[i], slope = 0;
    if (item->fixed || !parameter_is_at_bound(item, value))
        return BOUND_CASES;
    bool has_prior = item->belief.family != PRIOR_NONE;
    if (has_prior)
        prior_log_density(&item->belief, value, &slope);
    slope = (slope + model->fit.gradient[i]) * (item->kind == PARAMETER_AT        ? item->natural / 10
                                                : parameter_is_signed(item->kind) ? 1
                                                                                  : value);
    const encoder_target *target = encoder_target_at(model->definition->encoder, 0);
    double variance = pow(target->deviation / target->spread, 2);
    bool is_polynomial = item->kind == PARAMETER_SCALE && value > variance / NO_NOISE;
    bool is_idle = item->kind == PARAMETER_LENGTHSCALE && value > IDLE * item->natural;
    if (is_at(item, value, item->high) && slope > 0)
        return slope > HELD_BACK && !is_polynomial && !is_idle ? HELD_DOWN : BOUND_CASES;
    if (!is_at(item, value, item->low))
        return BOUND_CASES;
    if (item->kind == PARAMETER_NOISE && value < NO_NOISE * variance)
        return !has_prior && !model->definition->rows.known_noise && relative_error > EXACT ? NOISELESS
                                                                                            : BOUND_CASES;
    if (item->kind == PARAMETER_LENGTHSCALE && !has_prior)
        return COLLAPSED;
    return slope < -HELD_BACK ? HELD_UP : BOUND_CASES;
}

static bool check_bounds(warning_list *list, const gpfit_model *model, double relative_error) {
    bool is_held = false;
    const parameter_set *set = &model->definition->parameters;
    for (bound_case kind = 0; kind < BOUND_CASES; kind++) {
        name_list names = {.most_shown = PARAMETERS_SHOWN};
        for (size_t i = 0; i < set->count; i++)
            if (bound_case_of(model, i, relative_error) == kind)
                name_list_add(&names, set->items[i].name);
        warning_add_names(list, &names, BOUND_ADVICE[kind].one, BOUND_ADVICE[kind].several);
        is_held |= names.count > 0 && (kind == HELD_UP || kind == HELD_DOWN);
    }
    return is_held;
}

static void check_agreement(warning_list *list, const parameter_set *set, const fit_result *fit) {
    if (!fit->rival.exists || fit->stop == FIT_INTERRUPTED)
        return;
    const parameter *item = &set->items[fit->rival.parameter];
    bool is_noise = item->kind == PARAMETER_NOISE;
    int digits = item->kind == PARAMETER_AT ? 8 : 5;
    double best = parameter_in_own_units(item, fit->values[fit->rival.parameter]),
           other = parameter_in_own_units(item, fit->rival.value);
    warning_add(
        list,
        "the starts disagree about %s: it is %.*g here, but %.*g is about as likely, so these rows cannot "
        "decide; if you know it, write %s: {%s: ..., fixed: true}",
        is_noise ? "the noise's sd" : item->name, digits, is_noise ? sqrt(best) : best, digits,
        is_noise ? sqrt(other) : other, parameter_kind_name(item->kind), is_noise ? "sd" : "value");
}

static void check_stop(warning_list *list, const fit_result *fit, size_t rows) {
    if (fit->jitter > 0)
        warning_add(
            list,
            "jitter of %.3g was added to the diagonal, because the matrix could not be factored "
            "without it: rows nearly coincide, so allow more noise, or use a rougher leaf such as matern32",
            fit->jitter);
    if (20 * fit->copies > rows) /* a few change no score */
        warning_add(
            list,
            "%zu %s in every input and the target, as if there were no noise: the "
            "parameters count each once, but leave-one-out scores and intervals do not, so remove the "
            "copies, or keep them in one fold with data.group",
            fit->copies, fit->copies == 1 ? "row repeats an earlier one" : "rows repeat earlier ones");
    if (fit->failed_starts > 0)
        warning_add(
            list,
            "%zu of %zu starts failed, because their matrix could not be factored or their log posterior "
            "was not finite: allow more noise, or narrow the bounds",
            fit->failed_starts, fit->start_count);
    if (fit->stop == FIT_BLOCKED)
        warning_add(list, "the fit stopped short of an optimum, where the matrix can no longer be factored: "
                          "allow more noise, or use a rougher leaf such as matern32");
    if (fit->stop == FIT_ITERATIONS && fit->starts[fit->best_start].iterations > 0)
        warning_add(list, "the fit had not converged after %zu iterations: raise fit.max_iterations",
                    fit->starts[fit->best_start].iterations);
    if (fit->stop == FIT_INTERRUPTED)
        warning_add(list,
                    "the fit was interrupted, and these are its best values so far: fit again to finish");
}

static void check_loss(warning_list *list, const solver_plan *plan) {
    if (!(plan->estimated_loss > LARGE_LOSS))
        return;
    char advice[200];
    solver_of(plan)->advise(advice, sizeof advice, plan);
    warning_add(list,
                "inference: %s loses about %.2g nats for each row, so the likelihood and the parameters may "
                "be off: %s",
                solver_of(plan)->name, plan->estimated_loss, advice);
}

/* The config has put it there, perhaps in the wrong units. */
static void check_change_points(warning_list *list, const gpfit_model *model) {
    const definition *source = model->definition;
    for (const definition_node *at = source->nodes; at < source->nodes + source->node_count; at++) {
        if (at->node->at == NO_PARAMETER)
            continue;
        const encoder_input *input = encoder_input_at(source->encoder, (size_t)at->node->inputs[0]);
        double value = model->fit.values[at->node->at];
        if (value < input->least || value > input->greatest)
            warning_add(list,
                        "%s switches at %.7g, but %s%s runs from %.7g to %.7g, so no row shows the change: "
                        "check at and its bounds%s",
                        at->name, value, input->is_log ? "the logarithm of " : "", input->name, input->least,
                        input->greatest, input->is_log ? ", which are logarithms too" : "");
    }
}

bool warn_about_fit(warning_list *list, const gpfit_model *model, double relative_error) {
    const fit_result *fit = &model->fit;
    check_loss(list, &model->definition->rows.data.inference);
    check_stop(list, fit, model->definition->rows.data.rows);
    check_change_points(list, model);
    if (fit->stop == FIT_ITERATIONS && fit->starts[fit->best_start].iterations == 0)
        return false; /* the values are the user's own */
    bool is_held = check_bounds(list, model, relative_error);
    check_agreement(list, &model->definition->parameters, fit);
    return is_held;
}
