/* What the model predicts along each input, as a whole and term by term. */
#include <math.h>
#include <stdlib.h>

#include "app/cli/report/report.h"
#include "app/cli/report/timeline.h"

enum { FINE_STEPS = 1000, COARSE_STEPS = 80, MOST_PANELS = 48, STEPS_IN_CYCLE = 8 };
/* A long series takes up to three steps in each part of its axis. */
enum { LARGE_PARTS = 900, SMALL_PARTS = FINE_STEPS / 3 };
static const double Z95 = 1.959963984540054;

/* A line through the inputs, along one of them, with the others at their typical values. */
typedef struct {
    gpfit_input input;
    size_t index;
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
    if (report->varied == 1 && is_series(self->seen, report->summary.rows))
        along.high = axis_value(&along, 1.1); /* a look ahead */
    return along;
}

/* Makes room for so many steps, in place of any earlier ones. */
static void allocate_steps(slice *self, const model_report *report, size_t steps) {
    free(self->x);
    self->steps = steps;
    self->x = cli_allocate((4 + report->inputs) * steps, sizeof(double));
    self->mean = self->x + steps;
    self->lower = self->mean + steps;
    self->upper = self->lower + steps;
    self->points = self->upper + steps;
}

static void place_points(slice *self, const model_report *report) {
    for (size_t i = 0; i < report->inputs; i++) {
        double typical = cli_input(report->model, i).median;
        for (size_t step = 0; step < self->steps; step++)
            self->points[step * report->inputs + i] = i == self->index ? self->x[step] : typical;
    }
}

static slice slice_create(const model_report *report, size_t index) {
    size_t rows = report->summary.rows;
    slice self = {cli_input(report->model, index), index, .seen = cli_allocate(rows, sizeof(double))};
    for (size_t row = 0; row < rows; row++)
        self.seen[row] = report->points[row * report->inputs + index];
    self.along = slice_axis(report, &self);
    double needed = STEPS_IN_CYCLE * report_most_cycles(report, index);
    bool is_fine = report->varied == 1 || needed > COARSE_STEPS ||
                   (rows >= TIMELINE_LEAST_ROWS && (self.input.is_date || is_series(self.seen, rows)));
    allocate_steps(&self, report,
                   !self.input.is_label                      ? is_fine ? FINE_STEPS : COARSE_STEPS
                   : self.input.label_count < PLOT_MOST_ROWS ? self.input.label_count
                                                             : PLOT_MOST_ROWS);
    for (size_t step = 0; step < self.steps; step++) {
        /* Even steps would make a slow wave of a cycle that is too quick for them. */
        double shift = needed > FINE_STEPS && step + 1 < self.steps ? fmod((double)step * GOLDEN_STEP, 1) : 0;
        self.x[step] =
            self.input.is_label ? step : axis_value(&self.along, (step + shift) / (self.steps - 1.0));
    }
    place_points(&self, report);
    return self;
}

/* Moves the slice to another part of its input, with steps that follow the rows. */
static void follow_series(slice *self, const model_report *report, const timeline *rows, axis along,
                          size_t parts) {
    allocate_steps(self, report, 3 * parts);
    self->along = along;
    self->steps = timeline_steps(self->x, rows, &along, parts);
    place_points(self, report);
}

static gpfit_points slice_points(const model_report *report, const slice *self) {
    return (gpfit_points){
        .size = sizeof(gpfit_points), .count = self->steps, .values = self->points, .output = report->output};
}

static gpfit_status predict_target(const model_report *report, slice *self, gpfit_error *error) {
    return report_predict(report, self->points, self->steps,
                          (gpfit_prediction){.mean = self->mean, .lower = self->lower, .upper = self->upper},
                          error);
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
        bool crowded = plot_count_inside(&figure, self->seen, rows) > FINE_STEPS;
        if (observed && crowded)
            plot_dots(&figure, "ink", self->seen, observed, rows);
        plot_line(&figure, colour, self->x, self->mean, self->steps);
        if (observed && !crowded)
            plot_dots(&figure, "ink", self->seen, observed, rows);
        if (!observed && report->varied > 1)
            plot_rug(&figure, self->seen, rows);
    }
    plot_end(&figure);
}

