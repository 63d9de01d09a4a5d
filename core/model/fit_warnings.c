/* Warnings about where a fit ended. */
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "core/model/warnings.h"

static const double NEAR_BOUND = 0.01;  /* relative */
static const double SAME_OPTIMUM = 1;   /* in log posterior */
static const double MOSTLY_NOISE = 0.9; /* of the target's variance */
enum { ROWS_TO_JUDGE_NOISE = 8 };

static bool is_at(double value, double bound) {
    return isfinite(bound) && fabs(value - bound) <= NEAR_BOUND * fabs(bound);
}

typedef enum { NOISELESS, COLLAPSED, IDLE, VANISHED, OTHER_LOWER, OTHER_UPPER, BOUND_CASES } bound_case;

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
    [IDLE] = {"is at its upper bound: if the input has no effect, leave it out; otherwise raise the bound",
              "are at their upper bounds: leave out inputs that have no effect, or else raise the bounds"},
    [VANISHED] = {"is at its lower bound: if the term adds nothing, remove it; otherwise lower the bound",
                  "are at their lower bounds: remove terms that add nothing, or else lower the bounds"},
    [OTHER_LOWER] = {"is at its lower bound: widen its bounds, or give it a prior",
                     "are at their lower bounds: widen their bounds, or give them priors"},
    [OTHER_UPPER] = {"is at its upper bound: widen its bounds, or give it a prior",
                     "are at their upper bounds: widen their bounds, or give them priors"},
};

static bound_case bound_case_of(const parameter *item, double value) {
    if (item->fixed || item->kind == PARAMETER_WEIGHT)
        return BOUND_CASES;
    if (is_at(value, item->high))
        return item->kind == PARAMETER_LENGTHSCALE ? IDLE : OTHER_UPPER;
    if (!is_at(value, item->low))
        return BOUND_CASES;
    return item->kind == PARAMETER_NOISE         ? NOISELESS
           : item->kind == PARAMETER_LENGTHSCALE ? COLLAPSED
           : item->kind == PARAMETER_SCALE       ? VANISHED
                                                 : OTHER_LOWER;
}

static void check_bounds(warning_list *list, const parameter_set *set, const double *values) {
    for (bound_case kind = 0; kind < BOUND_CASES; kind++) {
        name_list names = {.most_shown = PARAMETERS_SHOWN};
        for (size_t i = 0; i < set->count; i++)
            if (bound_case_of(&set->items[i], values[i]) == kind)
                name_list_add(&names, set->items[i].name);
        warning_add_names(list, &names, BOUND_ADVICE[kind].one, BOUND_ADVICE[kind].several);
    }
}

/* Lengthscales far beyond the data all mean the same, so differences between them are damped. */
static size_t most_different(const parameter_set *set, const double *a, const double *b) {
    size_t found = set->noise;
    double largest = 0;
    for (size_t i = 0; i < set->count; i++) {
        const parameter *item = &set->items[i];
        double difference = item->kind == PARAMETER_MEAN ? 0 : fabs(log(a[i] / b[i]));
        if (item->kind == PARAMETER_LENGTHSCALE)
            difference =
                fabs(log((1 / a[i] + 1 / item->plausible_high) / (1 / b[i] + 1 / item->plausible_high)));
        if (difference > largest) {
            largest = difference;
            found = i;
        }
    }
    return found;
}

static void check_agreement(warning_list *list, const parameter_set *set, const fit_result *fit) {
    double best = fit->log_likelihood + fit->log_prior;
    const fit_start *rival = NULL;
    size_t finished = 0, agreeing = 0;
    for (const fit_start *start = fit->starts; start < fit->starts + fit->start_count; start++) {
        if (!start->values || start->stop == FIT_INTERRUPTED)
            continue;
        finished++;
        if (start->log_posterior >= best - SAME_OPTIMUM)
            agreeing++;
        else if (!rival || start->log_posterior > rival->log_posterior)
            rival = start;
    }
    if (!rival || 2 * agreeing > finished || fit->stop == FIT_INTERRUPTED)
        return;
    size_t i = most_different(set, fit->values, rival->values);
    warning_add(
        list,
        "the starts disagree: %zu of %zu reached the best log posterior, %.2f, with %s at %.3g, and the "
        "next reached %.2f, with it at %.3g; try a larger fit.starts, or give it a value or a prior",
        agreeing, finished, best, set->items[i].name, fit->values[i], rival->log_posterior, rival->values[i]);
}

static void check_noise(warning_list *list, const problem *source, const fit_result *fit) {
    const backend_dataset *data = &source->rows.dataset;
    if (data->rows < ROWS_TO_JUDGE_NOISE)
        return;
    double rows = (double)data->rows, variance = gsl_stats_tss(data->target, 1, data->rows) / rows;
    double share = fit->values[source->parameters.noise] / variance;
    double noise_alone = -rows / 2 * (log(2 * M_PI * variance) + 1); /* its log likelihood */
    const char *target = encoder_target_of(source->encoder)->name;
    if (variance > 0 && (share >= MOSTLY_NOISE || fabs(fit->log_likelihood - noise_alone) < 1))
        warning_add(
            list,
            "noise alone explains %s about as well as the fit does, so predictions stay near its mean: "
            "check the inputs, try data.log or data.transform: log, or start from a shorter "
            "lengthscale and less noise",
            target);
}

static void check_stop(warning_list *list, const fit_result *fit) {
    if (fit->jitter > 0)
        warning_add(
            list,
            "jitter of %.3g was added to the diagonal, because the matrix could not be factored "
            "without it: rows nearly coincide, so allow more noise, or use a rougher leaf such as matern32",
            fit->jitter);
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

void warn_about_fit(warning_list *list, const gpfit_model *model) {
    const fit_result *fit = &model->fit;
    check_stop(list, fit);
    if (fit->stop == FIT_ITERATIONS && fit->starts[fit->best_start].iterations == 0)
        return; /* the values are the user's own */
    check_bounds(list, &model->problem->parameters, fit->values);
    check_agreement(list, &model->problem->parameters, fit);
    check_noise(list, model->problem, fit);
}
