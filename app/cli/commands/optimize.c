/* gpfit optimize: suggest, run and record, until a stopping rule holds.
 *
 * The log is the only state. It is read afresh for every suggestion, and only finished trials count in
 * it, so a run that is killed and started again goes on exactly as it would have. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/cli/commands/optimize/arguments.h"
#include "app/cli/commands/optimize/cluster.h"
#include "app/cli/commands/optimize/process.h"
#include "app/cli/commands/optimize/stopping.h"
#include "app/cli/commands/suggest/trials.h"

enum { LONGEST_PAUSE_MICROSECONDS = 50000, LONGEST_SLURM_PAUSE_MICROSECONDS = 500000 };

static stopping_rules rules = {.until = NAN, .seconds = NAN};
static size_t job_limit, early_failure_limit = 5;
static bool slurm;
static cli_list fixed;

typedef struct {
    const cli *call;
    trial_log log;
    cluster cluster;
    job *jobs; /* [MOST_JOBS], the first `running` of them in use */
    size_t running;
    double began;
    const char *rule_met;
    bool exhausted, has_answered;
    size_t early_failures; /* before the command's first answer in this run */
    char *last_failure;
} campaign;

static bool seems_broken(const campaign *state) {
    return !state->has_answered && state->early_failures >= early_failure_limit;
}

static bool has_room(campaign *state) {
    state->rule_met =
        stopping_rule_met(&rules, state->log.optimizer, state->running, cli_seconds() - state->began);
    return !state->rule_met && state->running < job_limit && !state->exhausted && !seems_broken(state) &&
           !cli_interrupted();
}

static void release_job(job *trial) {
    if (trial->output)
        fclose(trial->output);
    free(trial->point);
    *trial = (job){0};
}

static int start_job(campaign *state, size_t number) {
    gpfit_optimizer *optimizer = state->log.optimizer;
    job *trial = &state->jobs[state->running];
    *trial = (job){.number = number,
                   .point = cli_allocate(gpfit_optimizer_setting_count(optimizer), sizeof(double)),
                   .exit_status = NO_STATUS};
    gpfit_error error = GPFIT_INIT(gpfit_error);
    size_t suggested = 0;
    int exit_status = gpfit_optimizer_ask(optimizer, 1, trial->point, NULL, &suggested, &error)
                          ? cli_fail(&error)
                          : CLI_DONE;
    state->exhausted = !exit_status && suggested == 0;
    bool starts = suggested && !cli_interrupted();
    if (starts) {
        char **arguments = arguments_fill(state->call->arguments + 1, optimizer, trial);
        exit_status = slurm ? cluster_submit(&state->cluster, trial, arguments)
                            : process_start(trial, arguments, state->log.lock);
        arguments_free(arguments);
    }
    if (starts && !exit_status)
        state->running++;
    else
        release_job(trial);
    return exit_status;
}

static int start_jobs(campaign *state) {
    int exit_status = log_read(&state->log);
    size_t number = gpfit_optimizer_trial_count(state->log.optimizer);
    for (const job *trial = state->jobs; !exit_status && trial < state->jobs + state->running; trial++) {
        gpfit_trial pending = {.size = sizeof pending, .state = GPFIT_TRIAL_PENDING, .point = trial->point};
        gpfit_error error = GPFIT_INIT(gpfit_error);
        if (gpfit_optimizer_tell(state->log.optimizer, &pending, NULL, &error) != GPFIT_OK)
            exit_status = cli_fail(&error);
        number = trial->number > number ? trial->number : number;
    }
    while (!exit_status && has_room(state))
        exit_status = start_job(state, ++number);
    return exit_status;
}

static const char *standing_of(const gpfit_optimizer *optimizer, size_t id) {
    if (gpfit_optimizer_goal_count(optimizer) == 1)
        return id == gpfit_optimizer_best_seen(optimizer) ? " (best)" : "";
    size_t count, *ids = trial_front(optimizer, &count);
    while (count > 0 && ids[count - 1] != id)
        count--;
    free(ids);
    return count ? " (on the front)" : "";
}

