/* gpfit sweep: a grid of fits, here or on a cluster, and their ranking. */
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/frame/cli.h"
#include "app/cli/sweep/ranking.h"

static const char *folder, *shard;
static bool slurm, detach, collect_only, retry_failed, rank_when_complete;
static size_t top = 10;

/* Shards count from 1, and 0/N is N/N, so a scheduler that counts from 0 covers them all too. */
static int read_shard(gpfit_sweep_options *which) {
    if (!shard)
        return CLI_DONE;
    char *end;
    size_t index = strtoull(shard, &end, 10);
    if (isdigit((unsigned char)shard[0]) && end[0] == '/' && isdigit((unsigned char)end[1]))
        which->shards = strtoull(end + 1, &end, 10);
    if (!which->shards || *end || index > which->shards)
        return cli_error(CLI_BAD_USAGE, "--shard takes I/N with I at most N, such as 2/8, not '%s'", shard);
    which->shard = (index ? index : which->shards) - 1;
    return CLI_DONE;
}

static int check_usage(void) {
    if (!folder)
        return cli_error(CLI_BAD_USAGE, "name the folder for the results with -o DIR");
    if (slurm + collect_only + (shard != NULL) > 1)
        return cli_error(CLI_BAD_USAGE, "give only one of --slurm, --shard and --collect");
    if (detach && !slurm)
        return cli_error(CLI_BAD_USAGE, "--detach goes with --slurm");
    if (rank_when_complete && !shard)
        return cli_error(CLI_BAD_USAGE, "--rank-when-complete goes with --shard");
    if (retry_failed && collect_only)
        return cli_error(CLI_BAD_USAGE, "--collect fits nothing, so it cannot go with --retry-failed");
    return CLI_DONE;
}

static bool is_sweep_key(const char *assignment) {
    static const char *const keys[] = {"grid", "cv", "rank_by", "slurm"};
    size_t length = strcspn(assignment, ".=");
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (strlen(keys[i]) == length && !strncmp(assignment, keys[i], length))
            return strchr(assignment, '=') != NULL;
    return false;
}

/* A --set goes to the sweep file if the key is one of its own, and otherwise to the base config. */
static int apply_edits(const cli *call, gpfit_sweep *sweep) {
    cli for_base = *call;
    for_base.sets = (cli_list){cli_allocate(call->sets.count + 1, sizeof(char *)), 0};
    gpfit_error error = GPFIT_INIT(gpfit_error);
    for (size_t i = 0; !error.status && i < call->sets.count; i++) {
        const char *assignment = call->sets.items[i];
        if (!is_sweep_key(assignment)) {
            for_base.sets.items[for_base.sets.count++] = assignment;
            continue;
        }
        int key_length = (int)strcspn(assignment, "=");
        char *key = cli_format("%.*s", key_length, assignment);
        gpfit_sweep_set(sweep, key, assignment + key_length + 1, &error);
        free(key);
    }
    int exit_status = error.status ? cli_fail(&error) : cli_edit_config(&for_base, gpfit_sweep_base(sweep));
    free(for_base.sets.items);
    return exit_status;
}

static gpfit_status run_on_slurm(const cli *call, gpfit_sweep *sweep, sweep_outcome *outcome,
                                 gpfit_error *error) {
    char command[PATH_MAX];
    gpfit_slurm_options settings = GPFIT_INIT(gpfit_slurm_options);
    settings.command = realpath("/proc/self/exe", command);
    settings.retry_failed = retry_failed;
    gpfit_status status = gpfit_sweep_submit(sweep, folder, &settings, &call->options, &outcome->job, error);
    return status || detach ? status : gpfit_sweep_wait(sweep, folder, outcome->job, &call->options, error);
}

static int report_detached(const cli *call, uint64_t job) {
    cli_note(call, "the last task writes %s/results.csv; --collect ranks what is there sooner", folder);
    if (call->json)
        return cli_print_json(json_pack("{s:I}", "job", (json_int_t)job));
    printf("%" PRIu64 "\n", job);
    return CLI_DONE;
}

static int report_shard(const cli *call, const gpfit_sweep_counts *own) {
    if (call->json)
        return cli_print_json(sweep_counts_json(own));
    printf("Shard %s: %zu runs, %zu ok, %zu failed\n", shard, own->runs, own->ok, own->failed);
    return CLI_DONE;
}

