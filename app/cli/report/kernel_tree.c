/* The kernel as nested lists, with its fitted values. */
#include <stdlib.h>
#include <string.h>

#include "app/cli/report/report.h"

/* In own units where it has them. */
static void write_value(const model_report *report, const char *label, size_t index) {
    gpfit_parameter parameter = cli_parameter(report->model, index);
    char *own = cli_own_units(report->model, &parameter);
    if (*own)
        html(report->page, "<small>%s</small> %s", label, own);
    else
        html(report->page, "<small>%s</small> %.3g", label, parameter.value);
    html(report->page, "%s", parameter.fixed ? " (fixed)" : "");
    free(own);
}

static void write_chip(const model_report *report, const char *label, size_t index) {
    if (index == GPFIT_NONE)
        return;
    html(report->page, " <span class=chip>");
    write_value(report, label, index);
    html(report->page, "</span>");
}

static void write_inputs(const model_report *report, const gpfit_node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        html(report->page, " <span class=chip>%s ", gpfit_model_kernel_input(report->model, node->inputs[i]));
        if (node->ard && node->lengthscale != GPFIT_NONE)
            write_value(report, "ℓ", node->lengthscale + i);
        if (node->ard && node->period != GPFIT_NONE) {
            html(report->page, "%s", node->lengthscale != GPFIT_NONE ? ", " : "");
            write_value(report, "period", node->period + i);
        }
        html(report->page, "</span>");
    }
    if (!node->ard) {
        write_chip(report, "shared ℓ", node->lengthscale);
        write_chip(report, "period", node->period);
    }
}

static void write_node(const model_report *report, const gpfit_node *node) {
    FILE *page = report->page;
    if (node->weight != GPFIT_NONE) {
        double weight = cli_parameter(report->model, node->weight).value;
        page_bar(page, weight);
        html(page, " %.0f%% ", 100 * weight);
    }
    if (node->named)
        html(page, "<b>%s</b> ", node->name);
    html(page, "<i>%s</i>", node->type);
    write_chip(report, "scale", node->scale);
    write_inputs(report, node);
    write_chip(report, "alpha", node->alpha);
    write_chip(report, "decay", node->decay);
    write_chip(report, "at", node->at);
    write_chip(report, "width", node->width);
    write_chip(report, "angle", node->angle);
    for (size_t i = 0; i < node->label_count * (node->rank + 1); i++) {
        size_t index = i < node->label_count ? node->own + i : node->loadings + i - node->label_count;
        gpfit_parameter parameter = cli_parameter(report->model, index);
        const char *name = strstr(parameter.name, i < node->label_count ? ".own[" : ".loadings[");
        write_chip(report, name ? name + 1 : parameter.name, index);
    }
    if (!node->named) /* its path is what warnings call it */
        html(page, " <small>%s</small>", node->name);
}

static void close_lists(FILE *page, size_t *open, size_t depth) {
    for (; *open > depth; --*open)
        html(page, "</ul></details></li>\n");
}

void report_kernel(const model_report *report) {
    FILE *page = report->page;
    page_section(
        page, "The kernel",
        "Values are in the data's own units. A lengthscale, ℓ, is about how far an input must move to change "
        "the prediction, so a short one marks a strong or quick effect. For labels and for a periodic leaf "
        "it has "
        "no units. A scale is the size of a term, and a bar is a weight within a mix.");
    html(page, "<ul class=tree>\n");
    gpfit_node node = GPFIT_INIT(gpfit_node);
    size_t open = 0;
    for (size_t i = 0; gpfit_model_node(report->model, i, &node); i++) {
        close_lists(page, &open, node.depth);
        fputs(node.child_count ? "<li><details open><summary>" : "<li>", page);
        write_node(report, &node);
        fputs(node.child_count ? "</summary><ul>\n" : "</li>\n", page);
        open += node.child_count != 0;
    }
    close_lists(page, &open, 0);

    html(page, "<li>");
    gpfit_parameter parameter = GPFIT_INIT(gpfit_parameter);
    for (size_t i = 0; gpfit_model_parameter(report->model, i, &parameter); i++)
        if (!strcmp(parameter.kind, "noise") || !strcmp(parameter.kind, "mean") ||
            !strcmp(parameter.kind, "slope") || !strcmp(parameter.kind, parameter.name))
            write_chip(report, parameter.name, i);
    html(page, "</li></ul>\n");
}
