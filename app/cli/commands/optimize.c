/* gpfit optimize: suggest, run and record, until a stopping rule holds.
 *
 * The log is the only state. It is read afresh for every suggestion, and only finished trials count in
 * it, so a run that is killed and started again goes on exactly as it would have. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/cli/commands/optimize/arguments.h"
#include "app/cli/commands/optimize/cluster.h"
#include "app/cli/commands/optimize/process.h"
#include "app/cli/commands/optimize/reports.h"
#include "app/cli/commands/optimize/stopping.h"
#include "app/cli/commands/suggest/trials.h"

enum { LONGEST_PAUSE_MICROSECONDS = 50000, LONGEST_SLURM_PAUSE_MICROSECONDS = 500000 };

static stopping_rules rules = {.until = NAN, .seconds = NAN, .budget = NAN};
static size_t job_limit, early_failure_limit = 5;
static bool slurm;
static cli_list fixed;

typedef struct {
    const cli *call;
    trial_log log;
    cluster cluster;
    double began;
    const char *rule_met;
    bool exhausted, has_answered;
    size_t early_failures; /* before the command's first answer in this run */
    size_t losses;         /* of nodes, since a trial last ended otherwise */
    char *last_failure;
} campaign;

static bool seems_broken(const campaign *state) {
    return !state->has_answered && state->early_failures >= early_failure_limit;
}

static bool has_room(campaign *state) {
    state->rule_met = stopping_rule_met(&rules, state->log.optimizer, state->log.jobs, state->log.running,
                                        cli_seconds() - state->began);
    return !state->rule_met && state->log.running < job_limit && !state->exhausted && !seems_broken(state) &&
           !cli_interrupted();
}

static void release_job(job *trial) {
    if (trial->output)
        fclose(trial->output);
    reports_forget(trial);
    free(trial->point);
    *trial = (job){0};
}

static int start_job(campaign *state, size_t number) {
    gpfit_optimizer *optimizer = state->log.optimizer;
    job *trial = &state->log.jobs[state->log.running];
    *trial = (job){.number = number,
                   .point = cli_allocate(gpfit_optimizer_setting_count(optimizer), sizeof(double)),
                   .exit_status = NO_STATUS};
    gpfit_error error = GPFIT_INIT(gpfit_error);
    size_t suggested = 0;
    int exit_status = gpfit_optimizer_ask(optimizer, 1, trial->point, &trial->id, &suggested, &error)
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
        state->log.running++;
    else
        release_job(trial);
    return exit_status;
}

