#include "app/cli/commands/optimize/job.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/cli/commands/suggest/trials.h"

enum { TAIL_BYTES = 1 << 16, GRACE_MILLISECONDS = 5000 };

/* The setting that an argument stands for, as in {lr} or --rate={lr}, or SIZE_MAX. A name elsewhere in an
 * argument is left alone: that may be a script, where a value would become code. */
static size_t placeholder_in(const char *argument, const gpfit_optimizer *optimizer, size_t *prefix) {
    const char *brace = strchr(argument, '{');
    *prefix = brace ? (size_t)(brace - argument) : 0;
    if (!brace || (*prefix > 0 && (brace[-1] != '=' || strcspn(argument, " \t\n;") < *prefix)))
        return SIZE_MAX;
    for (size_t i = 0; i < gpfit_optimizer_setting_count(optimizer); i++) {
        const char *name = gpfit_optimizer_setting_name(optimizer, i);
        if (strncmp(brace + 1, name, strlen(name)) == 0 && strcmp(brace + 1 + strlen(name), "}") == 0)
            return i;
    }
    return SIZE_MAX;
}

static bool looks_like_placeholder(const char *argument) {
    const char *brace = strchr(argument, '{');
    size_t length = brace ? strcspn(brace + 1, "{}\"' \t\n;:,") : 0;
    return length > 0 && brace[1 + length] == '}' && (brace == argument || brace[-1] != '$');
}

void job_check_placeholders(const cli *call, char *const *command, const gpfit_optimizer *optimizer) {
    size_t width = gpfit_optimizer_setting_count(optimizer), prefix;
    bool *passed = cli_allocate(width, sizeof *passed), has_placeholders = false;
    for (char *const *argument = command + 1; *argument; argument++) {
        size_t setting = placeholder_in(*argument, optimizer, &prefix);
        if (setting != SIZE_MAX)
            has_placeholders = passed[setting] = true;
        else if (looks_like_placeholder(*argument))
            cli_note(call,
                     "note: '%.80s' is passed as it is; only a whole {SETTING} or KEY={SETTING} is filled in",
                     *argument);
    }
    for (size_t i = 0; has_placeholders && i < width; i++)
        if (!passed[i])
            cli_note(call, "note: no argument is {%s}, so the command never sees that setting",
                     gpfit_optimizer_setting_name(optimizer, i));
    free(passed);
}

static char **build_arguments(char *const *command, const gpfit_optimizer *optimizer, const double *point) {
    size_t given = 0, count = 0, width = gpfit_optimizer_setting_count(optimizer);
    while (command[given])
        given++;
    char **arguments = cli_allocate(given + width + 1, sizeof *arguments);
    bool has_placeholders = false;
    for (size_t k = 0; k < given; k++) {
        size_t prefix = 0, setting = k == 0 ? SIZE_MAX : placeholder_in(command[k], optimizer, &prefix);
        if (setting == SIZE_MAX) {
            arguments[count++] = cli_format("%s", command[k]);
            continue;
        }
        has_placeholders = true;
        char *value = trial_setting_text(optimizer, setting, point[setting]);
        if (prefix == 0 || !isnan(point[setting]))
            arguments[count++] = cli_format("%.*s%s", (int)prefix, command[k], value);
        free(value);
    }
    for (size_t i = 0; !has_placeholders && i < width; i++) {
        char *value = trial_setting_text(optimizer, i, point[i]);
        if (!isnan(point[i]))
            arguments[count++] = cli_format("--%s=%s", gpfit_optimizer_setting_name(optimizer, i), value);
        free(value);
    }
    return arguments;
}

/* In the child. It ends with its parent, or a killed run would leave trials going that nobody records. */
static _Noreturn void become_command(char **arguments, int output, int report) {
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signal(SIGPIPE, SIG_DFL);
    if (nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0)
        execvp(arguments[0], arguments);
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) < 0 ? 126 : 127);
}

/* Returns 0, or the errno of what went wrong. */
static int spawn(job *trial, char **arguments) {
    int report[2], cause = 0;
    trial->output = tmpfile();
    if (!trial->output || fcntl(fileno(trial->output), F_SETFD, FD_CLOEXEC) != 0 ||
        fcntl(fileno(trial->output), F_SETFL, O_APPEND) != 0 || pipe2(report, O_CLOEXEC) != 0)
        return errno;
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, exit statuses would be lost */
    pid_t process = fork();
    if (process == 0)
        become_command(arguments, fileno(trial->output), report[1]);
    cause = process < 0 ? errno : 0;
    trial->process = process < 0 ? 0 : process;
    close(report[1]);
    while (read(report[0], &cause, sizeof cause) < 0 && errno == EINTR)
        continue;
    close(report[0]);
    return cause;
}

