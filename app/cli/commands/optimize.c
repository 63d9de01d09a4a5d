/* gpfit optimize: suggest, run and record, until the log is long enough.
 *
 * The log is the only state. It is read afresh for every suggestion, and only finished trials are added
 * to it, so a run that is killed and started again goes on exactly as it would have. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/cli/commands/optimize/job.h"
#include "app/cli/commands/suggest/trials.h"

enum { MOST_JOBS = 1000, LONGEST_PAUSE_MICROSECONDS = 50000 };

static size_t trial_target, job_count = 1;

typedef struct {
    const cli *call;
    const gpfit_config *config;
    gpfit_optimizer *optimizer;
    job *jobs;
    size_t running, finished; /* finished counts the log's done and failed trials */
    bool exhausted;
    gpfit_error error;
} campaign;

/* Notes about the log are worth giving once, and the progress line would cut through the command's output. */
static int read_log(campaign *state, bool with_notes) {
    gpfit_options options = state->call->options;
    options.progress = NULL;
    options.note = with_notes ? options.note : NULL;
    gpfit_optimizer *optimizer;
    if (gpfit_optimizer_from_log(&optimizer, state->config, &options, &state->error) != GPFIT_OK)
        return cli_fail(&state->error);
    gpfit_optimizer_free(state->optimizer);
    state->optimizer = optimizer;
    state->finished = gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_DONE) +
                      gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_FAILED);
    return CLI_DONE;
}

static bool has_room(const campaign *state) {
    return state->running < job_count && state->finished + state->running < trial_target &&
           !state->exhausted && !cli_interrupted();
}

static int start_job(campaign *state, job *trial) {
    size_t suggested;
    if (gpfit_optimizer_ask(state->optimizer, 1, trial->point, NULL, &suggested, &state->error) != GPFIT_OK)
        return cli_fail(&state->error);
    state->exhausted = suggested == 0;
    if (state->exhausted || cli_interrupted())
        return CLI_DONE;
    int exit_status = job_start(trial, state->call->arguments + 1, state->optimizer);
    state->running += exit_status == CLI_DONE;
    return exit_status;
}

static int start_jobs(campaign *state) {
    int exit_status = read_log(state, false);
    for (job *trial = state->jobs; exit_status == CLI_DONE && trial < state->jobs + job_count; trial++) {
        gpfit_trial pending = {.size = sizeof pending, .state = GPFIT_TRIAL_PENDING, .point = trial->point};
        if (trial->process &&
            gpfit_optimizer_tell(state->optimizer, &pending, NULL, &state->error) != GPFIT_OK)
            exit_status = cli_fail(&state->error);
    }
    for (job *trial = state->jobs; exit_status == CLI_DONE && trial < state->jobs + job_count; trial++)
        if (!trial->process && has_room(state))
            exit_status = start_job(state, trial);
    return exit_status;
}

/* Adds the trial to the log. A result that cannot be modelled makes it a failure, with *reason set. */
static gpfit_status record(campaign *state, const double *point, const double *results, char **reason,
                           size_t *id) {
    gpfit_trial trial = {
        .size = sizeof trial, .point = point, .value = results[0], .constraints = results + 1};
    if (!*reason && gpfit_optimizer_tell(state->optimizer, &trial, id, &state->error) != GPFIT_OK)
        *reason = cli_format("%s", state->error.message);
    trial = (gpfit_trial){.size = sizeof trial, .state = GPFIT_TRIAL_FAILED, .point = point};
    gpfit_status status =
        *reason ? gpfit_optimizer_tell(state->optimizer, &trial, id, &state->error) : GPFIT_OK;
    return status == GPFIT_OK ? gpfit_optimizer_append_to_log(state->optimizer, id, 1, &state->error)
                              : status;
}

