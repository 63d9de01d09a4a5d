/* GSL's generator without its allocation, since GSL aborts when that fails. */
#ifndef GPFIT_CORE_RANDOM_H
#define GPFIT_CORE_RANDOM_H

#include <alloca.h>
#include <gsl/gsl_rng.h>
#include <stdint.h>

/* Streams of one seed are unrelated, as are neighbouring seeds. */
static inline gsl_rng *random_reseed(gsl_rng *random, uint64_t seed, uint64_t stream) {
    uint64_t mixed = (seed * 0x9e3779b97f4a7c15u ^ stream) + 0x632be59bd9b4e019u;
    for (int round = 0; round < 2; round++)
        mixed = (mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9u;
    gsl_rng_set(random, mixed >> 32); /* it takes 32 bits */
    return random;
}

/* A generator that lasts to the end of the caller's block. */
#define random_stream(seed, stream)                                                                          \
    random_reseed(&(gsl_rng){gsl_rng_taus2, alloca(gsl_rng_taus2->size)}, seed, stream)

#endif
