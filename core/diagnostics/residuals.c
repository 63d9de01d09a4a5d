#include "core/diagnostics/residuals.h"

#include <math.h>
#include <stdlib.h>

#include "core/diagnostics/diagnostics.h"
#include "kernels/hash.h"

double residuals_input(const residuals *all, size_t i, size_t input) {
    const definition *source = all->model->definition;
    return source->rows.inputs[all->items[i].row * source->program->input_count + input];
}

void residuals_sort_by_input(sort_entry *entries, const residuals *all, size_t input) {
    for (size_t i = 0; i < all->count; i++)
        entries[i] = (sort_entry){residuals_input(all, i, input), i};
    sort_entries(entries, all->count);
}

/* Gives the first of each set of equal rows their number in `copies`. Rows are told apart by 53 bits of hash.
 */
static void count_copies(residual *items, sort_entry *entries, const dataset *data) {
    for (size_t i = 0; i < data->rows; i++) {
        uint64_t hash =
            hash_bytes(0, data->inputs + i * data->input_count, data->input_count * sizeof(double));
        hash = hash_bytes(hash, &data->target[i], sizeof(double));
        hash =
            hash_scramble(data->known_noise ? hash_bytes(hash, &data->known_noise[i], sizeof(double)) : hash);
        entries[i] = (sort_entry){(double)(hash >> 11), i};
    }
    sort_entries(entries, data->rows);
    for (size_t begin = 0, end = 0; begin < data->rows; begin = end) {
        size_t first = entries[begin].index;
        for (; end < data->rows && entries[end].key == entries[begin].key; end++)
            first = entries[end].index < first ? entries[end].index : first;
        items[first].copies = end - begin;
    }
}

static size_t count_tuned(const parameter_set *set, const double *values) {
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++) {
        const parameter *item = &set->items[i];
        bool is_implied = item->kind == PARAMETER_WEIGHT && item->group == i;
        count += !item->fixed && i != set->mean && !is_implied &&
                 (i == set->noise || !parameter_is_at_bound(item, values[i]));
    }
    return count - (count > 0);
}

/* Under a family with sites, on the scale of its link: the miss is the row's normal score times the deviation
 * of its site. A wild row counts for no more than its weight. */
static gpfit_status score_row(residual *item, double *z, const residuals *all, gpfit_error *error) {
    gpfit_model *model = all->model;
    const dataset *data = &model->definition->rows.data;
    gp_values at = model_values(model);
    const family *likelihood = observation_family(&at);
    latent_moments moments[1];
    gpfit_status status = gp_held_out_of_function(model->posterior, item->row, moments, error);
    double y = observation_outcome(&at.parameters->observation, data, item->row).y;
    *z = predictive_z(&at, moments, data->target[item->row],
                      ldexp((double)(hash_scramble(item->row + 1) >> 12) + 0.5, -52));
    double variance = family_is_discrete(likelihood) ? 1 / item->precision : moments->variance + item->noise;
    item->miss = *z * sqrt(variance);
    item->noise = variance - moments->variance;
    item->precision = 1 / variance;
    item->y = family_is_discrete(likelihood)
                  ? family_rough_link(likelihood, y) - observation_mean(&at, data, item->row) +
                        observation_fitted_mean(&at, data, item->row)
                  : moments->mean + item->miss;
    return status;
}

gpfit_status residuals_create(residuals *all, gpfit_model *model, size_t output, gpfit_error *error) {
    const definition *source = model->definition;
    const dataset *data = &source->rows.data;
    *all = (residuals){.model = model,
                       .output = output,
                       .target = encoder_target_at(source->encoder, output),
                       .tuned = count_tuned(&source->parameters, model->fit.values) /
                                encoder_output_count(source->encoder)};
    const double *alpha, *precision;
    gp_posterior *posterior;
    bool has_sites = source->spec.likelihood->sites;
    gpfit_status status = model_weights(model, &alpha, &precision, error);
    if (status || (has_sites && (status = model_posterior(model, &posterior, error))))
        return status;
    all->items = calloc(data->rows, sizeof *all->items);
    all->z = zeros_create(data->rows, 1);
    sort_entry *entries = calloc(data->rows, sizeof *entries);
    if (!all->items || !all->z || !entries) {
        free(entries);
        return fail_no_memory(error);
    }
    for (size_t i = 0; has_sites && i < data->rows; i++) /* equal counts and classes are common */
        all->items[i].copies = 1;
    if (!has_sites)
        count_copies(all->items, entries, data);
    free(entries);

    gp_values at = model_values(model);
    double mean = 0;
    for (size_t i = 0; i < data->rows; i++) {
        double g = (double)all->items[i].copies;
        residual item = {i,
                         all->items[i].copies,
                         data->target[i],
                         observation_variance(&at, data, i),
                         g * alpha[i],
                         precision[i],
                         0};
        /* The difference of two copies is an eigenvector of K, so between them K^-1 is precision - 1 / noise.
         */
        if (g > 1)
            item.precision = g * (g * precision[i] - (g - 1) / item.noise);
        if (g == 0 || encoded_output(&source->rows, i) != output || !(item.precision > 0))
            continue;
        item.miss = item.alpha / item.precision;
        double variance = 1 / item.precision + residual_extra_variance(&item);
        all->z[all->count] = item.miss / sqrt(variance);
        if (has_sites && (status = score_row(&item, &all->z[all->count], all, error)))
            return status;
        variance = has_sites ? 1 / item.precision : variance;
        all->items[all->count++] = item;
        double step = item.y - mean, count = (double)all->count;
        mean += step / count;
        all->variance += (step * (item.y - mean) - all->variance) / count;
        all->noise_share += (item.noise / variance - all->noise_share) / count;
    }
    return GPFIT_OK;
}

void residuals_release(residuals *all) {
    free(all->items);
    free(all->z);
}
