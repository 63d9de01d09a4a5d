#include "core/fit/resolution.h"

#include <math.h>

#include "core/base/sort.h"

/* In cycles: the mean width of the gap that a phase drawn at random falls in. Rows in bursts leave wide
 * gaps and yet resolve their own spacing, so it is at most that. */
static double phase_gap(const dataset *data, size_t input, double period, double *scratch) {
    double cycle = period / dataset_unit(data, input).span;
    input_spacing spacing = spacing_of(data, input, scratch);
    /* A period a little off a whole number of gaps smears the same few phases, and resolves nothing more. */
    double gap = spacing.range / round(spacing.range / spacing.median_gap), whole = gap * round(cycle / gap);
    if (fabs(cycle - whole) * spacing.range / cycle < gap)
        cycle = whole > 0 ? whole : cycle;
    for (size_t row = 0; row < data->rows; row++)
        scratch[row] = fmod((data->inputs[row * data->input_count + input] - spacing.least) / cycle, 1);
    sort_numbers(scratch, data->rows);
    double squares = 0;
    for (size_t row = 0; row < data->rows; row++)
        squares += pow((row + 1 < data->rows ? scratch[row + 1] : 1) - scratch[row], 2);
    return fmin(fmin(squares, spacing.median_gap / cycle), 0.25);
}

/* Near a phase difference of 0, exp(-2 sin^2(pi d) / l^2) is an rbf with the lengthscale l / 2 pi. With that
 * under half a gap, the leaf is a comb: it fits each sampled phase alone, and drops to 0 between them. */
double resolved_lower_bound(const parameter_set *set, size_t index, const dataset *data, const double *values,
                            double *scratch) {
    const parameter *item = &set->items[index];
    if (!item->follows_sampling)
        return item->low;
    const kernel_node *leaf = item->leaf;
    size_t offset = index - (size_t)leaf->lengthscale;
    double gap = INFINITY;
    for (size_t i = offset; i < (leaf->ard ? offset + 1 : leaf->input_count); i++)
        gap = fmin(gap, phase_gap(data, (size_t)leaf->inputs[i], values[leaf->period + offset], scratch));
    return fmax(item->low, fmin(M_PI * gap, item->given ? item->start : item->high));
}

size_t aliased_phases(const dataset *data, size_t input, input_spacing spacing, double period,
                      double lengthscale) {
    enum { MOST_PHASES = 64 };
    double cycle = period / dataset_unit(data, input).span;
    double most = fmin(fmin(2 * M_PI / lengthscale, (double)spacing.distinct / 3), MOST_PHASES);
    for (size_t phases = 2; (double)phases <= most; phases++) {
        if ((double)phases * spacing.median_gap < 1.5 * cycle)
            continue;
        double real = 0, imaginary = 0; /* the rows' coherence at that harmonic */
        for (size_t row = 0; row < data->rows; row++) {
            double angle = 2 * M_PI * (double)phases *
                           (data->inputs[row * data->input_count + input] - spacing.least) / cycle;
            real += cos(angle);
            imaginary += sin(angle);
        }
        if (hypot(real, imaginary) > 0.5 * (double)data->rows)
            return phases;
    }
    return 0;
}
