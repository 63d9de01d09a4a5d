#include "app/cli/report/plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#include "app/cli/frame/cli.h"

enum { SHADES = 12 };
enum { SIDE = 2000 }; /* of the square, whose coordinates are whole numbers */
enum { ROW_HEIGHT = 40, DOT_CELLS = 400, RUG_CELLS = 200, FEW_DOTS = 400, MANY_DOTS = 3000 };
enum { LETTER_WIDTH = 7, NARROWEST = 208 }; /* pixels */
enum { X_NAME_ROOM = 40 };                  /* the letters that fit across a phone */

const char *plot_colour(size_t index) {
    static const char *const CLASSES[PLOT_COLOURS] = {"c0", "c1", "c2", "c3", "c4", "c5"};
    return CLASSES[index % PLOT_COLOURS];
}

/* A name of more than `room` characters loses its middle, since its end often gives the units. */
static void write_axis_name(FILE *page, const axis *self, const ticks *marks, size_t room) {
    char *name = cli_format("%s%s%s%s", self->name, self->kind == AXIS_LOG ? " (log scale)" : "",
                            *marks->origin ? ", from " : "", marks->origin);
    size_t length = u8_mbsnlen((const uint8_t *)name, strlen(name)), seen = 0;
    for (const char *next = name; *next; next++) {
        bool begins = (*next & 0xC0) != 0x80;
        seen += begins;
        if (length <= room || seen < room / 2 || seen > length - room / 2)
            html(page, "%s", (char[]){*next, '\0'});
        else if (begins && seen == room / 2)
            html(page, "…");
    }
    if (length > room)
        html(page, "<title>%s</title>", name);
    free(name);
}

static void write_x_axis(FILE *page, const axis *x) {
    ticks marks = axis_ticks(x);
    double free_from = -INFINITY; /* in the narrowest plot, where the last label ends */
    for (size_t i = 0; i < marks.count; i++) {
        double at = 100 * axis_share(x, marks.values[i]),
               reach = (LETTER_WIDTH * (double)strlen(marks.labels[i]) + 4) / 2;
        html(page, "<line x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>", at, at);
        if (at / 100 * NARROWEST - reach < free_from)
            continue;
        free_from = at / 100 * NARROWEST + reach;
        html(page, "<text x=\"%.2f%%\" y=\"100%%\" dy=16 text-anchor=middle>%s</text>\n", at,
             marks.labels[i]);
    }
    html(page, "<text class=name x=\"50%%\" y=\"100%%\" dy=35 text-anchor=middle>");
    write_axis_name(page, x, &marks, X_NAME_ROOM);
    html(page, "</text>\n");
}

static void write_y_axis(FILE *page, const axis *y, int height) {
    ticks marks = axis_ticks(y);
    for (size_t i = 0; i < marks.count; i++) {
        double at = 100 * (1 - axis_share(y, marks.values[i]));
        html(page, "<line x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>", at, at);
        html(page, "<text x=-6 y=\"%.2f%%\" dy=4 text-anchor=end>%s</text>\n", at, marks.labels[i]);
    }
    html(page, "<svg y=\"50%%\" overflow=visible><text class=name transform=\"rotate(-90)\" y=-56 "
               "text-anchor=middle>");
    write_axis_name(page, y, &marks, (size_t)(height + 30) / LETTER_WIDTH);
    html(page, "</text></svg>\n");
}

static void begin_figure(const plot *self, const char *title, const char *layout, int height) {
    html(self->page, "<figure>");
    if (title)
        html(self->page, "<figcaption>%s</figcaption>", title);
    html(self->page, "<div class=\"%s\"><svg height=%d role=img aria-label=\"%s against %s\">\n", layout,
         height, self->y.name, self->x.name);
}

static void begin_marks(FILE *page) {
    html(page, "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=none>\n", SIDE, SIDE);
}

plot plot_begin(FILE *page, const char *title, axis x, axis y, int height) {
    plot self = {page, axis_padded(x), axis_padded(y)};
    begin_figure(&self, title, "axes", height);
    write_x_axis(page, &self.x);
    write_y_axis(page, &self.y, height);
    begin_marks(page);
    return self;
}

