#include "core/signal/rows.h"

#include <gsl/gsl_randist.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/random.h"
#include "core/base/sort.h"

static const uint64_t SAMPLE_STREAM = UINT64_MAX; /* low streams belong to a fit's starts */

size_t *rows_shuffle(const dataset *data, uint64_t seed) {
    sort_entry *keys = calloc(data->rows + 1, sizeof *keys);
    size_t *rows = keys ? calloc(data->rows + 1, sizeof *rows) : NULL;
    for (size_t i = 0; rows && i < data->rows; i++) {
        keys[i] = (sort_entry){data->target[i], i};
        for (size_t k = 0; k < data->input_count;
             k++) /* which break ties, whatever the order of the columns */
            keys[i].key += 1e-8 * sqrt(1 + fabs(data->inputs[i * data->input_count + k]));
    }
    if (rows && data->rows > 0) {
        sort_entries(keys, data->rows);
        for (size_t i = 0; i < data->rows; i++)
            rows[i] = keys[i].index;
        gsl_ran_shuffle(random_stream(seed, SAMPLE_STREAM), rows, data->rows, sizeof *rows);
    }
    free(keys);
    return rows;
}

input_spacing spacing_of(const dataset *data, size_t input, double *scratch) {
    if (data->rows == 0)
        return (input_spacing){0};
    for (size_t row = 0; row < data->rows; row++)
        scratch[row] = data->inputs[row * data->input_count + input];
    sort_numbers(scratch, data->rows);
    input_spacing found = {.least = scratch[0], .range = scratch[data->rows - 1] - scratch[0]};
    size_t gaps = 0;
    for (size_t row = 0; row + 1 < data->rows; row++)
        if (scratch[row + 1] > scratch[row])
            scratch[gaps++] = scratch[row + 1] - scratch[row];
    found.distinct = gaps + 1;
    found.median_gap = gaps ? gsl_stats_median(scratch, 1, gaps) : 0;
    return found;
}
