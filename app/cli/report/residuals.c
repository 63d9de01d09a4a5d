/* Where a model errs: its leave-one-out residuals against each input and in the table's order, and the worst
 * rows. */
#include <math.h>
#include <stdlib.h>

#include "app/cli/report/report.h"

enum { MOST_PLOTS = 24, WORST_ROWS = 10, MOST_WORST_ROWS = 100, MOST_COLUMNS = 4 };

static axis residual_axis(const gpfit_leave_one_out *scores) {
    axis residual = {"residual (z)", AXIS_LINEAR, -3, 3};
    axis_include(&residual, scores->z, scores->rows);
    return residual;
}

static void draw_against(FILE *page, axis along, const double *values, const gpfit_leave_one_out *scores) {
    plot figure = plot_begin(page, NULL, along, residual_axis(scores), PLOT_SMALL);
    plot_line(&figure, "faint", (double[]){along.low, along.high}, (double[]){0, 0}, 2);
    plot_dots(&figure, plot_colour(0), values, scores->z, scores->rows);
    plot_end(&figure);
}

static void draw_against_input(const model_report *report, size_t index, double *values,
                               const gpfit_leave_one_out *scores) {
    gpfit_input input = cli_input(report->model, index);
    for (size_t row = 0; row < scores->rows; row++)
        values[row] = report->points[row * report->inputs + index];
    if (input.is_label) {
        plot figure =
            plot_begin_rows(report->page, input.name, residual_axis(scores), input.labels, input.label_count);
        for (size_t row = 0; row < scores->rows; row++)
            values[row] = values[row] < PLOT_MOST_ROWS ? values[row] : NAN;
        plot_dots(&figure, plot_colour(0), scores->z, values, scores->rows);
        plot_end(&figure);
        return;
    }
    axis along = axis_named(input.name, input.is_date ? AXIS_DATE : input.is_log ? AXIS_LOG : AXIS_LINEAR);
    axis_include(&along, values, scores->rows);
    draw_against(report->page, along, values, scores);
}

static void write_row(const model_report *report, const gpfit_leave_one_out *scores, size_t row,
                      bool with_weight) {
    FILE *page = report->page;
    html(page, "<tr><td class=number>%zu</td>", scores->table_rows[row] + 1);
    for (size_t k = 0; k < report->inputs && k < MOST_COLUMNS; k++) {
        const gpfit_table *table = gpfit_model_table(report->model);
        char scratch[GPFIT_NUMBER_SIZE];
        size_t column;
        bool is_missing =
            gpfit_table_find(table, cli_input(report->model, report->order[k]).name, &column, NULL);
        html(page, "<td class=number>%s</td>",
             is_missing ? "" : gpfit_table_text(table, scores->table_rows[row], column, scratch));
    }
    page_number_cell(page, scores->actual[row]);
    page_number_cell(page, scores->mean[row]);
    html(page, "<td class=number>%.1f</td>", scores->z[row]);
    if (with_weight)
        html(page, "<td class=number>%.2g</td>", scores->weight[row]);
    html(page, "</tr>\n");
}

/* sizes[rows] is scratch. Every row that was discounted is listed, within reason. */
static void write_worst_rows(const model_report *report, const gpfit_leave_one_out *scores, double *sizes) {
    FILE *page = report->page;
    bool with_weight = report->summary.discounts_rows;
    page_section(page, "The worst rows",
                 "Those that the others predict least well, numbered among the model's rows.%s",
                 with_weight ? " A weight near 0 means that the fit has discounted the row." : "");
    html(page, "<div class=scroll><table><tr><th class=number>row");
    for (size_t k = 0; k < report->inputs && k < MOST_COLUMNS; k++)
        html(page, "<th class=number>%s", cli_input(report->model, report->order[k]).name);
    html(page, "<th class=number>actual<th class=number>predicted<th class=number>z");
    if (with_weight)
        html(page, "<th class=number>weight");
    html(page, "</tr>\n");
    for (size_t row = 0; row < scores->rows; row++)
        sizes[row] = with_weight ? 1 / scores->weight[row] : fabs(scores->z[row]);
    for (size_t shown = 0; shown < scores->rows && shown < MOST_WORST_ROWS; shown++) {
        size_t worst = 0;
        for (size_t row = 0; row < scores->rows; row++)
            worst = sizes[row] > sizes[worst] ? row : worst;
        if (shown >= WORST_ROWS && scores->weight[worst] >= CLI_DISCOUNTED)
            break;
        write_row(report, scores, worst, with_weight);
        sizes[worst] = -1;
    }
    html(page, "</table></div>\n");
}

void report_residuals(const model_report *report, const gpfit_leave_one_out *scores) {
    double *values = cli_allocate(scores->rows, sizeof *values);
    page_section(
        report->page, "Residuals",
        "Each row's leave-one-out error as a normal score, against the inputs and in the table's order, "
        "which is often time's. A slope, a wave or a funnel is something that the model lacks.");
    html(report->page, "<div class=plots>\n");
    for (size_t k = 0; k < report->inputs && k < MOST_PLOTS; k++)
        draw_against_input(report, report->order[k], values, scores);
    for (size_t row = 0; row < scores->rows; row++)
        values[row] = (double)scores->table_rows[row] + 1;
    draw_against(report->page, (axis){"row", AXIS_WHOLE, 1, values[scores->rows - 1]}, values, scores);
    html(report->page, "</div>\n");
    write_worst_rows(report, scores, values);
    free(values);
}
