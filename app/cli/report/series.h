/* Where to look along the only input of a long table: its stretches of data, its peaks, and a close-up. */
#ifndef GPFIT_REPORT_SERIES_H
#define GPFIT_REPORT_SERIES_H

#include "app/cli/report/axis.h"

enum { SERIES_LEAST_ROWS = 250, SERIES_MOST_STRETCHES = 12, SERIES_MOST_SWEEPS = 40 };

typedef struct {
    double x, y;
} series_row;

typedef struct {
    series_row *rows; /* in the order of x; for the caller to free */
    size_t count;
} series;

/* Rows without an x are left out. */
series series_create(const double *x, const double *y, size_t count);

/* Fills x[3 parts], in order, and gives the count: an even grid of `parts` along the axis, and in each of
 * those parts the rows with the least and the greatest y. A line through them misses no peak that the rows
 * show. */
size_t series_steps(double *x, const series *self, const axis *along, size_t parts);

/* The stretches between wide gaps, with the most rows if there are too many; none if the gaps take up little
 * of the axis. */
size_t series_stretches(axis stretches[SERIES_MOST_STRETCHES], const series *self, const axis *along);

/* How many times a line rises or falls through its whole range. Beyond SERIES_MOST_SWEEPS its shape is a
 * blur. */
double series_sweeps(const double *y, size_t count);

/* The x at which a line is highest. */
double series_peak(const double *x, const double *y, size_t count);

/* A part of the axis around the peak, short enough to show the shape of a line with so many sweeps in all. */
axis series_close_up(const series *self, const axis *along, double peak, double sweeps);

#endif
