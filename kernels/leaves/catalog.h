/* The leaves that a kernel can be built from: k = profile(sum over inputs of weight * metric). The formulas
 * are in metrics.h and profiles.h, and all else that the library knows of a leaf is declared here and in
 * catalog.c. */
#ifndef GPFIT_KERNELS_CATALOG_H
#define GPFIT_KERNELS_CATALOG_H

#include <stdbool.h>
#include <stddef.h>

#include "kernels/leaves/parameter_kind.h"

/* X(CONSTANT, name, operations for a pair). An exponential is 18, a logarithm 24, and a root or division 1.
 */
#define MATERN_PROFILES(X) X(MATERN12, matern12, 19) X(MATERN32, matern32, 20) X(MATERN52, matern52, 22)
#define PROFILES(X)                                                                                          \
    X(EXPONENTIAL, exponential, 18)                                                                          \
    X(IDENTITY, identity, 0) X(RATIONAL, rational, 44) MATERN_PROFILES(X) X(COSINE, cosine, 28)

/* Plain metrics read two rows' inputs. Those of an angle have a period, and take each row's sine and cosine.
 * Shaped ones also read two constants, and tabled ones the constants that a table has for two labels. */
#define PLAIN_METRICS(X)                                                                                     \
    X(SQUARED, squared, 3) X(MISMATCH, mismatch, 3) X(DOT, dot, 2) X(DIFFERENCE, difference, 2)
#define ANGLE_METRICS(X) X(SINE, sine, 4)
#define SHAPED_METRICS(X) X(PROJECTED, projected, 8) X(OSCILLATOR, oscillator, 56) X(STEP, step, 54)
#define TABLED_METRICS(X) X(LOADING, loading, 4) X(OWN, own, 5)
#define ALL_METRICS(X) PLAIN_METRICS(X) ANGLE_METRICS(X) SHAPED_METRICS(X) TABLED_METRICS(X)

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

static inline bool metric_is_tabled(metric_kind metric) {
    return false TABLED_METRICS(IS_METRIC);
}

static inline bool metric_has_shapes(metric_kind metric) {
    return metric_is_tabled(metric) SHAPED_METRICS(IS_METRIC);
}

static inline bool metric_reads_labels(metric_kind metric) {
    return metric == METRIC_MISMATCH || metric_is_tabled(metric);
}

/* What a leaf is for, which decides how its parameters are guessed, searched and described. */
typedef enum {
    ROLE_DISTANCE,
    ROLE_TREND,
    ROLE_CYCLE,
    ROLE_LABELS,
    ROLE_WAVE,
    ROLE_SWITCH,
    ROLE_TASKS
} leaf_role;

/* The formulas get it as the constant factor * value^power. */
typedef struct {
    parameter_kind kind; /* PARAMETER_SCALE after the last */
    double factor;
    int power;
    bool per_input; /* unless `ard` is off */
} leaf_parameter;

typedef struct {
    const char *name;
    profile_kind profile;
    metric_kind metric;
    leaf_role role;
    const char *manner; /* of a distance: "changes ... with x" */
    /* A shaped metric's two constants. Otherwise the weight, and then an angle's period or a profile's shape.
     */
    leaf_parameter parameters[3];
} leaf_type;

/* The leaf types in turn, then NULL. */
const leaf_type *leaf_type_at(size_t index);
const leaf_type *leaf_type_named(const char *name);

bool leaf_has_parameter(const leaf_type *leaf, parameter_kind kind);

static inline bool leaf_reads_labels(const leaf_type *leaf) {
    return metric_reads_labels(leaf->metric);
}

static inline bool leaf_has_one_input(const leaf_type *leaf) {
    return metric_has_shapes(leaf->metric);
}

#endif
