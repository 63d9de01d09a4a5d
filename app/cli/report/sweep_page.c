/* A sweep's ranking, and its score against each grid key. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/report/report.h"

enum { MOST_LISTED = 500, FEWEST_LISTED_IN_GROUP = 3 };

/* The runs that have a score, as columns. */
typedef struct {
    gpfit_ranking *ranking;
    size_t total, scored, keys, groups;
    double *scores; /* [scored] */
    size_t *group;  /* [scored], in order */
    json_t **seen;  /* [keys] each label's index, in order of its best run */
    double *choice; /* [keys][total] the index of each run's label */
} sweep_runs;

static gpfit_status gather(sweep_runs *runs, gpfit_error *error) {
    gpfit_ranked_run run = GPFIT_INIT(gpfit_ranked_run);
    for (size_t i = 0; i < runs->total; i++) {
        gpfit_status status = gpfit_ranking_read(runs->ranking, i, &run, error);
        if (status || run.status != GPFIT_RUN_OK)
            return status; /* the failed runs come last */
        for (size_t key = 0; key < runs->keys; key++) {
            json_t *seen = runs->seen[key];
            if (!json_object_get(seen, run.labels[key]))
                cli_json_add(seen, "{sI}", run.labels[key], (json_int_t)json_object_size(seen));
            runs->choice[key * runs->total + i] = json_number_value(json_object_get(seen, run.labels[key]));
        }
        runs->scores[i] = run.score;
        runs->group[i] = run.group;
        runs->scored++;
    }
    return GPFIT_OK;
}

/* Each group in its own colour, with its best run, the first, drawn larger. */
static void draw_groups(const plot *figure, const sweep_runs *runs, const double *x, const double *y) {
    for (size_t first = 0, end = 0; first < runs->scored; first = end) {
        while (end < runs->scored && runs->group[end] == runs->group[first])
            end++;
        const char *colour = plot_colour(runs->group[first] - 1);
        plot_dots(figure, colour, x + first, y + first, end - first);
        plot_big_dot(figure, colour, x[first], y[first]);
    }
    plot_end(figure);
}

static void draw_key(FILE *page, const sweep_runs *runs, size_t key) {
    const char *name = gpfit_ranking_key(runs->ranking, key), *label;
    size_t count = 0, numbers = 0;
    const char **labels = cli_allocate(json_object_size(runs->seen[key]), sizeof *labels);
    double *values = cli_allocate(json_object_size(runs->seen[key]), sizeof *values);
    json_t *index;
    json_object_foreach(runs->seen[key], label, index) {
        numbers += gpfit_number_parse(label, &values[count]);
        labels[count++] = label;
    }

    double *choice = runs->choice + key * runs->total;
    axis score = axis_named(gpfit_ranking_metric(runs->ranking), AXIS_LINEAR);
    axis_include(&score, runs->scores, runs->scored);
    if (numbers == count && count > 2) {
        for (size_t i = 0; i < runs->scored; i++)
            choice[i] = values[(size_t)choice[i]];
        plot figure = plot_begin(page, name, axis_for(name, values, count), score, PLOT_SMALL);
        draw_groups(&figure, runs, choice, runs->scores);
    } else {
        plot figure = plot_begin_rows(page, name, score, labels, count);
        draw_groups(&figure, runs, runs->scores, choice);
    }
    free(labels);
    free(values);
}

static void write_key_names(FILE *page, const sweep_runs *runs) {
    for (size_t key = 0; key < runs->keys; key++)
        html(page, "<th>%s", gpfit_ranking_key(runs->ranking, key));
}

static void write_labels(FILE *page, const sweep_runs *runs, const gpfit_ranked_run *run) {
    for (size_t key = 0; key < runs->keys; key++)
        html(page, "<td>%s</td>", run->labels[key]);
}

/* The header row if `run` is NULL. The figure that ranks comes first, and not again. */
static void write_figures(FILE *page, const sweep_runs *runs, const gpfit_ranked_run *run) {
    const char *metric = gpfit_ranking_metric(runs->ranking);
    const gpfit_ranked_run *shown = run ? run : &(gpfit_ranked_run){0};
    bool folds = !strncmp(metric, "cv_", 3);
    const struct {
        const char *name;
        double value;
    } figures[] = {{metric, shown->score},
                   {folds ? "cv_nlpd" : "loo_nlpd", folds ? shown->cv_nlpd : shown->loo_nlpd},
                   {folds ? "cv_rmse" : "loo_rmse", folds ? shown->cv_rmse : shown->loo_rmse},
                   {"log_marginal_likelihood", shown->log_marginal_likelihood}};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        if (i && !strcmp(figures[i].name, metric))
            continue;
        if (run)
            page_number_cell(page, figures[i].value);
        else
            html(page, "<th class=number>%s", figures[i].name);
    }
}

static void write_ranked_row(FILE *page, const sweep_runs *runs, const gpfit_ranked_run *run) {
    html(page, "<tr>");
    if (runs->groups > 1)
        html(page, "<td class=\"number %s\">● %zu</td>", plot_colour(run->group - 1), run->group);
    html(page, "<td class=number>%zu</td>", run->rank);
    write_labels(page, runs, run);
    write_figures(page, runs, run);
    html(page, "<td><small>%s</small></td><td>", run->run);
    if (*run->message)
        html(page, "<details><summary>warnings</summary><div class=message>%s</div></details>", run->message);
    html(page, "</td></tr>\n");
}

