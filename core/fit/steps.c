/* Binary segmentation. A cut of n rows after the first m lowers the sum of squares by
 * (the first part's sum about the mean)^2 n / (m (n - m)). */
#include "core/fit/steps.h"

#include <gsl/gsl_sort_double.h>
#include <stdlib.h>

typedef struct {
    size_t at;
    double gain;
} cut;

/* Of rows [first, end), given sums[i], the signal's total over the first i. */
static void offer_cuts(cut *best, const double *x, const double *sums, size_t first, size_t end) {
    double n = (double)(end - first), mean = (sums[end] - sums[first]) / n;
    for (size_t at = first + 1; at < end; at++) {
        double m = (double)(at - first), excess = sums[at] - sums[first] - m * mean;
        double gain = excess * excess * n / (m * (n - m));
        if (x[at] > x[at - 1] && gain > best->gain)
            *best = (cut){at, gain};
    }
}

bool steps_find(signal_steps *steps, const dataset *data, const double *signal, size_t input) {
    size_t rows = data->rows, ends[MOST_STEPS + 2] = {0, rows};
    double *x = calloc(2 * rows + 1, sizeof *x);
    if (!x)
        return false;
    double *sums = x + rows;
    for (size_t row = 0; row < rows; row++) {
        x[row] = data->inputs[row * data->input_count + input];
        sums[row + 1] = signal[row];
    }
    gsl_sort2(x, 1, sums + 1, 1, rows);
    for (size_t row = 0; row < rows; row++)
        sums[row + 1] += sums[row];
    input_unit unit = dataset_unit(data, input);
    for (steps->count = 0; rows > 0 && steps->count < MOST_STEPS; steps->count++) {
        cut best = {0};
        for (size_t part = 0; part <= steps->count; part++)
            offer_cuts(&best, x, sums, ends[part], ends[part + 1]);
        if (best.at == 0)
            break;
        steps->positions[steps->count] = unit.origin + unit.span * (x[best.at - 1] + x[best.at]) / 2;
        size_t slot = steps->count + 2;
        for (; ends[slot - 1] > best.at; slot--)
            ends[slot] = ends[slot - 1];
        ends[slot] = best.at;
    }
    free(x);
    return true;
}
