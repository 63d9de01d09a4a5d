/* A log of trials: the best so far, the best few, and the result against each setting. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "app/cli/report/report.h"

enum { BEST_LISTED = 8, MOST_SETTINGS = 48, MOST_DOTS = 2000 };

void report_best_so_far(FILE *page, const char *target, bool maximize, const double *values,
                        const bool *eligible, size_t count) {
    /* Counted and passed-over results, and the corners of the staircase. */
    double *trial = cli_allocate(7 * count + 2, sizeof *trial), *counted = trial + count,
           *passed = counted + count;
    double *corner_x = passed + count, *corner_y = corner_x + 2 * count + 1, best = NAN;
    size_t corners = 0;
    for (size_t i = 0; i < count; i++) {
        bool counts = !eligible || eligible[i];
        trial[i] = i + 1.0;
        counted[i] = counts ? values[i] : NAN;
        passed[i] = counts ? NAN : values[i];
        double better = maximize ? fmax(best, counted[i]) : fmin(best, counted[i]);
        if (isnan(better) || better == best)
            continue;
        corner_x[corners] = corner_x[corners + 1] = trial[i];
        corner_y[corners++] = best;
        corner_y[corners++] = best = better;
    }
    corner_x[corners] = (double)count;
    corner_y[corners] = best;

    axis results = axis_for(target, values, count);
    page_section(page, "Best so far", "Each dot is a trial's result, and the line follows the %s.%s",
                 maximize ? "highest" : "lowest", eligible ? " Grey trials broke a constraint." : "");
    plot figure = plot_begin(page, NULL, (axis){"trial", AXIS_WHOLE, 1, (double)count}, results, PLOT_MEDIUM);
    plot_dots(&figure, "faint", trial, passed, count);
    plot_dots(&figure, plot_colour(0), trial, counted, count);
    plot_line(&figure, plot_colour(1), corner_x, corner_y, corners + 1);
    if (corners)
        plot_big_dot(&figure, plot_colour(1), corner_x[corners - 1], best);
    plot_end(&figure);
    free(trial);
}

typedef struct {
    FILE *page;
    const gpfit_config *config;
    const gpfit_optimizer *optimizer;
    size_t count, settings;
    double *values; /* [count] NaN unless done */
    bool *feasible; /* [count] */
} trial_log;

static gpfit_trial trial_at(const trial_log *log, size_t index) {
    gpfit_trial trial = GPFIT_INIT(gpfit_trial);
    gpfit_optimizer_trial(log->optimizer, index + 1, &trial);
    return trial;
}

static int by_result(const void *first, const void *second, void *context) {
    const trial_log *log = context;
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    if (log->values[a] == log->values[b])
        return (a > b) - (a < b);
    return (log->values[a] > log->values[b]) == gpfit_optimizer_maximizes(log->optimizer) ? -1 : 1;
}

static void write_setting_cell(const trial_log *log, size_t setting, double value) {
    if (!gpfit_optimizer_choice_count(log->optimizer, setting) || isnan(value)) {
        page_number_cell(log->page, value);
        return;
    }
    const char *choice = gpfit_optimizer_choice(log->optimizer, setting, (size_t)value);
    html(log->page, "<td class=number>%s</td>", choice ? choice : "(no longer a choice)");
}

/* A column for each trial, so that the best one is whole on the screen however many settings there are. */
static void write_best_trials(trial_log *log) {
    FILE *page = log->page;
    size_t *order = cli_allocate(log->count, sizeof *order), ranked = 0;
    for (size_t i = 0; i < log->count; i++)
        if (log->feasible[i])
            order[ranked++] = i;
    qsort_r(order, ranked, sizeof *order, by_result, log);
    ranked = ranked < BEST_LISTED ? ranked : BEST_LISTED;
    page_section(page, "The best trials", "Best first. An empty cell is a setting that did not apply.");
    html(page, "<div class=scroll><table><tr><th>trial");
    for (size_t i = 0; i < ranked; i++)
        page_number_cell(page, order[i] + 1.0);
    html(page, "</tr>\n<tr class=result><th>%s", gpfit_optimizer_target(log->optimizer));
    for (size_t i = 0; i < ranked; i++)
        page_number_cell(page, log->values[order[i]]);
    for (size_t setting = 0; setting < log->settings; setting++) {
        html(page, "</tr>\n<tr><th>%s", gpfit_optimizer_setting_name(log->optimizer, setting));
        for (size_t i = 0; i < ranked; i++)
            write_setting_cell(log, setting, trial_at(log, order[i]).point[setting]);
    }
    html(page, "</tr></table></div>\n");
    free(order);
}

