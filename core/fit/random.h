/* GSL's generator without an allocation, since GSL aborts when one fails. */
#ifndef GPFIT_CORE_RANDOM_H
#define GPFIT_CORE_RANDOM_H

#include <gsl/gsl_rng.h>
#include <stdint.h>

typedef struct {
    gsl_rng generator;
    unsigned long state[3]; /* what gsl_rng_taus2 needs */
} random_storage;

/* A generator that lives in `storage`. Streams of one seed are unrelated, as are neighbouring seeds. */
static inline gsl_rng *random_stream(random_storage *storage, uint64_t seed, uint64_t stream) {
    uint64_t mixed = (seed * 0x9e3779b97f4a7c15u ^ stream) + 0x632be59bd9b4e019u;
    for (int round = 0; round < 2; round++)
        mixed = (mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9u;
    storage->generator = (gsl_rng){gsl_rng_taus2, storage->state};
    gsl_rng_set(&storage->generator, mixed >> 32); /* it takes 32 bits */
    return &storage->generator;
}

#endif
