/* The posterior and its draws, as callers get them: of all the members together, and in own units. Each
 * member's function is linearized about its belief at each point, and the mixture has their joint mean and
 * covariance. */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/base/random.h"
#include "core/model/doubt.h"
#include "core/model/forecast.h"
#include "core/model/moments.h"
#include "core/model/query.h"

static const double STEP = 1e-5, LEAST_VARIANCE = 1e-14; /* on the modelled scale */

/* Whoever wrote a logarithm, or a family with a link, is answered on that scale. */
static bool keeps_scale(const gpfit_model *model, size_t output) {
    return encoder_target_at(model->definition->encoder, output)->is_log ||
           (family_is_discrete(model->definition->spec.likelihood) && !model->choice.chose_family);
}

/* The splits of several classes are the first member's. */
static bool is_plain(const gpfit_model *model) {
    if (gpfit_model_class_count(model))
        return true;
    bool plain = model_member_count(model) == 1 && !model->choice.chose_family;
    for (size_t o = 0; o < gpfit_model_output_count(model); o++)
        plain &= transform_is_plain(&encoder_target_at(model->definition->encoder, o)->scale);
    return plain;
}

static double noise_at(const gpfit_model *member, const query_points *query, size_t i) {
    gp_values at = model_values(member);
    return observation_variance(
        &at,
        &(dataset){query->count, member->definition->rows.data.input_count, .inputs = query->encoded.inputs},
        i);
}

/* own = mean + slope * (what member_posterior describes - its mean) */
typedef struct {
    double mean, slope;
} tangent;

typedef struct {
    tangent at, by_mean, by_variance;
} linearization;

static tangent tangent_at(const gpfit_model *member, size_t output, latent_moments latent) {
    latent.mean = member_held_mean(member, output, latent);
    own_prediction own = member_summary(member, output, latent, 1);
    return (tangent){own.mean, own.sd_latent / sqrt(latent.variance) /
                                   encoder_target_at(member->definition->encoder, output)->spread};
}

static tangent difference(const gpfit_model *member, size_t output, latent_moments from, latent_moments to,
                          double step) {
    tangent a = tangent_at(member, output, from), b = tangent_at(member, output, to);
    return (tangent){(b.mean - a.mean) / step, (b.slope - a.slope) / step};
}

static linearization linearize(const gpfit_model *member, const query_points *query, size_t i, double mean,
                               double variance, bool differentiates) {
    const encoder_target *target = query_target(query, member, i);
    size_t output = encoded_output(&query->encoded, i);
    double spread = target->spread, m = (mean - target->centre) / spread,
           v = fmax(variance / spread / spread, LEAST_VARIANCE), noise = noise_at(member, query, i);
    linearization found = {.at = tangent_at(member, output, (latent_moments){m, v, .noise = noise})};
    if (!differentiates)
        return found;
    double more = v + 10 * STEP * (v + noise), less = fmax(2 * v - more, LEAST_VARIANCE);
    found.by_mean = difference(member, output, (latent_moments){m - STEP, v, .noise = noise},
                               (latent_moments){m + STEP, v, .noise = noise}, 2 * STEP * spread);
    found.by_variance =
        difference(member, output, (latent_moments){m, less, .noise = noise},
                   (latent_moments){m, more, .noise = noise}, (more - less) * spread * spread);
    return found;
}

/* Turns a member's arrays into own units, in place. */
static gpfit_status decode_posterior(const gpfit_posterior *own, const gpfit_model *model,
                                     const gpfit_model *member, const query_points *query,
                                     gpfit_error *error) {
    size_t count = query->count, width = own->mean_gradient ? gpfit_model_input_count(model) : 0;
    linearization *lines = calloc(count + 1, sizeof *lines);
    if (!lines)
        return fail_no_memory(error);
    for (size_t i = 0; i < count; i++)
        lines[i] = keeps_scale(model, encoded_output(&query->encoded, i)) || isnan(own->mean[i])
                       ? (linearization){{own->mean[i], 1}, {1, 0}, {0, 0}}
                       : linearize(member, query, i, own->mean[i], own->variance[i], width > 0);
    for (size_t i = 0; i < count; i++) {
        double slope = lines[i].at.slope;
        for (size_t k = 0; k < width; k++) {
            double by_mean = own->mean_gradient[i * width + k],
                   by_variance = own->variance_gradient[i * width + k];
            double turn = lines[i].by_mean.slope * by_mean + lines[i].by_variance.slope * by_variance;
            own->mean_gradient[i * width + k] =
                lines[i].by_mean.mean * by_mean + lines[i].by_variance.mean * by_variance;
            own->variance_gradient[i * width + k] =
                slope * (slope * by_variance + 2 * turn * own->variance[i]);
            for (size_t j = 0; own->covariance_gradient && j < count; j++) {
                double *cell = &own->covariance_gradient[(i * count + j) * width + k];
                *cell = lines[j].at.slope * (slope * *cell + turn * own->covariance[i * count + j]);
            }
        }
        for (size_t j = 0; own->covariance && j < count; j++)
            own->covariance[i * count + j] *= slope * lines[j].at.slope;
        own->mean[i] = lines[i].at.mean;
        own->variance[i] *= slope * slope;
    }
    free(lines);
    return GPFIT_OK;
}

