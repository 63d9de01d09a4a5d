/* The sections of a model of several classes: what it confuses, and their probabilities along the inputs. */
#include <math.h>
#include <stdlib.h>

#include "app/cli/report/report.h"

enum { STEPS = 80, SIDE = 60, MOST_INPUTS = 12, MOST_CONFUSED = 20 };

typedef struct {
    const model_report *report;
    size_t count;
    size_t *ranked; /* [count] the commonest first */
} class_list;

static void rank_descending(size_t *order, const double *sizes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t at = i;
        for (; at > 0 && sizes[order[at - 1]] < sizes[i]; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
}

static const char *class_name(const class_list *classes, size_t rank) {
    return gpfit_model_class(classes->report->model, classes->ranked[rank]);
}

/* confused[actual][predicted] */
static void write_confusion(const class_list *classes, const size_t *confused) {
    FILE *page = classes->report->page;
    size_t shown = classes->count < MOST_CONFUSED ? classes->count : MOST_CONFUSED;
    page_section(page, "How well it predicts",
                 "Each row is predicted from all the others. A line of this table is an actual class, and a "
                 "column the likeliest one.%s",
                 shown < classes->count ? " These are the commonest classes." : "");
    html(page, "<div class=scroll><table><tr><th>");
    for (size_t k = 0; k < shown; k++)
        html(page, "<th class=number>%s", class_name(classes, k));
    for (size_t i = 0; i < shown * shown; i++) {
        if (i % shown == 0)
            html(page, "</tr>\n<tr><td>%s</td>", class_name(classes, i / shown));
        size_t rows = confused[classes->ranked[i / shown] * classes->count + classes->ranked[i % shown]];
        html(page, i / shown == i % shown ? "<td class=number><b>%zu</b></td>" : "<td class=number>%zu</td>",
             rows);
    }
    html(page, "</tr></table></div>\n");
}

static gpfit_status write_scores(class_list *classes, gpfit_error *error) {
    const model_report *report = classes->report;
    gpfit_leave_one_out scores = GPFIT_INIT(gpfit_leave_one_out);
    gpfit_status status = gpfit_model_leave_one_out(report->model, &scores, error);
    if (status)
        return status;
    size_t *confused = cli_allocate(classes->count * classes->count, sizeof *confused), right = 0;
    double *sizes = cli_allocate(classes->count, sizeof *sizes), entropy = 0;
    for (size_t i = 0; i < scores.rows; i++) {
        confused[(size_t)scores.actual[i] * classes->count + (size_t)scores.mean[i]]++;
        sizes[(size_t)scores.actual[i]] += 1.0 / (double)scores.rows;
        right += scores.actual[i] == scores.mean[i];
    }
    for (size_t k = 0; k < classes->count; k++)
        entropy -= sizes[k] > 0 ? sizes[k] * log(sizes[k]) : 0;
    rank_descending(classes->ranked, sizes, classes->count);
    report_subject(report);
    html(report->page, "<dl class=facts>\n");
    page_fact(report->page, "Leave-one-out log loss", "%.3f", scores.nlpd);
    page_fact(report->page, "That of the shares alone", "%.3f", entropy);
    page_fact(report->page, "In the right class", "%.1f%%", 100.0 * (double)right / (double)scores.rows);
    html(report->page, "</dl>\n");
    report_warnings(report);
    write_confusion(classes, confused);
    free(confused);
    free(sizes);
    return GPFIT_OK;
}

/* Sets the report's order by each input's greatest share in any split. */
static gpfit_status write_importance(const model_report *report, gpfit_error *error) {
    size_t splits = gpfit_model_split_count(report->model), inputs = report->inputs;
    double *greatest = cli_allocate((1 + splits) * inputs, sizeof *greatest), *shares = greatest + inputs;
    gpfit_importance_settings settings = {.size = sizeof settings, .seed = report->call->seed};
    gpfit_status status = GPFIT_OK;
    for (; !status && inputs > 1 && settings.output < splits; settings.output++) {
        gpfit_importance *importance;
        gpfit_input_importance input = GPFIT_INIT(gpfit_input_importance);
        status = gpfit_model_importance(&importance, report->model, &settings, &report->call->options, error);
        for (size_t i = 0; !status && gpfit_importance_at(importance, i, &input); i++) {
            shares[input.input * splits + settings.output] = input.total;
            greatest[input.input] = fmax(greatest[input.input], input.total);
        }
        gpfit_importance_free(importance);
    }
    rank_descending(report->order, greatest, inputs);
    if (!status && inputs > 1) {
        page_section(report->page, "Which inputs matter",
                     "A class is reached by choices between two groups of classes. This is the share of the "
                     "variation in each choice's log odds that involves each input.");
        html(report->page, "<div class=scroll><table><tr><th>input");
        for (size_t split = 0; split < splits; split++)
            html(report->page, "<th class=number>%s", gpfit_model_split(report->model, split));
        for (size_t i = 0; i < inputs * splits; i++) {
            size_t input = report->order[i / splits];
            if (i % splits == 0)
                html(report->page, "</tr>\n<tr><td>%s</td>", cli_input(report->model, input).name);
            html(report->page, "<td class=number>%.1f%%</td>", 100 * shares[input * splits + i % splits]);
        }
        html(report->page, "</tr></table></div>\n");
    }
    free(greatest);
    return status;
}

static axis axis_of(gpfit_input input) {
    return (axis){input.name,
                  input.is_date  ? AXIS_DATE
                  : input.is_log ? AXIS_LOG
                                 : AXIS_LINEAR,
                  input.least, input.greatest};
}

/* [count][inputs], all at their typical values. */
static double *typical_points(const model_report *report, size_t count) {
    double *points = cli_allocate(count * report->inputs, sizeof *points);
    for (size_t i = 0; i < count * report->inputs; i++)
        points[i] = i < report->inputs ? cli_input(report->model, i).median : points[i % report->inputs];
    return points;
}

/* percent[classes][count], the commonest class first, for the caller to free. It frees the points. */
static gpfit_status predict_percents(double **percent, const class_list *classes, double *values,
                                     size_t count, gpfit_error *error) {
    double *shares = cli_allocate(count * classes->count, sizeof *shares);
    gpfit_points points = {.size = sizeof points, .count = count, .values = values};
    gpfit_prediction prediction = {.size = sizeof prediction, .probabilities = shares};
    gpfit_status status = gpfit_model_predict(classes->report->model, &points, &prediction,
                                              &classes->report->call->options, error);
    *percent = cli_allocate(count * classes->count, sizeof **percent);
    for (size_t i = 0; i < count * classes->count; i++)
        (*percent)[i] = 100 * shares[i % count * classes->count + classes->ranked[i / count]];
    free(shares);
    free(values);
    return status;
}

static gpfit_status draw_along(const class_list *classes, size_t index, size_t shown, gpfit_error *error) {
    const model_report *report = classes->report;
    gpfit_input input = cli_input(report->model, index);
    size_t steps = !input.is_label                      ? STEPS
                   : input.label_count < PLOT_MOST_ROWS ? input.label_count
                                                        : PLOT_MOST_ROWS;
    double x[STEPS], *points = typical_points(report, steps), *percent;
    axis along = axis_of(input), chance = {"probability (%)", AXIS_LINEAR, 0, 100};
    for (size_t step = 0; step < steps; step++)
        points[step * report->inputs + index] = x[step] =
            input.is_label ? (double)step : axis_value(&along, (double)step / (STEPS - 1));
    gpfit_status status = predict_percents(&percent, classes, points, steps, error);
    plot figure = input.is_label
                      ? plot_begin_rows(report->page, input.name, chance, input.labels, input.label_count)
                      : plot_begin(report->page, input.name, along, chance, PLOT_SMALL);
    for (size_t k = 0; k < shown; k++) {
        for (size_t step = 0; input.is_label && step < steps; step++)
            plot_big_dot(&figure, plot_colour(k), percent[k * steps + step], x[step]);
        if (!input.is_label)
            plot_line(&figure, plot_colour(k), x, percent + k * steps, steps);
    }
    plot_end(&figure);
    free(percent);
    return status;
}

static gpfit_status write_curves(const class_list *classes, size_t shown, gpfit_error *error) {
    const model_report *report = classes->report;
    page_section(report->page, "One input at a time",
                 "The probability of each%s class as one input varies. Any others stay at their median or "
                 "commonest value.",
                 shown < classes->count ? " common" : "");
    html(report->page, "<p>");
    for (size_t k = 0; k < shown; k++)
        html(report->page, "<span class=\"chip %s\">%s</span>\n", plot_colour(k), class_name(classes, k));
    html(report->page, "</p>\n<div class=plots>\n");
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < report->inputs && i < MOST_INPUTS; i++)
        status = draw_along(classes, report->order[i], shown, error);
    html(report->page, "</div>\n");
    return status;
}

