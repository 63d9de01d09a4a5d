/* Plots as inline SVG.
 *
 * Marks lie in a square that stretches to the page's width, while text and strokes keep their size, so
 * one drawing serves both a phone and a desktop. Colours are the page's classes: "ink", "faint", and
 * those of plot_colour. Points that an axis cannot show are left out. */
#ifndef GPFIT_REPORT_PLOT_H
#define GPFIT_REPORT_PLOT_H

#include "app/cli/report/axis.h"
#include "app/cli/report/page.h"

typedef struct {
    FILE *page;
    axis x, y;
} plot;

enum { PLOT_SMALL = 150, PLOT_MEDIUM = 240, PLOT_LARGE = 320 }; /* heights in pixels */
enum { PLOT_COLOURS = 6, PLOT_MOST_ROWS = 30 };

const char *plot_colour(size_t index);

/* `title` may be NULL. */
plot plot_begin(FILE *page, const char *title, axis x, axis y, int height);

/* A plot with a row for each label, of which the first PLOT_MOST_ROWS are shown. Row i lies at y = i. */
plot plot_begin_rows(FILE *page, const char *title, axis x, const char *const *labels, size_t count);

void plot_line(const plot *self, const char *colour, const double *x, const double *y, size_t count);
void plot_band(const plot *self, const char *colour, const double *x, const double *low, const double *high,
               size_t count);

size_t plot_count_inside(const plot *self, const double *x, size_t count);

/* Dots that would cover one another are drawn once, which bounds the size of the page. */
void plot_dots(const plot *self, const char *colour, const double *x, const double *y, size_t count);
void plot_big_dot(const plot *self, const char *colour, double x, double y);

/* A horizontal interval. */
void plot_span(const plot *self, const char *colour, double low, double high, double y);

/* Marks along the bottom, where the data lie. */
void plot_rug(const plot *self, const double *x, size_t count);

/* The dashed line y = x. */
void plot_diagonal(const plot *self);

void plot_end(const plot *self);

/* A plot that keeps its width over its height at `aspect`, and ends with a key to the shades of its cells. */
plot plot_begin_map(FILE *page, const char *title, axis x, axis y, double aspect);
/* values[side][side] fill it, from the bottom left and along x first. */
void plot_cells(const plot *self, const axis *scale, const double *values, int side);
/* Fades the cells whose values are above a positive limit. */
void plot_veil(const plot *self, const double *values, int side, double limit);
/* `reach` is the span of the values, of which those beyond the scale have its last shades. */
void plot_end_map(const plot *self, const axis *scale, const axis *reach);

#endif
