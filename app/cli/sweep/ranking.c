#include "app/cli/sweep/ranking.h"

#include <stdlib.h>
#include <string.h>

enum { KEY_WIDTH = 16, SCORE_WIDTH = 12 };

typedef void (*run_visitor)(const gpfit_ranking *ranking, const gpfit_ranked_run *run, void *context);

static int visit_best(gpfit_ranking *ranking, size_t top, run_visitor visit, void *context) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_ranked_run run = GPFIT_INIT(gpfit_ranked_run);
    for (size_t i = 0, failed = 0; i < gpfit_ranking_run_count(ranking) && failed < top; i++) {
        if (gpfit_ranking_read(ranking, i, &run, &error))
            return cli_fail(&error);
        failed += run.status == GPFIT_RUN_FAILED;
        if (run.rank <= top)
            visit(ranking, &run, context);
    }
    return CLI_DONE;
}

static int open_ranking(gpfit_ranking **ranking, const char *folder) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    return gpfit_ranking_open(ranking, folder, &error) ? cli_fail(&error) : CLI_DONE;
}

/* ---- For people ---- */

typedef struct {
    int *widths; /* of each grid key's column */
    bool in_failures;
    char *best_model;
} table_state;

static void widen(int *width, const char *text) {
    if (cli_text_width(text) + 2 > *width)
        *width = cli_text_width(text) + 2;
}

static void measure_run(const gpfit_ranking *ranking, const gpfit_ranked_run *run, void *context) {
    const table_state *table = context;
    for (size_t key = 0; key < gpfit_ranking_key_count(ranking); key++) {
        widen(&table->widths[key], gpfit_ranking_key(ranking, key));
        widen(&table->widths[key], run->labels[key]);
    }
}

/* The error in the target's units goes beside any score that is not one itself. */
static const char *second_metric(const gpfit_ranking *ranking, const gpfit_ranked_run *run, double *value) {
    const char *metric = gpfit_ranking_metric(ranking);
    bool is_cv = !strncmp(metric, "cv_", 3);
    if (strstr(metric, "rmse")) {
        *value = is_cv ? run->cv_nlpd : run->loo_nlpd;
        return is_cv ? "cv_nlpd" : "loo_nlpd";
    }
    *value = is_cv ? run->cv_rmse : run->loo_rmse;
    return is_cv ? "cv_rmse" : "loo_rmse";
}

static void print_keys(const gpfit_ranking *ranking, const gpfit_ranked_run *run, const table_state *table) {
    for (size_t key = 0; key < gpfit_ranking_key_count(ranking); key++)
        cli_print_padded(run ? run->labels[key] : gpfit_ranking_key(ranking, key), table->widths[key]);
}

static void print_failure(const gpfit_ranking *ranking, const gpfit_ranked_run *run, table_state *table) {
    if (!table->in_failures)
        puts("Failed:");
    table->in_failures = true;
    fputs("      ", stdout);
    print_keys(ranking, run, table);
    puts(run->message);
}

static void print_run(const gpfit_ranking *ranking, const gpfit_ranked_run *run, void *context) {
    table_state *table = context;
    if (run->status == GPFIT_RUN_FAILED) {
        if (!table->in_failures && gpfit_ranking_group_count(ranking))
            putchar('\n');
        print_failure(ranking, run, table);
        return;
    }
    double second;
    const char *metric = gpfit_ranking_metric(ranking), *second_name = second_metric(ranking, run, &second);
    int width = strlen(metric) > SCORE_WIDTH ? (int)strlen(metric) : SCORE_WIDTH;
    if (run->rank == 1) {
        if (gpfit_ranking_group_count(ranking) > 1)
            printf("%sGroup %zu, of %zu rows:\n", run->group > 1 ? "\n" : "", run->group, run->rows);
        else
            table->best_model = cli_format("%s", run->model_path);
        fputs("rank  ", stdout);
        print_keys(ranking, NULL, table);
        printf("%*s  %*s  run\n", width, metric, SCORE_WIDTH, second_name);
    }
    printf("%4zu  ", run->rank);
    print_keys(ranking, run, table);
    printf("%*.6g  %*.6g  %-*s\n", width, run->score, SCORE_WIDTH, second, KEY_WIDTH, run->run);
}

