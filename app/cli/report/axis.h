/* An axis: the range of a quantity, where its values fall, and round ticks. */
#ifndef GPFIT_REPORT_AXIS_H
#define GPFIT_REPORT_AXIS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { AXIS_LINEAR, AXIS_WHOLE, AXIS_LOG, AXIS_DATE } axis_kind; /* dates are in years */

typedef struct {
    const char *name;
    axis_kind kind;
    double low, high;
} axis;

enum { MOST_TICKS = 12 };

typedef struct {
    size_t count;
    double values[MOST_TICKS];
    char labels[MOST_TICKS][32];
    char origin[40]; /* what the labels count from, if they would be too long without; else "" */
} ticks;

/* An axis that holds nothing yet. */
axis axis_named(const char *name, axis_kind kind);

/* Widens it to hold the values that it can show. */
void axis_include(axis *self, const double *values, size_t count);

/* A linear axis, or a logarithmic one if the values are positive and bunch at the low end of decades. */
axis axis_for(const char *name, const double *values, size_t count);

/* The same with a margin at each end, and never empty. */
axis axis_padded(axis self);

/* From 0 at `low` to 1 at `high`, and back. Not finite for a value that the axis cannot show. */
double axis_share(const axis *self, double value);
double axis_value(const axis *self, double share);

ticks axis_ticks(const axis *self);

#endif
