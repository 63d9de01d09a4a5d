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

static volatile sig_atomic_t interrupted;
static bool shows_progress, line_is_drawn;
static double last_drawn;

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

static void draw_progress(const gpfit_progress *progress) {
    char text[200] = "";
    FILE *line = cli_checked(fmemopen(text, sizeof text - 1, "w"));
    describe_progress(line, progress);
    fclose(line);
    /* A line that wraps could not be taken back. */
    struct winsize window;
    int columns = !ioctl(STDERR_FILENO, TIOCGWINSZ, &window) && window.ws_col ? window.ws_col : 80;
    fprintf(stderr, "\r%.*s\033[K", columns - 1, text);
    line_is_drawn = true;
}

static bool on_progress(const gpfit_progress *progress, void *context) {
    (void)context;
    if (shows_progress) {
        struct timespec clock;
        clock_gettime(CLOCK_MONOTONIC, &clock);
        double now = clock.tv_sec + 1e-9 * clock.tv_nsec;
        if (now - last_drawn >= REDRAW_SECONDS) {
            draw_progress(progress);
            last_drawn = now;
        }
    }
    return !interrupted;
}

static void on_note(const char *text, void *call) {
    cli_note(call, "note: %s", text);
}

void cli_attach_terminal(cli *call) {
    const char *terminal = getenv("TERM");
    shows_progress = !call->quiet && isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
    call->options.progress = on_progress;
    call->options.note = on_note;
    call->options.context = call;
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
