/* Where to look along the only input of a long table: its stretches of data, its peaks, and a close-up. */
#ifndef GPFIT_REPORT_TIMELINE_H
#define GPFIT_REPORT_TIMELINE_H

#include "app/cli/report/axis.h"

enum { TIMELINE_LEAST_ROWS = 250, TIMELINE_MOST_STRETCHES = 12, TIMELINE_MOST_SWEEPS = 40 };

typedef struct {
    double x, y;
} timeline_row;

typedef struct {
    timeline_row *rows; /* in the order of x; for the caller to free */
    size_t count;
} timeline;

/* Rows without an x are left out. */
timeline timeline_create(const double *x, const double *y, size_t count);

/* Fills x[3 parts], in order, and gives the count: an even grid of `parts` along the axis, and in each of
 * those parts the rows with the least and the greatest y. A line through them misses no peak that the rows
 * show. */
size_t timeline_steps(double *x, const timeline *self, const axis *along, size_t parts);

/* The stretches between wide gaps, with the most rows if there are too many; none if the gaps take up little
 * of the axis. */
size_t timeline_stretches(axis stretches[TIMELINE_MOST_STRETCHES], const timeline *self, const axis *along);

/* How many times a line rises or falls through its whole range. Beyond TIMELINE_MOST_SWEEPS its shape is a
 * blur. */
double timeline_sweeps(const double *y, size_t count);

/* The x at which a line is highest. */
double timeline_peak(const double *x, const double *y, size_t count);

/* A part of the axis around the peak, short enough to show the shape of a line with so many sweeps in all. */
axis timeline_close_up(const timeline *self, const axis *along, double peak, double sweeps);

#endif
