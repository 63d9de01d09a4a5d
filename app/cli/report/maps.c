/* The prediction and its deviation over two coordinates, or over a model's only two inputs. */
#include <math.h>
#include <stdlib.h>

#include "app/cli/report/report.h"

enum { COARSE = 80, FINE = 120, DEGREES = 360, MOST_RINGED = 400, MOST_DOTTED = 1500 };
static const double MOST_ASPECT = 4;

typedef struct {
    size_t inputs[2];
    axis axes[2];
    double *seen[2]; /* [rows] */
    size_t side, cells;
    double aspect;
    bool is_crowded; /* dots would hide it */
    bool is_to_scale;
} map;

static bool choose_inputs(size_t chosen[2], const model_report *report) {
    size_t coordinates = 0;
    for (size_t i = 0; i < report->inputs; i++) {
        size_t place = cli_input(report->model, i).coordinate;
        if (place == 1 || place == 2) {
            chosen[place - 1] = i;
            coordinates++;
        }
    }
    if (coordinates < 2 && report->varied == 2) { /* in the table's order */
        chosen[0] = report->order[report->order[1] < report->order[0]];
        chosen[1] = report->order[report->order[1] > report->order[0]];
    }
    for (size_t k = 0; k < 2 && (coordinates == 2 || report->varied == 2); k++) {
        gpfit_input input = cli_input(report->model, chosen[k]);
        if (input.is_label || !(input.greatest > input.least))
            return false;
    }
    return coordinates == 2 || report->varied == 2;
}

/* Cuts the globe in the widest gap between the rows, so that a region across the date line stays whole. */
static void unwrap_longitudes(double *longitudes, size_t count) {
    bool taken[DEGREES] = {0};
    for (size_t i = 0; i < count; i++)
        if (isfinite(longitudes[i]))
            taken[(int)(remainder(longitudes[i], DEGREES) + 180) % DEGREES] = true;
    int west = 0, widest = 0;
    for (int i = 0, gap = 0; i < 2 * DEGREES; i++) {
        if (taken[i % DEGREES] && gap > widest) {
            widest = gap;
            west = i % DEGREES;
        }
        gap = taken[i % DEGREES] ? 0 : gap + 1;
    }
    for (size_t i = 0; i < count; i++)
        longitudes[i] -= DEGREES * floor((longitudes[i] - (west - 180)) / DEGREES);
}

static void lay_out(map *self, const model_report *report) {
    size_t rows = report->summary.rows;
    self->is_crowded = rows > MOST_DOTTED;
    self->side = self->is_crowded ? FINE : COARSE;
    self->cells = self->side * self->side;
    gpfit_input inputs[2];
    for (size_t k = 0; k < 2; k++) {
        gpfit_input input = inputs[k] = cli_input(report->model, self->inputs[k]);
        self->seen[k] = cli_allocate(rows, sizeof(double));
        for (size_t row = 0; row < rows; row++)
            self->seen[k][row] = report->points[row * report->inputs + self->inputs[k]];
        if (input.is_degrees && k == 0)
            unwrap_longitudes(self->seen[k], rows);
        axis bare = axis_named(input.name, input.is_date ? AXIS_DATE : input.is_log ? AXIS_LOG : AXIS_LINEAR);
        axis_include(&bare, self->seen[k], rows);
        self->axes[k] = axis_padded(bare);
    }
    axis *x = &self->axes[0], *y = &self->axes[1];
    if (inputs[1].is_degrees) {
        y->low = fmax(y->low, -90);
        y->high = fmin(y->high, 90);
    }
    double shape = (x->high - x->low) / (y->high - y->low) *
                   (inputs[1].is_degrees ? cos((y->low + y->high) * M_PI / 360) : 1);
    bool shares_units =
        inputs[0].coordinate && inputs[1].coordinate && x->kind == AXIS_LINEAR && y->kind == AXIS_LINEAR;
    self->aspect = shares_units ? fmin(fmax(shape, 2 / MOST_ASPECT), MOST_ASPECT) : 1.25;
    self->is_to_scale = shares_units && self->aspect == shape;
}

