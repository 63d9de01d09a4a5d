/* A config: the YAML document that describes data, a model and a search space. Include gpfit.h.
 *
 * Reading or editing one checks only that it is YAML. Its keys and values are checked when it is
 * used, or by gpfit_config_check. A config that nobody edits may be used from several threads. */
#ifndef GPFIT_CONFIG_H
#define GPFIT_CONFIG_H

#include "base.h"

typedef struct gpfit_config gpfit_config;

/* An empty config: the default model, once data.target is set. */
GPFIT_API gpfit_status gpfit_config_create(gpfit_config **config, gpfit_error *error);

/* From a file, whose folder data.file is then relative to. */
GPFIT_API gpfit_status gpfit_config_read(gpfit_config **config, const char *path, gpfit_error *error);

/* From YAML text. Messages call it `name`, which may be NULL. */
GPFIT_API gpfit_status gpfit_config_parse(gpfit_config **config, const char *yaml, const char *name,
                                          gpfit_error *error);

GPFIT_API gpfit_status gpfit_config_copy(gpfit_config **copy, const gpfit_config *config, gpfit_error *error);
GPFIT_API void gpfit_config_free(gpfit_config *config);

/* Sets a dotted key, such as "fit.starts" or "kernel.sum.0.scale", to a YAML value. A number picks
 * an item of a list, and double quotes enclose a part that holds a dot. On failure nothing changes. */
GPFIT_API gpfit_status gpfit_config_set(gpfit_config *config, const char *key, const char *yaml,
                                        gpfit_error *error);

/* Set a key to text, or a list of texts, taken literally: use these for the names of columns. */
GPFIT_API gpfit_status gpfit_config_set_text(gpfit_config *config, const char *key, const char *text,
                                             gpfit_error *error);
GPFIT_API gpfit_status gpfit_config_set_texts(gpfit_config *config, const char *key, const char *const *texts,
                                              size_t count, gpfit_error *error);

/* Replaces data.file with a path that is relative to the working directory, or "-". */
GPFIT_API gpfit_status gpfit_config_set_data_file(gpfit_config *config, const char *path, gpfit_error *error);

/* Whether a dotted key has a value other than null. */
GPFIT_API bool gpfit_config_has(const gpfit_config *config, const char *key);

/* The single value at a dotted key as it is written, or else NULL. It lasts as long as the config. */
GPFIT_API const char *gpfit_config_text(const gpfit_config *config, const char *key);

/* data.file as a path to open, for gpfit_free. It is an error if there is none. */
GPFIT_API gpfit_status gpfit_config_data_path(const gpfit_config *config, char **path, gpfit_error *error);

/* Checks everything but the kernel and its parameters, which need the data. */
GPFIT_API gpfit_status gpfit_config_check(const gpfit_config *config, gpfit_error *error);

/* The config as YAML, for gpfit_free. Aliases are written out, and comments are not kept. */
GPFIT_API gpfit_status gpfit_config_to_yaml(const gpfit_config *config, char **yaml, gpfit_error *error);

#endif
