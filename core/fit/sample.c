#include "core/fit/sample.h"

#include <gsl/gsl_randist.h>
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/fit/random.h"

static const uint64_t SAMPLE_STREAM = UINT64_MAX - 1;

static bool take_rows(row_sample *sample, const backend_dataset *source, const size_t *rows, size_t count) {
    size_t width = source->input_count;
    double *inputs = sample->storage = calloc(count * (width + 2), sizeof(double));
    if (!inputs)
        return false;
    double *target = inputs + count * width, *known_noise = source->known_noise ? target + count : NULL;
    for (size_t i = 0; i < count; i++) {
        memcpy(inputs + i * width, source->inputs + rows[i] * width, width * sizeof *inputs);
        target[i] = source->target[rows[i]];
        if (known_noise)
            known_noise[i] = source->known_noise[rows[i]];
    }
    sample->data = *source;
    sample->data.rows = count;
    sample->data.inputs = inputs;
    sample->data.target = target;
    sample->data.known_noise = known_noise;
    return true;
}

static int compare_inputs(const backend_dataset *data, size_t a, size_t b) {
    size_t width = data->input_count;
    return memcmp(data->inputs + a * width, data->inputs + b * width, width * sizeof(double));
}

/* By target, so that ties are neighbours; then by inputs, so that copies are; then by position. */
static int compare_by_target(const void *first, const void *second, void *context) {
    const backend_dataset *data = context;
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    int order = (data->target[a] > data->target[b]) - (data->target[a] < data->target[b]);
    order = order ? order : compare_inputs(data, a, b);
    return order ? order : (a > b) - (a < b);
}

static int compare_by_inputs(const void *first, const void *second, void *context) {
    return compare_inputs(context, *(const size_t *)first, *(const size_t *)second);
}

static int compare_positions(const void *first, const void *second) {
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    return (a > b) - (a < b);
}

/* The target's variance among rows with the same inputs; infinite if there are none. It sorts the rows. */
static double replicate_variance(size_t *rows, size_t count, backend_dataset *data) {
    qsort_r(rows, count, sizeof *rows, compare_by_inputs, data);
    double squares = 0, replicates = 0, size = 0, mean = 0;
    for (size_t i = 0; i < count; i++) {
        bool joins = i > 0 && compare_inputs(data, rows[i], rows[i - 1]) == 0;
        double target = data->target[rows[i]], step = joins ? target - mean : 0;
        size = joins ? size + 1 : 1;
        mean = joins ? mean + step / size : target;
        squares += step * (target - mean);
        replicates += joins;
    }
    return replicates > 0 ? squares / replicates : INFINITY;
}

/* Equal rows tell the likelihood that the noise is 0, and it gains without limit from believing them. They
 * can be honest replicates of a coarsely rounded target, but then other replicates differ, and unrelated
 * rows tie too. So they are left out if they halve the replicates' variance, and ties are rare. */
bool sample_without_copies(row_sample *sample, const backend_dataset *source) {
    *sample = (row_sample){.data = *source};
    size_t *all = calloc(2 * source->rows + 1, sizeof *all), count = 0, ties = 0;
    if (!all)
        return false;
    size_t *kept = all + source->rows;
    for (size_t i = 0; i < source->rows; i++)
        all[i] = i;
    qsort_r(all, source->rows, sizeof *all, compare_by_target, &sample->data);
    for (size_t i = 0; i < source->rows; i++) {
        bool tied = i > 0 && source->target[all[i]] == source->target[all[i - 1]];
        if (tied && compare_inputs(source, all[i], all[i - 1]) == 0)
            continue;
        ties += tied;
        kept[count++] = all[i];
    }
    bool done = true;
    double variance = count < source->rows ? replicate_variance(kept, count, &sample->data) : 0;
    if (isinf(variance) || (variance > 0 && 10 * ties < count &&
                            replicate_variance(all, source->rows, &sample->data) < variance / 2)) {
        qsort(kept, count, sizeof *kept, compare_positions);
        done = take_rows(sample, source, kept, count);
    }
    free(all);
    return done;
}

/* Moves the row that is nearest to rows[centre], among those from `next` on, to that place. */
static void bring_nearest(size_t *rows, size_t centre, size_t next, const backend_dataset *data,
                          const double *weights) {
    size_t width = data->input_count, nearest = next;
    const double *from = data->inputs + rows[centre] * width;
    double least = INFINITY;
    for (size_t i = next; i < data->rows; i++) {
        double squares = 0;
        for (size_t k = 0; k < width; k++) {
            double difference = weights[k] * (data->inputs[rows[i] * width + k] - from[k]);
            squares += difference * difference;
        }
        nearest = squares < least ? i : nearest;
        least = fmin(least, squares);
    }
    size_t displaced = rows[next];
    rows[next] = rows[nearest];
    rows[nearest] = displaced;
}

bool sample_for_search(row_sample *sample, const backend_dataset *source, size_t count, uint64_t seed) {
    enum { BLOCK = 16, CLUSTER = 6 }; /* of each block of rows, so many are neighbours of one */
    size_t *rows = calloc(source->rows, sizeof *rows);
    double *weights = calloc(source->input_count + 1, sizeof *weights);
    bool done = rows && weights;
    if (done) {
        for (size_t k = 0; k < source->input_count; k++) {
            double least, greatest;
            gsl_stats_minmax(&least, &greatest, source->inputs + k, source->input_count, source->rows);
            weights[k] = greatest > least ? 1 / (greatest - least) : 0;
        }
        for (size_t i = 0; i < source->rows; i++)
            rows[i] = i;
        random_storage storage;
        gsl_ran_shuffle(random_stream(&storage, seed, SAMPLE_STREAM), rows, source->rows, sizeof *rows);
        for (size_t i = 0; i < count; i++)
            if (i % BLOCK > 0 && i % BLOCK <= CLUSTER)
                bring_nearest(rows, i - i % BLOCK, i, source, weights);
        done = take_rows(sample, source, rows, count);
    }
    free(rows);
    free(weights);
    return done;
}
