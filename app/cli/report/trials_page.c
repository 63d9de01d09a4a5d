/* A log of trials: the best so far or the Pareto front, the best trials, and results against settings. */
#include <math.h>
#include <stdlib.h>

#include "app/cli/commands/suggest/trials.h"
#include "app/cli/report/report.h"

enum {
    BEST_LISTED = 8,
    MOST_SETTINGS = 48,
    MOST_DOTS = 2000,
    MOST_PAIRS = 15,
    MOST_LISTED = 200,
    MOST_CURVES = 400
};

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
                 maximize ? "highest" : "lowest",
                 eligible ? " Grey trials broke a constraint or lie outside the space." : "");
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
    const gpfit_optimizer *optimizer;
    size_t count, settings, goals;
    double *values; /* [goals][count] NaN unless done */
    double *losses; /* [count] by the first goal; lower is better */
    bool *feasible; /* [count] */
    size_t *front;  /* the ids of the Pareto front; with one goal, of the best */
    size_t front_count;
    gpfit_recommendation recommended;
} trial_log;

static gpfit_trial trial_at(const trial_log *log, size_t index) {
    gpfit_trial trial = GPFIT_INIT(gpfit_trial);
    gpfit_optimizer_trial(log->optimizer, index + 1, &trial);
    return trial;
}

static int by_result(const void *first, const void *second, void *context) {
    const trial_log *log = context;
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    if (log->losses[a] == log->losses[b])
        return (a > b) - (a < b);
    return log->losses[a] < log->losses[b] ? -1 : 1;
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
    for (size_t i = 0; log->goals == 1 && i < log->count; i++)
        if (log->feasible[i])
            order[ranked++] = i;
    for (; log->goals > 1 && ranked < log->front_count; ranked++)
        order[ranked] = log->front[ranked] - 1;
    qsort_r(order, ranked, sizeof *order, by_result, log);
    size_t most = log->goals > 1 ? MOST_LISTED : BEST_LISTED;
    ranked = ranked < most ? ranked : most;
    page_section(page, log->goals > 1 ? "The trials on the front" : "The best trials",
                 "Best first%s%s. An empty cell is a setting that did not apply.",
                 log->goals > 1 ? " by " : "", log->goals > 1 ? gpfit_optimizer_target(log->optimizer) : "");
    if (log->goals > 1 && ranked < log->front_count)
        html(page, "<p class=guide>These are the first %zu of %zu.</p>\n", ranked, log->front_count);
    html(page, "<div class=scroll><table><tr><th>trial");
    for (size_t i = 0; i < ranked; i++)
        page_number_cell(page, order[i] + 1.0);
    for (size_t g = 0; g < log->goals; g++) {
        html(page, "</tr>\n<tr class=result><th>%s", trial_goal(log->optimizer, g).name);
        for (size_t i = 0; i < ranked; i++)
            page_number_cell(page, log->values[g * log->count + order[i]]);
    }
    for (size_t setting = 0; setting < log->settings; setting++) {
        html(page, "</tr>\n<tr><th>%s", gpfit_optimizer_setting_name(log->optimizer, setting));
        for (size_t i = 0; i < ranked; i++)
            write_setting_cell(log, setting, trial_at(log, order[i]).point[setting]);
    }
    html(page, "</tr></table></div>\n");
    free(order);
}

/* Logarithmic where the search is. */
static axis setting_axis(const trial_log *log, size_t setting, const double *tried) {
    axis along = axis_for(gpfit_optimizer_setting_name(log->optimizer, setting), tried, log->count);
    if (along.low > 0 && gpfit_optimizer_setting_is_log(log->optimizer, setting))
        along.kind = AXIS_LOG;
    return along;
}

static axis goal_axis(const trial_log *log, size_t goal) {
    return axis_for(trial_goal(log->optimizer, goal).name, log->values + goal * log->count, log->count);
}

static size_t stride_of(const trial_log *log) {
    return (log->count + MOST_DOTS - 1) / MOST_DOTS;
}