static int start_jobs(campaign *state) {
    int exit_status = log_read(&state->log);
    size_t number = gpfit_optimizer_trial_count(state->log.optimizer);
    for (size_t i = 0; i < state->log.running; i++)
        number = state->log.jobs[i].number > number ? state->log.jobs[i].number : number;
    if (!exit_status)
        exit_status = reports_tell_running(state->log.optimizer, state->log.jobs, state->log.running);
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

static void note_result(const campaign *state, const job *trial, size_t row, const trial_result *result,
                        const char *settings) {
    const gpfit_optimizer *optimizer = state->log.optimizer;
    size_t finished = stopping_finished_count(optimizer);
    char *count = rules.trials ? cli_format("%zu/%zu", finished, rules.trials) : cli_format("%zu", finished);
    char *values = trial_values_line(optimizer, row);
    if (trial->is_lost)
        cli_note(state->call,
                 "job %" PRIu64 " was lost with its node or preempted, so its trial is forgotten: %s",
                 trial->slurm_job, settings);
    else if (result->failure)
        cli_note(state->call, "%s failed: %s: %s", count, settings, result->failure);
    else
        cli_note(state->call, "%s %s%s: %s", count, values, standing_of(optimizer, row), settings);
    free(values);
    free(count);
}

/* A run that could go on for ever ends with an error. */
static int check_progress(campaign *state, const job *trial, const trial_result *result) {
    state->losses = trial->is_lost ? state->losses + 1 : 0;
    if (state->losses == early_failure_limit * job_limit)
        return cli_error(CLI_FAILED,
                         "the last %zu jobs were all lost with their nodes or preempted; run again to go on",
                         state->losses);
    if (!isnan(rules.budget) && !result->failure && isnan(result->cost))
        return cli_error(
            CLI_BAD_USAGE,
            "--budget needs each trial's cost, but the result has no number of 0 or more for '%s'",
            gpfit_optimizer_cost_name(state->log.optimizer));
    return CLI_DONE;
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
    else if (!(exit_status = log_record(&state->log, trial, &result, &row)))
        note_result(state, trial, row, &result, settings);
    if (slurm && row)
        cluster_forget(&state->cluster, trial);
    state->has_answered |= result.is_answer;
    if (!exit_status)
        exit_status = check_progress(state, trial, &result);
    if (!state->has_answered && !trial->is_lost) {
        state->early_failures++;
        free(state->last_failure);
        state->last_failure = cli_format("%s: %s", settings, result.failure);
    }
    free(settings);
    result_release(&result);
    release_job(trial);
    memmove(trial, trial + 1, (size_t)(state->log.jobs + --state->log.running - trial) * sizeof *trial);
    return exit_status;
}

/* Reads what a job has reported, and stops it if it is behind. Slurm can be trusted to end one, so that is
 * not waited for. */
static bool has_ended(campaign *state, job *trial) {
    bool was_stopped = trial->is_stopped,
         ended = slurm ? cluster_has_ended(&state->cluster, trial) : process_has_ended(trial);
    if (gpfit_optimizer_fidelity(state->log.optimizer, NULL) &&
        reports_tell_running(state->log.optimizer, state->log.jobs, state->log.running) == CLI_DONE)
        reports_read(state->log.optimizer, trial, ended);
    trial->is_lost &= !trial->is_stopped;
    if (trial->is_stopped && !was_stopped && !ended)
        (slurm ? cluster_stop : process_stop)(trial);
    return ended || (slurm && trial->is_stopped);
}

static int finish_ended_jobs(campaign *state) {
    int exit_status = CLI_DONE;
    for (job *trial = state->log.jobs; !exit_status && trial < state->log.jobs + state->log.running;)
        if (has_ended(state, trial))
            exit_status = finish_job(state, trial);
        else
            trial++;
    return exit_status;
}

/* Returns once a job has ended, or on Ctrl-C. */
static int await_jobs(campaign *state) {
    size_t before = state->log.running;
    useconds_t pause = 200, longest = slurm ? LONGEST_SLURM_PAUSE_MICROSECONDS : LONGEST_PAUSE_MICROSECONDS;
    int exit_status;
    do {
        usleep(pause);
        pause += pause < longest ? pause / 4 : 0;
        if (slurm)
            cluster_poll(&state->cluster, state->log.jobs, state->log.running);
        exit_status = finish_ended_jobs(state);
    } while (state->log.running == before && !cli_interrupted());
    return exit_status;
}

/* A failure to suggest or to start stops new trials, but those that are running still get recorded. */
static int run_trials(campaign *state) {
    int exit_status = CLI_DONE;
    while (!cli_interrupted() && (state->log.running > 0 || (!exit_status && has_room(state)))) {
        if (!exit_status && has_room(state))
            exit_status = start_jobs(state);
        int waited = state->log.running > 0 ? await_jobs(state) : CLI_DONE;
        exit_status = exit_status ? exit_status : waited;
    }
    if (slurm)
        cluster_cancel(&state->cluster, state->log.jobs, state->log.running);
    else
        process_cancel(state->log.jobs, state->log.running);
    return exit_status;
}

static void print_trial(const gpfit_optimizer *optimizer, const char *title, size_t id, char *values) {
    gpfit_trial trial = GPFIT_INIT(gpfit_trial);
    if (gpfit_optimizer_trial(optimizer, id, &trial)) {
        char *settings = trial_settings_line(optimizer, trial.point);
        printf("%s %s, trial %zu: %s\n", title, values, id, settings);
        free(settings);
    }
    free(values);
}

static void print_answer(const gpfit_optimizer *optimizer, const gpfit_recommendation *recommended) {
    size_t seen = gpfit_optimizer_best_seen(optimizer), unbeaten, *front = trial_front(optimizer, &unbeaten);
    if (recommended->noise_matters)
        print_trial(optimizer, "recommended:", recommended->id, trial_predicted_line(optimizer, recommended));
    print_trial(optimizer, "best seen:  ", seen, trial_values_line(optimizer, seen));
    if (!recommended->noise_matters)
        print_trial(optimizer, "recommended:", recommended->id, trial_predicted_line(optimizer, recommended));
    for (size_t k = 0; !seen && k < unbeaten; k++)
        print_trial(optimizer, "on the front:", front[k], trial_values_line(optimizer, front[k]));
    free(front);
}

static int report(campaign *state) {
    gpfit_optimizer *optimizer = state->log.optimizer;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_recommendation recommended = GPFIT_INIT(gpfit_recommendation);
    if (gpfit_optimizer_recommend(optimizer, &recommended, &error) != GPFIT_OK)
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
    trial_note_left_out(state->call, optimizer);
    size_t unbeaten;
    free(trial_front(optimizer, &unbeaten));
    int exit_status = CLI_DONE;
    if (state->call->json) {
        json_t *believed = trial_json(optimizer, recommended.id);
        json_object_set_new(believed, "mean", cli_json_number(recommended.predicted));
        json_object_set_new(believed, "sd", cli_json_number(recommended.sd));
        exit_status = cli_print_json(trial_add_answer_json(
            json_pack("{so sb ss so}", "trials", trial_counts_json(optimizer), "exhausted", state->exhausted,
                      "stopped", stopped, "best_predicted", believed),
            optimizer, &recommended));
    } else {
        print_answer(optimizer, &recommended);
    }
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
    if (gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_STOPPED))
        return cli_error(CLI_FAILED, "no trial has run to its last step");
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
    return cluster_open(&state->cluster, &state->log, state->log.jobs, &state->log.running);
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
    if (gpfit_optimizer_fidelity(state->log.optimizer,
                                 NULL)) /* or Python would keep its lines back until it ends */
        setenv("PYTHONUNBUFFERED", "1", 0);
    int exit_status = slurm ? prepare_slurm(state) : CLI_DONE;
    job_limit += job_limit == 0;
    if (exit_status || (exit_status = run_trials(state)) || (exit_status = log_read(&state->log)))
        return exit_status;
    return report(state);
}

