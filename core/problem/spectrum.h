/* The periods at which the target repeats along one input, under a trend and at any spacing. */
#ifndef GPFIT_CORE_SPECTRUM_H
#define GPFIT_CORE_SPECTRUM_H

#include "core/data/encoder.h"

enum { SPECTRUM_PEAKS = 4 };

typedef struct {
    double periods[SPECTRUM_PEAKS]; /* the likeliest first, in the dataset's units */
    size_t count;                   /* 0 if there are too few distinct values, or nothing but a trend */
} spectrum_peaks;

/* False without memory. */
bool spectrum_find(spectrum_peaks *peaks, const backend_dataset *data, const encoder *coder, size_t input);

#endif
