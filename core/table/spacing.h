/* The gaps in a column of numbers or dates, for the files of this folder. */
#ifndef GPFIT_CORE_SPACING_H
#define GPFIT_CORE_SPACING_H

#include "core/table/cells.h"
#include "core/table/date.h"

/* Between distinct values, or 0 if there are no two. The values are used up. */
double median_gap(double *values, size_t count);

/* Reads a cell again, in whichever order gives the value that it has. */
bool cell_reread_date(date *parsed, const gpfit_table *table, const table_cell *cell);

#endif
