/* The gpfit command: picks a subcommand and runs it. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "app/cli/frame/internal.h"
#include "app/cli/model/model.h"

#define COMMAND(name) extern const cli_command name;
#include "command_list.inc"
#undef COMMAND

static const cli_command *const cli_commands[] = {
#define COMMAND(name) &(name),
#include "command_list.inc"
    NULL};

static void print_overview(FILE *stream) {
    fputs("gpfit: " CLI_TAGLINE "\n\nUsage: gpfit COMMAND [OPTION...] ARGUMENT...\n\nCommands:\n", stream);
    for (const cli_command *const *command = cli_commands; *command; command++)
        fprintf(stream, "  %-12s %s\n", (*command)->name, (*command)->summary);
    fputs("\nExample:\n"
          "  gpfit fit runs.csv --target yield -o model.json\n"
          "  gpfit predict model.json planned.csv\n\n"
          "'gpfit COMMAND --help' describes a command. In place of a command, --version prints\n"
          "the version, --man the man page, and --completion a script for bash.\n",
          stream);
}

static int load_and_run(const cli_command *command, cli *call) {
    const char *output = command->output ? *command->output : NULL;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_config *config = NULL;
    gpfit_model *model = NULL;
    int exit_status = cli_check_output(output, call->arguments[0]);
    if (!exit_status)
        exit_status = cli_load_config(call, call->arguments[0], &config);
    if (!exit_status)
        exit_status = cli_check_output_spares_data(output, config);
    if (!exit_status && command->run_on_model &&
        gpfit_model_create(&model, config, NULL, &call->options, &error))
        exit_status = cli_fail(&error);
    if (!exit_status)
        exit_status =
            command->run_on_model ? command->run_on_model(call, model) : command->run_on_config(call, config);
    gpfit_model_free(model);
    gpfit_config_free(config);
    return exit_status;
}

static int run_command(const char *name, int count, char **words) {
    const cli_command *const *command = cli_commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    if (!*command)
        return cli_error(CLI_BAD_USAGE, "%s'%s' is not a command; 'gpfit --help' lists them",
                         name[0] == '-' ? "the command comes before its options, and " : "", name);

    cli *call = cli_parse(*command, count, words);
    cli_attach_terminal(call);
    if ((*command)->interruptible)
        cli_catch_interrupts();
    int exit_status = (*command)->run ? (*command)->run(call) : load_and_run(*command, call);
    cli_progress_clear();
    return exit_status;
}

static int dispatch(int count, char **words) {
    const char *first = words[0];
    bool wants_help = !strcmp(first, "help") || !strcmp(first, "--help") || !strcmp(first, "-h");
    if (wants_help && count > 1)
        return run_command(words[1], 2, (char *[]){words[1], "--help", NULL});
    if (wants_help)
        print_overview(stdout);
    else if (!strcmp(first, "--version") || !strcmp(first, "-V"))
        printf("gpfit %s\n", gpfit_version());
    else if (!strcmp(first, "--man"))
        cli_print_manual(cli_commands);
    else if (!strcmp(first, "--completion"))
        cli_print_completion(cli_commands);
    else
        return run_command(first, count, words);
    return CLI_DONE;
}

/* A write past `ulimit -f` then fails like any other, and is undone. Unlike SIG_IGN, a handler does not pass
 * to the commands that gpfit starts. */
static void let_write_fail(int number) {
    (void)number;
}

/* A closed one would go to the next file that is opened, and messages would overwrite that file. Results for
 * a closed standard output still fail to be written. */
static void occupy_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", descriptor == STDERR_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv) {
    occupy_standard_descriptors();
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = let_write_fail}, NULL);
    if (argc < 2) {
        print_overview(stderr);
        return CLI_BAD_USAGE;
    }
    int exit_status = cli_finish_stdout(dispatch(argc - 1, argv + 1));
    return !exit_status && cli_interrupted() ? CLI_INTERRUPTED : exit_status;
}