plot plot_begin_map(FILE *page, const char *title, axis x, axis y, double aspect) {
    plot self = {page, x, y};
    html(page, "<figure class=map><figcaption>%s</figcaption><div class=axes>", title);
    html(page, "<svg style=\"aspect-ratio:%.3f;max-width:%.0fpx\" role=img aria-label=\"%s\">\n", aspect,
         480 * aspect, title);
    write_x_axis(page, &x);
    write_y_axis(page, &y, (int)(NARROWEST / aspect));
    begin_marks(page);
    return self;
}

plot plot_begin_rows(FILE *page, const char *title, axis x, const char *const *labels, size_t count) {
    size_t shown = count < PLOT_MOST_ROWS ? count : PLOT_MOST_ROWS;
    /* Each label shares a stripe with its marks, above them, where a long one needs no margin. */
    plot self = {page, axis_padded(x), {title, AXIS_LINEAR, shown - 0.66, -0.66}};
    char *caption =
        shown < count ? cli_format("%s (%zu of %zu)", title, shown, count) : cli_format("%s", title);
    begin_figure(&self, caption, "axes rows", (int)shown * ROW_HEIGHT);
    free(caption);
    for (size_t i = 0; i < shown; i++)
        html(page, "<rect class=row y=%zu width=\"100%%\" height=%d rx=\"4\"/>", i * ROW_HEIGHT,
             ROW_HEIGHT - 4);
    write_x_axis(page, &self.x);
    for (size_t i = 0; i < shown; i++)
        html(page, "<text class=name x=5 y=%zu>%s</text>\n", i * ROW_HEIGHT + 15,
             *labels[i] ? labels[i] : "(empty)");
    begin_marks(page);
    return self;
}

static int coordinate(double share) {
    return (int)lround(SIDE * fmin(fmax(share, -100), 100));
}

/* Writes a path command and its point, unless the point cannot be shown. */
static bool step_to(const plot *self, char command, double x, double y) {
    double across = axis_share(&self->x, x), up = axis_share(&self->y, y);
    if (isnan(across) || isnan(up))
        return false;
    fprintf(self->page, "%c%d %d", command, coordinate(across), coordinate(1 - up));
    return true;
}

static void begin_path(const plot *self, const char *style, const char *colour) {
    html(self->page, "<path class=\"%s %s\" d=\"", style, colour);
}

static void end_path(const plot *self) {
    html(self->page, "\"/>\n");
}

static void draw_line(const plot *self, const char *style, const char *colour, const double *x,
                      const double *y, size_t count) {
    begin_path(self, style, colour);
    bool joined = false;
    for (size_t i = 0; i < count; i++)
        joined = step_to(self, joined ? 'L' : 'M', x[i], y[i]);
    end_path(self);
}

void plot_line(const plot *self, const char *colour, const double *x, const double *y, size_t count) {
    draw_line(self, "line", colour, x, y, count);
}

void plot_span(const plot *self, const char *colour, double low, double high, double y) {
    draw_line(self, "span", colour, (double[]){low, high}, (double[]){y, y}, 2);
}

void plot_big_dot(const plot *self, const char *colour, double x, double y) {
    draw_line(self, "big-dots", colour, (double[]){x, x}, (double[]){y, y}, 2);
}

void plot_diagonal(const plot *self) {
    double ends[] = {self->x.low, self->x.high};
    draw_line(self, "reference", "faint", ends, ends, 2);
}

void plot_band(const plot *self, const char *colour, const double *x, const double *low, const double *high,
               size_t count) {
    begin_path(self, "band", colour);
    bool joined = false;
    for (size_t i = 0; i < count; i++)
        joined |= step_to(self, joined ? 'L' : 'M', x[i], low[i]);
    for (size_t i = count; joined && i--;)
        step_to(self, 'L', x[i], high[i]);
    end_path(self);
}

/* Which of `cells` equal parts of the axis holds the value; -1 if none does. */
static int cell_of(const axis *self, double value, int cells) {
    double share = axis_share(self, value);
    return share >= 0 && share < 1 ? (int)(share * cells) : -1;
}

size_t plot_count_inside(const plot *self, const double *x, size_t count) {
    size_t inside = 0;
    for (size_t i = 0; i < count; i++)
        inside += cell_of(&self->x, x[i], 1) == 0;
    return inside;
}

