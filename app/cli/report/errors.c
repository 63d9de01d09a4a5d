/* How well the data settle each parameter, and the pairs of its draws. */
#include <math.h>
#include <stdlib.h>

#include "app/cli/report/report.h"

enum { MOST_PAIRED = 5, MOST_DOTS = 500 };

static void write_number(FILE *page, double value, int digits) {
    html(page, "<td class=number>%s</td>", isnan(value) ? "" : cli_round(value, digits).text);
}

static void write_table(const model_report *report, bool has_draws) {
    FILE *page = report->page;
    html(page,
         "<div class=scroll><table><tr><th>parameter<th class=number>value<th class=number>standard error"
         "<th class=number>95%% from<th class=number>to");
    fputs(has_draws ? "<th class=number>R-hat<th class=number>effective draws</tr>\n" : "</tr>\n", page);
    gpfit_parameter parameter = GPFIT_INIT(gpfit_parameter);
    for (size_t i = 0; gpfit_model_parameter(report->model, i, &parameter); i++) {
        if (parameter.fixed)
            continue;
        html(page, "<tr><td>%s</td>", parameter.name);
        int digits = cli_telling_digits(&parameter);
        write_number(page, isnan(parameter.own_value) ? parameter.value : parameter.own_value, digits);
        if (*parameter.status) {
            html(page, "<td class=number colspan=3>%s</td></tr>\n", parameter.status);
            continue;
        }
        write_number(page, parameter.own_se, 2);
        write_number(page, parameter.own_lower, digits);
        write_number(page, parameter.own_upper, digits);
        if (!isnan(parameter.r_hat + parameter.effective_draws))
            html(page, "<td class=number>%.3f</td><td class=number>%.0f</td>", parameter.r_hat,
                 parameter.effective_draws);
        html(page, "</tr>\n");
    }
    html(page, "</table></div>\n");
}

static axis axis_of_draws(const gpfit_parameter *parameter, const double *values, size_t count) {
    bool is_wide =
        parameter->own_lower > 0 && parameter->lower >= 0 && parameter->own_upper > 5 * parameter->own_lower;
    axis made = axis_named(parameter->name, is_wide ? AXIS_LOG : AXIS_LINEAR);
    axis_include(&made, values, count);
    return made;
}

static void write_pairs(const model_report *report, size_t count) {
    size_t shown = 0, dots = count < MOST_DOTS ? count : MOST_DOTS;
    double *values = cli_allocate(MOST_PAIRED * count, sizeof *values);
    axis axes[MOST_PAIRED];
    gpfit_parameter parameter = GPFIT_INIT(gpfit_parameter);
    for (size_t i = 0; shown < MOST_PAIRED && gpfit_model_parameter(report->model, i, &parameter); i++)
        if (!parameter.fixed && gpfit_model_parameter_draws(report->model, i, values + shown * count)) {
            axes[shown] = axis_of_draws(&parameter, values + shown * count, dots);
            shown++;
        }
    if (shown > 1) {
        page_section(
            report->page, "Draws of the parameters, in pairs",
            "Each dot is a draw from the posterior. A slanted cloud marks two parameters that can stand in "
            "for each other. These are the first %zu; gpfit draws gives all.",
            shown);
        html(report->page, "<div class=plots>\n");
        for (size_t b = 1; b < shown; b++)
            for (size_t a = 0; a < b; a++) {
                plot pair = plot_begin(report->page, NULL, axes[a], axes[b], PLOT_MEDIUM);
                plot_dots(&pair, "ink", values + a * count, values + b * count, dots);
                plot_end(&pair);
            }
        html(report->page, "</div>\n");
    }
    free(values);
}

void report_errors(const model_report *report) {
    bool has_errors = false;
    gpfit_parameter parameter = GPFIT_INIT(gpfit_parameter);
    for (size_t i = 0; gpfit_model_parameter(report->model, i, &parameter); i++)
        has_errors |= !isnan(parameter.own_se) || *parameter.status;
    if (!has_errors)
        return;
    gpfit_draws draws = GPFIT_INIT(gpfit_draws);
    gpfit_model_draws(report->model, &draws);
    page_section(report->page, "How well the data settle the parameters",
                 "In the data's own units, where a scale or a noise is a variance, and dates count in years. "
                 "The errors come from %s.",
                 draws.count ? "draws from the posterior" : "the curvature of the posterior at its peak");
    write_table(report, draws.count > 0);
    if (draws.count)
        write_pairs(report, draws.count);
}