static gpfit_status write_ranking(FILE *page, const sweep_runs *runs, gpfit_error *error) {
    size_t in_each = MOST_LISTED / runs->groups, listed = 0;
    in_each = in_each > FEWEST_LISTED_IN_GROUP ? in_each : FEWEST_LISTED_IN_GROUP;
    page_section(page, "Ranking",
                 "Best first. <i>run</i> names the config and the model in the sweep's folder.");
    html(page, "<div class=scroll><table><tr>");
    if (runs->groups > 1)
        html(page, "<th class=number>group");
    html(page, "<th class=number>rank");
    write_key_names(page, runs);
    write_figures(page, runs, NULL);
    html(page, "<th>run<th></tr>\n");
    gpfit_ranked_run run = GPFIT_INIT(gpfit_ranked_run);
    for (size_t i = 0; i < runs->scored && listed < MOST_LISTED; i++) {
        gpfit_status status = gpfit_ranking_read(runs->ranking, i, &run, error);
        if (status)
            return status;
        if (run.rank <= in_each) {
            write_ranked_row(page, runs, &run);
            listed++;
        }
    }
    html(page, "</table></div>\n");
    if (listed < runs->scored)
        html(page, "<p class=guide>%zu more are in results.csv.</p>\n", runs->scored - listed);
    return GPFIT_OK;
}

static gpfit_status write_failures(FILE *page, const sweep_runs *runs, gpfit_error *error) {
    size_t failed = runs->total - runs->scored;
    page_section(page, "Failed runs", "These have no score.%s",
                 failed > MOST_LISTED ? " More are in results.csv." : "");
    html(page, "<div class=scroll><table><tr>");
    write_key_names(page, runs);
    html(page, "<th>why</tr>\n");
    gpfit_ranked_run run = GPFIT_INIT(gpfit_ranked_run);
    for (size_t i = 0; i < failed && i < MOST_LISTED; i++) {
        gpfit_status status = gpfit_ranking_read(runs->ranking, runs->scored + i, &run, error);
        if (status)
            return status;
        html(page, "<tr>");
        write_labels(page, runs, &run);
        html(page, "<td class=message>%s</td></tr>\n", run.message);
    }
    html(page, "</table></div>\n");
    return GPFIT_OK;
}

static const char *meaning_of(const char *metric) {
    if (strstr(metric, "nlpd"))
        return "how surprising held-out rows are to the model; lower is better";
    return strstr(metric, "rmse") ? "the error on held-out rows; lower is better" : "higher is better";
}

static gpfit_status write_sweep(FILE *page, const sweep_runs *runs, gpfit_error *error) {
    const char *metric = gpfit_ranking_metric(runs->ranking);
    html(page, "<p class=guide>Ranked by %s: %s.", metric, meaning_of(metric));
    if (runs->groups > 1)
        html(page,
             " The runs were scored on different data, so they fall into groups, and only those of one group "
             "can be compared.");
    html(page, "</p>\n<dl class=facts>\n");
    page_fact(page, "Runs", "%zu", runs->total);
    page_fact(page, "Failed", "%zu", runs->total - runs->scored);
    if (runs->groups > 1)
        page_fact(page, "Groups", "%zu", runs->groups);
    else if (runs->scored)
        page_fact(page, "Best score", "%.5g", runs->scores[0]);
    html(page, "</dl>\n");

    gpfit_status status = GPFIT_OK;
    if (runs->scored) {
        page_section(page, "Score against each key", "Each dot is a run, and the large one is the best%s.",
                     runs->groups > 1 ? " of its group. Colours tell the groups apart, as in the ranking"
                                      : "");
        html(page, "<div class=\"plots two\">\n");
        for (size_t key = 0; key < runs->keys; key++)
            draw_key(page, runs, key);
        html(page, "</div>\n");
        status = write_ranking(page, runs, error);
    }
    return !status && runs->scored < runs->total ? write_failures(page, runs, error) : status;
}

gpfit_status report_sweep(FILE *page, const char *folder, gpfit_error *error) {
    sweep_runs runs = {0};
    gpfit_status status = gpfit_ranking_open(&runs.ranking, folder, error);
    if (status)
        return status;
    runs.total = gpfit_ranking_run_count(runs.ranking);
    runs.keys = gpfit_ranking_key_count(runs.ranking);
    runs.groups = gpfit_ranking_group_count(runs.ranking);
    runs.scores = cli_allocate(runs.total, sizeof *runs.scores);
    runs.group = cli_allocate(runs.total, sizeof *runs.group);
    runs.choice = cli_allocate(runs.keys * runs.total, sizeof *runs.choice);
    runs.seen = cli_allocate(runs.keys, sizeof(json_t *));
    for (size_t key = 0; key < runs.keys; key++)
        runs.seen[key] = json_object();

    char *title = cli_format("Sweep in %s", folder);
    page_begin(page, title);
    status = gather(&runs, error);
    if (!status)
        status = write_sweep(page, &runs, error);
    page_end(page);

    free(title);
    for (size_t key = 0; key < runs.keys; key++)
        json_decref(runs.seen[key]);
    free(runs.seen);
    free(runs.choice);
    free(runs.group);
    free(runs.scores);
    gpfit_ranking_free(runs.ranking);
    return status;
}
