#include "core/definition/gaps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/hash.h"

enum { MOST_COMPARED = 2000 };
static const double UNRELATED = 1.0 / 6; /* the mean squared distance of two uniform draws from [0, 1] */

bool row_has_gap(const encoded_rows *rows, size_t row, size_t width) {
    return rows->is_gap && memchr(rows->is_gap + row * width, true, width);
}

static bool is_gap(const encoded_rows *rows, size_t cell) {
    return rows->is_gap && rows->is_gap[cell];
}

static double squared_distance(const definition *source, size_t donor, const encoded_rows *rows, size_t row) {
    size_t width = source->rows.data.input_count;
    double sum = 0;
    for (size_t k = 0; k < width; k++) {
        const encoder_input *input = encoder_input_at(source->encoder, k);
        double step = (rows->inputs[row * width + k] - source->rows.inputs[donor * width + k]) * input->span /
                      input->range;
        if (!is_gap(rows, row * width + k))
            sum += is_gap(&source->rows, donor * width + k) ? UNRELATED
                   : input->as_labels                       ? UNRELATED * (step != 0)
                                                            : step * step;
    }
    return sum;
}

/* Fills values[GAP_DONORS], with that stride, from the nearest third of the rows that have the input. */
static void borrow(double *values, size_t stride, const definition *source, const encoded_rows *rows,
                   size_t row, size_t input) {
    const dataset *data = &source->rows.data;
    double distances[GAP_DONORS + 1];
    size_t donors[GAP_DONORS + 1], compared = 0, thinning = data->rows / MOST_COMPARED + 1;
    for (size_t i = 0; i < data->rows; i++) {
        if (hash_scramble(i) % thinning || is_gap(&source->rows, i * data->input_count + input))
            continue;
        /* Ties go by the donor's own numbers, and so not by the order of the rows. */
        double mark = 1e3 * (data->inputs[i * data->input_count + input] + M_SQRT2 * data->target[i]);
        double distance = squared_distance(source, i, rows, row) + 1e-9 * (mark - floor(mark));
        size_t at = compared < GAP_DONORS ? compared : GAP_DONORS;
        for (compared++; at > 0 && distances[at - 1] > distance; at--) {
            distances[at] = distances[at - 1];
            donors[at] = donors[at - 1];
        }
        distances[at] = distance;
        donors[at] = i;
    }
    size_t kept = GAP_DONORS;
    while (kept > compared || GAP_DONORS % kept || (kept > GAP_DONORS / 3 && 3 * kept > compared))
        if (--kept == 0)
            return;
    for (size_t d = 0; d < GAP_DONORS; d++)
        values[d * stride] = data->inputs[donors[d % kept] * data->input_count + input];
}

void gaps_complete(double *points, const definition *source, const encoded_rows *rows, size_t row) {
    size_t width = source->rows.data.input_count;
    for (size_t d = 0; d < GAP_DONORS; d++)
        memcpy(points + d * width, rows->inputs + row * width, width * sizeof *points);
    for (size_t k = 0; k < width; k++)
        if (is_gap(rows, row * width + k))
            borrow(points + k, width, source, rows, row, k);
}

bool gaps_fill(encoded_rows *rows, size_t count, const definition *source) {
    size_t width = source->rows.data.input_count;
    double *points = zeros_create(GAP_DONORS, width);
    for (size_t row = 0; points && row < count; row++) {
        if (!row_has_gap(rows, row, width))
            continue;
        gaps_complete(points, source, rows, row);
        for (size_t k = 0; k < width; k++) {
            double sum = 0;
            for (size_t d = 0; d < GAP_DONORS; d++)
                sum += points[d * width + k];
            if (is_gap(rows, row * width + k))
                rows->inputs[row * width + k] = sum / GAP_DONORS;
        }
    }
    bool is_done = points;
    free(points);
    return is_done;
}

bool gaps_guess_noise(definition *source) {
    encoded_rows *rows = &source->rows;
    size_t width = rows->data.input_count;
    if (!rows->is_gap || family_is_discrete(source->spec.likelihood))
        return true;
    if (!rows->noise_with_gaps && !(rows->noise_with_gaps = zeros_create(rows->data.rows, 1)))
        return false;
    for (size_t row = 0; row < rows->data.rows; row++) {
        const encoder_target *target = definition_row_target(source, row);
        rows->noise_with_gaps[row] = rows->known_noise ? rows->known_noise[row] : 0;
        for (size_t k = 0; k < width; k++)
            if (is_gap(rows, row * width + k))
                rows->noise_with_gaps[row] += pow(target->deviation / target->spread, 2) / (double)width;
    }
    rows->data.known_noise = rows->noise_with_gaps;
    return true;
}