/* Makes `total` the mixture of itself and of `part`, which gets that share. */
static void mix_in(const gpfit_posterior *total, const gpfit_posterior *part, double share, size_t count,
                   size_t width) {
    double both = share * (1 - share);
    for (size_t i = 0; i < count; i++) {
        double apart = part->mean[i] - total->mean[i];
        for (size_t j = 0; total->covariance && j < count; j++) {
            size_t pair = i * count + j;
            double other = both * (part->mean[j] - total->mean[j]);
            total->covariance[pair] +=
                share * (part->covariance[pair] - total->covariance[pair]) + apart * other;
            for (size_t k = 0; total->covariance_gradient && k < width; k++)
                total->covariance_gradient[pair * width + k] +=
                    share * (part->covariance_gradient[pair * width + k] -
                             total->covariance_gradient[pair * width + k]) +
                    (part->mean_gradient[i * width + k] - total->mean_gradient[i * width + k]) * other;
        }
        total->variance[i] += share * (part->variance[i] - total->variance[i]) + both * apart * apart;
        for (size_t k = i * width; total->mean_gradient && k < (i + 1) * width; k++) {
            double change = part->mean_gradient[k] - total->mean_gradient[k];
            total->variance_gradient[k] +=
                share * (part->variance_gradient[k] - total->variance_gradient[k]) +
                2 * both * apart * change;
            total->mean_gradient[k] += share * change;
        }
    }
    for (size_t i = 0; i < count; i++)
        total->mean[i] += share * (part->mean[i] - total->mean[i]);
}

/* Allocates those of the arrays that mixing needs and that `arrays` lacks. False without memory. */
static bool complete_arrays(gpfit_posterior *arrays, const gpfit_posterior *wanted, arena *memory,
                            size_t count, size_t width) {
    bool differentiates = wanted->mean_gradient || wanted->variance_gradient || wanted->covariance_gradient;
    const struct {
        double **array;
        size_t each;
        bool is_needed;
    } parts[] = {{&arrays->mean, 1, true},
                 {&arrays->variance, 1, true},
                 {&arrays->mean_gradient, width, differentiates},
                 {&arrays->variance_gradient, width, differentiates},
                 {&arrays->covariance, count, wanted->covariance || wanted->covariance_gradient},
                 {&arrays->covariance_gradient, count * width, wanted->covariance_gradient}};
    for (size_t p = 0; p < sizeof parts / sizeof *parts; p++)
        if (parts[p].is_needed && !*parts[p].array &&
            !(*parts[p].array = arena_allocate(memory, count * parts[p].each + 1, sizeof(double))))
            return false;
    return true;
}

gpfit_status gpfit_model_posterior(gpfit_model *model, const gpfit_points *points,
                                   const gpfit_posterior *posterior, const gpfit_options *options,
                                   gpfit_error *error) {
    gpfit_posterior wanted;
    sized_struct_read(&wanted, sizeof wanted, posterior);
    if (wanted.one_component || is_plain(model))
        return member_posterior(model, points, posterior, options, error);
    gpfit_posterior total = wanted, part = GPFIT_INIT(gpfit_posterior);
    total.size = sizeof total;
    size_t width = gpfit_model_input_count(model);
    arena memory = {0};
    gpfit_status status = GPFIT_OK;
    double weight = 0;
    for (size_t k = 0; !status && k < model_member_count(model); k++) {
        gpfit_model *member = model_member(model, k);
        gpfit_posterior *own = k ? &part : &total;
        query_points query;
        status = query_read(&query, member, points, false, k ? NULL : options, error);
        if (!status && !complete_arrays(own, &wanted, &memory, query.count, width))
            status = fail_no_memory(error);
        if (!status && !(status = member_posterior(member, points, own, NULL, error)))
            status = decode_posterior(own, model, member, &query, error);
        weight += model_weight(model, k);
        if (!status && k > 0)
            mix_in(&total, &part, model_weight(model, k) / weight, query.count, width);
        query_release(&query);
    }
    arena_free(&memory);
    return status;
}

