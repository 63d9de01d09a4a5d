/* How far a model can be trusted: its leave-one-out predictions, and the course of its fit. */
#include <math.h>
#include <stdlib.h>

#include "app/cli/report/report.h"

enum { LEVELS = 101, MOST_TRACES = 30, MOST_TRACE_POINTS = 500 };

static void draw_predicted_against_actual(const model_report *report, const gpfit_leave_one_out *scores) {
    char *actual_name = cli_format("actual %s", report->summary.target);
    char *predicted_name = cli_format("predicted %s", report->summary.target);
    axis actual = report_target_axis(report, actual_name);
    axis_include(&actual, scores->actual, scores->rows);
    axis_include(&actual, scores->mean, scores->rows);
    axis predicted = actual;
    predicted.name = predicted_name;

    plot figure = plot_begin(report->page, "Predicted against actual", actual, predicted, PLOT_MEDIUM);
    plot_diagonal(&figure);
    plot_dots(&figure, plot_colour(0), scores->actual, scores->mean, scores->rows);
    plot_end(&figure);
    free(actual_name);
    free(predicted_name);
}

/* A row lies inside the central interval of share p once p reaches erf(|z| / sqrt 2). */
static void draw_calibration(FILE *page, const gpfit_leave_one_out *scores) {
    double promised[LEVELS], inside[LEVELS] = {0};
    for (size_t row = 0; row < scores->rows; row++)
        inside[(int)fmin(ceil(erf(fabs(scores->z[row]) * M_SQRT1_2) * (LEVELS - 1)), LEVELS - 1)] +=
            100.0 / scores->rows;
    for (int level = 0; level < LEVELS; level++) {
        promised[level] = 100.0 * level / (LEVELS - 1);
        inside[level] += level ? inside[level - 1] : 0;
    }
    plot figure = plot_begin(page, "Calibration", (axis){"interval (%)", AXIS_LINEAR, 0, 100},
                             (axis){"rows inside it (%)", AXIS_LINEAR, 0, 100}, PLOT_MEDIUM);
    plot_diagonal(&figure);
    plot_line(&figure, plot_colour(0), promised, inside, LEVELS);
    plot_end(&figure);
}

/* Rows are grouped by their predicted probability. The band is Wilson's 95% interval for each group's share.
 */
static void draw_reliability(FILE *page, const gpfit_leave_one_out *scores) {
    enum { GROUPS = 10 };
    const double z2 = 1.96 * 1.96;
    double count[GROUPS] = {0}, predicted[GROUPS] = {0}, share[GROUPS] = {0}, low[GROUPS], high[GROUPS];
    for (size_t row = 0; row < scores->rows; row++) {
        int group = (int)fmin(GROUPS * scores->mean[row], GROUPS - 1);
        count[group]++;
        predicted[group] += scores->mean[row];
        share[group] += scores->actual[row];
    }
    size_t kept = 0;
    for (int group = 0; group < GROUPS; group++) {
        double n = count[group], hits = share[group];
        if (n == 0)
            continue;
        double centre = (hits + z2 / 2) / (n + z2),
               half = sqrt(z2 * (hits * (n - hits) / n + z2 / 4)) / (n + z2);
        predicted[kept] = 100 * predicted[group] / n;
        share[kept] = 100 * hits / n;
        low[kept] = 100 * (centre - half);
        high[kept++] = 100 * (centre + half);
    }
    plot figure = plot_begin(page, "Reliability", (axis){"predicted probability (%)", AXIS_LINEAR, 0, 100},
                             (axis){"rows in the class (%)", AXIS_LINEAR, 0, 100}, PLOT_MEDIUM);
    plot_band(&figure, plot_colour(0), predicted, low, high, kept);
    plot_diagonal(&figure);
    for (size_t i = 0; i < kept; i++)
        plot_big_dot(&figure, plot_colour(0), predicted[i], share[i]);
    plot_end(&figure);
}

void report_checks(const model_report *report, const gpfit_leave_one_out *scores) {
    if (report_is_of_classes(report)) {
        page_section(report->page, "How well it predicts",
                     "Each row is predicted from all the others, and rows with like probabilities are "
                     "grouped. The dashed line should lie within the band, which allows for chance.");
        draw_reliability(report->page, scores);
        return;
    }
    page_section(
        report->page, "How well it predicts",
        "Each row is predicted from all the others. Both plots should follow the dashed line. Calibration "
        "below it means that the intervals are too narrow; above it, too wide.");
    html(report->page, "<div class=\"plots two\">\n");
    draw_predicted_against_actual(report, scores);
    draw_calibration(report->page, scores);
    html(report->page, "</div>\n");
}

static void draw_trace(const plot *figure, const gpfit_model *model, size_t start, const char *colour) {
    size_t count;
    const double *trace = gpfit_model_trace(model, start, &count);
    if (!count)
        return;
    size_t shown = count < MOST_TRACE_POINTS ? count : MOST_TRACE_POINTS;
    double x[MOST_TRACE_POINTS], y[MOST_TRACE_POINTS];
    for (size_t i = 0; i < shown; i++) {
        size_t at = shown > 1 ? i * (count - 1) / (shown - 1) : 0;
        x[i] = at + 1.0;
        y[i] = trace[at];
    }
    plot_line(figure, colour, x, y, shown);
    plot_big_dot(figure, colour, (double)count, trace[count - 1]);
}

void report_trace(const model_report *report) {
    const gpfit_summary *summary = &report->summary;
    axis evaluations = {"evaluations", AXIS_WHOLE, 1, 2}, score = axis_named("log posterior", AXIS_LINEAR);
    for (size_t start = 0; start < summary->starts; start++) {
        size_t count;
        const double *trace = gpfit_model_trace(report->model, start, &count);
        if (!count || (start >= MOST_TRACES && start != summary->best_start))
            continue;
        /* The first values can be so poor that they would flatten the rest. */
        axis_include(&score, trace + count / 5, count - count / 5);
        evaluations.high = fmax(evaluations.high, (double)count);
    }
    if (score.low > score.high)
        return;
    page_section(report->page, "The search for the parameters",
                 "%s It stopped because %s. Poor early values may lie below the plot.",
                 summary->starts > 1 ? "There is a line for each start. The best, in blue, was kept."
                                     : "The optimizer ran from one start.",
                 summary->stop_reason);
    plot figure = plot_begin(report->page, NULL, evaluations, score, PLOT_MEDIUM);
    for (size_t start = 0; start < summary->starts && start < MOST_TRACES; start++)
        if (start != summary->best_start)
            draw_trace(&figure, report->model, start, "faint");
    draw_trace(&figure, report->model, summary->best_start, plot_colour(0));
    plot_end(&figure);
}