/* From x[count] and y[count]. */
static void draw_trials(const trial_log *log, const plot *figure, const double *x, const double *y) {
    double *shown_x = cli_allocate(2 * log->count, sizeof *shown_x), *shown_y = shown_x + log->count;
    for (int feasible = 0; feasible < 2; feasible++) {
        size_t shown = 0;
        for (size_t i = 0; i < log->count; i += stride_of(log)) {
            shown_x[shown] = x[i];
            shown_y[shown] = y[i];
            shown += log->feasible[i] == feasible;
        }
        plot_dots(figure, feasible ? plot_colour(0) : "faint", shown_x, shown_y, shown);
    }
    for (size_t k = 0; k < log->front_count && k < MOST_LISTED; k++)
        plot_big_dot(figure, plot_colour(1), x[log->front[k] - 1], y[log->front[k] - 1]);
    plot_end(figure);
    free(shown_x);
}

static void draw_setting(const trial_log *log, size_t setting, size_t goal) {
    const char *name = gpfit_optimizer_setting_name(log->optimizer, setting);
    size_t choices = gpfit_optimizer_choice_count(log->optimizer, setting);
    double *tried = cli_allocate(log->count, sizeof *tried), *result = log->values + goal * log->count;
    for (size_t i = 0; i < log->count; i++)
        tried[i] = trial_at(log, i).point[setting];
    const char **labels = cli_allocate(choices, sizeof *labels);
    for (size_t i = 0; i < choices; i++)
        labels[i] = gpfit_optimizer_choice(log->optimizer, setting, i);
    plot figure = choices ? plot_begin_rows(log->page, name, goal_axis(log, goal), labels, choices)
                          : plot_begin(log->page, name, setting_axis(log, setting, tried),
                                       goal_axis(log, goal), PLOT_SMALL);
    draw_trials(log, &figure, choices ? result : tried, choices ? tried : result);
    free(labels);
    free(tried);
}

static void write_front(const trial_log *log) {
    page_section(
        log->page, "Pareto front",
        "Each dot is a trial. The large orange ones are the front: no other is as good in every goal and "
        "better in one. Grey trials broke a constraint or lie outside the space.");
    if (log->goals * (log->goals - 1) / 2 > MOST_PAIRS)
        html(log->page, "<p class=guide>These are the first %d pairs of goals.</p>\n", MOST_PAIRS);
    html(log->page, "<div%s>\n", log->goals > 2 ? " class=plots" : "");
    for (size_t y = 1, drawn = 0; y < log->goals; y++) {
        for (size_t x = 0; x < y && drawn++ < MOST_PAIRS; x++) {
            plot figure = plot_begin(log->page, NULL, goal_axis(log, x), goal_axis(log, y),
                                     log->goals > 2 ? PLOT_MEDIUM : PLOT_LARGE);
            draw_trials(log, &figure, log->values + x * log->count, log->values + y * log->count);
        }
    }
    html(log->page, "</div>\n");
}

static void write_settings(const trial_log *log) {
    size_t drawn = MOST_SETTINGS / log->goals;
    page_section(log->page, "Result against each setting", "%s",
                 log->goals > 1 ? "The large orange dots are the front."
                                : "The large orange dot is the best trial.");
    if (stride_of(log) > 1)
        html(log->page, "<p class=guide>One trial in %zu is drawn.</p>\n", stride_of(log));
    if (log->settings > drawn)
        html(log->page, "<p class=guide>These are the first %zu settings of %zu.</p>\n", drawn,
             log->settings);
    for (size_t goal = 0; goal < log->goals; goal++) {
        html(log->page, "<div class=plots>\n");
        for (size_t setting = 0; setting < log->settings && setting < drawn; setting++)
            draw_setting(log, setting, goal);
        html(log->page, "</div>\n");
    }
}

static void write_progress(const trial_log *log) {
    gpfit_goal goal = trial_goal(log->optimizer, 0);
    bool has_infeasible = false;
    for (size_t i = 0; i < log->count; i++)
        has_infeasible |= !log->feasible[i] && !isnan(log->values[i]);
    char *name = isnan(goal.match) ? cli_format("%s", goal.name)
                                   : cli_format("distance of %s from %g", goal.name, goal.match);
    report_best_so_far(log->page, name, goal.maximizes, isnan(goal.match) ? log->values : log->losses,
                       has_infeasible ? log->feasible : NULL, log->count);
    free(name);
}

