#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "app/cli/report/report.h"

static void write_likelihood(const model_report *report) {
    double own = report->summary.own_log_marginal_likelihood;
    if (isfinite(own))
        page_fact(report->page, "Log marginal likelihood", "%.2f <small>in own units</small>", own);
}

static void write_headline(const model_report *report, const gpfit_leave_one_out *scores) {
    FILE *page = report->page;
    const gpfit_summary *summary = &report->summary;
    report_subject(report);
    html(page, "<dl class=facts>\n");
    page_fact(page, "Leave-one-out RMSE", "%s", cli_round(scores->rmse, 3).text);
    if (summary->rows > 1)
        page_fact(page, "The target's own sd", "%s",
                  cli_round(cli_target(report->model, report->output).deviation, 3).text);
    if (report_is_of_classes(report))
        page_fact(page, "Leave-one-out log loss", "%.3f", scores->nlpd);
    else
        page_fact(page, "Inside 95% intervals", "%.1f%%", 100 * scores->coverage95);
    if (gpfit_model_output_count(report->model) == 1)
        write_likelihood(report);
    html(page, "</dl>\n");
}

static void write_choice(const model_report *report) {
    gpfit_member best = GPFIT_INIT(gpfit_member);
    if (!gpfit_model_member(report->model, 0, &best) || !best.reason_count)
        return;
    page_section(report->page, "What was chosen", "The config has no kernel, so the fit chose the model.%s",
                 gpfit_model_member_count(report->model) > 1
                     ? " The likelihood, the terms and the kernel on this page are those of its best member."
                     : "");
    html(report->page, "<ul>\n");
    for (size_t i = 0; i < best.reason_count; i++)
        html(report->page, "<li>%s</li>\n", best.reasons[i]);
    char *mixture = cli_describe_mixture(report->model);
    if (mixture)
        html(report->page, "<li>%s</li>\n", mixture);
    free(mixture);
    html(report->page, "</ul>\n<details class=scroll><summary>Its config</summary><pre>%s</pre></details>\n",
         best.config);
}

static gpfit_status write_correlations(const model_report *report, gpfit_error *error) {
    FILE *page = report->page;
    size_t count = gpfit_model_output_count(report->model);
    double *correlations = cli_allocate(count * count, sizeof *correlations);
    gpfit_status status = gpfit_model_output_correlations(report->model, correlations, error);
    page_section(page, "How the targets go together",
                 "The fitted correlation of each pair at the same inputs, without their noise. The further "
                 "it is from 0, the more "
                 "one target's rows tell about the other.");
    html(page, "<div class=scroll><table><tr><th>");
    for (size_t i = 0; i < count; i++)
        html(page, "<th class=number>%s", cli_target(report->model, i).name);
    for (size_t i = 0; i < count * count; i++) {
        if (i % count == 0)
            html(page, "</tr>\n<tr><td>%s</td>", cli_target(report->model, i / count).name);
        html(page, "<td class=number>%.2f</td>", correlations[i]);
    }
    html(page, "</tr></table></div>\n");
    free(correlations);
    return status;
}

/* Importance leaves out the inputs that only the exposure reads. */
static gpfit_status rank_inputs(gpfit_importance **importance, model_report *report, gpfit_error *error) {
    const char *exposure = gpfit_config_text(gpfit_model_config(report->model), "data.exposure");
    if (report->inputs < 2 && !exposure)
        return GPFIT_OK;
    gpfit_importance_settings settings = {
        .size = sizeof settings, .seed = report->call->seed, .output = report->output};
    gpfit_status status =
        gpfit_model_importance(importance, report->model, &settings, &report->call->options, error);
    if (status)
        return status;
    bool *is_ranked = cli_allocate(report->inputs, sizeof *is_ranked);
    gpfit_input_importance input = GPFIT_INIT(gpfit_input_importance);
    for (report->varied = 0; gpfit_importance_at(*importance, report->varied, &input); report->varied++) {
        report->order[report->varied] = input.input;
        is_ranked[input.input] = true;
    }
    for (size_t i = 0, last = report->varied; i < report->inputs; i++) {
        if (is_ranked[i])
            continue;
        report->order[last++] = i;
        if (exposure && strcasecmp(cli_input(report->model, i).name, exposure) == 0)
            report->exposure = i;
    }
    free(is_ranked);
    return GPFIT_OK;
}

static void write_importance(const model_report *report, const gpfit_importance *importance) {
    FILE *page = report->page;
    page_section(page, "Which inputs matter",
                 "The share of the variation in the predicted %s%s that involves each input, and the part of "
                 "it that the "
                 "input explains alone. Where inputs act together, the shares add up to more than 100%%.",
                 cli_modelled_scale(report->model, report->output), report->summary.target);
    html(page,
         "<div class=scroll><table><tr><th>input<th><th class=number>share<th class=number>alone</tr>\n");
    gpfit_input_importance input = GPFIT_INIT(gpfit_input_importance);
    for (size_t i = 0; gpfit_importance_at(importance, i, &input); i++) {
        html(page, "<tr><td>%s</td><td>", input.name);
        page_bar(page, input.total);
        html(page, "</td><td class=number>%.1f%%</td><td class=number>%.1f%%</td></tr>\n", 100 * input.total,
             100 * fmax(input.main, 0));
    }
    html(page, "</table></div>\n");
}