static void print_summary(const sweep_outcome *outcome, const gpfit_ranking *ranking,
                          const char *best_model) {
    const gpfit_sweep_counts *counts = &outcome->counts;
    printf("%zu run%s: %zu ok, %zu failed", counts->runs, counts->runs == 1 ? "" : "s", counts->ok,
           counts->failed);
    if (counts->missing)
        printf(", %zu missing", counts->missing);
    if (counts->computed)
        printf("; %zu done now, in %.3g s", counts->computed, counts->seconds);
    putchar('\n');
    if (gpfit_ranking_group_count(ranking) > 1)
        puts("Scores compare only within a group: the groups were scored on different target values or "
             "scales.");
    printf("Results: %s/results.csv\n", outcome->folder);
    if (best_model)
        printf("Best model: %s\n", best_model);
}

int sweep_print_table(const sweep_outcome *outcome, size_t top) {
    gpfit_ranking *ranking;
    int exit_status = open_ranking(&ranking, outcome->folder);
    if (exit_status)
        return exit_status;
    table_state table = {.widths = cli_allocate(gpfit_ranking_key_count(ranking) + 1, sizeof(int))};
    if (!(exit_status = visit_best(ranking, top, measure_run, &table)) &&
        !(exit_status = visit_best(ranking, top, print_run, &table))) {
        if (top && gpfit_ranking_run_count(ranking))
            putchar('\n');
        print_summary(outcome, ranking, table.best_model);
    }
    free(table.widths);
    free(table.best_model);
    gpfit_ranking_free(ranking);
    return exit_status;
}

/* ---- For programs ---- */

json_t *sweep_counts_json(const gpfit_sweep_counts *counts) {
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:f}", "runs", (json_int_t)counts->runs, "ok",
                     (json_int_t)counts->ok, "failed", (json_int_t)counts->failed, "missing",
                     (json_int_t)counts->missing, "computed", (json_int_t)counts->computed, "seconds",
                     counts->seconds);
}

static json_t *count_or_null(size_t count) {
    return count ? json_integer((json_int_t)count) : json_null();
}

static void add_run(const gpfit_ranking *ranking, const gpfit_ranked_run *run, void *list) {
    json_t *grid = json_object();
    for (size_t key = 0; key < gpfit_ranking_key_count(ranking); key++)
        json_object_set_new(grid, gpfit_ranking_key(ranking, key), json_string(run->labels[key]));
    json_t *entry =
        json_pack("{s:s, s:o, s:s, s:o, s:o, s:o, s:s, s:o?}", "run", run->run, "grid", grid, "status",
                  run->status == GPFIT_RUN_OK ? "ok" : "failed", "group", count_or_null(run->group), "rank",
                  count_or_null(run->rank), "score", cli_json_number(run->score), "message", run->message,
                  "model", json_string(run->model_path));
    json_array_append_new(list, entry);
}

int sweep_print_json(const sweep_outcome *outcome, size_t top) {
    gpfit_ranking *ranking;
    int exit_status = open_ranking(&ranking, outcome->folder);
    if (exit_status)
        return exit_status;
    json_t *result = sweep_counts_json(&outcome->counts), *best = json_array();
    exit_status = visit_best(ranking, top, add_run, best);
    json_object_set_new(result, "job", count_or_null(outcome->job));
    json_object_set_new(result, "rank_by", json_string(gpfit_ranking_metric(ranking)));
    json_object_set_new(result, "groups", json_integer((json_int_t)gpfit_ranking_group_count(ranking)));
    json_object_set_new(result, "top", best);
    gpfit_ranking_free(ranking);
    if (!exit_status)
        return cli_print_json(result);
    json_decref(result);
    return exit_status;
}