static gpfit_status write_maps(const class_list *classes, size_t shown, gpfit_error *error) {
    const model_report *report = classes->report;
    size_t chosen[2] = {0}, found = 0, cells = (size_t)SIDE * SIDE;
    for (size_t i = 0; i < report->inputs && found < 2; i++) {
        gpfit_input input = cli_input(report->model, chosen[found] = report->order[i]);
        found += !input.is_label && input.greatest > input.least;
    }
    if (found < 2)
        return GPFIT_OK;
    bool is_turned = chosen[0] > chosen[1];
    size_t across = chosen[is_turned], up = chosen[!is_turned], rows = report->summary.rows;
    axis x = axis_of(cli_input(report->model, across)), y = axis_of(cli_input(report->model, up));
    double *points = typical_points(report, cells), *seen = cli_allocate(2 * rows, sizeof *seen), *percent;
    for (size_t cell = 0; cell < cells; cell++) {
        size_t column = cell % SIDE, line = cell / SIDE;
        points[cell * report->inputs + across] = axis_value(&x, ((double)column + 0.5) / SIDE);
        points[cell * report->inputs + up] = axis_value(&y, ((double)line + 0.5) / SIDE);
    }
    gpfit_status status = predict_percents(&percent, classes, points, cells, error);
    if (!status) {
        page_section(
            report->page, "Maps",
            "The probability of a class over the two inputs that matter most. The dots are its rows.");
        html(report->page, "<div class=plots>\n");
    }
    for (size_t k = 0; !status && k < shown; k++) {
        size_t own = 0;
        for (size_t row = 0; row < rows; row++) {
            seen[own] = report->points[row * report->inputs + across];
            seen[rows + own] = report->points[row * report->inputs + up];
            own += report->target[row] == (double)classes->ranked[k];
        }
        axis scale = {"probability (%)", AXIS_LINEAR, 0, 100};
        plot figure = plot_begin_map(report->page, class_name(classes, k), x, y, 1.25);
        plot_cells(&figure, &scale, percent + k * cells, SIDE);
        plot_dots(&figure, "site", seen, seen + rows, own);
        plot_end_map(&figure, &scale, &scale);
    }
    if (!status)
        html(report->page, "</div>\n");
    free(percent);
    free(seen);
    return status == GPFIT_BAD_INPUT ? GPFIT_OK : status; /* a feature does not exist in some cell */
}

gpfit_status report_classes(const model_report *report, gpfit_error *error) {
    class_list classes = {report, gpfit_model_class_count(report->model), NULL};
    classes.ranked = cli_allocate(classes.count, sizeof *classes.ranked);
    size_t shown = classes.count < PLOT_COLOURS ? classes.count : PLOT_COLOURS;
    gpfit_model_training_rows(report->model, report->points, report->target);
    gpfit_status status = write_scores(&classes, error);
    if (!status && !(status = write_importance(report, error)) &&
        !(status = write_maps(&classes, shown, error)))
        status = write_curves(&classes, shown, error);
    free(classes.ranked);
    return status;
}
