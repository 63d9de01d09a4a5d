/* Empty inputs, under `empty_inputs: auto`. The training rows that are most like a row in its other inputs
 * lend it their values. It is placed at their mean, and the function's spread over them adds to its variance.
 */
#ifndef GPFIT_CORE_GAPS_H
#define GPFIT_CORE_GAPS_H

#include "core/definition/definition.h"

enum { GAP_DONORS = 24 };

bool row_has_gap(const encoded_rows *rows, size_t row, size_t width);

/* points[GAP_DONORS][inputs]: one of `rows`, with the values of each donor in turn. */
void gaps_complete(double *points, const definition *source, const encoded_rows *rows, size_t row);

/* Moves the empty cells of `count` rows, which may be the training rows themselves. False without memory. */
bool gaps_fill(encoded_rows *rows, size_t count, const definition *source);

/* Gives each training row with gaps the share of the target's variance that its empty inputs are of all, as a
 * first guess of what they add. Classes and counts have no variance to add to. False without memory. */
bool gaps_guess_noise(definition *source);

#endif
