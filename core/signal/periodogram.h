/* The Fourier sums of values at any spacing, in O(n + m log m) for m frequencies. */
#ifndef GPFIT_CORE_PERIODOGRAM_H
#define GPFIT_CORE_PERIODOGRAM_H

#include <stddef.h>

/* Step k is the frequency of k / STEPS_PER_CYCLE cycles over the range. */
enum { STEPS_PER_CYCLE = 4 };

/* The number of doubles in a grid that resolves so many steps. */
size_t periodogram_grid_size(size_t steps);

/* Fills grid[size] from values y at positions x in [0, 1]. */
void periodogram_transform(double *grid, size_t size, const double *x, const double *y, size_t count);

/* |sum of y exp(-iwx)|^2, and |sum of exp(-iwx)|^2, which shows a lattice. */
typedef struct {
    double signal, window;
} periodogram_power;

periodogram_power periodogram_at(const double *grid, size_t size, size_t step); /* from step 1 */

#endif