/* Logarithmic where the search is. */
static axis setting_axis(const trial_log *log, const char *name, const double *tried, size_t count) {
    axis along = axis_for(name, tried, count);
    char *key = cli_format("space.\"%s\".log", name);
    const char *flag = gpfit_config_text(log->config, key);
    free(key);
    if (flag && along.low > 0 &&
        (!strcasecmp(flag, "true") || !strcasecmp(flag, "yes") || !strcasecmp(flag, "on")))
        along.kind = AXIS_LOG;
    return along;
}

static void draw_setting(const trial_log *log, size_t setting, size_t stride) {
    const char *name = gpfit_optimizer_setting_name(log->optimizer, setting);
    size_t choices = gpfit_optimizer_choice_count(log->optimizer, setting), shown = 0;
    size_t best = gpfit_optimizer_best_seen(log->optimizer);
    double *tried = cli_allocate(2 * (log->count + 1), sizeof *tried), *result = tried + log->count + 1;
    for (size_t i = 0; i < log->count; i += stride) {
        tried[shown] = trial_at(log, i).point[setting];
        result[shown++] = log->values[i];
    }
    tried[shown] = best ? trial_at(log, best - 1).point[setting] : NAN;
    result[shown] = best ? log->values[best - 1] : NAN;

    const char **labels = cli_allocate(choices, sizeof *labels);
    for (size_t i = 0; i < choices; i++)
        labels[i] = gpfit_optimizer_choice(log->optimizer, setting, i);
    axis results = axis_for(gpfit_optimizer_target(log->optimizer), log->values, log->count);
    plot figure =
        choices ? plot_begin_rows(log->page, name, results, labels, choices)
                : plot_begin(log->page, name, setting_axis(log, name, tried, shown + 1), results, PLOT_SMALL);
    const double *x = choices ? result : tried, *y = choices ? tried : result;
    plot_dots(&figure, plot_colour(0), x, y, shown);
    plot_big_dot(&figure, plot_colour(1), x[shown], y[shown]);
    plot_end(&figure);
    free(labels);
    free(tried);
}

static void write_settings(const trial_log *log) {
    size_t stride = (log->count + MOST_DOTS - 1) / MOST_DOTS;
    page_section(log->page, "Result against each setting", "The large orange dot is the best trial.");
    if (stride > 1)
        html(log->page, "<p class=guide>One trial in %zu is drawn.</p>\n", stride);
    if (log->settings > MOST_SETTINGS)
        html(log->page, "<p class=guide>These are the first %d settings of %zu.</p>\n", MOST_SETTINGS,
             log->settings);
    html(log->page, "<div class=plots>\n");
    for (size_t setting = 0; setting < log->settings && setting < MOST_SETTINGS; setting++)
        draw_setting(log, setting, stride);
    html(log->page, "</div>\n");
}

static void write_log(trial_log *log) {
    const gpfit_optimizer *optimizer = log->optimizer;
    size_t best = gpfit_optimizer_best_seen(optimizer),
           done = gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_DONE);
    html(log->page, "<dl class=facts>\n");
    if (best)
        page_fact(log->page, "Best result", "%s <small>in trial %zu</small>",
                  cli_round(log->values[best - 1], 5).text, best);
    page_fact(log->page, "Done", "%zu", done);
    page_fact(log->page, "Running", "%zu", gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_PENDING));
    page_fact(log->page, "Failed", "%zu", gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_FAILED));
    html(log->page, "</dl>\n");
    if (!done) {
        html(log->page, "<p>No trial has a result yet.</p>\n");
        return;
    }
    report_best_so_far(log->page, gpfit_optimizer_target(optimizer), gpfit_optimizer_maximizes(optimizer),
                       log->values, gpfit_optimizer_constraint_count(optimizer) ? log->feasible : NULL,
                       log->count);
    if (best)
        write_best_trials(log);
    write_settings(log);
}

gpfit_status report_trials(FILE *page, const cli *call, const gpfit_config *config, gpfit_error *error) {
    gpfit_optimizer *optimizer;
    gpfit_status status = gpfit_optimizer_from_log(&optimizer, config, &call->options, error);
    if (status)
        return status;
    trial_log log = {page, config, optimizer, gpfit_optimizer_trial_count(optimizer),
                     .settings = gpfit_optimizer_setting_count(optimizer)};
    log.values = cli_allocate(log.count, sizeof *log.values);
    log.feasible = cli_allocate(log.count, sizeof *log.feasible);
    for (size_t i = 0; i < log.count; i++) {
        gpfit_trial trial = trial_at(&log, i);
        log.values[i] = trial.state == GPFIT_TRIAL_DONE ? trial.value : NAN;
        log.feasible[i] = trial.feasible;
    }
    char *title =
        cli_format("Trials to %s %s", gpfit_optimizer_maximizes(optimizer) ? "maximize" : "minimize",
                   gpfit_optimizer_target(optimizer));
    page_begin(page, title);
    write_log(&log);
    page_end(page);
    free(title);
    free(log.values);
    free(log.feasible);
    gpfit_optimizer_free(optimizer);
    return GPFIT_OK;
}
