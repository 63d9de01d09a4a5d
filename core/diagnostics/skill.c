/* Whether the model predicts better than the mean does, and whether its leave-one-out score can be believed.
 */
#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "core/diagnostics/diagnostics.h"

enum { LEAST_ROWS = 8, ROWS_FOR_A_PARAMETER = 4 };

static const double MOSTLY_NOISE = 0.9; /* of the target's variance */
static const double CHANCE = 0.01;

/* The squared leave-one-out errors over those of the mean. Rows with large known variances count for less. */
static double unexplained_share(const residuals *all) {
    double weights = 0, mean = 0, around_mean = 0, misses = 0;
    for (const residual *item = all->items; item < all->items + all->count; item++) {
        double weight = 1 / (item->noise + 0.01 * all->variance), step = item->y - mean;
        weights += weight;
        mean += step * weight / weights;
        around_mean += weight * step * (item->y - mean);
        misses += weight * item->miss * item->miss;
    }
    return misses / around_mean;
}

/* A fitted noise makes the z scores' mean square about 1. A fixed one need not. */
static bool warn_about_fixed_noise(warning_list *list, const residuals *all) {
    const parameter_set *set = &all->model->definition->parameters;
    double rows = (double)all->count, squares = 0;
    for (size_t i = 0; i < all->count; i++)
        squares += all->z[i] * all->z[i] / rows;
    if (!set->items[parameters_first_noise(set)].fixed ||
        squares < 2 + 10 * sqrt(residuals_inflation(all) / rows))
        return false;
    warning_add(
        list,
        "the leave-one-out errors of %s are %.1f times what the model expects, so its intervals are too "
        "narrow: let the fixed noise be fitted, with noise: auto",
        all->target->name, sqrt(squares));
    return true;
}

bool warn_about_skill(warning_list *list, const residuals *all) {
    const definition *source = all->model->definition;
    const dataset *data = &source->rows.data;
    const char *target = all->target->name;
    if (all->count < LEAST_ROWS)
        return false;
    if (unexplained_share(all) >= MOSTLY_NOISE) {
        warning_add(
            list,
            "noise alone explains %s about as well as the fit does, so it predicts no better than the "
            "mean: check data.inputs, try data.log%s, or let gpfit find-kernel look for a cycle or "
            "another kernel",
            target, target_could_be_log(source, all->output) ? " or data.transform: log" : "");
        warning_calls_for(list, (finding){.kind = FINDING_NO_SIGNAL});
        return true;
    }
    if (warn_about_fixed_noise(list, all))
        return true;
    if (all->output > 0) /* the rest is about the whole fit */
        return false;
    /* By Wilks's theorem, parameters that fit only noise gain half a chi-squared in log likelihood. */
    double rows = (double)data->rows, variance = gsl_stats_tss(data->target, 1, data->rows) / rows;
    double gain = all->model->fit.log_likelihood + rows / 2 * (log(2 * M_PI * variance) + 1);
    double tuned = (double)all->tuned, spread = sqrt(2 / (9 * tuned));
    bool by_chance = tuned > 0 && !data->known_noise && !source->rows.outputs && gain > -tuned &&
                     2 * gain < tuned * pow(1 - spread * spread + gsl_cdf_ugaussian_Qinv(CHANCE) * spread, 3);
    size_t outputs = encoder_output_count(source->encoder), count = outputs > 1 ? data->rows : all->count;
    if (!by_chance && count >= ROWS_FOR_A_PARAMETER * all->tuned * outputs)
        return false;
    size_t free_count = 0;
    for (size_t i = 0; i < source->parameters.count; i++)
        free_count += !source->parameters.items[i].fixed;
    warning_add(
        list,
        "the leave-one-out error of %s flatters the model, because %zu parameters were fitted to these "
        "same %zu rows%s: gpfit cv --refit gives an honest score; add rows, or list fewer data.inputs",
        source->spec.target.text, free_count, count,
        by_chance ? ", and could fit pure noise about as well" : "");
    warning_calls_for(list, (finding){.kind = by_chance ? FINDING_NO_SIGNAL : FINDING_NONE});
    return true;
}