/* Moves draws[sample_count][points] as far as the bounds move the means of the predictions. */
static gpfit_status hold_draws(double *draws, size_t sample_count, gpfit_model *member,
                               const query_points *query, gpfit_error *error) {
    bool has_bounds = false;
    for (size_t o = 0; o < gpfit_model_output_count(member); o++)
        has_bounds |= encoder_target_at(member->definition->encoder, o)->scale.bounds.is_set;
    if (!has_bounds)
        return GPFIT_OK;
    dataset points = {query->count, member->definition->rows.data.input_count,
                      .inputs = query->encoded.inputs};
    latent_moments *moments = calloc(points.rows, sizeof *moments);
    gpfit_status status =
        moments ? member_moments(moments, member, member->posterior, &points, &query->encoded, false, error)
                : fail_no_memory(error);
    for (size_t i = 0; !status && i < points.rows; i++) {
        double move =
            member_held_mean(member, encoded_output(&query->encoded, i), moments[i]) - moments[i].mean;
        for (size_t s = 0; s < sample_count; s++)
            draws[s * points.rows + i] += move;
    }
    free(moments);
    return status;
}

/* Fills the rows of `samples` whose owner is member k. */
static gpfit_status draw_from_member(double *samples, const size_t *owners, size_t sample_count,
                                     gpfit_model *model, size_t k, const query_points *query, uint64_t seed,
                                     gpfit_error *error) {
    gpfit_model *member = model_member(model, k);
    size_t count = query->count, own_count = 0;
    for (size_t s = 0; s < sample_count; s++)
        own_count += owners[s] == k;
    double *draws = zeros_create(own_count, count), *next = draws;
    gpfit_status status = draws ? GPFIT_OK : fail_no_memory(error);
    if (!status && count > 0 && own_count > 0 &&
        !(status = member_draw_rows(draws, own_count, member, 0, &query->encoded, count,
                                    random_stream(seed, k), error)))
        status = hold_draws(draws, own_count, member, query, error);
    for (size_t s = 0; !status && s < sample_count; s++) {
        for (size_t i = 0; owners[s] == k && i < count; i++) {
            size_t output = encoded_output(&query->encoded, i);
            latent_moments drawn = {*next++,
                                    .noise = keeps_scale(model, output) ? 0 : noise_at(member, query, i)};
            samples[s * count + i] = member_summary(member, output, drawn, 0).mean;
        }
        query_blank_dropped(query, samples + s * count, 1);
    }
    free(draws);
    return status;
}

gpfit_status gpfit_model_sample(gpfit_model *model, const gpfit_points *points, size_t sample_count,
                                uint64_t seed, double *samples, const gpfit_options *options,
                                gpfit_error *error) {
    if (is_plain(model))
        return member_sample(model, points, sample_count, seed, samples, options, error);
    size_t *owners = calloc(sample_count + 1, sizeof *owners), members = model_member_count(model);
    if (!owners)
        return fail_no_memory(error);
    gsl_rng *random = random_stream(seed, MOST_MEMBERS);
    for (size_t s = 0; s < sample_count; s++) {
        double left = gsl_rng_uniform(random);
        while (owners[s] + 1 < members && (left -= model_weight(model, owners[s])) > 0)
            owners[s]++;
    }
    gpfit_status status = GPFIT_OK;
    for (size_t k = 0; !status && k < members; k++) {
        query_points query;
        if (!(status = query_read(&query, model_member(model, k), points, false, k ? NULL : options, error)))
            status = draw_from_member(samples, owners, sample_count, model, k, &query, seed, error);
        query_release(&query);
    }
    free(owners);
    return status;
}
