#include "kernels/leaves/catalog.h"

#include <string.h>

static const leaf_type leaf_types[] = {
    {"rbf", PROFILE_EXPONENTIAL, METRIC_SQUARED, 0.5, -2},
    {"matern12", PROFILE_MATERN12, METRIC_SQUARED, 1, -2},
    {"matern32", PROFILE_MATERN32, METRIC_SQUARED, 3, -2},
    {"matern52", PROFILE_MATERN52, METRIC_SQUARED, 5, -2},
    {"rq", PROFILE_RATIONAL, METRIC_SQUARED, 0.5, -2},
    {"periodic", PROFILE_EXPONENTIAL, METRIC_SINE, 2, -2},
    {"linear", PROFILE_IDENTITY, METRIC_DOT, 1, -2},
    {"hamming", PROFILE_EXPONENTIAL, METRIC_MISMATCH, 1, -1},
};

const leaf_type *leaf_type_at(size_t index) {
    return index < sizeof leaf_types / sizeof *leaf_types ? &leaf_types[index] : NULL;
}

const leaf_type *leaf_type_named(const char *name) {
    for (size_t i = 0; leaf_type_at(i); i++)
        if (strcmp(leaf_types[i].name, name) == 0)
            return &leaf_types[i];
    return NULL;
}

const char *profile_name(profile_kind profile) {
#define PROFILE_NAME(constant, name) #name,
    static const char *const names[] = {PROFILES(PROFILE_NAME)};
    return names[profile];
}

const char *metric_name(metric_kind metric) {
    static const char *const names[] = {"squared", "mismatch", "dot", "sine"};
    return names[metric];
}
