/* Running one of Slurm's commands, with no shell between. */
#ifndef GPFIT_CORE_SWEEP_PROCESS_H
#define GPFIT_CORE_SWEEP_PROCESS_H

#include "gpfit/base.h"

/* Whether this NAME=VALUE stands for an option that `slurm.options` may not hold. No command sees those. */
bool process_variable_is_reserved(const char *entry);

/* `words` ends with NULL. *output, for the caller to free, is all that it printed on either stream.
 * An exit status other than 0 is a failure that quotes that; a missing command is bad input. */
gpfit_status process_output(char **output, const char *const *words, gpfit_error *error);

#endif
