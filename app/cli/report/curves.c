/* What the model predicts along each input, as a whole and term by term. */
#include <math.h>
#include <stdlib.h>

#include "app/cli/report/report.h"

enum { FINE_STEPS = 1000, COARSE_STEPS = 80, MOST_PANELS = 48 };
static const double Z95 = 1.959963984540054;

/* A line through the inputs, along one of them, with the others at their typical values. */
typedef struct {
    gpfit_input input;
    axis along;
    double *seen; /* [rows] the input's training values */
    size_t steps;
    double *x, *mean, *lower, *upper; /* [steps] */
    double *points;                   /* [steps][inputs] */
} slice;

static bool is_series(const double *values, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (!(values[i] > values[i - 1]))
            return false;
    return true;
}

static axis slice_axis(const model_report *report, const slice *self) {
    axis along = axis_for(self->input.name, self->seen, report->summary.rows);
    if (self->input.is_date || self->input.is_log)
        along.kind = self->input.is_date ? AXIS_DATE : AXIS_LOG;
    if (report->inputs == 1 && is_series(self->seen, report->summary.rows))
        along.high = axis_value(&along, 1.1); /* a look ahead */
    return along;
}

static slice slice_create(const model_report *report, size_t index) {
    size_t rows = report->summary.rows, inputs = report->inputs;
    slice self = {.input = cli_input(report->model, index), .seen = cli_allocate(rows, sizeof(double))};
    for (size_t row = 0; row < rows; row++)
        self.seen[row] = report->points[row * inputs + index];
    self.along = slice_axis(report, &self);
    self.steps = !self.input.is_label                      ? inputs == 1 ? FINE_STEPS : COARSE_STEPS
                 : self.input.label_count < PLOT_MOST_ROWS ? self.input.label_count
                                                           : PLOT_MOST_ROWS;
    self.x = cli_allocate((4 + inputs) * self.steps, sizeof(double));
    self.mean = self.x + self.steps;
    self.lower = self.mean + self.steps;
    self.upper = self.lower + self.steps;
    self.points = self.upper + self.steps;
    for (size_t step = 0; step < self.steps; step++)
        self.x[step] = self.input.is_label ? step : axis_value(&self.along, step / (self.steps - 1.0));
    for (size_t i = 0; i < inputs; i++) {
        double typical = cli_input(report->model, i).median;
        for (size_t step = 0; step < self.steps; step++)
            self.points[step * inputs + i] = i == index ? self.x[step] : typical;
    }
    return self;
}

static bool is_in_logs(const model_report *report) {
    return report->summary.log_target || !strcmp(report->summary.link, "log");
}

static gpfit_points slice_points(const model_report *report, const slice *self) {
    return (gpfit_points){
        .size = sizeof(gpfit_points), .count = self->steps, .values = self->points, .output = report->output};
}

static gpfit_status predict_target(const model_report *report, slice *self, gpfit_error *error) {
    gpfit_points points = slice_points(report, self);
    gpfit_prediction prediction = {
        .size = sizeof prediction, .mean = self->mean, .lower = self->lower, .upper = self->upper};
    return gpfit_model_predict(report->model, &points, &prediction, &report->call->options, error);
}

/* Terms can trade a constant without changing their sum, which would widen every band by the same large
 * amount. So the band is that of f(x) less f's average over the slice: C(x, x) - 2 mean C(x, .) + mean C. */
static void set_shape_band(slice *self, const double *covariance) {
    size_t steps = self->steps;
    double overall = 0;
    for (size_t i = 0; i < steps * steps; i++)
        overall += covariance[i] / (double)(steps * steps);
    for (size_t step = 0; step < steps; step++) {
        const double *row = covariance + step * steps;
        double variance = row[step] + overall;
        for (size_t i = 0; i < steps; i++)
            variance -= 2 * row[i] / (double)steps;
        double reach = Z95 * sqrt(fmax(variance, 0));
        self->lower[step] = self->mean[step] - reach;
        self->upper[step] = self->mean[step] + reach;
    }
}

static gpfit_status predict_term(const model_report *report, slice *self, size_t term, bool with_band,
                                 gpfit_error *error) {
    gpfit_points points = slice_points(report, self);
    double *covariance = with_band ? cli_allocate(self->steps * self->steps, sizeof *covariance) : NULL;
    gpfit_posterior posterior = {.size = sizeof posterior,
                                 .one_component = true,
                                 .component = term,
                                 .mean = self->mean,
                                 .covariance = covariance};
    gpfit_status status =
        gpfit_model_posterior(report->model, &points, &posterior, &report->call->options, error);
    if (!status && with_band)
        set_shape_band(self, covariance);
    free(covariance);
    return status;
}

static void include_band(axis *values, const slice *self) {
    axis_include(values, self->lower, self->steps);
    axis_include(values, self->mean, self->steps);
    axis_include(values, self->upper, self->steps);
}

/* `observed` holds the training targets, to draw as dots, or is NULL. */
static void draw_slice(const model_report *report, const slice *self, const char *title, axis values,
                       const char *colour, const double *observed, int height) {
    size_t rows = report->summary.rows;
    plot figure;
    if (self->input.is_label) {
        figure = plot_begin_rows(report->page, title ? title : self->input.name, values, self->input.labels,
                                 self->input.label_count);
        if (observed)
            plot_dots(&figure, "ink", observed, self->seen, rows);
        for (size_t step = 0; step < self->steps; step++) {
            plot_span(&figure, colour, self->lower[step], self->upper[step], self->x[step]);
            plot_big_dot(&figure, colour, self->mean[step], self->x[step]);
        }
    } else {
        figure = plot_begin(report->page, title, self->along, values, height);
        plot_band(&figure, colour, self->x, self->lower, self->upper, self->steps);
        /* A crowd of dots would hide the line, and the line would hide a few that it fits well. */
        bool crowded = rows > FINE_STEPS;
        if (observed && crowded)
            plot_dots(&figure, "ink", self->seen, observed, rows);
        plot_line(&figure, colour, self->x, self->mean, self->steps);
        if (observed && !crowded)
            plot_dots(&figure, "ink", self->seen, observed, rows);
        if (!observed && report->inputs > 1)
            plot_rug(&figure, self->seen, rows);
    }
    plot_end(&figure);
}

