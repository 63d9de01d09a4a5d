/* A scrambled Halton sequence, in any number of dimensions. Each point is uniform, and together they
 * are more even than independent ones. */
#ifndef GPFIT_CORE_HALTON_H
#define GPFIT_CORE_HALTON_H

#include <gsl/gsl_rng.h>
#include <stdint.h>

enum { HALTON_DIGITS = 32 };

/* Digit k of an index, in a prime base, becomes (factors[k] * digit + offsets[k]) mod base. */
typedef struct {
    uint32_t base, digits;
    uint32_t factors[HALTON_DIGITS], offsets[HALTON_DIGITS];
} halton_axis;

void halton_scramble(halton_axis *axes, size_t count, gsl_rng *random);

/* One coordinate of the point with that index, in [0, 1). */
double halton_at(const halton_axis *axis, size_t index);

#endif
