/* A belief becomes the mixture of those at the draws or the sigma points. A normal stands for that, or under
 * a Gaussian likelihood a Student's t with the same kurtosis. The mean's coefficients add their variance
 * exactly. */
#include "core/model/doubt.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

enum { BLOCK_VALUES = 1 << 16, ROWS_FOR_A_PARAMETER = 10 };
static const double NORMAL_FREEDOM = 1000, MOST_LEVERAGE = 0.5;

/* Weighted sums over the alternatives. A shift is from the plain mean, and a total is its square with the
 * variances. */
typedef struct {
    double weight, shift, square, variance, noise, total_square;
} tally;

static void tally_add(tally *sums, latent_moments own, latent_moments plain, double weight) {
    double shift = own.mean - plain.mean;
    sums->weight += weight;
    sums->shift += weight * shift;
    sums->square += weight * shift * shift;
    sums->variance += weight * own.variance;
    sums->noise += weight * own.noise;
    sums->total_square += weight * pow(shift * shift + own.variance + own.noise, 2);
}

/* `moved` is where the mean goes, from the plain one. */
static void tally_finish(latent_moments *moments, tally sums, latent_moments plain, double moved) {
    double square = (sums.square - 2 * moved * sums.shift) / sums.weight + moved * moved;
    double total = (sums.square + sums.variance + sums.noise) / sums.weight,
           before = moments->variance + moments->noise;
    double excess = sums.total_square / sums.weight / (total * total) - 1;
    moments->mean += moved;
    moments->variance = fmax(moments->variance + sums.variance / sums.weight - plain.variance + square, 0);
    moments->noise += sums.noise / sums.weight - plain.noise;
    moments->widening += moments->variance + moments->noise - before;
    moments->freedom = excess > 2 / NORMAL_FREEDOM ? 4 + 2 / excess : 0;
}

/* The curvature misses that a variance which is fitted along with the mean comes out too small, and that its
 * likelihood falls slowly on the high side. */
double member_inflation(const gpfit_model *member) {
    if (member->doubt.draws.count || member->doubt.points.count == 0 ||
        family_is_discrete(member->definition->spec.likelihood))
        return 1;
    double rows = (double)member->doubt.rows, used = (double)member->doubt.directions.count + 1;
    return rows / fmax(rows - used, 1);
}

/* Beyond the rows whose shadows are kept, the variances hardly differ, and are not worth finding. */
static gpfit_status mix_alternatives(latent_moments *moments, const latent_moments *plain,
                                     gpfit_model *member, const dataset *data, gpfit_error *error) {
    const value_sets *sets = member_alternatives(member);
    size_t cells = data->rows * model_function_count(member);
    bool are_draws = member->doubt.draws.count > 0,
         with_variance = are_draws || member->definition->rows.data.rows <= MOST_ROWS_OF_KEPT_SHADOWS;
    tally *sums = calloc(cells + 1, sizeof *sums);
    latent_moments *own = calloc(cells + 1, sizeof *own);
    gpfit_status status = sums && own ? GPFIT_OK : fail_no_memory(error);
    double factor = member_inflation(member);
    for (size_t k = 0; !status && k < sets->count; k++) {
        gp_posterior *shadow;
        if (!(status = member_shadow(&shadow, member, sets, k, error)))
            status = gp_predict_rows(shadow, data, with_variance, own, error);
        for (size_t i = 0; i < cells; i++) {
            double known = data->known_noise ? data->known_noise[i / model_function_count(member)] : 0;
            own[i].variance = factor * (with_variance ? own[i].variance : plain[i].variance);
            own[i].noise = factor * (own[i].noise - known) + known;
            tally_add(&sums[i], own[i], plain[i], 1);
        }
    }
    for (size_t i = 0; !status && i < cells; i++)
        tally_finish(&moments[i], sums[i], plain[i], are_draws ? sums[i].shift / sums[i].weight : 0);
    free(sums);
    free(own);
    return status;
}

