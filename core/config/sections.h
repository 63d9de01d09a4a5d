/* The readers of a config's `data` and `features`. Results point into the arena and the document. */
#ifndef GPFIT_CORE_SECTIONS_H
#define GPFIT_CORE_SECTIONS_H

#include "core/config/config.h"

gpfit_status data_section_read(data_spec *spec, arena *memory, const doc_node *data,
                               const search_space *space, gpfit_error *error);
gpfit_status features_read(data_spec *spec, arena *memory, const doc_node *features, gpfit_error *error);

#endif
