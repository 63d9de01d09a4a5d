/* The `slurm` section of a sweep file or a config, and submitting by it. */
#ifndef GPFIT_CORE_SWEEP_SLURM_H
#define GPFIT_CORE_SWEEP_SLURM_H

#include "core/config/document.h"

/* The words of a command. Once memory has run out, `failed` stays set and nothing more is added. */
typedef struct {
    arena memory;
    const char **words; /* ends with NULL */
    size_t count;
    bool failed;
} command_line;

void command_add(command_line *command, const char *format, ...) __attribute__((format(printf, 2, 3)));

typedef struct {
    size_t tasks;       /* the most in the array */
    size_t max_running; /* 0 for no limit */
} slurm_array;

/* Checks the section, which may be NULL, and adds the sbatch options that it asks for. */
gpfit_status slurm_read_settings(slurm_array *array, command_line *sbatch, const doc_node *section,
                                 gpfit_error *error);

/* The most tasks that this cluster allows in an array numbered from 0. */
size_t slurm_array_limit(void);

/* The first words of a submission, whose logs go into `folder` and are named by Slurm's `pattern`. */
void slurm_begin_sbatch(command_line *sbatch, const char *name, const char *folder, const char *pattern);

gpfit_status slurm_run_sbatch(uint64_t *job, const command_line *sbatch, const gpfit_options *options,
                              gpfit_error *error);

#endif
