/* Each command runs under a supervisor: a copy of this process that adopts the command's orphans. A process
 * group would miss what `timeout` or `setsid` start, and take the command away from the terminal. */
#include "app/cli/commands/optimize/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAUSE_MICROSECONDS = 10000, GRACE_PAUSES = 500, CANNOT_RUN = 127 };

/* 0 if it is gone. In /proc/N/stat, the parent follows the name in brackets and a letter for the state. */
static pid_t parent_of(pid_t process) {
    char path[32], text[256] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const char *name_end = read(file, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(file);
    return name_end ? (pid_t)strtol(name_end + strlen(") S"), NULL, 10) : 0;
}

static void signal_descendants(int number) {
    DIR *processes = opendir("/proc");
    for (struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10), ancestor = parent_of(process);
        while (ancestor && ancestor != getpid())
            ancestor = parent_of(ancestor);
        if (ancestor)
            kill(process, number);
    }
    if (processes)
        closedir(processes);
}

static void end_descendants(void) {
    signal_descendants(SIGTERM);
    pid_t reaped;
    for (int pauses = 0; pauses < 2 * GRACE_PAUSES && (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (reaped)
            continue;
        if (++pauses >= GRACE_PAUSES)
            signal_descendants(SIGKILL);
        usleep(PAUSE_MICROSECONDS);
    }
}

static int shell_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? SIGNAL_STATUS + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

/* What a command leaves behind when it ends by itself is meant to stay, such as a server for later trials. */
static int await_command(pid_t command) {
    sigset_t awaited, pending;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    int status = NO_STATUS, wait_status;
    while (status == NO_STATUS) {
        if (sigwaitinfo(&awaited, NULL) == SIGTERM)
            status = SIGNAL_STATUS + SIGTERM;
        for (pid_t ended; status == NO_STATUS && (ended = waitpid(-1, &wait_status, WNOHANG)) > 0;)
            status = ended == command ? shell_status(wait_status) : NO_STATUS;
    }
    sigpending(&pending);
    if (status > SIGNAL_STATUS || sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM))
        end_descendants();
    return status;
}

static _Noreturn void report_errno(int report) {
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) < 0 ? EXIT_FAILURE : CANNOT_RUN);
}

static _Noreturn void become_command(char **arguments, int output, int report, const sigset_t *mask) {
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0)
        execvp(arguments[0], arguments);
    report_errno(report);
}

static _Noreturn void become_supervisor(char **arguments, int output, int report, pid_t parent) {
    sigset_t all, mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &mask);
    prctl(PR_SET_NAME, "trial"); /* so that it outlives `killall -9 gpfit` */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    pid_t command = getppid() == parent ? fork() : -1;
    if (command < 0)
        report_errno(report);
    if (command == 0)
        become_command(arguments, output, report, &mask);
    close(report);
    _exit(await_command(command));
}

/* Returns 0, or the errno of what went wrong. */
static int spawn(job *trial, char **arguments, int lock) {
    int report[2];
    trial->output = tmpfile();
    if (!trial->output || fcntl(fileno(trial->output), F_SETFD, FD_CLOEXEC) != 0 ||
        fcntl(fileno(trial->output), F_SETFL, O_APPEND) != 0 || pipe2(report, O_CLOEXEC) != 0)
        return errno;
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, exit statuses would be lost */
    pid_t parent = getpid(), process = fork();
    if (process == 0) {
        close(lock);
        become_supervisor(arguments, fileno(trial->output), report[1], parent);
    }
    int cause = process < 0 ? errno : 0;
    trial->process = process < 0 ? 0 : process;
    close(report[1]);
    while (read(report[0], &cause, sizeof cause) < 0 && errno == EINTR)
        continue;
    close(report[0]);
    return cause;
}

int process_start(job *trial, char **arguments, int lock) {
    trial->began = cli_seconds();
    int cause = spawn(trial, arguments, lock);
    if (cause == 0)
        return CLI_DONE;
    bool reached_command = trial->process != 0;
    process_cancel(trial, 1);
    return cli_error(reached_command ? CLI_BAD_USAGE : CLI_FAILED, "cannot run '%s': %s", arguments[0],
                     strerror(cause));
}

bool process_has_ended(job *trial) {
    int wait_status;
    trial->seconds = cli_seconds() - trial->began;
    if (waitpid(trial->process, &wait_status, WNOHANG) != trial->process)
        return false;
    trial->exit_status = shell_status(wait_status);
    trial->process = 0;
    return true;
}

void process_stop(const job *trial) {
    if (trial->process)
        kill(trial->process, SIGTERM);
}

void process_cancel(job *jobs, size_t count) {
    for (job *trial = jobs; trial < jobs + count; trial++)
        process_stop(trial);
    for (job *trial = jobs; trial < jobs + count; trial++) {
        while (trial->process && waitpid(trial->process, NULL, 0) < 0 && errno == EINTR)
            continue;
        trial->process = 0;
    }
}
