#ifndef GPFIT_KERNELS_HASH_H
#define GPFIT_KERNELS_HASH_H

#include <stddef.h>
#include <stdint.h>

/* FNV-1a, continuing from `hash`, which is 0 at first. Stored files depend on its values. */
static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    hash = hash ? hash : 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash;
}

/* SplitMix64's finalizer: every bit of the result depends on every bit of x. */
static inline uint64_t hash_scramble(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

#endif
