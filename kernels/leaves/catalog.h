/* The leaves that a kernel can be built from. A new leaf is a profile or metric, and a row in catalog.c. */
#ifndef GPFIT_KERNELS_CATALOG_H
#define GPFIT_KERNELS_CATALOG_H

#include <stdbool.h>
#include <stddef.h>

/* X(CONSTANT, name): profile_name in profiles.h. The Matern family comes last. */
#define MATERN_PROFILES(X) X(MATERN12, matern12) X(MATERN32, matern32) X(MATERN52, matern52)
#define PROFILES(X) X(EXPONENTIAL, exponential) X(IDENTITY, identity) X(RATIONAL, rational) MATERN_PROFILES(X)

#define PROFILE_CONSTANT(constant, name) PROFILE_##constant,
typedef enum { PROFILES(PROFILE_CONSTANT) } profile_kind;
#undef PROFILE_CONSTANT

static inline bool profile_has_shape(profile_kind profile) {
    return profile == PROFILE_RATIONAL;
}

typedef enum { METRIC_SQUARED, METRIC_MISMATCH, METRIC_DOT, METRIC_SINE } metric_kind;

/* k = profile(sum over inputs of factor * lengthscale^power * metric).
 * METRIC_SINE has a period, PROFILE_RATIONAL an alpha, and METRIC_MISMATCH reads labels. */
typedef struct {
    const char *name;
    profile_kind profile;
    metric_kind metric;
    double factor;
    int power;
} leaf_type;

/* The leaf types in turn, then NULL. */
const leaf_type *leaf_type_at(size_t index);
const leaf_type *leaf_type_named(const char *name);

const char *profile_name(profile_kind profile);
const char *metric_name(metric_kind metric);

#endif