static void draw_curve(const plot *figure, const char *colour, gpfit_trial trial) {
    double *steps = cli_allocate(2 * trial.curve_count, sizeof *steps), *values = steps + trial.curve_count;
    for (size_t k = 0; k < trial.curve_count; k++) {
        steps[k] = trial.curve[2 * k];
        values[k] = trial.curve[2 * k + 1];
    }
    plot_line(figure, colour, steps, values, trial.curve_count);
    if (trial.curve_count > 0)
        plot_dots(figure, colour, &steps[trial.curve_count - 1], &values[trial.curve_count - 1], 1);
    free(steps);
}

static int by_size(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* A run that explodes would flatten the rest, so the axis ends a little past the results' worst tenth. */
static axis curves_axis(const trial_log *log, double *first_step) {
    size_t count = 0;
    for (size_t i = 0; i < log->count; i++)
        count += trial_at(log, i).curve_count;
    double *values = cli_allocate(count, sizeof *values),
           sign = trial_goal(log->optimizer, 0).maximizes ? -1 : 1;
    count = 0;
    for (size_t i = 0; i < log->count; i++) {
        gpfit_trial trial = trial_at(log, i);
        for (size_t k = 0; k < trial.curve_count; k++)
            values[count++] = sign * trial.curve[2 * k + 1];
        *first_step = trial.curve_count ? fmin(*first_step, trial.curve[0]) : *first_step;
    }
    qsort(values, count, sizeof *values, by_size);
    double limit = count ? 2 * values[count * 9 / 10] - values[0] : 0;
    while (count > 1 && values[count - 1] > limit && limit > values[0])
        count--;
    for (size_t k = 0; k < count; k++)
        values[k] *= sign;
    axis results = axis_for(gpfit_optimizer_target(log->optimizer), values, count);
    free(values);
    return results;
}

static void write_curves(const trial_log *log, gpfit_fidelity fidelity) {
    size_t best = gpfit_optimizer_best_seen(log->optimizer),
           stride = (log->count + MOST_CURVES - 1) / MOST_CURVES;
    double first = fidelity.first;
    axis results = curves_axis(log, &first);
    page_section(log->page, "Curves",
                 "Each line is a trial's results on its way. Grey trials were stopped, and the orange one is "
                 "the best.");
    if (stride > 1)
        html(log->page, "<p class=guide>One stopped trial in %zu is drawn.</p>\n", stride);
    axis steps = axis_for(fidelity.name, (double[]){first, fidelity.last}, 2);
    steps.kind = first > 0 && fidelity.last >= 10 * first ? AXIS_LOG : steps.kind;
    plot figure = plot_begin(log->page, NULL, steps, results, PLOT_LARGE);
    for (size_t i = 0; i < log->count; i += stride)
        if (trial_at(log, i).state != GPFIT_TRIAL_DONE)
            draw_curve(&figure, "faint", trial_at(log, i));
    for (size_t i = 0, drawn = 0; i < log->count && drawn < MOST_CURVES; i++) {
        if (trial_at(log, i).state == GPFIT_TRIAL_DONE && i + 1 != best) {
            draw_curve(&figure, plot_colour(0), trial_at(log, i));
            drawn++;
        }
    }
    if (best)
        draw_curve(&figure, plot_colour(1), trial_at(log, best - 1));
    plot_end(&figure);
}

static void write_left_out(const trial_log *log) {
    json_t *list = trial_left_out_json(log->optimizer);
    for (size_t k = 0; k < json_array_size(list) && k < BEST_LISTED; k++) {
        const json_t *entry = json_array_get(list, k);
        size_t id = (size_t)json_integer_value(json_object_get(entry, "trial"));
        char *values = trial_values_line(log->optimizer, id);
        html(log->page, "<p class=guide>Trial %zu (%s) is left out: %s.</p>\n", id, values,
             json_string_value(json_object_get(entry, "reason")));
        free(values);
    }
    json_decref(list);
}

static void write_log(trial_log *log) {
    const gpfit_optimizer *optimizer = log->optimizer;
    size_t best = gpfit_optimizer_best_seen(optimizer),
           done = gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_DONE);
    html(log->page, "<dl class=facts>\n");
    if (log->recommended.noise_matters)
        page_fact(log->page, "Recommended", "%s <small>predicted, sd %s, in trial %zu</small>",
                  cli_round(log->recommended.predicted, 5).text, cli_round(log->recommended.sd, 2).text,
                  log->recommended.id);
    if (best) {
        page_fact(log->page, "Best result", "%s <small>in trial %zu</small>",
                  cli_round(log->values[best - 1], 5).text, best);
        log->front_count = 1; /* of those that tie */
    } else if (log->goals > 1) {
        page_fact(log->page, "On the front", "%zu", log->front_count);
    }
    page_fact(log->page, "Done", "%zu", done);
    gpfit_fidelity fidelity = GPFIT_INIT(gpfit_fidelity);
    size_t stopped = gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_STOPPED);
    if (gpfit_optimizer_fidelity(optimizer, &fidelity))
        page_fact(log->page, "Stopped", "%zu", stopped);
    if (gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_PARTIAL))
        page_fact(log->page, "Partial", "%zu", gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_PARTIAL));
    if (gpfit_optimizer_cost_name(optimizer))
        page_fact(log->page, "Spent", "%s <small>%s</small>",
                  cli_round(gpfit_optimizer_spent(optimizer), 4).text, gpfit_optimizer_cost_name(optimizer));
    page_fact(log->page, "Running", "%zu", gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_PENDING));
    page_fact(log->page, "Failed", "%zu", gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_FAILED));
    html(log->page, "</dl>\n");
    write_left_out(log);
    if (fidelity.name && done + stopped > 0)
        write_curves(log, fidelity);
    if (!done) {
        html(log->page, "<p>No trial has a %sresult yet.</p>\n", stopped ? "full " : "");
        return;
    }
    (log->goals > 1 ? write_front : write_progress)(log);
    if (log->front_count > 0)
        write_best_trials(log);
    write_settings(log);
}

