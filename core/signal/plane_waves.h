/* The waves cos(2 pi sum of x / period + phase) that the target has over several inputs together. */
#ifndef GPFIT_CORE_PLANE_WAVES_H
#define GPFIT_CORE_PLANE_WAVES_H

#include "core/data/dataset.h"

enum { WAVE_MOST_INPUTS = 4, MOST_WAVES = 6 };

/* Those that noise would hardly give, the strongest first. */
typedef struct {
    double periods[MOST_WAVES][WAVE_MOST_INPUTS]; /* in the dataset's units */
    size_t count;
} plane_waves;

/* Unless `tasks` is -1, the labels of that input may each have a phase of their own. False without memory. */
bool plane_waves_find(plane_waves *waves, const dataset *data, const int *inputs, size_t count, int tasks);

#endif
