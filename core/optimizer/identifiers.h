/* Columns of a list of candidates that only name or number its rows. A model can learn nothing from them, and
 * a row's number would draw the search along the file. */
#ifndef GPFIT_OPTIMIZER_IDENTIFIERS_H
#define GPFIT_OPTIMIZER_IDENTIFIERS_H

#include "gpfit/table.h"

/* is_identifier[columns] marks the columns that may be, and on return those that are. The rest of
 * is_setting[columns] must then tell most rows apart by themselves. False without memory. */
bool identifiers_find(bool *is_identifier, const bool *is_setting, const gpfit_table *table);

#endif
