/* Putting a trial's settings and number into the user's command, whose words end with NULL. */
#ifndef GPFIT_CLI_OPTIMIZE_ARGUMENTS_H
#define GPFIT_CLI_OPTIMIZE_ARGUMENTS_H

#include "app/cli/commands/optimize/job.h"

/* Says so if a placeholder seems misspelt, or a setting has none. */
void arguments_check(const cli *call, char *const *command, const gpfit_optimizer *optimizer);

bool arguments_hold_number(char *const *command, const gpfit_optimizer *optimizer);

char **arguments_fill(char *const *command, const gpfit_optimizer *optimizer, const job *trial);
void arguments_free(char **arguments);

#endif