static void note_result(const campaign *state, size_t row, const trial_result *result, const char *settings) {
    const gpfit_optimizer *optimizer = state->log.optimizer;
    size_t finished = stopping_finished_count(optimizer);
    char *count = rules.trials ? cli_format("%zu/%zu", finished, rules.trials) : cli_format("%zu", finished);
    char *values = trial_values_line(optimizer, row);
    if (result->failure)
        cli_note(state->call, "%s failed: %s: %s", count, settings, result->failure);
    else
        cli_note(state->call, "%s %s%s: %s", count, values, standing_of(optimizer, row), settings);
    free(values);
    free(count);
}

static int finish_job(campaign *state, job *trial) {
    trial_result result = result_read(trial, state->log.optimizer);
    char *settings = trial_settings_line(state->log.optimizer, trial->point);
    if (slurm && result.failure)
        cluster_explain(&state->cluster, trial, &result.failure);
    int exit_status = CLI_DONE;
    size_t row = 0;
    /* Ctrl-C reaches a command on this machine too, and says nothing of its settings. */
    if (result.failure && cli_interrupted() && !slurm)
        cli_note(state->call, "dropped the interrupted trial: %s", settings);
    else if (!(exit_status = log_record(&state->log, trial, &result, state->jobs, state->running, &row)))
        note_result(state, row, &result, settings);
    if (slurm && row)
        cluster_forget(&state->cluster, trial);
    state->has_answered |= result.is_answer;
    if (!state->has_answered) {
        state->early_failures++;
        free(state->last_failure);
        state->last_failure = cli_format("%s: %s", settings, result.failure);
    }
    free(settings);
    result_release(&result);
    release_job(trial);
    memmove(trial, trial + 1, (size_t)(state->jobs + --state->running - trial) * sizeof *trial);
    return exit_status;
}

static int finish_ended_jobs(campaign *state) {
    int exit_status = CLI_DONE;
    for (job *trial = state->jobs; !exit_status && trial < state->jobs + state->running;)
        if (slurm ? cluster_has_ended(&state->cluster, trial) : process_has_ended(trial))
            exit_status = finish_job(state, trial);
        else
            trial++;
    return exit_status;
}

/* Returns once a job has ended, or on Ctrl-C. */
static int await_jobs(campaign *state) {
    size_t before = state->running;
    useconds_t pause = 200, longest = slurm ? LONGEST_SLURM_PAUSE_MICROSECONDS : LONGEST_PAUSE_MICROSECONDS;
    int exit_status;
    do {
        usleep(pause);
        pause += pause < longest ? pause / 4 : 0;
        if (slurm)
            cluster_poll(&state->cluster, state->jobs, state->running);
        exit_status = finish_ended_jobs(state);
    } while (state->running == before && !cli_interrupted());
    return exit_status;
}

/* A failure to suggest or to start stops new trials, but those that are running still get recorded. */
static int run_trials(campaign *state) {
    int exit_status = CLI_DONE;
    while (!cli_interrupted() && (state->running > 0 || (!exit_status && has_room(state)))) {
        if (!exit_status && has_room(state))
            exit_status = start_jobs(state);
        int waited = state->running > 0 ? await_jobs(state) : CLI_DONE;
        exit_status = exit_status ? exit_status : waited;
    }
    if (slurm)
        cluster_cancel(&state->cluster, state->jobs, state->running);
    else
        process_cancel(state->jobs, state->running);
    return exit_status;
}

static void print_trial(const gpfit_optimizer *optimizer, const char *title, size_t id, double value,
                        double sd) {
    gpfit_trial trial = GPFIT_INIT(gpfit_trial);
    if (!gpfit_optimizer_trial(optimizer, id, &trial))
        return;
    char *settings = trial_settings_line(optimizer, trial.point);
    char *values = isnan(value) ? trial_values_line(optimizer, id)
                                : cli_format("%s %g", gpfit_optimizer_target(optimizer), value);
    printf("%s %s", title, values);
    free(values);
    if (!isnan(sd))
        printf(" (sd %.2g)", sd);
    printf(", trial %zu: %s\n", id, settings);
    free(settings);
}

