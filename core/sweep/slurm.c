#include "core/sweep/slurm.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/options.h"
#include "core/config/config.h"
#include "core/config/values.h"
#include "core/sweep/plan.h"
#include "core/sweep/process.h"
#include "gpfit/slurm.h"

/* A task costs the scheduler seconds, and a fit often milliseconds, so tasks take many runs each. */
enum { USUAL_TASKS = 100, USUAL_ARRAY_LIMIT = 1001 };

void command_add(command_line *command, const char *format, ...) {
    char *text;
    va_list values;
    va_start(values, format);
    if (vasprintf(&text, format, values) < 0)
        text = NULL;
    va_end(values);
    const char *word = text ? arena_text(&command->memory, text) : NULL;
    free(text);
    const char **words =
        command->words ? command->words : arena_grow(&command->memory, NULL, 0, sizeof *words);
    if (words && !command->failed)
        words = arena_grow(&command->memory, words, command->count + 1, sizeof *words);
    if (!word || !words || command->failed) {
        command->failed = true;
        return;
    }
    words[command->count++] = word;
    words[command->count] = NULL;
    command->words = words;
}

static gpfit_status add_named_options(command_line *sbatch, const doc_node *section, gpfit_error *error) {
    static const struct {
        const char *name, *option;
    } named[] = {{"slurm.partition", "--partition="}, {"slurm.time", "--time="},
                 {"slurm.account", "--account="},     {"slurm.memory", "--mem="},
                 {"slurm.cpus", "--cpus-per-task="},  {"slurm.gpus", "--gres=gpu:"}};
    for (size_t i = 0; i < sizeof named / sizeof *named; i++) {
        const char *value = NULL, *key = strchr(named[i].name, '.') + 1;
        gpfit_status status = doc_text(&value, doc_get(section, key), named[i].name, error);
        if (status)
            return status;
        if (value && (strcmp(key, "gpus") != 0 || strcmp(value, "0") != 0))
            command_add(sbatch, "%s%s", named[i].option, value);
    }
    return GPFIT_OK;
}

/* These would change which tasks run or which queue to watch, or keep sbatch from returning. sbatch takes
 * the beginning of a long option for the whole, and short ones in a bunch. */
static bool is_reserved(const char *option) {
    static const char *const reserved[] = {"--array", "--wrap", "--clusters", "--wait"};
    if (option[0] == '-' && option[1] != '-')
        return strspn(option + 1 + strspn(option + 1, "HOQsv"), "aMW") > 0;
    for (size_t i = 0; option[0] == '-' && i < sizeof reserved / sizeof *reserved; i++)
        if (strncmp(option, reserved[i], strcspn(option, "=")) == 0)
            return true;
    return false;
}

static gpfit_status add_other_options(command_line *sbatch, const doc_node *options, gpfit_error *error) {
    if (options && options->kind == DOC_MAPPING)
        return doc_fail_type(options, "slurm.options", "a list, such as [--qos=low]", error);
    bool may_be_value = false;
    for (size_t i = 0; i < doc_length(options); i++) {
        const doc_node *item = doc_at(options, i);
        const char *option = "";
        gpfit_status status = doc_text(&option, item, "each of slurm.options", error);
        if (status)
            return status;
        if (option[0] != '-' && !may_be_value)
            return fail_at(error, item->where,
                           "slurm.options lists sbatch options, such as --qos=low, not '%s'", option);
        if (is_reserved(option))
            return fail_at(error, item->where,
                           "slurm.options cannot hold %s: gpfit lays out its jobs on the default cluster, "
                           "and waits for them itself",
                           option);
        may_be_value = option[0] == '-' && !strchr(option, '=');
        command_add(sbatch, "%s", option);
    }
    return GPFIT_OK;
}

gpfit_status slurm_read_settings(slurm_array *array, command_line *sbatch, const doc_node *section,
                                 gpfit_error *error) {
    static const char *const keys[] = {"partition", "time",  "account",     "memory",  "cpus",
                                       "gpus",      "tasks", "max_running", "options", NULL};
    *array = (slurm_array){.tasks = USUAL_TASKS};
    gpfit_status status;
    if ((status = doc_check_keys(section, "slurm", keys, error)) ||
        (status =
             doc_count(&array->tasks, doc_get(section, "tasks"), "slurm.tasks", 1, SWEEP_MAX_RUNS, error)) ||
        (status = doc_count(&array->max_running, doc_get(section, "max_running"), "slurm.max_running", 1,
                            SWEEP_MAX_RUNS, error)) ||
        (status = add_named_options(sbatch, section, error)))
        return status;
    return add_other_options(sbatch, doc_get(section, "options"), error);
}

/* The number after `name` in scontrol's listing, or `otherwise`. */
static size_t listed_number(const char *listing, const char *name, size_t otherwise) {
    const char *found = listing ? strstr(listing, name) : NULL;
    if (!found)
        return otherwise;
    found += strlen(name);
    size_t number = strtoull(found + strspn(found, " ="), NULL, 10);
    return number ? number : otherwise;
}

size_t slurm_array_limit(void) {
    char *listing;
    process_output(&listing, (const char *[]){"scontrol", "show", "config", NULL}, NULL);
    size_t size = listed_number(listing, "\nMaxArraySize", USUAL_ARRAY_LIMIT);
    size_t tasks = listed_number(listing, "max_array_tasks", size);
    free(listing);
    return tasks < size ? tasks : size;
}

