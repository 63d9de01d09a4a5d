/* For each period in the kernel, the rows folded onto one cycle. */
#include <math.h>
#include <stdlib.h>

#include "app/cli/report/report.h"

enum { MOST_FOLDS = 6, MOST_ROWS = 2000, PHASES = 121, CYCLES = 12, LEAST_CYCLES = 2 };

typedef struct {
    size_t input, term, parameter;
    double period, cycles;
} fold;

/* Some of the rows, with what the model makes of them. */
typedef struct {
    size_t count, terms;
    double *points;    /* [count][inputs] */
    double *parts;     /* [terms][count] on the modelled scale */
    double *residuals; /* [count] in the plots' units */
    double slope;      /* of those units by the modelled scale */
} fitted_rows;

/* The period along one of a leaf's inputs. False unless that is a column, read as it is. */
static bool find_period(fold *found, const model_report *report, const gpfit_node *node, size_t k) {
    const char *name = gpfit_model_kernel_input(report->model, node->inputs[k]);
    if (node->period == GPFIT_NONE || !gpfit_model_find_input(report->model, name, &found->input))
        return false;
    gpfit_input input = cli_input(report->model, found->input);
    found->parameter = node->period + (node->ard ? k : 0);
    found->period = cli_parameter(report->model, found->parameter).own_value;
    found->cycles = (input.greatest - input.least) / found->period;
    return !input.is_log && !input.is_label && isfinite(found->cycles);
}

double report_most_cycles(const model_report *report, size_t input) {
    double most = 0;
    fold found;
    gpfit_node node = GPFIT_INIT(gpfit_node);
    for (size_t i = 0; gpfit_model_node(report->model, i, &node); i++)
        for (size_t k = 0; k < node.input_count; k++)
            if (find_period(&found, report, &node, k) && found.input == input)
                most = fmax(most, found.cycles);
    return most;
}

static bool is_among(const fold *found, const fold *folds, size_t count) {
    for (const fold *other = folds; other < folds + count; other++)
        if (other->term == found->term && other->input == found->input && other->period == found->period)
            return true;
    return false;
}

static size_t find_folds(fold folds[MOST_FOLDS], const model_report *report) {
    size_t count = 0, terms = gpfit_model_component_count(report->model);
    fold found = {0};
    gpfit_node node = GPFIT_INIT(gpfit_node);
    for (size_t i = 0; gpfit_model_node(report->model, i, &node); i++) {
        found.term += terms > 1 && i > 1 && node.depth == 1;
        bool is_slanted = node.input_count > 1 && strcmp(node.type, "periodic") != 0; /* a plane wave */
        for (size_t k = 0; !is_slanted && k < node.input_count && count < MOST_FOLDS; k++)
            if (find_period(&found, report, &node, k) && found.cycles >= LEAST_CYCLES &&
                !is_among(&found, folds, count))
                folds[count++] = found;
    }
    return count;
}

static gpfit_status predict_part(double *part, double *offset, const model_report *report, size_t term,
                                 const double *values, size_t count, gpfit_error *error) {
    gpfit_points points = {.size = sizeof points, .count = count, .values = values, .output = report->output};
    gpfit_posterior posterior = {
        .size = sizeof posterior, .one_component = true, .component = term, .mean = part, .offset = offset};
    return gpfit_model_posterior(report->model, &points, &posterior, &report->call->options, error);
}

static size_t spread_row(size_t index, size_t count, size_t rows) {
    return count == rows ? index : (size_t)(fmod((double)index * GOLDEN_STEP, 1) * (double)rows);
}

static double slope_of(const double *y, const double *x, size_t count) {
    double mean_x = 0, mean_y = 0, products = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        mean_x += x[i] / (double)count;
        mean_y += y[i] / (double)count;
    }
    for (size_t i = 0; i < count; i++) {
        products += (x[i] - mean_x) * (y[i] - mean_y);
        squares += (x[i] - mean_x) * (x[i] - mean_x);
    }
    return squares > 0 ? products / squares : 1;
}

/* Under a link, or a transform that the model chose, a term has no units of the target's. It gets them from
 * the slope of the predictions by the sum of the terms. */
