/* What a gpfit_sweep holds. */
#ifndef GPFIT_CORE_SWEEP_H
#define GPFIT_CORE_SWEEP_H

#include "core/config/document.h"
#include "gpfit/sweep.h"

struct gpfit_sweep {
    arena memory;
    const doc_node *root;
    const char *folder;      /* of the sweep file: absolute */
    const char *base_folder; /* of the base config: absolute */
    gpfit_config *base;
};

/* `path` if it is absolute, and otherwise the same file seen from `folder`. NULL without memory. */
const char *sweep_path_from(arena *memory, const char *folder, const char *path);

#endif