/* Slurm expands % in the whole path, the folder's part included, unless it is doubled. A backslash is
 * doubled too, but it turns all expansion off, so the jobs then share one log. */
void slurm_begin_sbatch(command_line *sbatch, const char *name, const char *folder, const char *pattern) {
    bool can_expand = !strchr(folder, '\\');
    char escaped[2 * PATH_MAX + 1], *end = escaped;
    for (const char *c = folder; *c && c < folder + PATH_MAX; *end++ = *c++)
        if (*c == (can_expand ? '%' : '\\'))
            *end++ = *c;
    *end = '\0';
    command_add(sbatch, "sbatch");
    command_add(sbatch, "--parsable");
    command_add(sbatch, "--job-name=%s", name);
    command_add(sbatch, "--output=%s/%s.log", escaped, can_expand ? pattern : "tasks");
    command_add(sbatch, "--open-mode=append");
}

/* With --parsable the number has a line of its own. Any other line is a warning. */
gpfit_status slurm_run_sbatch(uint64_t *job, const command_line *sbatch, const gpfit_options *options,
                              gpfit_error *error) {
    char *output, *rest;
    *job = 0;
    for (char **entry = environ; *entry; entry++)
        if (process_variable_is_reserved(*entry))
            options_note(
                options,
                "%s is ignored: gpfit lays out its jobs on the default cluster, and waits for them itself",
                *entry);
    gpfit_status status =
        sbatch->failed ? fail_no_memory(error) : process_output(&output, sbatch->words, error);
    if (status)
        return status;
    for (char *line = strtok_r(output, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        size_t digits = strspn(line, "0123456789");
        if (digits && (!line[digits] || line[digits] == ';'))
            *job = strtoull(line, NULL, 10);
        else
            options_note(options, "%s", line);
    }
    free(output);
    return *job ? GPFIT_OK : fail_with(error, GPFIT_FAILED, "sbatch gave no job number");
}

gpfit_status gpfit_slurm_check(const gpfit_config *config, size_t *max_running, gpfit_error *error) {
    command_line sbatch = {0};
    slurm_array array;
    gpfit_status status = slurm_read_settings(&array, &sbatch, doc_get(config_root(config), "slurm"), error);
    *max_running = array.max_running;
    arena_free(&sbatch.memory);
    return status;
}

gpfit_status gpfit_slurm_submit(const gpfit_config *config, const char *const *words, const char *folder,
                                const gpfit_options *options, uint64_t *job, gpfit_error *error) {
    gpfit_options given = options_read(options);
    command_line sbatch = {0};
    slurm_array array;
    slurm_begin_sbatch(&sbatch, "gpfit-trial", folder, "%j");
    gpfit_status status = slurm_read_settings(&array, &sbatch, doc_get(config_root(config), "slurm"), error);
    for (; *words; words++)
        command_add(&sbatch, "%s", *words);
    if (!status)
        status = slurm_run_sbatch(job, &sbatch, &given, error);
    arena_free(&sbatch.memory);
    return status;
}

/* It lists all of the user's jobs, since asking for one that Slurm has forgotten is an error. */
gpfit_status gpfit_slurm_queued(const uint64_t *jobs, size_t count, bool *queued, gpfit_error *error) {
    char *listing, wanted[32];
    gpfit_status status = process_output(
        &listing, (const char *[]){"squeue", "--me", "--all", "--noheader", "--format=<%F>", NULL}, error);
    for (size_t i = 0; !status && i < count; i++) {
        snprintf(wanted, sizeof wanted, "<%" PRIu64 ">", jobs[i]);
        queued[i] = strstr(listing, wanted) != NULL;
    }
    free(listing);
    return status;
}

gpfit_status gpfit_slurm_was_lost(uint64_t job, bool *was_lost, gpfit_error *error) {
    static const char *const losses[] = {"NODE_FAIL", "BOOT_FAIL", "PREEMPTED"};
    char *listing, number[32];
    snprintf(number, sizeof number, "%" PRIu64, job);
    gpfit_status status =
        process_output(&listing,
                       (const char *[]){"sacct", "--allocations", "--noheader", "--parsable2",
                                        "--format=State", "--jobs", number, NULL},
                       NULL);
    const char *state = listing;
    /* Accounts also lag behind the controller. */
    if (status || !*listing || strstr(listing, "RUNNING") || strstr(listing, "PENDING")) {
        free(listing);
        status = process_output(&listing, (const char *[]){"scontrol", "show", "job", number, NULL}, error);
        state = listing ? strstr(listing, " JobState=") : NULL;
        state = state ? state + strlen(" JobState=") : NULL;
    }
    *was_lost = false;
    for (size_t i = 0; state && i < sizeof losses / sizeof *losses; i++)
        *was_lost |= strncmp(state, losses[i], strlen(losses[i])) == 0;
    free(listing);
    return status;
}

gpfit_status gpfit_slurm_cancel(uint64_t job, gpfit_error *error) {
    char *output, number[32];
    snprintf(number, sizeof number, "%" PRIu64, job);
    gpfit_status status = process_output(&output, (const char *[]){"scancel", number, NULL}, error);
    free(output);
    return status;
}