static void write_held_values(const model_report *report, const slice *slices, size_t count) {
    html(report->page, "<p>");
    for (const slice *self = slices; self < slices + count; self++) {
        const gpfit_input *input = &self->input;
        cli_figure number = cli_round(input->median, input->is_date ? 6 : 4);
        const char *text = isnan(input->median) ? ""
                           : input->is_label    ? input->labels[(size_t)input->median]
                                                : number.text;
        html(report->page, "<span class=chip><small>%s</small> %s</span>\n", input->name,
             *text ? text : "(empty)");
    }
    html(report->page, "</p>\n");
}

static gpfit_status write_predictions(const model_report *report, slice *slices, size_t count,
                                      gpfit_error *error) {
    const char *target = report->summary.target;
    axis values = report_target_axis(report, target);
    for (size_t i = 0; i < count; i++) {
        gpfit_status status = predict_target(report, &slices[i], error);
        if (status)
            return status;
        include_band(&values, &slices[i]);
    }
    if (report->inputs == 1) {
        page_section(report->page, "Data and fit",
                     "The data are dots, and the predicted mean is blue. The band should hold 95%% of new "
                     "observations.");
        axis_include(&values, report->target, report->summary.rows);
        draw_slice(report, slices, NULL, values, plot_colour(0), report->target, PLOT_LARGE);
        return GPFIT_OK;
    }
    page_section(
        report->page, "One input at a time",
        "Predicted %s as one input varies%s. The band should hold 95%% of new observations, and the marks "
        "below it show where there are data. The other inputs stay at their median or commonest value:",
        target, count < report->inputs ? ", for the inputs that matter most" : "");
    write_held_values(report, slices, count);
    html(report->page, "<div class=plots>\n");
    for (size_t i = 0; i < count; i++)
        draw_slice(report, &slices[i], slices[i].input.name, values, plot_colour(0), NULL, PLOT_SMALL);
    html(report->page, "</div>\n");
    return GPFIT_OK;
}

/* Draws a term along the slice on which its mean moves most. */
static gpfit_status write_term(const model_report *report, slice *slices, size_t count, size_t term,
                               gpfit_error *error) {
    slice *steepest = slices;
    double widest = 0;
    for (size_t i = 0; count > 1 && i < count; i++) {
        gpfit_status status = predict_term(report, &slices[i], term, false, error);
        if (status)
            return status;
        axis range = axis_named("", AXIS_LINEAR);
        axis_include(&range, slices[i].mean, slices[i].steps);
        if (range.high - range.low > widest) {
            widest = range.high - range.low;
            steepest = &slices[i];
        }
    }
    gpfit_status status = predict_term(report, steepest, term, true, error);
    if (status)
        return status;
    const char *name = gpfit_model_component_name(report->model, term);
    char *quantity = cli_format("part of %s%s",
                                report_is_of_classes(report) ? "log odds of "
                                : is_in_logs(report)         ? "log "
                                                             : "",
                                report->summary.target);
    char *title = count > 1 ? cli_format("%s, along %s", name, steepest->input.name) : cli_format("%s", name);
    axis values = axis_named(quantity, AXIS_LINEAR);
    include_band(&values, steepest);
    draw_slice(report, steepest, title, values, plot_colour(term), NULL, PLOT_SMALL);
    free(title);
    free(quantity);
    return GPFIT_OK;
}

static gpfit_status write_terms(const model_report *report, slice *slices, size_t count, gpfit_error *error) {
    size_t terms = gpfit_model_component_count(report->model),
           shown = terms < MOST_PANELS ? terms : MOST_PANELS;
    if (terms < 2)
        return GPFIT_OK;
    page_section(
        report->page, "The terms",
        "These add up, with the mean, to the prediction%s. Each has its own vertical scale%s. The 95%% "
        "band is for a term's shape, since its level can be traded with the others'.",
        report_is_of_classes(report) ? " of the log odds"
        : is_in_logs(report)         ? " of the logarithm"
                                     : "",
        count > 1 ? ", and is drawn along the input that moves it most" : "");
    if (shown < terms)
        html(report->page, "<p class=guide>These are the first %zu of %zu.</p>\n", shown, terms);
    html(report->page, "<div class=\"plots two\">\n");
    gpfit_status status = GPFIT_OK;
    for (size_t term = 0; !status && term < shown; term++)
        status = write_term(report, slices, count, term, error);
    html(report->page, "</div>\n");
    return status;
}

gpfit_status report_curves(const model_report *report, gpfit_error *error) {
    size_t count = report->inputs < MOST_PANELS ? report->inputs : MOST_PANELS;
    if (!count)
        return GPFIT_OK;
    slice slices[MOST_PANELS];
    for (size_t i = 0; i < count; i++)
        slices[i] = slice_create(report, report->order[i]);
    gpfit_status status = write_predictions(report, slices, count, error);
    if (!status)
        status = write_terms(report, slices, count, error);
    for (size_t i = 0; i < count; i++) {
        free(slices[i].seen);
        free(slices[i].x);
    }
    return status;
}
