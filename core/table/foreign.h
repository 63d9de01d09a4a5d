/* Files that hold tables, but not as text. */
#ifndef GPFIT_CORE_FOREIGN_H
#define GPFIT_CORE_FOREIGN_H

#include "core/table/cells.h"

/* An error that names the kind of file and a way to convert it, if its first block is of a known kind. */
gpfit_status foreign_refuse(const byte_buffer *start, const char *name, gpfit_error *error);

#endif