static int report(campaign *state) {
    gpfit_optimizer *optimizer = state->log.optimizer;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    size_t seen = gpfit_optimizer_best_seen(optimizer), predicted;
    double value, sd;
    if (gpfit_optimizer_best_predicted(optimizer, &predicted, &value, &sd, &error) != GPFIT_OK)
        return cli_fail(&error);
    const char *stopped = cli_interrupted()  ? "interrupted"
                          : state->exhausted ? "exhausted"
                          : state->rule_met  ? state->rule_met
                                             : "failures";
    if (state->exhausted)
        cli_note(state->call, "the space is exhausted: every point has been tried");
    else if (stopped == state->rule_met && strcmp(stopped, "trials") != 0)
        cli_note(state->call, "stopped by --%s", stopped);
    trial_counts_note(state->call, optimizer);
    trial_note_unfixed(state->call, optimizer, fixed);
    size_t unbeaten, *front = trial_front(optimizer, &unbeaten);
    int exit_status = CLI_DONE;
    if (state->call->json) {
        json_t *believed = trial_json(optimizer, predicted);
        json_object_set_new(believed, "mean", cli_json_number(value));
        json_object_set_new(believed, "sd", cli_json_number(sd));
        exit_status = cli_print_json(
            trial_add_front_json(json_pack("{so sb ss so so}", "trials", trial_counts_json(optimizer),
                                           "exhausted", state->exhausted, "stopped", stopped, "best",
                                           trial_json(optimizer, seen), "best_predicted", believed),
                                 optimizer));
    } else {
        print_trial(optimizer, "best seen:     ", seen, NAN, NAN);
        print_trial(optimizer, "best predicted:", predicted, value, sd);
        for (size_t k = 0; !seen && k < unbeaten; k++)
            print_trial(optimizer, "on the front:", front[k], NAN, NAN);
    }
    free(front);
    if (exit_status != CLI_DONE || cli_interrupted())
        return exit_status;
    if (seems_broken(state))
        return cli_error(CLI_FAILED,
                         "the command failed in all of its first %zu trials, last with %s\n"
                         "If the command is at fault, mend it and delete those rows from %s. If the settings "
                         "are, run again to go on, or raise --early-failures.",
                         state->early_failures, state->last_failure, state->log.path);
    if (unbeaten > 0)
        return CLI_DONE;
    if (gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_DONE))
        return cli_error(CLI_FAILED, "no trial has met the constraints within the space");
    return cli_error(CLI_FAILED, "no trial has given a result%s%s",
                     state->last_failure ? "; the last had " : "",
                     state->last_failure ? state->last_failure : "");
}

static int prepare_slurm(campaign *state) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    size_t most;
    if (gpfit_slurm_check(state->log.config, &most, &error) != GPFIT_OK)
        return cli_fail(&error);
    if (most && (!job_limit || most < job_limit))
        job_limit = most < MOST_JOBS ? most : MOST_JOBS;
    if (gpfit_config_has(state->log.config, "slurm.tasks"))
        cli_note(state->call, "note: slurm.tasks is only for sweeps; each trial is a job of its own");
    return cluster_open(&state->cluster, &state->log, state->jobs, &state->running);
}

