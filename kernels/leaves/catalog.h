/* The leaves that a kernel can be built from: k = profile(sum over inputs of weight * metric). The formulas
 * are in metrics.h and profiles.h, and all else that the library knows of a leaf is declared here and in
 * catalog.c. */
#ifndef GPFIT_KERNELS_CATALOG_H
#define GPFIT_KERNELS_CATALOG_H

#include <stdbool.h>
#include <stddef.h>

/* X(CONSTANT, name, operations for a pair). An exponential is 18, a logarithm 24, and a root or division 1.
 */
#define MATERN_PROFILES(X) X(MATERN12, matern12, 19) X(MATERN32, matern32, 20) X(MATERN52, matern52, 22)
#define PROFILES(X)                                                                                          \
    X(EXPONENTIAL, exponential, 18) X(IDENTITY, identity, 0) X(RATIONAL, rational, 44) MATERN_PROFILES(X)

/* Those of two inputs, and then those of an angle, which have a period and take each row's sine and cosine.
 */
#define PLAIN_METRICS(X) X(SQUARED, squared, 3) X(MISMATCH, mismatch, 3) X(DOT, dot, 2)
#define ANGLE_METRICS(X) X(SINE, sine, 4)
#define ALL_METRICS(X) PLAIN_METRICS(X) ANGLE_METRICS(X)

#define PROFILE_CONSTANT(constant, name, operations) PROFILE_##constant,
#define METRIC_CONSTANT(constant, name, operations) METRIC_##constant,
typedef enum { PROFILES(PROFILE_CONSTANT) } profile_kind;
typedef enum { ALL_METRICS(METRIC_CONSTANT) } metric_kind;

typedef struct {
    const char *name;
    double operations;
} formula_facts;

extern const formula_facts profile_formulas[], metric_formulas[];

#define IS_PROFILE(constant, name, operations) || profile == PROFILE_##constant
#define IS_METRIC(constant, name, operations) || metric == METRIC_##constant

static inline bool profile_is_matern(profile_kind profile) {
    return false MATERN_PROFILES(IS_PROFILE);
}

/* Of s^power in the polynomial that multiplies exp(-s). */
static inline double matern_coefficient(profile_kind profile, int power) {
    return (int)profile - PROFILE_MATERN12 < power ? 0 : power == 2 ? 1.0 / 3 : 1;
}

static inline bool profile_has_shape(profile_kind profile) {
    return profile == PROFILE_RATIONAL;
}

/* Whether profile(p) profile(q) = profile(p + q). */
static inline bool profile_multiplies(profile_kind profile) {
    return profile == PROFILE_EXPONENTIAL;
}

static inline bool metric_has_period(metric_kind metric) {
    return false ANGLE_METRICS(IS_METRIC);
}

static inline bool metric_reads_labels(metric_kind metric) {
    return metric == METRIC_MISMATCH;
}

/* What a leaf is for, which decides how its lengthscale is guessed, searched and described. */
typedef enum { ROLE_DISTANCE, ROLE_TREND, ROLE_CYCLE, ROLE_LABELS } leaf_role;

typedef struct {
    const char *key; /* in a config; NULL after the last */
    bool per_input;  /* unless `ard` is off */
} leaf_parameter;

typedef struct {
    const char *name;
    profile_kind profile;
    metric_kind metric;
    double factor; /* weight = factor * lengthscale^power */
    int power;
    leaf_role role;
    const char *manner; /* of a distance: "changes ... with x" */
    leaf_parameter parameters[4];
} leaf_type;

/* The leaf types in turn, then NULL. */
const leaf_type *leaf_type_at(size_t index);
const leaf_type *leaf_type_named(const char *name);

bool leaf_has_parameter(const leaf_type *leaf, const char *key);

#endif