static gpfit_status write_sections(const model_report *report, const gpfit_importance *importance,
                                   gpfit_error *error) {
    gpfit_leave_one_out scores = GPFIT_INIT(gpfit_leave_one_out);
    gpfit_status status = gpfit_model_output_leave_one_out(report->model, report->output, &scores, error);
    if (status)
        return status;
    write_headline(report, &scores);
    if (gpfit_model_output_count(report->model) == 1)
        report_warnings(report);

    /* With constraints, only the log's own page knows which trials count. */
    const gpfit_config *config = gpfit_model_config(report->model);
    const char *goal = gpfit_config_text(config, "goal");
    if (goal && !gpfit_config_has(config, "constraints"))
        report_best_so_far(report->page, report->summary.target, !strcmp(goal, "maximize"), report->target,
                           NULL, report->summary.rows);

    if ((status = report_maps(report, error)))
        return status;
    if (report->varied > 1)
        write_importance(report, importance);
    if ((status = report_curves(report, error)))
        return status;
    report_checks(report, &scores);
    report_residuals(report, &scores);
    return GPFIT_OK;
}

/* Gives the rates' name. Both are for the caller to free. */
static char *show_rates(model_report *report) {
    gpfit_input exposure = cli_input(report->model, report->exposure);
    report->per = exposure.median;
    report->shown = cli_allocate(report->summary.rows, sizeof *report->shown);
    for (size_t row = 0; row < report->summary.rows; row++)
        report->shown[row] = report->target[row] / report->points[row * report->inputs + report->exposure];
    return cli_format("%s per %s", report->summary.target, exposure.name);
}

/* The sections of one target, from its own rows. */
static gpfit_status write_output(model_report report, gpfit_error *error) {
    const size_t *outputs = gpfit_model_training_outputs(report.model);
    gpfit_output output = cli_target(report.model, report.output);
    gpfit_model_training_rows(report.model, report.points, report.target);
    for (size_t row = 0, kept = 0; outputs && row < report.summary.rows; row++) {
        if (outputs[row] != report.output)
            continue;
        memmove(report.points + kept * report.inputs, report.points + row * report.inputs,
                report.inputs * sizeof *report.points);
        report.target[kept++] = report.target[row];
    }
    for (size_t i = 0; i < report.inputs; i++)
        report.order[i] = i;
    report.summary.target = output.name;
    report.summary.rows = output.rows;
    report.summary.positive_class = output.positive_class;
    report.summary.log_target = output.log_target;
    if (gpfit_model_output_count(report.model) > 1)
        html(report.page, "<h1 class=part>%s</h1>\n", output.name);
    gpfit_importance *importance = NULL;
    gpfit_status status = rank_inputs(&importance, &report, error);
    char *rate = report.exposure == GPFIT_NONE ? NULL : show_rates(&report);
    report.quantity = rate ? rate : output.name;
    if (!status)
        status = write_sections(&report, importance, error);
    gpfit_importance_free(importance);
    if (rate)
        free(report.shown);
    free(rate);
    return status;
}

gpfit_status report_model(FILE *page, const cli *call, gpfit_model *model, gpfit_error *error) {
    model_report report = {page, call, model, cli_summary(model), .inputs = gpfit_model_input_count(model)};
    report.points = cli_allocate(report.summary.rows * report.inputs, sizeof *report.points);
    report.target = cli_allocate(report.summary.rows, sizeof *report.target);
    report.order = cli_allocate(report.inputs, sizeof *report.order);

    report.varied = report.inputs;
    report.exposure = GPFIT_NONE;
    report.per = 1;
    report.shown = report.target;

    char *title = cli_format("Model of %s", report.summary.target);
    page_begin(page, title);
    size_t outputs = gpfit_model_output_count(model);
    if (outputs > 1)
        report_warnings(&report);
    gpfit_status status = outputs > 1 ? write_correlations(&report, error) : GPFIT_OK;
    for (; !status && report.output < outputs; report.output++)
        status =
            gpfit_model_class_count(model) ? report_classes(&report, error) : write_output(report, error);
    if (outputs > 1) {
        html(page, "<h1 class=part>All targets</h1>\n<dl class=facts>\n");
        page_fact(page, "Values", "%zu", report.summary.rows);
        write_likelihood(&report);
        html(page, "</dl>\n");
    }
    write_choice(&report);
    report_kernel(&report);
    report_errors(&report);
    report_trace(&report);
    page_end(page);
    free(title);
    free(report.points);
    free(report.target);
    free(report.order);
    return status;
}
