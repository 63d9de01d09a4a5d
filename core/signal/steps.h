/* Where a signal changes its level along one input. */
#ifndef GPFIT_CORE_STEPS_H
#define GPFIT_CORE_STEPS_H

#include "core/data/dataset.h"

enum { MOST_STEPS = 6 };

/* In the input's own units. Each is the best once the signal has been cut at those before it. */
typedef struct {
    double positions[MOST_STEPS];
    size_t count;
} signal_steps;

/* signal[data->rows]. Unless `tasks` is -1, the labels of that input may each step their own way. False
 * without memory. */
bool steps_find(signal_steps *steps, const dataset *data, const double *signal, size_t input, int tasks);

#endif