static int finish_job(campaign *state, job *trial) {
    double *results = cli_allocate(1 + gpfit_optimizer_constraint_count(state->optimizer), sizeof *results);
    char *reason = job_finish(trial, results, state->optimizer);
    char *settings = trial_settings_line(state->optimizer, trial->point);
    const char *target = gpfit_optimizer_target(state->optimizer);
    state->running--;
    int exit_status = CLI_DONE;
    size_t id = 0;
    if (reason && cli_interrupted()) /* Ctrl-C reaches the command too, and says nothing of its settings */
        cli_note(state->call, "dropped the interrupted trial: %s", settings);
    else if (record(state, trial->point, results, &reason, &id) != GPFIT_OK)
        exit_status = cli_error(CLI_FAILED, "%s; not recorded: %s %s=%.17g", state->error.message, settings,
                                target, reason ? NAN : results[0]);
    else if (reason)
        cli_note(state->call, "%zu/%zu failed: %s: %s", ++state->finished, trial_target, settings, reason);
    else
        cli_note(state->call, "%zu/%zu %s %g%s: %s", ++state->finished, trial_target, target, results[0],
                 id == gpfit_optimizer_best_seen(state->optimizer) ? " (best)" : "", settings);
    free(settings);
    free(reason);
    free(results);
    return exit_status;
}

/* Returns once a job has ended, or on Ctrl-C. */
static int await_jobs(campaign *state) {
    size_t before = state->running;
    int exit_status = CLI_DONE;
    for (useconds_t pause = 200; state->running == before && !cli_interrupted();) {
        usleep(pause);
        pause += pause < LONGEST_PAUSE_MICROSECONDS ? pause / 4 : 0;
        for (job *trial = state->jobs; exit_status == CLI_DONE && trial < state->jobs + job_count; trial++)
            if (trial->process && job_has_ended(trial))
                exit_status = finish_job(state, trial);
    }
    return exit_status;
}

/* A failure to suggest stops new trials, but those that are running still get recorded. */
static int run_trials(campaign *state) {
    state->jobs = cli_allocate(job_count, sizeof *state->jobs);
    for (size_t i = 0; i < job_count; i++)
        state->jobs[i].point = cli_allocate(gpfit_optimizer_setting_count(state->optimizer), sizeof(double));
    int exit_status = CLI_DONE;
    while (!cli_interrupted() && (state->running > 0 || (exit_status == CLI_DONE && has_room(state)))) {
        if (exit_status == CLI_DONE && has_room(state))
            exit_status = start_jobs(state);
        int waited = state->running > 0 ? await_jobs(state) : CLI_DONE;
        exit_status = exit_status == CLI_DONE ? waited : exit_status;
    }
    for (size_t i = 0; i < job_count; i++) {
        job_cancel(&state->jobs[i]);
        free(state->jobs[i].point);
    }
    free(state->jobs);
    return exit_status;
}

static void print_trial(const gpfit_optimizer *optimizer, const char *title, size_t id, double value,
                        double sd) {
    gpfit_trial trial = GPFIT_INIT(gpfit_trial);
    if (!gpfit_optimizer_trial(optimizer, id, &trial))
        return;
    char *settings = trial_settings_line(optimizer, trial.point);
    printf("%s %s %g", title, gpfit_optimizer_target(optimizer), isnan(value) ? trial.value : value);
    if (!isnan(sd))
        printf(" (sd %.2g)", sd);
    printf(", trial %zu: %s\n", id, settings);
    free(settings);
}

static int report(campaign *state) {
    gpfit_optimizer *optimizer = state->optimizer;
    size_t seen = gpfit_optimizer_best_seen(optimizer), predicted;
    double value, sd;
    if (gpfit_optimizer_best_predicted(optimizer, &predicted, &value, &sd, &state->error) != GPFIT_OK)
        return cli_fail(&state->error);
    if (state->exhausted)
        cli_note(state->call, "the space is exhausted: every point has been tried");
    trial_counts_note(state->call, optimizer);
    int exit_status = CLI_DONE;
    if (state->call->json) {
        json_t *believed = trial_json(optimizer, predicted);
        json_object_set_new(believed, "mean", cli_json_number(value));
        json_object_set_new(believed, "sd", cli_json_number(sd));
        exit_status = cli_print_json(json_pack("{so sb so so}", "trials", trial_counts_json(optimizer),
                                               "exhausted", state->exhausted, "best",
                                               trial_json(optimizer, seen), "best_predicted", believed));
    } else {
        print_trial(optimizer, "best seen:     ", seen, NAN, NAN);
        print_trial(optimizer, "best predicted:", predicted, value, sd);
    }
    if (exit_status != CLI_DONE || seen || cli_interrupted())
        return exit_status;
    return cli_error(CLI_FAILED, gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_DONE)
                                     ? "no trial has met the constraints"
                                     : "no trial has given a result");
}

