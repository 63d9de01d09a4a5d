#include "core/sweep/process.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/error.h"

static bool begins_with_any(const char *text, const char *const *beginnings) {
    while (*beginnings && strncmp(text, *beginnings, strlen(*beginnings)) != 0)
        beginnings++;
    return *beginnings;
}

bool process_variable_is_reserved(const char *entry) {
    return begins_with_any(entry, (const char *[]){"SBATCH_ARRAY_INX=", "SBATCH_CLUSTERS=", "SBATCH_WAIT=",
                                                   "SLURM_CLUSTERS=", NULL});
}

/* A filter for squeue would make a live job seem gone, and one for scancel would spare it. The list is NULL
 * without memory, and shares its entries with the environment. */
static char **neutral_environment(const char *command) {
    static const char *const filters[] = {"SQUEUE_", "SCANCEL_", "SCONTROL_", NULL};
    bool submits = strcmp(command, "sbatch") == 0;
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    char **entries = calloc(count + 1, sizeof *entries);
    for (size_t i = 0; entries && i < count; i++)
        if (!process_variable_is_reserved(environ[i]) && (submits || !begins_with_any(environ[i], filters)))
            entries[kept++] = environ[i];
    return entries;
}

/* Returns an errno, or 0. */
static int start(pid_t *child, const char *const *words, char **environment, int output) {
    posix_spawn_file_actions_t actions;
    int failed = posix_spawn_file_actions_init(&actions);
    if (failed)
        return failed;
    if (!(failed = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)) &&
        !(failed = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO)) &&
        !(failed = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)))
        failed = posix_spawnp(child, words[0], &actions, NULL, (char *const *)words, environment);
    posix_spawn_file_actions_destroy(&actions);
    return failed;
}

/* Closes the descriptor. The text has no final newline, and is NULL without memory. */
static char *read_all(int input) {
    char *text = NULL, block[4096];
    size_t length = 0;
    FILE *kept = open_memstream(&text, &length);
    for (ssize_t count; kept && (count = read(input, block, sizeof block));) {
        if (count < 0 && errno != EINTR)
            break;
        if (count > 0)
            fwrite(block, 1, (size_t)count, kept);
    }
    close(input);
    if (kept)
        fclose(kept);
    while (text && length && text[length - 1] == '\n')
        text[--length] = '\0';
    return text;
}

gpfit_status process_output(char **output, const char *const *words, gpfit_error *error) {
    *output = NULL;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_with(error, GPFIT_FAILED, "cannot run %s: %m", words[0]);
    pid_t child = 0;
    char **environment = neutral_environment(words[0]);
    int failed = environment ? start(&child, words, environment, ends[1]) : ENOMEM;
    free(environment);
    close(ends[1]);
    char *text = read_all(ends[0]);
    int ending = 0;
    while (!failed && waitpid(child, &ending, 0) < 0 && errno == EINTR)
        continue;

    gpfit_status status = GPFIT_OK;
    errno = failed;
    if (failed == ENOENT)
        status = fail_with(error, GPFIT_BAD_INPUT, "cannot find %s: is Slurm installed here?", words[0]);
    else if (failed)
        status = fail_with(error, GPFIT_FAILED, "cannot run %s: %m", words[0]);
    else if (!text)
        status = fail_no_memory(error);
    else if (ending != 0)
        status = fail_with(error, GPFIT_FAILED, "%s failed: %s", words[0], text);
    if (status)
        free(text);
    else
        *output = text;
    return status;
}
