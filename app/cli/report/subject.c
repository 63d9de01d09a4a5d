/* What every model's page begins with. */
#include "app/cli/report/report.h"

void report_subject(const model_report *report) {
    FILE *page = report->page;
    const gpfit_summary *summary = &report->summary;
    html(page, "<p class=guide>A Gaussian process on %zu row%s and %zu input%s%s.", summary->rows,
         summary->rows == 1 ? "" : "s", report->varied, report->varied == 1 ? "" : "s",
         summary->log_target ? ", fitted to the target's logarithm" : "");
    if (cli_names_likelihood(summary))
        html(page, " Its likelihood is %s%s%s.", summary->likelihood,
             *summary->positive_class ? ", for the probability of " : "", summary->positive_class);
    if (report->exposure != GPFIT_NONE)
        html(page, " The plots show the rate, %s, and their bands are for a row whose %s is %s.",
             report->quantity, cli_input(report->model, report->exposure).name,
             cli_round(report->per, 4).text);
    char sizes[256];
    if (cli_describe_inference(sizes, report->model))
        html(page, " Inference is by %s.", sizes);
    if (summary->jitter > 0)
        html(page, " A jitter of %.3g was added to the diagonal.", summary->jitter);
    html(page, "</p>\n");
}

void report_warnings(const model_report *report) {
    for (size_t i = 0; i < gpfit_model_warning_count(report->model); i++)
        html(report->page, "<p class=warning><b>Warning:</b> %s</p>\n",
             gpfit_model_warning(report->model, i));
}
