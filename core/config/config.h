/* What the rest of the library may ask of a config, beyond gpfit/config.h. */
#ifndef GPFIT_CORE_CONFIG_H
#define GPFIT_CORE_CONFIG_H

#include "core/config/data_spec.h"
#include "core/config/inference.h"
#include "core/config/space.h"
#include "gpfit/config.h"

/* A mapping, which lasts as long as the config. */
const doc_node *config_root(const gpfit_config *config);

/* What a relative data.file is relative to; "" for the working directory. */
const char *config_folder(const gpfit_config *config);

/* A path that the config holds, as one to open. NULL without memory. */
const char *config_resolve_path(arena *memory, const gpfit_config *config, const char *path);

/* Gives every setting with choices `ordered: false`, which is what files of format version 1 mean. */
gpfit_status config_unorder_choices(gpfit_config *config, gpfit_error *error);

/* These two copy the node, with its places. */
gpfit_status config_from_document(gpfit_config **config, const doc_node *root, const char *folder,
                                  gpfit_error *error);
gpfit_status config_set_node(gpfit_config *config, const char *key, const doc_node *value,
                             gpfit_error *error);

enum { FIT_LEAST_DRAWS = 16, FIT_MAX_STARTS = 10000, FIT_DEFAULT_ITERATIONS = 1000 };

typedef enum { STEPS_AUTO, STEPS_NEWTON, STEPS_LBFGS } fit_steps; /* fit.optimizer */

typedef struct {
    size_t starts; /* 0 if the config does not say */
    uint64_t seed;
    size_t max_iterations;
    fit_steps steps;
    bool takes_as_known; /* fit.uncertainty: none */
    size_t draws;
    inference_settings inference;
} fit_settings;

/* Everything but the kernel and its parameters. The mapping `optimizer` is left to its own reader. */
typedef struct {
    data_spec data; /* with the space's settings, and the constraint and group columns as reserved */
    search_space space;
    const char *candidates; /* the file as written, or NULL */
    fit_settings fit;
    bool weak_priors;
} config_settings;

/* The result points into the arena and the config. No key is required here, not even data.target. */
gpfit_status config_read_settings(config_settings *settings, arena *memory, const gpfit_config *config,
                                  gpfit_error *error);

/* Reads data.file, in the format that the config gives. */
gpfit_status config_read_table(gpfit_table **table, const gpfit_config *config, gpfit_error *error);

#endif
