/* The man page, written from the commands' own definitions. */
#include "app/cli/frame/internal.h"

/* \& keeps a line that starts with a dot or an apostrophe from being read as a request. */
static void print_text(const char *text) {
    fputs("\\&", stdout);
    for (; *text; text++) {
        const char *escaped = *text == '\\'   ? "\\e"
                              : *text == '-'  ? "\\-"
                              : *text == '\'' ? "\\(aq"
                              : *text == '\n' ? "\n\\&"
                                              : NULL;
        if (escaped)
            fputs(escaped, stdout);
        else
            putchar(*text);
    }
}

static void print_options(const cli_option *options) {
    for (const cli_option *option = options; option && option->name; option++) {
        fputs(".TP\n\\fB", stdout);
        if (option->letter)
            printf("\\-%c, ", option->letter);
        fputs("\\-\\-", stdout);
        print_text(option->name);
        if (option->placeholder) {
            fputs(" \\fI", stdout);
            print_text(option->placeholder);
        }
        fputs("\\fR\n", stdout);
        print_text(option->help);
        puts(".");
    }
}

static void print_command(const cli_command *command) {
    printf(".SS %s\n.nf\n", command->name);
    char before[64];
    snprintf(before, sizeof before, "\\fBgpfit %s\\fR ", command->name);
    cli_print_lines(stdout, before, command->usage, "\n");
    puts(".fi\n.PP");
    print_text(command->description);
    putchar('\n');
    print_options(command->options);
    puts(".PP\nFor example:\n.RS\n.EX");
    print_text(command->examples);
    puts("\n.EE\n.RE");
}

void cli_print_manual(const cli_command *const *commands) {
    printf(".TH GPFIT 1 \"\" \"gpfit %s\" \"User Commands\"\n", gpfit_version());
    puts(".nh\n.ad l\n.SH NAME\ngpfit \\- " CLI_TAGLINE "\n"
         ".SH SYNOPSIS\n\\fBgpfit\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR...] \\fIARGUMENT\\fR...\n.br\n"
         "\\fBgpfit \\-\\-help\\fR | \\fB\\-\\-version\\fR | \\fB\\-\\-man\\fR | \\fB\\-\\-completion\\fR\n"
         ".SH DESCRIPTION\n"
         "gpfit fits exact Gaussian-process regression models to CSV tables, predicts with them, compares "
         "them, "
         "and chooses the next experiments to run. A model is described by a YAML config, or by nothing more "
         "than a table and the name of its target column.\n.PP\n"
         "Results go to standard output. Progress, notes and errors go to standard error.\n"
         ".SH COMMANDS");
    for (const cli_command *const *command = commands; *command; command++)
        print_command(*command);

    puts(".SH COMMON OPTIONS");
    print_options(cli_common_options);
    fputs(".SH CHANGES TO THE CONFIG\nThese apply to", stdout);
    const char *separator = " ";
    for (const cli_command *const *command = commands; *command; command++)
        if ((*command)->takes_config) {
            printf("%s\\fB%s\\fR", separator, (*command)->name);
            separator = ", ";
        }
    puts(".");
    print_options(cli_config_options);
    puts(".SH ENVIRONMENT\n.TP\n.B GPFIT_ISA\n"
         "Forces the CPU back end's instruction set: avx512, avx2 or baseline.\n"
         ".SH EXIT STATUS\n.TP\n.B 0\nDone.\n.TP\n.B 1\nThe computation, or a write, failed.\n"
         ".TP\n.B 2\nBad usage or input.\n.TP\n.B 130\nStopped by Ctrl-C or SIGTERM.");
}