static gpfit_status fit_rows(fitted_rows *self, const model_report *report, gpfit_error *error) {
    size_t rows = report->summary.rows, count = rows < MOST_ROWS ? rows : MOST_ROWS, inputs = report->inputs;
    *self = (fitted_rows){count, gpfit_model_component_count(report->model), .slope = 1};
    self->points = cli_allocate(count * (inputs + self->terms + 3), sizeof(double));
    self->parts = self->points + count * inputs;
    self->residuals = self->parts + count * self->terms;
    double *sum = self->residuals + count, *fitted = sum + count;
    for (size_t i = 0; i < count * inputs; i++)
        self->points[i] = i % inputs == report->exposure
                              ? report->per
                              : report->points[spread_row(i / inputs, count, rows) * inputs + i % inputs];
    gpfit_status status = GPFIT_OK;
    for (size_t term = 0; !status && term < self->terms; term++) {
        double *part = self->parts + term * count;
        status = predict_part(part, term ? NULL : sum, report, term, self->points, count, error);
        for (size_t i = 0; i < count; i++)
            sum[i] += part[i];
    }
    bool is_log = report->summary.log_target;
    if (!status && !is_log)
        status = report_predict(report, self->points, count, (gpfit_prediction){.mean = fitted}, error);
    if (!is_log && *cli_modelled_scale(report->model, report->output))
        self->slope = slope_of(fitted, sum, count);
    for (size_t i = 0; i < count; i++) {
        double seen = report->shown[spread_row(i, count, rows)];
        self->residuals[i] = is_log ? log(seen) - sum[i] : seen - fitted[i];
    }
    return status;
}

/* The term over one cycle, averaged over the cycles of several rows, with those rows' other inputs. */
static gpfit_status predict_cycle(double mean[PHASES], const fold *self, const fitted_rows *rows,
                                  const model_report *report, gpfit_error *error) {
    size_t inputs = report->inputs, count = (size_t)CYCLES * PHASES;
    gpfit_input input = cli_input(report->model, self->input);
    double *points = cli_allocate(count * (inputs + 1), sizeof *points), *part = points + count * inputs;
    for (size_t i = 0; i < count; i++) {
        double *point = points + i * inputs, *x = point + self->input;
        memcpy(point, rows->points + (2 * (i / PHASES) + 1) * rows->count / ((size_t)2 * CYCLES) * inputs,
               inputs * sizeof *point);
        double cycle = isnan(*x) ? 0 : floor((*x - input.least) / self->period);
        *x = input.least + self->period * (cycle + (double)(i % PHASES) / (PHASES - 1));
    }
    gpfit_status status = predict_part(part, NULL, report, self->term, points, count, error);
    for (size_t i = 0; i < count; i++)
        mean[i % PHASES] += rows->slope * part[i] / CYCLES;
    free(points);
    return status;
}

static gpfit_status draw_fold(const fold *self, const fitted_rows *rows, const model_report *report,
                              gpfit_error *error) {
    double grid[PHASES], mean[PHASES] = {0};
    gpfit_status status = predict_cycle(mean, self, rows, report, error);
    if (status)
        return status;
    gpfit_input input = cli_input(report->model, self->input);
    double *phases = cli_allocate(2 * rows->count, sizeof *phases), *parts = phases + rows->count;
    for (size_t i = 0; i < rows->count; i++) {
        phases[i] = fmod((rows->points[i * report->inputs + self->input] - input.least) / self->period, 1);
        parts[i] = rows->slope * rows->parts[self->term * rows->count + i] + rows->residuals[i];
    }
    for (size_t i = 0; i < PHASES; i++)
        grid[i] = (double)i / (PHASES - 1);
    gpfit_parameter period = cli_parameter(report->model, self->parameter);
    char *length = cli_own_units(report->model, &period);
    char *title = cli_format("%s, folded at %s", input.name, length);
    char *quantity = cli_format("part of %s%s", report->summary.log_target ? "log " : "", report->quantity);
    axis values = axis_named(quantity, AXIS_LINEAR);
    axis_include(&values, parts, rows->count);
    axis_include(&values, mean, PHASES);
    plot figure = plot_begin(report->page, title, (axis){"phase", AXIS_LINEAR, 0, 1}, values, PLOT_MEDIUM);
    plot_dots(&figure, "ink", phases, parts, rows->count);
    plot_line(&figure, plot_colour(self->term), grid, mean, PHASES);
    plot_end(&figure);
    free(quantity);
    free(title);
    free(length);
    free(phases);
    return GPFIT_OK;
}

gpfit_status report_folds(const model_report *report, gpfit_error *error) {
    fold folds[MOST_FOLDS];
    size_t count = find_folds(folds, report);
    if (!count)
        return GPFIT_OK;
    fitted_rows rows;
    gpfit_status status = fit_rows(&rows, report, error);
    page_section(report->page, "One cycle",
                 "The rows%s by their place in the period, counted from the earliest. The mean and the other "
                 "terms are taken off them. The line is the term, averaged over cycles. Dots that stray far "
                 "from it mean that the cycle changes, or that the period is wrong.",
                 rows.count < report->summary.rows ? ", or a sample of them," : "");
    html(report->page, "<div class=\"%s\">\n", count > 1 ? "plots two" : "");
    for (size_t i = 0; !status && i < count; i++)
        status = draw_fold(&folds[i], &rows, report, error);
    html(report->page, "</div>\n");
    free(rows.points);
    return status;
}
