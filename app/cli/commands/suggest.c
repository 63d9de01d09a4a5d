/* gpfit suggest: the next trials to run, from a log of the earlier ones. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/cli/commands/suggest/trials.h"

enum { MOST_SUGGESTIONS = 10000, MOST_NOTED = 10 };

static size_t wanted = 1;
static bool append;
static cli_list fixed;

static int print_csv(const gpfit_optimizer *optimizer, const double *points, size_t count) {
    size_t width = gpfit_optimizer_setting_count(optimizer);
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_table_writer *writer;
    if (gpfit_table_writer_open(&writer, stdout, NULL, &error) != GPFIT_OK)
        return cli_fail(&error);
    for (size_t i = 0; i < width; i++)
        gpfit_table_writer_text(writer, gpfit_optimizer_setting_name(optimizer, i));
    gpfit_status status = gpfit_table_writer_end_row(writer, &error);
    for (size_t k = 0; status == GPFIT_OK && k < count; k++) {
        for (size_t i = 0; i < width; i++) {
            char *text = trial_setting_text(optimizer, i, points[k * width + i]);
            gpfit_table_writer_text(writer, text);
            free(text);
        }
        status = gpfit_table_writer_end_row(writer, &error);
    }
    gpfit_table_writer_close(writer);
    return status == GPFIT_OK ? CLI_DONE : cli_fail(&error);
}

static json_t *rows_json(const gpfit_table *rows) {
    json_t *list = json_array();
    for (size_t row = 0; row < gpfit_table_rows(rows); row++) {
        json_t *cells = json_object();
        char scratch[GPFIT_NUMBER_SIZE];
        for (size_t column = 0; column < gpfit_table_columns(rows); column++)
            json_object_set_new(cells, gpfit_table_column_name(rows, column),
                                json_string(gpfit_table_text(rows, row, column, scratch)));
        json_array_append_new(list, cells);
    }
    return list;
}

/* [{step, limit}]: the worst value with which a trial should go on from each; null while any should. */
static json_t *rungs_json(const gpfit_optimizer *optimizer) {
    json_t *rungs = json_array();
    double step, limit;
    for (size_t rung = 0; gpfit_optimizer_rung(optimizer, rung, &step, &limit); rung++)
        json_array_append_new(rungs, json_pack("{sf so}", "step", step, "limit", cli_json_number(limit)));
    return rungs;
}

static void note_rungs(const cli *call, const gpfit_optimizer *optimizer) {
    gpfit_fidelity fidelity = GPFIT_INIT(gpfit_fidelity);
    double step, limit;
    gpfit_optimizer_fidelity(optimizer, &fidelity);
    for (size_t rung = 0; gpfit_optimizer_rung(optimizer, rung, &step, &limit); rung++)
        if (!isnan(limit))
            cli_note(call, "at %s %g, stop a trial whose %s %s worse than %g", fidelity.name, step,
                     gpfit_optimizer_target(optimizer),
                     rung ? "would, if it gained as much again as since the last check, be" : "is", limit);
}

static int print_json(const gpfit_optimizer *optimizer, const double *points, size_t count, json_t *output,
                      const gpfit_table *candidates) {
    json_t *suggestions = json_array();
    for (size_t k = 0; k < count; k++)
        json_array_append_new(
            suggestions,
            trial_settings_json(optimizer, points + k * gpfit_optimizer_setting_count(optimizer)));
    json_object_set_new(output, "suggestions", suggestions);
    json_object_set_new(output, "exhausted", json_boolean(count < wanted));
    if (gpfit_optimizer_fidelity(optimizer, NULL))
        json_object_set_new(output, "rungs", rungs_json(optimizer));
    if (candidates)
        json_object_set_new(output, "candidates", rows_json(candidates));
    return cli_print_json(json_incref(output));
}

static int print_suggestions(const cli *call, const gpfit_optimizer *optimizer, const double *points,
                             size_t count, json_t *answer) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_table *candidates;
    if (gpfit_optimizer_candidate_rows(optimizer, points, count, &candidates, &error) != GPFIT_OK)
        return cli_fail(&error);
    int exit_status = call->json    ? print_json(optimizer, points, count, answer, candidates)
                      : !candidates ? print_csv(optimizer, points, count)
                      : gpfit_table_write(candidates, stdout, &error) == GPFIT_OK ? CLI_DONE
                                                                                  : cli_fail(&error);
    gpfit_table_free(candidates);
    return exit_status;
}

static void note_trial(const cli *call, const gpfit_optimizer *optimizer, const char *title, size_t id) {
    gpfit_trial trial = GPFIT_INIT(gpfit_trial);
    if (!gpfit_optimizer_trial(optimizer, id, &trial))
        return;
    char *settings = trial_settings_line(optimizer, trial.point), *values = trial_values_line(optimizer, id);
    cli_note(call, "%s: %s, in trial %zu: %s", title, values, id, settings);
    free(settings);
    free(values);
}