static int run(cli *call, gpfit_config *config) {
    if (!rules.trials && !rules.patience && isnan(rules.until) && isnan(rules.seconds) && isnan(rules.budget))
        return cli_error(CLI_BAD_USAGE,
                         "--trials is required, or else --until, --patience, --time or --budget");
    if (rules.budget <= 0)
        return cli_error(CLI_BAD_USAGE, "--budget takes a cost above 0, got %g", rules.budget);
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (!isnan(rules.budget) && !gpfit_config_has(config, "cost") &&
        gpfit_config_set_text(config, "cost", "seconds", &error) != GPFIT_OK)
        return cli_fail(&error);
    if (rules.seconds <= 0)
        return cli_error(CLI_BAD_USAGE, "--time takes a number of seconds above 0, got %g", rules.seconds);
    if (job_limit > MOST_JOBS)
        return cli_error(CLI_BAD_USAGE, "--jobs can be at most %d, got %zu", MOST_JOBS, job_limit);
    campaign state = {.call = call, .began = cli_seconds()};
    int exit_status = log_open(&state.log, call, config, fixed);
    if (!exit_status)
        exit_status = optimize(&state);
    for (size_t i = 0; i < state.log.running; i++)
        release_job(&state.log.jobs[i]);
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
    {"budget", 0, "COST",
     "Start no trial once all have cost this much: in the config's cost, or else in seconds",
     .number = &rules.budget},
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
        "an exit status other than 0, is a failed trial.\n\n"
        "If the config has a fidelity, each line such as {\"epoch\": 6, \"loss\": 0.41} is read as it is "
        "printed, "
        "and a trial that falls behind is stopped.",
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
