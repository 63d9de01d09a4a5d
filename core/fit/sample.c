#include "core/fit/sample.h"

#include <gsl/gsl_randist.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "core/base/sort.h"
#include "core/solver/solver.h"
#include "kernels/hash.h"

enum { MOST_COMPARED = 100000, MOST_COMPARED_IF_EXACT = 10000, MOST_CLUSTERED = 1728 };
static const uint64_t SAMPLE_STREAM = UINT64_MAX - 1;

static int compare_inputs(const dataset *data, size_t a, size_t b) {
    size_t width = data->input_count;
    return memcmp(data->inputs + a * width, data->inputs + b * width, width * sizeof(double));
}

/* By inputs; then by target; then by position. */
static int compare_rows(const void *first, const void *second, void *context) {
    const dataset *data = context;
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    int order = compare_inputs(data, a, b);
    order = order ? order : (data->target[a] > data->target[b]) - (data->target[a] < data->target[b]);
    return order ? order : (a > b) - (a < b);
}

/* In an order that does not depend on the table's, in which replicates are neighbours, and so are copies: by
 * a hash of the inputs, and then by compare_rows. NULL without memory. */
static size_t *order_rows(const dataset *data) {
    sort_entry *hashes = calloc(data->rows + 1, sizeof *hashes);
    size_t *rows = hashes ? calloc(data->rows + 1, sizeof *rows) : NULL, width = data->input_count;
    for (size_t i = 0; rows && i < data->rows; i++)
        hashes[i] = (sort_entry){
            (double)(hash_scramble(hash_bytes(0, data->inputs + i * width, width * sizeof(double))) >> 11),
            i};
    if (rows)
        sort_entries(hashes, data->rows);
    for (size_t first = 0, end = 0; rows && first < data->rows; first = end) {
        for (; end < data->rows && hashes[end].key == hashes[first].key; end++)
            rows[end] = hashes[end].index;
        qsort_r(rows + first, end - first, sizeof *rows, compare_rows, (void *)data);
    }
    free(hashes);
    return rows;
}

static int compare_positions(const void *first, const void *second) {
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    return (a > b) - (a < b);
}

static bool has_few_levels(const dataset *data) {
    enum { FEW = 5 };
    double levels[FEW];
    size_t count = 0;
    for (size_t row = 0, at; row < data->rows && count < FEW; row++) {
        for (at = 0; at < count && levels[at] != data->target[row];)
            at++;
        levels[at] = data->target[row];
        count += at == count;
    }
    return count < FEW;
}

/* Equal rows tell the likelihood that the noise is 0, and it gains without limit from believing them. They
 * can be honest replicates of a rounded target, but then most repeated inputs have other values too, unless
 * the target has very few. */
bool sample_without_copies(dataset *sample, const dataset *source) {
    *sample = *source;
    sample->storage = NULL;
    size_t *rows = order_rows(source), kept = 0, unanimous = 0, divided = 0;
    if (!rows)
        return false;

    for (size_t first = 0, end; first < source->rows; first = end) {
        size_t before = kept;
        rows[kept++] = rows[first];
        for (end = first + 1; end < source->rows && compare_inputs(source, rows[end], rows[before]) == 0;
             end++)
            if (source->target[rows[end]] != source->target[rows[kept - 1]])
                rows[kept++] = rows[end];
        divided += kept - before > 1;
        unanimous += kept - before == 1 && end - first > 1;
    }
    bool done = true;
    if (unanimous > divided && (divided == 0 || !has_few_levels(source))) {
        qsort(rows, kept, sizeof *rows, compare_positions);
        done = dataset_copy(sample, NULL, source, rows, kept);
    }
    free(rows);
    return done;
}

/* Moves the row that is nearest to rows[centre], among those from `next` on, to that place. */
static void bring_nearest(size_t *rows, size_t centre, size_t next, const dataset *data,
                          const double *weights) {
    size_t width = data->input_count, nearest = next;
    const double *from = data->inputs + rows[centre] * width;
    double least = INFINITY;
    size_t end = next + (solver_is_exact(&data->inference) ? MOST_COMPARED_IF_EXACT : MOST_COMPARED);
    for (size_t i = next; i < data->rows && i < end; i++) {
        double squares = 0;
        for (size_t k = 0; k < width; k++) {
            double difference = weights[k] * (data->inputs[rows[i] * width + k] - from[k]);
            squares += difference * difference;
        }
        nearest = squares < least ? i : nearest;
        least = squares < least ? squares : least;
    }
    size_t displaced = rows[next];
    rows[next] = rows[nearest];
    rows[nearest] = displaced;
}

bool sample_for_search(dataset *sample, const dataset *source, size_t count, uint64_t seed) {
    enum { BLOCK = 16, CLUSTER = 6 }; /* of each block of rows, so many are neighbours of one */
    bool is_exact =
        solver_is_exact(&source->inference); /* or else results do not depend on the rows' order */
    size_t *rows = is_exact ? calloc(source->rows, sizeof *rows) : order_rows(source);
    double *weights = calloc(source->input_count + 1, sizeof *weights);
    bool done = rows && weights;
    if (done) {
        for (size_t k = 0; k < source->input_count; k++) {
            double least, greatest;
            gsl_stats_minmax(&least, &greatest, source->inputs + k, source->input_count, source->rows);
            weights[k] = greatest > least ? 1 / (greatest - least) : 0;
        }
        for (size_t i = 0; is_exact && i < source->rows; i++)
            rows[i] = i;
        gsl_ran_shuffle(random_stream(seed, SAMPLE_STREAM), rows, source->rows, sizeof *rows);
        for (size_t i = 0; i < count && i < MOST_CLUSTERED; i++)
            if (i % BLOCK > 0 && i % BLOCK <= CLUSTER)
                bring_nearest(rows, i - i % BLOCK, i, source, weights);
        done = dataset_copy(sample, NULL, source, rows, count);
        sample->inference = is_exact ? source->inference : (solver_plan){0};
    }
    free(rows);
    free(weights);
    return done;
}
