/* Running one of Slurm's commands, with no shell between. */
#ifndef GPFIT_CORE_SWEEP_PROCESS_H
#define GPFIT_CORE_SWEEP_PROCESS_H

#include "gpfit/base.h"

/* `words` ends with NULL. *output, for the caller to free, is all that it printed on either stream.
 * An exit status other than 0 is a failure that quotes that; a missing command is bad input. */
gpfit_status process_output(char **output, const char *const *words, gpfit_error *error);

#endif
