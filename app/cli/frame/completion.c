/* Bash completion, written from the commands' own definitions. */
#include "app/cli/frame/internal.h"

static void print_names(const cli_option *options) {
    for (const cli_option *option = options; option && option->name; option++)
        printf(" --%s", option->name);
}

/* A case for each option whose value is not the name of a file. */
static void print_values(const char *command, const cli_option *options) {
    for (const cli_option *option = options; option && option->name; option++) {
        if (option->flag || option->text)
            continue;
        printf("    %s:--%s) words='", command, option->name);
        for (const char *letter = option->choice ? option->placeholder : ""; *letter; letter++)
            putchar(*letter == '|' ? ' ' : *letter);
        puts("' ;;");
    }
}

void cli_print_completion(const cli_command *const *commands) {
    puts("# Bash completion for gpfit. To load it: source <(gpfit --completion)\n"
         "_gpfit() {\n"
         "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} words=files\n"
         "    # Bash splits --option=value into three words.\n"
         "    [[ $word == = ]] && word=\n"
         "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD-2]}\n"
         "    local command=${COMP_WORDS[1]}\n"
         "    ((COMP_CWORD == 1)) && command=help\n"
         "    [[ $word == -* ]] && before=options\n"
         "    case $command:$before in\n"
         "    help:options) words='--help --version --man --completion' ;;");
    fputs("    help:*) words='", stdout);
    for (const cli_command *const *command = commands; *command; command++)
        printf("%s ", (*command)->name);
    puts("' ;;");
    for (const cli_command *const *command = commands; *command; command++) {
        printf("    %s:options) words='--help", (*command)->name);
        print_names((*command)->options);
        print_names((*command)->takes_config ? cli_config_options : NULL);
        print_names(cli_common_options);
        puts("' ;;");
        print_values((*command)->name, (*command)->options);
    }
    print_values("*", cli_config_options);
    print_values("*", cli_common_options);
    puts("    esac\n"
         "    if [[ $words == files ]]; then\n"
         "        compopt -o default\n"
         "        COMPREPLY=()\n"
         "    else\n"
         "        mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
         "    fi\n"
         "}\n"
         "complete -F _gpfit gpfit");
}
