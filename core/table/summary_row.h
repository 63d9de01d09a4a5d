/* For a reader that set may_end_in_summary, because it knows better which rows are data. */
#ifndef GPFIT_CORE_SUMMARY_ROW_H
#define GPFIT_CORE_SUMMARY_ROW_H

#include "core/table/table.h"

/* An error if the last row seems to hold the totals or the means of the others. */
gpfit_status table_check_last_row(const gpfit_table *table, gpfit_error *error);

bool table_ends_in_totals(const gpfit_table *table);
bool label_says_mean(const char *label);

#endif