static void begin_page(FILE *page, const gpfit_optimizer *optimizer) {
    cli_text title;
    cli_text_open(&title);
    for (size_t g = 0; g < gpfit_optimizer_goal_count(optimizer); g++) {
        gpfit_goal goal = trial_goal(optimizer, g);
        fprintf(title.stream, "%s %s %s", g ? "," : "Trials to",
                !isnan(goal.match) ? "bring"
                : goal.maximizes   ? "maximize"
                                   : "minimize",
                goal.name);
        if (!isnan(goal.match))
            fprintf(title.stream, " to %g", goal.match);
    }
    char *text = cli_text_close(&title);
    page_begin(page, text);
    free(text);
}

gpfit_status report_trials(FILE *page, const cli *call, const gpfit_config *config, gpfit_error *error) {
    gpfit_optimizer *optimizer;
    gpfit_status status = gpfit_optimizer_from_log(&optimizer, config, &call->options, error);
    gpfit_recommendation recommended = GPFIT_INIT(gpfit_recommendation);
    /* The recommendation takes a model of every trial, which for a very long log would hold up the page. */
    if (!status && gpfit_optimizer_trial_count(optimizer) <= MOST_DOTS)
        status = gpfit_optimizer_recommend(optimizer, &recommended, error);
    if (status) {
        gpfit_optimizer_free(optimizer);
        return status;
    }
    trial_log log = {page,
                     optimizer,
                     gpfit_optimizer_trial_count(optimizer),
                     .recommended = recommended,
                     .settings = gpfit_optimizer_setting_count(optimizer),
                     .goals = gpfit_optimizer_goal_count(optimizer)};
    log.values = cli_allocate(log.count, (log.goals + 1) * sizeof *log.values);
    log.losses = log.values + log.goals * log.count;
    log.feasible = cli_allocate(log.count, sizeof *log.feasible);
    log.front = trial_front(optimizer, &log.front_count);
    gpfit_goal first = trial_goal(optimizer, 0);
    for (size_t i = 0; i < log.count; i++) {
        gpfit_trial trial = trial_at(&log, i);
        for (size_t g = 0; g < log.goals; g++)
            log.values[g * log.count + i] = trial.state == GPFIT_TRIAL_DONE ? trial.values[g] : NAN;
        log.losses[i] = !isnan(first.match) ? fabs(trial.value - first.match)
                        : first.maximizes   ? -trial.value
                                            : trial.value;
        log.feasible[i] = trial.feasible;
    }
    begin_page(page, optimizer);
    write_log(&log);
    page_end(page);
    free(log.values);
    free(log.feasible);
    free(log.front);
    gpfit_optimizer_free(optimizer);
    return GPFIT_OK;
}
