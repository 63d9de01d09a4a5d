#include "core/inference/observation.h"

#include <math.h>

bool observation_varies(const parameter_set *set) {
    return set->count > set->mean + 1 || set->observation.has_exposure;
}

static double input_of(const gp_values *at, size_t index, const dataset *data, size_t row) {
    return data->inputs[row * data->input_count + (size_t)at->parameters->items[index].input];
}

size_t observation_group(const observation_layout *layout, const dataset *data, size_t row) {
    return layout->output_input < 0
               ? data->function
               : (size_t)data->inputs[row * data->input_count + (size_t)layout->output_input];
}

static double weight_of(const dataset *data, size_t row) {
    return data->trials ? data->trials[row] : 1;
}

family_row observation_outcome(const observation_layout *layout, const dataset *data, size_t row) {
    if (!layout->splits.classes)
        return (family_row){data->target[row], .trials = weight_of(data, row)};
    int side = splits_side(&layout->splits, data->function, (size_t)data->target[row]);
    return (family_row){side > 0, .trials = side != 0 ? weight_of(data, row) : 0};
}

double observation_scored_trials(const gp_values *at, const dataset *data, size_t row) {
    return observation_family(at)->support == SUPPORT_SHARES && data->trials ? data->trials[row] : 0;
}

double observation_own(const gp_values *at) {
    return observation_family(at)->own ? at->values[at->parameters->observation.own] : 0;
}

/* The part of a run that belongs to a row's group. */
static parameter_run own_part(const gp_values *at, parameter_run run, const dataset *data, size_t row) {
    const observation_layout *layout = &at->parameters->observation;
    if (run.count == 0 || layout->groups == 1)
        return run;
    size_t each = run.count / layout->groups;
    return (parameter_run){run.first + each * observation_group(layout, data, row), each};
}

/* The parameters whose average is a row's level: the one for all rows, or its label's, or for a label that
 * training did not have every label's. */
static parameter_run level_of(const gp_values *at, size_t common, parameter_run labels, const dataset *data,
                              size_t row) {
    labels = own_part(at, labels, data, row);
    if (labels.count <= 1)
        return (parameter_run){labels.count ? labels.first : common, 1};
    double code = input_of(at, labels.first, data, row);
    return code >= 0 && code < (double)labels.count ? (parameter_run){labels.first + (size_t)code, 1}
                                                    : labels;
}

static double average(const gp_values *at, parameter_run run) {
    double sum = at->values[run.first];
    for (size_t i = 1; i < run.count; i++)
        sum += at->values[run.first + i];
    return sum / (double)run.count;
}

/* Gives the sum of variation_k cos(k pi u), and adds `weight` times each cosine to the gradient, unless NULL.
 */
static double variation(const gp_values *at, const dataset *data, size_t row, double *gradient,
                        double weight) {
    parameter_run run = at->parameters->observation.variations;
    double sum = 0;
    for (size_t first = run.first; first < run.first + run.count; first += VARIATION_TERMS) {
        const parameter *item = &at->parameters->items[first];
        double u = (input_of(at, first, data, row) - item->input_least) / item->input_range;
        double base = cos(M_PI * fmin(fmax(u, 0), 1)), cosine = base, before = 1;
        for (size_t i = first; i < first + VARIATION_TERMS; i++) {
            sum += at->values[i] * cosine;
            if (gradient)
                gradient[i] += weight * cosine;
            double next = 2 * base * cosine - before; /* Chebyshev's recurrence */
            before = cosine;
            cosine = next;
        }
    }
    return sum;
}

double observation_level(const gp_values *at, const dataset *data, size_t row) {
    return average(at,
                   level_of(at, at->parameters->mean, at->parameters->observation.label_means, data, row));
}

parameter_run observation_label_means(const gp_values *at, const dataset *data, size_t row) {
    return own_part(at, at->parameters->observation.label_means, data, row);
}

double observation_fitted_mean(const gp_values *at, const dataset *data, size_t row) {
    const observation_layout *layout = &at->parameters->observation;
    double mean = observation_level(at, data, row);
    parameter_run slopes = own_part(at, layout->slopes, data, row);
    for (size_t i = slopes.first; i < slopes.first + slopes.count; i++)
        mean += at->values[i] * input_of(at, i, data, row);
    return mean;
}

double observation_mean(const gp_values *at, const dataset *data, size_t row) {
    const observation_layout *layout = &at->parameters->observation;
    double mean = observation_fitted_mean(at, data, row);
    if (layout->has_exposure)
        mean += layout->exposure_offset +
                layout->exposure_span * data->inputs[row * data->input_count + layout->exposure];
    return mean;
}

double observation_variance(const gp_values *at, const dataset *data, size_t row) {
    const observation_layout *layout = &at->parameters->observation;
    double noise = average(at, level_of(at, at->parameters->noise, layout->label_noises, data, row));
    if (layout->variations.count > 0)
        noise *= exp(variation(at, data, row, NULL, 0));
    return noise / weight_of(data, row) + at->jitter + (data->known_noise ? data->known_noise[row] : 0);
}

void observation_mean_gradient(double *gradient, const gp_values *at, const dataset *data, size_t row) {
    const observation_layout *layout = &at->parameters->observation;
    parameter_run slopes = own_part(at, layout->slopes, data, row);
    for (size_t i = slopes.first; i < slopes.first + slopes.count; i++)
        gradient[at->parameters->items[i].input] += at->values[i];
    if (layout->has_exposure)
        gradient[layout->exposure] += layout->exposure_span;
}

void observation_rows(double *residual, double *variance, const gp_values *at, const dataset *data) {
    bool varies = observation_varies(at->parameters) || data->trials;
    double mean = at->values[at->parameters->mean], noise = at->values[at->parameters->noise] + at->jitter;
    for (size_t row = 0; row < data->rows; row++) {
        residual[row] = data->target[row] - (varies ? observation_mean(at, data, row) : mean);
        variance[row] = varies ? observation_variance(at, data, row)
                               : noise + (data->known_noise ? data->known_noise[row] : 0);
    }
}

static void share_out(double *gradient, parameter_run run, double amount) {
    for (size_t i = run.first; i < run.first + run.count; i++)
        gradient[i] += amount / (double)run.count;
}

void observation_pull_back(double *gradient, const gp_values *at, const dataset *data, const double *by_mean,
                           const double *by_variance) {
    const parameter_set *set = at->parameters;
    const observation_layout *layout = &set->observation;
    for (size_t i = set->noise; i < set->count; i++)
        gradient[i] = 0;
    for (size_t row = 0; by_mean && row < data->rows; row++) {
        share_out(gradient, level_of(at, set->mean, layout->label_means, data, row), by_mean[row]);
        parameter_run slopes = own_part(at, layout->slopes, data, row);
        for (size_t i = slopes.first; i < slopes.first + slopes.count; i++)
            gradient[i] += by_mean[row] * input_of(at, i, data, row);
    }
    for (size_t row = 0; by_variance && row < data->rows; row++) {
        parameter_run level = level_of(at, set->noise, layout->label_noises, data, row);
        double by_level = by_variance[row] * exp(variation(at, data, row, NULL, 0)) / weight_of(data, row);
        share_out(gradient, level, by_level);
        variation(at, data, row, gradient, by_level * average(at, level));
    }
}

double observation_next_jitter(double jitter, double mean_diagonal) {
    static const double shares[] = {1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4};
    for (size_t i = 0; isfinite(mean_diagonal) && i < sizeof shares / sizeof *shares; i++)
        if (shares[i] * mean_diagonal > jitter)
            return shares[i] * mean_diagonal;
    return 0;
}
