/* The rows that a config picks: data.where, and then data.rows or data.sample. */
#ifndef GPFIT_CORE_SELECTION_H
#define GPFIT_CORE_SELECTION_H

#include "core/data/row.h"

/* Of a row that has been read FOR_FILTER. */
bool row_is_wanted(const row_cursor *cursor);

/* Notes each value of data.where that no row has, as after a slip of the pen. */
gpfit_status selection_note_unmatched(const encoder *self, const gpfit_table *table,
                                      const gpfit_options *options, gpfit_error *error);

/* Cuts rows[*count] down to the first or the drawn ones. The outputs of one row stay together. `options` may
 * be NULL. */
void selection_take(const encoder *self, const gpfit_table *table, size_t *rows, size_t *count,
                    const gpfit_options *options);

#endif
