/* Turns the option tables into argp's, and stores what the user gave. */
#include <argp.h>
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/frame/internal.h"

static cli call = {.options = GPFIT_INIT(gpfit_options)};
static int backend, gpu_wait;
static size_t threads;
static const char *device;

const cli_option cli_common_options[] = {
    {"json", 0, NULL, "Print the results as JSON", .flag = &call.json},
    {"quiet", 'q', NULL, "Print no progress or notes", .flag = &call.quiet},
    {"seed", 0, "N", "Seed everything that is random", .count = &call.seed},
    {"threads", 0, "N", "Use N threads (default: all that this process may use)", .count = &threads},
    {"backend", 0, "auto|cpu|cuda", "Where to compute (default: auto)", .choice = &backend},
    {"device", 0, "N|all", "Which GPU to use, or all that are visible (default: 0)", .text = &device},
    {"gpu-wait", 0, "sleep|spin", "How to wait for the GPU; spin keeps a core busy (default: sleep)",
     .choice = &gpu_wait},
    {0}};

const cli_option cli_config_options[] = {
    {"data", 0, "FILE", "Read this table in place of data.file", .text = &call.data},
    {"set", 0, "KEY=VALUE", "Set any dotted key to a YAML value; may be repeated", .list = &call.sets},
    {"target", 0, "COLUMN", "The column to model; with it, a table can stand for the config",
     .text = &call.target},
    {"inputs", 0, "A,B,...", "The columns to model it by", .list = &call.inputs},
    {"ignore", 0, "A,B,...", "Columns to leave out", .list = &call.ignore},
    {0}};

enum { MOST_OPTIONS = 64, FIRST_LONG_KEY = 256 };

typedef struct {
    const cli_command *command;
    struct argp_option entries[MOST_OPTIONS + 1];
    const cli_option *sources[MOST_OPTIONS]; /* NULL for a heading */
    int count;
} parser;

static void add_group(parser *self, const char *heading, const cli_option *options, int group) {
    if (!options)
        return;
    self->entries[self->count++] = (struct argp_option){.doc = heading, .group = group};
    for (const cli_option *option = options; option->name; option++) {
        int key = option->letter ? option->letter : FIRST_LONG_KEY + self->count;
        self->sources[self->count] = option;
        self->entries[self->count++] =
            (struct argp_option){option->name, key, option->placeholder, 0, option->help, group};
    }
}

static size_t read_count(struct argp_state *state, const cli_option *option, const char *value) {
    char *end;
    errno = 0;
    unsigned long long count = strtoull(value, &end, 10);
    if (!isdigit((unsigned char)*value) || *end || count < option->least)
        argp_error(state, "--%s takes a whole number, %zu or more, not '%s'", option->name, option->least,
                   value);
    if (errno || count > (option->count == &call.seed ? LLONG_MAX : INT_MAX))
        argp_error(state, "--%s %s is too large", option->name, value);
    return count;
}

static double read_number(struct argp_state *state, const cli_option *option, const char *value) {
    char *end;
    double number = strtod(value, &end);
    if (end == value || *end || !isfinite(number))
        argp_error(state, "--%s takes a number, not '%s'", option->name, value);
    return number;
}

static int read_choice(struct argp_state *state, const cli_option *option, const char *value) {
    const char *rest = option->placeholder;
    for (int index = 0; *rest; index++) {
        size_t length = strcspn(rest, "|");
        if (length == strlen(value) && !strncmp(rest, value, length))
            return index;
        rest += length + (rest[length] == '|');
    }
    argp_error(state, "--%s takes %s, not '%s'", option->name, option->placeholder, value);
    return 0;
}

static int read_device(struct argp_state *state, const cli_option *option, const char *value) {
    if (strcmp(value, "all") == 0)
        return GPFIT_ALL_DEVICES;
    if (!isdigit((unsigned char)*value))
        argp_error(state, "--%s takes a whole number, 0 or more, or all, not '%s'", option->name, value);
    return (int)read_count(state, option, value);
}

