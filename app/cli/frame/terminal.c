/* Standard error: messages, the progress line, and Ctrl-C. */
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "app/cli/frame/internal.h"

static const double REDRAW_SECONDS = 0.1;
/* A log gets a line once the job has proved long, and then ever more seldom. */
static const double FIRST_LOG_SECONDS = 5, LONGEST_LOG_SECONDS = 60;

static volatile sig_atomic_t interrupted;
static bool is_terminal, line_is_drawn;
static double began, next_shown;

void cli_progress_clear(void) {
    if (line_is_drawn)
        fputs("\r\033[K", stderr);
    line_is_drawn = false;
}

static void print_message(const char *prefix, const char *format, va_list values) {
    cli_progress_clear();
    fflush(stdout); /* keeps results and messages in order where both go to one place */
    fputs(prefix, stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
}

int cli_error(int exit_status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    print_message("gpfit: error: ", format, values);
    va_end(values);
    return exit_status;
}

void *cli_checked(void *allocated) {
    if (!allocated)
        exit(cli_error(CLI_FAILED, "out of memory"));
    return allocated;
}

int cli_fail(const gpfit_error *error) {
    int exit_status = error->status == GPFIT_BAD_INPUT     ? CLI_BAD_USAGE
                      : error->status == GPFIT_INTERRUPTED ? CLI_INTERRUPTED
                                                           : CLI_FAILED;
    return cli_error(exit_status, "%s", error->message);
}

void cli_note(const cli *call, const char *format, ...) {
    if (call->quiet)
        return;
    va_list values;
    va_start(values, format);
    print_message("gpfit: ", format, values);
    va_end(values);
}

static void print_clock(FILE *line, double seconds) {
    long whole = lround(seconds);
    if (whole >= 3600)
        fprintf(line, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
    else
        fprintf(line, "%ld:%02ld", whole / 60, whole % 60);
}

static void describe_progress(FILE *line, const gpfit_progress *progress) {
    fprintf(line, "%s:", progress->stage);
    if (progress->total > 1)
        fprintf(line, " %zu of %zu done,", progress->done, progress->total);
    else if (!progress->total && progress->done)
        fprintf(line, " %zu done,", progress->done);
    if (progress->evaluations)
        fprintf(line, " %zu evaluations,", progress->evaluations);
    if (isfinite(progress->best))
        fprintf(line, " best %.6g,", progress->best);
    fputc(' ', line);
    print_clock(line, progress->seconds);
    if (progress->done && progress->done < progress->total) {
        fputs(", about ", line);
        print_clock(line, progress->seconds * (progress->total - progress->done) / progress->done);
        fputs(" left", line);
    }
}

static void show_progress(const cli *call, const gpfit_progress *progress) {
    char text[200] = "";
    FILE *line = cli_checked(fmemopen(text, sizeof text - 1, "w"));
    describe_progress(line, progress);
    fclose(line);
    if (!is_terminal) {
        cli_note(call, "%s", text);
        return;
    }
    /* A line that wraps could not be taken back. */
    struct winsize window;
    int columns = !ioctl(STDERR_FILENO, TIOCGWINSZ, &window) && window.ws_col ? window.ws_col : 80;
    fprintf(stderr, "\r%.*s\033[K", columns - 1, text);
    line_is_drawn = true;
}

double cli_seconds(void) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
}

static bool on_progress(const gpfit_progress *progress, void *context) {
    const cli *call = context;
    double now = cli_seconds() - began;
    if (!call->quiet && now >= next_shown) {
        show_progress(call, progress);
        next_shown = now + (is_terminal ? REDRAW_SECONDS : fmin(now, LONGEST_LOG_SECONDS));
    }
    return !interrupted;
}

static void on_note(const char *text, void *call) {
    cli_note(call, "note: %s", text);
}

/* A command may open many back ends, and each would find the same fault. */
static void on_backend_note(const char *text, void *call) {
    static bool told;
    if (!told)
        on_note(text, call);
    told = true;
}

void cli_attach_terminal(cli *call) {
    const char *terminal = getenv("TERM");
    is_terminal = isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
    began = cli_seconds();
    next_shown = is_terminal ? 0 : FIRST_LOG_SECONDS;
    call->options.progress = on_progress;
    call->options.note = on_note;
    call->options.backend_note = on_backend_note;
    call->options.context = call->options.backend_note_context = call;
}

static void on_signal(int number) {
    (void)number;
    interrupted = true;
}

/* The handler serves once, so that a second Ctrl-C ends the program at once. */
void cli_catch_interrupts(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool cli_interrupted(void) {
    return interrupted;
}