int job_start(job *trial, char *const *command, const gpfit_optimizer *optimizer) {
    char **arguments = build_arguments(command, optimizer, trial->point);
    int cause = spawn(trial, arguments);
    for (char **argument = arguments; *argument; argument++)
        free(*argument);
    free(arguments);
    if (cause == 0)
        return CLI_DONE;
    bool reached_command = trial->process != 0;
    job_cancel(trial);
    return cli_error(reached_command ? CLI_BAD_USAGE : CLI_FAILED, "cannot run '%s': %s", command[0],
                     strerror(cause));
}

bool job_has_ended(job *trial) {
    return waitpid(trial->process, &trial->wait_status, WNOHANG) == trial->process;
}

static void job_clear(job *trial) {
    if (trial->output)
        fclose(trial->output);
    trial->output = NULL;
    trial->process = 0;
}

void job_cancel(job *trial) {
    if (trial->process) {
        kill(trial->process, SIGTERM);
        for (int waited = 0; !job_has_ended(trial); waited++) {
            if (waited == GRACE_MILLISECONDS)
                kill(trial->process, SIGKILL);
            usleep(1000);
        }
    }
    job_clear(trial);
}

/* The last line that is not blank, for the caller to free. A carriage return ends a line too. */
static char *last_line(FILE *output) {
    char *tail = cli_allocate(TAIL_BYTES + 1, 1);
    struct stat facts;
    off_t start =
        fstat(fileno(output), &facts) == 0 && facts.st_size > TAIL_BYTES ? facts.st_size - TAIL_BYTES : 0;
    ssize_t end = pread(fileno(output), tail, TAIL_BYTES, start);
    while (end > 0 && strchr(" \t\r\n", tail[end - 1]))
        end--;
    ssize_t begin = end = end < 0 ? 0 : end;
    while (begin > 0 && !strchr("\r\n", tail[begin - 1]))
        begin--;
    char *line = cli_format("%.*s", (int)(end - begin), tail + begin);
    free(tail);
    return line;
}

static bool parse_object(double *results, size_t count, const char *line, const gpfit_optimizer *optimizer) {
    json_t *object = json_loads(line, JSON_DECODE_INT_AS_REAL, NULL);
    bool complete = true;
    for (size_t i = 0; i < count; i++) {
        const char *name =
            i ? gpfit_optimizer_constraint_name(optimizer, i - 1) : gpfit_optimizer_target(optimizer);
        complete &= json_is_number(json_object_get(object, name));
        results[i] = json_number_value(json_object_get(object, name));
    }
    json_decref(object);
    return complete;
}

static bool parse_numbers(double *results, size_t count, const char *line) {
    char *words = cli_format("%s", line), *rest = NULL, *word = strtok_r(words, " \t,", &rest);
    size_t found = 0;
    while (word && found < count && gpfit_number_parse(word, &results[found])) {
        found++;
        word = strtok_r(NULL, " \t,", &rest);
    }
    bool complete = found == count && !word;
    free(words);
    return complete;
}

static char *read_results(double *results, FILE *output, const gpfit_optimizer *optimizer) {
    size_t count = 1 + gpfit_optimizer_constraint_count(optimizer);
    char *line = last_line(output), *reason = NULL;
    if (!*line)
        reason = cli_format("it printed nothing");
    else if (!parse_numbers(results, count, line) && !parse_object(results, count, line, optimizer))
        reason = cli_format("its last line does not give %s%s: %.200s", gpfit_optimizer_target(optimizer),
                            count > 1 ? " and then each constraint as numbers" : " as a number", line);
    free(line);
    return reason;
}

char *job_finish(job *trial, double *results, const gpfit_optimizer *optimizer) {
    int status = trial->wait_status;
    char *reason = WIFSIGNALED(status)
                       ? cli_format("it was ended by a signal (%s)", strsignal(WTERMSIG(status)))
                   : WEXITSTATUS(status) != 0 ? cli_format("its exit status was %d", WEXITSTATUS(status))
                                              : read_results(results, trial->output, optimizer);
    job_clear(trial);
    return reason;
}