static int judge(const gpfit_sweep_counts *counts, uint64_t job) {
    if (job && counts->missing)
        return cli_error(CLI_FAILED,
                         "job %" PRIu64 " ended with %zu of %zu runs missing; its logs are in %s/slurm, and "
                         "the same command submits what is left",
                         job, counts->missing, counts->runs, folder);
    if (counts->failed == counts->runs)
        return cli_error(CLI_FAILED, "every run failed");
    return CLI_DONE;
}

static int run_sweep(const cli *call, gpfit_sweep *sweep, const gpfit_sweep_options *which) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_sweep_counts own = GPFIT_INIT(gpfit_sweep_counts);
    sweep_outcome outcome = {.folder = folder, .counts = GPFIT_INIT(gpfit_sweep_counts)};
    gpfit_status status = collect_only ? GPFIT_OK
                          : slurm      ? run_on_slurm(call, sweep, &outcome, &error)
                                       : gpfit_sweep_run(sweep, folder, which, &call->options, &own, &error);
    cli_progress_clear();
    if (status == GPFIT_INTERRUPTED && !rank_when_complete)
        gpfit_sweep_collect(sweep, folder, NULL, NULL);
    if (status)
        return cli_fail(&error);
    if (detach && outcome.job)
        return report_detached(call, outcome.job);
    if (rank_when_complete && !gpfit_sweep_is_complete(sweep, folder))
        return report_shard(call, &own);
    if (gpfit_sweep_collect(sweep, folder, &outcome.counts, &error))
        return cli_fail(&error);
    outcome.counts.computed = own.computed;
    outcome.counts.seconds = own.seconds;
    int exit_status = call->json ? sweep_print_json(&outcome, top) : sweep_print_table(&outcome, top);
    return exit_status ? exit_status : judge(&outcome.counts, outcome.job);
}

static int run(cli *call) {
    gpfit_sweep_options which = GPFIT_INIT(gpfit_sweep_options);
    which.retry_failed = retry_failed;
    int exit_status;
    if ((exit_status = check_usage()) || (exit_status = read_shard(&which)))
        return exit_status;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_sweep *sweep;
    if (gpfit_sweep_open(&sweep, call->arguments[0], &error))
        return cli_fail(&error);
    if (!(exit_status = apply_edits(call, sweep)))
        exit_status = run_sweep(call, sweep, &which);
    gpfit_sweep_free(sweep);
    return exit_status;
}

static const cli_option options[] = {
    {"output", 'o', "DIR", "The folder for the runs and results.csv", .text = &folder},
    {"top", 0, "N", "Print the best N runs of each group (default: 10)", .count = &top},
    {"retry-failed", 0, NULL, "Run again what the folder records as failed", .flag = &retry_failed},
    {"collect", 0, NULL, "Fit nothing: rank the runs that the folder holds", .flag = &collect_only},
    {"slurm", 0, NULL, "Submit the missing runs as a Slurm job array, and wait", .flag = &slurm},
    {"detach", 0, NULL, "With --slurm: print the job's number, and do not wait", .flag = &detach},
    {"shard", 0, "I/N", "Do only the Ith of N equal shares of the runs", .text = &shard},
    {"rank-when-complete", 0, NULL, "With --shard: write results.csv only if no run is missing",
     .flag = &rank_when_complete},
    {0}};

const cli_command command_sweep = {
    .name = "sweep",
    .summary = "fit a grid of models, and rank them",
    .usage = "SWEEP -o DIR",
    .description =
        "Fits every combination in the sweep file's grid, stores each run's config, model and result "
        "in DIR, and ranks them in DIR/results.csv. Only runs that were scored on the same target "
        "values are ranked together.\n\n"
        "The same command again does only what is missing, after an interruption or an edit of the "
        "grid. A run that fails is recorded, and the rest go on. --set changes the base config, or "
        "the sweep file's own cv, rank_by, slurm and grid.",
    .examples = "gpfit sweep configs/sweep.yaml -o kernels\n"
                "gpfit sweep configs/sweep.yaml -o kernels --slurm --set slurm.partition=short\n"
                "gpfit sweep configs/sweep.yaml -o kernels --shard 2/8",
    .options = options,
    .least_arguments = 1,
    .most_arguments = 1,
    .takes_config = true,
    .interruptible = true,
    .run = run};
