/* Few points from which every "A with B's value of one raw column" can be put together.
 *
 * A column changes only the inputs that are made from it. Columns that share no input can take B's values in
 * the same point, and each input there is what it would be with its own column swapped alone. Without
 * features, that one point is B. */
#ifndef GPFIT_CORE_SWAP_PLAN_H
#define GPFIT_CORE_SWAP_PLAN_H

#include "core/base/memory.h"
#include "core/data/encoder.h"
#include "kernels/work.h"

/* The first point is A and the last is B. There is a swap for each raw column, then one that leaves A as it
 * is, and one that makes it B. False without memory. */
bool swap_plan_make(input_swaps *plan, const encoder *coder, const program *compiled, arena *memory);

#endif