/* A log-normal's mean grows with its uncertainty, and its deviation with its mean, so each would show the
 * other. A log target or a rate gets its median, and the deviation of its logarithm. */
static gpfit_status predict_points(double *mean, double *sd, const gpfit_points *points,
                                   const model_report *report, gpfit_error *error) {
    if (!report_is_in_logs(report))
        return report_predict(report, points->values, points->count,
                              (gpfit_prediction){.mean = mean, .sd_latent = sd}, error);
    gpfit_posterior posterior = {.size = sizeof posterior, .mean = mean, .variance = sd};
    gpfit_status status =
        gpfit_model_posterior(report->model, points, &posterior, &report->call->options, error);
    for (size_t i = 0; !status && i < points->count; i++) {
        mean[i] = exp(mean[i]) / report->per;
        sd[i] = sqrt(sd[i]);
    }
    return status;
}

/* The cells reach a little beyond the rows, where a feature may not exist, so they stop at the rows' own
 * range. */
static gpfit_status predict_cells(double *mean, double *sd, const map *self, const model_report *report,
                                  gpfit_error *error) {
    double *values = cli_allocate(self->cells * report->inputs, sizeof *values);
    for (size_t i = 0; i < report->inputs; i++) {
        gpfit_input input = cli_input(report->model, i);
        for (size_t cell = 0; cell < self->cells; cell++) {
            size_t k = i == self->inputs[1], step = k ? cell / self->side : cell % self->side;
            double value = i == self->inputs[k]
                               ? axis_value(&self->axes[k], ((double)step + 0.5) / (double)self->side)
                               : input.median;
            values[cell * report->inputs + i] = input.coordinate || i != self->inputs[k]
                                                    ? value
                                                    : fmin(fmax(value, input.least), input.greatest);
        }
    }
    gpfit_points points = {
        .size = sizeof points, .count = self->cells, .values = values, .output = report->output};
    gpfit_status status = predict_points(mean, sd, &points, report, error);
    free(values);
    return status;
}

static axis shade_axis(const model_report *report, const char *name) {
    return axis_named(name, report_is_in_logs(report) ? AXIS_LOG : AXIS_LINEAR);
}

/* Far from the rows a prediction may run beyond all of them, and would take most of the shades. */
static axis within_rows(axis reach, const model_report *report) {
    axis seen = report_target_axis(report, NULL), scale = reach;
    axis_include(&seen, report->shown, report->summary.rows);
    scale.low = fmax(reach.low, seen.low);
    scale.high = fmin(reach.high, seen.high);
    bool has_other_exposure = report->inputs > report->varied && report->exposure == GPFIT_NONE;
    return scale.low < scale.high && !has_other_exposure ? scale : reach;
}

static size_t cell_of_row(const map *self, size_t row) {
    size_t steps[2];
    for (size_t k = 0; k < 2; k++)
        steps[k] = (size_t)fmin(fmax(axis_share(&self->axes[k], self->seen[k][row]) * (double)self->side, 0),
                                (double)self->side - 1);
    return steps[1] * self->side + steps[0];
}

/* The deviation above which a cell says little: well beyond that at any row, and near the target's own. */
static double doubt_limit(const map *self, const model_report *report, const double *predicted,
                          const double *sd) {
    double at_rows = 0, mean = 0, squares = 0;
    for (size_t row = 0; row < report->summary.rows; row++) {
        at_rows = fmax(at_rows, sd[cell_of_row(self, row)]);
        double y = report->summary.log_target  ? log(report->shown[row])
                   : report_is_in_logs(report) ? log(predicted[cell_of_row(self, row)])
                                               : report->shown[row];
        double step = y - mean;
        mean += step / (double)(row + 1);
        squares += step * (y - mean);
    }
    return fmax(1.5 * at_rows, 0.7 * sqrt(squares / (double)report->summary.rows));
}

