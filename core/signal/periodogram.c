/* y + 1i is spread onto an even grid by cubic B-splines, so that one FFT gives the sums of y exp(-iwx) and of
 * exp(-iwx), each times the spline's transform, sinc^4. Aliases stay near 1% on the first quarter of it. */
#include "core/signal/periodogram.h"

#include <gsl/gsl_fft_complex.h>
#include <math.h>
#include <string.h>

size_t periodogram_grid_size(size_t steps) {
    size_t cells = 64;
    while (cells < 4 * steps)
        cells *= 2;
    return 2 * cells;
}

void periodogram_transform(double *grid, size_t size, const double *x, const double *y, size_t count) {
    size_t cells = size / 2;
    memset(grid, 0, size * sizeof *grid);
    for (size_t i = 0; i < count; i++) {
        double position = x[i] * (double)cells / STEPS_PER_CYCLE, t = position - floor(position), u = 1 - t;
        const double weights[] = {u * u * u, 4 - 3 * t * t * (1 + u), 4 - 3 * u * u * (1 + t), t * t * t};
        for (size_t k = 0; k < 4; k++) {
            double *cell = grid + 2 * ((size_t)position + k);
            cell[0] += weights[k] / 6 * y[i];
            cell[1] += weights[k] / 6;
        }
    }
    gsl_fft_complex_radix2_forward(grid, 1, cells);
}

periodogram_power periodogram_at(const double *grid, size_t size, size_t step) {
    const double *up = grid + 2 * step, *down = grid + size - 2 * step;
    double angle = 2 * M_PI * (double)step / (double)size, sinc = sin(angle) / angle;
    double gain = 2 * (sinc * sinc) * (sinc * sinc), scale = 1 / (gain * gain);
    return (periodogram_power){scale * (pow(up[0] + down[0], 2) + pow(up[1] - down[1], 2)),
                               scale * (pow(up[0] - down[0], 2) + pow(up[1] + down[1], 2))};
}
