#include "core/fit/variogram.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>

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
    double *x = scratch, *sorted = x + rows, *decays = sorted + rows;
    for (size_t i = 0; i < rows; i++) {
        x[i] = data->inputs[i * data->input_count + input];
        sorted[i] = residuals[i];
    }
    gsl_sort2(x, 1, sorted, 1, rows);
    residual_likeness strongest = {0};
    double length = (x[rows - 1] - x[0]) / 8;
    for (size_t i = 1; i < rows && length > 0; i++)
        decays[i] = exp((x[i - 1] - x[i]) / length);
    for (size_t parts = 8; parts <= 16 * rows && length > 0; parts *= 2, length /= 2) {
        double z = score_at(sorted, decays, rows);
        if (z > strongest.z)
            strongest = (residual_likeness){z, length};
        for (size_t i = 1; i < rows; i++)
            decays[i] = decays[i] > 1e-9 ? decays[i] * decays[i] : 0;
    }
    return strongest;
}