static void draw(const map *self, const model_report *report, const double *values, const double *sd) {
    bool is_deviation = values == sd;
    bool is_log = report_is_in_logs(report);
    const char *what = is_deviation ? (is_log ? "Standard deviation of log" : "Standard deviation of")
                                    : (is_log ? "Predicted median of" : "Predicted");
    char *title = cli_format("%s %s", what, report->quantity);
    axis reach = is_deviation ? axis_named(title, AXIS_LINEAR) : shade_axis(report, title);
    axis_include(&reach, values, self->cells);
    axis scale = is_deviation ? reach : within_rows(reach, report);
    plot figure = plot_begin_map(report->page, title, self->axes[0], self->axes[1], self->aspect);
    plot_cells(&figure, &scale, values, (int)self->side);
    if (!is_deviation)
        plot_veil(&figure, sd, (int)self->side, doubt_limit(self, report, values, sd));
    if (report->summary.rows <= MOST_RINGED)
        plot_dots(&figure, "ring", self->seen[0], self->seen[1], report->summary.rows);
    if (!self->is_crowded)
        plot_dots(&figure, "site", self->seen[0], self->seen[1], report->summary.rows);
    plot_end_map(&figure, &scale, &reach);
    free(title);
}

/* In place of dots: the mean of the rows in each cell, in the prediction's shades. */
static void draw_rows(const map *self, const model_report *report, const double *predicted) {
    double *means = cli_allocate(2 * self->cells, sizeof *means), *counts = means + self->cells;
    bool is_log = report->summary.log_target;
    for (size_t row = 0; row < report->summary.rows; row++) {
        if (isnan(self->seen[0][row]) || isnan(self->seen[1][row]))
            continue;
        size_t cell = cell_of_row(self, row);
        means[cell] += is_log ? log(report->shown[row]) : report->shown[row];
        counts[cell]++;
    }
    for (size_t cell = 0; cell < self->cells; cell++)
        means[cell] = counts[cell] == 0 ? NAN
                      : is_log          ? exp(means[cell] / counts[cell])
                                        : means[cell] / counts[cell];
    char *title = cli_format("Observed %s", report->quantity);
    axis reach = shade_axis(report, title);
    axis_include(&reach, predicted, self->cells);
    axis scale = within_rows(reach, report);
    reach = report_target_axis(report, title);
    axis_include(&reach, means, self->cells);
    plot figure = plot_begin_map(report->page, title, self->axes[0], self->axes[1], self->aspect);
    plot_cells(&figure, &scale, means, (int)self->side);
    plot_end_map(&figure, &scale, &reach);
    free(title);
    free(means);
}

gpfit_status report_maps(const model_report *report, gpfit_error *error) {
    map self = {0};
    if (!choose_inputs(self.inputs, report))
        return GPFIT_OK;
    lay_out(&self, report);
    double *mean = cli_allocate(2 * self.cells, sizeof *mean), *sd = mean + self.cells;
    gpfit_status status = predict_cells(mean, sd, &self, report, error);
    if (status ==
        GPFIT_BAD_INPUT) { /* a feature, such as the logarithm of a difference, does not exist in some cell */
        status = GPFIT_OK;
    } else if (!status) {
        page_section(
            report->page, "Maps",
            "%s The deviation is that of the function, without noise, and grows "
            "away from them. Where it is large, the prediction is faded.%s%s",
            self.is_crowded
                ? "The observed map averages the rows in each cell, and is blank where there are none."
                : "The dots are the rows.",
            self.is_to_scale ? " Both axes have the same scale." : "",
            report->varied > 2 ? " The other inputs stay at their median or commonest value." : "");
        html(report->page, "<div class=\"plots two\">\n");
        draw(&self, report, mean, sd);
        if (self.is_crowded)
            draw_rows(&self, report, mean);
        draw(&self, report, sd, sd);
        html(report->page, "</div>\n");
    }
    free(mean);
    free(self.seen[0]);
    free(self.seen[1]);
    return status;
}
