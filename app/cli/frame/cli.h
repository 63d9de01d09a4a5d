/* What a command is, and what the frame does for it.
 *
 * A command is one file, commands/NAME.c, that defines `const cli_command command_NAME` (a hyphen in NAME
 * becomes an underscore). Its --help, its part of the man page and its completion all come from that
 * definition. Results go to `stdout`, which the frame checks for write errors at exit. */
#ifndef GPFIT_CLI_H
#define GPFIT_CLI_H

#include <jansson.h>
#include <stdio.h>

#include "gpfit.h"

enum { CLI_DONE = 0, CLI_FAILED = 1, CLI_BAD_USAGE = 2, CLI_INTERRUPTED = 130 };

typedef struct {
    const char **items;
    size_t count;
} cli_list;

/* Exactly one of the pointers is set: it says what the option takes and where that goes. What the
 * variable holds beforehand is the default. A table of options ends with {0}. */
typedef struct {
    const char *name;        /* the long name, without dashes */
    char letter;             /* the short name, or 0 */
    const char *placeholder; /* names the value in help; for a choice, the alternatives: "bic|loo" */
    const char *help;
    bool *flag;
    const char **text;
    size_t *count;  /* a whole number, no less than `least` */
    double *number; /* finite */
    int *choice;    /* the index of the alternative */
    cli_list *list; /* one item each time the option is given */
    size_t least;
} cli_option;

/* One run of a command: its arguments and the common options. */
typedef struct {
    char **arguments; /* those that are not options, all that follow "--" included; ends with NULL */
    size_t argument_count;
    gpfit_options options; /* back end and threads, with the progress line and notes wired in */
    bool json, quiet;
    bool has_seed;
    size_t seed; /* 0 unless given */
    /* Edits to a config, which cli_load_config applies. */
    const char *data, *target;
    cli_list sets, inputs, ignore;
} cli;

typedef struct {
    const char *name;
    const char *summary;     /* one line for the list of commands, lower case, with no full stop */
    const char *usage;       /* the arguments, such as "MODEL DATA.csv"; a line for each form */
    const char *description; /* paragraphs */
    const char *examples;    /* a command line on each line */
    const cli_option *options;
    size_t least_arguments, most_arguments; /* SIZE_MAX for no limit */
    bool takes_config;                      /* adds --data, --set, --target, --inputs and --ignore */
    bool interruptible; /* the first Ctrl-C only makes the progress callback return false */
    /* A command has one of these, which returns the exit status. The last two get the first argument's
     * config, or its model, once it is clear that the file named by *output, if any, would replace neither it
     * nor its table. */
    int (*run)(cli *call);
    int (*run_on_config)(cli *call, gpfit_config *config);
    int (*run_on_model)(cli *call, gpfit_model *model);
    const char **output;
} cli_command;

/* Reads the config at `path`, or makes the default one if `path` is a table, then applies --set, --data,
 * --target, --inputs, --ignore and --seed (as fit.seed). Returns the exit status, having printed any error.
 */
int cli_load_config(const cli *call, const char *path, gpfit_config **config);
/* Those edits alone, for a config from elsewhere. */
int cli_edit_config(const cli *call, gpfit_config *config);

/* data.columns for a table's format, or NULL. Free the list, whose names are the config's. */
const char **cli_config_columns(const gpfit_config *config);

/* For a command that also takes other files: whether `path`, by its name or by the options, is meant so. */
bool cli_describes_config(const cli *call, const char *path);

/* For a model that would not load: says so if `path` is named like a table or a config. Returns the exit
 * status. */
int cli_check_model_path(const char *path);

/* Messages, on standard error. Each clears the progress line first. */

/* Prints the library's error, and returns the exit status that goes with it. */
int cli_fail(const gpfit_error *error);
/* Prints an error, and returns `exit_status`. */
int cli_error(int exit_status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Prints a line unless --quiet was given. */
void cli_note(const cli *call, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Call this between a computation and printing its results. */
void cli_progress_clear(void);
/* Whether Ctrl-C or SIGTERM has come. The exit status of a command that then succeeds is 130. */
bool cli_interrupted(void);
/* A clock that never goes back. */
double cli_seconds(void);

/* Allocation. The command, unlike the library, exits when memory runs out. */

void *cli_allocate(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
char *cli_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Text that is built by printing to `stream`. Closing hands it over, to be freed. */
typedef struct {
    FILE *stream;
    char *text;
    size_t length;
} cli_text;

void cli_text_open(cli_text *text);
char *cli_text_close(cli_text *text) __attribute__((returns_nonnull));

/* Results. */

/* A JSON number, or null for NaN and infinities. */
json_t *cli_json_number(double value);
/* As json_dumpf with those flags, but each number has only the digits that it needs. */
bool cli_write_json(FILE *stream, const json_t *value, size_t flags);
/* Prints the value on standard output, and releases it. Returns the exit status. */
int cli_print_json(json_t *value);

/* A file that replaces `path` only once it is complete; standard output if `path` is NULL or "-". */
typedef struct {
    FILE *stream;
    char *path, *temporary;
} cli_output;

/* Both return the exit status, having printed any error. Closing takes the status so far, and keeps the
 * file only if that is CLI_DONE; it accepts a zeroed output, or one that failed to open. */
int cli_output_open(cli_output *output, const char *path);
int cli_output_close(cli_output *output, int exit_status);

bool cli_is_stdout(const char *path);

/* To call before long work: refuses an output path that cannot be written, or that is the file `source`.
 * Either may be NULL. Returns the exit status. */
int cli_check_output(const char *path, const char *source);

/* Sets several keys of an object at once, from a format and values as for json_pack. */
void cli_json_add(json_t *object, const char *format, ...);

/* A number for people, to so many significant digits; but 1712000 rather than 1.712e+06. */
typedef struct {
    char text[32];
} cli_figure;

cli_figure cli_round(double value, int digits);

/* The columns that UTF-8 text takes up, and the text followed by spaces up to `width` of them. */
int cli_text_width(const char *text);
void cli_print_padded(const char *text, int width);

#endif
