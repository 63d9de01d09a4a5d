/* The readers of a config's `data` and `features`. Results point into the arena and the document. */
#ifndef GPFIT_CORE_SECTIONS_H
#define GPFIT_CORE_SECTIONS_H

#include "core/config/config.h"

gpfit_status data_section_read(data_spec *spec, arena *memory, const doc_node *data,
                               const search_space *space, gpfit_error *error);
gpfit_status input_rules_read(data_spec *spec, arena *memory, const doc_node *data, bool has_space,
                              gpfit_error *error);
gpfit_status features_read(data_spec *spec, arena *memory, const doc_node *features, gpfit_error *error);
/* `likelihood`, and the columns that `noise`, `mean` and `data` name for it. After data_section_read. */
gpfit_status observation_section_read(data_spec *spec, arena *memory, const doc_node *root,
                                      gpfit_error *error);

/* One column, and a column or a list of them. */
gpfit_status read_name(data_name *name, const doc_node *node, const char *what, gpfit_error *error);
gpfit_status read_names(data_names *names, arena *memory, const doc_node *node, const char *what,
                        gpfit_error *error);

/* Each *_read takes the `data` section. Its *_complete follows once the rest of the config is read. */
gpfit_status targets_read(data_spec *spec, arena *memory, const doc_node *data, gpfit_error *error);
gpfit_status targets_complete(data_spec *spec, const doc_node *root, gpfit_error *error);
gpfit_status selection_read(data_spec *spec, arena *memory, const doc_node *data, gpfit_error *error);
gpfit_status selection_complete(data_spec *spec, const doc_node *root, uint64_t seed, gpfit_error *error);

#endif