static void write_held_values(const model_report *report, const slice *slices, size_t count) {
    html(report->page, "<p>");
    for (const slice *self = slices; self < slices + count; self++) {
        const gpfit_input *input = &self->input;
        double digits_in_common = log10(fabs(input->median) / (input->greatest - input->least));
        cli_figure number = cli_round(input->median, 4 + (int)fmin(fmax(digits_in_common, 0), 8));
        const char *text = isnan(input->median) ? ""
                           : input->is_label    ? input->labels[(size_t)input->median]
                                                : number.text;
        html(report->page, "<span class=chip><small>%s</small> %s</span>\n", input->name,
             *text ? text : "(empty)");
    }
    html(report->page, "</p>\n");
}

static const char DATA_AND_FIT[] =
    "The data are dots, and the predicted mean is blue. The band should hold 95% of new observations.";

/* Whether the rows can be drawn beside the line: no other input varies, nor an exposure that is a feature. */
static bool shows_rows(const model_report *report) {
    return report->varied == 1 && report->inputs == 1 + (size_t)(report->exposure != GPFIT_NONE);
}

/* The slice as it lies, with the rows there. */
static gpfit_status draw_rows(const model_report *report, slice *self, const char *title, int height,
                              gpfit_error *error) {
    gpfit_status status = predict_target(report, self, error);
    if (status)
        return status;
    axis values = report_target_axis(report, report->quantity);
    include_band(&values, self);
    double *inside = cli_allocate(report->summary.rows, sizeof *inside);
    for (size_t row = 0; row < report->summary.rows; row++)
        inside[row] = self->seen[row] < self->along.low || self->seen[row] > self->along.high
                          ? NAN
                          : report->shown[row];
    axis_include(&values, inside, report->summary.rows);
    draw_slice(report, self, title, values, plot_colour(0), inside, height);
    free(inside);
    return GPFIT_OK;
}

/* The whole; then each stretch between wide gaps; and a close-up, where even those are too dense to read. */
static gpfit_status write_series(const model_report *report, slice *self, const timeline *rows,
                                 gpfit_error *error) {
    axis whole = self->along, stretches[TIMELINE_MOST_STRETCHES];
    size_t count = timeline_stretches(stretches, rows, &whole);
    page_section(report->page, "Data and fit", "%s%s", DATA_AND_FIT,
                 count ? " Gaps take up much of the whole, so the stretches with data follow it." : "");
    follow_series(self, report, rows, whole, count ? SMALL_PARTS : LARGE_PARTS);
    gpfit_status status = draw_rows(report, self, NULL, count ? PLOT_SMALL : PLOT_LARGE, error);
    double peak = timeline_peak(self->x, self->mean, self->steps);
    double sweeps = count ? 0 : timeline_sweeps(self->mean, self->steps), most_sweeps = sweeps;
    bool are_many = count > 3;
    html(report->page, "<div class=\"%s\">\n", are_many ? "plots two" : "");
    for (size_t i = 0; !status && i < count; i++) {
        char *title = cli_format("Stretch %zu", i + 1);
        follow_series(self, report, rows, stretches[i], are_many ? SMALL_PARTS : LARGE_PARTS);
        status = draw_rows(report, self, title, are_many ? PLOT_SMALL : PLOT_MEDIUM, error);
        double in_stretch = timeline_sweeps(self->mean, self->steps);
        sweeps += in_stretch;
        most_sweeps = fmax(most_sweeps, in_stretch);
        free(title);
    }
    html(report->page, "</div>\n");
    if (!status && most_sweeps > TIMELINE_MOST_SWEEPS) {
        follow_series(self, report, rows, timeline_close_up(rows, &whole, peak, sweeps), SMALL_PARTS);
        status = draw_rows(report, self, "Close-up of the highest peak", PLOT_MEDIUM, error);
    }
    self->along = whole;
    return status;
}

static gpfit_status write_predictions(const model_report *report, slice *slices, size_t count,
                                      gpfit_error *error) {
    const char *target = report->quantity;
    if (shows_rows(report)) {
        page_section(report->page, "Data and fit", "%s", DATA_AND_FIT);
        return draw_rows(report, slices, NULL, PLOT_LARGE, error);
    }
    axis values = report_target_axis(report, target);
    for (size_t i = 0; i < count; i++) {
        gpfit_status status = predict_target(report, &slices[i], error);
        if (status)
            return status;
        include_band(&values, &slices[i]);
    }
    page_section(
        report->page, "One input at a time",
        "Predicted %s as one input varies%s. The band should hold 95%% of new observations, and the marks "
        "below it show where there are data. The other inputs stay at their median or commonest value:",
        target, count < report->varied ? ", for the inputs that matter most" : "");
    write_held_values(report, slices, count);
    html(report->page, "<div class=plots>\n");
    for (size_t i = 0; i < count; i++)
        draw_slice(report, &slices[i], slices[i].input.name, values, plot_colour(0), NULL, PLOT_SMALL);
    html(report->page, "</div>\n");
    return GPFIT_OK;
}

