/* Cycles in values along one input, in O(n log n). */
#ifndef GPFIT_CORE_SERIES_H
#define GPFIT_CORE_SERIES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t count;
    double *times; /* ascending from 0 to 1, so that a frequency is a number of cycles */
    double *values;
} series;

typedef struct {
    double frequency;
    double evidence;    /* in nats; 0 if there is no cycle */
    double frequencies; /* how many independent ones were searched */
} cycle;

/* The highest peak of the periodogram, from `lowest` up. For white noise, its evidence at any one frequency
 * is exponential with mean 1. Both functions return false without memory. */
bool series_peak(cycle *found, const series *data, double lowest);

/* The cycle that most raises the likelihood of a line, a Matern 3/2 process and noise, each refitted to it.
 * Unlike a peak, that tells a cycle from a smooth random function, which also has most power in a few bins.
 */
bool series_cycle(cycle *found, const series *data, double lowest);

#endif
