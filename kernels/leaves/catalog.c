#include "kernels/leaves/catalog.h"

#include <string.h>

#define LENGTHSCALE                                                                                          \
    { "lengthscale", true }

static const leaf_type leaf_types[] = {
    {"rbf", PROFILE_EXPONENTIAL, METRIC_SQUARED, 0.5, -2, ROLE_DISTANCE, "smoothly", {LENGTHSCALE}},
    {"matern12", PROFILE_MATERN12, METRIC_SQUARED, 1, -2, ROLE_DISTANCE, "roughly", {LENGTHSCALE}},
    {"matern32", PROFILE_MATERN32, METRIC_SQUARED, 3, -2, ROLE_DISTANCE, "smoothly", {LENGTHSCALE}},
    {"matern52", PROFILE_MATERN52, METRIC_SQUARED, 5, -2, ROLE_DISTANCE, "smoothly", {LENGTHSCALE}},
    /* clang-format off */
    {"rq", PROFILE_RATIONAL, METRIC_SQUARED, 0.5, -2, ROLE_DISTANCE, "at several scales",
     {LENGTHSCALE, {"alpha", false}}},
    /* clang-format on */
    {"periodic", PROFILE_EXPONENTIAL, METRIC_SINE, 2, -2, ROLE_CYCLE, NULL, {LENGTHSCALE, {"period", true}}},
    {"linear", PROFILE_IDENTITY, METRIC_DOT, 1, -2, ROLE_TREND, NULL, {LENGTHSCALE}},
    {"hamming", PROFILE_EXPONENTIAL, METRIC_MISMATCH, 1, -1, ROLE_LABELS, NULL, {LENGTHSCALE}},
};

#define FORMULA(constant, name, operations) {#name, operations},
const formula_facts profile_formulas[] = {PROFILES(FORMULA)}, metric_formulas[] = {ALL_METRICS(FORMULA)};

const leaf_type *leaf_type_at(size_t index) {
    return index < sizeof leaf_types / sizeof *leaf_types ? &leaf_types[index] : NULL;
}

const leaf_type *leaf_type_named(const char *name) {
    for (size_t i = 0; leaf_type_at(i); i++)
        if (strcmp(leaf_types[i].name, name) == 0)
            return &leaf_types[i];
    return NULL;
}

bool leaf_has_parameter(const leaf_type *leaf, const char *key) {
    const leaf_parameter *declared = leaf->parameters;
    while (declared->key && strcmp(declared->key, key) != 0)
        declared++;
    return declared->key != NULL;
}
