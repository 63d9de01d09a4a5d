/* What the frame's own files share. Commands need only cli.h. */
#ifndef GPFIT_CLI_INTERNAL_H
#define GPFIT_CLI_INTERNAL_H

#include "app/cli/frame/cli.h"

#define CLI_TAGLINE "fast, exact Gaussian-process fitting"

extern const cli_option cli_common_options[], cli_config_options[];

/* Reads the words from the command's name on. Exits after --help or bad usage. */
cli *cli_parse(const cli_command *command, int count, char **words);

void cli_print_manual(const cli_command *const *commands);
void cli_print_completion(const cli_command *const *commands);

/* Points the call's options at the progress line and the notes. */
void cli_attach_terminal(cli *call);
void cli_catch_interrupts(void);

/* Returns the exit status. */
int cli_finish_stdout(int exit_status);

/* Prints each line of `lines` between `before` and `after`. */
void cli_print_lines(FILE *stream, const char *before, const char *lines, const char *after);

void *cli_checked(void *allocated) __attribute__((returns_nonnull));

#endif