void plot_dots(const plot *self, const char *colour, const double *x, const double *y, size_t count) {
    bool *taken = cli_allocate((size_t)DOT_CELLS * DOT_CELLS, sizeof *taken);
    size_t inside = plot_count_inside(self, x, count);
    begin_path(self, inside > MANY_DOTS ? "specks" : inside > FEW_DOTS ? "small-dots" : "dots", colour);
    for (size_t i = 0; i < count; i++) {
        int column = cell_of(&self->x, x[i], DOT_CELLS), row = cell_of(&self->y, y[i], DOT_CELLS);
        if (column < 0 || row < 0 || taken[row * DOT_CELLS + column])
            continue;
        taken[row * DOT_CELLS + column] = true;
        step_to(self, 'M', x[i], y[i]);
        fputs("h0", self->page); /* a stroke of no length is its round cap */
    }
    end_path(self);
    free(taken);
}

void plot_rug(const plot *self, const double *x, size_t count) {
    bool taken[RUG_CELLS] = {0};
    begin_path(self, "rug", "faint");
    for (size_t i = 0; i < count; i++) {
        int cell = cell_of(&self->x, x[i], RUG_CELLS);
        if (cell >= 0 && !taken[cell]) {
            taken[cell] = true;
            fprintf(self->page, "M%d %dv-60", coordinate(axis_share(&self->x, x[i])), SIDE);
        }
    }
    end_path(self);
}

void plot_end(const plot *self) {
    html(self->page, "</svg></svg></div></figure>\n");
}

/* From pale yellow through green to dark blue, evenly in lightness. */
static void write_shade(FILE *page, int shade) {
    double share = shade / (SHADES - 1.0);
    html(page, " style=\"fill:hsl(%.0f %.0f%% %.0f%%)\"", 55 + 180 * share, 75 - 25 * share, 86 - 56 * share);
}

static int shade_of(const axis *scale, double value) {
    double share = axis_share(scale, value);
    return isnan(value) ? -1 : (int)fmin(fmax(share * SHADES, 0), SHADES - 1);
}

/* Ends a path with the cells of one shade. */
static void write_cells(const plot *self, const axis *scale, const double *values, int side, int shade) {
    html(self->page, " d=\"");
    for (int row = 0; row < side; row++) {
        for (int first = 0, end; first < side; first = end + 1) {
            for (end = first; end < side && shade_of(scale, values[row * side + end]) == shade;)
                end++;
            if (end > first)
                fprintf(self->page, "M%d %dH%dV%dH%dz", first * SIDE / side, SIDE - row * SIDE / side,
                        end * SIDE / side, SIDE - (row + 1) * SIDE / side, first * SIDE / side);
        }
    }
    end_path(self);
}

void plot_cells(const plot *self, const axis *scale, const double *values, int side) {
    for (int shade = 0; shade < SHADES; shade++) {
        html(self->page, "<path class=cell");
        write_shade(self->page, shade);
        write_cells(self, scale, values, side, shade);
    }
}

void plot_veil(const plot *self, const double *values, int side, double limit) {
    axis scale = axis_named(NULL, AXIS_LINEAR);
    scale.low = 0;
    scale.high = limit * SHADES / (SHADES - 1); /* so that the last shade begins at the limit */
    html(self->page, "<path class=\"cell veil\"");
    write_cells(self, &scale, values, side, SHADES - 1);
}

void plot_end_map(const plot *self, const axis *scale, const axis *reach) {
    html(self->page,
         "</svg></svg></div><div class=key>%s%s<svg viewBox=\"0 0 %d 1\" preserveAspectRatio=none "
         "aria-hidden=true>",
         reach->low < scale->low ? "≤ " : "", cli_round(scale->low, 3).text, SHADES);
    for (int shade = 0; shade < SHADES; shade++) {
        html(self->page, "<rect class=cell x=%d width=1 height=1", shade);
        write_shade(self->page, shade);
        html(self->page, "/>");
    }
    html(self->page, "</svg>%s%s%s</div></figure>\n", reach->high > scale->high ? "≥ " : "",
         cli_round(scale->high, 3).text, scale->kind == AXIS_LOG ? " (log scale)" : "");
}