static gpfit_status add_coefficients(latent_moments *moments, const latent_moments *plain,
                                     gpfit_model *member, size_t function, const dataset *data,
                                     gpfit_error *error) {
    gp_coefficients *coefficients;
    gpfit_status status = member_coefficients(&coefficients, member, function, error);
    if (status || !coefficients)
        return status;
    size_t functions = model_function_count(member), directions = gp_coefficients_count(coefficients),
           block = BLOCK_VALUES / directions < data->rows ? BLOCK_VALUES / directions + 1 : data->rows;
    double *means = zeros_create(directions + 1, block), *swings = means + block;
    status = means ? GPFIT_OK : fail_no_memory(error);
    for (size_t first = 0; !status && first < data->rows; first += block) {
        size_t count = data->rows - first < block ? data->rows - first : block;
        for (size_t i = 0; i < count; i++)
            means[i] = plain[(first + i) * functions + function].mean;
        status = gp_coefficients_swing(swings, coefficients, data->inputs + first * data->input_count, count,
                                       means, error);
        for (size_t i = 0; i < count; i++) {
            latent_moments *own = &moments[(first + i) * functions + function];
            double added = gsl_stats_tss_m(swings + i, count, directions, 0);
            own->variance += added;
            own->widening += added;
        }
    }
    free(means);
    return status;
}

gpfit_status member_widen(latent_moments *moments, const latent_moments *plain, gpfit_model *member,
                          const dataset *data, gpfit_error *error) {
    gpfit_status status =
        member_alternatives(member)->count ? mix_alternatives(moments, plain, member, data, error) : GPFIT_OK;
    for (size_t f = 0; !status && !member->doubt.draws.count && f < model_function_count(member); f++)
        status = add_coefficients(moments, plain, member, f, data, error);
    labels_doubt(moments, member, data, NULL, data->rows, NULL);
    return status;
}

/* ---- Held-out rows ---- */

static bool has_many_parameters(const gpfit_model *member) {
    const definition *source = member->definition;
    size_t rows = source->rows.data.rows, tuned = 0;
    for (size_t i = 0; i < source->parameters.count; i++)
        tuned +=
            !source->parameters.items[i].fixed && !parameter_shifts_mean(source->parameters.items[i].kind);
    return member->doubt.points.count > 0 && rows <= MOST_ROWS_OF_KEPT_SHADOWS &&
           rows <= ROWS_FOR_A_PARAMETER * tuned && model_function_count(member) == 1;
}

/* Without a row, the parameters' posterior is the whole one over that row's predictive density. The mean
 * moves by what those weights change, over 1 - the row's share of the curvature, which is about the variance
 * of its loss. */
gpfit_status member_unlearn_rows(latent_moments *moments, gpfit_model *member, const size_t *rows,
                                 size_t count, gpfit_error *error) {
    if (!has_many_parameters(member))
        return GPFIT_OK;
    const value_sets *sets = &member->doubt.points;
    gp_posterior *shadows[MOST_SIGMA_POINTS];
    latent_moments *plain = calloc(count, (sets->count + 1) * sizeof *plain), *each = plain + count;
    gpfit_status status =
        plain ? gp_held_out(member->posterior, NULL, rows, count, plain, error) : fail_no_memory(error);
    for (size_t k = 0; !status && k < sets->count; k++) {
        if (!(status = member_shadow(&shadows[k], member, sets, k, error)))
            status = gp_held_out(shadows[k], NULL, rows, count, each + k * count, error);
    }
    for (size_t i = 0; !status && i < count; i++) {
        double losses[MOST_SIGMA_POINTS], worst = -INFINITY, unweighted = 0;
        for (size_t k = 0; k < sets->count; k++) {
            losses[k] = predictive_nlpd(gp_values_of(shadows[k]), &UNTRANSFORMED, &each[k * count + i],
                                        member->definition->rows.data.target[rows[i]]);
            worst = fmax(worst, losses[k]);
            unweighted += (each[k * count + i].mean - plain[i].mean) / (double)sets->count;
        }
        tally sums = {0};
        for (size_t k = 0; k < sets->count; k++)
            tally_add(&sums, each[k * count + i], plain[i], exp(losses[k] - worst));
        double leverage = fmin(gsl_stats_variance(losses, 1, sets->count), MOST_LEVERAGE);
        if (isfinite(sums.weight))
            tally_finish(&moments[i], sums, plain[i],
                         (sums.shift / sums.weight - unweighted) / (1 - leverage));
    }
    free(plain);
    return status;
}