static void store(struct argp_state *state, const cli_option *option, const char *value) {
    if (option->text == &call.target && call.target && strcmp(call.target, value) != 0)
        argp_error(state,
                   "--target is given twice, as '%s' and '%s'; to model several together, use --set "
                   "'data.target=[A, B]'",
                   call.target, value);
    if (option->text == &device)
        call.options.device = read_device(state, option, value);
    else if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = value;
    else if (option->count)
        *option->count = read_count(state, option, value);
    else if (option->number)
        *option->number = read_number(state, option, value);
    else if (option->choice)
        *option->choice = read_choice(state, option, value);
    else {
        cli_list *list = option->list;
        if (!list->items)
            list->items = cli_allocate(state->argc, sizeof *list->items);
        list->items[list->count++] = value;
    }
    call.has_seed |= option->count == &call.seed;
}

static error_t parse_key(int key, char *value, struct argp_state *state) {
    const parser *self = state->input;
    const cli_command *command = self->command;
    if (key == ARGP_KEY_ARGS) {
        call.arguments = state->argv + state->next;
        call.argument_count = state->argc - state->next;
        return 0;
    }
    if (key == ARGP_KEY_END) {
        if (call.argument_count < command->least_arguments)
            argp_error(state, "expected %.*s", (int)strcspn(command->usage, "\n"), command->usage);
        if (call.argument_count > command->most_arguments)
            argp_error(state, "unexpected argument '%s'", call.arguments[command->most_arguments]);
        return 0;
    }
    for (int i = 0; i < self->count; i++)
        if (self->sources[i] && self->entries[i].key == key) {
            store(state, self->sources[i], value);
            return 0;
        }
    return ARGP_ERR_UNKNOWN;
}

/* argp would break a long line at any space, and it could then no longer be pasted into a shell. */
static void print_example(FILE *stream, const char *line, int length) {
    enum { ROOM = 70 };
    fputs("  ", stream);
    while (length > ROOM) {
        int cut = ROOM;
        while (cut > 0 && !(line[cut] == ' ' && line[cut + 1] == '-'))
            cut--;
        if (!cut)
            break;
        fprintf(stream, "%.*s \\\n      ", cut, line);
        line += cut + 1;
        length -= cut + 1;
    }
    fprintf(stream, "%.*s\n", length, line);
}

/* argp prints what comes before the \v above the options, and the rest below them. */
static char *help_text(const cli_command *command) {
    cli_text help;
    cli_text_open(&help);
    fprintf(help.stream, "\n%s\vExample%s:\n", command->description,
            strchr(command->examples, '\n') ? "s" : "");
    for (const char *line = command->examples; *line;) {
        int length = (int)strcspn(line, "\n");
        print_example(help.stream, line, length);
        line += length + (line[length] == '\n');
    }
    return cli_text_close(&help);
}

cli *cli_parse(const cli_command *command, int count, char **words) {
    parser self = {.command = command};
    add_group(&self, "Options:", command->options, 1);
    add_group(&self, "Changes to the config:", command->takes_config ? cli_config_options : NULL, 2);
    add_group(&self, "Common options:", cli_common_options, 3);

    char *help = help_text(command), *name = cli_format("gpfit %s", command->name), *typed = words[0];
    struct argp argp = {
        .options = self.entries, .parser = parse_key, .args_doc = command->usage, .doc = help};
    argp_err_exit_status = CLI_BAD_USAGE;
    call.arguments = words + count;
    words[0] = name;
    error_t failed = argp_parse(&argp, count, words, 0, NULL, &self);
    words[0] = typed;
    free(help);
    free(name);
    if (failed)
        exit(cli_error(CLI_FAILED, "cannot read the options: %s", strerror(failed)));

    call.options.backend = (gpfit_backend)backend;
    call.options.gpu_wait = (gpfit_gpu_wait)gpu_wait;
    call.options.threads = (int)threads;
    return &call;
}