/* Two runs on one log would try the same points. This also finds out early if the log is read-only. */
static int claim_log(campaign *state, int *lock) {
    char *path = NULL;
    if (gpfit_optimizer_append_to_log(state->optimizer, NULL, 0, &state->error) != GPFIT_OK ||
        gpfit_config_data_path(state->config, &path, &state->error) != GPFIT_OK)
        return cli_fail(&state->error);
    int exit_status = CLI_DONE;
    struct flock whole = {.l_type = F_WRLCK};
    *lock = open(path, O_WRONLY | O_CLOEXEC);
    if (*lock < 0)
        exit_status = cli_error(CLI_FAILED, "%s: cannot add to it: %s", path, strerror(errno));
    else if (fcntl(*lock, F_OFD_SETLK, &whole) != 0 && errno == EAGAIN)
        exit_status = cli_error(
            CLI_FAILED, "%s: another gpfit optimize is using this log; for more at once, use --jobs", path);
    gpfit_free(path);
    return exit_status;
}

static int optimize(campaign *state) {
    int lock = -1, exit_status = read_log(state, true);
    if (exit_status == CLI_DONE)
        exit_status = claim_log(state, &lock);
    if (exit_status == CLI_DONE && gpfit_optimizer_trial_count(state->optimizer) > 0)
        trial_counts_note(state->call, state->optimizer);
    if (exit_status == CLI_DONE) {
        job_check_placeholders(state->call, state->call->arguments + 1, state->optimizer);
        exit_status = run_trials(state);
    }
    if (exit_status == CLI_DONE)
        exit_status = read_log(state, false);
    if (lock >= 0)
        close(lock);
    return exit_status == CLI_DONE ? report(state) : exit_status;
}

static int run(cli *call, gpfit_config *config) {
    if (trial_target == 0)
        return cli_error(CLI_BAD_USAGE, "--trials is required: how many finished trials the log should hold");
    if (job_count > MOST_JOBS)
        return cli_error(CLI_BAD_USAGE, "--jobs can be at most %d, got %zu", MOST_JOBS, job_count);
    campaign state = {.call = call, .config = config, .error = GPFIT_INIT(gpfit_error)};
    int exit_status = optimize(&state);
    gpfit_optimizer_free(state.optimizer);
    return exit_status;
}

const cli_command command_optimize = {
    .name = "optimize",
    .summary = "run a command again and again, in search of its best settings",
    .usage = "CONFIG --trials N -- COMMAND...",
    .description = "Runs COMMAND with suggested settings until the log in the config's data.file holds N "
                   "finished trials. "
                   "Each result is added to the log as it comes in, so after an interruption the same "
                   "command line goes on "
                   "from there.\n\n"
                   "Each active setting is appended to COMMAND as --NAME=VALUE, unless some of its arguments "
                   "are {NAME} or "
                   "KEY={NAME}, which are then filled in instead. No shell is involved.\n\n"
                   "The last line of the command's output is the result: a number, followed by one for each "
                   "constraint; or a "
                   "JSON object with those columns as keys. Anything else, or an exit status other than 0, "
                   "is a failed trial.",
    .examples = "gpfit optimize tuning.yaml --trials 60 --jobs 4 -- python train.py\n"
                "gpfit optimize tuning.yaml --trials 60 -- ./simulate {dose} --speed={speed}",
    .options =
        (const cli_option[]){
            {"trials", 0, "N", "How many finished trials the log should hold, earlier ones included",
             .count = &trial_target, .least = 1},
            {"jobs", 'j', "J", "How many trials to run at once (default 1)", .count = &job_count, .least = 1},
            {0}},
    .least_arguments = 2,
    .most_arguments = SIZE_MAX,
    .takes_config = true,
    .interruptible = true,
    .run_on_config = run,
};
