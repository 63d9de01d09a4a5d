#include "core/signal/variogram.h"

#include <math.h>

#include "core/base/sort.h"

/* The score test for a further term exp(-|d| / length): over the pairs, the sum of w r r' divided by the
 * root of the sum of its squares. In sorted order, each row's sum over the earlier ones follows from the
 * last row's. */
static double score_at(const double *residuals, const double *decays, size_t rows) {
    double earlier = 0, earlier_squares = 0, sum = 0, squares = 0;
    for (size_t i = 1; i < rows; i++) {
        earlier = decays[i] * (earlier + residuals[i - 1]);
        earlier_squares = decays[i] * decays[i] * (earlier_squares + residuals[i - 1] * residuals[i - 1]);
        sum += residuals[i] * earlier;
        squares += residuals[i] * residuals[i] * earlier_squares;
    }
    return squares > 0 ? sum / sqrt(squares) : 0;
}

residual_likeness variogram_scan(const dataset *data, const double *residuals, size_t input,
                                 double *scratch) {
    size_t rows = data->rows;
    sort_entry *x = (sort_entry *)(scratch + rows);
    for (size_t i = 0; i < rows; i++)
        x[i] = (sort_entry){data->inputs[i * data->input_count + input], i};
    sort_entries(x, rows);
    residual_likeness strongest = {0};
    double length = (x[rows - 1].key - x[0].key) / 8, *sorted = scratch, *decays = scratch + rows;
    for (size_t i = 0; i < rows; i++)
        sorted[i] = residuals[x[i].index];
    for (size_t i = 1; i < rows && length > 0; i++) /* over the entries that have been read */
        decays[i] = exp((x[i - 1].key - x[i].key) / length);
    for (size_t parts = 8; parts <= 16 * rows && length > 0; parts *= 2, length /= 2) {
        double z = score_at(sorted, decays, rows);
        if (z > strongest.z)
            strongest = (residual_likeness){z, length};
        for (size_t i = 1; i < rows; i++)
            decays[i] = decays[i] > 1e-9 ? decays[i] * decays[i] : 0;
    }
    return strongest;
}

static double squared_distance(const dataset *data, size_t a, size_t b, const double *weights) {
    size_t width = data->input_count;
    double squares = 0;
    for (size_t k = 0; k < width; k++) {
        double difference = weights[k] * (data->inputs[a * width + k] - data->inputs[b * width + k]);
        squares += difference * difference;
    }
    return squares;
}

/* Replicates tell nothing of a lengthscale. Ties add up, so that the rows' order does not matter. */
static void offer_neighbour(double *least, double *beside, double squares, double residual) {
    if (squares > *least || squares == 0)
        return;
    *beside = residual + (squares == *least ? *beside : 0);
    *least = squares;
}

residual_likeness variogram_neighbours(const dataset *data, const double *residuals, const double *weights,
                                       double *scratch) {
    double *least = scratch, *beside = least + data->rows, sum = 0, squares = 0, distance = 0;
    for (size_t i = 0; i < data->rows; i++) {
        least[i] = INFINITY;
        beside[i] = 0;
        for (size_t j = 0; j < i; j++) {
            double apart = squared_distance(data, i, j, weights);
            offer_neighbour(&least[i], &beside[i], apart, residuals[j]);
            offer_neighbour(&least[j], &beside[j], apart, residuals[i]);
        }
    }
    for (size_t i = 0; i < data->rows; i++) {
        sum += residuals[i] * beside[i];
        squares += 2 * pow(residuals[i] * beside[i], 2); /* most pairs come twice */
        distance += sqrt(least[i]) / (double)data->rows;
    }
    return squares > 0 ? (residual_likeness){sum / sqrt(squares), distance} : (residual_likeness){0};
}