/* Along a long series, a quick term gets a close-up. */
static gpfit_status frame_term(bool *is_close, const model_report *report, slice *self, const timeline *rows,
                               size_t term, gpfit_error *error) {
    follow_series(self, report, rows, self->along, SMALL_PARTS);
    gpfit_status status = predict_term(report, self, term, false, error);
    double sweeps = timeline_sweeps(self->mean, self->steps),
           peak = timeline_peak(self->x, self->mean, self->steps);
    *is_close = !status && sweeps > TIMELINE_MOST_SWEEPS;
    if (*is_close)
        follow_series(self, report, rows, timeline_close_up(rows, &self->along, peak, sweeps), SMALL_PARTS);
    return status;
}

/* Draws a term along the slice on which its mean moves most. `rows` is NULL but for a long series. */
static gpfit_status write_term(const model_report *report, slice *slices, size_t count, const timeline *rows,
                               size_t term, gpfit_error *error) {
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
    axis whole = steepest->along;
    bool is_close = false;
    gpfit_status status = rows ? frame_term(&is_close, report, steepest, rows, term, error) : GPFIT_OK;
    if (status || (status = predict_term(report, steepest, term, true, error)))
        return status;
    const char *name = gpfit_model_component_name(report->model, term);
    const char *scale = cli_modelled_scale(report->model, report->output);
    char *quantity = cli_format("part of %s%s", strcmp(scale, "logarithm of ") == 0 ? "log " : scale,
                                report->summary.target);
    char *title = count > 1 ? cli_format("%s, along %s", name, steepest->input.name)
                            : cli_format("%s%s", name, is_close ? ", in close-up" : "");
    axis values = axis_named(quantity, AXIS_LINEAR);
    include_band(&values, steepest);
    draw_slice(report, steepest, title, values, plot_colour(term), NULL, PLOT_SMALL);
    steepest->along = whole;
    free(title);
    free(quantity);
    return GPFIT_OK;
}

static gpfit_status write_terms(const model_report *report, slice *slices, size_t count, const timeline *rows,
                                gpfit_error *error) {
    size_t terms = gpfit_model_component_count(report->model),
           shown = terms < MOST_PANELS ? terms : MOST_PANELS;
    if (terms < 2)
        return GPFIT_OK;
    page_section(
        report->page, "The terms",
        "These add up, with the mean, to the predicted %s%s. Each has its own vertical scale%s. The 95%% "
        "band is for a term's shape, since its level can be traded with the others'.",
        cli_modelled_scale(report->model, report->output), report->summary.target,
        count > 1 ? ", and is drawn along the input that moves it most" : "");
    if (shown < terms)
        html(report->page, "<p class=guide>These are the first %zu of %zu.</p>\n", shown, terms);
    html(report->page, "<div class=\"plots two\">\n");
    gpfit_status status = GPFIT_OK;
    for (size_t term = 0; !status && term < shown; term++)
        status = write_term(report, slices, count, rows, term, error);
    html(report->page, "</div>\n");
    return status;
}

gpfit_status report_curves(const model_report *report, gpfit_error *error) {
    size_t count = report->varied < MOST_PANELS ? report->varied : MOST_PANELS;
    if (!count)
        return GPFIT_OK;
    slice slices[MOST_PANELS];
    for (size_t i = 0; i < count; i++)
        slices[i] = slice_create(report, report->order[i]);
    timeline rows = {0};
    if (shows_rows(report) && !slices->input.is_label && slices->along.low < slices->along.high)
        rows = timeline_create(slices->seen, report->shown, report->summary.rows);
    bool is_long = rows.count >= TIMELINE_LEAST_ROWS;
    gpfit_status status = is_long ? write_series(report, slices, &rows, error)
                                  : write_predictions(report, slices, count, error);
    if (!status)
        status = report_folds(report, error);
    if (!status)
        status = write_terms(report, slices, count, is_long ? &rows : NULL, error);
    free(rows.rows);
    for (size_t i = 0; i < count; i++) {
        free(slices[i].seen);
        free(slices[i].x);
    }
    return status;
}