static int optimize(campaign *state) {
    char *const *command = state->call->arguments + 1;
    if (!isnan(rules.until) && gpfit_optimizer_goal_count(state->log.optimizer) > 1)
        return cli_error(CLI_BAD_USAGE,
                         "--until cannot be used with several columns in goal; use --patience");
    if (gpfit_optimizer_trial_count(state->log.optimizer) > 0)
        trial_counts_note(state->call, state->log.optimizer);
    arguments_check(state->call, command, state->log.optimizer);
    state->log.keeps_numbers = arguments_hold_number(command, state->log.optimizer);
    int exit_status = slurm ? prepare_slurm(state) : CLI_DONE;
    job_limit += job_limit == 0;
    if (exit_status || (exit_status = run_trials(state)) || (exit_status = log_read(&state->log)))
        return exit_status;
    return report(state);
}

static int run(cli *call, gpfit_config *config) {
    if (!rules.trials && !rules.patience && isnan(rules.until) && isnan(rules.seconds))
        return cli_error(CLI_BAD_USAGE, "--trials is required, or else --until, --patience or --time");
    if (rules.seconds <= 0)
        return cli_error(CLI_BAD_USAGE, "--time takes a number of seconds above 0, got %g", rules.seconds);
    if (job_limit > MOST_JOBS)
        return cli_error(CLI_BAD_USAGE, "--jobs can be at most %d, got %zu", MOST_JOBS, job_limit);
    campaign state = {.call = call, .jobs = cli_allocate(MOST_JOBS, sizeof(job)), .began = cli_seconds()};
    int exit_status = log_open(&state.log, call, config, fixed);
    if (!exit_status)
        exit_status = optimize(&state);
    for (size_t i = 0; i < state.running; i++)
        release_job(&state.jobs[i]);
    free(state.jobs);
    free(state.last_failure);
    free(state.cluster.folder);
    log_close(&state.log);
    return exit_status;
}

static const cli_option options[] = {
    {"trials", 0, "N", "Stop when the log holds N finished trials, earlier ones included",
     .count = &rules.trials, .least = 1},
    {"until", 0, "VALUE", "Stop when a trial that meets the constraints is at least this good",
     .number = &rules.until},
    {"patience", 0, "N", "Stop when N trials in a row have not improved on the best",
     .count = &rules.patience, .least = 1},
    {"time", 0, "SECONDS", "Start no trial after this long", .number = &rules.seconds},
    {"early-failures", 0, "N", "Give up if the command fails in all of its first N trials (default: 5)",
     .count = &early_failure_limit, .least = 1},
    {"jobs", 'j', "J", "How many trials to run at once (default: 1)", .count = &job_limit, .least = 1},
    {"fix", 0, "NAME=VALUE", "Hold a setting at this value; may be repeated", .list = &fixed},
    {"slurm", 0, NULL, "Run each trial as a Slurm job, as the config's slurm section says", .flag = &slurm},
    {0}};

const cli_command command_optimize = {
    .name = "optimize",
    .summary = "run a command again and again, in search of its best settings",
    .usage = "CONFIG --trials N -- COMMAND...",
    .description =
        "Runs COMMAND with suggested settings until the log in the config's data.file holds N finished "
        "trials, or another stopping rule holds. Each result is added to the log as it comes in, so after an "
        "interruption the same command line goes on from there.\n\n"
        "Each active setting is appended to COMMAND as --NAME=VALUE, unless some of its arguments are {NAME} "
        "or KEY={NAME}, which are then filled in instead. {trial} is the trial's number. No shell is "
        "involved.\n\n"
        "The last line of the command's output is the result: a number for each goal, and then for each "
        "measured constraint; "
        "or a JSON object with those columns as keys, whose other keys become columns too. Anything else, or "
        "an exit status other than 0, is a failed trial.",
    .examples = "gpfit optimize tuning.yaml --trials 60 --jobs 4 -- python train.py\n"
                "gpfit optimize tuning.yaml --trials 60 -- ./simulate {dose} --speed={speed}\n"
                "gpfit optimize tuning.yaml --patience 20 --slurm -j 8 -- ./train --out=runs/{trial}",
    .options = options,
    .least_arguments = 2,
    .most_arguments = SIZE_MAX,
    .takes_config = true,
    .interruptible = true,
    .run_on_config = run,
};
