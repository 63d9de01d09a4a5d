/* The periods at which a signal repeats along one input, under a trend and at any spacing. */
#ifndef GPFIT_CORE_SPECTRUM_H
#define GPFIT_CORE_SPECTRUM_H

#include "core/data/dataset.h"

enum { SPECTRUM_APART = 4, SPECTRUM_PEAKS = 16 };

/* The likeliest first. The first `apart` are no side lobes of each other; the rest may be, since uneven
 * sampling can raise a side lobe above its peak. */
typedef struct {
    double periods[SPECTRUM_PEAKS]; /* in the dataset's units */
    size_t count, apart;            /* 0 if there are too few distinct values, or nothing but a trend */
    bool stands_out;                /* whether noise would hardly give the first */
    double shortest;                /* the least period that the sampling can tell from longer ones */
} spectrum_peaks;

/* signal[data->rows] stands for the target. Unless `tasks` is -1, the labels of that input may each have a
 * phase of their own. False without memory. */
bool spectrum_find(spectrum_peaks *peaks, const dataset *data, const double *signal, size_t input, int tasks);

#endif