static void note_best(const cli *call, const gpfit_optimizer *optimizer,
                      const gpfit_recommendation *recommended) {
    gpfit_trial trial = GPFIT_INIT(gpfit_trial);
    if (recommended->noise_matters && gpfit_optimizer_trial(optimizer, recommended->id, &trial)) {
        char *settings = trial_settings_line(optimizer, trial.point),
             *values = trial_predicted_line(optimizer, recommended);
        cli_note(call, "recommended: %s, in trial %zu: %s", values, recommended->id, settings);
        free(settings);
        free(values);
    }
    note_trial(call, optimizer, "best so far", gpfit_optimizer_best_seen(optimizer));
    if (gpfit_optimizer_goal_count(optimizer) == 1)
        return;
    size_t count, *ids = trial_front(optimizer, &count);
    for (size_t k = 0; k < count && k < MOST_NOTED; k++)
        note_trial(call, optimizer, "on the front", ids[k]);
    if (count > MOST_NOTED)
        cli_note(call, "and %zu more on the front, which --json and gpfit report list", count - MOST_NOTED);
    free(ids);
}

static int suggest(const cli *call, gpfit_optimizer *optimizer) {
    trial_counts_note(call, optimizer);
    json_t *answer =
        json_pack("{sn sn so}", "suggestions", "exhausted", "trials", trial_counts_json(optimizer));
    double *points = cli_allocate(wanted, gpfit_optimizer_setting_count(optimizer) * sizeof *points);
    size_t *ids = cli_allocate(wanted, sizeof *ids), count = 0;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_status status = gpfit_optimizer_ask(optimizer, wanted, points, ids, &count, &error);
    gpfit_recommendation recommended = GPFIT_INIT(gpfit_recommendation);
    if (status == GPFIT_OK) /* after asking, whose fit it takes over */
        status = gpfit_optimizer_recommend(optimizer, &recommended, &error);
    if (status == GPFIT_OK && append && count > 0)
        status = gpfit_optimizer_append_to_log(optimizer, ids, count, &error);
    cli_progress_clear();
    note_best(call, optimizer, &recommended);
    trial_note_unfixed(call, optimizer, fixed);
    trial_note_left_out(call, optimizer);
    note_rungs(call, optimizer);
    trial_add_answer_json(answer, optimizer, &recommended);
    int exit_status =
        status != GPFIT_OK ? cli_fail(&error) : print_suggestions(call, optimizer, points, count, answer);
    if (exit_status == CLI_DONE && count == 0)
        exit_status =
            cli_error(CLI_FAILED, "the space is exhausted: every point has been tried or is running; "
                                  "widen it, or set optimizer.repeats to true");
    else if (exit_status == CLI_DONE && count < wanted)
        cli_note(call, "the space is exhausted: these are its last %zu untried points", count);
    json_decref(answer);
    free(points);
    free(ids);
    return exit_status;
}

static int suggest_from_log(const cli *call, const gpfit_config *config, const char *path) {
    if (!append && strcmp(path, "-") != 0 && access(path, F_OK) != 0)
        return cli_error(CLI_BAD_USAGE, "%s: cannot open it: %s; --append starts a new log", path,
                         strerror(errno));
    trial_log_check_end(call, path);
    const char *empty_target = gpfit_config_text(config, "data.empty_target");
    if (append && empty_target && strcmp(empty_target, "failed") == 0)
        cli_note(
            call,
            "with data.empty_target: failed, appended trials count as failed until their results are in");
    int lock = append ? trial_log_take_turn(path) : -1;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_optimizer *optimizer;
    int exit_status = gpfit_optimizer_from_log(&optimizer, config, &call->options, &error) == GPFIT_OK
                          ? trial_fix_settings(optimizer, fixed)
                          : cli_fail(&error);
    if (exit_status == CLI_DONE)
        exit_status = suggest(call, optimizer);
    gpfit_optimizer_free(optimizer);
    if (lock >= 0)
        close(lock);
    return exit_status;
}

static int run(cli *call, gpfit_config *config) {
    if (wanted > MOST_SUGGESTIONS)
        return cli_error(CLI_BAD_USAGE, "-n can be at most %d, got %zu", MOST_SUGGESTIONS, wanted);
    char *path = NULL;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    int exit_status = gpfit_config_data_path(config, &path, &error) == GPFIT_OK
                          ? suggest_from_log(call, config, path)
                          : cli_fail(&error);
    gpfit_free(path);
    return exit_status;
}

const cli_command command_suggest = {
    .name = "suggest",
    .summary = "propose the next trials to run, from a log of the earlier ones",
    .usage = "CONFIG",
    .description = "Reads the log of trials in the config's data.file, and prints the next ones to run as "
                   "CSV. The config "
                   "gives the goal, and the space or the candidates. Nothing else is kept between calls: the "
                   "same log and seed "
                   "give the same "
                   "suggestions.\n\n"
                   "In the target's column, `failed` marks a trial that failed, `NA` one to forget, and an "
                   "empty cell one "
                   "that is still running. If no untried point is left, the exit status is 1.",
    .examples = "gpfit suggest bread.yaml\n"
                "gpfit suggest bread.yaml -n 4 --append\n"
                "gpfit suggest bread.yaml --fix flour=rye",
    .options =
        (const cli_option[]){
            {"count", 'n', "Q", "How many trials to suggest (default 1)", .count = &wanted, .least = 1},
            {"append", 0, NULL, "Also add them to the log, as running", .flag = &append},
            {"fix", 0, "NAME=VALUE", "Hold a setting at this value; may be repeated", .list = &fixed},
            {0}},
    .least_arguments = 1,
    .most_arguments = 1,
    .takes_config = true,
    .run_on_config = run,
};
